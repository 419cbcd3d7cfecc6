//! One message to a line. A line that is too long, or is not UTF-8, costs only itself.

use std::io;

use futures::{Sink, SinkExt, Stream};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::{
    bytes::BytesMut,
    codec::{Decoder, FramedRead, FramedWrite, LinesCodec, LinesCodecError},
};

const MAX_LINE_BYTES: usize = 64 << 20;
/// It is no JSON, so the editor is answered with a parse error that quotes it.
const UNREADABLE: &str = "a message must be UTF-8, of at most 64 MiB";

pub(crate) fn to(output: impl AsyncWrite) -> impl Sink<String, Error = io::Error> {
    SinkExt::<String>::sink_map_err(FramedWrite::new(output, LinesCodec::new()), io::Error::other)
}

pub(crate) fn from(input: impl AsyncRead) -> impl Stream<Item = io::Result<String>> {
    FramedRead::new(input, Forgiving(LinesCodec::new_with_max_length(MAX_LINE_BYTES)))
}

/// A decoder's error would end the stream.
struct Forgiving(LinesCodec);

fn forgiven(line: Result<Option<String>, LinesCodecError>) -> io::Result<Option<String>> {
    Ok(line.unwrap_or_else(|_| Some(UNREADABLE.to_owned())))
}

impl Decoder for Forgiving {
    type Item = String;
    type Error = io::Error;

    fn decode(&mut self, bytes: &mut BytesMut) -> io::Result<Option<String>> {
        forgiven(self.0.decode(bytes))
    }

    fn decode_eof(&mut self, bytes: &mut BytesMut) -> io::Result<Option<String>> {
        forgiven(self.0.decode_eof(bytes))
    }
}
