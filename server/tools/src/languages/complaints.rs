//! Errors and warnings: all on request, and the new ones after an edit.

use std::{path::PathBuf, time::Duration};

use async_trait::async_trait;
use futures::future::join_all;
use pairls_agent::{About, Call, Context, Effect, Interceptor, Offered, Output, Tool};
use pairls_workspace::Problem;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;

use super::languages;

/// A server that takes longer goes unheard, rather than holding up every edit.
const PATIENCE: Duration = Duration::from_millis(1500);
const MAX_LISTED: usize = 30;

pub(super) struct Diagnostics;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Arguments {
    /// Without it, those of every file that has been checked.
    path: Option<String>,
}

#[async_trait]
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
        Ok(Output::from(match languages(call)?.problems(path.as_deref(), None).await {
            None => "The language servers have not caught up with the text yet.".to_owned(),
            Some(problems) => list(call, problems)
                .unwrap_or_else(|| "None is reported. Many servers check only open files.".to_owned()),
        }))
    }
}

/// Errors first. A message can quote its file, so those of unread files are left out.
fn list(context: &Context, mut problems: Vec<Problem>) -> Option<String> {
    problems.retain(|problem| context.may_read(&problem.path));
    problems.sort_by_key(|problem| !problem.is_error);
    let line = |Problem { path, line, is_error, message }: &Problem| {
        format!("{}:{line}: {}: {message}", context.workspace().show(path), if *is_error { "error" } else { "warning" })
    };
    let more = problems.len().checked_sub(MAX_LISTED + 1).map(|count| format!("[{} more]", count + 1));
    problems.iter().take(MAX_LISTED).map(line).chain(more).reduce(|all, next| all + "\n" + &next)
}

pub(super) struct NewProblems;

/// The open files that the running call may change, each with its version and its problems before that.
#[derive(Default)]
struct Before(Mutex<Vec<(PathBuf, i32, Vec<Problem>)>>);

#[async_trait]
impl Interceptor for NewProblems {
    async fn before(&self, call: &Call) -> anyhow::Result<()> {
        let Ok(languages) = languages(call) else { return Ok(()) };
        let open = call.effects.iter().filter_map(|effect| match effect {
            Effect::Write(path) => Some((path, call.workspace().buffers().snapshot(path)?.version)),
            _ => None,
        });
        let known = open.map(async |(path, version)| {
            (path.clone(), version, languages.problems(Some(path), None).await.unwrap_or_default())
        });
        let known = join_all(known).await;
        call.session().state::<Before>().0.lock().extend(known);
        Ok(())
    }

    async fn after(&self, call: &Call, output: &mut Output) {
        let Ok(languages) = languages(call) else { return };
        let is_written = |path: &PathBuf| call.effects.contains(&Effect::Write(path.clone()));
        let before: Vec<_> =
            call.session().state::<Before>().0.lock().extract_if(.., |(path, ..)| is_written(path)).collect();
        let version_of = |path: &PathBuf| call.workspace().buffers().snapshot(path).map(|buffer| buffer.version);
        let edited =
            before.into_iter().filter(|(path, version, _)| version_of(path).is_some_and(|now| now != *version));
        let new = edited.map(async |(path, _, old)| {
            added(old, languages.problems(Some(&path), Some(PATIENCE)).await.unwrap_or_default())
        });
        let new = call.cancel().run_until_cancelled(join_all(new)).await.unwrap_or_default();
        if let Some(listed) = list(call, new.concat()) {
            output.remark(&format!("The language server now also reports:\n{listed}"));
        }
    }
}

/// Lines move, so a problem is known by its words.
fn added(mut old: Vec<Problem>, mut now: Vec<Problem>) -> Vec<Problem> {
    now.retain(|problem| {
        old.iter().position(|known| known.message == problem.message).map(|at| old.swap_remove(at)).is_none()
    });
    now
}
