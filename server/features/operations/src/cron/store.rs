//! A project's scheduled prompts, and the log of their runs.

use anyhow::ensure;
use jiff::Timestamp;
use pairls_agent::Engine;
use pairls_agent::Project;
use pairls_protocol::{Error, ErrorKind};
use pairls_store::{
    Migrations,
    rusqlite::{self, Connection, Row, params},
};

use super::{Schedule, scheduler};

const MAX_JOBS: usize = 100;
/// For each job.
const KEPT_RUNS: u32 = 200;
const SHOWN_RUNS: u32 = 50;
pub(super) const RUNNING: &str = "running";

pub(super) const MIGRATIONS: Migrations = Migrations {
    owner: "cron",
    steps: &["
        CREATE TABLE cron_jobs (
            project TEXT NOT NULL,
            id TEXT NOT NULL,
            agent TEXT NOT NULL,
            prompt TEXT NOT NULL,
            schedule TEXT NOT NULL,
            is_enabled INTEGER NOT NULL,
            due_s INTEGER,
            PRIMARY KEY (project, id)
        );
        CREATE TABLE cron_runs (
            number INTEGER PRIMARY KEY AUTOINCREMENT,
            project TEXT NOT NULL,
            job TEXT NOT NULL,
            agent TEXT NOT NULL,
            prompt TEXT NOT NULL,
            outcome TEXT NOT NULL,
            detail TEXT NOT NULL DEFAULT '',
            chat TEXT NOT NULL DEFAULT '',
            at_s INTEGER NOT NULL
        );
        CREATE INDEX cron_runs_by_job ON cron_runs (project, job);
    "],
};

#[derive(Clone)]
pub(super) struct Job {
    pub(super) id: String,
    pub(super) agent: String,
    pub(super) prompt: String,
    pub(super) schedule: Schedule,
    pub(super) is_enabled: bool,
    /// `None` once there is no run left.
    pub(super) due: Option<Timestamp>,
}

pub(super) struct Run {
    pub(super) job: String,
    pub(super) agent: String,
    /// `running`, `success`, `error` or `skipped`.
    pub(super) outcome: String,
    pub(super) detail: String,
    pub(super) chat: String,
    /// When it ended, or else when it began.
    pub(super) at: Timestamp,
}

fn time(seconds: i64) -> Timestamp {
    Timestamp::from_second(seconds).unwrap_or_default()
}

pub(super) fn absent(id: &str) -> Error {
    ErrorKind::NotFound.because(format!("nothing is scheduled under the name `{id}`"))
}

/// By name.
pub(super) async fn jobs(project: &Project) -> anyhow::Result<Vec<Job>> {
    let job = |row: &Row| {
        let unreadable = |error| rusqlite::Error::ToSqlConversionFailure(Box::new(error));
        Ok(Job {
            id: row.get("id")?,
            agent: row.get("agent")?,
            prompt: row.get("prompt")?,
            schedule: serde_json::from_str(&row.get::<_, String>("schedule")?).map_err(unreadable)?,
            is_enabled: row.get("is_enabled")?,
            due: row.get::<_, Option<i64>>("due_s")?.map(time),
        })
    };
    let (key, sql) = (project.key(), "SELECT * FROM cron_jobs WHERE project = ?1 ORDER BY id");
    project.database().run(move |connection| connection.prepare_cached(sql)?.query_map([key], job)?.collect()).await
}

/// It may take the place of one that is done.
pub(super) async fn insert(project: &Project, job: Job) -> anyhow::Result<()> {
    let waiting = jobs(project).await?.iter().filter(|job| job.due.is_some()).count();
    ensure!(waiting < MAX_JOBS, Error::invalid(format!("a project has at most {MAX_JOBS} scheduled prompts")));
    let (key, schedule, id) = (project.key(), serde_json::to_string(&job.schedule)?, job.id.clone());
    let insert = move |connection: &mut Connection| {
        connection
            .execute("DELETE FROM cron_jobs WHERE project = ?1 AND id = ?2 AND due_s IS NULL", [&key, &job.id])?;
        let values = params![key, job.id, job.agent, job.prompt, schedule, job.due.map(Timestamp::as_second)];
        connection.execute("INSERT OR IGNORE INTO cron_jobs VALUES (?1, ?2, ?3, ?4, ?5, 1, ?6)", values)
    };
    ensure!(
        project.database().run(insert).await? == 1,
        Error::invalid(format!("`{id}` is scheduled already; remove it first"))
    );
    scheduler::look_again(project);
    Ok(())
}

#[derive(Clone, Copy)]
pub(super) enum Alteration {
    Remove,
    Enable,
    Disable,
}

/// Returns what to tell whoever asked.
pub(super) async fn alter(project: &Project, id: &str, alteration: Alteration) -> anyhow::Result<String> {
    let is_done = jobs(project).await?.iter().any(|job| job.id == id && job.due.is_none());
    let (sql, state) = match alteration {
        Alteration::Enable if is_done => {
            anyhow::bail!(Error::invalid(format!("the time for `{id}` has passed; add it again")))
        }
        Alteration::Remove => ("DELETE FROM cron_jobs", "removed"),
        Alteration::Enable => ("UPDATE cron_jobs SET is_enabled = 1", "enabled"),
        Alteration::Disable => ("UPDATE cron_jobs SET is_enabled = 0", "disabled"),
    };
    let (sql, key) = (format!("{sql} WHERE project = ?1 AND id = ?2"), [project.key(), id.to_owned()]);
    ensure!(project.database().run(move |connection| connection.execute(&sql, key)).await? == 1, absent(id));
    scheduler::look_again(project);
    Ok(format!("{id} is {state}."))
}

/// Moves a job on to its next run, and logs this one as running. Of all processes that try, one gets its number.
pub(super) async fn claim(project: &Project, job: &Job, now: Timestamp) -> anyhow::Result<Option<i64>> {
    let (key, job) = (project.key(), job.clone());
    let [due, next] = [job.due, job.schedule.next_after(now)].map(|time| time.map(Timestamp::as_second));
    let claim = move |connection: &mut Connection| {
        let transaction = connection.transaction()?;
        let advance = "UPDATE cron_jobs SET due_s = ?4 WHERE project = ?1 AND id = ?2 AND due_s = ?3";
        if transaction.execute(advance, params![key, job.id, due, next])? == 0 {
            return Ok(None);
        }
        let log = "INSERT INTO cron_runs (project, job, agent, prompt, outcome, at_s) VALUES (?1, ?2, ?3, ?4, ?5, ?6)";
        transaction.execute(log, params![key, job.id, job.agent, job.prompt, RUNNING, now.as_second()])?;
        let number = transaction.last_insert_rowid();
        let prune = "DELETE FROM cron_runs WHERE number IN
            (SELECT number FROM cron_runs WHERE project = ?1 AND job = ?2 ORDER BY number DESC LIMIT -1 OFFSET ?3)";
        transaction.execute(prune, params![key, job.id, KEPT_RUNS])?;
        transaction.commit().map(|()| Some(number))
    };
    project.database().run(claim).await
}

pub(super) async fn note(
    project: &Project,
    run: i64,
    outcome: &'static str,
    detail: String,
    chat: String,
) -> anyhow::Result<()> {
    let sql = "UPDATE cron_runs SET outcome = ?2, detail = ?3, chat = ?4, at_s = ?5 WHERE number = ?1";
    let now = Timestamp::now().as_second();
    project
        .database()
        .run(move |connection| connection.execute(sql, params![run, outcome, detail, chat, now]).map(drop))
        .await
}

/// The latest first.
pub(super) async fn runs(project: &Project, job: &str) -> anyhow::Result<Vec<Run>> {
    let run = |row: &Row| {
        let [job, agent, outcome, detail, chat] =
            ["job", "agent", "outcome", "detail", "chat"].map(|name| row.get(name));
        Ok(Run {
            job: job?,
            agent: agent?,
            outcome: outcome?,
            detail: detail?,
            chat: chat?,
            at: time(row.get("at_s")?),
        })
    };
    let sql = "SELECT * FROM cron_runs WHERE project = ?1 AND ?2 IN (job, '') ORDER BY number DESC LIMIT ?3";
    let (key, job) = (project.key(), job.to_owned());
    project
        .database()
        .run(move |connection| connection.prepare(sql)?.query_map(params![key, job, SHOWN_RUNS], run)?.collect())
        .await
}

/// That of the run which the next one will push out of the history.
pub(super) async fn oldest_chat(engine: &Engine, job: &Job) -> anyhow::Result<Option<String>> {
    let sql = "SELECT chat FROM cron_runs WHERE project = ?1 AND job = ?2 ORDER BY number DESC LIMIT 1 OFFSET ?3";
    let parameters = (engine.key(), job.id.clone(), KEPT_RUNS - 1);
    engine
        .database()
        .run(move |connection| connection.prepare(sql)?.query_map(parameters, |row| row.get(0))?.next().transpose())
        .await
}
