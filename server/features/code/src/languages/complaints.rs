//! Errors and warnings: all on request, and the new ones after an edit.

use std::{path::PathBuf, time::Duration};

use anyhow::Context as _;
use async_trait::async_trait;
use futures::future::join_all;
use pairls_agent::{About, Call, Context, Effect, Interceptor, Offered, Output, Tool};
use pairls_workspace::Problem;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::time::timeout;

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
        if let Some(path) = path.as_ref().filter(|path| !call.workspace().exists(path)) {
            anyhow::bail!("there is no file {}", call.workspace().show(path));
        }
        let problems = call.cancel().run_until_cancelled(languages(call)?.problems(path.as_deref(), None)).await;
        Ok(Output::from(match problems.context("interrupted")?? {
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

/// A file, with its text and its problems.
type Checked = (PathBuf, Option<String>, Vec<Problem>);

/// The checked files that the running call may change, as they were before it.
#[derive(Default)]
struct Before(Mutex<Vec<Checked>>);

#[async_trait]
impl Interceptor for NewProblems {
    async fn before(&self, call: &Call) -> anyhow::Result<()> {
        let Ok(languages) = languages(call) else { return Ok(()) };
        let checked = call.effects.iter().filter_map(|effect| match effect {
            Effect::Write(path) if languages.checks(path) => Some((path, call.workspace().text(path).ok()?)),
            _ => None,
        });
        let known = checked.map(async |(path, text)| {
            let asked = async { if text.is_some() { languages.problems(Some(path), None).await } else { Ok(None) } };
            let problems = timeout(PATIENCE, asked).await.ok()?.ok()?;
            Some((path.clone(), text, problems.unwrap_or_default()))
        });
        let known = join_all(known).await;
        call.session().state::<Before>().0.lock().extend(known.into_iter().flatten());
        Ok(())
    }

    async fn after(&self, call: &Call, output: &mut Output) {
        let Ok(languages) = languages(call) else { return };
        let is_written = |path: &PathBuf| call.effects.contains(&Effect::Write(path.clone()));
        let before: Vec<_> =
            call.session().state::<Before>().0.lock().extract_if(.., |(path, ..)| is_written(path)).collect();
        let edited = before
            .into_iter()
            .filter(|(path, old, _)| call.workspace().text(path).is_ok_and(|now| now.is_some() && now != *old));
        let new = edited.map(async |(path, _, old)| {
            // The rest is for a server's start.
            let now = timeout(2 * PATIENCE, languages.problems(Some(&path), Some(PATIENCE))).await;
            added(old, now.ok().and_then(Result::ok).flatten().unwrap_or_default())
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
