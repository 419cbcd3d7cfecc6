//! Turns a row into a tool.

use std::sync::Arc;

use anyhow::{Context as _, ensure};
use futures::FutureExt;
use pairls_agent::{AnyTool, Call, Context, Effect, Offered, Output, Prepared};
use pairls_llm::ToolSpec;
use pairls_web::{Fetcher, Request};
use reqwest::Method;
use serde_json::{Map, Value, json};

use super::site::{Forge, Site};

const PER_PAGE: &str = "30";
/// Of one value in a list.
const LISTED_BYTES: usize = 200;

/// A name, a description, a request, its arguments, and what is shown.
///
/// The request is a verb and a path, with `{name}` for an argument. The other arguments go in the query of a GET, and
/// otherwise in the body. Each is written `name`, with `!` if it is required, `#` for a number, `?` for true or false,
/// `[]` for a list, and `:a|b` for a choice. `name=value` is always sent.
///
/// What is shown is paths into the answer, where `*` picks the list that it holds. Or it is `text`, `diff` or `log`.
#[derive(Clone, Copy)]
pub(super) struct Operation(
    pub(super) &'static str,
    pub(super) &'static str,
    pub(super) &'static str,
    pub(super) &'static str,
    pub(super) &'static str,
);

pub(super) struct ForgeTool {
    name: String,
    description: String,
    forge: Forge,
    verb: &'static str,
    path: &'static str,
    /// With those that every tool of its kind has.
    arguments: Vec<&'static str>,
    shown: &'static str,
}

impl Operation {
    pub(super) fn of(self, forge: Forge) -> ForgeTool {
        let Self(name, description, request, arguments, shown) = self;
        let (verb, path) = request.split_once(' ').unwrap_or_default();
        let usual =
            [(path.contains("{repo}"), "repo"), (name.starts_with("list"), "page#"), (verb == "GET", "offset#")];
        ForgeTool {
            name: format!("{}_{name}", forge.name()),
            description: format!("{forge:?}: {description}"),
            arguments: arguments
                .split_whitespace()
                .chain(usual.into_iter().filter_map(|(has, name)| has.then_some(name)))
                .collect(),
            forge,
            verb,
            path,
            shown,
        }
    }
}

fn name_of(argument: &str) -> &str {
    argument.split(['!', '#', '?', '[', ':', '=']).next().unwrap_or(argument)
}

fn schema_of(argument: &str) -> Value {
    match argument.split_once(':') {
        _ if argument == "repo" => {
            json!({ "type": "string", "description": "owner/name. By default, this project's." })
        }
        Some((_, choices)) => json!({ "type": "string", "enum": choices.split('|').collect::<Vec<_>>() }),
        None if argument.contains('#') => json!({ "type": "integer" }),
        None if argument.contains('?') => json!({ "type": "boolean" }),
        None if argument.contains("[]") => json!({ "type": "array", "items": { "type": "string" } }),
        None => json!({ "type": "string" }),
    }
}

fn plain(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.trim().to_owned(),
        Value::Array(items) => items.iter().map(plain).collect::<Vec<_>>().join(","),
        other => other.to_string(),
    }
}

/// As the type that the API wants, however the model wrote it.
fn typed(argument: &str, value: &Value) -> anyhow::Result<Value> {
    let (schema, text, name) = (schema_of(argument), plain(value), name_of(argument));
    if let Some(choices) = schema["enum"].as_array() {
        let choice = choices.iter().find(|choice| plain(choice).eq_ignore_ascii_case(&text));
        return choice.cloned().with_context(|| format!("`{name}` is one of {}", plain(&schema["enum"])));
    }
    Ok(match schema["type"].as_str() {
        Some("integer") => text
            .trim_start_matches(['#', '!'])
            .parse::<u64>()
            .ok()
            .with_context(|| format!("`{name}` is a number"))?
            .into(),
        Some("boolean") => text.parse::<bool>().ok().with_context(|| format!("`{name}` is true or false"))?.into(),
        Some("array") if value.as_array().is_some_and(|items| items.len() == 1 && items[0].is_string()) => {
            plain(&value[0]).split(',').map(str::trim).collect()
        }
        _ => value.clone(),
    })
}

impl ForgeTool {
    fn checked(&self, given: &Value) -> anyhow::Result<Map<String, Value>> {
        let mut values = Map::new();
        for argument in &self.arguments {
            match (argument.split_once('='), &given[name_of(argument)]) {
                (Some((name, fixed)), _) => _ = values.insert(name.to_owned(), fixed.into()),
                (None, Value::Null) => ensure!(!argument.contains('!'), "`{}` is missing", name_of(argument)),
                (None, value) => _ = values.insert(name_of(argument).to_owned(), typed(argument, value)?),
            }
        }
        Ok(values)
    }

