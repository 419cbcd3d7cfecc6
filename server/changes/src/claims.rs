//! The files that a change is on its way to. An editor can take seconds over one, and must hold up no other.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    sync::Arc,
};

use pairls_text::Change;
use tokio::sync::watch;

#[derive(Clone, Default)]
pub(crate) struct Claims(Arc<watch::Sender<BTreeSet<PathBuf>>>);

/// While it is held, nothing else of this process changes these paths, and their marks do not follow their text. That
/// keeps the change from being taken for the user's typing.
pub(crate) struct Claim {
    claims: Claims,
    paths: BTreeSet<PathBuf>,
}

impl Claims {
    pub(crate) async fn for_changes<'a>(&self, changes: impl IntoIterator<Item = &'a Change>) -> Claim {
        self.claim(changes.into_iter().flat_map(Change::paths).map(PathBuf::from).collect()).await
    }

    /// Waits until none of them is in or around a path that is claimed.
    pub(crate) async fn claim(&self, paths: BTreeSet<PathBuf>) -> Claim {
        let mut released = self.0.subscribe();
        loop {
            let mut is_ours = false;
            self.0.send_if_modified(|claimed| {
                is_ours = !paths.iter().any(|path| overlaps(claimed, path));
                claimed.extend(paths.iter().filter(|_| is_ours).cloned());
                false
            });
            if is_ours {
                return Claim { claims: self.clone(), paths };
            }
            let _ = released.changed().await;
        }
    }

    pub(crate) fn has(&self, path: &Path) -> bool {
        overlaps(&self.0.borrow(), path)
    }
}

impl Claim {
    pub(crate) fn has(&self, path: &Path) -> bool {
        overlaps(&self.paths, path)
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.claims.0.send_modify(|claimed| claimed.retain(|path| !self.paths.contains(path)));
    }
}

fn overlaps(paths: &BTreeSet<PathBuf>, path: &Path) -> bool {
    !paths.is_empty()
        && (path.ancestors().any(|place| paths.contains(place))
            || paths.range(path.to_owned()..).next().is_some_and(|next| next.starts_with(path)))
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn only_a_change_in_or_around_a_claimed_path_waits() {
        let claims = Claims::default();
        let is_free = async |path: &str| {
            tokio::time::timeout(Duration::from_secs(1), claims.claim([path.into()].into())).await.is_ok()
        };
        let held = claims.claim(["/a/b".into()].into()).await;
        assert_eq!([is_free("/a").await, is_free("/a/b/c").await, is_free("/a/bc").await], [false, false, true]);
        drop(held);
        assert!(is_free("/a").await);
    }
}
