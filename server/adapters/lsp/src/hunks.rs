//! Keeps the editor's picture of hunks and findings current. Both are diagnostics, except that a plugin draws hunks itself.

use std::{collections::HashMap, path::PathBuf, sync::Arc, time::Duration};

use lsp_types::notification::Notification;
use pairls_agent::Engine;
use pairls_protocol::{changes::Hunk, editor::HunksChanged, findings::Finding};

use crate::{editor::LspEditor, plain};

/// How long marks may lag behind typing.
const TYPING_PAUSE: Duration = Duration::from_millis(30);

enum HunksNotification {}

impl Notification for HunksNotification {
    type Params = HunksChanged;
    const METHOD: &str = "pairls/hunks";
}

/// What one file has.
#[derive(Default, PartialEq)]
struct Marks {
    hunks: Vec<Hunk>,
    findings: Vec<Finding>,
}

/// Publishes each file's marks whenever they have changed or moved.
pub(crate) async fn publish(engine: Engine, editor: Arc<LspEditor>) {
    let (changes, buffers) = (engine.changes(), editor.documents.buffers());
    let (mut decided, mut typed) = (changes.watch(), buffers.watch());
    let (mut published, mut only_open) = (HashMap::<PathBuf, Marks>::new(), None::<Vec<PathBuf>>);
    let mut open = Vec::new();
    loop {
        let hunks = match &only_open {
            Some(paths) => changes.hunks_in(paths).await,
            None => changes.hunks().await.unwrap_or_else(|error| {
                tracing::warn!("the hunks could not be read, so their marks stay as they are: {error:#}");
                published.values().flat_map(|marks| marks.hunks.clone()).collect()
            }),
        };
        let is_looked_at = |path: &PathBuf| only_open.as_ref().is_none_or(|open| open.contains(path));
        let mut fresh: HashMap<_, _> =
            published.keys().filter(|path| is_looked_at(path)).map(|path| (path.clone(), Marks::default())).collect();
        for hunk in hunks {
            fresh.entry(hunk.path.clone()).or_default().hunks.push(hunk);
        }
        for finding in changes.findings().into_iter().filter(|finding| is_looked_at(&finding.path)) {
            fresh.entry(finding.path.clone()).or_default().findings.push(finding);
        }
        // A buffer that Neovim has renamed keeps its old marks until it is told those of its new name.
        let (was_open, is_marking) = (std::mem::replace(&mut open, buffers.paths()), !published.is_empty());
        // The chat file's diagnostics are the open prompts, which an empty list from here would wipe.
        let is_new_code = |path: &&PathBuf| !was_open.contains(path) && !engine.workspace().is_private(path);
        for path in open.iter().filter(|path| is_marking && is_new_code(path)) {
            published.remove(path);
            fresh.entry(path.clone()).or_default();
        }
        for (path, marks) in fresh {
            let Some(uri) = editor.documents.uri(&path).filter(|_| published.get(&path) != Some(&marks)) else {
                continue;
            };
            let had_findings = published.get(&path).is_some_and(|earlier| !earlier.findings.is_empty());
            let mut diagnostics: Vec<_> =
                marks.findings.iter().map(|finding| crate::findings::diagnostic(finding, &editor.documents)).collect();
            if editor.abilities.panel {
                let changed = HunksChanged { uri: uri.to_string(), hunks: marks.hunks.clone() };
                editor.client.send_notification::<HunksNotification>(changed).await;
            } else {
                diagnostics.splice(..0, marks.hunks.iter().map(|hunk| plain::diagnostic(hunk, &editor.documents)));
            }
            if !editor.abilities.panel || had_findings || !diagnostics.is_empty() {
                editor.client.publish_diagnostics(uri, diagnostics, None).await;
            }
            published.insert(path, marks);
        }
        published.retain(|_, marks| *marks != Marks::default());

        only_open = tokio::select! {
            biased;
            _ = decided.changed() => None,
            _ = typed.changed() => {
                tokio::time::sleep(TYPING_PAUSE).await;
                // A file that is opened or closed may have been changed by another process.
                let now = buffers.paths();
                (now.len() == open.len() && open.iter().all(|path| now.contains(path))).then_some(now)
            }
        };
    }
}
