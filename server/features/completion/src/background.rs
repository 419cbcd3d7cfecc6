//! What a model is told besides the text at the cursor: other open files, definitions, and the latest edits.
//!
//! It is gathered only while the user pauses. So no keystroke waits for it, and the start of the prompt stays the same
//! through a burst of typing, which is what lets a server reuse its work.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use pairls_agent::Engine;
use pairls_workspace::Revision;
use parking_lot::Mutex;

use crate::{
    cursor::{Cursor, is_word},
    masking,
    setup::{Sending, Setup},
    tally::Tallies,
};

const PAUSE: Duration = Duration::from_millis(700);
const MAX_OPEN_FILES: usize = 3;
const OPEN_FILE_LINES: usize = 40;
const NEAR_LINES: usize = 12;
const MAX_NAMES: usize = 24;
const MAX_DEFINITIONS: usize = 6;
const DEFINITION_LINES: usize = 12;
const EXCERPT_BYTES: usize = 1_500;
pub(crate) const MAX_EDITS: usize = 6;

#[derive(Default)]
pub(crate) struct Background {
    /// What changes least comes first.
    excerpts: Vec<(PathBuf, String)>,
    edits: Vec<Revision>,
}

#[derive(Default)]
struct Latest(Mutex<Arc<Background>>);

impl Background {
    pub(crate) fn latest(engine: &Engine) -> Arc<Self> {
        Arc::clone(&engine.state::<Latest>().0.lock())
    }

    /// Names and texts. The rules are applied now, since they may have changed.
    pub(crate) fn excerpts(&self, sending: &Sending) -> Vec<(String, String)> {
        let allowed = self.excerpts.iter().filter(|(path, _)| sending.may_send(path));
        allowed.map(|(path, text)| (sending.context.workspace().show(path), text.clone())).collect()
    }

    /// As a unified diff, or empty.
    pub(crate) fn edits(&self, sending: &Sending) -> String {
        sending.masked(
            &self
                .edits
                .iter()
                .filter(|edit| sending.may_send(&edit.path))
                .map(|edit| as_diff(edit, sending))
                .collect::<String>(),
        )
    }

    fn gather(sending: &Sending) -> Self {
        let workspace = sending.context.workspace();
        let mut edits = sending.recent_edits();
        // The model sees the lines that are being typed anyway.
        let typing = edits.iter().rposition(|edit| !edit.is_agents).map(|at| edits.remove(at));
        let cursor = typing.and_then(|typing| {
            let cursor = Cursor::new(workspace, &typing.path, 0).ok()?;
            Some(Cursor { offset: cursor.line_start(typing.lines.start), ..cursor })
        });
        let mut excerpts = open_files(sending, &edits, cursor.as_ref().map(|cursor| &*cursor.path));
        let definitions = cursor.map(|cursor| definitions(sending, &cursor)).transpose();
        for (path, text) in definitions
            .inspect_err(|error| tracing::debug!("no definitions: {error:#}"))
            .into_iter()
            .flatten()
            .flatten()
        {
            if !excerpts.iter().any(|(other, known)| *other == path && known.contains(&text)) {
                excerpts.push((path, text));
            }
        }
        edits.drain(..edits.len().saturating_sub(MAX_EDITS));
        Self { excerpts, edits }
    }
}

pub(crate) fn as_diff(Revision { path, lines, old, new, .. }: &Revision, sending: &Sending) -> String {
    let (name, first) = (sending.context.workspace().show(path), lines.start + 1);
    let side = |sign: &str, text: &str| text.lines().flat_map(|line| [sign, line, "\n"]).collect::<String>();
    let head = format!("@@ -{first},{} +{first},{} @@", old.lines().count(), new.lines().count());
    format!("--- a/{name}\n+++ b/{name}\n{head}\n{}{}", side("-", old), side("+", new))
}

