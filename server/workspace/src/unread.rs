//! The files that are taken for secrets: the usual ones, the user's own, and what an `.aiignore` lists.

mod names;
mod search;
mod users;

use std::{
    borrow::Cow,
    collections::HashMap,
    path::{Path, PathBuf},
};

use ignore::{
    Match,
    gitignore::{Gitignore, GitignoreBuilder},
};
use pairls_text::{Decoded, composed, with_lf};
use parking_lot::Mutex;
pub use search::SecretFiles;
pub use users::users_secrets;

use crate::{Workspace, disk};

const LIST: &str = ".aiignore";

/// Each `.aiignore` counts as it was when it was first needed.
#[derive(Default)]
pub struct Unread {
    tops: Vec<PathBuf>,
    /// By folder. The error says why one cannot be read.
    lists: Mutex<HashMap<PathBuf, Result<Gitignore, String>>>,
}

impl Unread {
    pub fn of(workspace: &Workspace) -> Self {
        let unread = Self { tops: workspace.tops(), lists: Mutex::default() };
        unread.lists.lock().extend(workspace.roots().into_iter().map(|root| (root.clone(), read_list(&root))));
        unread
    }

    pub fn covers(&self, path: &Path, is_folder: bool) -> bool {
        self.reason(path, is_folder).is_some()
    }

    /// Why it is covered, if it is.
    pub fn reason(&self, path: &Path, is_folder: bool) -> Option<Cow<'static, str>> {
        const USUAL: &str = "it may hold secrets, and no rule names it";
        if (!is_folder && names::is_secret(path)) || users::is_secret(path) {
            return Some(USUAL.into());
        }
        let mut lists = self.lists.lock();
        for folder in path.ancestors().skip(1).take_while(|folder| self.tops.iter().any(|top| folder.starts_with(top)))
        {
            if !lists.contains_key(folder) {
                lists.insert(folder.to_owned(), read_list(folder));
            }
            let name = path.strip_prefix(folder).unwrap_or(path).to_string_lossy();
            let name = composed(&name);
            match lists[folder].as_ref().map(|list| list.matched_path_or_any_parents(&*name, is_folder)) {
                Ok(Match::Ignore(_)) => return Some(USUAL.into()),
                Ok(Match::Whitelist(_) | Match::None) => {}
                Err(why) => return Some(why.clone().into()),
            }
        }
        None
    }
}

fn read_list(folder: &Path) -> Result<Gitignore, String> {
    let file = folder.join(LIST);
    // A clone can make it a link to a device, which would never end.
    if !file.is_file() {
        return Ok(Gitignore::empty());
    }
    let unreadable =
        |why: &dyn std::fmt::Display| format!("{} says what not to read, and cannot be read: {why}", file.display());
    let bytes = disk::read(&file).map_err(|error| unreadable(&error))?.unwrap_or_default();
    let text = with_lf(&Decoded::new(&bytes).ok_or_else(|| unreadable(&"it is not text"))?.text);
    let mut list = GitignoreBuilder::new(folder);
    list.case_insensitive(pairls_os::paths::IGNORES_CASE).map_err(|error| unreadable(&error))?;
    for line in composed(&text).lines().map(str::trim) {
        // People on Windows write `\` between folders.
        let with_slashes = line.replace('\\', "/");
        for pattern in
            [line].into_iter().chain((with_slashes != line && !line.starts_with('!')).then_some(&*with_slashes))
        {
            let pattern = pattern.strip_prefix('.').filter(|rest| rest.starts_with('/')).unwrap_or(pattern);
            if list.add_line(None, pattern).is_err() {
                list.add_line(None, &globset::escape(&with_slashes)).map_err(|error| unreadable(&error))?;
            }
        }
    }
    list.build().map_err(|error| unreadable(&error))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn reason(list: &[u8], name: &str) -> Option<Cow<'static, str>> {
        let project = tempfile::tempdir().unwrap();
        for folder in [".git", "app"] {
            fs::create_dir(project.path().join(folder)).unwrap();
        }
        fs::write(project.path().join(LIST), list).unwrap();
        let workspace = Workspace::on_disk(&project.path().join("app"), &[]);
        Unread::of(&workspace).reason(&workspace.resolve(name), false)
    }

    #[test]
    fn the_repositorys_list_holds_in_a_subfolder_however_it_was_saved() {
        let utf16: Vec<_> = "\u{FEFF}a.csv\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
        let lists: [&[u8]; 7] = [
            b"\xEF\xBB\xBFa.csv",
            b"x\ra.csv\r",
            &utf16,
            b"# caf\xE9\na.csv",
            b"app\\a.csv",
            b"./app/a.csv ",
            b"{x\n a.csv",
        ];
        for list in lists {
            assert!(reason(list, "a.csv").is_some() && reason(list, "b.csv").is_none(), "{}", list.escape_ascii());
        }
    }

    #[test]
    fn a_list_that_cannot_be_read_covers_everything_and_is_named() {
        assert!(reason(b"\0\x01\x02\0\0\xFF", "b.csv").unwrap().contains(".aiignore says what not to read"));
    }
}
