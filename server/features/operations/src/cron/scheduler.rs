//! Starts what is due. Every lasting process does, and the database decides which of them gets each run.

use std::time::Duration;

use anyhow::Context as _;
use jiff::Timestamp;
use pairls_agent::{Engine, Project, UserContext};
use pairls_protocol::{Outcome, chats::RenameSession};
use tokio::sync::Notify;

use super::{Job, store};

/// Another process may have added a job, and a timer does not count the time that the machine sleeps.
const TICK: Duration = Duration::from_secs(30);
/// So that the database is not opened while an editor starts.
const FIRST_TICK: Duration = Duration::from_secs(1);

#[derive(Default)]
struct Changed(Notify);

pub(super) fn look_again(engine: &Project) {
    engine.state::<Changed>().0.notify_one();
}

pub(super) async fn run(engine: Engine) {
    let (changed, mut pause) = (engine.state::<Changed>(), FIRST_TICK);
    while engine.is_lasting() {
        let _ = tokio::time::timeout(pause, changed.0.notified()).await;
        // A database that cannot be used is reported by whatever the user does next.
        pause = start_what_is_due(&engine).await.unwrap_or(TICK);
    }
}

/// Returns how long to wait.
async fn start_what_is_due(engine: &Engine) -> anyhow::Result<Duration> {
    let (now, mut pause) = (Timestamp::now(), TICK);
    for job in store::jobs(engine).await? {
        match job.due.map(|due| Duration::try_from(due.duration_since(now))) {
            Some(Ok(left)) if !left.is_zero() => pause = pause.min(left),
            Some(_) => {
                pause = Duration::ZERO;
                if let Some(run) = store::claim(engine, &job, now).await? {
                    tokio::spawn(carry_out(engine.clone(), job, run));
                }
            }
            None => {}
        }
    }
    Ok(pause)
}

/// Held while a job runs. The system takes it back when the process dies.
pub(super) fn lock_name(engine: &Project, job: &str) -> String {
    format!("cron-{}", &blake3::hash(format!("{}\0{job}", engine.key()).as_bytes()).to_hex()[..16])
}

async fn carry_out(engine: Engine, job: Job, run: i64) -> anyhow::Result<()> {
    let skip = async |why: &str| store::note(&engine, run, "skipped", why.to_owned(), String::new()).await;
    if !job.is_enabled {
        return skip("it is disabled").await;
    }
    let Some(_alone) = engine.store().try_lock(&lock_name(&engine, &job.id))? else {
        return skip("its last run has not ended").await;
    };
    let session = engine.create_session();
    let result = async {
        let context = engine.user_context(&session).await?;
        context.unattended(converse(&context, &job, run)).await
    }
    .await;
    let chat = if session.last_number().await > 0 { session.id().0.clone() } else { String::new() };
    let (outcome, detail) = result.map_or_else(|error| ("error", format!("{error:#}")), |answer| ("success", answer));
    if outcome == "error" {
        engine.warn(format!("the scheduled prompt `{}` failed: {detail}", job.id));
    }
    let line = detail.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
    store::note(&engine, run, outcome, line[..line.floor_char_boundary(300)].to_owned(), chat).await?;
    forget_oldest_chat(&engine, &job).await
}

/// Or a job that runs every few minutes would fill the disk. A chat in which the user has gone on stays.
async fn forget_oldest_chat(engine: &Engine, job: &Job) -> anyhow::Result<()> {
    let Some(session) = store::oldest_chat(engine, job).await?.map(pairls_protocol::SessionId) else { return Ok(()) };
    if engine.session(&session).await.is_ok_and(|chat| chat.turns().len() <= 1) {
        engine.request(pairls_protocol::request::DeleteSession { session }).await?;
    }
    Ok(())
}

async fn converse(context: &UserContext, job: &Job, run: i64) -> anyhow::Result<String> {
    let (engine, session) = (context.engine(), context.session());
    context.choose_agent(&job.agent).await?;
    let title = format!("Scheduled: {}, {}", job.id, super::shown(Timestamp::now()));
    engine.request(RenameSession { session: session.id().clone(), title }).await?;
    store::note(engine, run, store::RUNNING, String::new(), session.id().0.clone()).await?;
    let setting = "This prompt runs on a schedule. Nobody is there to answer questions or to allow anything.";
    context.say(job.prompt.clone(), setting.to_owned()).await?;
    session.until_idle().await;
    let report = session.report();
    let reason = if report.outcome == Some(Outcome::Cancelled) { "it was interrupted" } else { &report.text };
    report.is_success().then(|| report.text.clone()).context(reason.to_owned())
}
