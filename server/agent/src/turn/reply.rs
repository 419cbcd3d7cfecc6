//! Gets one reply from the model, and shows it as it comes.

use std::sync::Arc;

use anyhow::anyhow;
use pairls_llm::{Progress, Prompt, Remedy, Reply};
use pairls_protocol::{Event, Level};
use tokio::sync::mpsc;

use super::Turn;

impl Turn {
    /// `None` if the turn was cancelled.
    pub(super) async fn request_reply(&self) -> anyhow::Result<Option<Reply>> {
        let (prefix, messages) = {
            let history = self.journal().history();
            history.check()?;
            (Arc::clone(&history.prefix), Arc::clone(&history.messages))
        };
        let (sender, receiver) = mpsc::unbounded_channel();
        let request = async move {
            let prompt = Prompt { system: &prefix.system, tools: &prefix.tools, messages: &messages };
            let mut listener = move |progress| drop(sender.send(progress));
            self.context.cancel().run_until_cancelled(self.model.complete(prompt, &mut listener)).await
        };
        let (reply, shown) = tokio::join!(request, self.show_progress(receiver));
        shown?;
        reply.transpose().map_err(|error| match error.remedy {
            Remedy::Shrink => {
                anyhow!("the chat does not fit the model's window; `/model` can switch to a larger one. {error}")
            }
            _ => error.into(),
        })
    }

    async fn show_progress(&self, mut receiver: mpsc::UnboundedReceiver<Progress>) -> anyhow::Result<()> {
        let (session, mut has_chunks) = (self.context.session(), false);
        while let Some(progress) = receiver.recv().await {
            match progress {
                Progress::Chunk(channel, text) => {
                    has_chunks = true;
                    session.journal.stream(channel, text).await?;
                }
                Progress::Retrying { cause, delay, attempt, attempts } => {
                    if std::mem::take(&mut has_chunks) {
                        session.show(Event::ReplyDiscarded).await?;
                    }
                    let text = format!("{cause}. Retry {attempt} of {attempts} in {:.1} s", delay.as_secs_f64());
                    session.notify(Level::Warning, text).await?;
                }
            }
        }
        Ok(())
    }
}
