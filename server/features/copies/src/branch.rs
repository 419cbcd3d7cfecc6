//! `/branch`: a copy's work becomes a git branch. The user's files, index and checked-out branch stay as they are.

use std::{
    collections::HashSet,
    io::{Seek, Write},
    path::{Path, PathBuf},
    process::Command as Process,
};

use anyhow::{Context as _, ensure};
use pairls_agent::{Command, Usage, UserContext};
use pairls_changes::Difference;
use pairls_protocol::{Error, Field, View, changes::name_some, code_span, request::Sent};
use pairls_text::Node;
use pairls_workspace::Unread;

use crate::ending::Work;

const NAME_WORDS: usize = 4;
const UNCOMMITTED: &str = "Add the uncommitted changes that this work builds on";

pub(crate) struct Branch;

impl Command for Branch {
    fn usage(&self) -> Usage {
        Usage {
            name: "branch",
            arguments: "[NAME]",
            description: "Commit the work in this chat's copy to a new git branch",
        }
    }

    async fn run(&self, context: &UserContext, name: &str) -> anyhow::Result<Sent> {
        let _idle = context.session().hold_idle().await?;
        let (work, title) =
            (Work::of(context).await?.sparing_ignored().await?, context.engine().title_of(context.session()).await?);
        let patch =
            work.patch.as_ref().context(Error::invalid("nothing has changed in this copy; `/discard` drops it"))?;
        let base =
            work.copy.commit().context("the project had no git commit when this copy was made; `/merge` needs none")?;
        if name.is_empty() {
            let field = Field { label: "name".to_owned(), value: name_from(&title), is_secret: false };
            return Ok(
                View::Form { title: "Name the branch".into(), command: "/branch".into(), fields: vec![field] }.into()
            );
        }
        let (git, changed, branch) = (Git::new(context)?, work.differences.changed.clone(), name.to_owned());
        let made = tokio::task::spawn_blocking(move || git.make_branch(&branch, &base, &changed, &title)).await??;
        let left_out = work
            .end(context, &format!("The user has put your work on the git branch {name}, which is not checked out."))
            .await?;
        let text = format!(
            "The work is on the branch {}.{} Your files are as they were, and this chat now works in them.{left_out}",
            code_span(name),
            made.remarks(patch)
        );
        Ok(View::markdown(text).into())
    }
}

fn name_from(title: &str) -> String {
    let words = title.split(|char: char| !char.is_alphanumeric()).filter(|word| !word.is_empty());
    words.take(NAME_WORDS).collect::<Vec<_>>().join("-").to_lowercase()
}

struct Made {
    /// Whether the work rests on uncommitted changes, which then get a commit of their own.
    has_two_commits: bool,
    /// The ignored or secret files among the work. Checking them out would overwrite the user's own.
    withheld: Vec<String>,
    /// The user's other uncommitted files, which the work may need.
    uncommitted: Vec<String>,
}

impl Made {
    fn remarks(&self, patch: &Path) -> String {
        let first =
            self.has_two_commits.then(|| " Its first commit has your uncommitted changes to the same files.".into());
        let uncommitted = (!self.uncommitted.is_empty())
            .then(|| format!(" It lacks your uncommitted changes to {}.", name_some(&self.uncommitted)));
        let withheld = (!self.withheld.is_empty()).then(|| {
            let (names, patch) = (name_some(&self.withheld), code_span(&patch.to_string_lossy()));
            format!(" Ignored and secret files are not committed: {names}. The whole change is in {patch}.")
        });
        [first, uncommitted, withheld].into_iter().flatten().collect()
    }
}

/// The project's repository, with an index of our own.
struct Git {
    context: UserContext,
    root: PathBuf,
    scratch: tempfile::TempDir,
}

impl Git {
    fn new(context: &UserContext) -> std::io::Result<Self> {
        let root = context.engine().workspace().root().to_owned();
        Ok(Self { context: context.clone(), root, scratch: tempfile::tempdir()? })
    }

