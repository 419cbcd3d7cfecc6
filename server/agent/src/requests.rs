//! The requests that the engine answers itself.

use pairls_protocol::{
    ErrorKind,
    chats::ListAgents,
    request::{
        AnswerPrompt, CancelTurn, GetStatus, ListCommands, ListTools, Named, ResumeTurn, Selection, SendMessage, Sent,
        Status,
    },
};

use crate::{
    Agent, Autopilot, Context, Engine, Feature, Role, Session,
    agents::{Agents, DefaultAgent},
    attachments,
    history::TurnState,
    permission,
    record::Record,
    turn::Turn,
};

const MAX_MESSAGE_BYTES: usize = 4 * 1024 * 1024;
const GO_ON_WITH_TODOS: &str = "The user asks you to go on with the todo list.";

pub(crate) fn feature() -> Feature {
    permission::with_settings(Feature { settings: pairls_llm::sections().into(), ..Feature::default() })
        .setting::<crate::ToolVisibility>()
        .setting::<Agents>()
        .setting::<DefaultAgent>()
        .setting::<pairls_changes::CheckpointSettings>()
        .setting::<crate::budget::TurnLimits>()
        .setting::<crate::compaction::CompactionSettings>()
        .setting::<crate::compaction::LegacyCompression>()
        .request(status)
        .request(send_message)
        .request(resume_turn)
        .request(cancel_turn)
        .request(answer_prompt)
        .request(list_commands)
        .request(list_tools)
        .request(list_agents)
}

async fn status(engine: Engine, GetStatus { session }: GetStatus) -> anyhow::Result<Status> {
    let session = engine.session(&session).await?;
    let last_number = session.last_number().await;
    let context = match Context::new(&engine, &session) {
        Ok(context) => context,
        Err(error) => return Ok(Status { problem: Some(error.to_string()), last_number, ..Status::default() }),
    };
    if session.is_running() {
        context.prefer_model_of(&session.choice());
    }
    let (policy, model) = (context.policy(), context.model().await);
    Ok(Status {
        model: model.as_ref().ok().map(|model| model.name()),
        window: model.as_ref().map_or(0, |model| model.window()),
        problem: model.err().map(|error| error.to_string()),
        agent: policy.agent.name.clone(),
        mode: policy.mode(),
        yolo: policy.says_yes,
        autopilot: session.choice::<Autopilot>().0.is_some(),
        effort: session.effort().name().to_owned(),
        // A new chat is ready without the database.
        title: if last_number == 0 { String::new() } else { engine.title_of(&session).await? },
        unfinished: session.unfinished(),
        last_number,
    })
}

async fn send_message(
    engine: Engine,
    SendMessage { session, content, selection, images }: SendMessage,
) -> anyhow::Result<Sent> {
    // Providers refuse a blank text.
    let content = if content.trim().is_empty() && !images.is_empty() { "See the image.".to_owned() } else { content };
    if content.trim().is_empty() {
        return Err(ErrorKind::Invalid.because("the message is empty").into());
    }
    if content.len() > MAX_MESSAGE_BYTES {
        return Err(ErrorKind::Invalid.because("a message is limited to 4 MiB").into());
    }
    let session = engine.session(&session).await?;
    let context = Context::new(&engine, &session)?;
    *engine.0.current.lock() = Some(session.id().clone());
    if let Some((name, arguments)) = slash_command(&content) {
        return run_command(&context, name, arguments).await;
    }
    let short = engine.commands().find_map(|command| Some((command, command.shorthand(&content)?)));
    if let Some((command, arguments)) = short {
        return command.run(&context, arguments).await;
    }
    context.send(Message { content, selection, images, ..Message::default() }).await
}

#[derive(Default)]
pub(crate) struct Message {
    pub(crate) content: String,
    pub(crate) means: Option<String>,
    pub(crate) selection: Option<Selection>,
    pub(crate) images: Vec<String>,
    pub(crate) role: Role,
}

impl Context {
    /// Sends a message as the user. They see what they `typed`, and the model gets what it `means` too.
    pub async fn say(&self, typed: String, means: String) -> anyhow::Result<Sent> {
        self.say_in_role(Role::default(), typed, means).await
    }

    pub(crate) async fn send(
        &self,
        Message { content, means, selection, images, role }: Message,
    ) -> anyhow::Result<Sent> {
        let whole = means.iter().fold(content.clone(), |whole, means| whole + "\n" + means);
        // How much can be attached depends on the model.
        self.model_for(Some(&whole), !images.is_empty()).await?;
        let (text, attaching, session) = (content.clone(), self.clone(), self.session());
        let said = move || {
            let (images, notes) = attachments::images(&images)?;
            let attached = attaching.attachments(&whole, selection.as_ref()).into_iter().chain(notes.clone());
            let context = attached.chain(means).reduce(|all, next| all + "\n\n" + &next);
            anyhow::Ok((Record::Said { context, text, images }, notes))
        };
        let (said, left_out) = tokio::task::spawn_blocking(said).await??;

        let _gate = session.open_gate().await;
        let claim = session.journal.claim().await?;
        let after = session.journal.last_number().await;
        match (session.is_running(), role.is_empty()) {
            (true, true) => drop(session.journal.append([said]).await?),
            (true, false) => {
                let reason = "this command has its own agent or model; wait for the turn, or cancel it";
                return Err(ErrorKind::InUse.because(reason).into());
            }
            (false, true) => Turn::start(self.clone(), claim, vec![said]).await?,
            (false, false) => Turn::start(self.clone(), claim, vec![said, Record::choosing(&role)?]).await?,
        }
        for note in left_out {
            session.notify(pairls_protocol::Level::Warning, note).await?;
        }
        self.engine().note_use(session, &content).await?;
        Ok(Sent::Accepted { after })
    }
}

