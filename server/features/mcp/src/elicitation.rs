//! What a server may ask of us: the project's folders, and answers from the user.

use std::{path::PathBuf, sync::Arc, time::Duration};

use pairls_agent::Context;
use pairls_protocol::Question;
use parking_lot::Mutex;
use rmcp::{
    ClientHandler, ErrorData, RoleClient,
    model::{ClientConfig, ElicitRequestParams, ElicitResult, ProtocolVersion},
    service::{NotificationContext, RequestContext},
};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use tokio::sync::{Notify, watch};
use tokio_util::sync::{CancellationToken, DropGuard};

const YES: &str = "Yes";
const NO: &str = "No";
const SKIP: &str = "(leave empty)";

#[derive(Clone)]
pub(crate) struct Handler(Arc<Shared>);

struct Shared {
    server: String,
    roots: Vec<PathBuf>,
    /// The calls in flight, each with what tells of its end. A question goes to the latest one's chat.
    calls: Mutex<Vec<(Context, CancellationToken)>>,
    is_asking: watch::Sender<bool>,
    offers_changed: Notify,
}

impl Handler {
    pub(crate) fn new(server: &str, roots: Vec<PathBuf>) -> Self {
        let (calls, is_asking, offers_changed) = Default::default();
        Self(Arc::new(Shared { server: server.to_owned(), roots, calls, is_asking, offers_changed }))
    }

    pub(crate) fn attend(&self, context: &Context) -> DropGuard {
        let (mut calls, ended) = (self.0.calls.lock(), CancellationToken::new());
        calls.retain(|(_, ended)| !ended.is_cancelled());
        calls.push((context.clone(), ended.clone()));
        ended.drop_guard()
    }

    pub(crate) async fn until_offers_change(&self) {
        self.0.offers_changed.notified().await;
        // Changes come in bursts.
        tokio::time::sleep(Duration::from_millis(50)).await;
    }

    pub(crate) async fn until_idle_for(&self, patience: Duration) {
        let mut is_asking = self.0.is_asking.subscribe();
        while tokio::time::timeout(patience, is_asking.changed()).await.is_ok() || *is_asking.borrow() {}
    }

    async fn elicit(&self, request: &Value) -> anyhow::Result<Value> {
        let call = self.0.calls.lock().iter().rfind(|(_, ended)| !ended.is_cancelled()).cloned();
        let Some((context, ended)) = call else { return Ok(json!({ "action": "decline" })) };
        let opening =
            format!("The MCP server {} asks: {}", self.0.server, request["message"].as_str().unwrap_or_default());
        let dialogue = Dialogue { context, ended, opening };
        if !dialogue.context.is_attended() {
            return Ok(defaults(&request["requestedSchema"])
                .filter(|_| dialogue.context.policy().says_yes)
                .map_or(json!({ "action": "decline" }), |content| json!({ "action": "accept", "content": content })));
        }
        self.0.is_asking.send_replace(true);
        let answer = match request["url"].as_str() {
            Some(address) => dialogue.visit(address).await,
            None => dialogue.fill(&request["requestedSchema"]).await,
        };
        self.0.is_asking.send_replace(false);
        answer
    }
}

/// Messages are written as JSON, which reads as the specification does, and then checked by its types.
pub(crate) fn typed<Message: DeserializeOwned>(json: Value) -> Result<Message, ErrorData> {
    serde_json::from_value(json).map_err(|error| ErrorData::internal_error(error.to_string(), None))
}

impl ClientHandler for Handler {
    fn get_info(&self) -> ClientConfig {
        let config = json!({
            "protocolVersion": ProtocolVersion::LATEST_WITH_INITIALIZE,
            "capabilities": { "roots": {}, "elicitation": { "form": {}, "url": {} } },
            "clientInfo": { "name": "pairls", "version": env!("CARGO_PKG_VERSION") },
        });
        typed(config).unwrap_or_default()
    }

    #[allow(deprecated, reason = "servers that predate the latest revision still ask")]
    async fn list_roots(&self, _: RequestContext<RoleClient>) -> Result<rmcp::model::ListRootsResult, ErrorData> {
        let roots = self.0.roots.iter().flat_map(url::Url::from_file_path).map(|uri| json!({ "uri": uri.as_str() }));
        typed(json!({ "roots": roots.collect::<Value>() }))
    }

    async fn create_elicitation(
        &self,
        request: ElicitRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        typed(self.elicit(&json!(request)).await.unwrap_or_else(|_| json!({ "action": "cancel" })))
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.0.offers_changed.notify_one();
    }

    async fn on_prompt_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.0.offers_changed.notify_one();
    }
}

fn is_required(schema: &Value, name: &str) -> bool {
    schema["required"].as_array().is_some_and(|names| names.iter().any(|required| required == name))
}

/// `None` if it is no form, or needs something that has no default.
fn defaults(schema: &Value) -> Option<Map<String, Value>> {
    let wanted = schema["properties"]
        .as_object()?
        .iter()
        .filter(|(name, field)| field.get("default").is_some() || is_required(schema, name));
    wanted.map(|(name, field)| Some((name.clone(), field.get("default")?.clone()))).collect()
}

struct Dialogue {
    context: Context,
    ended: CancellationToken,
    opening: String,
}

impl Dialogue {
    /// An error if the user dismisses it.
    async fn ask(&self, text: &str, options: Vec<String>) -> anyhow::Result<String> {
        let question = Question { text: format!("{}\n\n{text}", self.opening), options, ..Question::default() };
        self.context.ask_until(question, self.ended.cancelled()).await?.ok_or_else(|| anyhow::anyhow!("dismissed"))
    }

