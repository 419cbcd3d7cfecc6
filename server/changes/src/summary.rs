//! What some turns have changed, all together, whether or not it has been reviewed.

use std::path::PathBuf;

use pairls_protocol::{SessionId, changes::Fate};
use pairls_text::{Change, Node};

use crate::{
    Changes,
    checkpoints::{Standing, is_of_folder},
    plan::{net, text_of},
};

pub struct FileChange {
    pub path: PathBuf,
    pub fate: Option<Fate>,
    /// Before and after. `None` if it is no text, or was only moved.
    pub texts: Option<[String; 2]>,
}

impl From<Change> for FileChange {
    fn from(change: Change) -> Self {
        let (path, fate) = (change.path().to_owned(), fate_of(&change));
        let text = |node: Option<Node>| node.map_or(Some(String::new()), |node| text_of(Some(&node)));
        let texts = match change {
            Change::Edit { base, edits, .. } => Some([base.clone(), edits.apply(&base)]),
            Change::Swap { old, new, .. } => text(old).zip(text(new)).map(Into::into),
            Change::Move { .. } => None,
        };
        Self { path, fate, texts }
    }
}

pub(crate) fn fate_of(change: &Change) -> Option<Fate> {
    match change {
        Change::Move { .. } => Some(Fate::Moved),
        Change::Swap { old: None, .. } => Some(Fate::Created),
        Change::Swap { new: None, .. } => Some(Fate::Deleted),
        Change::Swap { .. } | Change::Edit { .. } => None,
    }
}

impl Changes {
    /// `turns` are in order. A file comes twice if someone else changed it between two of its changes.
    pub async fn summary(&self, session: &SessionId, turns: &[u64]) -> anyhow::Result<Vec<FileChange>> {
        let mut changes = Vec::new();
        for &turn in turns {
            changes.extend(self.load(session, turn, Standing::Done).await?.changes);
        }
        changes.retain(|change| !is_of_folder(change));
        let mut files: Vec<_> = net(&changes).into_iter().map(FileChange::from).collect();
        files.sort_by(|one, other| one.path.cmp(&other.path));
        Ok(files)
    }
}
