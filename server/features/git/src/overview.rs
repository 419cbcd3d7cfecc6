//! Tells the model how the project stands. It is added to the chat, so that the system prompt stays the same.

use std::time::Duration;

use pairls_agent::{Context, Interceptor};
use pairls_shell::glance_at_git;
use pairls_workspace::{Repository, disk};

const HEADING: &str = "How the project stood when this was written:";
const MAX_CHANGED: usize = 20;
const MAX_FOLDERS: usize = 40;
const LINE_BYTES: usize = 120;
/// A huge repository must not hold up the first request.
const PATIENCE: Duration = Duration::from_secs(1);

pub(crate) struct Overview;

impl Interceptor for Overview {
    /// It is told again when the branch has changed, or a compaction has taken it.
    async fn at_start(&self, context: &Context, message: &str) -> anyhow::Result<()> {
        if message.is_empty() || context.has_small_model() || !context.may_read(context.workspace().root()) {
            return Ok(());
        }
        let branch = branch(context);
        let start = format!("{HEADING}\n{}", branch.clone().unwrap_or_default());
        if context.session().told_under(HEADING).last().is_some_and(|told| told.starts_with(&start)) {
            return Ok(());
        }
        let ask = async |look: fn(&Context) -> String| {
            let context = branch.is_some().then(|| context.clone())?;
            tokio::time::timeout(PATIENCE, tokio::task::spawn_blocking(move || look(&context))).await.ok()?.ok()
        };
        // The folders are listed while git runs.
        let (changes, commits, folders) = tokio::join!(ask(changes), ask(commits), async { folders(context) });
        let parts: String = [changes, commits, folders].into_iter().flatten().collect();
        if parts.is_empty() && branch.is_none() {
            return Ok(());
        }
        context.session().tell_model(start + &parts).await
    }
}

fn branch(context: &Context) -> Option<String> {
    let repository = Repository::around(context.workspace().root())?;
    let head =
        disk::text(&repository.own.join("HEAD")).filter(|_| context.policy().is_in_repository(&repository.top))?;
    let name = match head.trim().strip_prefix("ref: refs/heads/") {
        // A repository in the reftable format has this in place of the name.
        Some(".invalid") => glance_at_git(context, &["branch", "--show-current"]),
        name => name.map(str::to_owned),
    };
    Some(format!("Branch: {}\n", name.as_deref().map_or("none, HEAD is detached", clipped)))
}

fn changes(context: &Context) -> String {
    let words = ["--no-optional-locks", "status", "--porcelain", "-z", "--no-renames", "--branch"];
    let Some(status) = glance_at_git(context, &words) else { return String::new() };
    let (workspace, top) = (context.workspace(), context.workspace().tops().swap_remove(0));
    let entries = status.split('\0').skip(1).filter_map(|entry| entry.split_at_checked(3));
    let mut readable =
        entries.map(|(state, name)| (state, top.join(name))).filter(|(_, path)| !context.policy().is_secret(path));
    let line = |(state, path): (&str, std::path::PathBuf)| format!("  {state}{}\n", clipped(&workspace.show(&path)));
    match (readable.by_ref().take(MAX_CHANGED).map(line).collect::<String>(), readable.count()) {
        (lines, _) if lines.is_empty() => "Uncommitted: nothing\n".to_owned(),
        (lines, 0) => format!("Uncommitted:\n{lines}"),
        (lines, more) => format!("Uncommitted:\n{lines}  and {more} more\n"),
    }
}

fn commits(context: &Context) -> String {
    let log = glance_at_git(context, &["log", "--max-count=5", "--no-show-signature", "--format=%h %s"]);
    let lines = log.map(|log| {
        log.lines().map(|line| format!("  {}\n", context.secrets().before_cut(clipped(line)))).collect::<String>()
    });
    lines.map(|lines| format!("Latest commits:\n{lines}")).unwrap_or_default()
}

fn folders(context: &Context) -> Option<String> {
    let workspace = context.workspace();
    let paths = workspace.walk(workspace.root(), Some(1)).skip(1).map(|entry| entry.into_path());
    let names = paths.filter(|path| path.is_dir() && context.may_read(path)).map(|path| workspace.show(&path));
    let names: Vec<_> = names.filter(|name| !name.starts_with('.')).take(MAX_FOLDERS).collect();
    (!names.is_empty()).then(|| format!("Top folders: {}\n", names.join(", ")))
}

fn clipped(line: &str) -> &str {
    let line = line.lines().next().unwrap_or_default();
    &line[..line.floor_char_boundary(LINE_BYTES)]
}
