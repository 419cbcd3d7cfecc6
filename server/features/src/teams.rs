//! Teams: a chat's agent leads teammates, who share a list of tasks, mail and a memory.
//!
//! `team` is the state and its rules, and `store` keeps it. Tools only change that state. `tending` is the one place
//! where teammates are started, woken and found to have died.

mod blueprints;
mod command;
mod leading;
mod members;
mod shared;
mod store;
mod tasks;
mod team;
mod tending;

use pairls_agent::Feature;

const LEADING: &str = include_str!("../../../assets/prompts/lead.md");

pub(crate) fn feature() -> Feature {
    let feature = Feature::default()
        .migrations(store::MIGRATIONS)
        .command(command::TeamCommand)
        .interceptor(tending::Tending)
        .briefing(|context| {
            let name = store::name_of(context).filter(|_| context.session().depth() == 0)?;
            Some(format!("This chat has the team `{name}`. {}", LEADING.trim()))
        });
    shared::add(members::add(leading::add(feature)))
}

/// Declares one of the tools. They differ only in these, and all act through the store.
macro_rules! team_tool {
    ($name:literal, $description:literal, $arguments:ty, |$it:pat_param| $subject:expr, $run:path $(, $effect:ident)?) => {{
        struct TeamTool;

        #[async_trait::async_trait]
        impl pairls_agent::Tool for TeamTool {
            type Arguments = $arguments;

            const ABOUT: pairls_agent::About = pairls_agent::About {
                name: $name,
                aliases: &[],
                description: $description,
                offered: pairls_agent::Offered::OnSearch,
            };

            fn effects(&self, _: &$arguments, _: &pairls_agent::Context) -> anyhow::Result<Vec<pairls_agent::Effect>> {
                Ok([$(pairls_agent::Effect::$effect,)? pairls_agent::Effect::Internal][..1].into())
            }

            fn subject(&self, $it: &$arguments) -> String {
                $subject
            }

            async fn run(&self, arguments: $arguments, call: &pairls_agent::Call) -> anyhow::Result<pairls_agent::Output> {
                $run(arguments, call).await.map(Into::into)
            }
        }

        TeamTool
    }};
}

use team_tool;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Nothing {}
