//! The Model Context Protocol: other programs' tools, resources and prompts.

mod command;
mod connection;
mod content;
mod discovery;
mod elicitation;
mod listening;
mod oauth;
mod prompts;
mod servers;
mod settings;
mod tools;

use pairls_agent::{Context, Feature, PromptSize};
use pairls_protocol::operations::{Check, CheckState};
use servers::State;

pub fn feature() -> Feature {
    Feature::default()
        .signs_in_to("mcp")
        .setting::<settings::Mcp>()
        .importer(|sources, scope| Ok(discovery::import(sources, scope)))
        .task(servers::keep)
        .interceptor(servers::Servers::default())
        .prompt_section(for_the_prompt)
        .tool_source(servers::Servers::default())
        .tool(tools::CallByName)
        .tool(tools::Resources)
        .command(command::McpCommand)
        .command_source(prompts::Prompts)
        .check(check)
}

async fn check(context: Context) -> Vec<Check> {
    let mut checks = Vec::new();
    for server in servers::follow(context.project(), context.config()) {
        let check = match server.settled().await {
            State::Ready(_, offers) => {
                checks.extend(
                    offers
                        .faults
                        .iter()
                        .map(|fault| CheckState::Warning.of("mcp", format!("{}: {fault}", server.settings.name))),
                );
                CheckState::Ok.of("mcp", format!("{}, with {} tools", server.settings.name, offers.tools.len()))
            }
            state => CheckState::Failed.of("mcp", server.describe(&state)),
        };
        checks.push(check);
    }
    let own = settings::enabled(context.config());
    for (server, file) in discovery::set_up_elsewhere(context.project().locations()) {
        if own.iter().all(|own| server["name"] != *own.name) {
            let detail =
                format!("{}: the MCP server {}, which `/mcp discover` can add", file.display(), server["name"]);
            checks.push(CheckState::Warning.of("not used", detail));
        }
    }
    checks
}

fn for_the_prompt(context: &Context, size: PromptSize) -> anyhow::Result<Option<String>> {
    let names: Vec<_> = settings::enabled(context.config()).into_iter().map(|server| server.name).collect();
    let is_wanted = size == PromptSize::Full && !names.is_empty() && context.can_search_tools();
    Ok(is_wanted.then(|| format!("# MCP servers\ntool_search finds the tools of: {}.", names.join(", "))))
}