async fn resume_turn(engine: Engine, ResumeTurn { session }: ResumeTurn) -> anyhow::Result<Sent> {
    let session = engine.session(&session).await?;
    let _gate = session.open_gate().await;
    let claim = session.journal.claim().await?;
    let after = session.journal.last_number().await;
    if !session.is_running() {
        if session.unfinished().is_none() {
            return Err(ErrorKind::Invalid.because("this chat has no unfinished turn; send a message").into());
        }
        let reminder =
            (!session.journal.history().was_cut_short()).then(|| Record::Reminder(GO_ON_WITH_TODOS.to_owned()));
        let context = Context::new(&engine, &session)?;
        context.take_up(&session.choice())?;
        Turn::start(context, claim, reminder.into_iter().collect()).await?;
    }
    Ok(Sent::Accepted { after })
}

impl Session {
    /// What resuming would go on with.
    pub fn unfinished(&self) -> Option<String> {
        let history = self.journal.history();
        let (left, all) = (history.todos.left_to_run(), history.todos.todos.len());
        match history.last_turn {
            Some(TurnState::Running) => None,
            _ if left > 0 && history.todos.is_a_plan() => {
                Some(format!("The todo list has {left} of {all} tasks left."))
            }
            _ => history.was_cut_short().then(|| "The last turn was not finished.".to_owned()),
        }
    }
}

/// A message that starts with a path, such as `/etc/hosts`, is no command.
fn slash_command(content: &str) -> Option<(&str, &str)> {
    let line = content.trim().strip_prefix('/')?;
    let (name, arguments) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    let is_name =
        !name.is_empty() && name.chars().all(|char| char.is_alphanumeric() || matches!(char, '-' | '_' | ':'));
    is_name.then(|| (name, arguments.trim()))
}

async fn run_command(context: &Context, name: &str, arguments: &str) -> anyhow::Result<Sent> {
    let engine = context.engine();
    let Some(command) = engine.command(name) else {
        for source in engine.0.features.iter().flat_map(|feature| &feature.command_sources) {
            if let Some(sent) = source.run(context, name, arguments).await? {
                return Ok(sent);
            }
        }
        let others = engine.other_commands();
        let names =
            engine.commands().map(|command| command.usage().name).chain(others.iter().map(|other| &*other.name));
        let advice = pairls_config::nearest(name, names).map(|right| format!("; did you mean /{right}?"));
        return Err(ErrorKind::Invalid
            .because(format!("there is no command /{name}{}", advice.unwrap_or_default()))
            .into());
    };
    let sent = command.run(context, arguments).await?;
    if let Sent::CommandAnswered { switch_to: Some(next), .. } = &sent {
        *context.engine().0.current.lock() = Some(next.clone());
    }
    Ok(sent)
}

async fn cancel_turn(engine: Engine, CancelTurn { session }: CancelTurn) -> anyhow::Result<()> {
    let session = engine.session(&session).await?;
    // A turn that is just starting holds the gate.
    let _gate = session.gate.lock().await;
    session.cancel();
    Ok(())
}

async fn answer_prompt(engine: Engine, AnswerPrompt { id, answer }: AnswerPrompt) -> anyhow::Result<()> {
    Ok(engine.0.prompts.answer(&id, answer)?)
}

async fn list_commands(engine: Engine, _: ListCommands) -> anyhow::Result<Vec<Named>> {
    let named = |command: &dyn crate::Command| Named {
        name: command.usage().name.into(),
        aliases: command.aliases().iter().map(|&alias| alias.into()).collect(),
        description: command.usage().description.into(),
    };
    Ok(engine.commands().map(named).chain(engine.other_commands()).collect())
}

async fn list_agents(engine: Engine, _: ListAgents) -> anyhow::Result<Vec<Named>> {
    let named = |Agent { name, description, .. }| Named { name, aliases: Vec::new(), description };
    Ok(Agent::all(&engine.config()?).into_iter().map(named).collect())
}

async fn list_tools(engine: Engine, _: ListTools) -> anyhow::Result<Vec<Named>> {
    let named = engine.tools().map(|tool| {
        let (spec, aliases) = (tool.spec(), tool.names().into_iter().skip(1).map(str::to_owned).collect());
        Named { name: spec.name, aliases, description: spec.description }
    });
    Ok(named.collect())
}
