//! The uses of git that reach the project's remote, and so need the user's credentials.

use std::path::PathBuf;

use pairls_workspace::{Repository, Workspace, disk, resolve};

use super::syntax::{Command, Part};

const REACHING: [&str; 4] = ["push", "fetch", "pull", "ls-remote"];
/// The flags that can neither name a program nor read a file.
const PLAIN_FLAGS: &str = "\
    -u --set-upstream -f --force --force-with-lease --tags --follow-tags --all -p --prune -q --quiet -v --verbose -n \
    --dry-run -d --delete --rebase --no-rebase --ff-only --no-edit --no-verify --autostash --unshallow --heads --depth \
    -A -a -m -am -qm -qam --message --amend --allow-empty --";

/// Only in the project's own repository, whose hooks and settings no command can have changed.
pub(super) fn is_reached_by(command: &Command, directories: &[PathBuf], workspace: &Workspace) -> bool {
    let Some((subcommand, arguments)) = plain_git(command) else { return false };
    let Some(Repository { top, shared, .. }) =
        Repository::around(workspace.root()).filter(|_| REACHING.contains(&subcommand))
    else {
        return false;
    };
    let is_own = |folder: &PathBuf| Repository::around(&resolve(folder)).is_some_and(|found| found.top == top);
    let config = disk::text(&shared.join("config")).unwrap_or_default();
    let named = arguments.iter().find(|word| !word.starts_with('-')).map(|name| format!("[remote \"{name}\"]"));
    let mut sections = config.split_inclusive('\n').scan("", |section, line| {
        *section = if line.starts_with('[') { line.trim() } else { section };
        Some((*section, line.trim()))
    });
    let is_far = |(section, line): (&str, &str)| {
        let address = line
            .strip_prefix("url = ")
            .filter(|_| named.as_ref().map_or(section.starts_with("[remote"), |named| named == section));
        address.is_some_and(|address| {
            address.contains(':') && !address.starts_with(['/', '.']) && !address.starts_with("file:")
        })
    };
    directories.iter().all(is_own) && sections.any(is_far)
}

/// Whether it can share a line with one of those.
pub(super) fn may_go_along(part: &Part) -> bool {
    let is_harmless = |(subcommand, _)| REACHING.contains(&subcommand) || ["add", "commit"].contains(&subcommand);
    matches!(part, Part::Command(command) if plain_git(command).is_some_and(is_harmless))
}

fn plain_git(command: &Command) -> Option<(&str, Vec<&str>)> {
    let words: Vec<_> = command.words.iter().map(|word| word.text.as_str()).collect();
    let ["git", subcommand, arguments @ ..] = &words[..] else { return None };
    let is_plain =
        |word: &&str| !word.starts_with('-') || PLAIN_FLAGS.split(' ').any(|flag| word.split('=').next() == Some(flag));
    let is_fixed =
        command.assignments.is_empty() && command.words.iter().all(|word| !word.is_dynamic && word.glob.is_none());
    (is_fixed && arguments.iter().all(is_plain)).then(|| (*subcommand, arguments.to_vec()))
}
