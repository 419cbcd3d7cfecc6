//! Reading and changing files.

mod edit;
mod entries;
mod inspect;
mod notebook;
mod patch;
mod read;
mod seen;
mod write;

use std::{cmp::Reverse, path::Path};

use anyhow::{anyhow, bail};
use pairls_agent::{Call, Committed, Context, Effect, Feature, Output};
use pairls_llm::Model;
use pairls_text::{Change, Changeset, Decoded, EditSet, Node, elision, lines, unified_diff};
use seen::Seen;

/// Enough of a diff for the model to see how its edit was adapted.
const MAX_DIFF_BYTES: usize = 1_500;
const MAX_NAMED_PLACES: usize = 10;
/// How far a missing file's name is looked for in other folders.
const MAX_SEARCHED_ENTRIES: usize = 20_000;

pub(crate) fn feature() -> Feature {
    Feature::default()
        .tool(read::Read)
        .tool(edit::Edit)
        .tool(edit::MultiEdit)
        .tool(patch::ApplyPatch)
        .tool(patch::Patch)
        .tool(notebook::NotebookEdit)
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

/// Names a missing file, and those that were probably meant.
fn missing(context: &Context, path: &Path) -> anyhow::Error {
    let (workspace, name) = (context.workspace(), path.file_name().unwrap_or_default());
    let entries = workspace.walk(workspace.root(), None).take(MAX_SEARCHED_ENTRIES).map(|entry| entry.into_path());
    let mut meant: Vec<_> = entries.filter(|other| other.ends_with(name) && context.may_read(other)).collect();
    meant.sort_by_key(|other| Reverse(other.iter().filter(|part| path.iter().any(|own| own == *part)).count()));
    meant.truncate(3);
    let siblings = path.parent().and_then(|folder| folder.read_dir().ok()).into_iter().flatten().flatten();
    let names: Vec<_> = siblings.take(2_000).filter_map(|entry| entry.file_name().into_string().ok()).collect();
    let nearest = pairls_config::nearest(&name.to_string_lossy(), names.iter().map(String::as_str));
    meant.extend(nearest.map(|name| path.with_file_name(name)));
    let meant: Vec<_> = meant.iter().map(|other| workspace.show(other)).collect();
    let advice = if meant.is_empty() { String::new() } else { format!("; did you mean {}?", meant.join(" or ")) };
    anyhow!("there is no file {}{advice}", workspace.show(path))
}

/// Says where a file was edited. The diff follows only if what was written is not what the model sent.
fn edit_report(call: &Call, name: &str, old: &str, new: &str) -> String {
    let (written, sent) = (EditSet::by_line(new, old), call.arguments.to_string());
    let was_sent = |line: &str| {
        let quoted = serde_json::Value::from(line).to_string();
        sent.contains(&quoted[1..quoted.len() - 1])
    };
    let exact = EditSet::between(old, new);
    let mut inserted = exact.iter().flat_map(|edit| lines(&edit.text)).take(200);
    if call.has_small_model() || !inserted.all(|line| was_sent(line.content)) {
        let diff = unified_diff(old, new, 1);
        let (shown, rest) = diff.split_at(diff.floor_char_boundary(MAX_DIFF_BYTES));
        let shown = if rest.is_empty() { shown.to_owned() } else { call.secrets().before_cut(shown) + "…" };
        return format!("Edited {name}:\n{shown}");
    }
    let numbers = written.iter().map(|edit| pairls_text::line_number(new, edit.range.start).to_string());
    let numbers: Vec<_> = numbers.take(MAX_NAMED_PLACES).collect();
    let more = written.iter().len() - numbers.len();
    let more = if more > 0 { format!(" and {more} more") } else { String::new() };
    format!("Edited {name} at line{} {}{more}.", if numbers.len() > 1 { "s" } else { "" }, numbers.join(", "))
}

/// Makes the changes, and says what they were. A file that the model knew whole, or wrote, it still knows whole.
async fn commit(call: &Call, changes: Vec<Change>) -> anyhow::Result<Output> {
    let mut output = Output::default();
    for change in &changes {
        let name = call.workspace().show(change.path());
        let known_text = match change {
            Change::Edit { edits, .. } if edits.is_empty() => {
                bail!("{name} already has that text, so nothing was changed")
            }
            Change::Edit { path, base, edits } => {
                let edited = edits.apply(base);
                let (old, new) = (notebook::shown(path, base), notebook::shown(path, &edited));
                notebook::ensure_opens(path, Some(base), &edited)?;
                if let Some(placeholder) = elision(&old, &new) {
                    bail!(
                        "nothing was changed: {name} would lose many lines, with only `{placeholder}` in their \
                         place. Write them out, or edit just the lines that change"
                    );
                }
                output.remark(&edit_report(call, &name, &old, &new));
                Seen::is_whole(call, path, &old).then(|| new.into_owned())
            }
            Change::Swap { new, .. } => {
                output.remark(&format!("{} {name}.", if new.is_some() { "Created" } else { "Deleted" }));
                // Only a copy comes with a mode, and the model has not seen that.
                if let Some(Node::File { bytes, mode: None }) = new {
                    let text = Decoded::new(bytes).map(|decoded| decoded.text);
                    text.iter().try_for_each(|text| notebook::ensure_opens(change.path(), None, text))?;
                    text.map(|text| notebook::shown(change.path(), &text).into_owned())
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
