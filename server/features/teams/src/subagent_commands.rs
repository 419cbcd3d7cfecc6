//! `/effort` and `/tasks`: how deep subagents may nest, and what they have done.

use pairls_agent::{Command, Context, Effort, Feature, Usage, UserContext};
use pairls_protocol::{Choice, ErrorKind, SubagentId, View, request::Sent};

const MAX_LISTED: usize = 50;

pub(crate) fn feature() -> Feature {
    Feature::default().command(ChooseEffort).command(Unlimited).command(Tasks)
}

fn meaning(effort: Effort) -> String {
    match effort.max_depth() {
        1 => "Subagents have none of their own".to_owned(),
        depth => format!("Subagents nest up to {depth} deep"),
    }
}

struct ChooseEffort;

impl Command for ChooseEffort {
    fn usage(&self) -> Usage {
        Usage { name: "effort", arguments: "[NAME|1-5]", description: "Set how deep this chat's subagents may nest" }
    }

    fn aliases(&self) -> &'static [&'static str] {
        &["thinkingMode"]
    }

    async fn run(&self, context: &UserContext, name: &str) -> anyhow::Result<Sent> {
        if name.is_empty() {
            let choice = |effort: Effort| Choice {
                label: effort.name().to_owned(),
                detail: meaning(effort) + if effort == context.session().effort() { " (in use)" } else { "" },
                command: format!("/effort {}", effort.name()),
            };
            return Ok(View::Picker { title: "Effort".into(), choices: Effort::ALL.map(choice).into() }.into());
        }
        let effort = name.parse().map_err(|reason: String| ErrorKind::Invalid.because(reason))?;
        context.choose_effort(effort).await?;
        Ok(View::markdown(format!("The effort is now `{}`. {}.", effort.name(), meaning(effort))).into())
    }
}

struct Unlimited;

impl Command for Unlimited {
    fn usage(&self) -> Usage {
        Usage { name: "unlimitedThinkingMode", arguments: "", description: "Short for /effort unlimited" }
    }

    async fn run(&self, context: &UserContext, _: &str) -> anyhow::Result<Sent> {
        ChooseEffort.run(context, Effort::Unlimited.name()).await
    }
}

struct Tasks;

impl Command for Tasks {
    fn usage(&self) -> Usage {
        Usage {
            name: "tasks",
            arguments: "[ID | cancel ID]",
            description: "List this chat's subagents, show one's transcript, or stop it",
        }
    }

    async fn run(&self, context: &UserContext, arguments: &str) -> anyhow::Result<Sent> {
        let find = async |id: &str| context.session().descendant(&SubagentId(id.to_owned())).await;
        match arguments.split_whitespace().collect::<Vec<_>>()[..] {
            [] => list(context).await,
            ["cancel", id] => {
                let subagent = find(id).await?;
                let answer =
                    if subagent.is_running() { "Stopping it. The turn goes on." } else { "It is not working." };
                subagent.cancel();
                Ok(View::markdown(answer).into())
            }
            [id] => Ok(View::markdown(find(id).await?.to_markdown(false).await?).into()),
            _ => Err(ErrorKind::Invalid.because("/tasks takes a subagent's id, or `cancel` and an id").into()),
        }
    }
}

async fn list(context: &Context) -> anyhow::Result<Sent> {
    let (mut waiting, mut choices) = (context.session().subagents(), Vec::new());
    while let Some(subagent) = waiting.pop().filter(|_| choices.len() < MAX_LISTED) {
        let session = context.session().descendant(&subagent.id).await?;
        waiting.extend(session.subagents());
        choices.push(Choice {
            label: format!("{} {}", subagent.id, subagent.title()),
            detail: format!("{} {}", subagent.agent, session.report().state()),
            command: format!("/tasks {}", subagent.id),
        });
    }
    let picker = View::Picker { title: "Subagent".into(), choices };
    Ok(if context.session().subagents().is_empty() {
        View::markdown("This chat has had no subagents.")
    } else {
        picker
    }
    .into())
}
