//! The user's ways to start the model's turn: by a message, or by resuming.

use pairls_protocol::{
    Error, ErrorKind, Level,
    request::{Screen, Selection, Sent},
};

use super::{attachments, lifecycle::Gate, steps::Turn};
use crate::{
    engine::{Context, UserContext},
    log::{Record, Role},
    permission::Agent,
};

const GO_ON_WITH_TODOS: &str = "The user asks you to go on with the todo list.";

#[derive(Default)]
pub(crate) struct UserMessage {
    pub(crate) content: String,
    pub(crate) means: Option<String>,
    pub(crate) selection: Option<Selection>,
    pub(crate) screen: Screen,
    pub(crate) images: Vec<String>,
    pub(crate) role: Role,
}

impl UserContext {
    /// Sends a message as the user. They see what they `typed`, and the model gets what it `means` too.
    pub async fn say(&self, typed: String, means: String) -> anyhow::Result<Sent> {
        self.say_in_role(Role::default(), typed, means).await
    }

    /// As [`Self::say`], for a turn that has a role.
    #[crate::boxed]
    pub async fn say_in_role(&self, role: Role, typed: String, means: String) -> anyhow::Result<Sent> {
        self.take_up(&role).map_err(|error| ErrorKind::Invalid.because(format!("{typed}: {error}")))?;
        self.send(UserMessage { content: typed, means: Some(means), role, ..UserMessage::default() }).await
    }

    pub(crate) async fn send(
        &self,
        UserMessage { content, means, selection, screen, images, role }: UserMessage,
    ) -> anyhow::Result<Sent> {
        let whole = means.iter().fold(content.clone(), |whole, means| whole + "\n" + means);
        // How much can be attached depends on the model.
        self.model_for(Some(&whole), !images.is_empty()).await?;
        for interceptor in self.interceptors() {
            interceptor.on_message(self, &content).await?;
        }
        let (text, attaching, session) = (content.clone(), self.clone(), self.session());
        let said = move || {
            let (images, notes) = attachments::images(&images)?;
            let found = attaching.attachments(&whole, selection.as_ref(), &screen);
            let (attached, texts): (Vec<_>, Vec<_>) = found.into_iter().map(|found| (found.label, found.text)).unzip();
            let context = texts.into_iter().chain(notes.clone()).chain(means).reduce(|all, next| all + "\n\n" + &next);
            anyhow::Ok((Record::Said { context, text, images, attached }, notes))
        };
        let (said, left_out) = tokio::task::spawn_blocking(said).await??;

        let gate = Gate::open(session).await?;
        match (session.is_running(), role.is_empty()) {
            (true, true) => drop(session.log.append([said]).await?),
            (true, false) => {
                let reason = "this command has its own agent or model; wait for the turn, or cancel it";
                return Err(ErrorKind::InUse.because(reason).into());
            }
            (false, true) => Turn::start(Context::clone(self), &gate, vec![said]).await?,
            (false, false) => Turn::start(Context::clone(self), &gate, vec![said, Record::choosing(&role)?]).await?,
        }
        for note in left_out {
            session.notify(Level::Warning, note).await?;
        }
        self.engine().note_use(session, &content).await?;
        Ok(gate.accepted())
    }
}

pub(crate) async fn resume(context: &Context) -> anyhow::Result<Sent> {
    let session = context.session();
    let gate = Gate::open(session).await?;
    if !session.is_running() {
        if session.unfinished().is_none() {
            return Err(ErrorKind::Invalid.because("this chat has no unfinished turn; send a message").into());
        }
        let reminder = (!session.log.history().was_cut_short()).then(|| Record::Reminder(GO_ON_WITH_TODOS.to_owned()));
        context.take_up(&session.choice())?;
        Turn::start(context.clone(), &gate, reminder.into_iter().collect()).await?;
    }
    Ok(gate.accepted())
}

impl Context {
    /// Fails if its agent is misspelt or has gone, since the turn must not go without that agent's limits.
    fn take_up(&self, role: &Role) -> Result<(), Error> {
        if let Some(name) = &role.agent {
            Agent::named(self.config(), name)?;
        }
        self.prefer_model_of(role);
        Ok(())
    }

    pub(crate) fn prefer_model_of(&self, role: &Role) {
        if let Some(name) = role.model.clone().filter(|_| self.project().options.model.is_none()) {
            self.model_use().prefer(name);
        }
    }
}
