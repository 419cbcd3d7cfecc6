//! A chat that works in a copy of the project, until it leaves that for good.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use pairls_changes::Changes;

use crate::session::Session;

pub(crate) struct OwnCopy {
    pub(super) changes: Arc<Changes>,
    is_left: AtomicBool,
}

impl OwnCopy {
    pub(crate) fn new(changes: Changes) -> Self {
        Self { changes: Arc::new(changes), is_left: AtomicBool::new(false) }
    }
}

impl Session {
    /// Whether its chat works in a copy of the project.
    pub fn has_own_copy(&self) -> bool {
        self.chat().copy_in_use().is_some()
    }

    pub(super) fn copy_in_use(&self) -> Option<&OwnCopy> {
        self.own_copy.as_ref().filter(|copy| !copy.is_left.load(Ordering::SeqCst))
    }

    /// Its shell, its sandbox and whatever else features hold for it were the copy's, so they go too.
    pub(crate) fn return_to_project(&self) {
        if let Some(copy) = self.copy_in_use() {
            copy.is_left.store(true, Ordering::SeqCst);
            self.states.clear();
        }
    }
}
