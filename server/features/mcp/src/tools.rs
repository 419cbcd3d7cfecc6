//! Servers' tools as ours. None is ever declared to a provider, so no name or schema of theirs can break a request.

use std::sync::Arc;

use anyhow::Context as _;
use futures::FutureExt;
use pairls_agent::{About, AnyTool, Call, Consent, Context, Effect, Offered, Output, Prepared, Tool};
use pairls_llm::ToolSpec;
use rmcp::model::{CallToolRequestParams, ReadResourceRequestParams};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::{
    connection::{Connection, all_pages},
    content,
    oauth::SignIn,
    servers::{self, Server},
};

const MAX_NAME_BYTES: usize = 64;
const SERVER_BYTES: usize = 24;
const DESCRIPTION_BYTES: usize = 2_000;

fn plain(name: &str) -> String {
    name.replace(|char: char| !char.is_ascii_alphanumeric() && char != '-', "_")
}

/// What the names of a server's tools start with.
pub(crate) fn prefix(server: &str) -> String {
    format!("mcp__{:.SERVER_BYTES$}__", plain(server))
}

/// As other agents write it. Where that would be too long or could be another's, it ends in a hash of the real names.
fn name_of(server: &str, tool: &str) -> String {
    let name = prefix(server) + &plain(tool);
    let is_ambiguous = server.contains("__") || server.ends_with('_');
    if name == format!("mcp__{server}__{tool}") && name.len() <= MAX_NAME_BYTES && !is_ambiguous {
        return name;
    }
    format!("{name:.0$}_{1}", MAX_NAME_BYTES - 9, &blake3::hash(format!("{server}\0{tool}").as_bytes()).to_hex()[..8])
}

pub(crate) fn of(server: &Arc<Server>) -> Vec<Arc<dyn AnyTool>> {
    let Some(offers) = server.last_offers.lock().clone() else { return Vec::new() };
    let bridged = |tool: &Arc<rmcp::model::Tool>| {
        Arc::new(Bridged {
            name: name_of(&server.settings.name, &tool.name),
            server: Arc::clone(server),
            tool: Arc::clone(tool),
        }) as _
    };
    offers.tools.iter().map(bridged).collect()
}

fn sign_in_for(call: &Call) -> SignIn {
    if call.consent == Consent::Manual { SignIn::Freely } else { SignIn::IfUserAgrees }
}

struct Bridged {
    name: String,
    server: Arc<Server>,
    tool: Arc<rmcp::model::Tool>,
}

impl AnyTool for Bridged {
    fn names(&self) -> Vec<&str> {
        vec![&self.name]
    }

    fn offered(&self) -> Offered {
        Offered::Never
    }

    fn spec(&self) -> ToolSpec {
        let description = self.tool.description.as_deref().unwrap_or_default();
        let description = description[..description.floor_char_boundary(DESCRIPTION_BYTES)].to_owned();
        ToolSpec { name: self.name.clone(), description, parameters: json!(self.tool.input_schema), follows: None }
    }

    fn prepare(self: Arc<Self>, arguments: &Value, _: &Context) -> anyhow::Result<Prepared> {
        let given = arguments.as_object().context("the arguments must be an object")?.clone();
        let only_reads = self.tool.annotations.as_ref().and_then(|notes| notes.read_only_hint) == Some(true);
        Ok(Prepared {
            subject: arguments.to_string(),
            arguments: arguments.clone(),
            effects: vec![Effect::Mcp {
                tool: format!("{}/{}", self.server.settings.name, self.tool.name),
                only_reads,
            }],
            run: Box::new(move |call| async move { self.run(given, call).await }.boxed()),
        })
    }
}

impl Bridged {
    async fn run(&self, arguments: Map<String, Value>, call: &Call) -> anyhow::Result<Output> {
        let request = &CallToolRequestParams::new(self.tool.name.clone()).with_arguments(arguments);
        let ask = |connection: Arc<Connection>, _| async move { connection.service.call_tool(request.clone()).await };
        let result = json!(self.server.request(call, sign_in_for(call), ask).await?);
        let mut output = content::output_of(result["content"].as_array().into_iter().flatten());
        if let Some(structured) = result.get("structuredContent").filter(|data| !is_repeated(data, &result)) {
            output.remark(&structured.to_string());
        }
        output.is_error = result["isError"] == true;
        Ok(output)
    }
}

/// Most servers give their data twice, and some wrap a plain answer as its only field.
fn is_repeated(data: &Value, result: &Value) -> bool {
    let inner = data.as_object().filter(|fields| fields.len() == 1).and_then(|fields| fields.get("result"));
    let mut texts = result["content"].as_array().into_iter().flatten().filter_map(|block| block["text"].as_str());
    data.is_null()
        || texts.any(|text| {
            let parsed = serde_json::from_str::<Value>(text).ok();
            [Some(data), inner].into_iter().flatten().any(|data| data == text || parsed.as_ref() == Some(data))
        })
}

