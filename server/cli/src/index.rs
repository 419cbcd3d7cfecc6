//! `pairls index`.

use std::{fmt::Display, io::Read, time::Duration};

use anyhow::Context;
use clap::{Args, Subcommand};
use indicatif::{ProgressBar, ProgressStyle};
use pairls_agent::Engine;
use pairls_protocol::{
    Request,
    index::{BuildIndex, FindReferences, FindSymbols, GetIndexStatus, IndexStatus, SearchIndex},
};
use serde::Serialize;

use super::{Status, terminal};

const REDRAW: Duration = Duration::from_millis(250);
const MAX_INPUT_BYTES: u64 = 16 * 1024 * 1024;

#[derive(Args)]
pub(super) struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Index what has changed
    Build {
        /// Throw away what is stored first
        #[arg(long)]
        from_scratch: bool,
    },
    /// Tell what the index holds
    Status,
    /// Find the files that some words, a bug report or a stack trace are about
    Search(Query),
    /// Find definitions by name
    Symbols(Query),
    /// Find a name in code, leaving out comments and strings; matched by name only
    References(Query),
}

#[derive(Args)]
struct Query {
    /// Any text, or `-` for standard input
    #[arg(required = true)]
    query: Vec<String>,
    /// The most hits to print [default: 10 files, 20 symbols or 200 references]
    #[arg(long)]
    limit: Option<usize>,
}

pub(super) async fn run(Arguments { command, json }: Arguments, engine: &Engine) -> anyhow::Result<Status> {
    let status = match command {
        Command::Build { from_scratch } => build(engine, from_scratch).await?,
        Command::Status => engine.request(GetIndexStatus {}).await?,
        Command::Search(query) => {
            return list(engine, SearchIndex { query: query.text()?, limit: query.limit.unwrap_or(10) }, json).await;
        }
        Command::Symbols(query) => {
            return list(engine, FindSymbols { name: query.text()?, limit: query.limit.unwrap_or(20) }, json).await;
        }
        Command::References(query) => {
            terminal::note("References are matched by name only.");
            return list(engine, FindReferences { name: query.text()?, limit: query.limit.unwrap_or(200) }, json).await;
        }
    };
    terminal::print(&if json { serde_json::to_string(&status)? } else { status.to_string() });
    Ok(Status::Done)
}

impl Query {
    fn text(&self) -> anyhow::Result<String> {
        if self.query != ["-"] {
            return Ok(self.query.join(" "));
        }
        let mut bytes = Vec::new();
        std::io::stdin().take(MAX_INPUT_BYTES).read_to_end(&mut bytes).context("cannot read standard input")?;
        Ok(pairls_text::Decoded::new(&bytes)
            .map_or_else(|| String::from_utf8_lossy(&bytes).into_owned(), |decoded| decoded.text))
    }
}

async fn list<Hit: Display + Serialize>(
    engine: &Engine,
    request: impl Request<Response = Vec<Hit>>,
    json: bool,
) -> anyhow::Result<Status> {
    build(engine, false).await?.notices.iter().for_each(|notice| terminal::note(&format!("warning: {notice}")));
    let hits = engine.request(request).await?;
    match (json, hits.is_empty()) {
        (true, _) => terminal::print(&serde_json::to_string(&hits)?),
        (false, true) => terminal::note("Nothing matches."),
        (false, false) => hits.iter().for_each(|hit| terminal::print(&hit.to_string())),
    }
    Ok(Status::Done)
}

/// With a bar, if it takes long enough to want one and there is a terminal.
async fn build(engine: &Engine, from_scratch: bool) -> anyhow::Result<IndexStatus> {
    let style = ProgressStyle::with_template("Indexing {wide_bar} {human_pos}/{human_len} files, {elapsed}")?;
    let bar = ProgressBar::no_length().with_style(style).with_finish(indicatif::ProgressFinish::AndClear);
    let draw = async {
        while !bar.is_hidden() {
            tokio::time::sleep(REDRAW).await;
            let Ok(IndexStatus { files, pending, .. }) = engine.request(GetIndexStatus {}).await else { break };
            bar.update(|state| {
                state.set_len(files as u64);
                state.set_pos(files.saturating_sub(pending) as u64);
            });
        }
        std::future::pending().await
    };
    tokio::select! {
        status = engine.request(BuildIndex { from_scratch }) => Ok(status?),
        never = draw => never,
    }
}
