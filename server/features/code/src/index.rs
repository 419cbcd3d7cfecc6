//! The code index as a feature: its settings, its tools, `/codeindex`, its requests, and its upkeep.

mod command;
mod questions;
mod requests;

use std::{
    collections::HashMap,
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use pairls_agent::{Context, Engine, Feature, Project, PromptSize};
use pairls_config::{Config, Setting, Untrusted};
use pairls_index::{Filter, Index, Language, View};
use pairls_protocol::ErrorKind;
use pairls_workspace::Workspace;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::sync::Notify;

/// How long files must be left alone before they are stored. A query does not wait for that.
const QUIET: Duration = Duration::from_secs(1);

pub(crate) fn feature() -> Feature {
    let feature = Feature::default()
        .only_in_project()
        .setting::<Settings>()
        .command(command::CodeIndex)
        .prompt_section(advertise)
        .task(keep_up);
    requests::add(questions::add(feature))
}

/// The code index.
#[derive(Deserialize, JsonSchema)]
#[serde(default)]
struct Settings {
    enabled: bool,
    /// Whether an editor or the terminal builds it unasked. If not, the first query does.
    background: bool,
    /// Answers have only files of these languages. Empty means all files.
    languages: Vec<String>,
    /// By default 200,000 in a project, and 10,000 in any other folder.
    max_files: Option<usize>,
}

impl Default for Settings {
    fn default() -> Self {
        Self { enabled: true, background: true, languages: Vec::new(), max_files: None }
    }
}

impl Setting for Settings {
    const KEY: &str = "codeindex";
    const UNTRUSTED: Untrusted = Untrusted::Anything;
}

fn advertise(context: &Context, size: PromptSize) -> anyhow::Result<Option<String>> {
    let text = "# Code index\nWhen you do not know a name to grep for, use codeindex_search. Through tool_call you also have \
                codeindex_symbols, codeindex_source and codeindex_references {name}; codeindex_outline and \
                codeindex_dependencies {path}; codeindex_calls {name, direction: callers|callees, depth?}; \
                codeindex_map {focus?}.";
    let is_offered =
        context.config().get::<Settings>().enabled && context.tools().any(|tool| tool.names()[0] == "codeindex_search");
    Ok((size == PromptSize::Full && is_offered).then(|| text.to_owned()))
}

/// An engine's indexes.
#[derive(Default)]
struct Indexes {
    /// By root.
    open: Mutex<HashMap<PathBuf, Arc<Index>>>,
    opened: Notify,
}

/// A workspace's index, under the settings of the moment.
#[derive(Clone)]
pub(crate) struct Handle {
    project: Arc<Project>,
    index: Arc<Index>,
    languages: Vec<&'static Language>,
}

impl Handle {
    pub(crate) fn of(context: &Context) -> anyhow::Result<Self> {
        Self::new(context.project(), context.session().workspace(), context.config())
    }

    fn of_engine(engine: &Engine) -> anyhow::Result<Self> {
        Self::new(engine, engine.workspace(), &*engine.config()?)
    }

    fn new(project: &Arc<Project>, workspace: &Arc<Workspace>, config: &Config) -> anyhow::Result<Self> {
        let (settings, indexes) = (config.get::<Settings>(), project.state::<Indexes>());
        let mut open = indexes.open.lock();
        // A chat's copy goes when it is merged.
        let outdated =
            open.extract_if(|root, index| !settings.enabled || index.max_files != settings.max_files || !root.exists());
        outdated.for_each(|(_, index)| index.stop());
        if !settings.enabled {
            return Err(ErrorKind::Config.because("the code index is off; `/codeindex on` turns it on").into());
        }
        let index = open.entry(workspace.root().to_owned()).or_insert_with(|| {
            indexes.opened.notify_one();
            Index::new(Arc::clone(workspace), &project.folders().cache, settings.max_files)
        });
        let languages = settings.languages.iter().map(|name| language(name)).collect::<Result<_, _>>()?;
        Ok(Self { project: Arc::clone(project), index: Arc::clone(index), languages })
    }

    /// Answers from what the rules let a model read. It blocks, for up to `patience` if the index is being built.
    pub(crate) fn for_model<Answer>(
        &self,
        context: &Context,
        under: Option<&std::path::Path>,
        patience: Duration,
        ask: impl Fn(&View) -> anyhow::Result<Answer>,
    ) -> anyhow::Result<Answer> {
        let (deadline, allows) = (Instant::now() + patience, |path: &std::path::Path| context.may_read(path));
        let filter = Filter { under, allows: &allows, ..Filter::default() };
        self.ask(filter, || Instant::now() < deadline && !context.cancel().is_cancelled(), ask)
    }

    fn ask<Answer>(
        &self,
        filter: Filter,
        keep_waiting: impl Fn() -> bool,
        ask: impl Fn(&View) -> anyhow::Result<Answer>,
    ) -> anyhow::Result<Answer> {
        let masks = |line: &mut String| _ = self.project.secrets().mask(line);
        self.index.query(&Filter { languages: self.languages.clone(), masks: &masks, ..filter }, keep_waiting, ask)
    }
}

/// Answers from what the rules let a model read, and from as much of the index as is built. It blocks.
pub fn ask_index<Answer>(
    context: &Context,
    patience: Duration,
    ask: impl Fn(&View) -> anyhow::Result<Answer>,
) -> anyhow::Result<Answer> {
    Handle::of(context)?.for_model(context, None, patience, ask)
}

fn language(name: &str) -> anyhow::Result<&'static Language> {
    let lower = name.to_lowercase().replace("c++", "cpp").replace("c#", "csharp");
    Language::named(&lower).ok_or_else(|| {
        let known: Vec<_> = Language::all().iter().map(|language| language.name).collect();
        ErrorKind::Invalid
            .because(format!("the code index has no language `{name}`; it has {}", known.join(", ")))
            .into()
    })
}

/// Builds the index, and stores changes as they settle, so that queries seldom find any left to do.
async fn keep_up(engine: Engine) {
    struct StopAll(Arc<Indexes>);

    impl Drop for StopAll {
        fn drop(&mut self) {
            self.0.open.lock().values().for_each(|index| index.stop());
        }
    }

    let indexes = StopAll(engine.state());
    tokio::time::sleep(QUIET).await;
    loop {
        let is_wanted = engine.is_attended() && engine.config().is_ok_and(|config| config.get::<Settings>().background);
        let index = is_wanted.then(|| Handle::of_engine(&engine).ok()).flatten().map(|handle| handle.index);
        // A failure shows at the next query.
        let build = move || {
            let index = index?;
            // Taken first, so that it rings for a change made during the build.
            let alarm = index.alarm().ok()?;
            index.build(|| true).and_then(|_| index.warm_up()).ok().and(alarm)
        };
        match tokio::task::spawn_blocking(build).await.ok().flatten() {
            Some(mut alarm) => {
                let _ = alarm.changed().await;
                alarm.mark_changed();
                while alarm.has_changed().unwrap_or(false) {
                    alarm.mark_unchanged();
                    tokio::time::sleep(QUIET).await;
                }
            }
            None => indexes.0.opened.notified().await,
        }
    }
}
