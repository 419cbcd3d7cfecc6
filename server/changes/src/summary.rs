//! What some turns have changed, all together, whether or not it has been reviewed.

use std::path::PathBuf;

use pairls_protocol::SessionId;
use pairls_text::{Change, Node, unified_diff};

use crate::{
    Changes,
    checkpoints::{Standing, is_of_folder},
    plan::{net, text_of},
};

pub struct FileChange {
    pub path: PathBuf,
    /// Such as `created`. It is empty for an edit.
    pub fate: String,
    /// Empty unless it is text.
    pub diff: String,
}

impl Changes {
    /// `turns` are in order. A file comes twice if someone else changed it between two of its changes.
    pub async fn summary(&self, session: &SessionId, turns: &[u64]) -> anyhow::Result<Vec<FileChange>> {
        let mut changes = Vec::new();
        for &turn in turns {
            changes.extend(self.load(session, turn, Standing::Done).await?.changes);
        }
        changes.retain(|change| !is_of_folder(change));
        let summed = |change: Change| {
            let (fate, diff) = match &change {
                Change::Edit { base, edits, .. } => (String::new(), unified_diff(base, &edits.apply(base), 3)),
                Change::Move { from, .. } => (format!("moved from {}", self.workspace.show(from)), String::new()),
                Change::Swap { old, new, .. } => {
                    let text =
                        |node: &Option<Node>| node.as_ref().map_or(Some(String::new()), |node| text_of(Some(node)));
                    let diff = text(old).zip(text(new)).map(|(old, new)| unified_diff(&old, &new, 3));
                    let fate = match (old, new, &diff) {
                        (None, ..) => "created",
                        (_, None, _) => "deleted",
                        (.., None) => "not text",
                        _ => "",
                    };
                    (fate.to_owned(), diff.unwrap_or_default())
                }
            };
            FileChange { path: change.path().to_owned(), fate, diff }
        };
        let mut files: Vec<_> = net(&changes).into_iter().map(summed).collect();
        files.sort_by(|one, other| one.path.cmp(&other.path));
        Ok(files)
    }
}
