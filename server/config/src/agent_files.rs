//! Files that people write for an agent: where they are, and how their text is read.

use pairls_os::paths::canonical;
use std::{
    fs,
    path::{Path, PathBuf},
};

use pairls_text::{Decoded, with_lf};

pub use crate::front_matter::{List, at, front_matter, yaml};
use crate::{Locations, Problem, Scope};

pub const MAX_BYTES: usize = 256 * 1024;
const MAX_FILES: usize = 2_000;
const MAX_NAME_CHARS: usize = 64;
/// Where pairls and other agents keep such files. Ours is the last.
pub fn homes(locations: &Locations, scope: Scope) -> Vec<PathBuf> {
    let (home, config) = (locations.home(), &locations.folders.config);
    let users = vec![
        config.with_file_name("opencode"),
        locations.codex_home(),
        home.join(".agents"),
        locations.claude_home(),
        home.join(".ragent"),
        config.with_file_name("ragent"),
        config.clone(),
    ];
    if scope == Scope::User {
        return users;
    }
    let in_folder = |folder: &Path| {
        [".opencode", ".codex", ".agents", ".claude", ".ragent", ".pairls"].map(|name| folder.join(name))
    };
    down_to(&locations.project).flat_map(in_folder).filter(|folder| !users.contains(folder)).collect()
}

/// The top of the repository that a project is in, or else the project itself. The home folder is no repository's top.
pub fn repository(project: &Path) -> &Path {
    let is_home =
        |top: &Path| std::env::home_dir().and_then(|home| canonical(home).ok()).is_some_and(|home| top == home);
    project.ancestors().find(|folder| folder.join(".git").exists()).filter(|top| !is_home(top)).unwrap_or(project)
}

/// The folders from that one down to the project's.
pub fn down_to(project: &Path) -> impl Iterator<Item = &Path> {
    let top = repository(project);
    project.ancestors().take_while(|folder| folder.starts_with(top)).collect::<Vec<_>>().into_iter().rev()
}

/// By name, down to a depth, less what is hidden.
pub fn files_in(folder: &Path, depth: usize) -> Vec<PathBuf> {
    let (mut files, mut folders, mut left) = (Vec::new(), vec![(folder.to_owned(), depth)], MAX_FILES);
    while let Some((folder, depth)) = folders.pop() {
        let entries = folder.read_dir().into_iter().flatten().flatten().take(left);
        for entry in entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b".")) {
            left -= 1;
            match entry.path() {
                path if !path.is_dir() => files.push(path),
                path if depth > 1 => folders.push((path, depth - 1)),
                _ => {}
            }
        }
    }
    files.sort();
    files
}

pub fn has_extension(file: &Path, extensions: &[&str]) -> bool {
    file.extension().is_some_and(|own| extensions.iter().any(|extension| own.eq_ignore_ascii_case(extension)))
}

pub fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// A clone's link must not bring a file from elsewhere into a prompt. Only a file from above the project may lead there.
pub fn ensure_inside(project: &Path, scope: Scope, file: &Path) -> Result<(), Problem> {
    let target = canonical(file).map_err(|error| Problem::in_file(file, error))?;
    let bound = project.ancestors().find(|folder| file.starts_with(folder) && folder.starts_with(repository(project)));
    match scope {
        Scope::Project if !target.starts_with(bound.unwrap_or(project)) => {
            Err(Problem::in_file(file, "it leads out of the project"))
        }
        Scope::Project if target.extension() != file.extension() => {
            Err(Problem::in_file(file, "it leads to another kind of file"))
        }
        _ => Ok(()),
    }
}

/// In any encoding, with `\n` ending its lines.
pub fn read(file: &Path) -> Result<String, Problem> {
    let found = file.metadata().map_err(|error| Problem::in_file(file, error))?;
    if !found.is_file() || found.len() > MAX_BYTES as u64 {
        return Err(Problem::in_file(file, "it must be a regular file of at most 256 KiB"));
    }
    let bytes = fs::read(file).map_err(|error| Problem::in_file(file, error))?;
    Decoded::new(&bytes)
        .map(|decoded| with_lf(&decoded.text))
        .ok_or_else(|| Problem::in_file(file, "it is a binary file"))
}

/// A name as one word that can follow a slash.
pub fn as_name(file: &Path, name: &str) -> Result<String, Problem> {
    let words: Vec<_> = name
        .split(|char: char| !char.is_alphanumeric() && !"-_:".contains(char))
        .filter(|word| !word.is_empty())
        .collect();
    let name = words.join("-");
    let is_usable = (1..=MAX_NAME_CHARS).contains(&name.chars().count());
    is_usable.then_some(name).ok_or_else(|| Problem::in_file(file, "a name needs 1 to 64 letters or digits"))
}
