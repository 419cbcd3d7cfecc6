//! The project's own language servers, for a front end that lends none. Each starts when it is first needed.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context as _, anyhow};
use async_trait::async_trait;
use futures::{
    FutureExt,
    future::{BoxFuture, Shared, join_all},
};
use pairls_agent::{Context, Engine};
use pairls_languages::{Launch, Server};
use pairls_workspace::{Knowledge, Languages, Problem, Query, Workspace};
use parking_lot::Mutex;

use super::choice::Choice;

/// A server that has failed is not started again sooner than this.
const RESTART_PAUSE: Duration = Duration::from_secs(30);

type Starting = Shared<BoxFuture<'static, Result<Arc<Server>, String>>>;

type RootAndCommand = (PathBuf, Vec<String>);

/// Each with when it was started.
#[derive(Default)]
struct Running(Mutex<HashMap<RootAndCommand, (Instant, Starting)>>);

/// Ends the servers with the engine.
pub(super) async fn keep(engine: Engine) {
    struct EndAll(Arc<Running>);

    impl Drop for EndAll {
        fn drop(&mut self) {
            self.0.0.lock().clear();
        }
    }

    let _running = EndAll(engine.state());
    std::future::pending().await
}

pub(super) struct OwnServers<'a>(pub(super) &'a Context);

impl OwnServers<'_> {
    async fn server_for(&self, path: &Path) -> anyhow::Result<Arc<Server>> {
        let (context, choice) = (self.0, Choice::for_file(self.0, path)?);
        let (running, name) = (context.project().state::<Running>(), choice.command[0].clone());
        let starting = {
            let mut running = running.0.lock();
            running.retain(|(root, _), (since, starting)| {
                let has_failed = starting
                    .peek()
                    .is_some_and(|started| started.as_ref().ok().is_none_or(|server| server.has_ended()));
                root.exists() && (!has_failed || since.elapsed() < RESTART_PAUSE)
            });
            let key = (context.workspace().root().to_owned(), choice.command.clone());
            running.entry(key).or_insert_with(|| (Instant::now(), start(context, choice))).1.clone()
        };
        starting.await.map_err(|why| anyhow!("cannot start {name}: {why}"))
    }
}

/// It goes on when its caller stops waiting.
fn start(context: &Context, Choice { command, languages, options }: Choice) -> Starting {
    let (process, workspace) =
        (pairls_shell::start_builder(context, command), Arc::clone(context.session().workspace()));
    let scratch = context.project().folders().cache.clone();
    let started = tokio::spawn(async {
        Server::start(workspace, Launch { process: process?, languages, options, scratch }).await
    });
    async { started.await.context("internal error").flatten().map_err(|error| format!("{error:#}")) }.boxed().shared()
}

#[async_trait]
impl Languages for OwnServers<'_> {
    fn checks(&self, path: &Path) -> bool {
        Choice::for_file(self.0, path).is_ok()
    }

    fn patience(&self) -> Duration {
        Duration::from_secs(60)
    }

    async fn problems(&self, path: Option<&Path>, wait: Option<Duration>) -> anyhow::Result<Option<Vec<Problem>>> {
        if let Some(path) = path {
            return Ok(self.server_for(path).await?.problems(Some(path), wait).await);
        }
        let running = self.0.project().state::<Running>();
        let here: Vec<_> = running
            .0
            .lock()
            .iter()
            .filter(|((root, _), _)| root == self.0.workspace().root())
            .map(|(_, (_, starting))| starting.clone())
            .collect();
        let servers: Vec<_> = join_all(here).await.into_iter().flatten().collect();
        anyhow::ensure!(!servers.is_empty(), "no language server is running yet; give a file's `path`");
        let reports = join_all(servers.iter().map(|server| server.problems(None, wait))).await;
        Ok(reports.into_iter().flatten().reduce(|all, more| [all, more].concat()))
    }

    async fn ask(&self, _: &Workspace, path: &Path, offset: usize, query: Query) -> anyhow::Result<Option<Knowledge>> {
        self.server_for(path).await?.ask(path, offset, &query).await
    }
}
