//! The index for clients. They act for the user, so the model's rules do not narrow the answers.

use std::time::{Duration, Instant};

use pairls_agent::{Engine, Feature};
use pairls_index::{Filter, View};
use pairls_protocol::index::{
    BuildIndex, FindReferences, FindSymbols, GetIndexStatus, GetOutline, IndexStatus, SearchIndex,
};
use tokio::task::spawn_blocking;

use super::Handle;

/// How long an answer waits for a build. `index/build` waits for all of it.
const PATIENCE: Duration = Duration::from_secs(5);

pub(super) fn add(feature: Feature) -> Feature {
    feature
        .request(status)
        .request(build)
        .request(|engine, SearchIndex { query, limit }| ask(engine, move |view| view.search(&query, limit)))
        .request(|engine, FindSymbols { name, limit }| ask(engine, move |view| view.symbols(&name, None, limit)))
        .request(|engine, FindReferences { name, limit }| {
            ask(engine, move |view| Ok(view.references(&name, limit)?.found))
        })
        .request(|engine: Engine, GetOutline { path }| {
            let path = engine.workspace().resolve(path);
            ask(engine, move |view| Ok(view.outline(&path)?.unwrap_or_default()))
        })
}

async fn status(engine: Engine, _: GetIndexStatus) -> anyhow::Result<IndexStatus> {
    spawn_blocking(move || Handle::of_engine(&engine)?.index.status()).await?
}

async fn build(engine: Engine, BuildIndex { from_scratch }: BuildIndex) -> anyhow::Result<IndexStatus> {
    spawn_blocking(move || {
        let index = Handle::of_engine(&engine)?.index;
        if from_scratch {
            index.clear()?;
        }
        index.build(|| true)?;
        index.status()
    })
    .await?
}

async fn ask<Answer: Send + 'static>(
    engine: Engine,
    ask: impl Fn(&View) -> anyhow::Result<Answer> + Send + 'static,
) -> anyhow::Result<Answer> {
    let deadline = Instant::now() + PATIENCE;
    spawn_blocking(move || Handle::of_engine(&engine)?.ask(Filter::default(), || Instant::now() < deadline, ask))
        .await?
}
