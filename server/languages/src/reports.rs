//! What a server says unasked: its diagnostics, and whether it is busy.

use std::{
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
};

use lsp_types::{Diagnostic, DiagnosticSeverity, PublishDiagnosticsParams};
use pairls_workspace::Problem;
use serde_json::Value;

use crate::{
    path_of,
    pulling::{self, Pulling},
};

#[derive(Default)]
pub(crate) struct Reports {
    pub(crate) problems: HashMap<PathBuf, Vec<Problem>>,
    /// The documents whose present version has not been reported on.
    pub(crate) awaited: HashMap<PathBuf, i32>,
    /// How it can be asked, if it can.
    pub(crate) pulling: Option<Pulling>,
    /// The tokens of work in progress.
    pub(crate) work: HashSet<String>,
}

impl Reports {
    pub(crate) fn hear(&mut self, method: &str, params: &Value) {
        let (token, is_working) = match method {
            "textDocument/publishDiagnostics" => {
                serde_json::from_value(params.clone()).into_iter().for_each(|params| self.note_problems(params));
                return;
            }
            "client/registerCapability" => {
                let mut registrations = params["registrations"].as_array().into_iter().flatten();
                if registrations.any(|registration| registration["method"] == pulling::METHOD) {
                    self.pulling = Some(Pulling::Standard);
                }
                return;
            }
            "$/progress" => (params["token"].to_string(), params["value"]["kind"] != "end"),
            // rust-analyzer pauses between its stages, and says so here.
            "experimental/serverStatus" => (String::new(), params["quiescent"] == false),
            _ => return,
        };
        let _ = if is_working { self.work.insert(token) } else { self.work.remove(&token) };
    }

    fn note_problems(&mut self, PublishDiagnosticsParams { uri, diagnostics, version }: PublishDiagnosticsParams) {
        let Some(path) = path_of(&uri) else { return };
        if version.zip(self.awaited.get(&path)).is_some_and(|(version, awaited)| version < *awaited) {
            return;
        }
        self.problems.insert(path.clone(), serious(&path, diagnostics));
        self.awaited.remove(&path);
    }
}

/// The errors and warnings.
pub(crate) fn serious(path: &Path, diagnostics: Vec<Diagnostic>) -> Vec<Problem> {
    let problem = |diagnostic: Diagnostic| {
        let severity = diagnostic.severity.unwrap_or(DiagnosticSeverity::ERROR);
        let (line, is_error) = (diagnostic.range.start.line as usize + 1, severity == DiagnosticSeverity::ERROR);
        let problem = Problem { path: path.to_owned(), line, is_error, message: diagnostic.message };
        (is_error || severity == DiagnosticSeverity::WARNING).then_some(problem)
    };
    diagnostics.into_iter().filter_map(problem).collect()
}