    fn request(&self, context: &Context, site: &Site, mut values: Map<String, Value>) -> anyhow::Result<Request> {
        let mut path = self.path.to_owned();
        if path.contains("{repo}") {
            path =
                path.replace("{repo}", &site.repository(values.shift_remove("repo").as_ref().and_then(Value::as_str))?);
        }
        // Only numbers stand in a path, so none can lead to another.
        values.retain(|name, value| {
            let before = std::mem::take(&mut path);
            path = before.replace(&format!("{{{name}}}"), &value.as_u64().unwrap_or_default().to_string());
            path == before && name != "offset"
        });
        let accepted = if self.shown == "diff" { "application/vnd.github.diff" } else { "application/json" };
        let request = site.request(context, &path)?.header("accept", accepted);
        if self.verb != "GET" {
            let request = if values.is_empty() { request } else { request.posting(&values.into()) };
            return Ok(Request { method: Method::from_bytes(self.verb.as_bytes())?, ..request });
        }
        values.extend(self.arguments.contains(&"page#").then(|| ("per_page".to_owned(), PER_PAGE.into())));
        Ok(values.iter().fold(request, |request, (name, value)| request.query(name, &plain(value))))
    }

    async fn run(&self, call: &Call, site: &Site, values: Map<String, Value>) -> anyhow::Result<Output> {
        let [offset, page] = ["offset", "page"].map(|name| values.get(name).and_then(Value::as_u64));
        let response = site.send(&Fetcher::of(call), self.request(call, site, values)?).await?;
        let mut text = match self.shown {
            "diff" | "log" => response.text()?,
            fields => self.render(&response.json(), fields),
        };
        let mut offset = offset.map(|offset| offset as usize);
        if self.shown == "log" {
            text = pairls_text::as_shown(&text);
            // What went wrong is at the end.
            let start = text.ceil_char_boundary(text.len().saturating_sub(call.output_budget().min(16_000)));
            if offset.is_none() && start > 0 {
                (text, offset) = (
                    format!("[The end of {} bytes; offset=0 reads from the start]\n{}", text.len(), &text[start..]),
                    None,
                );
            }
        }
        let mut output = Output::from(pairls_agent::page(call, &text, offset.unwrap_or(0))?);
        if response.header("link").contains("rel=\"next\"") || !response.header("x-next-page").is_empty() {
            output.remark(&format!("[page={} has more]", page.unwrap_or(1) + 1));
        }
        Ok(output)
    }

    fn render(&self, answer: &Value, fields: &str) -> String {
        let (answer, fields) =
            fields.split_once("* ").map_or((answer, fields), |(list, fields)| (&answer[list], fields));
        let Some(items) = answer.as_array() else {
            return Some(described(answer, fields, "\n", usize::MAX))
                .filter(|text| !text.is_empty())
                .unwrap_or("Done.".to_owned());
        };
        // GitHub lists pull requests among the issues.
        let items = items.iter().filter(|item| self.name != "github_list_issues" || item.get("pull_request").is_none());
        let has_text = ["body", "diff"].iter().any(|field| fields.ends_with(field));
        let line = |item| {
            if has_text {
                described(item, fields, "; ", usize::MAX) + "\n"
            } else {
                described(item, fields, "; ", LISTED_BYTES)
            }
        };
        Some(items.map(line).collect::<Vec<_>>().join("\n"))
            .filter(|text| !text.is_empty())
            .unwrap_or("There are none.".to_owned())
    }
}

/// What is empty or false is left out.
fn described(item: &Value, fields: &str, between: &str, bytes: usize) -> String {
    let field = |path: &str| {
        let step = |value: Value, key: &str| match value {
            Value::Array(items) => items.iter().map(|item| item[key].clone()).collect(),
            other => other[key].clone(),
        };
        let (name, rest) = path.split_once('.').unwrap_or((path, ""));
        let text = plain(&rest.split_terminator('.').fold(item[name].clone(), step));
        let text = if name.ends_with("_at") {
            &text[..text.floor_char_boundary(16)]
        } else {
            &text[..text.floor_char_boundary(bytes)]
        };
        (!matches!(text, "" | "false"))
            .then(|| format!("{name}:{}{text}", if text.contains('\n') { "\n" } else { " " }))
    };
    fields.split_whitespace().filter_map(field).collect::<Vec<_>>().join(between)
}

impl AnyTool for ForgeTool {
    fn names(&self) -> Vec<&str> {
        vec![&self.name]
    }

    fn offered(&self) -> Offered {
        Offered::OnSearch
    }

    fn spec(&self) -> ToolSpec {
        let open = self.arguments.iter().filter(|argument| !argument.contains('='));
        let required: Vec<_> =
            open.clone().filter(|argument| argument.contains('!')).map(|argument| name_of(argument)).collect();
        let properties: Map<_, _> = open.map(|argument| (name_of(argument).to_owned(), schema_of(argument))).collect();
        let parameters = json!({ "type": "object", "properties": properties, "required": required });
        ToolSpec { name: self.name.clone(), description: self.description.clone(), parameters, follows: None }
    }

    fn prepare(self: Arc<Self>, arguments: &Value, context: &Context) -> anyhow::Result<Prepared> {
        let (mut values, site) = (self.checked(arguments)?, Site::find(context, self.forge)?);
        if self.path.contains("{repo}") {
            // So that the user is shown where it goes.
            let repository = site.repository(values.get("repo").and_then(Value::as_str))?.replace("%2F", "/");
            values.insert("repo".to_owned(), repository.into());
        }
        let host = site.api_host();
        Ok(Prepared {
            subject: Prepared::subject_of(arguments),
            arguments: values.clone().into(),
            effects: vec![if self.verb == "GET" { Effect::Connect(host) } else { Effect::Send(host) }],
            run: Box::new(move |call| async move { self.run(call, &site, values).await }.boxed()),
        })
    }
}
