//! `bg` and `/jobs`: commands that go on beside the chat, until they end or pairls does.

use std::{
    collections::BTreeMap,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context as _, ensure};
use pairls_agent::{About, Call, Command, Context, Effect, Offered, Output, Tool, Usage, UserContext};
use pairls_os::process::Streams;
use pairls_protocol::{ErrorKind, View, code_block, request::Sent};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::sync::SetOnce;
use tokio_util::sync::CancellationToken;

use super::{
    Confinement, DEFAULT_TIMEOUT_SECS, MAX_TIMEOUT_SECS, Printed, Running, ShellState,
    running::{Foreground, recorded},
    typing::Terminal,
};
use crate::sandbox::without_quotes_of_secrets;

const MAX_JOBS: usize = 32;
const WHICH: &str = "say which job, with `id`";
const TAIL_LINES: usize = 20;

/// A chat's jobs by number, and the last number given out.
#[derive(Default)]
struct Jobs(Mutex<(BTreeMap<u32, Arc<Job>>, u32)>);

struct Job {
    id: u32,
    command: String,
    started: Instant,
    printed: Arc<Printed>,
    terminal: Option<Terminal>,
    stop: CancellationToken,
    /// How it ended.
    end: SetOnce<String>,
}

pub(super) struct Background;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Arguments {
    action: Action,
    /// For spawn.
    command: Option<String>,
    /// For spawn: gives it a terminal, so that input can type into it.
    #[serde(default)]
    terminal: bool,
    /// For input: a line to type, or `^C` or `^D`.
    text: Option<String>,
    /// The job, for status, output, tail, input, cancel and wait.
    #[schemars(extend("aliases" = ["task_id", "job_id"]))]
    id: Option<u32>,
    /// For tail. Default: 20.
    lines: Option<usize>,
    /// For wait, in seconds. Default: 120.
    timeout: Option<u64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    Spawn,
    List,
    Status,
    Output,
    Tail,
    Input,
    Cancel,
    Wait,
    Cleanup,
}

impl Tool for Background {
    type Arguments = Arguments;

    const ABOUT: About = About {
        name: "bg",
        aliases: &[],
        description: "Run a long shell command in the background, such as a server or a watcher. spawn gives the job's \
                      id, and cleanup forgets the jobs that have ended.",
        offered: Offered::OnSearch,
    };

    fn effects(&self, arguments: &Arguments, context: &Context) -> anyhow::Result<Vec<Effect>> {
        match arguments.action {
            Action::Spawn => ShellState::of(context).effects(arguments.command.as_deref().unwrap_or_default(), context),
            Action::Input => {
                let job = context.session().state::<Jobs>().get(arguments.id.context(WHICH)?)?;
                job.terminal()?.effects(&job.command, arguments.text.as_deref().unwrap_or_default(), context)
            }
            _ => Ok(vec![Effect::Internal]),
        }
    }

    fn subject(&self, Arguments { action, command, id, text, .. }: &Arguments) -> String {
        if let (Action::Input, Some(text)) = (action, text) {
            return text.clone();
        }
        let about_a_job = || format!("{action:?} {}", id.map(|id| id.to_string()).unwrap_or_default()).to_lowercase();
        command.clone().filter(|_| *action == Action::Spawn).unwrap_or_else(about_a_job)
    }

    async fn run(&self, arguments: Arguments, call: &Call) -> anyhow::Result<Output> {
        let jobs = call.session().state::<Jobs>();
        let job = || jobs.get(arguments.id.context(WHICH)?);
        let lines = arguments.lines.unwrap_or(TAIL_LINES);
        Ok(Output::from(match arguments.action {
            Action::Spawn => {
                let streams = if arguments.terminal { Streams::Terminal } else { Streams::Output };
                return spawn(call, arguments.command.unwrap_or_default(), ShellState::of(call), streams).await;
            }
            Action::Input => {
                let job = job()?;
                ensure!(!job.end.initialized(), "{}", job.status());
                job.terminal()?.type_in(&arguments.text.unwrap_or_default()).await?;
                job.response(call).await?
            }
            Action::List => jobs
                .all()
                .iter()
                .map(|job| job.status())
                .reduce(|all, next| all + "\n" + &next)
                .unwrap_or_else(|| "There are no jobs.".to_owned()),
            Action::Status => job()?.status(),
            Action::Output => job()?.report(call, usize::MAX),
            Action::Tail => job()?.report(call, lines),
            Action::Cancel => job()?.cancel().await,
            Action::Wait => {
                let (job, seconds) = (job()?, arguments.timeout.unwrap_or(DEFAULT_TIMEOUT_SECS).min(MAX_TIMEOUT_SECS));
                call.cancel()
                    .run_until_cancelled(tokio::time::timeout(Duration::from_secs(seconds), job.end.wait()))
                    .await;
                job.report(call, lines)
            }
            Action::Cleanup => {
                let count = jobs.0.lock().0.extract_if(.., |_, job| job.end.initialized()).count();
                format!("Forgot {count} that had ended.")
            }
        }))
    }
}

/// A chat drops its jobs when it leaves its copy, after which nobody could stop them.
impl Drop for Jobs {
    fn drop(&mut self) {
        self.all().iter().for_each(|job| job.stop.cancel());
    }
}

impl Jobs {
    fn all(&self) -> Vec<Arc<Job>> {
        self.0.lock().0.values().cloned().collect()
    }

    fn get(&self, id: u32) -> anyhow::Result<Arc<Job>> {
        let missing = || ErrorKind::NotFound.because(format!("there is no job {id}; jobs end when pairls does"));
        Ok(self.0.lock().0.get(&id).cloned().ok_or_else(missing)?)
    }

