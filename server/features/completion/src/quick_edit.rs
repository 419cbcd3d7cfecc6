//! A quick edit: one request rewrites some lines, and its reply grows in a proposed hunk.

mod rewrite;

use std::{ops::Range, path::Path, time::Duration};

use anyhow::{Context as _, ensure};
use pairls_agent::{Action, Effect, Engine};
use pairls_protocol::{
    Error, ErrorKind,
    changes::{Hunk, QuickEdit},
};
use pairls_text::{Edit, EditSet};
use parking_lot::Mutex;
use tokio::sync::watch;

use self::rewrite::Rewrite;

const MAX_SELECTED_BYTES: usize = 64 * 1024;
/// How often an editor is sent the growing hunk.
const FRAME: Duration = Duration::from_millis(60);

/// What the open hunks of quick edits came from.
#[derive(Default)]
struct Origins(Mutex<Vec<Origin>>);

#[derive(Clone)]
struct Origin {
    hunk: String,
    /// How many of the selected lines lie above the hunk, and how many below it.
    margins: [usize; 2],
    instructions: Vec<String>,
}

pub(crate) async fn edit(
    engine: Engine,
    QuickEdit { path, first_line, last_line, instruction, problems }: QuickEdit,
) -> anyhow::Result<Option<Hunk>> {
    ensure!(!instruction.trim().is_empty(), Error::invalid("the instruction is empty"));
    let (context, models, changes) = (engine.without_chat().await?, engine.models().await?, engine.changes());
    let (path, model) = (context.workspace().resolve(path), models.find(None).await?);
    let name = context.workspace().show(&path);
    let ruling = context.policy().judge(&Effect::Read(path.clone()));
    ensure!(
        ruling.action != Action::Deny,
        Error::invalid(format!("{name} is not sent to a model, since {}", ruling.reason))
    );
    let buffer = context.workspace().buffers().snapshot(&path);
    let text = buffer.context(Error::invalid(format!("{name} is not open in the editor")))?.text.to_string();

    let selected = first_line.min(last_line).saturating_sub(1)..first_line.max(last_line).max(1);
    let (lines, earlier) = with_earlier_edits(&engine, &path, selected).await?;
    let starts: Vec<_> = pairls_text::lines(&text).map(|line| line.start).collect();
    let has_empty_last_line = text.is_empty() || text.ends_with(['\n', '\r']);
    ensure!(
        lines.start < starts.len() + usize::from(has_empty_last_line),
        Error::invalid(format!("{name} has only {} lines", starts.len()))
    );
    let bytes =
        |lines: Range<usize>| [lines.start, lines.end].map(|line| starts.get(line).copied().unwrap_or(text.len()));
    let [start, end] = bytes(lines.clone());
    ensure!(
        end - start <= MAX_SELECTED_BYTES,
        Error::invalid("a quick edit takes up to 64 KiB; ask in the chat for more")
    );
    let proposed = earlier.iter().map(|(hunk, _)| {
        let [from, to] = bytes(lines_of(hunk));
        Edit::new(from - start..to - start, &hunk.new_text)
    });
    let present = EditSet::new(proposed.collect())
        .ok()
        .context("two proposed hunks overlap here; decide on one first")?
        .apply(&text[start..end]);
    let mut instructions: Vec<_> = earlier.iter().flat_map(|(_, origin)| origin.instructions.clone()).collect();
    let rewrite =
        Rewrite { secrets: context.secrets(), name: &name, text: &text, range: start..end, present: &present };
    pairls_shell::mask_secret_files(&context).await?;
    let question = rewrite.question(&instructions, &instruction, &problems);

    changes.withdraw(&earlier.into_iter().map(|(hunk, _)| hunk).collect::<Vec<_>>()).await;
    let mut draft = changes.start_draft(&path, &text, start..end).await;
    let (so_far, mut grown) = watch::channel(String::new());
    let watch = |reply: &str| so_far.send_modify(|known| reply.clone_into(known));
    let mut asking = std::pin::pin!(models.ask_watching(model.into(), rewrite::INSTRUCTIONS, &question, watch));
    let mut frames = tokio::time::interval(FRAME);
    let answer = loop {
        tokio::select! {
            answer = &mut asking => break Some(answer.and_then(|answer| rewrite.read(&answer))),
            () = draft.dropped() => break None,
            _ = frames.tick() => if grown.has_changed()? {
                let preview = rewrite.preview(&grown.borrow_and_update());
                changes.show_draft(&draft, preview).await;
            },
        }
    };
    // A refinement that fails or is stopped leaves what was proposed before.
    if answer.is_none() {
        let is_unchanged = context.workspace().buffers().snapshot(&path).is_some_and(|buffer| buffer.text == text);
        if !is_unchanged || instructions.is_empty() {
            return Ok(None);
        }
        draft = changes.start_draft(&path, &text, start..end).await;
    }
    let new = answer.as_ref().and_then(|answer| answer.as_ref().ok());
    instructions.extend(new.map(|_| instruction));
    let hunk = changes.finish_draft(draft, new.unwrap_or(&present)).await;
    if let Some(hunk) = &hunk {
        let new = new.unwrap_or(&present);
        let above = pairls_text::lines(new)
            .zip(pairls_text::lines(&text[start..end]))
            .take_while(|(new, old)| new.content == old.content)
            .count();
        let margins = [above, lines.len().saturating_sub(above + hunk.line_count)];
        engine.state::<Origins>().0.lock().push(Origin { hunk: hunk.id.clone(), margins, instructions });
    }
    Ok(answer.transpose()?.and(hunk))
}

/// By index.
fn lines_of(hunk: &Hunk) -> Range<usize> {
    hunk.first_line - 1..hunk.first_line - 1 + hunk.line_count
}

/// The quick edits that these lines touch, and the lines that take them all in.
async fn with_earlier_edits(
    engine: &Engine,
    path: &Path,
    selected: Range<usize>,
) -> anyhow::Result<(Range<usize>, Vec<(Hunk, Origin)>)> {
    let (hunks, origins) = (engine.changes().hunks().await?, engine.state::<Origins>());
    let mut origins = origins.0.lock();
    origins.retain(|origin| hunks.iter().any(|hunk| hunk.id == origin.hunk));
    let (mut lines, mut earlier) = (selected.clone(), Vec::new());
    for hunk in hunks.into_iter().filter(|hunk| hunk.path == path && hunk.is_of_quick_edit()) {
        let (own, origin) = (lines_of(&hunk), origins.iter().find(|origin| origin.hunk == hunk.id));
        let [above, below] = origin.map_or([0; 2], |origin| origin.margins);
        let reach = own.start.saturating_sub(above)..own.end + below;
        // An insertion has no line of its own, so the line after it stands for it.
        if reach.start < selected.end && selected.start < reach.end.max(own.start + 1) {
            let busy = || ErrorKind::InUse.because("the model is still writing a quick edit here; wait, or reject it");
            lines = lines.start.min(reach.start)..lines.end.max(reach.end);
            earlier.push((hunk, origin.ok_or_else(busy)?.clone()));
        }
    }
    Ok((lines, earlier))
}
