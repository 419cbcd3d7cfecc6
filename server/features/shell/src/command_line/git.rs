//! Which uses of git only read.

use std::path::Path;

use super::{arguments::Arguments, readers::Reading, sweep::Sweep, word::Word};

const SHOWING_TEXT: &str = "annotate blame cat-file diff grep show";
const SHOWING_NAMES: &str = "check-ignore cherry count-objects describe diff-tree for-each-ref log ls-files ls-tree \
                             merge-base name-rev rev-list rev-parse shortlog show-ref status version";
/// Flags that write, run a program, or read beyond what git tracks.
const REFUSED: &str = "--output --ext-diff -O --open-files-in-pager --no-index --contents --untracked \
                       --no-exclude-standard --show-signature --help --exclude-from --ignore-revs-file --filters";
const SUMMARIES: &str = "--stat --shortstat --numstat --name-only --name-status";
const PATCHES: &str = "\
    -p -u -U -L -c --cc --dd --patch --patch-with-stat --patch-with-raw --unified --word-diff --color-words \
    --binary --remerge-diff --diff-merges";
/// With one of these, the operands of `branch` and `tag` are patterns or commits rather than new names.
const FILTERS: &str = "-l --list --contains --no-contains --merged --no-merged --points-at";
const LISTING: &str = "-r -v --all --remotes --verbose --show-current --sort --format --no-color";

pub(super) fn reading(mut words: &[String], directory: &Path) -> Option<Reading> {
    let mut directory = directory.to_owned();
    let (subcommand, words) = loop {
        match words {
            [flag, rest @ ..] if flag == "--no-pager" || flag == "-P" => words = rest,
            [flag, folder, rest @ ..] if flag == "-C" => (directory, words) = (directory.join(folder), rest),
            _ => break words.split_first()?,
        }
    };
    let given = Arguments::parse(words, if subcommand == "log" { "-S -G -n" } else { "" });
    let is_among = |subcommands: &str| subcommands.split_whitespace().any(|name| name == subcommand);
    let first = given.operands.first().copied();
    let only_reads = match subcommand.as_str() {
        "branch" | "tag" => {
            let own = if subcommand == "tag" { "-n" } else { "-a" };
            given.has_only(&[own, LISTING, FILTERS].join(" ")) && (first.is_none() || given.has(FILTERS))
        }
        "remote" => matches!(first, None | Some("get-url")),
        "stash" => {
            matches!(words.first()?.as_str(), "list" | "show") && !given.has("-u --include-untracked --only-untracked")
        }
        "worktree" => words.first()? == "list",
        "submodule" => words.first()? == "status",
        "reflog" => matches!(first, None | Some("show")),
        "config" => {
            let is_query = given.has("--get --list -l") || (given.operands.len() == 1 && first?.contains('.'));
            is_query && given.has_only("--get --list -l --local --global")
        }
        "grep" | "blame" | "annotate" => !given.has("-f -S"),
        _ => is_among(SHOWING_TEXT) || is_among(SHOWING_NAMES),
    };
    if !only_reads || given.has(REFUSED) || is_in_bare_repository(&directory) {
        return None;
    }
    // An operand may be `revision:path`.
    let operands = given.operands.iter().skip((subcommand == "grep" && !given.has("-e")).into());
    let paths = operands.map(|operand| directory.join(operand.rsplit(':').next().unwrap_or(operand)));
    let mut paths: Vec<_> = paths.collect();
    let is_verbose_status = subcommand == "status" && given.has("-v --verbose");
    let is_summary =
        !given.flags.is_empty() && given.has(SUMMARIES) && !given.operands.iter().any(|operand| operand.contains(':'));
    if !(given.has(PATCHES) || is_verbose_status || (is_among(SHOWING_TEXT) && !is_summary)) {
        paths.push(directory);
        return Some(Reading { names: paths, ..Reading::default() });
    }
    // Unless it is narrowed to some paths, it can show any file that git does not ignore.
    let is_pattern = |operand: &&str| operand.contains(['*', '?', '[']) || operand.starts_with(':');
    let (blobs, others): (Vec<&str>, Vec<&str>) = given.operands.iter().partition(|operand| operand.contains(':'));
    let is_narrowed = !given.operands.iter().any(is_pattern)
        && (subcommand != "grep" || words.iter().any(|word| word == "--"))
        && if others.is_empty() { !blobs.is_empty() } else { others.iter().any(|name| directory.join(name).exists()) };
    let sweep = Sweep { skips_ignored: true, is_project_wide: !is_narrowed, ..Sweep::default() };
    // The path of a blob starts at the repository's top.
    let top = directory.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(&directory);
    paths.extend(blobs.iter().filter_map(|blob| blob.rsplit(':').next()).map(|path| top.join(path)));
    Some(Reading { files: paths, names: vec![directory.clone()], sweep: Some(sweep) })
}

/// A clone can hold one as ordinary files, with settings that make any git command run a program.
fn is_in_bare_repository(directory: &Path) -> bool {
    let directory = pairls_workspace::resolve(directory);
    directory.ancestors().take_while(|folder| !folder.join(".git").exists()).any(|folder| folder.join("HEAD").is_file())
}

/// `git push` for `git -C dir -c a=b push`, so that a denial sees through the options.
pub(super) fn without_options(words: &[Word]) -> Option<String> {
    let mut rest =
        words.get(1..).filter(|_| words[0].program() == "git")?.iter().map(|word| word.text.as_str()).peekable();
    while let Some(option) = rest.next_if(|word| word.starts_with('-')) {
        rest.next_if(|_| ["-C", "-c", "--git-dir", "--work-tree", "--namespace"].contains(&option));
    }
    Some(["git"].into_iter().chain(rest).collect::<Vec<_>>().join(" "))
}
