//! The bytes of a request. A chat's earlier messages are encoded once, so a step costs the same however many there are.

use serde_json::Value;
use tokio_util::bytes::Bytes;

use crate::{
    Message, Model, Prompt,
    quirks::{Quirk, Quirks},
};

/// What a chat's requests have encoded so far. It holds only while its model and those messages stay the same.
#[derive(Default)]
pub struct Encoded {
    messages: usize,
    /// Each entry, and a comma.
    json: Vec<u8>,
    /// Those that the entries allow for.
    quirks: Vec<Quirk>,
}

pub(crate) struct Body {
    pub(crate) json: Bytes,
    /// All but the messages.
    pub(crate) fields: Value,
}

impl Encoded {
    pub(crate) fn body(&mut self, model: &Model, quirks: &Quirks, prompt: Prompt, schema: Option<&Value>) -> Body {
        if self.quirks != quirks.all() {
            *self = Self { quirks: quirks.all().to_vec(), ..Self::default() };
        }
        let (codec, host) = (model.api.codec(), model.provider.host());
        let entries = |messages| {
            let mut entries = codec.entries(model, messages);
            entries.iter_mut().for_each(|entry| host.adjust_entry(model, entry));
            entries
        };
        let (settled, latest) = split_at_last_exchange(&prompt.messages[self.messages..]);
        self.messages += settled.len();
        write_entries(quirks.adjusted(entries(settled)), &mut self.json);

        let mut fields = codec.body(model, prompt, entries(latest), schema);
        host.adjust(model, &mut fields);
        let list = fields.as_object_mut().and_then(|fields| fields.shift_remove(codec.list_name()));
        let mut system = if let Some(Value::Array(list)) = list { list } else { Vec::new() };
        let latest = system.split_off(system.iter().take_while(|entry| entry["role"] == "system").count());
        quirks.adjust(&mut fields);

        let mut json = fields.to_string().into_bytes();
        json.pop();
        json.extend(format!(",\"{}\":[", codec.list_name()).as_bytes());
        write_entries(quirks.adjusted(system), &mut json);
        let mut end = Vec::new();
        write_entries(quirks.adjusted(latest), &mut end);
        json.reserve_exact(self.json.len() + end.len() + 2);
        json.extend_from_slice(&self.json);
        json.extend(end);
        json.pop_if(|byte| *byte == b',');
        json.extend(b"]}");
        Body { json: json.into(), fields }
    }
}

/// The last reply and what follows it may yet be joined with new messages, and carry the mark for caching.
fn split_at_last_exchange(messages: &[Message]) -> (&[Message], &[Message]) {
    let is_boundary = |pair: &[Message]| !pair[0].is_reply() && pair[1].is_reply();
    messages.split_at(messages.windows(2).rposition(is_boundary).map_or(0, |before| before + 1))
}

fn write_entries(entries: Vec<Value>, json: &mut Vec<u8>) {
    for entry in entries {
        // Neither a `Value` nor a `Vec` can fail.
        let _ = serde_json::to_writer(&mut *json, &entry);
        json.push(b',');
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{Block, Image, ToolCall, ToolResult, presets::PRESETS};

    fn chat(random: &mut fastrand::Rng) -> Vec<Message> {
        let image = Image { media_type: "image/png".into(), base64: "AA==".into() };
        let mut messages = vec![Message::User("Go.".into())];
        for _ in 0..12 {
            let calls: Vec<_> = (0..random.usize(..3)).map(|_| ToolCall::new("read", json!({}))).collect();
            messages
                .push(Message::Assistant(calls.iter().cloned().map(Block::Call).chain([Block::text("é")]).collect()));
            messages.extend(calls.into_iter().map(|ToolCall { id: call_id, name, .. }| {
                let images = vec![image.clone(); random.usize(..2)];
                Message::Tool(ToolResult { call_id, name, text: "\"".into(), is_error: false, images })
            }));
            messages.extend(random.bool().then(|| Message::User("More.".into())));
        }
        messages
    }

    #[test]
    fn a_request_built_step_by_step_is_the_one_built_at_once() {
        for (preset, seed) in PRESETS.iter().zip(0..) {
            let model = crate::providers::tests::model(preset.name, "anthropic/claude");
            let (messages, mut encoded) = (chat(&mut fastrand::Rng::with_seed(seed)), Encoded::default());
            let (codec, host) = (model.api.codec(), model.provider.host());
            for count in 1..=messages.len() {
                let prompt = Prompt { system: "Be brief.", tools: &[], messages: &messages[..count] };
                let mut entries = codec.entries(&model, prompt.messages);
                entries.iter_mut().for_each(|entry| host.adjust_entry(&model, entry));
                let mut whole = codec.body(&model, prompt, entries, None);
                host.adjust(&model, &mut whole);
                let sent: Value =
                    serde_json::from_slice(&encoded.body(&model, &Quirks::default(), prompt, None).json).unwrap();
                assert_eq!(sent, whole, "{} at message {count}", preset.name);
            }
        }
    }
}
