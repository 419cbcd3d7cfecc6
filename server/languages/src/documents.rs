//! Keeps a server's idea of the project in step with the workspace, just before it is asked something.

use std::{
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
    sync::Arc,
};

use lsp_types::Url;
use pairls_workspace::{Watcher, Workspace, disk::Stamp};
use serde_json::{Value, json};

/// The least recently used are closed beyond this, unless they are unsaved.
const MAX_OPEN: usize = 40;

pub(crate) struct Documents {
    workspace: Arc<Workspace>,
    /// Extensions, each with LSP's name for its language.
    languages: Vec<(String, String)>,
    watcher: Watcher,
    /// `None` before the first scan.
    on_disk: Option<HashMap<PathBuf, Stamp>>,
    /// The most recently used last.
    open: Vec<Document>,
    last_version: i32,
}

struct Document {
    path: PathBuf,
    /// As the server has it.
    text: Option<String>,
    is_saved: bool,
}

/// A notification to send.
pub(crate) struct News {
    pub(crate) method: &'static str,
    pub(crate) params: Value,
    /// The document and version that it gives a new text to.
    pub(crate) version: Option<(PathBuf, i32)>,
}

pub(crate) fn uri(path: &Path) -> Value {
    Url::from_file_path(path).map_or(Value::Null, |uri| uri.as_str().into())
}

impl Documents {
    pub(crate) fn new(workspace: Arc<Workspace>, languages: Vec<(String, String)>, scratch: &Path) -> Self {
        let watcher = Watcher::new(Arc::clone(&workspace), scratch);
        Self { workspace, languages, watcher, on_disk: None, open: Vec::new(), last_version: 0 }
    }

    pub(crate) fn open_paths(&self) -> Vec<PathBuf> {
        self.open.iter().map(|document| document.path.clone()).collect()
    }

    /// What the server must be told, with `wanted` open. It blocks.
    pub(crate) fn catch_up(&mut self, wanted: Option<&Path>) -> Vec<News> {
        let mut news: Vec<_> = self.changes_on_disk().into_iter().collect();
        let mut unsaved = self.workspace.buffers().paths();
        unsaved.retain(|path| self.language_of(path).is_some() && self.workspace.buffers().is_unsaved(path));
        for path in unsaved.iter().map(PathBuf::as_path).chain(wanted) {
            let known = self.open.extract_if(.., |document| document.path == path).next();
            self.open.push(known.unwrap_or_else(|| Document { path: path.to_owned(), text: None, is_saved: false }));
        }
        let surplus = self.open.len().saturating_sub(MAX_OPEN.max(unsaved.len() + 1));
        for (at, mut document) in std::mem::take(&mut self.open).into_iter().enumerate() {
            let text = self.workspace.text(&document.path).ok().flatten().filter(|_| at >= surplus);
            let is_saved = !unsaved.contains(&document.path);
            // It may depend on what has changed, and a new version makes the server report on it afresh.
            let is_affected = !news.is_empty() && Some(document.path.as_path()) == wanted;
            news.extend(self.update(&mut document, text, is_saved, is_affected));
            self.open.extend(document.text.is_some().then_some(document));
        }
        news
    }

    fn update(
        &mut self,
        document: &mut Document,
        text: Option<String>,
        is_saved: bool,
        is_affected: bool,
    ) -> Vec<News> {
        let (uri, version) = (uri(&document.path), self.last_version + 1);
        let about = |method| News { method, params: json!({ "textDocument": { "uri": uri } }), version: None };
        let renewed = |method, params| News { method, params, version: Some((document.path.clone(), version)) };
        let mut news = match (&document.text, &text) {
            (None, Some(text)) => {
                let item = json!({ "uri": uri, "version": version, "languageId": self.language_of(&document.path), "text": text });
                vec![renewed("textDocument/didOpen", json!({ "textDocument": item }))]
            }
            (Some(old), Some(text)) if old != text || is_affected => {
                let params =
                    json!({ "textDocument": { "uri": uri, "version": version }, "contentChanges": [{ "text": text }] });
                vec![renewed("textDocument/didChange", params)]
            }
            (Some(_), None) => vec![about("textDocument/didClose")],
            _ => Vec::new(),
        };
        // Some servers run the compiler only on a save.
        if is_saved && text.is_some() && document.text.is_some() && (!document.is_saved || !news.is_empty()) {
            news.push(about("textDocument/didSave"));
        }
        (document.text, document.is_saved, self.last_version) = (text, is_saved, version);
        news
    }

    fn changes_on_disk(&mut self) -> Option<News> {
        let (scan, is_first) = (self.watcher.scan(), self.on_disk.is_none());
        let known = self.on_disk.get_or_insert_default();
        let places: HashSet<_> = scan.places.iter().map(PathBuf::as_path).collect();
        let is_covered =
            |path: &PathBuf, _: &mut Stamp| !places.is_empty() && path.ancestors().any(|above| places.contains(above));
        let mut before: HashMap<_, _> = known.extract_if(is_covered).collect();
        let (created, changed, deleted) = (1, 2, 3);
        let mut changes = Vec::new();
        for found in scan.found.into_iter().filter(|found| found.metadata.is_file() && !found.is_ignored) {
            let (old, new) = (before.remove(&found.path), Stamp::from(&found.metadata));
            if !is_first && old != Some(new) {
                changes.push(json!({ "uri": uri(&found.path), "type": if old.is_some() { changed } else { created } }));
            }
            known.insert(found.path, new);
        }
        changes.extend(before.keys().map(|path| json!({ "uri": uri(path), "type": deleted })));
        (!changes.is_empty()).then(|| News {
            method: "workspace/didChangeWatchedFiles",
            params: json!({ "changes": changes }),
            version: None,
        })
    }

    fn language_of(&self, path: &Path) -> Option<&str> {
        let extension = path.extension()?;
        self.languages.iter().find(|(known, _)| extension == known.as_str()).map(|(_, language)| language.as_str())
    }
}
