//! A turn's dealings with the subagents that no call is waiting for. None outlives the turn.

use futures::{StreamExt, stream::FuturesUnordered};

use super::Turn;
use crate::{Subagent, record::Record};

impl Turn {
    /// A resumed turn sets its background subagents going again. A new one only hears how far they all had got.
    pub(super) async fn take_up_subagents(&self, is_resuming: bool) -> anyhow::Result<()> {
        for subagent in self.unreported() {
            if !is_resuming {
                let report = self.context.report_on(&subagent.id).await?;
                self.journal()
                    .append([Record::Reported(subagent.id), Record::Aside(report.within(self.context.output_budget()))])
                    .await?;
            } else if subagent.is_background {
                self.context.start(&subagent).await?;
            }
        }
        Ok(())
    }

    /// Tells the model of those that have ended.
    pub(super) async fn hear_subagents(&self) -> anyhow::Result<()> {
        let children = self.context.session().children.lock().clone();
        for (id, _) in children.into_iter().filter(|(_, child)| !child.is_running() && !self.context.is_stopping()) {
            let subagent = self.context.session().subagent(&id)?;
            // The feature that enlisted it hears it.
            if subagent.is_reported {
                self.context.session().children.lock().remove(&id);
                continue;
            }
            let report = self.context.join(&subagent).await?;
            self.journal()
                .append([Record::Reported(id), Record::Reminder(report.within(self.context.output_budget()))])
                .await?;
        }
        Ok(())
    }

    /// Waits until one ends, the session is nudged, or the user says something. Returns false at once if none is left.
    pub(super) async fn wait_for_subagents(&self) -> bool {
        let children: Vec<_> = self.context.session().children.lock().values().cloned().collect();
        let mut endings: FuturesUnordered<_> = children.iter().map(|child| child.until_idle()).collect();
        tokio::select! {
            biased;
            ended = endings.next() => ended.is_some(),
            _ = self.context.session().until_nudged() => true,
        }
    }

    /// Those that are still working are cancelled, unless a limit is stopping them in good order.
    pub(super) async fn end_subagents(&self) {
        let children: Vec<_> = self.context.session().children.lock().values().cloned().collect();
        children.iter().filter(|_| !self.context.is_stopping()).for_each(|child| child.cancel());
        futures::future::join_all(children.iter().map(|child| child.until_idle())).await;
        self.context.session().children.lock().clear();
    }

    fn unreported(&self) -> Vec<Subagent> {
        self.journal().history().subagents.iter().filter(|subagent| !subagent.is_reported).cloned().collect()
    }
}
