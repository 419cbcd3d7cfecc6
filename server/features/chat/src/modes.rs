//! `/mode`, `/yolo`, `/agent` and `/agents`: how freely the agent works.

use pairls_agent::{Agent, Command, DefaultMode, Feature, Usage, UserContext, Yolo};
use pairls_config::Setting;
use pairls_protocol::{
    Choice, ErrorKind, View, code_span,
    request::{Mode, Sent},
};

pub(crate) fn feature() -> Feature {
    Feature::default().command(ChooseMode).command(ToggleYolo).command(ChooseAgent).command(ListAgents)
}

fn choice(command: &str, name: &str, description: &str, is_in_use: bool) -> Choice {
    let detail = format!("{description}{}", if is_in_use { " (in use)" } else { "" });
    Choice { label: name.to_owned(), detail, command: format!("/{command} {name}") }
}

struct ChooseMode;

impl Command for ChooseMode {
    fn usage(&self) -> Usage {
        Usage {
            name: "mode",
            arguments: "[ask|apply|auto|plan]",
            description: "Choose how much the agent may do without asking",
        }
    }

    async fn run(&self, context: &UserContext, name: &str) -> anyhow::Result<Sent> {
        let policy = context.policy();
        if name.is_empty() {
            let offered =
                Mode::ALL.into_iter().filter(|mode| *mode != Mode::Auto || policy.sandbox_shortfall().is_none());
            let choices = offered.map(|mode| choice("mode", mode.name(), mode.meaning(), mode == policy.mode()));
            return Ok(View::Picker { title: "Mode".into(), choices: choices.collect() }.into());
        }
        let mode = Mode::named(name)
            .ok_or_else(|| ErrorKind::Invalid.because("the modes are `ask`, `apply`, `auto` and `plan`"))?;
        if let Some(why) = (mode == Mode::Auto).then(|| policy.sandbox_shortfall()).flatten() {
            return Err(ErrorKind::Invalid
                .because(format!("the mode `auto` needs the full sandbox, but {why}"))
                .into());
        }
        if policy.agent.read_only && mode != Mode::Plan {
            return Err(ErrorKind::Invalid
                .because(format!("the agent `{}` is read-only; `/agent` picks another", policy.agent.name))
                .into());
        }
        context.choose_mode(mode).await?;
        // Planning is a stage of one task, and the others are habits.
        if mode != Mode::Plan {
            context.engine().sources().save_personal(&[DefaultMode::KEY], &name.into())?;
        }
        Ok(View::markdown(format!("The mode is now `{name}`. {}.", mode.meaning())).into())
    }
}

struct ToggleYolo;

impl Command for ToggleYolo {
    fn usage(&self) -> Usage {
        Usage {
            name: "yolo",
            arguments: "[on|off]",
            description: "Approve permission prompts in this project automatically",
        }
    }

    async fn run(&self, context: &UserContext, argument: &str) -> anyhow::Result<Sent> {
        let is_on = match argument {
            "" => !context.config().get::<Yolo>().0,
            "on" | "off" => argument == "on",
            _ => return Err(ErrorKind::Invalid.because("/yolo takes `on` or `off`").into()),
        };
        context.engine().sources().save_personal(&[Yolo::KEY], &is_on.into())?;
        context.engine().reconsider_rules();
        Ok(View::markdown(match (is_on, context.policy().says_yes) {
            (true, true) => {
                "YOLO is on for this project, so permission prompts are approved for you until `/yolo off`. Deny rules, protected paths and the sandbox still apply."
            }
            (false, false) => "YOLO is off.",
            _ => "The setting is saved, but `--yes`, `--config` or the editor's options override it.",
        })
        .into())
    }
}

struct ListAgents;

impl Command for ListAgents {
    fn usage(&self) -> Usage {
        Usage { name: "agents", arguments: "", description: "List the agents and their restrictions" }
    }

    async fn run(&self, context: &UserContext, _: &str) -> anyhow::Result<Sent> {
        let row = |agent: Agent| {
            let source = agent.source(context.config()).map(|file| context.workspace().show(file.as_ref()));
            let traits = [
                agent.is_helper.then(|| "side requests only".to_owned()),
                agent.read_only.then(|| "read-only".to_owned()),
                agent.model,
                agent.tools.map(|tools| format!("tools: {}", tools.join(", "))),
                (!agent.denied_tools.is_empty()).then(|| format!("without {}", agent.denied_tools.join(", "))),
                (!agent.permissions.is_empty()).then(|| "rules of its own".to_owned()),
            ];
            let limits = traits.into_iter().flatten().collect::<Vec<_>>().join("; ");
            vec![agent.name, first_line(&agent.description), limits, source.unwrap_or_default()]
        };
        let columns = ["Agent", "What it does", "Limits", "From"].map(String::from).into();
        let table = View::Table { columns, rows: Agent::all(context.config()).into_iter().map(row).collect() };
        let problems = context.config().warnings.iter().map(ToString::to_string);
        Ok(table.with_problems(problems.filter(|problem| problem.contains("agent"))).into())
    }
}

struct ChooseAgent;

impl Command for ChooseAgent {
    fn usage(&self) -> Usage {
        Usage {
            name: "agent",
            arguments: "[NAME]",
            description: "Pick this chat's agent, which has its own instructions and rules",
        }
    }

    async fn run(&self, context: &UserContext, name: &str) -> anyhow::Result<Sent> {
        if name.is_empty() {
            let (agents, policy) = (Agent::all(context.config()), context.policy());
            let choices = agents.iter().filter(|agent| !agent.is_helper).map(|agent| {
                let badge = if agent.source(context.config()).is_some() { "[custom] " } else { "" };
                let description = format!("{badge}{}", first_line(&agent.description));
                choice("agent", &agent.name, &description, agent.name == policy.agent.name)
            });
            return Ok(View::Picker { title: "Agent".into(), choices: choices.collect() }.into());
        }
        context.choose_agent(name).await?;
        Ok(View::markdown(format!("The agent is now {}.", code_span(name))).into())
    }
}

fn first_line(description: &str) -> String {
    description.lines().next().unwrap_or_default().chars().take(200).collect()
}