    async fn confirm(&self, text: &str) -> anyhow::Result<bool> {
        Ok(truth(&self.ask(text, vec![YES.to_owned(), NO.to_owned()]).await?) == Some(true))
    }

    async fn visit(&self, address: &str) -> anyhow::Result<Value> {
        let agrees = self.confirm(&format!("Open {address} in your browser?")).await?;
        if agrees {
            pairls_net::open_browser(self.context.project().environment(), address);
        }
        Ok(json!({ "action": if agrees { "accept" } else { "decline" } }))
    }

    async fn fill(&self, schema: &Value) -> anyhow::Result<Value> {
        let (fields, mut content) = (schema["properties"].as_object().cloned().unwrap_or_default(), Map::new());
        if fields.len() != 1 && !self.confirm(if fields.is_empty() { "Go on?" } else { "Answer it?" }).await? {
            return Ok(json!({ "action": "decline" }));
        }
        for (name, field) in &fields {
            let label = [field["title"].as_str().unwrap_or(name)].into_iter().chain(field["description"].as_str());
            let (label, mut remark) = (label.collect::<Vec<_>>().join(": "), String::new());
            let options: Vec<_> =
                suggestions(field).into_iter().chain((!is_required(schema, name)).then(|| SKIP.to_owned())).collect();
            loop {
                let answer = self.ask(&format!("{label}{remark}"), options.clone()).await?;
                let is_skipped = !is_required(schema, name) && [SKIP, ""].contains(&answer.trim());
                match if is_skipped {
                    Ok(field.get("default").cloned())
                } else {
                    parsed(field, answer.trim()).map(Some)
                } {
                    Ok(value) => break content.extend(value.map(|value| (name.clone(), value))),
                    Err(wanted) => remark = format!(" (it must be {wanted})"),
                }
            }
        }
        Ok(json!({ "action": "accept", "content": content }))
    }
}

/// The label and the value of each that a field can take, if it is a choice.
fn choices(field: &Value) -> Vec<(&str, &str)> {
    let field = field.get("items").unwrap_or(field);
    let all = ["enum", "oneOf", "anyOf"].into_iter().filter_map(|keyword| field[keyword].as_array()).flatten();
    all.filter_map(|choice| {
        choice.as_str().or(choice["const"].as_str()).map(|value| (choice["title"].as_str().unwrap_or(value), value))
    })
    .collect()
}

/// The default first.
fn suggestions(field: &Value) -> Vec<String> {
    let mut choices = choices(field);
    choices.sort_by_key(|(_, value)| field["default"] != *value);
    match &field["default"] {
        _ if !choices.is_empty() => choices.into_iter().map(|(label, _)| label.to_owned()).collect(),
        Value::Bool(false) => vec![NO.to_owned(), YES.to_owned()],
        _ if field["type"] == "boolean" => vec![YES.to_owned(), NO.to_owned()],
        Value::Null => Vec::new(),
        default => vec![default.as_str().map_or_else(|| default.to_string(), str::to_owned)],
    }
}

fn truth(answer: &str) -> Option<bool> {
    let is_one_of = |words: [&str; 3]| words.iter().any(|word| answer.trim().eq_ignore_ascii_case(word));
    is_one_of([YES, "y", "true"]).then_some(true).or(is_one_of([NO, "n", "false"]).then_some(false))
}

/// Or else what it must be.
fn parsed(field: &Value, answer: &str) -> Result<Value, String> {
    let choices = choices(field);
    let chosen = |answer: &str| {
        let found = choices.iter().find(|(label, value)| label.eq_ignore_ascii_case(answer) || *value == answer);
        found.map(|(_, value)| json!(value)).ok_or("among the options")
    };
    let (least, most) = (field["minimum"].as_f64(), field["maximum"].as_f64());
    let is_within = |number: f64| least.is_none_or(|least| number >= least) && most.is_none_or(|most| number <= most);
    let bounds = [least.map(|least| format!(", at least {least}")), most.map(|most| format!(", at most {most}"))];
    let number = |kind: &str| bounds.iter().flatten().fold(kind.to_owned(), |text, bound| text + bound);
    Ok(match field["type"].as_str() {
        Some("boolean") => truth(answer).ok_or("yes or no")?.into(),
        Some("integer") => answer
            .parse::<i64>()
            .ok()
            .filter(|value| is_within(*value as f64))
            .ok_or_else(|| number("a whole number"))?
            .into(),
        Some("number") => answer
            .parse::<f64>()
            .ok()
            .filter(|value| value.is_finite() && is_within(*value))
            .ok_or_else(|| number("a number"))?
            .into(),
        Some("array") => answer.split(',').map(|item| chosen(item.trim())).collect::<Result<_, _>>()?,
        _ if choices.is_empty() => answer.into(),
        _ => chosen(answer)?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_takes_the_type_of_its_field_or_is_asked_for_again() {
        let age = json!({ "type": "integer", "minimum": 1 });
        assert_eq!(
            [parsed(&age, "7"), parsed(&age, "0")],
            [Ok(json!(7)), Err("a whole number, at least 1".to_owned())]
        );
        let colours =
            json!({ "type": "array", "items": { "anyOf": [{ "const": "r", "title": "Red" }, { "const": "g" }] } });
        assert_eq!(parsed(&colours, "red, g"), Ok(json!(["r", "g"])));
        assert!(parsed(&colours, "blue").is_err());
    }
}
