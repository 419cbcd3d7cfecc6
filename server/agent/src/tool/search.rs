//! Reaches the tools that are not in the prompt, which keeps the prompt small and the same for a whole chat.

use std::{cmp::Reverse, sync::Arc, time::Duration};

use pairls_protocol::CallKind;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::{
    engine::{AnyTool, Call, Context, Offered, Output},
    permission::Effect,
    tool::{About, Tool},
};

const MAX_RESULTS: usize = 5;
const MAX_NAMED: usize = 150;
/// For servers that are still starting, when other tools match and when none does.
const PATIENCE: Duration = Duration::from_secs(2);
const PATIENCE_WITH_NOTHING: Duration = Duration::from_secs(10);
const NAME_WEIGHT: usize = 3;

impl Context {
    /// Whether the model can find the tools that are not in its prompt.
    pub fn can_search_tools(&self) -> bool {
        self.tool(ToolSearch::ABOUT.name).is_some()
    }
}

impl Call {
    /// Whether all that it does is to make another call, which interceptors then see too.
    pub fn only_forwards(&self) -> bool {
        self.name == ToolCall::ABOUT.name
    }
}

pub(super) struct ToolSearch;

#[derive(Deserialize, JsonSchema)]
pub(super) struct SearchArguments {
    /// Words for what you need to do.
    query: String,
}

impl Tool for ToolSearch {
    type Arguments = SearchArguments;

    const KIND: Option<CallKind> = Some(CallKind::Search);
    const ABOUT: About = About {
        name: "tool_search",
        aliases: &[],
        description: "Find more tools, with their arguments: git, GitHub, GitLab, the web, a browser, documents, mail, teams, schedules \
                      and others. Run them with tool_call.",
        offered: Offered::UnlessSmall,
    };

    fn effects(&self, _: &SearchArguments, _: &Context) -> anyhow::Result<Vec<Effect>> {
        Ok(Vec::new())
    }

    fn subject(&self, arguments: &SearchArguments) -> String {
        arguments.query.clone()
    }

    async fn run(&self, SearchArguments { query }: SearchArguments, call: &Call) -> anyhow::Result<Output> {
        let is_built_in = |tool: &Arc<dyn AnyTool>| call.project().tools().any(|own| Arc::ptr_eq(own, tool));
        let patience = if ranked(call, &query).is_empty() { PATIENCE_WITH_NOTHING } else { PATIENCE };
        call.wait_for_tools(patience, || !ranked(call, &query).iter().all(is_built_in)).await;
        let found = ranked(call, &query);
        let mut output = Output::default();
        if found.is_empty() {
            let names: Vec<_> = call.tools().take(MAX_NAMED).map(|tool| tool.names()[0].to_owned()).collect();
            output.remark(&format!("No tool matches. There are: {}", names.join(", ")));
        }
        for tool in found {
            output.remark(&serde_json::to_string(&tool.spec())?);
        }
        call.project().absent_tools().iter().for_each(|why| output.remark(why));
        Ok(output)
    }
}

fn ranked(context: &Context, query: &str) -> Vec<Arc<dyn AnyTool>> {
    let query = query.to_lowercase();
    let words: Vec<_> = query.split(|char: char| !char.is_alphanumeric()).filter(|word| word.len() > 1).collect();
    let hits = |text: String| words.iter().filter(|word| text.contains(word.trim_end_matches('s'))).count();
    let scored = context.tools().map(|tool| {
        let name = tool.names().join(" ").to_lowercase();
        let is_named = words.iter().any(|word| name.ends_with(word));
        ((NAME_WEIGHT * hits(name) + hits(tool.spec().description.to_lowercase()), is_named), tool)
    });
    let mut found: Vec<_> = scored.filter(|((score, _), _)| *score > 0).collect();
    found.sort_by_key(|(score, _)| Reverse(*score));
    found.into_iter().take(MAX_RESULTS).map(|(_, tool)| tool).collect()
}

pub(super) struct ToolCall;

impl ToolCall {
    /// The call that this one would make, if it is a `tool_call`.
    pub(super) fn forwarded(name: &str, arguments: &Value) -> Option<pairls_llm::ToolCall> {
        let inner = CallArguments::deserialize(arguments).ok().filter(|_| name == Self::ABOUT.name)?;
        Some(pairls_llm::ToolCall::new(&inner.name, inner.arguments.into()))
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct CallArguments {
    #[schemars(extend("aliases" = ["tool", "tool_name"]))]
    name: String,
    #[serde(default)]
    arguments: Map<String, Value>,
}

impl Tool for ToolCall {
    type Arguments = CallArguments;

    const ABOUT: About = About {
        name: "tool_call",
        aliases: &[],
        description: "Run a tool that tool_search found.",
        offered: Offered::UnlessSmall,
    };

    // The inner call declares its own effects, and is judged by them.
    fn effects(
        &self,
        CallArguments { name, arguments }: &CallArguments,
        context: &Context,
    ) -> anyhow::Result<Vec<Effect>> {
        let inner = context.effects_of(name, arguments.clone().into()).unwrap_or_default();
        Ok(if inner == [Effect::Resumable] { inner } else { vec![Effect::Internal] })
    }

    fn subject(&self, arguments: &CallArguments) -> String {
        let texts = arguments.arguments.values().filter_map(Value::as_str);
        [arguments.name.as_str()].into_iter().chain(texts).collect::<Vec<_>>().join(" ")
    }

    async fn run(&self, CallArguments { name, arguments }: CallArguments, call: &Call) -> anyhow::Result<Output> {
        call.call_tool(&name, &arguments.into()).await
    }
}
