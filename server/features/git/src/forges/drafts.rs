//! `/commit` and `/pr`: a model drafts the text, and nothing is done until the user has approved it.

use std::path::PathBuf;

use anyhow::{Context as _, bail, ensure};
use pairls_agent::{Command, Context, Output, Usage, UserContext};
use pairls_protocol::{Question, changes::name_some, request::Sent};
use pairls_shell::ask_git;
use pairls_workspace::{Repository, disk::Stamp};
use serde_json::{Value, json};

use super::site::{Forge, Remote, Site};

const CANCEL: &str = "Cancel";

fn text_of(output: Output) -> anyhow::Result<String> {
    if output.is_error { bail!(output.text.trim_start_matches("Error: ").to_owned()) } else { Ok(output.text) }
}

/// Through the tool, so that the rules decide what the model may see.
async fn look(context: &Context, tool: &str, arguments: Value) -> anyhow::Result<String> {
    text_of(context.call_tool(tool, &arguments).await?)
}

/// Redrafts until the user agrees. The inner error is what to tell them if they do not.
async fn approved(
    context: &Context,
    (verb, what): (&str, &str),
    instructions: &str,
    mut facts: String,
) -> anyhow::Result<Result<String, String>> {
    loop {
        let answer = context.query(instructions, &facts).await?;
        let draft = pairls_text::unfenced(&answer).trim().to_owned();
        ensure!(!draft.is_empty(), "the model wrote nothing");
        if !context.is_attended() {
            return Ok(if context.policy().says_yes {
                Ok(draft)
            } else {
                Err(format!("{draft}\n\nThis is only a draft. With --yes it is used."))
            });
        }
        let text = format!("{what}\n\n{draft}\n\nOr write what should change.");
        let reply = context
            .ask(Question { text, options: vec![verb.to_owned(), CANCEL.to_owned()], ..Question::default() })
            .await?
            .unwrap_or_default();
        let is_one_of = |words: [&str; 4]| words.iter().any(|word| reply.trim().eq_ignore_ascii_case(word));
        if is_one_of([verb, "yes", "y", "ok"]) {
            return Ok(Ok(draft));
        } else if is_one_of([CANCEL, "no", "n", ""]) {
            return Ok(Err("Nothing was done.".to_owned()));
        }
        facts += &format!("\n\nYour last draft:\n{draft}\n\nThe user wants this changed: {reply}");
    }
}

pub(super) struct Commit;

impl Command for Commit {
    fn usage(&self) -> Usage {
        Usage {
            name: "commit",
            arguments: "[HINT]",
            description: "Draft a message and commit the staged changes or, if there are none, all tracked changes and the chat's new files",
        }
    }

    async fn run(&self, context: &UserContext, hint: &str) -> anyhow::Result<Sent> {
        if context.session().has_own_copy() {
            bail!("a commit in this chat's copy would be lost with it; `/branch` commits its work in your repository");
        }
        let (typed, hint) = (format!("/commit {hint}").trim_end().to_owned(), hint.to_owned());
        context.start_work(typed, |context, _| commit(context, hint)).await
    }
}

