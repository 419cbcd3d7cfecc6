//! Follows a recursive search ahead of it, to see whether it would come upon a file that may not be read.

use std::path::Path;

use ignore::{WalkBuilder, overrides::OverrideBuilder};
use pairls_agent::Effect;
use pairls_workspace::resolve;

use super::Setting;

const MAX_ENTRIES: usize = 500_000;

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
        let mut walk = WalkBuilder::new(&folder);
        walk.standard_filters(self.skips_ignored).hidden(self.skips_hidden).follow_links(self.follows_links);
        let mut globs = OverrideBuilder::new(setting.directory);
        if self.globs.iter().all(|glob| globs.add(glob).is_ok())
            && let Ok(globs) = globs.build()
        {
            walk.overrides(globs);
        }
        let mut entries = walk.filter_entry(|entry| entry.file_name() != ".git").build().flatten();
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
                "it could show {}, which is not to be read and which the search tools leave out",
                setting.workspace.show(entry.path())
            )),
            None => entries.next().map(|_| "it reads more files than can be checked".to_owned()),
        }
    }
}
