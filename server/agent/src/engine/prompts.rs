//! The one way to ask the user: every client is shown the prompt, and the first answer counts.

use std::{collections::HashMap, future::pending, time::Duration};

use pairls_protocol::{
    Answer, Decision, Error, ErrorKind, Event, Permission, PromptId, Question, SessionId, changes::Hunk,
};
use parking_lot::Mutex;
use tokio::sync::oneshot;

use crate::engine::{Context, fresh_id};

#[derive(Default)]
pub(crate) struct Prompts(Mutex<HashMap<PromptId, Open>>);

struct Open {
    chat: SessionId,
    takes: fn(&Answer) -> bool,
    answered: oneshot::Sender<Answer>,
}

impl Prompts {
    pub(crate) fn has_any_of(&self, chat: &SessionId) -> bool {
        self.0.lock().values().any(|open| open.chat == *chat)
    }

    pub(crate) fn answer(&self, id: &PromptId, answer: Answer) -> Result<(), Error> {
        let mut prompts = self.0.lock();
        if prompts.get(id).is_some_and(|open| !(open.takes)(&answer)) {
            return Err(ErrorKind::Invalid.because("that kind of answer does not fit this prompt"));
        }
        let open = prompts.remove(id).ok_or_else(|| ErrorKind::NotFound.because("that prompt is no longer open"))?;
        let _ = open.answered.send(answer);
        Ok(())
    }
}

fn is_decision(answer: &Answer) -> bool {
    matches!(answer, Answer::Decision { .. })
}

impl Context {
    /// The user's answer, or `None` if they dismissed the question or nobody is there.
    #[crate::boxed]
    pub async fn ask(&self, question: Question) -> anyhow::Result<Option<String>> {
        self.ask_until(question, pending()).await
    }

    /// Like [`Self::ask`], but the question is withdrawn once `moot` resolves.
    pub async fn ask_until(
        &self,
        question: Question,
        moot: impl Future<Output = ()>,
    ) -> anyhow::Result<Option<String>> {
        let asker = self.subagent_name().map(|name| format!("From {name}: ")).unwrap_or_default();
        let question = Question { text: asker + &question.text, ..question };
        let takes =
            |answer: &Answer| matches!(answer, Answer::Text { .. } | Answer::Decision { decision: Decision::Deny, .. });
        let answer = self.prompt(
            takes,
            moot,
            |id| Event::QuestionRequested { id, question },
            |id, _| Event::QuestionAnswered { id },
        );
        Ok(if let Some(Answer::Text { text }) = answer.await? { Some(text) } else { None })
    }

    /// How a prompt tells the user that it is not the chat's own agent that asks.
    pub(crate) fn subagent_name(&self) -> Option<String> {
        Some(format!("subagent {} ({})", self.session().subagent_id()?, self.policy().agent.name))
    }

    /// `None` if nobody is there, it has expired, or the turn was cancelled.
    pub(crate) async fn ask_permission(&self, permission: Permission) -> anyhow::Result<Option<Answer>> {
        let expiry = tokio::time::sleep(permission.timeout_secs.map_or(Duration::MAX, Duration::from_secs));
        self.ask_permission_until(permission, expiry).await
    }

    pub(crate) async fn ask_permission_until(
        &self,
        permission: Permission,
        moot: impl Future<Output = ()>,
    ) -> anyhow::Result<Option<Answer>> {
        let closing = |id, answer: Option<&Answer>| {
            let decision =
                if let Some(Answer::Decision { decision, .. }) = answer { *decision } else { Decision::Deny };
            Event::PermissionReplied { id, decision }
        };
        self.prompt(is_decision, moot, |id| Event::PermissionRequested { id, permission }, closing).await
    }

    /// The decision on all the hunks that are left, unless they were `decided` one by one.
    pub(crate) async fn ask_review(
        &self,
        hunks: Vec<Hunk>,
        decided: impl Future<Output = ()>,
    ) -> anyhow::Result<Option<Answer>> {
        let offers_auto = self.is_attended() && self.policy().could_be_auto();
        self.prompt(
            is_decision,
            decided,
            |id| Event::ReviewRequested { id, hunks, offers_auto },
            |id, _| Event::ReviewFinished { id },
        )
        .await
    }

    async fn prompt(
        &self,
        takes: fn(&Answer) -> bool,
        moot: impl Future<Output = ()>,
        opening: impl FnOnce(PromptId) -> Event,
        closing: impl FnOnce(PromptId, Option<&Answer>) -> Event,
    ) -> anyhow::Result<Option<Answer>> {
        if !self.is_attended() || self.cancel().is_cancelled() {
            return Ok(None);
        }
        let (id, (answered, answer), prompts) = (PromptId(fresh_id()), oneshot::channel(), &self.project().prompts.0);
        prompts.lock().insert(id.clone(), Open { chat: self.session().chat().id().clone(), takes, answered });
        let answer = match self.session().chat().show(opening(id.clone())).await {
            Ok(()) => Ok(tokio::select! {
                answer = answer => answer.ok(),
                () = moot => None,
                () = self.cancel().cancelled() => None,
            }),
            Err(error) => Err(error),
        };
        prompts.lock().remove(&id);
        let answer = answer?;
        self.session().chat().show(closing(id, answer.as_ref())).await?;
        Ok(answer)
    }
}
