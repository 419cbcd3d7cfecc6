//! A reply while it arrives.

use pairls_protocol::{Channel, Usage};
use serde_json::{Value, error::Category, json};

use crate::{Block, Error, Progress, Reply, Stop, ToolCall, client::Listener};

const CUT_OFF: &str = "the reply reached the output limit in the middle of this call, so nothing was run. \
                       Do the work in smaller pieces, such as a short file that later edits extend";

const MAX_REPLY_BYTES: usize = 16 * 1024 * 1024;
const MAX_PARTS: usize = 4_096;

/// What a codec has decoded so far.
#[derive(Default)]
pub(crate) struct Draft {
    pub(crate) parts: Vec<Part>,
    /// Set by the stream's terminal event. A reply without one broke off.
    pub(crate) stop: Option<Stop>,
    pub(crate) usage: Usage,
    /// Text that the user has not been shown yet.
    pub(crate) unshown: Vec<(Channel, String)>,
}

pub(crate) struct Part {
    /// The wire's number for the part, where it has one.
    pub(crate) index: Option<u64>,
    pub(crate) kind: Kind,
    /// For a call, the JSON of its arguments.
    pub(crate) text: String,
    pub(crate) opaque: Value,
}

#[derive(PartialEq)]
pub(crate) enum Kind {
    Prose(Channel),
    Call { id: String, name: String },
}

impl Draft {
    pub(crate) fn begin(&mut self, index: Option<u64>, kind: Kind) -> usize {
        self.parts.push(Part { index, kind, text: String::new(), opaque: Value::Null });
        self.parts.len() - 1
    }

    pub(crate) fn extend(&mut self, part: usize, text: &str) {
        self.parts[part].text.push_str(text);
        if let (Kind::Prose(channel), false) = (&self.parts[part].kind, text.is_empty()) {
            match self.unshown.last_mut() {
                Some((same, unshown)) if same == channel => unshown.push_str(text),
                _ => self.unshown.push((*channel, text.to_owned())),
            }
        }
    }

    /// For wire formats that have one text of each kind in a reply.
    pub(crate) fn say(&mut self, channel: Channel, text: &str) -> usize {
        let kind = Kind::Prose(channel);
        let part = self.parts.iter().position(|part| part.kind == kind).unwrap_or_else(|| self.begin(None, kind));
        self.extend(part, text);
        part
    }

    pub(crate) fn show(&mut self, listener: Listener) {
        self.unshown.drain(..).for_each(|(channel, text)| listener(Progress::Chunk(channel, text)));
    }

    /// It grows with anything that is a sign of life.
    pub(crate) fn size(&self) -> usize {
        self.parts.iter().map(|part| part.text.len() + 1).sum()
    }

    /// A server that never stops would otherwise fill the memory.
    pub(crate) fn ensure_bounded(&self) -> Result<(), Error> {
        if self.size() > MAX_REPLY_BYTES || self.parts.len() > MAX_PARTS {
            return Err(Error::fatal("a reply is limited to 16 MiB, in 4,096 parts"));
        }
        Ok(())
    }

    pub(crate) fn is_thinking_unseen(&self) -> bool {
        self.parts.last().is_some_and(|part| part.kind == Kind::Prose(Channel::Thinking) && part.text.is_empty())
    }

    pub(crate) fn finish(self) -> Result<Reply, Error> {
        let stop = self.stop.ok_or_else(|| Error::transient("the reply broke off before its end"))?;
        let blocks = self.parts.into_iter().filter_map(|Part { kind, text, opaque, .. }| match kind {
            Kind::Prose(Channel::Answer) => (!text.trim().is_empty()).then_some(Block::Text { text, opaque }),
            Kind::Prose(Channel::Thinking) => Some(Block::Reasoning { text, opaque }),
            Kind::Call { id, name } => {
                let (arguments, fault) =
                    arguments(&text, stop).map_or_else(|fault| (json!({}), Some(fault)), |parsed| (parsed, None));
                Some(Block::Call(ToolCall { id, name: portable(&name), arguments, fault, opaque }))
            }
        });
        Ok(Reply { blocks: blocks.collect(), stop, usage: self.usage, endpoint: String::new() })
    }
}

fn arguments(text: &str, stop: Stop) -> Result<Value, String> {
    if text.trim().is_empty() && stop == Stop::Finished {
        return Ok(json!({}));
    }
    match serde_json::from_str(text) {
        Ok(object @ Value::Object(_)) => Ok(object),
        Ok(Value::Null) => Ok(json!({})),
        // Some models encode the object twice.
        Ok(Value::String(inner)) => arguments(&inner, stop),
        Ok(_) => Err("the arguments must be a JSON object".to_owned()),
        // JSON that stops short was cut, whatever reason the provider gives.
        Err(error) if error.classify() == Category::Eof => Err(CUT_OFF.to_owned()),
        Err(error) => Err(format!("the arguments are not valid JSON: {error}")),
    }
}

/// A name that every provider takes back in a history.
fn portable(name: &str) -> String {
    let safe = |char: char| if char.is_ascii_alphanumeric() || char == '-' { char } else { '_' };
    if name.is_empty() { "unnamed".to_owned() } else { name.trim().chars().take(64).map(safe).collect() }
}
