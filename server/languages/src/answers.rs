//! A language server's answers, in the workspace's terms.

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::{Context, bail};
use lsp_types::{
    DocumentChangeOperation, DocumentChanges, GotoDefinitionResponse, Hover, HoverContents, MarkedString, OneOf,
    TextDocumentEdit, TextEdit, WorkspaceEdit,
};
use pairls_text::{Edit, EditSet, Position, Rope, Unit};
use pairls_workspace::{Knowledge, Query, Workspace};
use serde_json::{Value, from_value};

use crate::path_of;

pub const ENCODINGS: [(&str, Unit); 3] = [("utf-8", Unit::Utf8), ("utf-16", Unit::Utf16), ("utf-32", Unit::Utf32)];

pub fn unit_named(encoding: &str) -> Unit {
    ENCODINGS.iter().find(|(name, _)| *name == encoding).map_or(Unit::Utf16, |(_, unit)| *unit)
}

pub fn method_of(query: &Query) -> &'static str {
    match query {
        Query::Definition => "textDocument/definition",
        Query::References => "textDocument/references",
        Query::Hover => "textDocument/hover",
        Query::Rename(_) => "textDocument/rename",
    }
}

/// `unit` is what the server counts columns in.
pub fn knowledge(workspace: &Workspace, query: &Query, result: Value, unit: Unit) -> anyhow::Result<Knowledge> {
    let unreadable = "the language server's answer is not what LSP defines";
    Ok(match query {
        Query::Definition | Query::References => Knowledge::Places(places(from_value(result).context(unreadable)?)),
        Query::Hover => Knowledge::Text(
            from_value::<Option<Hover>>(result).context(unreadable)?.map(hover_text).unwrap_or_default(),
        ),
        Query::Rename(_) => {
            let edit = from_value::<Option<WorkspaceEdit>>(result).context(unreadable)?.unwrap_or_default();
            let files = by_file(edit)?.into_iter().map(|(path, edits)| fitted(workspace, path, edits, unit));
            Knowledge::Edits(files.collect::<anyhow::Result<_>>()?)
        }
    })
}

fn places(response: Option<GotoDefinitionResponse>) -> Vec<(PathBuf, usize)> {
    let ranges: Vec<_> = match response {
        None => Vec::new(),
        Some(GotoDefinitionResponse::Scalar(location)) => vec![(location.uri, location.range)],
        Some(GotoDefinitionResponse::Array(all)) => {
            all.into_iter().map(|location| (location.uri, location.range)).collect()
        }
        Some(GotoDefinitionResponse::Link(all)) => {
            all.into_iter().map(|link| (link.target_uri, link.target_selection_range)).collect()
        }
    };
    ranges.iter().filter_map(|(uri, range)| Some((path_of(uri)?, range.start.line as usize + 1))).collect()
}

fn hover_text(hover: Hover) -> String {
    let text = |marked| match marked {
        MarkedString::String(text) => text,
        MarkedString::LanguageString(code) => code.value,
    };
    match hover.contents {
        HoverContents::Scalar(marked) => text(marked),
        HoverContents::Array(all) => all.into_iter().map(text).collect::<Vec<_>>().join("\n\n"),
        HoverContents::Markup(markup) => markup.value,
    }
}

fn by_file(edit: WorkspaceEdit) -> anyhow::Result<BTreeMap<PathBuf, Vec<TextEdit>>> {
    let of_document = |TextDocumentEdit { text_document, edits }| {
        let plain = |edit| match edit {
            OneOf::Left(edit) => edit,
            OneOf::Right(lsp_types::AnnotatedTextEdit { text_edit, .. }) => text_edit,
        };
        (text_document.uri, edits.into_iter().map(plain).collect::<Vec<_>>())
    };
    let of_operation = |operation| match operation {
        DocumentChangeOperation::Edit(edit) => Ok(of_document(edit)),
        DocumentChangeOperation::Op(_) => {
            bail!("this rename would also move or create files; do it with the other tools")
        }
    };
    let documents: Vec<_> = match edit.document_changes {
        Some(DocumentChanges::Edits(all)) => all.into_iter().map(of_document).collect(),
        Some(DocumentChanges::Operations(all)) => all.into_iter().map(of_operation).collect::<anyhow::Result<_>>()?,
        None => edit.changes.into_iter().flatten().collect(),
    };
    let mut files = BTreeMap::<_, Vec<_>>::new();
    for (uri, edits) in documents {
        files
            .entry(path_of(&uri).with_context(|| format!("this rename would change {uri}, which is no file"))?)
            .or_default()
            .extend(edits);
    }
    Ok(files)
}

fn fitted(
    workspace: &Workspace,
    path: PathBuf,
    edits: Vec<TextEdit>,
    unit: Unit,
) -> anyhow::Result<(PathBuf, String, EditSet)> {
    let base = workspace.text(&path)?.unwrap_or_default();
    let text = Rope::from(base.as_str());
    let edit = |TextEdit { range, new_text }| {
        let [start, end] = [range.start, range.end]
            .map(|at| unit.offset(&text, Position { line: at.line as usize, column: at.character as usize }));
        Edit::new(start.min(end)..end, new_text)
    };
    let edits =
        EditSet::new(edits.into_iter().map(edit).collect()).ok().context("the language server's edits overlap")?;
    Ok((path, base, edits))
}
