//! What is not committed, for `@diff` and for a commit message.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, ensure};
use pairls_agent::{Context, Topic};
use pairls_protocol::{changes::name_some, request::Screen};
use pairls_shell::ask_git;
use pairls_workspace::Repository;

const MAX_FILES: usize = 500;

pub(crate) const TOPIC: Topic = Topic { name: "diff", description: "What is not committed", text };

fn text(context: &Context, _: &Screen) -> anyhow::Result<String> {
    let work = Work::in_folder(context, context.workspace().root())?.describe(false)?;
    Ok(format!("What the user has not committed:\n{work}"))
}

/// What is not committed in one repository.
pub(crate) struct Work<'a> {
    context: &'a Context,
    top: PathBuf,
}

impl<'a> Work<'a> {
    pub(crate) fn in_folder(context: &'a Context, folder: &Path) -> anyhow::Result<Self> {
        Ok(Self { context, top: Repository::around(folder).context("this project is not in a git repository")?.top })
    }

    pub(crate) fn git(&self, words: &[&str]) -> Option<String> {
        ask_git(self.context, &[&["-C", self.top.to_str()?, "--literal-pathspecs"], words].concat())
    }

    /// As much as the rules let a model read.
    pub(crate) fn describe(&self, only_staged: bool) -> anyhow::Result<String> {
        let readable = |words: &[&str]| -> Vec<_> {
            let names = self.git(words).unwrap_or_default();
            names
                .split_terminator('\0')
                .filter(|name| self.context.may_read(&self.top.join(name)))
                .map(str::to_owned)
                .collect()
        };
        let since = if only_staged { "--staged" } else { "HEAD" };
        let changed = readable(&["diff", since, "-z", "--name-only", "--no-renames"]);
        let new =
            if only_staged { Vec::new() } else { readable(&["ls-files", "-z", "--others", "--exclude-standard"]) };
        ensure!(!changed.is_empty() || !new.is_empty(), "all is committed");
        let (shown, others) = changed.split_at(changed.len().min(MAX_FILES));
        let words = ["diff", since, "--no-ext-diff", "--no-textconv", "--no-color", "--"];
        let words: Vec<_> = words.into_iter().chain(shown.iter().map(String::as_str)).collect();
        let diff = (!shown.is_empty()).then(|| self.git(&words)).flatten().map(|diff| self.context.quoted(&diff));
        let named = [("Also changed", others), ("Untracked", &new)].into_iter().filter(|(_, names)| !names.is_empty());
        let parts: Vec<_> =
            diff.into_iter().chain(named.map(|(state, names)| format!("{state}: {}", name_some(names)))).collect();
        Ok(parts.join("\n"))
    }
}
