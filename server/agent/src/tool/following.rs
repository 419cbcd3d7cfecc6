//! Puts what a command changes into the turn's checkpoint.

use pairls_changes::{CommandWatch, Witnessed};
use serde_json::Value;

use super::Landing;
use crate::engine::{Context, Output};

/// A command whose changes are being followed.
pub struct Following(Way);

enum Way {
    /// Its supervisor reports each.
    Witnessed(Witnessed),
    /// The project is compared with what it was.
    Compared(CommandWatch),
}

impl Context {
    /// For a program that is about to run. If its supervisor `can_report` writes, this also gives what that needs.
    #[crate::boxed]
    pub async fn follow_command(&self, can_report: bool) -> anyhow::Result<(Following, Option<Value>)> {
        let (changes, author) = (self.session().changes(), Landing(self).author());
        if can_report && author.settings.enabled {
            let (witnessed, recorder) = changes.witness(&author);
            return Ok((Following(Way::Witnessed(witnessed)), Some(serde_json::to_value(recorder)?)));
        }
        let watch = changes.before_command(&author, self.cancel().cancelled()).await?;
        if let Some(obstacle) = watch.obstacle() {
            Landing(self).warn(format!("undo cannot take back what this command changes, since {obstacle}")).await?;
        }
        Ok((Following(Way::Compared(watch)), None))
    }

    /// Runs a program that no sandbox reports on, and has the editor reload what it changes.
    pub async fn with_checkpoint(&self, run: impl Future<Output = anyhow::Result<Output>>) -> anyhow::Result<Output> {
        let followed = async {
            let (following, _) = self.follow_command(false).await?;
            following.finish(self, run.await.unwrap_or_else(Output::from)).await
        };
        Landing(self).with_reloading(followed).await
    }
}

impl Following {
    /// Returns the command's output, with what the model should know of its changes.
    #[crate::boxed]
    pub async fn finish(self, context: &Context, mut output: Output) -> anyhow::Result<Output> {
        let (changes, workspace, landing) = (context.session().changes(), context.workspace(), Landing(context));
        let changed = match self.0 {
            Way::Witnessed(witnessed) => changes.after_witnessed(witnessed, output.leaves_jobs).await,
            Way::Compared(watch) => changes.after_command(watch, output.leaves_jobs).await,
        };
        let changed = match changed {
            Ok(changed) => changed.0,
            Err(error) => {
                landing.warn(format!("this command cannot be undone: {error:#}")).await.map(|()| Vec::new())?
            }
        };
        for change in changed.iter().filter(|change| workspace.buffers().is_unsaved(change.path())) {
            let name = workspace.show(change.path());
            if changes.bring_into_buffer(&landing.author(), change).await.is_ok() {
                landing
                    .warn(format!(
                        "a command changed {name} on disk, and that change was merged into your unsaved buffer; overwrite the file when you save"
                    ))
                    .await?;
            } else {
                output.remark(&format!(
                    "[{name} changed on disk only. You read and edit the user's unsaved buffer, which does not have this change]"
                ));
                landing
                    .warn(format!(
                        "a command changed {name} on disk, and that change could not be merged into your unsaved buffer"
                    ))
                    .await?;
            }
        }
        landing.announce(changed.iter().map(|change| change.path().to_owned()).collect()).await?;
        Ok(output)
    }
}
