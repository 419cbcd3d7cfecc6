//! Slash commands and mentions, completed in the chat file's draft.

use lsp_types::{CompletionItem, CompletionItemKind, CompletionList, TextDocumentPositionParams, TextEdit};
use pairls_protocol::request::{Complete, Completion, CompletionKind, Completions};

use super::Plain;

impl Plain {
    pub(crate) async fn complete(&self, at: &TextDocumentPositionParams) -> Option<CompletionList> {
        let documents = &self.editor.documents;
        let path = documents.open_path(&at.text_document.uri).filter(|path| self.file.is_at(path))?;
        let buffer = documents.buffers().snapshot(&path)?.text;
        let cursor = documents.offset(&buffer, at.position);
        let request = Complete { session: self.shown()?, text: buffer.byte_slice(..cursor).to_string() };
        let Completions { word, items } = self.engine.request(request).await.ok()?;
        let range = documents.range(&buffer, &(cursor - word.len()..cursor));
        let item = |(rank, Completion { text, detail, kind })| CompletionItem {
            kind: Some(match kind {
                CompletionKind::Command => CompletionItemKind::KEYWORD,
                CompletionKind::File => CompletionItemKind::FILE,
                CompletionKind::Symbol => CompletionItemKind::REFERENCE,
            }),
            sort_text: Some(format!("{rank:04}")),
            text_edit: Some(TextEdit::new(range, text.clone()).into()),
            ..CompletionItem::new_simple(text, detail)
        };
        // The list is only the best few, so it must be asked for again at each key.
        Some(CompletionList { is_incomplete: true, items: items.into_iter().enumerate().map(item).collect() })
    }
}