async fn commit(context: UserContext, hint: String) -> anyhow::Result<String> {
    let git = |words: &[&str]| ask_git(&context, words);
    git(&["rev-parse", "--git-dir"]).context("this project is not in a git repository")?;
    if let Some(files) = git(&["diff", "--name-only", "--diff-filter=U"]) {
        bail!("resolve and stage these conflicts first:\n{files}");
    }
    // A merge is concluded by a commit, even if it changes nothing.
    let merge = git(&["rev-parse", "--verify", "--quiet", "MERGE_HEAD"]).map(|other| format!("The merge of {other}"));
    let is_staged = merge.is_some() || git(&["diff", "--staged", "--name-only"]).is_some();
    let (new, left_out) = new_files(&context, is_staged);
    let changes =
        |form| git(&["diff", "--no-ext-diff", "--no-textconv", form, if is_staged { "--staged" } else { "HEAD" }]);
    let workspace = context.workspace();
    let contents = || (changes("--full-index"), new.iter().map(|path| Stamp::of(path)).collect::<Vec<_>>());
    let named = new.iter().map(|path| format!("{} | new", workspace.show(path)));
    let shown = merge.into_iter().chain(changes("--stat")).chain(named).reduce(|all, next| all + "\n" + &next);
    let (shown, seen) = (shown.with_context(|| format!("there is nothing to commit.{left_out}"))?, contents());
    let mut diff = look(&context, "git_diff", json!({ "staged": is_staged })).await?;
    for (path, text) in new.iter().filter_map(|path| Some((path, workspace.shown_text(path).ok()??))) {
        if diff.len() < context.output_budget() {
            diff += &format!("\n\nThe new file {}:\n{}", workspace.show(path), context.quoted(&text));
        }
    }
    let earlier = git(&["log", "--max-count=10", "--format=%s"]).unwrap_or_default();
    let facts = format!("The latest subjects:\n{earlier}\n\nThe user says: {hint}\n\n{shown}\n\n{diff}");
    let question = format!("Commit {}?\n{shown}{left_out}", if is_staged { "what is staged" } else { "these changes" });
    match approved(&context, ("Commit", &question), crate::commit_message::INSTRUCTIONS, facts).await? {
        Ok(_) if contents() != seen => {
            bail!("the files changed after the message was drafted, so nothing was committed; send `/commit` again")
        }
        Ok(message) => {
            let made = async {
                // If they were staged, the next try after a failure would commit them alone.
                for some in new.chunks(200) {
                    let paths: Vec<_> = some.iter().map(|path| format!(":(literal){}", workspace.show(path))).collect();
                    run(&context, "git_add", json!({ "intent_to_add": true, "paths": paths })).await?;
                }
                run(&context, "git_commit", json!({ "all": !is_staged, "message": message })).await
            };
            let made = made.await.map_err(|error| anyhow::anyhow!("{error:#}\n\nThe draft was:\n{message}"))?;
            Ok(made.trim_end().to_owned() + &left_out)
        }
        Err(remark) => Ok(remark + &left_out),
    }
}

/// The untracked files that go into the commit, and a remark on all that stays out of it.
fn new_files(context: &Context, is_staged: bool) -> (Vec<PathBuf>, String) {
    let (workspace, own) = (context.workspace(), context.session().changed_files());
    let top =
        Repository::around(workspace.root()).map_or_else(|| workspace.root().to_owned(), |repository| repository.top);
    let listed = |words: &[&str]| -> Vec<_> {
        ask_git(context, words).unwrap_or_default().split_terminator('\0').map(|name| top.join(name)).collect()
    };
    let untracked = listed(&["ls-files", "-z", "--others", "--exclude-standard", "--full-name", ":/"]);
    let is_taken = |path: &PathBuf| !is_staged && own.binary_search(path).is_ok() && context.may_read(path);
    let (new, mut left): (Vec<_>, Vec<_>) = untracked.into_iter().partition(is_taken);
    if is_staged {
        left.extend(listed(&["diff", "-z", "--name-only"]));
    }
    let ignored =
        listed(&["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory", "--full-name", ":/"]);
    left.extend(ignored.into_iter().filter(|place| own.iter().any(|file| file.starts_with(place) && file.exists())));
    let names: Vec<_> = left.iter().map(|path| workspace.show(path)).collect();
    let remark = format!("\n\nLeft out until you stage it: {}.", name_some(&names));
    (new, if names.is_empty() { String::new() } else { remark })
}

/// The user's approval stands for the question that a rule would ask, and not for one that it denies.
async fn run(context: &UserContext, tool: &str, arguments: Value) -> anyhow::Result<String> {
    for effect in context.effects_of(tool, arguments.clone())? {
        let ruling = context.policy().judge(&effect);
        ensure!(
            ruling.action != pairls_agent::Action::Deny,
            "cannot {}, since {}",
            effect.describe(context.workspace()),
            ruling.reason
        );
    }
    text_of(context.call_approved(tool, arguments).await?)
}

pub(super) struct Propose;

impl Command for Propose {
    fn usage(&self) -> Usage {
        Usage {
            name: "pr",
            arguments: "[[REMOTE/]BASE]",
            description: "Draft a pull or merge request for this branch, push it, and open it",
        }
    }

    async fn run(&self, context: &UserContext, base: &str) -> anyhow::Result<Sent> {
        let (typed, base) = (format!("/pr {base}").trim_end().to_owned(), base.to_owned());
        context.start_work(typed, |context, _| propose(context, base)).await
    }
}

