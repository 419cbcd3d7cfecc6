//! A conversation in the one form that every codec translates. These types are stored in the log.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use pairls_protocol::Usage;
use serde::{Deserialize, Serialize};
use serde_json::Value;

const IMAGE_LEFT_OUT: &str = "[the image is left out, since this model cannot take it]";

/// Everything that a model is sent.
#[derive(Debug, Clone, Copy)]
pub struct Prompt<'a> {
    pub system: &'a str,
    pub tools: &'a [ToolSpec],
    pub messages: &'a [Message],
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// The JSON Schema of its arguments.
    pub parameters: Value,
    /// A tool that a small model must have used first. Its own result must then be checked before the turn can end.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub follows: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Message {
    User(String),
    /// What the user attached to their next message. Never empty.
    Images(Vec<Image>),
    /// Never empty.
    Assistant(Vec<Block>),
    Tool(ToolResult),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Block {
    Text {
        text: String,
        /// What the provider wants back with the text.
        #[serde(default, skip_serializing_if = "Value::is_null")]
        opaque: Value,
    },
    Reasoning {
        text: String,
        /// What the codec needs to send the block back, such as a signature.
        #[serde(default, skip_serializing_if = "Value::is_null")]
        opaque: Value,
    },
    Call(ToolCall),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// Always an object, since providers refuse a history with anything else.
    pub arguments: Value,
    /// Why the call must not run. What the model sent was then unusable, and `arguments` is empty.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fault: Option<String>,
    /// What the provider wants back with the call.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub opaque: Value,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolResult {
    pub call_id: String,
    pub name: String,
    /// Never blank.
    pub text: String,
    pub is_error: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Image {
    pub media_type: String,
    pub base64: String,
}

/// A whole answer. One that broke off is an error instead.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    pub blocks: Vec<Block>,
    pub stop: Stop,
    pub usage: Usage,
    /// Where the request went.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub endpoint: String,
}

/// Why the model stopped. Whether it made calls shows in the blocks, since providers misreport that.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    Finished,
    OutputLimit,
    Refused,
}

impl Message {
    pub(crate) fn is_reply(&self) -> bool {
        matches!(self, Self::Assistant(_))
    }
    pub fn has_images(&self) -> bool {
        match self {
            Self::Tool(result) => !result.images.is_empty(),
            other => matches!(other, Self::Images(_)),
        }
    }

    /// With a note in their place.
    pub fn without_images(self) -> Self {
        match self {
            Self::Images(_) => Self::User(IMAGE_LEFT_OUT.to_owned()),
            Self::Tool(result) if !result.images.is_empty() => Self::Tool(ToolResult {
                images: Vec::new(),
                text: format!("{}\n{IMAGE_LEFT_OUT}", result.text),
                ..result
            }),
            other => other,
        }
    }
}

impl Block {
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text { text: text.into(), opaque: Value::Null }
    }
    /// The answer text among `blocks`.
    pub fn text_of(blocks: &[Self]) -> String {
        blocks
            .iter()
            .filter_map(|block| if let Self::Text { text, .. } = block { Some(text.as_str()) } else { None })
            .collect()
    }

    pub fn reasoning_of(blocks: &[Self]) -> String {
        blocks
            .iter()
            .filter_map(|block| if let Self::Reasoning { text, .. } = block { Some(text.as_str()) } else { None })
            .collect()
    }

    pub fn calls_of(blocks: &[Self]) -> impl Iterator<Item = &ToolCall> {
        blocks.iter().filter_map(|block| if let Self::Call(call) = block { Some(call) } else { None })
    }
}

impl ToolCall {
    pub fn new(name: &str, arguments: Value) -> Self {
        Self { id: Self::fresh_id(), name: tool_name(name), arguments, fault: None, opaque: Value::Null }
    }

    pub(crate) fn faulty(name: &str, fault: &str) -> Self {
        Self { fault: Some(fault.to_owned()), ..Self::new(name, serde_json::json!({})) }
    }

    /// Nine letters and digits, the one form that every provider takes.
    pub fn fresh_id() -> String {
        std::iter::repeat_with(fastrand::alphanumeric).take(9).collect()
    }
}

/// Without the special tokens and prefixes that servers leave on it, and such that every provider takes it back.
fn tool_name(written: &str) -> String {
    let name = written.split("<|").next().unwrap_or_default().trim();
    let name = name.strip_prefix("functions.").map_or(name, |name| name.split(':').next().unwrap_or(name));
    let safe = |char: char| if char.is_ascii_alphanumeric() || char == '-' { char } else { '_' };
    if name.is_empty() { "unnamed".to_owned() } else { name.chars().take(64).map(safe).collect() }
}

/// A call's id as nine letters and digits, which is all that Mistral takes.
pub(crate) fn short_id(id: &str) -> String {
    if id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        return id.to_owned();
    }
    format!("{:09x}", BuildHasherDefault::<DefaultHasher>::new().hash_one(id) >> 28)
}
