//! `@diff`.

use anyhow::{Context as _, ensure};
use pairls_agent::{Context, Topic};
use pairls_protocol::{changes::name_some, request::Screen};
use pairls_shell::ask_git;
use pairls_workspace::Repository;

const MAX_FILES: usize = 500;

pub(crate) const TOPIC: Topic = Topic { name: "diff", description: "What is not committed", text };

fn text(context: &Context, _: &Screen) -> anyhow::Result<String> {
    let top = Repository::around(context.workspace().root()).context("this project is in no git repository")?.top;
    let readable = |words: &[&str]| -> Vec<_> {
        let names = ask_git(context, words).unwrap_or_default();
        let paths = names.split_terminator('\0').map(|name| top.join(name)).filter(|path| context.may_read(path));
        paths.map(|path| context.workspace().show(&path)).collect()
    };
    let changed = readable(&["diff", "HEAD", "-z", "--name-only", "--no-renames"]);
    let new = readable(&["ls-files", "-z", "--others", "--exclude-standard", "--full-name", ":/"]);
    ensure!(!changed.is_empty() || !new.is_empty(), "all is committed");
    let (shown, others) = changed.split_at(changed.len().min(MAX_FILES));
    let words = ["--literal-pathspecs", "diff", "HEAD", "--no-ext-diff", "--no-textconv", "--no-color", "--"];
    let words: Vec<_> = words.into_iter().chain(shown.iter().map(String::as_str)).collect();
    let diff = (!shown.is_empty()).then(|| ask_git(context, &words)).flatten().map(|diff| context.quoted(&diff));
    let named = [("Also changed", others), ("Untracked", &new)].into_iter().filter(|(_, names)| !names.is_empty());
    let parts: Vec<_> =
        diff.into_iter().chain(named.map(|(state, names)| format!("{state}: {}", name_some(names)))).collect();
    Ok(format!("What the user has not committed:\n{}", parts.join("\n")))
}