/// The remote and the branch to merge into. `named` is a branch, `REMOTE/BRANCH`, or empty for the usual one.
fn target(context: &Context, site: &Site, named: &str) -> Option<(Remote, String)> {
    let git = |words: &[&str]| ask_git(context, words);
    // GitLab's request is made in the fork, and is pointed elsewhere on its site.
    let remotes = if site.forge == Forge::GitHub { site.remotes(context) } else { Vec::from_iter(site.remote.clone()) };
    remotes.into_iter().find_map(|remote| {
        let prefix = format!("{}/", remote.name);
        let usual = git(&["symbolic-ref", "--short", &format!("refs/remotes/{prefix}HEAD")]);
        let names = if named.is_empty() { vec![usual.as_deref().unwrap_or("main"), "master"] } else { vec![named] };
        let is_known =
            |name: &&str| git(&["rev-parse", "--verify", "--quiet", &format!("refs/remotes/{prefix}{name}")]).is_some();
        let base = names.into_iter().map(|name| name.strip_prefix(&prefix).unwrap_or(name)).find(is_known)?;
        Some((remote, base.to_owned()))
    })
}

fn template(context: &Context) -> Option<String> {
    let names = ["pull_request_template.md", "PULL_REQUEST_TEMPLATE.md"];
    let places = [".github/", "", "docs/"].iter().flat_map(|folder| names.map(|name| format!("{folder}{name}")));
    let places = places.chain([".gitlab/merge_request_templates/Default.md".to_owned()]);
    places
        .filter(|place| context.may_read(place.as_ref()))
        .find_map(|place| context.workspace().text(&context.workspace().resolve(place)).ok()?)
}

async fn propose(context: UserContext, base: String) -> anyhow::Result<String> {
    let git = |words: &[&str]| ask_git(&context, words);
    let sites = [Site::find(&context, Forge::GitHub)?, Site::find(&context, Forge::GitLab)?];
    let found = sites
        .iter()
        .filter_map(|site| Some((site, site.remote.as_ref()?.name.as_str())))
        .min_by_key(|(_, remote)| *remote != "origin");
    let (site, remote) = found.context("this project has no remote on GitHub or GitLab; for a server of your own, set `github_api_base` or `gitlab_api_base`")?;
    let branch = git(&["branch", "--show-current"]).context("no branch is checked out")?;
    let (target, base) = target(&context, site, &base)
        .context("name a branch to merge into, as in `/pr main`; it must have been fetched")?;
    let (start, is_fork) = (format!("{}/{base}", target.name), target.name != remote);
    ensure!(base != branch || is_fork, "this is {base} itself; make a branch for the change first");
    let commits = git(&["log", "--reverse", "--max-count=100", "--format=- %s%n%b", &format!("{start}..HEAD")]);
    let commits = commits.with_context(|| format!("{branch} has no commit that {start} lacks"))?;
    let diff = look(&context, "git_diff", json!({ "revision": format!("{start}...HEAD") })).await?;
    let template = template(&context).unwrap_or("none".to_owned());
    let facts = format!("The project's template:\n{template}\n\nCommits:\n{commits}\n\n{diff}");
    let question = format!("Push {branch} to {remote}, and ask to merge it into {base} of {}?", target.path);
    let owner = site.remote.iter().filter(|_| is_fork).find_map(|own| own.path.split('/').next());
    let head = owner.map_or(branch.clone(), |owner| format!("{owner}:{branch}"));
    let draft = match approved(
        &context,
        ("Open", &question),
        include_str!("../../../../../assets/prompts/pull-request.md"),
        facts,
    )
    .await?
    {
        Ok(draft) => draft,
        Err(remark) => return Ok(remark),
    };
    let (title, body) = draft.split_once('\n').unwrap_or((&draft, ""));
    let (title, body) = (title.trim_start_matches(['#', ' ']), body.trim());
    let arguments = match site.forge {
        Forge::GitHub => json!({ "title": title, "body": body, "head": head, "base": base, "repo": target.path }),
        Forge::GitLab => json!({ "title": title, "description": body, "source_branch": branch, "target_branch": base }),
    };
    let opened = async {
        run(&context, "git_push", json!({ "set_upstream": true, "remote": remote, "branch": branch })).await?;
        run(&context, &format!("{}_create_pr", site.forge.name()), arguments).await
    };
    opened.await.map_err(|error| anyhow::anyhow!("{error:#}\n\nThe draft was:\n{draft}"))
}
