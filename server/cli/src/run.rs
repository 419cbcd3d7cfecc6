//! `pairls run`: a client of the engine for one turn.

use std::{num::NonZero, path::PathBuf};

use pairls_agent::{Effort, Engine, Options, describe};
use pairls_protocol::{
    ErrorKind, Event, Limits, Outcome, SessionId, code_block,
    request::{CreateSession, Mode, ResumeTurn, SendMessage, Sent},
};

use super::{
    Launcher, Status,
    answer_schema::AnswerSchema,
    following::{follow_all, turns_started},
    history::latest_session,
    patch::Patch,
    piped,
    report::with_answer,
    terminal,
};

#[derive(Default, clap::Args)]
pub(super) struct Arguments {
    /// A message, a slash command or a !command. Piped input is attached to it; with -, piped input is the prompt
    #[arg(required_unless_present_any = ["continue_latest", "session", "dry_run"])]
    prompt: Option<String>,
    /// Wait for standard input, even if it is silent for more than three seconds
    #[arg(value_name = "-", value_parser = ["-"], hide_possible_values = true)]
    waits_for_input: Option<String>,
    /// Require an answer that matches the JSON Schema in this file, and print only that JSON
    #[arg(long, value_name = "FILE")]
    schema: Option<String>,
    /// Print each event as a line of JSON
    #[arg(long)]
    json: bool,
    /// Only check that it could run, without asking the model or running a tool
    #[arg(long)]
    dry_run: bool,
    /// Also save the run's changes in this file, as a patch for `git apply`
    #[arg(long, value_name = "FILE")]
    patch: Option<PathBuf>,
    #[command(flatten)]
    choices: Choices,
}

/// Which chat, and how it runs.
#[derive(Default, PartialEq, clap::Args)]
pub(super) struct Choices {
    /// The model for this chat
    #[arg(long, short, value_name = "PROVIDER/MODEL", value_hint = clap::ValueHint::Other)]
    model: Option<String>,
    /// The agent for this chat
    #[arg(long, value_name = "NAME", value_hint = clap::ValueHint::Other)]
    agent: Option<String>,
    /// How freely the agent works: ask, apply, auto or plan
    #[arg(long, value_hint = clap::ValueHint::Other, value_parser = |name: &str| Mode::named(name).ok_or("expected ask, apply, auto or plan"))]
    mode: Option<Mode>,
    /// How deep subagents may nest: zen, serious, extreme, feral, insane (or 1 to 5), or unlimited
    #[arg(long, value_hint = clap::ValueHint::Other)]
    effort: Option<Effort>,
    /// Stop a turn after this many model replies, including those of subagents
    #[arg(long, value_name = "N")]
    max_steps: Option<NonZero<u64>>,
    /// Stop a turn once it has used this many tokens
    #[arg(long, value_name = "N")]
    max_tokens: Option<NonZero<u64>>,
    /// Stop a turn after this long
    #[arg(long, value_name = "SECONDS")]
    max_time: Option<NonZero<u64>>,
    /// Stop a turn once it has cost this much
    #[arg(long, value_name = "USD", value_parser = |text: &str| Limits::dollars(text).ok_or("expected an amount above 0"))]
    max_cost: Option<f64>,
    /// Approve permission prompts automatically; deny rules and the sandbox still apply
    #[arg(long, short)]
    yes: bool,
    /// Continue this project's latest chat; `run` with no prompt finishes its interrupted turn
    #[arg(long = "continue", short, conflicts_with = "session")]
    continue_latest: bool,
    /// Continue the chat with this id
    #[arg(long, value_name = "ID")]
    session: Option<String>,
}

impl Arguments {
    /// A word that has spaces is quoted again, since the shell has taken its quotes.
    pub(super) fn for_command(name: &str, words: &[String]) -> Self {
        let mut line = format!("/{name}");
        for word in words {
            let was_quoted =
                words[0] == "create" && word.contains(' ') && !word.contains('"') && !word.starts_with('-');
            line += &if was_quoted { format!(" \"{word}\"") } else { format!(" {word}") };
        }
        Self { prompt: Some(line), ..Self::default() }
    }
}

impl Choices {
    pub(super) fn options(&self) -> Options {
        let [steps, tokens, seconds] =
            [self.max_steps, self.max_tokens, self.max_time].map(|limit| limit.map(NonZero::get));
        Options {
            effort: self.effort,
            mode: self.mode,
            limits: Limits { steps, tokens, seconds, usd: self.max_cost },
            model: self.model.clone(),
            agent: self.agent.clone(),
            says_yes: self.yes,
            is_attended: terminal::is_interactive(),
            is_lasting: false,
        }
    }

    pub(super) async fn dry_run(&self, launcher: &Launcher, is_json: bool) -> anyhow::Result<Status> {
        let engine = launcher.on_disk(self.options())?;
        if self.continue_latest || self.session.is_some() {
            self.session(&engine).await?;
        }
        super::readiness::report(&engine, is_json).await
    }

    pub(super) async fn session(&self, engine: &Engine) -> anyhow::Result<SessionId> {
        Ok(match &self.session {
            Some(id) => engine.session(&SessionId(id.clone())).await?.id().clone(),
            None if self.continue_latest => latest_session(engine).await?,
            None => engine.request(CreateSession::default()).await?.id,
        })
    }
}