    fn add(&self, call: &Call, command: String, mut running: Running) -> Arc<Job> {
        let (jobs, last_id) = &mut *self.0.lock();
        *last_id += 1;
        let job = Arc::new(Job {
            id: *last_id,
            command,
            started: Instant::now(),
            printed: Arc::clone(&running.printed),
            terminal: running.keyboard().map(|keyboard| Terminal::new(keyboard, running.is_confined())),
            stop: CancellationToken::new(),
            end: SetOnce::new(),
        });
        jobs.insert(job.id, Arc::clone(&job));
        let (context, own) = (Context::clone(call), Arc::clone(&job));
        tokio::spawn(async move { own.end.set(running.unattended(&context, &own.stop).await) });
        job
    }
}

pub(super) async fn spawn(call: &Call, command: String, state: ShellState, streams: Streams) -> anyhow::Result<Output> {
    let jobs = call.session().state::<Jobs>();
    ensure!(jobs.all().len() < MAX_JOBS, "a chat can have {MAX_JOBS} jobs; cancel some, and clean up");
    let mut running =
        Running::start(call, &command, &state, Confinement::of(call, &command, &state).await?, streams).await?;
    let following = running.following();
    let job = jobs.add(call, command, running);
    let text = if job.terminal.is_some() {
        job.response(call).await?
    } else {
        format!("Started job {}. Through tool_call, bg {{action: output|wait|cancel, id}} follows it.", job.id)
    };
    let mut output = Output::from(text);
    output.leaves_jobs = !job.end.initialized();
    recorded(following, call, output).await
}

/// Makes a job of a command that was being waited for.
pub(super) async fn adopt(call: &Call, command: &str, mut running: Running) -> anyhow::Result<Output> {
    let following = running.following();
    let job = call.session().state::<Jobs>().add(call, command.to_owned(), running);
    let remark = format!("[the user sent this to the background, where it goes on as job {} of the tool bg]", job.id);
    let mut output = Output::from(job.text(call)).with_remark(&remark);
    output.leaves_jobs = true;
    recorded(following, call, output).await
}

impl Job {
    fn state(&self) -> String {
        self.end.get().cloned().unwrap_or_else(|| format!("running for {} s", self.started.elapsed().as_secs()))
    }

    fn status(&self) -> String {
        format!("job {}, {}: {}", self.id, self.state(), self.command)
    }

    /// The last lines of its output, and its state.
    fn report(&self, context: &Context, lines: usize) -> String {
        let state = self.state();
        let text = self.text(context);
        let last = text.lines().skip(text.lines().count().saturating_sub(lines));
        last.chain([format!("[job {}, {state}]", self.id).as_str()]).collect::<Vec<_>>().join("\n")
    }

    fn text(&self, context: &Context) -> String {
        let text = context.secrets().before_cut(&self.printed.text(context.secrets()));
        without_quotes_of_secrets(context, context.workspace().root(), &text)
    }

    fn terminal(&self) -> anyhow::Result<&Terminal> {
        self.terminal
            .as_ref()
            .with_context(|| format!("job {} has no terminal; start one with `terminal` set", self.id))
    }

    /// What it has printed since the last time, once it has fallen quiet.
    async fn response(&self, call: &Call) -> anyhow::Result<String> {
        let terminal = self.terminal()?;
        tokio::select! {
            () = Terminal::until_quiet(&self.printed) => {}
            _ = self.end.wait() => {}
            () = call.cancel().cancelled() => {}
        }
        let how = match self.end.get() {
            Some(end) => format!("[job {}, {end}]", self.id),
            None => format!(
                r#"[job {0} is running; the tool bg types into it: {{"action": "input", "id": {0}, "text": "…"}}]"#,
                self.id
            ),
        };
        Ok(Output::from(terminal.news(self.text(call))).with_remark(&how).text)
    }

    async fn cancel(&self) -> String {
        self.stop.cancel();
        self.end.wait().await;
        self.status()
    }
}

pub(super) struct ListJobs;

impl Command for ListJobs {
    fn usage(&self) -> Usage {
        Usage {
            name: "jobs",
            arguments: "[[stop] ID]",
            description: "List the background jobs, show one's output, or stop it",
        }
    }

    async fn run(&self, context: &UserContext, arguments: &str) -> anyhow::Result<Sent> {
        let jobs = context.session().state::<Jobs>();
        let job =
            |id: &str| jobs.get(id.parse().map_err(|_| ErrorKind::Invalid.because("/jobs takes a job's number"))?);
        let view = match arguments.strip_prefix("stop") {
            Some(id) => View::markdown(code_block("", &job(id.trim())?.cancel().await)),
            None if !arguments.is_empty() => {
                View::markdown(code_block("", &job(arguments)?.report(context, TAIL_LINES)))
            }
            None if jobs.all().is_empty() => View::markdown("This chat has no background jobs."),
            None => View::Table {
                columns: ["ID", "State", "Command"].map(String::from).into(),
                rows: jobs.all().iter().map(|job| vec![job.id.to_string(), job.state(), job.command.clone()]).collect(),
            },
        };
        Ok(view.into())
    }
}

pub(super) struct SendToBackground;

impl Command for SendToBackground {
    fn usage(&self) -> Usage {
        Usage {
            name: "background",
            arguments: "",
            description: "Let the running command go on as a job, so that the turn need not wait",
        }
    }

    async fn run(&self, context: &UserContext, _: &str) -> anyhow::Result<Sent> {
        let sent = context.session().state::<Foreground>().0.send(());
        sent.map_err(|_| ErrorKind::Invalid.because("no command is running in this chat"))?;
        Ok(View::markdown("The command goes on in the background. `/jobs` shows it.").into())
    }
}
