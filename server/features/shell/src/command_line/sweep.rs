//! Follows a recursive search ahead of it, to see whether it would come upon a file that may not be read.

use std::{
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use ignore::{WalkBuilder, overrides::OverrideBuilder};
use pairls_agent::Effect;
use pairls_workspace::{has_endless_rules, resolve};

use super::Setting;

const MAX_ENTRIES: usize = 500_000;
const ENDLESS: &str = "an ignore file on its way is a device or a pipe";

#[derive(Debug, Default)]
pub(super) struct Sweep {
    /// As for ripgrep's `--glob`.
    pub(super) globs: Vec<String>,
    pub(super) skips_ignored: bool,
    pub(super) skips_hidden: bool,
    pub(super) follows_links: bool,
    /// Whether it covers the whole project, wherever it is started.
    pub(super) is_project_wide: bool,
}

impl Sweep {
    /// Why the user should be asked first, if there is a reason.
    pub(super) fn objection(&self, folder: &Path, setting: &Setting) -> Option<String> {
        let folder = resolve(folder);
        // A folder that may not be read is asked about as such.
        if !folder.is_dir() || !setting.policy.allows(&Effect::Read(folder.clone())) {
            return None;
        }
        if self.skips_ignored && folder.ancestors().any(has_endless_rules) {
            return Some(ENDLESS.to_owned());
        }
        let mut walk = WalkBuilder::new(&folder);
        walk.standard_filters(self.skips_ignored).hidden(self.skips_hidden).follow_links(self.follows_links);
        let mut globs = OverrideBuilder::new(setting.directory);
        if self.globs.iter().all(|glob| globs.add(glob).is_ok())
            && let Ok(globs) = globs.build()
        {
            walk.overrides(globs);
        }
        let (met_endless, reads_rules) = (Arc::new(AtomicBool::new(false)), self.skips_ignored);
        let meets = Arc::clone(&met_endless);
        walk.filter_entry(move |entry| {
            let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
            let is_endless = reads_rules && is_folder && has_endless_rules(entry.path());
            meets.fetch_or(is_endless, Ordering::Relaxed);
            entry.file_name() != ".git" && !is_endless
        });
        let mut entries = walk.build().flatten();
        let is_unreadable = |entry: &ignore::DirEntry| {
            let real = self.follows_links.then(|| resolve(entry.path()));
            entry.file_type().is_some_and(|kind| kind.is_file())
                && !real
                    .into_iter()
                    .chain([entry.path().to_owned()])
                    .all(|path| setting.policy.allows(&Effect::Read(path)))
        };
        let found = entries.by_ref().take(MAX_ENTRIES).find(is_unreadable);
        match found {
            Some(entry) => Some(format!(
                "it could show {}, which the agent may not read; the search tools skip it",
                setting.workspace.show(entry.path())
            )),
            None if met_endless.load(Ordering::Relaxed) => Some(ENDLESS.to_owned()),
            None => entries.next().map(|_| "it reads more files than can be checked".to_owned()),
        }
    }
}
