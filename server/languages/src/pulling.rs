//! Asking a server for a file's problems. Unlike waiting for its report, that tells a clean file from an unchecked one.

use std::path::Path;

use lsp_types::Diagnostic;
use pairls_workspace::Problem;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{documents::uri, link::Link, reports::serious};

pub(crate) const METHOD: &str = "textDocument/diagnostic";
/// typescript-language-server lacks that method, and passes requests on to the compiler instead.
const TYPESCRIPT: &str = "typescript.tsserverRequest";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Pulling {
    Standard,
    TypeScript,
}

impl Pulling {
    pub(crate) fn offered_in(capabilities: &Value) -> Option<Self> {
        let commands = capabilities["executeCommandProvider"]["commands"].as_array();
        match capabilities["diagnosticProvider"].is_object() {
            true => Some(Self::Standard),
            false => commands?.contains(&TYPESCRIPT.into()).then_some(Self::TypeScript),
        }
    }

    pub(crate) async fn problems(self, link: &Link, path: &Path) -> anyhow::Result<Vec<Problem>> {
        if self == Self::Standard {
            let answer = link.request(METHOD, &json!({ "textDocument": { "uri": uri(path) } })).await?;
            return Ok(serious(path, Vec::<Diagnostic>::deserialize(&answer["items"])?));
        }
        let mut problems = Vec::new();
        for kind in ["syntacticDiagnosticsSync", "semanticDiagnosticsSync"] {
            let command = json!({ "command": TYPESCRIPT, "arguments": [kind, { "file": uri(path) }, {}] });
            let answer = link.request("workspace/executeCommand", &command).await?;
            let found = answer["body"].as_array().ok_or_else(|| anyhow::anyhow!("the compiler gave no answer"))?;
            problems.extend(found.iter().filter(|found| found["category"] != "suggestion").map(|found| Problem {
                path: path.to_owned(),
                line: found["start"]["line"].as_u64().unwrap_or(1) as usize,
                is_error: found["category"] == "error",
                message: found["text"].as_str().unwrap_or_default().to_owned(),
            }));
        }
        Ok(problems)
    }
}
