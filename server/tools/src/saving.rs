//! Gets an editor's buffers onto the disk, for work that happens there.

use std::{path::PathBuf, time::Duration};

use anyhow::ensure;
use async_trait::async_trait;
use pairls_agent::{Call, Effect, Interceptor};
use pairls_protocol::Question;

/// Long enough for an editor's auto-save.
const PATIENCE: Duration = Duration::from_secs(2);
/// Not every save is reported, so the disk is looked at too.
const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// A command reads the disk, so the agent's edits must get there first.
pub(crate) struct SaveFirst;

#[async_trait]
impl Interceptor for SaveFirst {
    async fn before(&self, call: &Call) -> anyhow::Result<()> {
        if !call.effects.iter().any(|effect| matches!(effect, Effect::Run(_))) {
            return Ok(());
        }
        save(call, &call.workspace().unsaved_edits(), "the command sees the edits", Some("Run anyway")).await
    }
}

/// Has the unsaved buffers at or under `path` saved, so that it can be moved, copied or deleted whole.
pub(crate) async fn save_under(call: &Call, path: &std::path::Path) -> anyhow::Result<()> {
    let buffers = call.workspace().buffers();
    let unsaved: Vec<_> =
        buffers.paths().into_iter().filter(|open| open.starts_with(path) && buffers.is_unsaved(open)).collect();
    save(call, &unsaved, &format!("`{}` can go ahead", call.name), None).await
}

/// A plugin saves on request. Otherwise the user is given a moment, and then asked.
async fn save(call: &Call, paths: &[PathBuf], purpose: &str, way_out: Option<&str>) -> anyhow::Result<()> {
    let workspace = call.workspace();
    let are_saved = || !paths.iter().any(|path| workspace.buffers().is_unsaved(path));
    let saved = || async {
        let mut changes = workspace.buffers().watch();
        while !are_saved() {
            let _ = tokio::time::timeout(POLL_INTERVAL, changes.changed()).await;
        }
    };
    if are_saved() {
        return Ok(());
    }
    workspace.editor().save(paths).await;
    if let Some(Ok(())) = call.cancel().run_until_cancelled(tokio::time::timeout(PATIENCE, saved())).await {
        return Ok(());
    }
    let names = paths.iter().map(|path| workspace.show(path)).collect::<Vec<_>>().join(", ");
    let question = Question {
        text: format!("Save {names} so that {purpose}"),
        options: way_out.map(str::to_owned).into_iter().collect(),
    };
    let answer = call.ask_until(question, saved()).await?;
    ensure!(
        are_saved() || (way_out.is_some() && answer.is_some()),
        "nothing was done, since the user has not saved {names}"
    );
    Ok(())
}
