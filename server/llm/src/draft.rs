//! A reply while it arrives.

use pairls_protocol::{Channel, Usage};
use serde_json::{Value, json};

use crate::{
    Block, Error, Progress, Reply, Stop, ToolCall,
    client::Listener,
    loose_json::{self, Fault},
};

const CUT_OFF: &str = "the arguments are not valid JSON: they stop midway, as they do at the output limit. Nothing was run. \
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

    pub(crate) fn is_thinking_or_calling(&self) -> bool {
        self.parts.last().is_some_and(|part| part.kind != Kind::Prose(Channel::Answer))
    }

    /// For a stream that was closed in good order, but gave no reason.
    pub(crate) fn assume_finished(&mut self) {
        if self.parts.last().is_some_and(|part| !part.text.is_empty()) {
            self.stop.get_or_insert(Stop::Finished);
        }
    }

    pub(crate) fn finish(self) -> Result<Reply, Error> {
        let stop = self.stop.ok_or_else(|| Error::transient("the reply broke off before its end"))?;
        let is_something = |part: &Part| part.kind != Kind::Prose(Channel::Answer) || !part.text.trim().is_empty();
        let count = self.parts.iter().rposition(is_something).map_or(0, |last| last + 1);
        let blocks =
            self.parts.into_iter().zip(1..).filter_map(|(Part { kind, text, opaque, .. }, number)| match kind {
                Kind::Prose(Channel::Answer) => (!text.trim().is_empty()).then_some(Block::Text { text, opaque }),
                Kind::Prose(Channel::Thinking) => Some(Block::Reasoning { text, opaque }),
                Kind::Call { id, name } => {
                    // Some servers close the JSON of a call that the limit has cut.
                    let parsed =
                        if stop == Stop::OutputLimit && number == count { Err(Fault::Cut) } else { arguments(&text) };
                    let call = match parsed {
                        Ok(arguments) => ToolCall::new(&name, arguments),
                        Err(Fault::Cut) => ToolCall::faulty(&name, CUT_OFF),
                        Err(Fault::Malformed(why)) => {
                            ToolCall::faulty(&name, &format!("the arguments are not valid JSON: {why}"))
                        }
                    };
                    Some(Block::Call(ToolCall { id, opaque, ..call }))
                }
            });
        Ok(Reply { blocks: blocks.collect(), stop, usage: self.usage, endpoint: String::new() })
    }
}

fn arguments(text: &str) -> Result<Value, Fault> {
    if text.trim().is_empty() {
        return Ok(json!({}));
    }
    match loose_json::whole(text)? {
        object @ Value::Object(_) => Ok(object),
        Value::Null => Ok(json!({})),
        // Some models encode the object twice.
        Value::String(inner) => arguments(&inner),
        _ => Err(Fault::Malformed("they must be a JSON object".to_owned())),
    }
}
