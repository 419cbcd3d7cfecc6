//! Gets one reply from the model, and shows it as it comes.

use std::sync::Arc;

use pairls_llm::{Model, Progress, Prompt, Remedy, Reply};
use pairls_protocol::{Channel, Event, Level, Question};
use tokio::sync::mpsc;

use super::steps::Turn;
use crate::log::{Prefix, Record, repair};

const DOWNLOAD: &str = "Download";

impl Turn {
    /// `None` if the turn was cancelled.
    pub(super) async fn request_reply(&mut self) -> anyhow::Result<Option<Reply>> {
        loop {
            match self.request_with_remedies().await? {
                Some(Err(error)) if error.remedy == Remedy::Shrink => self.shrink(&error).await?,
                reply => return Ok(reply.transpose()?),
            }
        }
    }

    async fn request_with_remedies(&mut self) -> anyhow::Result<Option<Result<Reply, pairls_llm::Error>>> {
        let mut reply = self.request_once().await?;
        while let Some(Err(error)) = &reply
            && error.is_outage()
            && let Ok(next) = self.context.models().providers().first_of(&self.model.fallbacks).await
        {
            let notice = format!("{error}. {} takes over for this turn", next.name());
            self.context.session().notify(Level::Warning, notice).await?;
            self.model = self.context.model_use().adopt(next);
            reply = self.request_once().await?;
        }
        // One image that the provider cannot take would otherwise end the chat for good.
        if matches!(&reply, Some(Err(error)) if error.may_be_about_images()) && self.log().history().has_images() {
            let text = "the model's provider refused an image, so the chat goes on without its images".to_owned();
            self.log()
                .append([Record::ImagesDropped, Record::Shown(Event::AgentNotice { level: Level::Warning, text })])
                .await?;
            reply = self.request_once().await?;
        }
        // So would reasoning that it no longer takes. The same prefix again leaves that out.
        if matches!(&reply, Some(Err(error)) if error.may_be_about_reasoning()) {
            let prefix = Prefix::clone(&self.log().history().prefix);
            self.log().append([Record::Prefix(prefix)]).await?;
            reply = self.request_once().await?;
        }
        Ok(reply)
    }

    /// Makes the history and the user ready for the present model.
    async fn prepare(&mut self) -> anyhow::Result<()> {
        if let Some(download) = self.model.download().filter(|_| !self.model.may_download) {
            let options = vec![DOWNLOAD.to_owned(), "Not now".to_owned()];
            let answer = self
                .context
                .ask(Question { text: format!("{download}. Download it?"), options, ..Question::default() })
                .await?;
            let mut model = Model::clone(&self.model);
            model.may_download = answer
                .is_some_and(|answer| [DOWNLOAD, "yes", "y"].iter().any(|yes| answer.trim().eq_ignore_ascii_case(yes)));
            self.model = self.context.model_use().adopt(model);
        }
        let (prefix, repaired) = {
            let history = self.log().history();
            (
                Arc::clone(&history.prefix),
                (!repair::is_valid(&history.messages)).then(|| repair::repaired(&history.messages)),
            )
        };
        if let Some(messages) = repaired {
            self.log().append([Record::Rewritten(messages)]).await?;
        }
        if !prefix.suits(&self.context, &self.model) {
            self.log().append([Record::Prefix(Prefix::build(&self.context, &self.model).await?)]).await?;
        }
        self.context.show_warnings().await?;
        self.make_room().await
    }

    async fn request_once(&mut self) -> anyhow::Result<Option<Result<Reply, pairls_llm::Error>>> {
        self.prepare().await?;
        let (prefix, messages, revision) = {
            let history = self.log().history();
            (Arc::clone(&history.prefix), Arc::clone(&history.messages), history.revision)
        };
        let mut encoded = self.encoded.take().filter(|(of, _)| *of == revision).unwrap_or_default().1;
        let (context, model, so_far) = (&self.context, &self.model, &mut encoded);
        let (sender, receiver) = mpsc::unbounded_channel();
        let request = async move {
            let prompt = Prompt { system: &prefix.system, tools: &prefix.tools, messages: &messages };
            let mut listener = move |progress| drop(sender.send(progress));
            context.cancel().run_until_cancelled(model.complete(prompt, so_far, &mut listener)).await
        };
        let (reply, shown) = tokio::join!(request, self.show_progress(receiver));
        self.encoded = Some((revision, encoded));
        shown.map(|()| reply)
    }

    async fn show_progress(&self, mut receiver: mpsc::UnboundedReceiver<Progress>) -> anyhow::Result<()> {
        let (session, mut has_chunks) = (self.context.session(), false);
        // What could be the start of a secret waits for the next chunk.
        let (mut waiting, mut waiting_in) = (String::new(), Channel::Answer);
        while let Some(progress) = receiver.recv().await {
            match progress {
                Progress::Chunk(channel, text) => {
                    has_chunks = true;
                    if channel != waiting_in && !waiting.is_empty() {
                        session.log.stream(waiting_in, std::mem::take(&mut waiting)).await?;
                    }
                    waiting_in = channel;
                    waiting.push_str(&text);
                    session.log.stream(channel, self.context.secrets().release(&mut waiting)).await?;
                }
                Progress::Discarded => {
                    waiting.clear();
                    if std::mem::take(&mut has_chunks) {
                        session.show(Event::ReplyDiscarded).await?;
                    }
                }
                Progress::Waiting(text) => session.notify(Level::Info, text).await?,
                Progress::Warning(text) => session.notify(Level::Warning, text).await?,
            }
        }
        session.log.stream(waiting_in, waiting).await
    }
}
