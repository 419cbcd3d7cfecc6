//! The editor's documents: URIs to paths, positions to offsets, and back in the editor's own spelling.

use std::{
    collections::HashMap,
    ops::Range,
    path::{Path, PathBuf},
    sync::Arc,
};

use lsp_types::{
    ClientCapabilities, DidChangeTextDocumentParams, DidCloseTextDocumentParams, DidOpenTextDocumentParams,
    DidSaveTextDocumentParams, PositionEncodingKind, Url,
};
use pairls_languages::named_path;
use pairls_text::{Position, Rope, Unit};
use pairls_workspace::{Buffers, TextChange, resolve};
use parking_lot::Mutex;

pub(crate) struct Documents {
    unit: Unit,
    buffers: Arc<Buffers>,
    /// By the path that the editor names, which may lead through links.
    open: Mutex<HashMap<PathBuf, Spelling>>,
    roots: Mutex<Vec<Spelling>>,
}

struct Spelling {
    resolved: PathBuf,
    uri: Url,
}

impl Documents {
    pub(crate) fn new(capabilities: &ClientCapabilities) -> Self {
        let offered = capabilities.general.as_ref().and_then(|general| general.position_encodings.as_ref());
        let unit =
            if offered.is_some_and(|all| all.contains(&PositionEncodingKind::UTF8)) { Unit::Utf8 } else { Unit::Utf16 };
        Self { unit, buffers: Arc::default(), open: Mutex::default(), roots: Mutex::default() }
    }

    pub(crate) fn buffers(&self) -> &Arc<Buffers> {
        &self.buffers
    }

    pub(crate) fn encoding(&self) -> PositionEncodingKind {
        if self.unit == Unit::Utf8 { PositionEncodingKind::UTF8 } else { PositionEncodingKind::UTF16 }
    }

    pub(crate) fn add_root(&self, uri: &Url) -> Option<PathBuf> {
        let resolved = resolve(&named_path(uri)?);
        self.roots.lock().push(Spelling { resolved: resolved.clone(), uri: uri.clone() });
        Some(resolved)
    }

    pub(crate) fn open(&self, DidOpenTextDocumentParams { text_document: document }: DidOpenTextDocumentParams) {
        let Some(named) = named_path(&document.uri) else { return };
        let (resolved, mut open) = (resolve(&named), self.open.lock());
        // A second buffer on the same file, through a link, has its own text and versions. Only the first is followed.
        if !open.iter().any(|(other, spelling)| spelling.resolved == resolved && *other != named) {
            self.buffers.open(&resolved, document.version, &document.text);
            open.insert(named, Spelling { resolved, uri: document.uri });
        }
    }

    pub(crate) fn change(&self, params: &DidChangeTextDocumentParams) {
        let changes = params.content_changes.iter().map(|change| TextChange {
            range: change.range.map(|range| position(range.start)..position(range.end)),
            text: &change.text,
        });
        if let Some(path) = self.open_path(&params.text_document.uri) {
            self.buffers.change(&path, params.text_document.version, self.unit, changes);
        }
    }

    pub(crate) fn save(&self, params: &DidSaveTextDocumentParams) {
        if let Some(path) = self.open_path(&params.text_document.uri) {
            self.buffers.saved(&path);
        }
    }

    pub(crate) fn close(&self, params: &DidCloseTextDocumentParams) {
        if let Some(spelling) = named_path(&params.text_document.uri).and_then(|named| self.open.lock().remove(&named))
        {
            self.buffers.close(&spelling.resolved);
        }
    }

    pub(crate) fn open_path(&self, uri: &Url) -> Option<PathBuf> {
        Some(self.open.lock().get(&named_path(uri)?)?.resolved.clone())
    }

    /// The URI that the editor knows a file by, or would.
    pub(crate) fn uri(&self, path: &Path) -> Option<Url> {
        let as_opened = self.open.lock().values().find(|open| open.resolved == path).map(|open| open.uri.clone());
        let under_root = |root: &Spelling| {
            let (relative, mut uri) = (path.strip_prefix(&root.resolved).ok()?, root.uri.clone());
            uri.path_segments_mut().ok()?.pop_if_empty().extend(relative.iter().map(|part| part.to_string_lossy()));
            Some(uri)
        };
        as_opened.or_else(|| self.roots.lock().iter().find_map(under_root)).or_else(|| Url::from_file_path(path).ok())
    }

    pub(crate) fn offset(&self, text: &Rope, at: lsp_types::Position) -> usize {
        self.unit.offset(text, position(at))
    }

    pub(crate) fn line_end(&self, text: &Rope, line: u32) -> lsp_types::Position {
        let offset = self.unit.offset(text, Position { line: line as usize, column: usize::MAX });
        self.range(text, &(offset..offset)).end
    }

    pub(crate) fn range(&self, text: &Rope, range: &Range<usize>) -> lsp_types::Range {
        let [start, end] = [range.start, range.end].map(|offset| {
            let Position { line, column } = self.unit.position(text, offset);
            lsp_types::Position::new(line as u32, column as u32)
        });
        lsp_types::Range { start, end }
    }
}

fn position(position: lsp_types::Position) -> Position {
    Position { line: position.line as usize, column: position.character as usize }
}
