//! The services that need little more than other words in a request.

use serde_json::{Value, json};

use super::Host;
use crate::{Level, Model, Provider, facts::Facts, settings::Api};

pub(crate) struct OpenAi;

impl Host for OpenAi {
    /// Many who move its address point it at some other server, and all of those speak chat completions.
    fn api(&self, provider: &Provider, _: &str, facts: &Facts) -> Option<Api> {
        (provider.address.as_deref() != provider.preset.address && facts.levels.is_none()).then_some(Api::Chat)
    }

    fn adjust(&self, model: &Model, body: &mut Value) {
        if let Some(tokens) = take(body, "max_tokens", model) {
            body["max_completion_tokens"] = tokens;
        }
    }
}

pub(crate) struct OpenRouter;

impl Host for OpenRouter {
    fn adjust(&self, model: &Model, body: &mut Value) {
        if let Some(effort) = take(body, "reasoning_effort", model) {
            body["reasoning"] = json!({ "effort": effort });
        }

        // Claude caches only up to a mark.
        let messages =
            body["messages"].as_array_mut().filter(|_| model.api == Api::Chat && model.id.contains("anthropic/"));
        if let Some([first, .., last]) = messages.map(Vec::as_mut_slice) {
            for content in
                [&mut first["content"], &mut last["content"]].into_iter().filter(|content| content.is_string())
            {
                *content =
                    json!([{ "type": "text", "text": content.take(), "cache_control": { "type": "ephemeral" } }]);
            }
        }
    }
}

pub(crate) struct Groq;

impl Host for Groq {
    /// It counts the limit against the tokens of a minute, of which its free tier has fewer.
    fn adjust(&self, model: &Model, body: &mut Value) {
        if model.provider.settings.models.get(&model.alias).is_none_or(|facts| facts.limit.output.is_none()) {
            take(body, "max_tokens", model);
        }
    }
}

pub(crate) struct Gemini;

impl Host for Gemini {
    /// People keep `GOOGLE_API_KEY` for Google's other services too.
    fn is_sought(&self, provider: &Provider) -> bool {
        provider.variable("GEMINI_API_KEY").is_some()
    }
}

pub(crate) struct DeepSeek;

impl Host for DeepSeek {
    fn adjust(&self, model: &Model, body: &mut Value) {
        if model.level() == Level::Off && take(body, "reasoning_effort", model).is_some() {
            body["thinking"] = json!({ "type": "disabled" });
        }
    }

    fn adjust_entry(&self, model: &Model, entry: &mut Value) {
        // It refuses a reply that lacks the field, as another model's does.
        if model.api == Api::Chat && entry["role"] == "assistant" && entry["reasoning_content"].is_null() {
            entry["reasoning_content"] = "".into();
        }
    }
}

/// Removes a field of chat completions.
fn take(body: &mut Value, field: &str, model: &Model) -> Option<Value> {
    body.as_object_mut().filter(|_| model.api == Api::Chat)?.shift_remove(field)
}
