//! `notebook_edit`, and what the other tools do differently in a notebook.

use std::{borrow::Cow, path::Path};

use anyhow::{Context as _, bail, ensure};
use base64::{Engine as _, prelude::BASE64_STANDARD};
use pairls_agent::{About, Call, Context, Effect, Offered, Output, Tool};
use pairls_llm::Image;
use pairls_text::{CellKind, Change, EditSet, Notebook};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{changing, commit};

const MAX_IMAGES: usize = 6;

pub(super) fn shown<'a>(path: &Path, text: &'a str) -> Cow<'a, str> {
    Notebook::at(path, text).map_or(text.into(), |notebook| notebook.shown().into())
}

/// What `find` gives for the text, which in a notebook is that of the cells. Its JSON is tried next, for the metadata.
pub(super) fn edits_of(
    path: &Path,
    text: &str,
    find: impl Fn(&str) -> anyhow::Result<EditSet>,
) -> anyhow::Result<EditSet> {
    let Some(notebook) = Notebook::at(path, text) else { return find(text) };
    let sources = notebook.sources();
    match find(&sources) {
        Ok(edits) => Ok(notebook.edit(&edits)?.tightened(text)),
        Err(miss) => {
            let keeps_cells = |edits: &EditSet| shown(path, &edits.apply(text)) == notebook.shown();
            find(text).ok().filter(keeps_cells).ok_or(miss)
        }
    }
}

/// One that was broken before may be mended a step at a time.
pub(super) fn ensure_opens(path: &Path, old: Option<&str>, new: &str) -> anyhow::Result<()> {
    const REFUSAL: &str = "nothing was changed, since Jupyter could not open that; use notebook_edit";
    let old = old.filter(|old| !old.trim().is_empty());
    if Notebook::is_named(path) && old.is_none_or(|old| Notebook::parse(old).is_ok()) {
        ensure!(Notebook::parse(new).context(REFUSAL)?.is_complete() || old.is_some(), REFUSAL);
    }
    Ok(())
}

/// The model has seen its cells, and not what else it holds.
pub(super) fn ensure_replaceable(path: &Path, text: &str) -> anyhow::Result<()> {
    ensure!(
        Notebook::at(path, text).is_none_or(|notebook| notebook.cell_count() == 0),
        "replacing a notebook would lose its kernel, tags and outputs; edit its cells, or use notebook_edit"
    );
    Ok(())
}

/// Adds the plots of the cells that begin on a page.
pub(super) fn add_plots(notebook: &Notebook, page: &mut Output) {
    let lines = page.text.lines().map(|line| line.split_once('|').map_or(line, |(_, text)| text));
    let cells: Vec<_> = lines.filter_map(Notebook::cell_begun_by).collect();
    let (mut shown, mut others) = (Vec::new(), Vec::new());
    for (cell, encoded) in notebook.images().filter(|(cell, _)| cells.contains(cell)) {
        let decode = || Image::new(&BASE64_STANDARD.decode(encoded).ok()?)?.ok();
        let image = (shown.len() < MAX_IMAGES).then(decode).flatten();
        if image.is_some() { &mut shown } else { &mut others }.push(cell.to_string());
        page.images.extend(image);
    }
    for (cells, fate) in [(shown, "follow"), (others, "are left out")] {
        if !cells.is_empty() {
            page.remark(&format!("[The images of these cells {fate}: {}]", cells.join(", ")));
        }
    }
}

pub(super) struct NotebookEdit;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Arguments {
    path: String,
    /// Default: replace.
    #[schemars(extend("aliases" = ["edit_mode"]))]
    action: Option<Action>,
    /// Its number, from 1, or its id. A new cell goes after it, and with 0 or none, first.
    #[schemars(extend("aliases" = ["cell_id"]))]
    cell: Option<String>,
    /// The whole text of the cell.
    #[schemars(extend("aliases" = ["new_source"]))]
    content: Option<String>,
    #[schemars(extend("aliases" = ["cell_type"]))]
    kind: Option<Kind>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    Replace,
    Insert,
    Delete,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Code,
    Markdown,
    Raw,
}

impl Tool for NotebookEdit {
    type Arguments = Arguments;

    const ABOUT: About = About {
        name: "notebook_edit",
        aliases: &[],
        description: "Replace, insert or delete one cell of a Jupyter notebook. An insertion creates a missing notebook.",
        offered: Offered::OnSearch,
    };

    fn effects(&self, arguments: &Arguments, context: &Context) -> anyhow::Result<Vec<Effect>> {
        ensure!(Notebook::is_named(arguments.path.as_ref()), "a notebook's name ends with .ipynb");
        Ok(changing(context, &arguments.path))
    }

    fn subject(&self, arguments: &Arguments) -> String {
        arguments.path.clone()
    }

    async fn run(&self, arguments: Arguments, call: &Call) -> anyhow::Result<Output> {
        let path = call.workspace().resolve(&arguments.path);
        let change = match call.workspace().text(&path)? {
            Some(base) if base.trim().is_empty() && arguments.action == Some(Action::Insert) => {
                let text = arguments.edits_of(Notebook::EMPTY)?.apply(Notebook::EMPTY);
                Change::Edit { edits: EditSet::single(0..base.len(), text), path, base }
            }
            Some(base) => Change::Edit { edits: arguments.edits_of(&base)?, path, base },
            None if arguments.action == Some(Action::Insert) => {
                Change::create(path, arguments.edits_of(Notebook::EMPTY)?.apply(Notebook::EMPTY))
            }
            None => return Err(super::missing(call, &path)),
        };
        commit(call, vec![change]).await
    }
}

impl Arguments {
    fn edits_of(&self, json: &str) -> anyhow::Result<EditSet> {
        let notebook = Notebook::parse(json).with_context(|| format!("{} is no notebook", self.path))?;
        let (cell, count) = (self.cell.as_deref().unwrap_or("0"), notebook.cell_count());
        let number = cell.parse().ok().filter(|number| *number <= count);
        let number = number.or_else(|| notebook.index_of(cell).map(|index| index + 1));
        let kind = self.kind.map(|kind| match kind {
            Kind::Code => CellKind::Code,
            Kind::Markdown => CellKind::Markdown,
            Kind::Raw => CellKind::Raw,
        });
        let source = || self.content.as_deref().context("`content` is missing");
        Ok(match (self.action.unwrap_or(Action::Replace), number) {
            (Action::Insert, Some(number)) => notebook.insert(number, kind.unwrap_or(CellKind::Code), source()?),
            (Action::Replace, Some(number @ 1..)) => notebook.replace(number - 1, kind, source()?),
            (Action::Delete, Some(number @ 1..)) => notebook.remove(number - 1),
            _ => bail!("there is no cell `{cell}`; the cells are 1 to {count}"),
        })
    }
}
