//! Foresees the protected files that git is about to change. It would otherwise stop at them, with its work half done.

use std::path::PathBuf;

use pairls_agent::{Context, ShellCommand};

use super::ask_git;

/// Nothing, unless git is the only program that writes, since no other may have them.
pub(crate) fn protected_files_in_the_way(context: &Context, commands: &[&ShellCommand]) -> Vec<PathBuf> {
    let writers = commands.iter().filter(|command| !command.only_reads);
    let Some(uses) = writers.map(|command| command.text.strip_prefix("git ")).collect::<Option<Vec<_>>>() else {
        return Vec::new();
    };
    let comparisons: Vec<_> = uses.into_iter().flat_map(comparisons).collect();
    let (policy, top) = (context.policy(), context.workspace().tops().swap_remove(0));
    let protected: Vec<_> =
        policy.protected().iter().filter(|path| path.starts_with(&top)).filter_map(|path| path.to_str()).collect();
    let differing = |revisions: &Vec<String>| {
        let revisions = revisions.iter().map(String::as_str);
        let arguments =
            ["diff", "--name-only", "--no-relative", "--no-renames", "-z"].into_iter().chain(revisions).chain(["--"]);
        ask_git(context, &arguments.chain(protected.iter().copied()).collect::<Vec<_>>())
    };
    let names: Vec<_> = comparisons.iter().filter(|_| !protected.is_empty()).filter_map(differing).collect();
    let mut files: Vec<_> =
        names.iter().flat_map(|names| names.split_terminator('\0')).map(|name| top.join(name)).collect();
    files.sort();
    files.dedup();
    files
}

/// The arguments of `git diff` that show what a use of git would change in the working tree.
fn comparisons(line: &str) -> Vec<Vec<String>> {
    const MAX_REVISIONS: usize = 3;
    let words: Vec<_> = line.split(' ').collect();
    let operands = words[1..].iter().filter(|word| **word == "-" || !word.starts_with('-')).take(MAX_REVISIONS);
    let revisions: Vec<_> = operands.map(|&word| if word == "-" { "@{-1}" } else { word }).collect();
    let uncommitted = vec!["HEAD".to_owned()];
    let going_to = || {
        revisions
            .iter()
            .flat_map(|name| [name.to_string(), format!("origin/{name}")])
            .map(|name| vec!["HEAD".to_owned(), name])
    };
    let made_by = |name: &str| vec![format!("{name}^"), name.to_owned()];
    match words[..] {
        ["stash", "pop" | "apply", ..] => vec![made_by(revisions.get(1).unwrap_or(&"stash"))],
        ["stash", "drop" | "clear" | "list" | "show", ..] => Vec::new(),
        ["stash", ..] | ["checkout" | "restore", .., "."] => vec![uncommitted],
        ["reset", ..] if words.contains(&"--hard") => going_to().chain([uncommitted]).collect(),
        ["checkout" | "switch", "-b" | "-c", _] => Vec::new(),
        ["checkout" | "switch" | "rebase", ..] => going_to().collect(),
        ["merge", ..] => revisions.iter().map(|name| vec![format!("HEAD...{name}")]).collect(),
        ["cherry-pick" | "revert", ..] => revisions.iter().map(|name| made_by(name)).collect(),
        _ => Vec::new(),
    }
}
