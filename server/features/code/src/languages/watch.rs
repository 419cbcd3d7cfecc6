//! Tells the model what its edits have broken: at once where a server is quick, and otherwise before the turn ends.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use futures::future::join_all;
use pairls_agent::{Call, Context, Effect, Interceptor, Output};
use pairls_protocol::{Level, changes::name_some};
use pairls_workspace::{Problem, disk::Stamp};
use parking_lot::Mutex;
use tokio::time::timeout;

use super::{INDEX_PATIENCE, checker_of, complaints::list};
use crate::index::Handle;

/// A server that takes longer is heard later, rather than holding up every edit.
const PATIENCE: Duration = Duration::from_millis(1500);
/// For a server's start, or for one that is asked and has yet to answer.
const GRACE: Duration = Duration::from_secs(20);
/// With the edited files, they must fit among those that a server is given at once.
const MAX_DEPENDENTS: usize = 20;

pub(super) struct NewProblems;

/// One turn's, with its subagents'.
#[derive(Default)]
struct Watch(Mutex<Files>);

#[derive(Default)]
struct Files {
    /// The problems that a file had before the turn, or that the model has been told of since.
    known: BTreeMap<PathBuf, Vec<Problem>>,
    /// Those whose dependents have been looked at, each with what it was before the running call.
    written: BTreeMap<PathBuf, Version>,
    /// Those whose old problems have been asked for. A second answer would already have what the edits broke.
    asked: BTreeSet<PathBuf>,
    edited: BTreeSet<PathBuf>,
    /// Whether anything has been edited since the last check of them all.
    is_due: bool,
}

type Version = (Option<Stamp>, Option<String>);

enum Checked {
    Found(Vec<Problem>),
    Late,
    /// No server will report on it.
    Never,
}

fn version(context: &Context, path: &Path) -> Version {
    (Stamp::of(path), context.workspace().buffers().current(path).map(|buffer| buffer.text.to_string()))
}

fn written(call: &Call) -> impl Iterator<Item = &PathBuf> {
    let paths =
        call.effects.iter().filter_map(|effect| if let Effect::Write(path) = effect { Some(path) } else { None });
    paths.filter(|path| checker_of(call, path).is_some())
}

/// With `wait`, only a report on the present text counts.
async fn check(context: &Context, path: &Path, wait: Option<Duration>, limit: Duration) -> Checked {
    let Some(servers) = checker_of(context, path).filter(|_| context.workspace().exists(path)) else {
        return Checked::Never;
    };
    let since = Instant::now();
    match timeout(limit, servers.problems(Some(path), wait)).await {
        Ok(Ok(Some(problems))) => Checked::Found(problems),
        Ok(Ok(None)) if wait.is_some_and(|wait| since.elapsed() >= wait) => Checked::Late,
        Ok(_) => Checked::Never,
        Err(_) => Checked::Late,
    }
}

/// The files that import these.
async fn dependents(context: &Context, paths: Vec<PathBuf>, patience: Duration) -> BTreeSet<PathBuf> {
    let context = context.clone();
    let find = move || {
        let ask = |view: &pairls_index::View| {
            let found = paths.iter().map(|path| view.dependencies(path)).collect::<anyhow::Result<Vec<_>>>()?;
            Ok(found.into_iter().flatten().flat_map(|found| found.dependents).collect::<BTreeSet<_>>())
        };
        let names =
            (!paths.is_empty()).then(|| Handle::of(&context).ok()?.for_model(&context, None, patience, ask).ok())??;
        let others = names.iter().map(|name| context.workspace().resolve(name)).filter(|path| !paths.contains(path));
        Some(others.take(MAX_DEPENDENTS).collect())
    };
    tokio::task::spawn_blocking(find).await.ok().flatten().unwrap_or_default()
}

impl Files {
    /// Lines move, so a problem is known by its words. Also returns whether the file's old problems were unknown.
    fn news(&mut self, path: &Path, now: Vec<Problem>) -> (Vec<Problem>, bool) {
        let old = self.known.insert(path.to_owned(), now.clone());
        let (is_in_doubt, mut old) = (old.is_none(), old.unwrap_or_default());
        let mut was_there = |problem: &Problem| {
            old.iter().position(|known| known.message == problem.message).map(|at| old.swap_remove(at)).is_some()
        };
        let new: Vec<_> = now.into_iter().filter(|problem| !was_there(problem)).collect();
        let is_in_doubt = is_in_doubt && !new.is_empty();
        (new, is_in_doubt)
    }
}

