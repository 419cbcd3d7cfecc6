//! Keeps the editor's picture of the hunks current: as they are for a plugin, and as diagnostics for a plain editor.

use std::{collections::HashMap, path::PathBuf, sync::Arc, time::Duration};

use lsp_types::notification::Notification;
use pairls_agent::Engine;
use pairls_protocol::{changes::Hunk, editor::HunksChanged};

use crate::{editor::LspEditor, plain};

/// How long marks may lag behind typing.
const TYPING_PAUSE: Duration = Duration::from_millis(30);

enum HunksNotification {}

impl Notification for HunksNotification {
    type Params = HunksChanged;
    const METHOD: &str = "pairls/hunks";
}

/// Publishes each file's hunks whenever they have changed or moved.
pub(crate) async fn publish(engine: Engine, editor: Arc<LspEditor>) {
    let (changes, buffers) = (engine.changes(), editor.documents.buffers());
    let (mut decided, mut typed) = (changes.watch(), buffers.watch());
    let (mut published, mut only_open) = (HashMap::<PathBuf, Vec<Hunk>>::new(), None::<Vec<PathBuf>>);
    let mut open = Vec::new();
    loop {
        let hunks = match &only_open {
            Some(paths) => changes.hunks_in(paths).await,
            None => changes.hunks().await.unwrap_or_default(),
        };
        let looked_at = published.keys().filter(|path| only_open.as_ref().is_none_or(|open| open.contains(path)));
        let mut fresh: HashMap<_, Vec<_>> = looked_at.map(|path| (path.clone(), Vec::new())).collect();
        for hunk in hunks {
            fresh.entry(hunk.path.clone()).or_default().push(hunk);
        }
        // A buffer that Neovim has renamed keeps its old marks until it is told those of its new name.
        let (was_open, is_marking) = (std::mem::replace(&mut open, buffers.paths()), !published.is_empty());
        // The chat file's diagnostics are the open prompts, which an empty list from here would wipe.
        let is_new_code = |path: &&PathBuf| !was_open.contains(path) && !engine.workspace().is_private(path);
        for path in open.iter().filter(|path| is_marking && is_new_code(path)) {
            published.remove(path);
            fresh.entry(path.clone()).or_default();
        }
        for (path, hunks) in fresh {
            let Some(uri) = editor.documents.uri(&path).filter(|_| published.get(&path) != Some(&hunks)) else {
                continue;
            };
            if editor.abilities.panel {
                editor
                    .client
                    .send_notification::<HunksNotification>(HunksChanged { uri: uri.into(), hunks: hunks.clone() })
                    .await;
            } else {
                let diagnostics = hunks.iter().map(|hunk| plain::diagnostic(hunk, &editor.documents)).collect();
                editor.client.publish_diagnostics(uri, diagnostics, None).await;
            }
            published.insert(path, hunks);
        }
        published.retain(|_, hunks| !hunks.is_empty());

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
