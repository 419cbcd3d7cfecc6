//! How LSP divides a stream into messages, for both of our roles.

use std::io;

use tokio_util::{
    bytes::{Buf, Bytes, BytesMut},
    codec::Decoder,
};

const MAX_MESSAGE_BYTES: usize = 256 * 1024 * 1024;
const MAX_HEADER_BYTES: usize = 4096;

pub fn frame(body: &str) -> Bytes {
    format!("Content-Length: {}\r\n\r\n{body}", body.len()).into()
}

/// Gives each message's body. Stray lines before a header are passed over, and a body past the limit comes out empty.
#[derive(Default)]
pub enum Frames {
    #[default]
    Between,
    /// With the length that was given.
    InHeader(usize),
    InBody(usize),
    /// With how much is left of it.
    Skipping(usize),
}

impl Decoder for Frames {
    type Item = Bytes;
    type Error = io::Error;

    fn decode(&mut self, input: &mut BytesMut) -> io::Result<Option<Bytes>> {
        while let Self::Between | Self::InHeader(_) = self {
            let end = input.iter().take(MAX_HEADER_BYTES).position(|&byte| byte == b'\n').map(|at| at + 1);
            let Some(end) = end.or((input.len() >= MAX_HEADER_BYTES).then_some(MAX_HEADER_BYTES)) else {
                return Ok(None);
            };
            let line = String::from_utf8_lossy(&input.split_to(end)).to_lowercase();
            match (line.rsplit_once("content-length:"), &*self) {
                (Some((_, digits)), _) => *self = digits.trim().parse().map_or(Self::Between, Self::InHeader),
                (None, &Self::InHeader(length)) if line.trim().is_empty() => {
                    *self = if length > MAX_MESSAGE_BYTES { Self::Skipping(length) } else { Self::InBody(length) };
                }
                (None, _) => {}
            }
        }
        let body = match self {
            Self::InBody(length) => (input.len() >= *length).then(|| input.split_to(*length).freeze()),
            Self::Skipping(left) => {
                let skipped = input.len().min(*left);
                input.advance(skipped);
                *left -= skipped;
                (*left == 0).then(Bytes::new)
            }
            Self::Between | Self::InHeader(_) => None,
        };
        Ok(body.inspect(|_| *self = Self::Between))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_banner_is_passed_over_however_the_input_is_divided() {
        let stream = b"Starting...\n\ncontent-length: 2\r\nContent-Type: x\r\n\r\n{}Content-Length: 3\r\n\r\n[1]";
        for size in 1..=stream.len() {
            let (mut frames, mut input, mut bodies) = (Frames::default(), BytesMut::new(), Vec::new());
            for piece in stream.chunks(size) {
                input.extend(piece);
                bodies.extend(std::iter::from_fn(|| frames.decode(&mut input).unwrap()));
            }
            assert_eq!(bodies, ["{}", "[1]"]);
        }
    }
}
