//! One running language server.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::Context;
use pairls_os::process::{Child, Conversation};
use pairls_text::{Rope, Unit};
use pairls_workspace::{Knowledge, Problem, Query, Workspace};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout, timeout_at},
};

use crate::{
    documents::{Documents, uri},
    knowledge,
    link::{Link, Refusal},
    method_of,
    pulling::Pulling,
    reports::Reports,
    unit_named,
};

/// For a start, for the work that follows it, and for an answer, each.
const PATIENCE: Duration = Duration::from_secs(45);
/// For this long after its start, a server that knows nothing may just not have begun to load the project.
const WARM_UP: Duration = Duration::from_secs(3);
/// Some servers send no report when it would be the same as the last. This much silence is taken to mean that.
const SILENCE: Duration = Duration::from_secs(4);
/// How long a server must stay idle to count as done. Many report in stages.
const LULL: Duration = Duration::from_millis(200);
const METHOD_NOT_FOUND: i64 = -32601;
const CONTENT_MODIFIED: i64 = -32801;
const SERVER_CANCELLED: i64 = -32802;

pub struct Launch {
    pub process: (Child, Conversation),
    /// Extensions, each with LSP's name for its language.
    pub languages: Vec<(String, String)>,
    /// Its `initializationOptions`, and the answers to its requests for settings.
    pub options: Value,
    /// A folder of ours, outside the project.
    pub scratch: PathBuf,
}

/// Dropping it ends the process.
pub struct Server {
    link: Link,
    workspace: Arc<Workspace>,
    documents: Mutex<Documents>,
    reports: watch::Sender<Reports>,
    unit: Unit,
    started: Instant,
}

impl Server {
    pub async fn start(
        workspace: Arc<Workspace>,
        Launch { process, languages, options, scratch }: Launch,
    ) -> anyhow::Result<Arc<Self>> {
        let reports = watch::Sender::<Reports>::default();
        let folders: Vec<_> = workspace
            .roots()
            .iter()
            .map(|root| json!({ "uri": uri(root), "name": root.file_name().map(|name| name.to_string_lossy()) }))
            .collect();
        let params = json!({
            "processId": null,
            "rootUri": uri(workspace.root()),
            "workspaceFolders": folders,
            "initializationOptions": options,
            "capabilities": capabilities(),
        });
        let heard = reports.clone();
        let link = Link::open(process, move |method, params| {
            heard.send_modify(|reports| reports.hear(method, params));
            let section = |item: &Value| {
                item["section"]
                    .as_str()
                    .into_iter()
                    .flat_map(|name| name.split('.'))
                    .fold(&options, |value, name| &value[name])
                    .clone()
            };
            match method {
                "workspace/configuration" => params["items"].as_array().into_iter().flatten().map(section).collect(),
                "workspace/workspaceFolders" => folders.clone().into(),
                "workspace/applyEdit" => json!({ "applied": false }),
                _ => Value::Null,
            }
        })?;
        let answer =
            timeout(PATIENCE, link.request("initialize", &params)).await.context("it did not answer in time")??;
        reports.send_modify(|reports| reports.pulling = Pulling::offered_in(&answer["capabilities"]));
        link.notify("initialized", json!({}));
        let unit = unit_named(answer["capabilities"]["positionEncoding"].as_str().unwrap_or_default());
        let documents = Mutex::new(Documents::new(Arc::clone(&workspace), languages, &scratch));
        Ok(Arc::new(Self { link, workspace, documents, reports, unit, started: Instant::now() }))
    }

    pub fn has_ended(&self) -> bool {
        self.link.has_ended()
    }

    /// Those of one file, or of all that it has reported on. `None` if it has not caught up in that time.
    pub async fn problems(self: &Arc<Self>, path: Option<&Path>, wait: Option<Duration>) -> Option<Vec<Problem>> {
        self.catch_up(path).await.ok()?;
        let asked = async {
            // A server may offer this only once it has started. Its answer to any request shows that it has.
            if self.reports.borrow().pulling.is_none() && self.started.elapsed() < PATIENCE {
                let _ = self.link.request("$/pairls/ping", &Value::Null).await;
                tokio::time::sleep_until(self.started + 3 * LULL).await;
            }
            let pulling = self.reports.borrow().pulling?;
            self.pull(pulling, path)
                .await
                .inspect_err(|error| tracing::debug!("problems were not given: {error:#}"))
                .ok()
        };
        let (since, wait) = (Instant::now(), wait.unwrap_or(PATIENCE));
        match timeout(wait, asked).await.ok()? {
            Some(problems) => Some(problems),
            None if self.reports.borrow().pulling.is_some() => None,
            None => self.reported(path, wait.saturating_sub(since.elapsed())).await,
        }
    }

    async fn pull(&self, pulling: Pulling, path: Option<&Path>) -> anyhow::Result<Vec<Problem>> {
        let mut problems = Vec::new();
        for path in path.map_or_else(|| self.documents.lock().open_paths(), |path| vec![path.to_owned()]) {
            problems.extend(loop {
                self.until_idle().await;
                let answer = pulling.problems(&self.link, &path).await;
                let code = answer.as_ref().err().and_then(|error| Some(error.downcast_ref::<Refusal>()?.code));
                // What it says while it loads the project counts for nothing.
                if !matches!(code, Some(CONTENT_MODIFIED | SERVER_CANCELLED))
                    && (answer.is_err() || self.reports.borrow().work.is_empty())
                {
                    break answer?;
                }
                sleep(LULL).await;
            });
        }
        // rust-analyzer has the compiler look after a save, and reports that unasked.
        if pulling == Pulling::Standard {
            sleep(LULL).await;
            self.until_idle().await;
            let pushed: Vec<_> = self.pushed(path).into_iter().filter(|pushed| !problems.contains(pushed)).collect();
            problems.extend(pushed);
        }
        Ok(problems)
    }

