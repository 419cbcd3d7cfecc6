//! Reading and changing files.

mod edit;
mod entries;
mod inspect;
mod patch;
mod read;
mod seen;
mod write;

use std::path::Path;

use anyhow::{anyhow, bail};
use pairls_agent::{Call, Committed, Context, Effect, Feature, Output};
use pairls_llm::Model;
use pairls_text::{Change, Changeset, Decoded, Node, elision, unified_diff};
use seen::Seen;

/// Enough of a diff for the model to see that its edit went where it meant.
const MAX_DIFF_BYTES: usize = 3_000;

pub(crate) fn feature() -> Feature {
    Feature::default()
        .tool(read::Read)
        .tool(edit::Edit)
        .tool(edit::MultiEdit)
        .tool(patch::ApplyPatch)
        .tool(patch::Patch)
        .tool(write::Write)
        .tool(write::Append)
        .tool(entries::Remove)
        .tool(entries::Move)
        .tool(entries::Copy)
        .tool(entries::MakeFolder)
        .tool(inspect::FileInfo)
        .tool(inspect::DiffFiles)
}

/// OpenAI's models are trained on their own patch format, and the others on replacing strings.
fn prefers_patches(model: &Model) -> bool {
    let name = model.id.rsplit('/').next().unwrap_or_default().to_lowercase();
    let is_reasoner = matches!(name.as_bytes(), [b'o', b'1'..=b'9', ..]);
    !model.is_small && (name.starts_with("gpt-") || name.contains("codex") || is_reasoner)
}

/// A change to a file's text reads it too, since a refusal quotes it.
fn changing(context: &Context, path: &str) -> Vec<Effect> {
    let workspace = context.workspace();
    let reading = workspace.exists(&workspace.resolve(path)).then(|| Effect::reading(workspace, path));
    [Effect::Write(workspace.resolve(path))].into_iter().chain(reading.into_iter().flatten()).collect()
}

/// The text of a file that has to be there.
fn existing_text(context: &Context, path: &Path) -> anyhow::Result<String> {
    context.workspace().text(path)?.ok_or_else(|| missing(context, path))
}

/// Names a missing file, and the one beside it that was probably meant.
fn missing(context: &Context, path: &Path) -> anyhow::Error {
    let siblings = path.parent().and_then(|folder| folder.read_dir().ok()).into_iter().flatten().flatten();
    let names: Vec<_> = siblings.take(2_000).filter_map(|entry| entry.file_name().into_string().ok()).collect();
    let nearest = pairls_config::nearest(
        &path.file_name().unwrap_or_default().to_string_lossy(),
        names.iter().map(String::as_str),
    );
    let advice =
        nearest.map(|name| format!("; did you mean {}?", context.workspace().show(&path.with_file_name(name))));
    anyhow!("there is no file {}{}", context.workspace().show(path), advice.unwrap_or_default())
}

/// Makes the changes, and says what they were. A file that the model knew whole, or wrote, it still knows whole.
async fn commit(call: &Call, changes: Vec<Change>) -> anyhow::Result<Output> {
    let mut output = Output::default();
    for change in &changes {
        let name = call.workspace().show(change.path());
        let known_text = match change {
            Change::Edit { edits, .. } if edits.is_empty() => {
                bail!("{name} already reads that way, so nothing was changed")
            }
            Change::Edit { path, base, edits } => {
                let edited = edits.apply(base);
                if let Some(placeholder) = elision(base, &edited) {
                    bail!(
                        "nothing was changed: {name} would lose many lines, with only `{placeholder}` in their \
                         place. Write them out, or edit just the lines that change"
                    );
                }
                let diff = unified_diff(base, &edited, 1);
                let shown = &diff[..diff.floor_char_boundary(MAX_DIFF_BYTES)];
                output.remark(&format!("Edited {name}:\n{shown}{}", if shown.len() < diff.len() { "…" } else { "" }));
                Seen::is_whole(call, path, base).then_some(edited)
            }
            Change::Swap { new, .. } => {
                output.remark(&format!("{} {name}.", if new.is_some() { "Created" } else { "Deleted" }));
                // Only a copy comes with a mode, and the model has not seen that.
                if let Some(Node::File { bytes, mode: None }) = new {
                    Decoded::new(bytes).map(|decoded| decoded.text)
                } else {
                    None
                }
            }
            Change::Move { from, .. } => {
                output.remark(&format!("Moved {} to {name}.", call.workspace().show(from)));
                None
            }
        };
        if let Some(text) = known_text {
            output = Seen::everything(&text).note_on(output, change.path());
        }
    }
    Ok(match call.commit(Changeset(changes)).await? {
        Committed::Whole => output,
        Committed::Otherwise(report) => report,
    })
}
