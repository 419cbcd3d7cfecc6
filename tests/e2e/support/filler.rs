//! A model that fills in the middle, with Qwen's tokens.

use serde_json::{Value, json};

use super::site::{Site, data};

pub(crate) struct Filler(pub(crate) Site);

impl Filler {
    /// Each reply comes when the text before the cursor ends in its key. Otherwise the reply is empty.
    pub(crate) fn start<Text: Into<String>>(replies: impl IntoIterator<Item = (Text, Text)>) -> Self {
        let replies: Vec<(String, String)> =
            replies.into_iter().map(|(end, reply)| (end.into(), reply.into())).collect();
        Self(Site::start(move |visit| {
            let prompt = visit.json()["prompt"].as_str().unwrap().to_owned();
            let before = prompt.split("<|fim_suffix|>").next().unwrap();
            let reply = replies.iter().filter(|(end, _)| before.ends_with(end)).max_by_key(|(end, _)| end.len());
            data(json!({ "choices": [{ "text": reply.map_or("", |(_, reply)| reply), "finish_reason": "stop" }] }))
        }))
    }

    pub(crate) fn settings(&self) -> Value {
        json!({ "provider": { "filler": { "options": { "baseURL": self.0.at("/v1") } } }, "completion": { "model": "filler/qwen-coder" } })
    }

    pub(crate) fn prompts(&self) -> Vec<String> {
        self.0.visits().iter().map(|visit| visit.json()["prompt"].as_str().unwrap().to_owned()).collect()
    }
}