/// The most recently edited ones, each around its last edit, in the order of their names.
fn open_files(sending: &Sending, edits: &[Revision], current: Option<&Path>) -> Vec<(PathBuf, String)> {
    let workspace = sending.context.workspace();
    let last_edit = |path: &Path| edits.iter().rposition(|edit| edit.path == path);
    let mut paths = workspace.buffers().paths();
    paths.retain(|path| Some(&**path) != current && sending.may_send_as_context(path));
    paths.sort_by_key(|path| {
        (std::cmp::Reverse(last_edit(path)), current.and_then(Path::extension) != path.extension(), path.clone())
    });
    paths.truncate(MAX_OPEN_FILES);
    paths.sort();
    let excerpt = |path: PathBuf| {
        let first = last_edit(&path).map_or(0, |at| edits[at].lines.start.saturating_sub(OPEN_FILE_LINES / 2));
        let file = Cursor::new(workspace, &path, 0).ok()?;
        let start = file.line_start(first);
        let text = file.slice(start..file.line_start(first + OPEN_FILE_LINES).min(start + EXCERPT_BYTES));
        let lines = text.split_inclusive('\n').filter(|line| !masking::looks_secret(sending.context.secrets(), line));
        Some((path, sending.masked(&lines.collect::<String>()))).filter(|(_, text)| !text.trim().is_empty())
    };
    paths.into_iter().filter_map(excerpt).collect()
}

/// Those of the names near the cursor, unless the model sees them anyway.
fn definitions(sending: &Sending, cursor: &Cursor) -> anyhow::Result<Vec<(PathBuf, String)>> {
    let (workspace, line, around) = (sending.context.workspace(), cursor.line(), cursor.around());
    let near = cursor.slice(cursor.line_start(line.saturating_sub(NEAR_LINES))..cursor.line_start(line + 1));
    let mut seen = HashSet::new();
    let names: Vec<_> = near
        .rsplit(|char| !is_word(char))
        .filter(|name| name.len() > 2 && seen.insert(*name))
        .take(MAX_NAMES)
        .collect();
    let mut symbols = pairls_code::ask_index(&sending.context, Duration::ZERO, |view| {
        let mut found = Vec::new();
        for name in &names {
            // Of many namesakes, nothing tells which is meant.
            let all = view.definitions(name, 3)?;
            found.extend(Some(all).filter(|all| all.len() < 3).into_iter().flatten());
        }
        Ok(found)
    })?;
    symbols.retain(|symbol| sending.may_send(&workspace.resolve(&symbol.path)));
    let excerpt = |symbol: &pairls_protocol::index::Symbol| {
        let path = workspace.resolve(&symbol.path);
        let text = workspace.text(&path).ok()??;
        let lines =
            text.lines().take(symbol.last_line).skip(symbol.first_line.saturating_sub(1)).take(DEFINITION_LINES);
        let text: String = lines.flat_map(|line| [line, "\n"]).collect();
        let head = text.lines().next()?;
        let is_seen = path == cursor.path && (around.before.contains(head) || around.after.contains(head));
        (!is_seen).then(|| (path, sending.masked(&text[..text.floor_char_boundary(EXCERPT_BYTES)])))
    };
    let mut excerpts: Vec<_> = symbols.iter().filter_map(excerpt).take(MAX_DEFINITIONS).collect();
    excerpts.sort();
    Ok(excerpts)
}

pub(crate) async fn keep_up(engine: Engine) {
    let mut typing = engine.workspace().buffers().watch();
    while typing.changed().await.is_ok() {
        Tallies::notice_acceptance(&engine);
        while let Ok(Ok(())) = tokio::time::timeout(PAUSE, typing.changed()).await {
            Tallies::notice_acceptance(&engine);
        }
        // A fault in the settings is told to whoever asks for a suggestion.
        let Ok(setup) = Setup::of(&engine).await else { continue };
        if let Some(sending) = &setup.sending
            && pairls_shell::mask_secret_files(&sending.context).await.is_err()
        {
            continue;
        }
        let gather = move || setup.sending.as_ref().map(Background::gather).unwrap_or_default();
        *engine.state::<Latest>().0.lock() = Arc::new(tokio::task::spawn_blocking(gather).await.unwrap_or_default());
    }
}
