//! Cuts a stream of bytes into events, each one JSON value.

use aws_smithy_eventstream::frame::read_message_from;
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use tokio_util::{
    bytes::BytesMut,
    codec::{Decoder, LinesCodec},
};

use crate::Error;

const MAX_EVENT_BYTES: usize = 16 * 1024 * 1024;

pub(crate) enum Framing {
    /// Server-sent events or JSON lines. Every provider puts one JSON value on a line, so one reader serves both.
    Lines(LinesCodec),
    /// AWS's binary event stream.
    Binary,
}

impl Framing {
    pub(crate) fn new(is_binary: bool) -> Self {
        if is_binary { Self::Binary } else { Self::Lines(LinesCodec::new_with_max_length(MAX_EVENT_BYTES)) }
    }
}

impl Decoder for Framing {
    type Item = String;
    type Error = Error;

    fn decode(&mut self, bytes: &mut BytesMut) -> Result<Option<String>, Error> {
        match self {
            Self::Lines(lines) => Ok(lines.decode(bytes).map_err(broken)?.map(data)),
            Self::Binary => match bytes.first_chunk().map(|length| u32::from_be_bytes(*length) as usize) {
                Some(length) if length > MAX_EVENT_BYTES => Err(broken("it is no event stream")),
                Some(length) if length <= bytes.len() => unwrapped(&bytes.split_to(length)).map(Some),
                _ => Ok(None),
            },
        }
    }

    fn decode_eof(&mut self, bytes: &mut BytesMut) -> Result<Option<String>, Error> {
        match self {
            Self::Lines(lines) => Ok(lines.decode_eof(bytes).map_err(broken)?.map(data)),
            Self::Binary => self.decode(bytes),
        }
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        broken(error)
    }
}

fn broken(why: impl std::fmt::Display) -> Error {
    Error::transient(format!("the reply broke off: {why}"))
}

fn data(line: String) -> String {
    let line = line.trim_start_matches('\u{FEFF}');
    line.strip_prefix("data:").unwrap_or(line).trim().to_owned()
}

/// An event of Converse as `{type: payload}`, or the event of another format that a `chunk` carries.
fn unwrapped(frame: &[u8]) -> Result<String, Error> {
    let message = read_message_from(frame).map_err(broken)?;
    let header = |name: &str| {
        let found = message.headers().iter().find(|header| header.name().as_str() == name)?;
        found.value().as_string().ok().map(|value| value.as_str())
    };
    let payload: Value = serde_json::from_slice(message.payload()).unwrap_or_default();
    match header(":event-type") {
        Some("chunk") => {
            let bytes = BASE64_STANDARD.decode(payload["bytes"].as_str().unwrap_or_default()).map_err(broken)?;
            String::from_utf8(bytes).map_err(broken)
        }
        Some(kind) => Ok(json!({ kind: payload }).to_string()),
        None => {
            let kind = header(":exception-type").or(header(":error-code"));
            Err(Error::from_event(
                &json!({ "type": kind, "message": payload["message"].as_str().or(header(":error-message")) }),
            ))
        }
    }
}