    fn pushed(&self, path: Option<&Path>) -> Vec<Problem> {
        let reports = self.reports.borrow();
        let is_wanted = |file: &Path| path.map_or_else(|| self.workspace.exists(file), |path| path == file);
        reports.problems.iter().filter(|(file, _)| is_wanted(file)).flat_map(|(_, problems)| problems.clone()).collect()
    }

    /// For a server that cannot be asked.
    async fn reported(&self, path: Option<&Path>, wait: Duration) -> Option<Vec<Problem>> {
        let is_reported =
            |reports: &Reports| path.map_or(reports.awaited.is_empty(), |path| !reports.awaited.contains_key(path));
        let settled = timeout(wait, async {
            if !is_reported(&self.reports.borrow()) {
                if let Err(error) = timeout(SILENCE, self.reports.subscribe().wait_for(is_reported)).await {
                    tracing::debug!("a language server stayed silent: {error:#}");
                }
                sleep(LULL).await;
            }
            self.until_idle().await;
        });
        let is_settled = settled.await.is_ok();
        let is_known = (is_settled || is_reported(&self.reports.borrow())) && !self.has_ended();
        // One wait for a report that never comes is enough.
        self.reports.send_if_modified(|reports| {
            if reports.work.is_empty() && self.started.elapsed() > SILENCE {
                reports.awaited.retain(|awaited, _| path.is_some_and(|path| path != awaited));
            }
            false
        });
        is_known.then(|| self.pushed(path))
    }

    /// `None` if it cannot answer that kind of question.
    pub async fn ask(self: &Arc<Self>, path: &Path, offset: usize, query: &Query) -> anyhow::Result<Option<Knowledge>> {
        self.catch_up(Some(path)).await?;
        let at = self.unit.position(&Rope::from(self.workspace.text(path)?.unwrap_or_default()), offset);
        let mut params =
            json!({ "textDocument": { "uri": uri(path) }, "position": { "line": at.line, "character": at.column } });
        match query {
            Query::References => params["context"] = json!({ "includeDeclaration": true }),
            Query::Rename(name) => params["newName"] = name.as_str().into(),
            Query::Definition | Query::Hover => {}
        }
        let deadline = Instant::now() + PATIENCE;
        loop {
            let is_idle = timeout_at(deadline, self.until_idle()).await.is_ok();
            // Half a rename would break the project.
            anyhow::ensure!(
                is_idle || !matches!(query, Query::Rename(_)),
                "the language server is still loading the project; try again"
            );
            let answer = timeout(PATIENCE, self.link.request(method_of(query), &params))
                .await
                .context("the language server did not answer in time")?;
            let code = answer.as_ref().err().and_then(|error| Some(error.downcast_ref::<Refusal>()?.code));
            let is_empty = answer.as_ref().is_ok_and(|result| result.is_null() || *result == json!([]));
            let is_early = is_empty && (self.started.elapsed() < WARM_UP || !self.reports.borrow().work.is_empty());
            match code {
                Some(METHOD_NOT_FOUND) => return Ok(None),
                _ if (is_early || code == Some(CONTENT_MODIFIED)) && Instant::now() < deadline => sleep(LULL).await,
                _ => return knowledge(&self.workspace, query, answer?, self.unit).map(Some),
            }
        }
    }

    async fn until_idle(&self) {
        // At first it has had no time to say that it is busy.
        tokio::time::sleep_until(self.started + 3 * LULL).await;
        while !self.reports.borrow().work.is_empty() && !self.has_ended() {
            if let Err(error) =
                timeout(SILENCE, self.reports.subscribe().wait_for(|reports| reports.work.is_empty())).await
            {
                tracing::debug!("a language server stayed silent: {error:#}");
            }
            sleep(LULL).await;
        }
    }

    async fn catch_up(self: &Arc<Self>, wanted: Option<&Path>) -> anyhow::Result<()> {
        let (server, wanted) = (Arc::clone(self), wanted.map(Path::to_owned));
        let tell = move || {
            let mut documents = server.documents.lock();
            for news in documents.catch_up(wanted.as_deref()) {
                server.reports.send_modify(|reports| reports.awaited.extend(news.version));
                server.link.notify(news.method, news.params);
            }
        };
        Ok(tokio::task::spawn_blocking(tell).await?)
    }
}

fn capabilities() -> Value {
    json!({
        "general": { "positionEncodings": ["utf-8", "utf-16"] },
        "window": { "workDoneProgress": true },
        "workspace": {
            "configuration": true,
            "workspaceFolders": true,
            "workspaceEdit": { "documentChanges": true },
            "didChangeWatchedFiles": { "dynamicRegistration": true },
        },
        "textDocument": {
            "synchronization": { "didSave": true },
            "publishDiagnostics": { "versionSupport": true },
            "diagnostic": { "dynamicRegistration": true },
            "hover": { "contentFormat": ["markdown", "plaintext"] },
            "definition": {},
            "references": {},
            "rename": {},
        },
        "experimental": { "serverStatusNotification": true },
    })
}
