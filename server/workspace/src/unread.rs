//! The files that are taken for secrets: `.env` and what `.aiignore` lists.

use std::path::Path;

use ignore::gitignore::Gitignore;

use crate::Workspace;

/// Each root's `.aiignore`, as it was when this was made.
#[derive(Default)]
pub struct Unread(Vec<Gitignore>);

impl Unread {
    pub fn of(workspace: &Workspace) -> Self {
        // A clone can make it a link to a device, which would never end.
        let files = workspace.roots().into_iter().map(|root| root.join(".aiignore")).filter(|file| file.is_file());
        let lists = files.map(|file| Gitignore::new(file).0);
        Self(lists.filter(|list| !list.is_empty()).collect())
    }

    pub fn covers(&self, path: &Path, is_folder: bool) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let is_template = [".example", ".sample", ".template"].iter().any(|ending| name.ends_with(ending));
        let mut lists = self.0.iter().filter(|list| path.starts_with(list.path()));
        ((name == ".env" || name.starts_with(".env.")) && !is_template && !is_folder)
            || lists.any(|list| list.matched_path_or_any_parents(path, is_folder).is_ignore())
    }
}