pub(super) async fn run(arguments: Arguments, launcher: &Launcher) -> anyhow::Result<Status> {
    if arguments.dry_run {
        let folder =
            arguments.patch.as_deref().and_then(|file| file.parent()).filter(|folder| !folder.as_os_str().is_empty());
        if let Some(folder) = folder.filter(|folder| !folder.is_dir()) {
            return Err(ErrorKind::Invalid.because(format!("there is no folder {}", folder.display())).into());
        }
        return arguments.choices.dry_run(launcher, arguments.json).await;
    }
    let is_continued = arguments.choices.continue_latest || arguments.choices.session.is_some();
    let mut patch = arguments.patch.as_ref().map(|file| Patch::begin(file, is_continued, launcher)).transpose()?;
    let status = run_turn(arguments, launcher, patch.as_mut()).await?;
    // What a run that stopped short has done is worth having too.
    patch.map(Patch::write).transpose()?;
    Ok(status)
}

async fn run_turn(arguments: Arguments, launcher: &Launcher, patch: Option<&mut Patch>) -> anyhow::Result<Status> {
    let is_json = arguments.json;
    let finished = |outcome, reason, answer: &str| with_answer(&Event::TurnFinished { outcome, reason }, answer);
    let started = async {
        let schema = arguments.schema.as_deref().map(AnswerSchema::read).transpose()?;
        let (engine, session, sent) = start(&arguments, schema.as_ref(), launcher).await?;
        anyhow::Ok((turns_started(&engine, session, &sent).await?, engine, sent, schema))
    };
    match started.await {
        Ok((turns, _, Sent::CommandAnswered { view, .. }, Some(_))) if turns.is_empty() => {
            terminal::note(&view.to_markdown());
            Err(pairls_protocol::Error::invalid("--schema is for a model's answer, and that command asks no model")
                .into())
        }
        Ok((turns, _, ref answered @ Sent::CommandAnswered { ref view, .. }, _)) if turns.is_empty() => {
            let answer = view.to_markdown();
            terminal::print(&match is_json {
                true => {
                    format!("{}\n{}", serde_json::to_string(answered)?, finished(Outcome::Completed, None, &answer))
                }
                false => answer,
            });
            Ok(Status::Done)
        }
        Ok((turns, engine, sent, schema)) => {
            if let Sent::CommandAnswered { view, .. } = sent {
                terminal::note(&view.to_markdown());
            }
            let status = follow_all(&engine, &turns, is_json, schema).await;
            let chat = engine.session(&turns[0].chat).await?;
            // After a second signal the turn may still be running, and is not waited for.
            if !chat.is_running() || !matches!(status, Ok(Status::Interrupted)) {
                engine.shutdown().await;
                engine.unshown_warnings().iter().for_each(|warning| terminal::note(&format!("warning: {warning}")));
            }
            if let Some(patch) = patch.filter(|_| chat.has_own_copy()) {
                patch.hold(engine.work_in_copy(&chat).await?);
            }
            status
        }
        Err(error) if is_json => {
            terminal::print(&finished(Outcome::Failed, Some(describe(&error).message), "").to_string());
            Err(error)
        }
        Err(error) => Err(error),
    }
}

async fn start(
    arguments: &Arguments,
    schema: Option<&AnswerSchema>,
    launcher: &Launcher,
) -> anyhow::Result<(Engine, SessionId, Sent)> {
    // The first request waits for git, which runs in the sandbox, so that starts beside the engine.
    tokio::task::spawn_blocking(pairls_sandbox::shortfall);
    let (prompt, input) = match arguments.prompt.as_deref() {
        None => (None, String::new()),
        Some("-") => (Some(piped::read()?), String::new()),
        Some(prompt) if arguments.waits_for_input.is_some() => (Some(prompt.to_owned()), piped::read()?),
        Some(prompt) => (Some(prompt.to_owned()), piped::read_if_any().await?),
    };
    let input = (!input.trim().is_empty()).then(|| format!("From standard input:\n{}", code_block("", &input)));
    let engine =
        launcher.on_disk_with(arguments.choices.options(), schema.map(AnswerSchema::feature).into_iter().collect())?;
    engine.unreported(&*engine.config()?).iter().for_each(|warning| terminal::note(&format!("warning: {warning}")));
    let session = arguments.choices.session(&engine).await?;
    let sent = match (prompt, input) {
        // A command would take it for more of its arguments.
        (Some(command), Some(input)) if command.trim_start().starts_with(['/', '!']) => {
            engine.session(&session).await?.tell_model(input).await?;
            let is_shell = command.trim_start().starts_with('!');
            let sent = engine.request(SendMessage::new(&session, command)).await?;
            if is_shell || matches!(sent, Sent::CommandAnswered { .. }) {
                terminal::note(
                    "warning: that command does not read piped input, so it will be sent with the chat's next message",
                );
            }
            sent
        }
        (Some(prompt), Some(input)) => {
            engine.request(SendMessage::new(&session, format!("{prompt}\n\n{input}"))).await?
        }
        (Some(prompt), None) => engine.request(SendMessage::new(&session, prompt)).await?,
        (None, _) => engine.request(ResumeTurn { session: session.clone() }).await?,
    };
    Ok((engine, session, sent))
}
