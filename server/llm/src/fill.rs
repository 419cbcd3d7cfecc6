//! Has a model go on with a text, or fill in its middle. Nothing is retried, since the user has typed on by then.

use futures::StreamExt;
use pairls_protocol::Usage;
use serde_json::{Value, json};
use tokio_util::{codec::FramedRead, io::StreamReader};

use crate::{Error, Model, framing::Framing, io_thread, settings::Api};

/// No suggestion is nearly this long.
const MAX_REPLY_BYTES: usize = 64 * 1024;

/// The endpoints that take a prefix and a suffix, and put in the model's own tokens.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FillApi {
    Infill,
    Ollama,
    Mistral,
    DeepSeek,
}

pub enum Fill<'a> {
    /// It reaches the model as it is, with any special tokens.
    Raw { prompt: String, stop: &'a [&'a str] },
    /// `files` are names with texts, which only [`FillApi::Infill`] takes.
    Between { api: FillApi, prefix: String, suffix: &'a str, files: &'a [(String, String)] },
}

#[derive(Debug, Default)]
pub struct Filled {
    pub text: String,
    /// Whether it ended at the limit, or broke off.
    pub is_cut: bool,
    /// Estimated, if the server did not get to say.
    pub usage: Usage,
}

impl Model {
    /// That of its provider, if that has one.
    pub fn fill_api(&self) -> Option<FillApi> {
        match self.provider.preset.name {
            _ if self.api == Api::Ollama => Some(FillApi::Ollama),
            "llama_server" => Some(FillApi::Infill),
            "mistral" if self.id.contains("codestral") => Some(FillApi::Mistral),
            "deepseek" => Some(FillApi::DeepSeek),
            _ => None,
        }
    }

    /// Whether its provider is of a kind that takes a raw prompt.
    pub fn takes_raw_prompts(&self) -> bool {
        matches!(self.api, Api::Chat | Api::Ollama)
    }

    /// Stops as soon as the text so far `is_enough`. That, or dropping the future, closes the connection.
    pub async fn fill(
        &self,
        fill: &Fill<'_>,
        max_tokens: u32,
        is_enough: impl Fn(&str) -> bool,
    ) -> Result<Filled, Error> {
        let (api, path, body) = self.request_for(fill, max_tokens);
        let (url, body) = (self.provider.url(api, path)?, body.to_string());
        let mut filled = Filled { is_cut: true, ..Filled::default() };
        let (estimate, mut is_understood) = (body.len() as u64 / 4, false);
        let response = self.provider.send(api, url, Some(body.into()), Vec::new()).await?;
        let mut events = FramedRead::new(StreamReader::new(io_thread::body(response)), Framing::new(false));
        while let Some(event) = events.next().await.transpose()? {
            filled.is_cut &= event != "[DONE]";
            let Ok(event @ Value::Object(_)) = serde_json::from_str(&event) else { continue };
            if !event["error"].is_null() {
                return Err(self.provider.explained(Error::from_event(&event["error"])));
            }
            is_understood = true;
            if filled.take(&event) {
                // Reading to the end lets the connection serve the next request.
                tokio::spawn(tokio::time::timeout(std::time::Duration::from_secs(1), events.count()));
                break;
            } else if filled.text.len() > MAX_REPLY_BYTES || is_enough(&filled.text) {
                break;
            }
        }
        if filled.usage.prompt_tokens() == 0 {
            filled.usage =
                Usage { input_tokens: estimate, output_tokens: filled.text.len() as u64 / 4, ..Usage::default() };
        }
        let foreign =
            || Error::fatal(format!("{} did not answer with a completion; check its address", self.provider.name));
        if is_understood { Ok(filled) } else { Err(foreign()) }
    }

    fn request_for(&self, fill: &Fill, max_tokens: u32) -> (Api, &'static str, Value) {
        let plain = |path, prompt: &str, (name, value): (&str, Value)| {
            let body = json!({ "model": self.id, "prompt": prompt, name: value, "max_tokens": max_tokens, "temperature": 0, "stream": true });
            (Api::Chat, path, body)
        };
        let ollama = |prompt: &str, (name, value): (&str, Value), stop: &[&str]| {
            let mut options = json!({ "num_predict": max_tokens, "temperature": 0 });
            if !stop.is_empty() {
                options["stop"] = json!(stop);
            }
            (
                Api::Ollama,
                "api/generate",
                json!({ "model": self.id, "prompt": prompt, name: value, "options": options }),
            )
        };
        match fill {
            Fill::Raw { prompt, stop } if self.api == Api::Ollama => ollama(prompt, ("raw", true.into()), stop),
            // OpenAI's own API, and those that copy it closely, take no more than four.
            Fill::Raw { prompt, stop } => plain("completions", prompt, ("stop", json!(stop[..stop.len().min(4)]))),
            Fill::Between { api: FillApi::Mistral, prefix, suffix, .. } => {
                plain("fim/completions", prefix, ("suffix", json!(suffix)))
            }
            Fill::Between { api: FillApi::DeepSeek, prefix, suffix, .. } => {
                let is_versioned = self
                    .provider
                    .address
                    .as_ref()
                    .is_some_and(|address| address.trim_end_matches('/').ends_with("/v1"));
                plain(
                    if is_versioned { "../beta/completions" } else { "beta/completions" },
                    prefix,
                    ("suffix", json!(suffix)),
                )
            }
            // With an empty suffix, Ollama would take the prefix for a chat message.
            Fill::Between { api: FillApi::Ollama, prefix, suffix, .. } => {
                ollama(prefix, ("suffix", json!(if suffix.is_empty() { "\n" } else { suffix })), &[])
            }
            Fill::Between { api: FillApi::Infill, prefix, suffix, files } => {
                let (above, line) = prefix.split_at(prefix.rfind('\n').map_or(0, |at| at + 1));
                let files: Vec<_> =
                    files.iter().map(|(name, text)| json!({ "filename": name, "text": text })).collect();
                let body = json!({
                    "model": self.id, "input_extra": files, "input_prefix": above, "prompt": line, "input_suffix": suffix,
                    "n_predict": max_tokens, "temperature": 0, "cache_prompt": true, "stream": true,
                });
                (Api::Chat, "../infill", body)
            }
        }
    }
}

impl Filled {
    /// Adds an event of any of the servers, and returns whether it is the last.
    fn take(&mut self, event: &Value) -> bool {
        let first =
            |places: &[&str]| places.iter().filter_map(|place| event.pointer(place)).find(|value| !value.is_null());
        let count = |places| first(places).and_then(Value::as_u64).unwrap_or_default();
        let text = first(&[
            "/choices/0/text",
            "/choices/0/delta/content",
            "/choices/0/message/content",
            "/response",
            "/content",
        ]);
        self.text.push_str(text.and_then(Value::as_str).unwrap_or_default());
        let reason = first(&["/choices/0/finish_reason", "/done_reason", "/stop_type"]).and_then(Value::as_str);
        let is_last = reason.is_some_and(|reason| !["", "none"].contains(&reason))
            || event["done"] == true
            || event["stop"] == true;
        if is_last {
            self.is_cut = matches!(reason, Some("length" | "limit" | "model_length"));
            self.usage.input_tokens = count(&["/usage/prompt_tokens", "/prompt_eval_count", "/tokens_evaluated"]);
            self.usage.output_tokens = count(&["/usage/completion_tokens", "/eval_count", "/tokens_predicted"]);
        }
        is_last
    }
}
