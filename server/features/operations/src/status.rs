//! `/status`, `/tools`, `/debug` and `/startup`: what pairls is working with.

use pairls_agent::{Command, Feature, ToolVisibility, Usage, UserContext, stopwatch};
use pairls_config::Setting;
use pairls_protocol::{
    Choice, ErrorKind, View, code_block, code_span,
    request::{GetStatus, Sent},
};

pub(crate) fn feature() -> Feature {
    Feature::default().command(ShowStatus).command(Tools).command(Debug).command(Startup)
}

fn table<const N: usize>(columns: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> anyhow::Result<Sent> {
    Ok(View::Table { columns: columns.map(String::from).into(), rows: rows.into_iter().map(Vec::from).collect() }
        .into())
}

struct ShowStatus;

impl Command for ShowStatus {
    fn usage(&self) -> Usage {
        Usage { name: "status", arguments: "", description: "Show this chat's model, agent, mode and files" }
    }

    async fn run(&self, context: &UserContext, _: &str) -> anyhow::Result<Sent> {
        let (engine, session) = (context.engine(), context.session().id());
        let status = engine.request(GetStatus { session: session.clone() }).await?;
        let tier = status.tier.map(|tier| format!(" (the router's tier {tier})")).unwrap_or_default();
        let model = status.model.map(|name| format!("{name}{tier}, with a window of {} tokens", status.window));
        let facts = [
            ("Project", engine.key()),
            ("Chat", format!("{session} {}", status.title).trim_end().to_owned()),
            ("Model", model.or(status.problem).unwrap_or_default()),
            ("Agent", status.agent),
            ("Mode", format!("{}{}", status.mode.name(), if status.yolo { ", with YOLO" } else { "" })),
            (
                "Sandbox",
                context.policy().sandbox_shortfall().map_or("complete".to_owned(), |why| {
                    format!("incomplete, so the mode `auto` is not available: {why}")
                }),
            ),
            (
                "Trust",
                if context.config().is_trusted {
                    "trusted"
                } else {
                    "not trusted; `/trust` shows what trusting it enables"
                }
                .to_owned(),
            ),
            ("Effort", status.effort),
            ("Limits", format!("{}{}", context.limits(), if status.autopilot { ", on autopilot" } else { "" })),
            ("Settings", engine.sources().user_file().display().to_string()),
            ("Data", engine.sources().folders.data.display().to_string()),
        ];
        table(["pairls", env!("CARGO_PKG_VERSION")], facts.map(|(name, value)| [name.to_owned(), value]))
    }
}

struct Tools;

impl Command for Tools {
    fn usage(&self) -> Usage {
        Usage {
            name: "tools",
            arguments: "[hide|show [NAME]]",
            description: "List the tools, or hide a tool or a group from the model",
        }
    }

    async fn run(&self, context: &UserContext, arguments: &str) -> anyhow::Result<Sent> {
        let names = || {
            context
                .engine()
                .tool_groups()
                .flat_map(|(name, group)| [name, group, name.split('_').next().unwrap_or(name)])
        };
        match arguments.split_whitespace().collect::<Vec<_>>()[..] {
            [] => {
                let (shown, offered) = (context.tools().collect::<Vec<_>>(), context.session().prompt().1);
                let state = |name: &str| match offered.iter().any(|offered| offered == name) {
                    _ if shown.iter().all(|tool| tool.names()[0] != name) => "hidden",
                    true => "in this chat's prompt",
                    false => "available",
                };
                let row = |(name, group): (&str, &str)| [name, state(name), group].map(str::to_owned);
                table(["Tool", "State", "Group"], context.project().tool_groups().map(row))
            }
            [verb @ ("hide" | "show")] => {
                let visibility: ToolVisibility = context.config().get();
                let choice = |(name, group): (&str, &str)| Choice {
                    label: name.to_owned(),
                    detail: group.to_owned(),
                    command: format!("/tools {verb} {name}"),
                };
                let others = context
                    .engine()
                    .tool_groups()
                    .filter(|(name, group)| visibility.shows(name, group) == (verb == "hide"));
                let choices: Vec<_> = others.map(choice).collect();
                Ok(match choices.is_empty() {
                    true => View::markdown(format!("There is no tool to {verb}.")),
                    false => View::Picker { title: format!("Tool to {verb}"), choices },
                }
                .into())
            }
            [verb @ ("hide" | "show"), name] if names().any(|known| known == name) => {
                context.engine().sources().save_personal(&[ToolVisibility::KEY, name], &(verb == "show").into())?;
                let state = if verb == "show" { "available" } else { "hidden" };
                Ok(View::markdown(format!("For this project, {} is {state} from the next turn on.", code_span(name)))
                    .into())
            }
            _ => Err(ErrorKind::Invalid.because("/tools takes `hide` or `show`, and a name that it lists").into()),
        }
    }
}

struct Debug;

impl Command for Debug {
    fn usage(&self) -> Usage {
        Usage {
            name: "debug",
            arguments: "prompt",
            description: "Show the system prompt and tools that the model is sent",
        }
    }

    async fn run(&self, context: &UserContext, what: &str) -> anyhow::Result<Sent> {
        if !["", "prompt"].contains(&what) {
            return Err(ErrorKind::Invalid
                .because("/debug takes `prompt`; `/tasks ID` shows a subagent's calls")
                .into());
        }
        Ok(View::markdown(match context.session().prompt() {
            (system, _) if system.is_empty() => "The model has not been sent anything in this chat yet.".to_owned(),
            (system, tools) => format!("{}\n\nTools: {}.", code_block("", &system), tools.join(", ")),
        })
        .into())
    }
}

struct Startup;

impl Command for Startup {
    fn usage(&self) -> Usage {
        Usage { name: "startup", arguments: "", description: "Show how long each stage of the start took" }
    }

    fn aliases(&self) -> &'static [&'static str] {
        &["perf"]
    }

    async fn run(&self, _: &UserContext, _: &str) -> anyhow::Result<Sent> {
        let rows = stopwatch::stages()
            .into_iter()
            .map(|(stage, at)| [stage.to_owned(), format!("{:.1} ms", at.as_secs_f64() * 1000.0)]);
        table(["Stage", "Reached after"], rows)
    }
}
