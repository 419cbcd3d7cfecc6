//! Finds the changes to protected files that nothing stopped, and takes back those that are the command's.

use std::{
    collections::BTreeMap,
    fs, io,
    path::{Path, PathBuf},
    time::SystemTime,
};

use pairls_os::{
    files::create_private_folder,
    jail::{Abilities, Access, Walls},
};

use super::{Protected, git_config};

/// Of one protected folder, where its files have to be compared.
const MAX_FILES: usize = 500;

pub(crate) struct Snapshot {
    /// Whether each change is reported, so that one which was not is someone else's.
    knows_author: bool,
    /// Whether the files that exist are safe without our looking.
    are_covered: bool,
    places: Vec<PathBuf>,
    files: BTreeMap<PathBuf, Vec<u8>>,
    configs: Vec<Config>,
    /// What is taken back is kept in here.
    aside: PathBuf,
}

struct Config {
    path: PathBuf,
    text: Vec<u8>,
    is_touched: bool,
}

impl Snapshot {
    pub(crate) fn take(protected: &Protected, walls: &Walls, abilities: &Abilities) -> Self {
        let are_covered = abilities.covers_files || abilities.reports_files;
        let is_exposed = |path: &&PathBuf| walls.allows_writing(path) && !(are_covered && path.exists());
        let configs =
            protected.git_folders.iter().flat_map(|folder| ["config", "config.worktree"].map(|name| folder.join(name)));
        let config = |path: PathBuf| Config { text: git_config::read(&path), path, is_touched: false };
        let mut snapshot = Self {
            knows_author: abilities.reports_files,
            are_covered,
            places: protected.paths.iter().filter(is_exposed).cloned().collect(),
            files: BTreeMap::new(),
            configs: configs.filter(|path| walls.allows_writing(path)).map(config).collect(),
            aside: walls.own_data.join("set-aside"),
        };
        if !snapshot.are_covered {
            snapshot.files = snapshot.files_now();
        }
        snapshot
    }

    pub(crate) fn note(&mut self, access: &Access) {
        if let Access::Rename { to, .. } = access {
            for config in self.configs.iter_mut().filter(|config| config.path == *to && !config.is_touched) {
                (config.text, config.is_touched) = (git_config::read(to), true);
            }
        }
    }

    /// Returns a sentence for each change.
    pub(crate) fn review(&mut self) -> Vec<String> {
        let now = self.files_now();
        let mut paths: Vec<_> =
            now.keys().chain(self.files.keys()).filter(|path| now.get(*path) != self.files.get(*path)).collect();
        paths.sort();
        paths.dedup();
        let mut remarks: Vec<_> =
            paths.into_iter().map(|path| self.settle(path, self.files.get(path), !self.knows_author)).collect();
        for Config { path, text, is_touched } in &self.configs {
            if git_config::adds_a_program(text, &git_config::read(path)) {
                remarks.push(self.settle(path, Some(text), *is_touched || !self.knows_author));
            }
        }
        if !remarks.is_empty() {
            self.files = self.files_now();
            self.configs.iter_mut().for_each(|config| config.text = git_config::read(&config.path));
        }
        remarks
    }

    fn settle(&self, path: &Path, old: Option<&Vec<u8>>, should_take_back: bool) -> String {
        let name = path.display();
        if !should_take_back {
            return format!(
                "{name} changed while a command ran; if that was not you, look at it, since it can run a program"
            );
        }
        match self.take_back(path, old) {
            Ok(kept) => format!(
                "a change to {name} was taken back, since it could run a program; it is kept in {}",
                kept.display()
            ),
            Err(error) => format!("a change to {name} could run a program, and could not be taken back: {error}"),
        }
    }

    fn take_back(&self, path: &Path, old: Option<&Vec<u8>>) -> io::Result<PathBuf> {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros();
        let (kept, permissions) = (self.aside.join(now.to_string()), path.symlink_metadata());
        create_private_folder(&kept)?;
        fs::write(kept.join(path.file_name().unwrap_or_default()), git_config::read(path))?;
        // It may be a link to something else by now.
        if permissions.as_ref().is_ok_and(|found| !found.is_file() || old.is_none()) {
            fs::remove_file(path)?;
        }
        if let Some(old) = old {
            fs::create_dir_all(path.parent().unwrap_or(path))?;
            fs::write(path, old)?;
        }
        Ok(kept)
    }

    fn files_now(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        let files = self.places.iter().flat_map(|place| files_under(place));
        let runs = |path: &PathBuf| path.extension().is_none_or(|ending| ending != "sample");
        files.filter(runs).map(|path| (path.clone(), git_config::read(&path))).collect()
    }
}

/// None, if there are too many to tell which are new.
fn files_under(place: &Path) -> Vec<PathBuf> {
    let (mut waiting, mut files) = (vec![place.to_owned()], Vec::new());
    while let Some(path) = waiting.pop() {
        match path.symlink_metadata() {
            _ if files.len() > MAX_FILES => return Vec::new(),
            Ok(found) if found.is_dir() => {
                waiting.extend(path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()))
            }
            Ok(_) => files.push(path),
            Err(_) => {}
        }
    }
    files
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plant(abilities: &Abilities) -> (Vec<String>, [Option<String>; 3]) {
        let [project, data] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let at = |name: &str| project.path().join(name);
        fs::create_dir_all(at(".git/hooks")).unwrap();
        fs::write(at(".git/config"), "[core]\n").unwrap();
        let protected = Protected {
            paths: vec![at(".git/hooks"), at(".mcp.json")],
            git_folders: vec![at(".git")],
            roots: Vec::new(),
        };
        let walls = Walls { writable: vec![project.path().into()], own_data: data.path().into(), ..Walls::default() };
        let mut snapshot = Snapshot::take(&protected, &walls, abilities);
        let names = [".git/config", ".git/hooks/pre-commit", ".mcp.json"];
        names.iter().for_each(|name| fs::write(at(name), "[core]\npager = x\n").unwrap());
        let remarks = snapshot.review();
        assert_eq!(snapshot.review(), [""; 0]);
        (remarks, names.map(|name| fs::read_to_string(at(name)).ok()))
    }

    #[test]
    fn where_nothing_can_stop_a_change_it_is_taken_back_and_shown() {
        let (remarks, files) = plant(&Abilities::default());
        assert_eq!(files, [Some("[core]\n".into()), None, None]);
        assert_eq!(remarks.iter().filter(|remark| remark.contains("it is kept in")).count(), 3);
    }

    #[test]
    fn a_change_that_no_command_made_is_shown_and_stays() {
        let (remarks, files) = plant(&Abilities { covers_files: true, reports_files: true, ..Abilities::default() });
        assert!(files.iter().all(|text| text.as_ref().unwrap().contains("pager")));
        assert_eq!(remarks.iter().filter(|remark| remark.contains("if that was not you")).count(), 2);
    }
}
