//! Reads the editor's messages ahead of tower-lsp, which would stop reading at the first malformed one.

use std::io::{self, BufRead, BufReader, Read};

use pairls_languages::{Frames, frame};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::{io::AsyncRead, sync::mpsc};
use tokio_util::{
    bytes::{Bytes, BytesMut},
    codec::Decoder,
    io::StreamReader,
};
use tower_lsp::jsonrpc;

/// Stands in for a message that could not be read, so that the editor gets an error for it.
pub(crate) const MALFORMED: &str = "$/malformed";

/// The same messages, each well formed. The end of input arrives as `exit`.
pub(crate) fn checked(input: impl Read + Send + 'static) -> impl AsyncRead + Unpin {
    let (sender, mut receiver) = mpsc::channel(16);
    // A thread of its own, since a read of standard input cannot be cancelled.
    std::thread::spawn(move || {
        let exit = json!({ "jsonrpc": "2.0", "method": "exit" }).to_string();
        let mut messages = bodies(input).map(|body| well_formed(&body)).chain([exit]);
        messages.try_for_each(|message| sender.blocking_send(io::Result::Ok(frame(&message))))
    });
    StreamReader::new(futures::stream::poll_fn(move |context| receiver.poll_recv(context)))
}

fn bodies(input: impl Read) -> impl Iterator<Item = Bytes> {
    let (mut input, mut frames, mut unread) = (BufReader::new(input), Frames::default(), BytesMut::new());
    std::iter::from_fn(move || {
        loop {
            if let Some(body) = frames.decode(&mut unread).ok()? {
                return Some(body);
            }
            let more = input.fill_buf().ok().filter(|more| !more.is_empty())?;
            let length = more.len();
            unread.extend_from_slice(more);
            input.consume(length);
        }
    })
}

fn well_formed(body: &[u8]) -> String {
    // Dropping a change for one bad character would put the document out of step for good.
    let text = String::from_utf8_lossy(body);
    let parsed = serde_json::from_str(&text).or_else(|_| serde_json::from_str(&without_lone_surrogates(&text)));
    let message: Value = parsed.unwrap_or_default();
    let is_request = message["method"].is_string() && jsonrpc::Request::deserialize(&message).is_ok();
    if is_request || jsonrpc::Response::deserialize(&message).is_ok() {
        return message.to_string();
    }
    let id = jsonrpc::Id::deserialize(&message["id"]).ok().filter(|_| message.get("method").is_some());
    json!({ "jsonrpc": "2.0", "id": id, "method": MALFORMED }).to_string()
}

/// JavaScript's strings can hold half of a character, and Rust's cannot.
fn without_lone_surrogates(json: &str) -> String {
    let unit = |at: usize| u16::from_str_radix(json.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let (mut mended, mut at) = (json.to_owned(), 0);
    while let Some(escape) = json.get(at..).and_then(|rest| rest.find('\\')).map(|found| at + found) {
        at = match (unit(escape), unit(escape + 6)) {
            (Some(0xD800..0xDC00), Some(0xDC00..0xE000)) => escape + 12,
            (Some(0xD800..0xE000), _) => {
                mended.replace_range(escape..escape + 6, "\\ufffd");
                escape + 6
            }
            _ => escape + 2,
        };
    }
    mended
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn half_a_character_becomes_a_replacement_of_the_same_width() {
        assert_eq!(without_lone_surrogates(r#""\ud83d\ude00 \ud83d \\ud83d""#), r#""\ud83d\ude00 \ufffd \\ud83d""#);
    }
}
