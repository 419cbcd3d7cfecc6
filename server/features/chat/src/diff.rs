//! The whole change at a glance: `review/diff` and `/diff`.

use std::fmt::Write;

use anyhow::bail;
use pairls_agent::{Command, Context, Engine, Feature, Session, Usage, UserContext};
use pairls_changes::{Difference, Direction, FileChange};
use pairls_protocol::{
    Error, View,
    changes::{Fate, FileDiff, GetDiff, Texts},
    code_block, code_span,
    request::Sent,
};
use pairls_text::{Change, unified_diff};

/// Of all the texts in one answer.
const MAX_TEXT_BYTES: usize = 16 * 1024 * 1024;
const MAX_LISTED_FILES: usize = 500;
const MAX_SHOWN_BYTES: usize = 200_000;

pub(crate) fn feature() -> Feature {
    Feature::default().cancellable_request(diff).command(Diff)
}

async fn diff(engine: Engine, GetDiff { session, turn }: GetDiff) -> anyhow::Result<Vec<FileDiff>> {
    let session = engine.session(&session).await?;
    let (files, context) = (changed_files(&engine, &session, turn).await?, engine.context(&session).await?);
    let describe = move || {
        let mut room = MAX_TEXT_BYTES;
        files.into_iter().map(|file| described(file, &context, &mut room)).collect()
    };
    Ok(tokio::task::spawn_blocking(describe).await?)
}

async fn changed_files(engine: &Engine, session: &Session, turn: Option<u64>) -> anyhow::Result<Vec<FileChange>> {
    // This is just what `/merge` would bring, whatever the checkpoints have followed.
    if turn.is_none() && session.has_own_copy() {
        let root = session.workspace().root();
        let change = |Difference { name, old, new }| Change::Swap { path: root.join(name), old, new }.into();
        return Ok(engine.work_in_copy(session).await?.changed.into_iter().map(change).collect());
    }
    let changes = engine.changes_of(session);
    changes.catch_up().await?;
    let mut turns = changes.turns(session.id(), Direction::Undo).await?;
    turns.retain(|other| turn.is_none_or(|turn| turn == *other));
    turns.reverse();
    changes.summary(session.id(), &turns).await
}

fn described(FileChange { path, fate, texts }: FileChange, context: &Context, room: &mut usize) -> FileDiff {
    let texts = texts.map(|[old, new]| Texts { patch: unified_diff(&old, &new, 3), old, new });
    let count = |sign| texts.iter().flat_map(|texts| texts.patch.lines()).filter(|line| line.starts_with(sign)).count();
    let (added, removed) = (count('+'), count('-'));
    let mut texts =
        texts.filter(|texts| texts.old.len() + texts.new.len() <= *room && !context.policy().is_secret(&path));
    for text in texts.iter_mut().flat_map(|Texts { old, new, patch }| [old, new, patch]) {
        *room = room.saturating_sub(text.len());
        context.secrets().mask(text);
    }
    FileDiff { name: context.workspace().show(&path), path, fate, added, removed, texts }
}

struct Diff;

impl Command for Diff {
    fn usage(&self) -> Usage {
        Usage {
            name: "diff",
            arguments: "[turn|chat]",
            description: "Show all that the last turn, or this whole chat, has changed",
        }
    }

    async fn run(&self, context: &UserContext, which: &str) -> anyhow::Result<Sent> {
        let (engine, session) = (context.engine(), context.session());
        let turn = match which {
            "" if session.has_own_copy() => None,
            "" | "turn" => engine.changes_of(session).turns(session.id(), Direction::Undo).await?.first().copied(),
            "chat" => None,
            _ => bail!(Error::invalid("/diff takes `turn` or `chat`")),
        };
        let files = diff(engine.clone(), GetDiff { session: session.id().clone(), turn }).await?;
        let (mut list, mut diffs) = (String::new(), String::new());
        for FileDiff { name, fate, added, removed, texts, .. } in files.iter().take(MAX_LISTED_FILES) {
            let patch =
                texts.as_ref().map(|texts| &texts.patch).filter(|patch| diffs.len() + patch.len() <= MAX_SHOWN_BYTES);
            let (name, note) =
                (code_span(name), (patch.is_none() && *fate != Some(Fate::Moved)).then_some("(not shown)"));
            let notes: String = fate.map(Fate::word).into_iter().chain(note).flat_map(|note| [" ", note]).collect();
            writeln!(list, "- {name} +{added} −{removed}{notes}")?;
            if let Some(patch) = patch.filter(|patch| !patch.is_empty()) {
                write!(diffs, "\n{name}\n\n{}\n", code_block("diff", patch))?;
            }
        }
        match files.len() {
            0 => list.push_str("This chat has no changes to show."),
            1..=MAX_LISTED_FILES => {}
            count => writeln!(list, "- and {} more", count - MAX_LISTED_FILES)?,
        }
        Ok(View::markdown(list + &diffs).into())
    }
}
