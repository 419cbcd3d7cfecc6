//! Gets an editor's buffers onto the disk, for work that happens there.

use std::{path::PathBuf, time::Duration};

use anyhow::ensure;
use pairls_protocol::Question;

use crate::engine::{Call, Context};

/// Long enough for an editor's auto-save.
const PATIENCE: Duration = Duration::from_secs(2);
/// Not every save is reported, so the disk is looked at too.
const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// Has the buffers that the agent has edited saved, unless the user would rather go on without.
#[crate::boxed]
pub async fn save_edits(context: &Context, purpose: &str) -> anyhow::Result<()> {
    // What the user types meanwhile need not be saved too.
    let unsaved = || context.workspace().unsaved_edits();
    save(context, unsaved, purpose, Some("Run anyway, without saving")).await
}

/// Has the unsaved buffers at or under `path` saved, so that it can be moved, copied or deleted whole.
pub async fn save_under(call: &Call, path: &std::path::Path) -> anyhow::Result<()> {
    let buffers = call.workspace().buffers();
    let unsaved =
        || buffers.paths().into_iter().filter(|open| open.starts_with(path) && buffers.is_unsaved(open)).collect();
    save(call, unsaved, &format!("`{}` can go ahead", call.name), None).await
}

/// A plugin saves on request. Otherwise the user is given a moment, and then asked.
async fn save(
    call: &Context,
    unsaved: impl Fn() -> Vec<PathBuf>,
    purpose: &str,
    way_out: Option<&str>,
) -> anyhow::Result<()> {
    let (workspace, paths) = (call.workspace(), &unsaved());
    let are_saved = || unsaved().is_empty();
    let saved = || async {
        let mut changes = workspace.buffers().watch();
        while !are_saved() {
            let _ = tokio::time::timeout(POLL_INTERVAL, changes.changed()).await;
        }
    };
    if are_saved() {
        return Ok(());
    }
    workspace.save(paths).await;
    if let Some(Ok(())) = call.cancel().run_until_cancelled(tokio::time::timeout(PATIENCE, saved())).await {
        return Ok(());
    }
    let names = paths.iter().map(|path| workspace.show(path)).collect::<Vec<_>>().join(", ");
    // The editor will warn of the change on disk, and the natural answer, to reload, would drop the edits.
    let is_caught_up = paths.iter().any(|path| workspace.buffers().includes_newer_disk(path));
    let advice = if is_caught_up {
        "; overwrite rather than reload, since the buffer has the command's changes too"
    } else {
        ""
    };
    let question = Question {
        text: format!("Save {names} so that {purpose}{advice}"),
        options: way_out.map(str::to_owned).into_iter().collect(),
        ..Question::default()
    };
    let answer = call.ask_until(question, saved()).await?;
    ensure!(
        are_saved() || (way_out.is_some() && answer.as_deref() == way_out),
        "nothing was done, since the user has not saved {names}"
    );
    Ok(())
}
