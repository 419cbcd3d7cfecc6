//! `/plugin`: adds and removes plugins in Claude Code's form.

use pairls_os::paths::canonical;
use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context as _, bail, ensure};
use pairls_agent::{Command, Context, Feature, Usage, UserContext, next_word};
use pairls_config::{
    agent_files,
    plugins::{self, MANIFEST, Plugin},
    read_json,
};
use pairls_os::process::{Child, Exit, Program};
use pairls_protocol::{Error, Question, View, code_block, request::Sent};
use serde_json::Value;

const MARKETPLACE: &str = ".claude-plugin/marketplace.json";
const ADD: &str = "Add it";
const CLONE_PATIENCE: Duration = Duration::from_secs(300);
const MAX_ENTRIES: usize = 20_000;

pub(crate) fn feature() -> Feature {
    Feature::default().command(Plugins)
}

struct Plugins;

impl Command for Plugins {
    fn usage(&self) -> Usage {
        Usage {
            name: "plugin",
            arguments: "[add FOLDER|URL [NAME] | remove NAME]",
            description: "List, add or remove plugins in Claude Code's form",
        }
    }

    fn aliases(&self) -> &'static [&'static str] {
        &["plugins"]
    }

    async fn run(&self, context: &UserContext, line: &str) -> anyhow::Result<Sent> {
        let (verb, rest) = next_word(line);
        match (verb, &shlex::split(rest).unwrap_or_default()[..]) {
            ("" | "list", []) => Ok(listing(context).into()),
            ("add" | "install", [source, name @ ..]) if name.len() <= 1 => {
                let (source, name) = (source.clone(), name.first().cloned());
                context.start_work(format!("/plugin {line}"), |context, _| add(context, source, name)).await
            }
            ("remove" | "uninstall", [name]) => {
                let folder = plugins::folder(context.project().locations());
                let is_added =
                    folder.read_dir().into_iter().flatten().flatten().any(|entry| entry.file_name() == **name);
                ensure!(
                    is_added,
                    Error::invalid(format!("no plugin `{name}` was added to pairls; `/plugin` lists them"))
                );
                fs::remove_dir_all(folder.join(name))?;
                context.project().reconsider_rules();
                Ok(View::markdown("The plugin is removed.").into())
            }
            _ => bail!(Error::invalid(format!("/plugin takes {}", self.usage().arguments))),
        }
    }
}

fn listing(context: &Context) -> View {
    let (found, problems): (Vec<_>, Vec<_>) =
        plugins::all(context.project().locations()).into_iter().partition(Result::is_ok);
    let row = |plugin: Plugin| vec![plugin.name.clone(), parts(&plugin).join(", "), plugin.root.display().to_string()];
    let view = match found.into_iter().flatten().map(row).collect::<Vec<_>>() {
        rows if rows.is_empty() => View::markdown("There is no plugin. `/plugin add` takes a folder or a git URL."),
        rows => View::Table { columns: ["Plugin", "Has", "In"].map(String::from).into(), rows },
    };
    view.with_problems(problems.into_iter().filter_map(Result::err).map(|problem| problem.to_string()))
}

fn parts(plugin: &Plugin) -> Vec<String> {
    let counts = ["commands", "skills", "agents"].map(|kind| (kind, plugin.files(kind).len()));
    let counted = counts.iter().filter(|(_, count)| *count > 0).map(|(kind, count)| format!("{kind}: {count}"));
    let programs = [("hooks", plugin.hooks()), ("MCP servers", plugin.servers())];
    counted.chain(programs.iter().filter(|(_, all)| !all.is_empty()).map(|(kind, _)| (*kind).to_owned())).collect()
}

/// It is copied, so that nothing which can write to the original can change what runs outside the sandbox.
async fn add(context: UserContext, source: String, name: Option<String>) -> anyhow::Result<String> {
    let home = plugins::folder(context.project().locations());
    fs::create_dir_all(&home)?;
    let scratch = tempfile::tempdir_in(&home)?;
    let (origin, entry) =
        chosen(&context, &fetched(&context, &source, scratch.path()).await?, name, scratch.path()).await?;
    let root = scratch.path().join("plugin");
    copy(&context, &origin, &root)?;
    if entry.is_object() && !root.join(MANIFEST).exists() {
        fs::create_dir_all(root.join(".claude-plugin"))?;
        fs::write(root.join(MANIFEST), entry.to_string())?;
    }
    let plugin = Plugin::read(String::new(), root)?;
    let usual = agent_files::stem(source.trim_end_matches('/').as_ref());
    let name = agent_files::as_name(&origin, plugin.manifest["name"].as_str().unwrap_or(&usual))?;
    ensure!(!parts(&plugin).is_empty(), "{source} has no commands, skills, agents, hooks or MCP servers");
    let mut about = format!("The plugin {name} has {}.", parts(&plugin).join(", "));
    for programs in plugin.hooks().into_iter().chain(plugin.servers()) {
        about += &format!(
            "\n\nIt runs this in every project, outside the sandbox:\n{}",
            code_block("json", &format!("{:#}", programs?.1))
        );
    }
    if context.is_attended() {
        let question = Question {
            text: format!("{about}\n\nAdd it?"),
            options: vec![ADD.into(), "Cancel".into()],
            ..Question::default()
        };
        if !context
            .ask(question)
            .await?
            .is_some_and(|answer| answer == ADD || ["y", "yes"].contains(&&*answer.to_lowercase()))
        {
            return Ok("Nothing was added.".to_owned());
        }
        about.clear();
    }
    if home.join(&name).exists() {
        fs::rename(home.join(&name), scratch.path().join("old"))?;
    }
    fs::rename(&plugin.root, home.join(&name))?;
    context.project().reconsider_rules();
    Ok(format!("{about}\n\nThe plugin {name} is added. To update it, add it again.").trim_start().to_owned())
}

