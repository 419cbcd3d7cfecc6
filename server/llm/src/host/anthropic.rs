//! Anthropic's own service, and the gateways that people put in its place.

use async_trait::async_trait;
use reqwest::Request;
use serde_json::Value;

use super::{Headers, Host};
use crate::{Error, Model, Provider, settings::Api};

const TOKEN_VARIABLE: &str = "ANTHROPIC_AUTH_TOKEN";

pub(crate) struct Anthropic;

#[async_trait]
impl Host for Anthropic {
    fn adjust(&self, model: &Model, body: &mut Value) {
        stream_calls(model, body);
    }

    async fn credentials(&self, provider: &Provider, api: Api, _: &Request) -> Result<Headers, Error> {
        let key = provider.key.as_deref();
        let is_token = key.is_some() && key == provider.variable(TOKEN_VARIABLE);
        let mut headers = api.codec().headers(key.filter(|_| !is_token));
        headers.extend(Api::Chat.codec().headers(key.filter(|_| is_token)));
        let workspace = provider.variable("ANTHROPIC_WORKSPACE_ID").filter(|_| provider.is_built_in());
        headers.extend(workspace.map(|id| ("anthropic-workspace-id", id.to_owned())));
        Ok(headers)
    }

    fn advice(&self, refusal: &Error) -> Option<&'static str> {
        let advice =
            "This key serves several workspaces. Set ANTHROPIC_WORKSPACE_ID to the id of one, from the Console";
        refusal.message.contains("anthropic-workspace-id").then_some(advice)
    }
}

/// Otherwise a call is held back until it is whole, which for a long file is minutes of silence.
pub(super) fn stream_calls(model: &Model, body: &mut Value) {
    let tools = body.get_mut("tools").and_then(Value::as_array_mut).filter(|_| model.api == Api::Messages);
    tools.into_iter().flatten().for_each(|tool| tool["eager_input_streaming"] = true.into());
}
