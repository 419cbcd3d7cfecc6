//! Specifications in `specs/ID`: their requirements, their state, and the plan that carries them out.

/// A regular expression that is compiled at its first use.
macro_rules! pattern {
    ($name:ident = $text:literal) => {
        static $name: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($text).unwrap());
    };
}

mod command;
mod plan;
mod spec;

use anyhow::ensure;
use pairls_agent::{Call, Committed, Context, Effect, Effects, Feature, Output};
use plan::Progress;
use schemars::JsonSchema;
use serde::Deserialize;
use spec::{PLAN, Spec};

pub(crate) fn feature() -> Feature {
    Feature::default()
        .group("specs")
        .command(command::SpecCommand)
        .on_search(("spec_list", "List the project's specifications, with their status and progress."), list, |_, _| {
            Ok(Vec::new())
        })
        .on_search(("spec_read", "Read a specification, with its plan."), read, |_, _| Ok(Vec::new()))
        .on_search(("spec_search", "Search the specifications."), search, |_, _| Ok(Vec::new()))
        .on_search(
            ("spec_coverage", "Tell which of a specification's requirements its plan covers and has done."),
            coverage,
            |_, _| Ok(Vec::new()),
        )
        .on_search(("spec_task_update", "Set the state of a task in a specification's plan."), update, writing)
}

/// The text of each, for research to draw on.
pub(crate) fn texts(context: &Context) -> Vec<(String, String)> {
    Spec::all(context)
        .into_iter()
        .flatten()
        .map(|spec| (format!("specs/{}/{}", spec.id, spec::SPEC), spec.text))
        .collect()
}

/// The lines that are not in a block of code.
fn prose(text: &str) -> impl Iterator<Item = pairls_text::Line<'_>> {
    let mut is_code = false;
    pairls_text::lines(text).filter(move |line| {
        is_code ^= line.content.trim_start().starts_with("```");
        !is_code
    })
}

#[derive(Deserialize, JsonSchema)]
struct Listing {
    status: Option<String>,
}

async fn list(Listing { status }: Listing, call: &Call) -> anyhow::Result<String> {
    let line = |spec: anyhow::Result<Spec>| match spec {
        Ok(spec) => status.as_ref().is_none_or(|status| *status == spec.status).then(|| spec.summary().join("; ")),
        Err(error) => Some(format!("{error:#}")),
    };
    let lines: Vec<_> = Spec::all(call).into_iter().filter_map(line).collect();
    Ok(if lines.is_empty() { "There are none in specs/.".to_owned() } else { lines.join("\n") })
}

#[derive(Deserialize, JsonSchema)]
struct Named {
    #[schemars(extend("aliases" = ["spec_id"]))]
    id: String,
}

async fn read(Named { id }: Named, call: &Call) -> anyhow::Result<String> {
    Ok(Spec::open(call, &id)?.in_full(call))
}

async fn coverage(Named { id }: Named, call: &Call) -> anyhow::Result<String> {
    Ok(Spec::open(call, &id)?.coverage())
}

#[derive(Deserialize, JsonSchema)]
struct Query {
    query: String,
}

async fn search(Query { query }: Query, call: &Call) -> anyhow::Result<String> {
    found(call, &query)
}

fn found(context: &Context, query: &str) -> anyhow::Result<String> {
    ensure!(!query.trim().is_empty(), "give some words to search for");
    let files = Spec::all(context).into_iter().flatten().flat_map(|Spec { id, text, plan, .. }| {
        [(format!("specs/{id}/{}", spec::SPEC), text), (format!("specs/{id}/{PLAN}"), plan)]
    });
    Ok(crate::lines_with(query, files))
}

#[derive(Deserialize, JsonSchema)]
struct Update {
    #[schemars(extend("aliases" = ["id"]))]
    spec_id: String,
    /// Such as `T3`.
    task_id: String,
    status: Progress,
}

fn writing(Update { spec_id, .. }: &Update, context: &Context) -> Effects {
    Ok(vec![Effect::Write(Spec::open(context, spec_id)?.path(context, PLAN))])
}

async fn update(Update { spec_id, task_id, status }: Update, call: &Call) -> anyhow::Result<Output> {
    Ok(match call.commit(Spec::open(call, &spec_id)?.with_task(call, &task_id, status)?.into()).await? {
        Committed::Whole => Spec::open(call, &spec_id)?.summary().join("; ").into(),
        Committed::Otherwise(report) => report,
    })
}
