//! Other language servers' knowledge, borrowed through the editor's plugin.

use std::{path::Path, time::Duration};

use anyhow::Context;
use async_trait::async_trait;
use lsp_types::Url;
use pairls_languages::{ENCODINGS, knowledge, method_of, path_of, unit_named};
use pairls_protocol::editor::{AskLanguageServer, Diagnostic, GetDiagnostics, LanguageAnswer};
use pairls_text::{Rope, Unit};
use pairls_workspace::{Knowledge, Languages, Problem, Query, Workspace};

use crate::editor::LspEditor;

#[async_trait]
impl Languages for LspEditor {
    fn checks(&self, path: &Path) -> bool {
        self.abilities.closed_files || self.documents.buffers().snapshot(path).is_some()
    }

    /// It is short, since a server that has nothing new to say may stay silent.
    fn patience(&self) -> Duration {
        Duration::from_secs(5)
    }

    async fn problems(&self, path: Option<&Path>, wait: Option<Duration>) -> anyhow::Result<Option<Vec<Problem>>> {
        let uri = path
            .map(|path| self.documents.uri(path).context("the editor has no name for that file"))
            .transpose()?
            .map(String::from);
        let wait_ms = wait.unwrap_or_default().as_millis() as u64;
        let problem = |Diagnostic { uri, line, is_error, message }| {
            Some(Problem { path: path_of(&Url::parse(&uri).ok()?)?, line, is_error, message })
        };
        let reported = self.ask_plugin(GetDiagnostics { uri, wait_ms }).await.flatten();
        Ok(reported.map(|all| all.into_iter().filter_map(problem).collect()))
    }

    async fn ask(
        &self,
        workspace: &Workspace,
        path: &Path,
        offset: usize,
        query: Query,
    ) -> anyhow::Result<Option<Knowledge>> {
        let text = Rope::from(workspace.text(path)?.unwrap_or_default());
        let request = AskLanguageServer {
            method: method_of(&query).to_owned(),
            uri: self.documents.uri(path).context("the editor has no name for that file")?.into(),
            line: Unit::Utf8.position(&text, offset).line,
            character: ENCODINGS.map(|(name, unit)| (name.to_owned(), unit.position(&text, offset).column)).into(),
            new_name: if let Query::Rename(name) = &query { Some(name.clone()) } else { None },
        };
        let Some(Some(LanguageAnswer { encoding, result })) = self.ask_plugin(request).await else { return Ok(None) };
        knowledge(workspace, &query, result, unit_named(&encoding)).map(Some)
    }
}