/// What has been found that the model does not know, and the files that have not been checked.
fn sort_out(context: &Context, checked: Vec<(PathBuf, Checked)>, only_errors: bool) -> (Option<String>, Vec<String>) {
    let (watch, mut problems, mut late, mut is_in_doubt) =
        (context.session().chat().state::<Watch>(), Vec::new(), Vec::new(), false);
    for (path, checked) in checked {
        match checked {
            Checked::Found(now) => {
                let (new, doubt) = watch.0.lock().news(&path, now);
                problems.extend(new.into_iter().filter(|problem| problem.is_error || !only_errors));
                is_in_doubt |= doubt;
            }
            Checked::Late => late.push(context.workspace().show(&path)),
            Checked::Never => {}
        }
    }
    let doubt = if is_in_doubt { "\n[some may be older than your edits; leave those]" } else { "" };
    (list(context, problems).map(|listed| listed + doubt), late)
}

impl Interceptor for NewProblems {
    async fn at_start(&self, context: &Context, _: &str) -> anyhow::Result<()> {
        *context.session().state::<Watch>().0.lock() = Files::default();
        Ok(())
    }

    async fn before(&self, call: &Call) -> anyhow::Result<()> {
        let (watch, mut first) = (call.session().chat().state::<Watch>(), Vec::new());
        for path in written(call) {
            let mut files = watch.0.lock();
            if files.written.insert(path.clone(), version(call, path)).is_none() {
                files.known.extend((!call.workspace().exists(path)).then(|| (path.clone(), Vec::new())));
                first.push(path.clone());
            }
        }
        if first.is_empty() {
            return Ok(());
        }
        let mut unknown = dependents(call, first.clone(), PATIENCE / 5).await;
        unknown.extend(first);
        unknown.retain(|path| {
            let mut files = watch.0.lock();
            files.asked.insert(path.clone()) && !files.known.contains_key(path)
        });
        let checked =
            join_all(unknown.into_iter().map(async |path| (check(call, &path, None, PATIENCE).await, path))).await;
        for (checked, path) in checked {
            if let Checked::Found(problems) = checked {
                watch.0.lock().known.insert(path, problems);
            }
        }
        Ok(())
    }

    async fn after(&self, call: &Call, output: &mut Output) {
        let watch = call.session().chat().state::<Watch>();
        let edited: Vec<_> = written(call)
            .filter(|path| watch.0.lock().written.get(*path) != Some(&version(call, path)))
            .cloned()
            .collect();
        if edited.is_empty() {
            return;
        }
        watch.0.lock().edited.extend(edited.clone());
        watch.0.lock().is_due = true;
        let checks =
            edited.into_iter().map(async |path| (path.clone(), check(call, &path, Some(PATIENCE), 2 * PATIENCE).await));
        let (news, late) =
            sort_out(call, call.cancel().run_until_cancelled(join_all(checks)).await.unwrap_or_default(), false);
        news.iter().for_each(|listed| output.remark(&format!("The language server now also reports:\n{listed}")));
        if !late.is_empty() {
            output.remark(&format!("[not checked yet, so any errors will come later: {}]", name_some(&late)));
        }
    }

    async fn at_end(&self, context: &Context) -> anyhow::Result<Option<String>> {
        let watch = context.session().state::<Watch>();
        if !std::mem::take(&mut watch.0.lock().is_due) {
            return Ok(None);
        }
        let edited: Vec<_> = watch.0.lock().edited.iter().cloned().collect();
        let mut paths = dependents(context, edited.clone(), INDEX_PATIENCE).await;
        // What imported a file that has gone is no longer known as its dependent.
        paths.extend(watch.0.lock().known.keys().cloned());
        paths.extend(watch.0.lock().asked.iter().cloned());
        let others: Vec<_> = paths.into_iter().filter(|path| !edited.contains(path)).collect();
        let mut checked = Vec::new();
        // The edited ones come first, so that a server has their present text when it looks at the others.
        for some in edited.chunks(MAX_DEPENDENTS).chain(others.chunks(MAX_DEPENDENTS)) {
            let checks = some.iter().map(async |path| {
                let wait = checker_of(context, path).map(|servers| servers.patience());
                (path.clone(), check(context, path, wait, wait.unwrap_or_default() + GRACE).await)
            });
            checked.extend(context.cancel().run_until_cancelled(join_all(checks)).await.unwrap_or_default());
        }
        let (news, late) = sort_out(context, checked, true);
        if !late.is_empty() {
            let text = format!("No language server has checked {} since the last edit.", name_some(&late));
            context.session().notify(Level::Info, text).await?;
        }
        Ok(news.map(|listed| format!("Before you end: since your edits, the language server reports:\n{listed}")))
    }
}