pub(crate) struct CallByName;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Named {
    #[schemars(extend("aliases" = ["server_name"]))]
    server: String,
    /// Without it, the server's tools are listed, with its advice on using them.
    #[schemars(extend("aliases" = ["tool_name", "name"]))]
    tool: Option<String>,
    #[serde(default)]
    arguments: Map<String, Value>,
}

impl Tool for CallByName {
    type Arguments = Named;

    const ABOUT: About = About {
        name: "mcp_tool",
        aliases: &[],
        description: "Call a tool of an MCP server by its own name, or list that server's tools.",
        offered: Offered::OnSearch,
    };

    // The inner call declares its own effects, and is judged by them.
    fn effects(&self, _: &Named, _: &Context) -> anyhow::Result<Vec<Effect>> {
        Ok(vec![Effect::Internal])
    }

    fn subject(&self, Named { server, tool, .. }: &Named) -> String {
        format!("{server}/{}", tool.as_deref().unwrap_or_default())
    }

    async fn run(&self, Named { server, tool, arguments }: Named, call: &Call) -> anyhow::Result<Output> {
        let offers =
            servers::named(call, &server)?.request(call, sign_in_for(call), |_, offers| async { Ok(offers) }).await?;
        let names = || offers.tools.iter().map(|tool| &*tool.name);
        let Some(tool) = tool else {
            let advice = &offers.instructions[..offers.instructions.floor_char_boundary(2 * DESCRIPTION_BYTES)];
            return Ok(format!("Its tools: {}\n{advice}", names().collect::<Vec<_>>().join(", ")).into());
        };
        let own = names().find(|own| *own == tool || name_of(&server, own) == tool).with_context(|| {
            let advice = pairls_config::nearest(&tool, names()).map(|right| format!("; did you mean `{right}`?"));
            format!("{server} has no tool `{tool}`{}", advice.unwrap_or_default())
        })?;
        call.call_tool(&name_of(&server, own), &arguments.into()).await
    }
}

pub(crate) struct Resources;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Resource {
    server: String,
    /// Without it, the server's resources are listed.
    uri: Option<String>,
}

impl Tool for Resources {
    type Arguments = Resource;

    const ABOUT: About = About {
        name: "mcp_resource",
        aliases: &[],
        description: "Read a resource of an MCP server, or list its resources.",
        offered: Offered::OnSearch,
    };

    fn effects(&self, Resource { server, .. }: &Resource, _: &Context) -> anyhow::Result<Vec<Effect>> {
        Ok(vec![Effect::Mcp { tool: format!("{server}/resources"), only_reads: true }])
    }

    fn subject(&self, Resource { server, uri }: &Resource) -> String {
        uri.clone().unwrap_or_else(|| server.clone())
    }

    async fn run(&self, Resource { server, uri }: Resource, call: &Call) -> anyhow::Result<Output> {
        let server = servers::named(call, &server)?;
        let Some(uri) = &uri else {
            return Ok(server.request(call, sign_in_for(call), |connection, _| list(connection)).await?.into());
        };
        let ask = |connection: Arc<Connection>, _| async move {
            connection.service.read_resource(ReadResourceRequestParams::new(uri)).await
        };
        let result = json!(server.request(call, sign_in_for(call), ask).await?);
        Ok(content::output_of(result["contents"].as_array().into_iter().flatten()))
    }
}

async fn list(connection: Arc<Connection>) -> Result<String, rmcp::ServiceError> {
    let service = &connection.service;
    if service.peer_info().is_none_or(|info| info.capabilities.resources.is_none()) {
        return Ok("It has no resources.".to_owned());
    }
    let page = |from| async { service.list_resources(from).await.map(|page| (page.resources, page.next_cursor)) };
    let resources = all_pages(page, |resource| resource.uri.clone()).await?.into_iter().map(|resource| json!(resource));
    let page = |from| async {
        service.list_resource_templates(from).await.map(|page| (page.resource_templates, page.next_cursor))
    };
    let templates = all_pages(page, |template| template.uri_template.clone()).await.unwrap_or_default();
    Ok(resources
        .chain(templates.iter().map(|template| json!(template)))
        .map(|resource| content::listed(&resource) + "\n")
        .collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_valid_distinct_and_stable() {
        assert_eq!(name_of("git-hub", "get_issue"), "mcp__git-hub__get_issue");
        let long = "x".repeat(80);
        let (one, two) = (format!("{long}1"), format!("{long}2"));
        let pairs = [
            ("s", &*one),
            ("s", &two),
            (&one, "t"),
            (&two, "t"),
            ("s", "a.b"),
            ("s", "a_b"),
            ("s", "aéb"),
            ("a__b", "c"),
            ("a", "b__c"),
        ];
        let names: std::collections::HashSet<_> = pairs.iter().map(|(server, tool)| name_of(server, tool)).collect();
        assert_eq!(names.len(), pairs.len());
        let is_valid = |name: &String| name.len() <= MAX_NAME_BYTES && *name == plain(name);
        assert!(names.iter().all(is_valid), "{names:?}");
    }
}
