//! A command reads the disk, so the agent's edits to open buffers must get there first.

use std::time::Duration;

use anyhow::bail;
use async_trait::async_trait;
use pairls_agent::{Call, Effect, Interceptor};
use pairls_protocol::Question;
use pairls_workspace::Workspace;

/// Long enough for an editor's auto-save.
const PATIENCE: Duration = Duration::from_secs(2);
/// Not every save is reported, so the disk is looked at too.
const POLL_INTERVAL: Duration = Duration::from_millis(100);

pub(super) struct SaveFirst;

#[async_trait]
impl Interceptor for SaveFirst {
    async fn before(&self, call: &Call) -> anyhow::Result<()> {
        let workspace = call.workspace();
        if !call.effects.iter().any(|effect| matches!(effect, Effect::Run(_))) {
            return Ok(());
        }
        let unsaved = workspace.unsaved_edits();
        if unsaved.is_empty() {
            return Ok(());
        }
        workspace.editor().save(&unsaved).await;
        if let Some(Ok(())) = call.cancel().run_until_cancelled(tokio::time::timeout(PATIENCE, saved(workspace))).await
        {
            return Ok(());
        }
        let names: Vec<_> = unsaved.iter().map(|path| workspace.show(path)).collect();
        let text = format!("Save {} so that the command sees the edits", names.join(", "));
        let question = Question { text, options: vec!["Run anyway".to_owned()] };
        let answer = call.ask_until(question, saved(workspace)).await?;
        if answer.is_none() && !workspace.unsaved_edits().is_empty() {
            bail!("not run, since the edits to {} are not saved", names.join(", "));
        }
        Ok(())
    }
}

async fn saved(workspace: &Workspace) {
    let mut changes = workspace.buffers().watch();
    while !workspace.unsaved_edits().is_empty() {
        let _ = tokio::time::timeout(POLL_INTERVAL, changes.changed()).await;
    }
}
