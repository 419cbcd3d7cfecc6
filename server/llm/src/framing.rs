//! Cuts a stream of bytes into events, each one JSON value.

use aws_smithy_eventstream::frame::read_message_from;
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use tokio_util::{
    bytes::BytesMut,
    codec::{Decoder, LinesCodec, LinesCodecError},
};

use crate::Error;

const MAX_EVENT_BYTES: usize = 16 * 1024 * 1024;

pub(crate) enum Framing {
    /// Server-sent events or JSON lines, or one JSON value.
    Lines(Lines),
    /// AWS's binary event stream.
    Binary,
}

impl Framing {
    pub(crate) fn new(is_binary: bool) -> Self {
        if is_binary { Self::Binary } else { Self::Lines(Lines::new()) }
    }
}

impl Decoder for Framing {
    type Item = String;
    type Error = Error;

    fn decode(&mut self, bytes: &mut BytesMut) -> Result<Option<String>, Error> {
        match self {
            Self::Lines(lines) => lines.next_event(|lines| lines.decode(bytes)),
            Self::Binary => match bytes.first_chunk().map(|length| u32::from_be_bytes(*length) as usize) {
                Some(length) if length > MAX_EVENT_BYTES => Err(broken("it is no event stream")),
                Some(length) if length <= bytes.len() => unwrapped(&bytes.split_to(length)).map(Some),
                _ => Ok(None),
            },
        }
    }

    fn decode_eof(&mut self, bytes: &mut BytesMut) -> Result<Option<String>, Error> {
        match self {
            Self::Lines(lines) => lines.next_event(|lines| lines.decode_eof(bytes)),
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

/// Each line is an event, unless it opens a JSON object that goes on below.
pub(crate) struct Lines {
    lines: LinesCodec,
    open_object: String,
    depth: usize,
}

impl Lines {
    fn new() -> Self {
        Self { lines: LinesCodec::new_with_max_length(MAX_EVENT_BYTES), open_object: String::new(), depth: 0 }
    }

    fn next_event(
        &mut self,
        mut next_line: impl FnMut(&mut LinesCodec) -> Result<Option<String>, LinesCodecError>,
    ) -> Result<Option<String>, Error> {
        while let Some(line) = next_line(&mut self.lines).map_err(broken)? {
            let line = line.trim_start_matches('\u{FEFF}');
            let data = line.strip_prefix("data:").unwrap_or(line).trim();
            if self.depth == 0 && !data.starts_with('{') {
                return Ok(Some(data.to_owned()));
            }
            self.open_object.push_str(data);
            self.depth = depth_after(data, self.depth);
            // An empty line ends a server-sent event, whole or not.
            if self.depth == 0 || line.is_empty() {
                self.depth = 0;
                return Ok(Some(std::mem::take(&mut self.open_object)));
            }
            if self.open_object.len() > MAX_EVENT_BYTES {
                return Err(broken("an event is limited to 16 MiB"));
            }
        }
        Ok(None)
    }
}

/// How many objects are open after a line of JSON. No string goes on past its line.
fn depth_after(line: &str, mut depth: usize) -> usize {
    let (mut bytes, mut is_in_string) = (line.bytes(), false);
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => drop(bytes.next()),
            b'"' => is_in_string = !is_in_string,
            b'{' if !is_in_string => depth += 1,
            b'}' if !is_in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    depth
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