    fn make_branch(&self, name: &str, base: &str, work: &[Difference], message: &str) -> anyhow::Result<Made> {
        self.run(&["check-ref-format", "--branch", name], &[])?;
        self.run(&["read-tree", base], &[])?;
        let (ignored, secret) = (self.ignored_among(work)?, Unread::of(self.context.engine().workspace()));
        let (withheld, changed): (Vec<_>, Vec<_>) = work
            .iter()
            .partition(|file| ignored.contains(&file.name) || secret.covers(&self.root.join(&file.name), false));
        ensure!(!changed.is_empty(), Error::invalid("only ignored or secret files have changed; `/merge` takes those"));
        let committed = self.run(&["write-tree"], &[])?;
        let before = self.tree_with(changed.iter().map(|difference| (&*difference.name, &difference.old)))?;
        let after = self.tree_with(changed.iter().map(|difference| (&*difference.name, &difference.new)))?;
        let commit = |tree, parent, message: &str| self.run(&["commit-tree", tree, "-p", parent], message.as_bytes());
        let parent = if before == committed { base.to_owned() } else { commit(&before, base, UNCOMMITTED)? };
        let others = self.run(&["ls-files", "-z", "--modified", "--others", "--exclude-standard"], &[])?;
        let others = others.split_terminator('\0').filter(|name| work.iter().all(|file| file.name != *name));
        self.run(&["branch", "--", name, &commit(&after, &parent, message)?], &[])?;
        Ok(Made {
            has_two_commits: before != committed,
            withheld: withheld.into_iter().map(|file| file.name.clone()).collect(),
            uncommitted: others.map(str::to_owned).collect(),
        })
    }

    /// By the index, so a file that the commit has is never ignored.
    fn ignored_among(&self, files: &[Difference]) -> anyhow::Result<HashSet<String>> {
        let names: String = files.iter().flat_map(|file| ["./", &file.name, "\0"]).collect();
        // It ends with 1 when it finds none.
        let ignored = self.run_accepting(&[0, 1], &["check-ignore", "-z", "--stdin"], names.as_bytes())?;
        Ok(ignored.split_terminator('\0').map(|name| name.trim_start_matches("./").to_owned()).collect())
    }

    fn tree_with<'a>(&self, files: impl Iterator<Item = (&'a str, &'a Option<Node>)>) -> anyhow::Result<String> {
        let (prefix, mut removed, mut added) =
            (pairls_changes::prefix_in_repository(&self.root), String::new(), String::new());
        let store = |filters: &str, bytes: &[u8]| self.run(&["hash-object", "-w", "--stdin", filters], bytes);
        let nothing = "0".repeat(store("--no-filters", &[])?.len());
        for (name, node) in files {
            let (entries, mode, object) = match node {
                Some(Node::File { bytes, mode }) => {
                    // On Windows only git knows which files are programs.
                    let listed = || self.run(&["--literal-pathspecs", "ls-files", "--stage", "--", name], &[]);
                    let is_program =
                        mode.unwrap_or(0) & 0o100 != 0 || (cfg!(windows) && listed()?.starts_with("100755"));
                    let mode = if is_program { "100755" } else { "100644" };
                    (&mut added, mode, store(&format!("--path={name}"), bytes)?)
                }
                Some(Node::Link { target }) => {
                    (&mut added, "120000", store("--no-filters", Path::as_os_str(target).as_encoded_bytes())?)
                }
                Some(Node::Folder { .. }) | None => (&mut removed, "0", nothing.clone()),
            };
            entries.push_str(&format!("{mode} {object}\t{prefix}{name}\0"));
        }
        self.run(&["update-index", "-z", "--index-info"], (removed + &added).as_bytes())?;
        self.run(&["write-tree"], &[])
    }

    fn run(&self, arguments: &[&str], input: &[u8]) -> anyhow::Result<String> {
        self.run_accepting(&[0], arguments, input)
    }

    fn run_accepting(&self, statuses: &[i32], arguments: &[&str], input: &[u8]) -> anyhow::Result<String> {
        let mut stdin = tempfile::tempfile_in(self.scratch.path())?;
        stdin.write_all(input).and_then(|()| stdin.rewind())?;
        let mut git = Process::new("git");
        git.current_dir(&self.root).envs(self.context.project().environment().exactly());
        git.env("GIT_INDEX_FILE", self.scratch.path().join("index")).args(["-c", "core.fsmonitor=false"]);
        let output = git.args(arguments).stdin(stdin).output().context("cannot run git")?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        let advice = if complaint.contains("user.email") { "; set git's user.name and user.email" } else { "" };
        ensure!(
            output.status.code().is_some_and(|code| statuses.contains(&code)),
            "no branch was made: {}{advice}",
            complaint.lines().last().unwrap_or_default()
        );
        Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }
}
