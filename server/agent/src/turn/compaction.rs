//! Makes room in a full window: by dropping old tool output if that is enough, and otherwise with a summary.

mod plan;
mod settings;
mod summary;

use std::sync::Arc;

use pairls_llm::{Message, Model};
use pairls_protocol::{Compaction, Event, Level, Method, request::Sent};
use plan::Plan;
pub(crate) use plan::Room;
pub(crate) use settings::{CompactionSettings, CompressionAlias};

use crate::{
    engine::{Context, UserContext},
    log::{Prefix, Record, SUMMARY_HEAD, tokens_in, tokens_of},
};

const REQUEST_HEAD: &str = "The user's latest request, word for word:";

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Cause<'a> {
    Threshold,
    Overflow,
    /// With what the summary should dwell on.
    User(&'a str),
}

impl UserContext {
    /// Starts to summarise the chat, as the user asks, and returns at once. `typed` is what they wrote.
    pub async fn start_compaction(&self, typed: String, focus: String) -> anyhow::Result<Sent> {
        let (model, context) = (self.model().await?, self.clone());
        let work = async move {
            let compactor = Compactor(&context);
            if !compactor.compact(&model, compactor.room(&model, model.window()), Cause::User(&focus)).await? {
                context.session().notify(Level::Info, "There is nothing to compact.").await?;
            }
            Ok((vec![Record::Shown(Event::RunCostSummary(context.cost(&model)))], true))
        };
        self.start_manual(typed, None, work).await
    }

    /// The size at which this chat is compacted by itself, if it is.
    pub fn compacts_at(&self, model: &Model) -> Option<u64> {
        Compactor(self).settings().is_automatic().then(|| Compactor(self).room(model, model.window()).trigger)
    }
}

pub(super) struct Compactor<'a>(pub(super) &'a Context);

impl Compactor<'_> {
    /// `window` is less than the model's if its provider has refused a request of that size.
    pub(crate) fn room(&self, model: &Model, window: u64) -> Room {
        let (settings, history) = (self.settings(), self.0.session().log.history());
        let restated = history.request.iter().map(String::len).sum::<usize>() + history.briefing.len();
        Room::new(&settings, window, model.limit.output, history.prefix.tokens() + tokens_in(restated))
    }

    /// Returns whether any room was made.
    pub(crate) async fn compact(&self, model: &Arc<Model>, room: Room, cause: Cause<'_>) -> anyhow::Result<bool> {
        let (plan, before_tokens, messages) = {
            let history = self.0.session().log.history();
            (Plan::new(&history, room, cause), history.used_tokens(), history.messages.clone())
        };
        let Some(plan) = plan else { return Ok(false) };
        self.0.session().show(Event::CompressionStarted).await?;
        let (method, summary, rewritten) = match plan {
            Plan::Drop(rewritten) => (Method::Pruning, String::new(), rewritten),
            Plan::Summarise { first_kept, kept } => {
                self.0.session().notify(Level::Info, "Summarising the chat to make room…").await?;
                let focus = if let Cause::User(focus) = cause { focus } else { "" };
                let summary = self.summarise(model, &messages, first_kept, room, focus).await?;
                let rewritten = self.opening(&summary, &kept).into_iter().chain(kept).collect();
                (room.method, summary, rewritten)
            }
        };
        // The cache is lost anyway, so this is the moment to read the instruction files again.
        let prefix = Prefix::build(self.0, model).await?;
        let after_tokens = prefix.tokens() + tokens_of(&rewritten);
        let shown = Event::Compacted(Compaction { method, before_tokens, after_tokens, summary });
        self.0
            .session()
            .log
            .append([Record::Prefix(prefix), Record::Rewritten(rewritten), Record::Shown(shown)])
            .await?;
        Ok(true)
    }

    /// The summary, and all that must not depend on a model's memory of it.
    fn opening(&self, summary: &str, kept: &[Message]) -> Vec<Message> {
        let (briefing, request) = {
            let history = self.0.session().log.history();
            (history.briefing.clone(), history.request.clone())
        };
        let features = self.0.project().features.iter();
        let standing = features.flat_map(|feature| &feature.restatements).filter_map(|restate| restate(self.0));
        let parts = [SUMMARY_HEAD.to_owned(), summary.to_owned(), briefing].into_iter().chain(standing);
        let notes = parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n");
        let lost: Vec<_> = request.into_iter().filter(|said| plan::position_of(said, kept).is_none()).collect();
        let request = (!lost.is_empty()).then(|| format!("{REQUEST_HEAD}\n\n{}", lost.join("\n\n")));
        [notes].into_iter().chain(request).map(Message::User).collect()
    }
}
