//! Errors and warnings, when the model or the user asks for them.

use anyhow::Context as _;
use pairls_agent::{About, Call, Context, Effect, Offered, Output, Tool, Topic};
use pairls_protocol::request::Screen;
use pairls_workspace::Problem;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{checker_of, languages};

const MAX_LISTED: usize = 30;

pub(super) const TOPIC: Topic = Topic { name: "problems", description: "The errors and warnings in your editor", text };

fn text(context: &Context, _: &Screen) -> anyhow::Result<String> {
    let servers = languages(context).ok().context("language servers start only after `/trust`")?;
    let problems = tokio::runtime::Handle::current().block_on(servers.problems(None, None))?;
    let listed =
        list(context, problems.context("the language servers have not caught up")?).context("none is reported")?;
    Ok(format!("The language servers report:\n{listed}"))
}

pub(super) struct Diagnostics;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Arguments {
    /// Without it, those of every file that has been checked.
    path: Option<String>,
}

impl Tool for Diagnostics {
    type Arguments = Arguments;

    const ABOUT: About = About {
        name: "diagnostics",
        aliases: &[],
        description: "List the errors and warnings that the language servers report.",
        offered: Offered::OnSearch,
    };

    fn effects(&self, arguments: &Arguments, context: &Context) -> anyhow::Result<Vec<Effect>> {
        Ok(arguments.path.iter().flat_map(|path| Effect::reading(context.workspace(), path)).collect())
    }

    fn subject(&self, arguments: &Arguments) -> String {
        arguments.path.clone().unwrap_or_default()
    }

    async fn run(&self, arguments: Arguments, call: &Call) -> anyhow::Result<Output> {
        let path = arguments.path.map(|path| call.workspace().resolve(path));
        if let Some(path) = path.as_ref().filter(|path| !call.workspace().exists(path)) {
            anyhow::bail!("there is no file {}", call.workspace().show(path));
        }
        let servers = match path.as_ref().and_then(|path| checker_of(call, path)) {
            Some(servers) => servers,
            None if path.is_some() && call.workspace().languages().is_some() => {
                return Ok("It is not checked, since the editor checks only open files. Run the project's build."
                    .to_owned()
                    .into());
            }
            None => languages(call)?,
        };
        let problems = call.cancel().run_until_cancelled(servers.problems(path.as_deref(), None)).await;
        Ok(Output::from(match problems.context("interrupted")?? {
            None => "It is not checked: no language server has caught up with the text yet.".to_owned(),
            Some(problems) => list(call, problems)
                .unwrap_or_else(|| "None is reported. Many servers check only open files.".to_owned()),
        }))
    }
}

/// Errors first. A message can quote its file, so those of unread files are left out.
pub(super) fn list(context: &Context, mut problems: Vec<Problem>) -> Option<String> {
    problems.retain(|problem| context.may_read(&problem.path));
    problems.sort_by_key(|problem| !problem.is_error);
    let line = |Problem { path, line, is_error, message }: &Problem| {
        format!("{}:{line}: {}: {message}", context.workspace().show(path), if *is_error { "error" } else { "warning" })
    };
    let more = problems.len().checked_sub(MAX_LISTED + 1).map(|count| format!("[{} more]", count + 1));
    problems.iter().take(MAX_LISTED).map(line).chain(more).reduce(|all, next| all + "\n" + &next)
}