/// A folder as it is, or a new clone.
async fn fetched(context: &Context, source: &str, scratch: &Path) -> anyhow::Result<PathBuf> {
    let folder = context.workspace().resolve(source);
    if folder.is_dir() {
        return Ok(folder);
    }
    ensure!(source.contains(':'), "there is no folder {source}, and it is no git URL");
    clone(context, source, None, &scratch.join("clone")).await
}

async fn clone(context: &Context, url: &str, revision: Option<&str>, folder: &Path) -> anyhow::Result<PathBuf> {
    let name = &*folder.to_string_lossy();
    git(context, &["clone", "--quiet", "--depth=1", "--", url, name]).await?;
    if let Some(revision) = revision {
        git(context, &["-C", name, "fetch", "--quiet", "--depth=1", "--", "origin", revision]).await?;
        git(context, &["-C", name, "checkout", "--quiet", "FETCH_HEAD"]).await?;
    }
    Ok(canonical(folder)?)
}

async fn git(context: &Context, words: &[&str]) -> anyhow::Result<()> {
    let fixed = [("GIT_TERMINAL_PROMPT", "0"), ("GIT_ALLOW_PROTOCOL", "https:http:ssh:git:file")];
    let mut git = Child::spawn(Program {
        command_line: ["git"].iter().chain(words).map(Into::into).collect(),
        directory: context.project().locations().home(),
        environment: context
            .project()
            .environment()
            .exactly()
            .chain(fixed.map(|(name, value)| (name.into(), value.into())))
            .collect(),
    })?;
    let mut errors = Vec::new();
    let exit = git.finish(|_| {}, &mut errors, tokio::time::sleep(CLONE_PATIENCE), context.cancel()).await?;
    ensure!(exit == Exit::Code(0), "git could not clone it: {}", String::from_utf8_lossy(&errors).trim());
    Ok(())
}

/// The plugin's own folder and, if it is one of a marketplace's, its entry there.
async fn chosen(
    context: &Context,
    folder: &Path,
    name: Option<String>,
    scratch: &Path,
) -> anyhow::Result<(PathBuf, Value)> {
    let marketplace =
        read_json::<Value>(&folder.join(MARKETPLACE))?.filter(|_| name.is_some() || !folder.join(MANIFEST).exists());
    let Some(marketplace) = marketplace else {
        ensure!(name.is_none(), "it is one plugin and no marketplace, so give no name");
        return Ok((folder.to_owned(), Value::Null));
    };
    let entries = marketplace["plugins"].as_array().map(Vec::as_slice).unwrap_or_default();
    let is_meant = |entry: &&Value| name.as_ref().map_or(entries.len() == 1, |name| entry["name"] == **name);
    let entry = entries.iter().find(is_meant).with_context(|| {
        let names: Vec<_> = entries.iter().filter_map(|entry| entry["name"].as_str()).collect();
        format!("it is a marketplace; put the name of one of its plugins after it: {}", names.join(", "))
    })?;
    let source = &entry["source"];
    let url = source["url"]
        .as_str()
        .map(str::to_owned)
        .or(source["repo"].as_str().map(|name| format!("https://github.com/{name}")));
    let (top, inner) = match (source.as_str(), url) {
        (Some(path), _) => (
            folder.to_owned(),
            Path::new(marketplace["metadata"]["pluginRoot"].as_str().unwrap_or_default()).join(path),
        ),
        (None, Some(url)) => {
            let revision = source["sha"].as_str().or(source["ref"].as_str());
            (
                clone(context, &url, revision, &scratch.join("other")).await?,
                source["path"].as_str().unwrap_or_default().into(),
            )
        }
        (None, None) => bail!("its source is neither a folder nor a git repository"),
    };
    let origin = canonical(top.join(inner)).ok().filter(|origin| origin.starts_with(&top));
    Ok((origin.context("its source is no folder of that repository")?, entry.clone()))
}

/// A link is copied as what it leads to, which must be a file of the plugin.
fn copy(context: &Context, from: &Path, to: &Path) -> anyhow::Result<()> {
    for (entry, count) in context.workspace().walk_all(from, None).zip(1..) {
        ensure!(count <= MAX_ENTRIES, "a plugin is limited to {MAX_ENTRIES} files");
        let (name, real) = (entry.path().strip_prefix(from)?, pairls_workspace::resolve(entry.path()));
        if entry.path_is_symlink() {
            ensure!(
                real.starts_with(from) && real.is_file(),
                "its link {} leads to no file of its own",
                name.display()
            );
        }
        if real.is_dir() {
            fs::create_dir_all(to.join(name))?
        } else if real.is_file() {
            fs::copy(real, to.join(name)).map(drop)?
        }
    }
    Ok(())
}
