//! Memory blocks: Markdown files of the project's or the user's, which are part of every prompt.

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::{Context as _, ensure};
use pairls_agent::{About, Action, Call, Committed, Context, Effect, Offered, Output, PromptSize, Tool};
use pairls_config::agent_files::{self, MAX_BYTES};
use pairls_text::{Change, Changeset, EditSet, Replacement};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Scope, Settings, shelf};

/// Past this, the prompt has only the names of blocks.
const PROMPT_BYTES: usize = 8_000;
const FLAT_FILE: &str = "MEMORY.md";
const HINT: &str = "# Memory\nTo remember for later chats, or to recall earlier ones, use tool_search for memory_store, memory_recall and session_search.";

pub(super) struct Block {
    pub(super) name: String,
    pub(super) scope: Scope,
    pub(super) file: PathBuf,
}

pub(super) fn ensure_on(context: &Context) -> anyhow::Result<()> {
    ensure!(Settings::of(context).enabled, "the user has turned memory off");
    Ok(())
}

/// Ours is the last.
fn folders(context: &Context, scope: Scope) -> [PathBuf; 2] {
    let (locations, root) = (context.project().locations(), context.workspace().root());
    match scope {
        Scope::Project => [root.join(".ragent/memory"), root.join(".pairls/memory")],
        Scope::Global => [locations.home().join(".ragent/memory"), locations.folders.config.join("memory")],
    }
}

pub(super) fn all(context: &Context) -> Vec<Block> {
    let of_scope = |scope| {
        let files = folders(context, scope).into_iter().flat_map(|folder| agent_files::files_in(&folder, 1));
        let by_name: BTreeMap<_, _> = files
            .filter(|file| agent_files::has_extension(file, &["md"]))
            .map(|file| (agent_files::stem(&file), file))
            .collect();
        by_name.into_iter().map(move |(name, file)| Block { name, scope, file })
    };
    [Scope::Project, Scope::Global].into_iter().flat_map(of_scope).collect()
}

impl Block {
    /// It need not exist.
    fn named(context: &Context, name: &str, scope: Scope) -> anyhow::Result<Self> {
        ensure_on(context)?;
        let name = name.trim_end_matches(".md");
        let new = || {
            let is_plain = name.chars().all(|char| char.is_alphanumeric() || "-_".contains(char));
            ensure!(
                is_plain && (1..=64).contains(&name.len()),
                "a block's name has 1 to 64 letters, digits, `-` or `_`"
            );
            Ok(Self { name: name.to_owned(), scope, file: folders(context, scope)[1].join(format!("{name}.md")) })
        };
        all(context).into_iter().find(|block| block.name == name && block.scope == scope).map_or_else(new, Ok)
    }

    pub(super) fn text(&self, context: &Context) -> anyhow::Result<Option<String>> {
        let (workspace, policy) = (context.workspace(), context.policy());
        let is_allowed = |effect: &Effect| match policy.judge(effect).action {
            Action::Ask => self.scope == Scope::Global,
            action => action == Action::Allow,
        };
        ensure!(
            Effect::reading(workspace, &self.file).iter().all(is_allowed),
            "the rules do not allow reading {}",
            workspace.show(&self.file)
        );
        let text = workspace.text(&workspace.resolve(&self.file))?;
        ensure!(
            text.as_ref().is_none_or(|text| text.len() <= MAX_BYTES),
            "{} is over 256 KiB",
            workspace.show(&self.file)
        );
        Ok(text)
    }

    fn heading(&self) -> String {
        format!("\n\n## The {} block {}", self.scope.name(), self.name)
    }

    /// Of the note that says which text of it the model has read or written.
    fn key(&self) -> String {
        format!("block:{}", self.file.display())
    }

    /// Whether the model has seen this text of it, so that overwriting loses nothing that it does not know of.
    fn is_known(&self, context: &Context, text: &str) -> bool {
        let as_in_prompt = format!("{}\n{}", self.heading(), pairls_text::with_lf(text).trim());
        text.trim().is_empty()
            || context.session().prompt().0.contains(&as_in_prompt)
            || context.session().note(&self.key()) == Some(fingerprint(text))
    }

    fn effects(&self, context: &Context) -> Vec<Effect> {
        let writing = (self.scope == Scope::Project).then(|| Effect::Write(context.workspace().resolve(&self.file)));
        [self.scope.effect()].into_iter().chain(writing).collect()
    }

    /// A project's block is changed as any of its files is, with review and undo.
    async fn save(&self, call: &Call, base: Option<String>, edits: EditSet) -> anyhow::Result<Output> {
        let text = edits.apply(base.as_deref().unwrap_or_default());
        ensure!(text.len() <= MAX_BYTES, "a block is limited to 256 KiB");
        let (path, mut saved) =
            (call.workspace().resolve(&self.file), Output::from(format!("The block {} is saved.", self.name)));
        if self.is_known(call, base.as_deref().unwrap_or_default()) {
            saved = saved.noting(self.key(), fingerprint(&text));
        }
        if self.scope == Scope::Global {
            return Ok(pairls_config::write_whole(&path, text.as_bytes()).map(|()| saved)?);
        }
        let change = match base {
            Some(base) => Change::Edit { path, base, edits },
            None => Change::create(path, text),
        };
        commit(call, vec![change], saved).await
    }
}

fn fingerprint(text: &str) -> String {
    blake3::hash(pairls_text::with_lf(text.trim()).as_bytes()).to_hex()[..32].to_owned()
}

async fn commit(call: &Call, changes: Vec<Change>, report: Output) -> anyhow::Result<Output> {
    Ok(match call.commit(Changeset(changes)).await? {
        Committed::Whole => report,
        Committed::Otherwise(output) => output,
    })
}

pub(super) fn for_the_prompt(context: &Context, size: PromptSize) -> anyhow::Result<Option<String>> {
    if !Settings::of(context).enabled || size == PromptSize::Compact {
        return Ok(None);
    }
    let mut section = if context.can_search_tools() { HINT } else { "# Memory" }.to_owned();
    for block in all(context) {
        let heading = block.heading();
        match block.text(context).map(|text| pairls_text::with_lf(text.unwrap_or_default().trim())) {
            Ok(text) if section.len() + text.len() <= PROMPT_BYTES => section.extend([&heading, "\n", text.trim_end()]),
            Ok(_) => section.extend([&heading, "\nmemory_read has it."]),
            Err(error) => context.project().warn(format!("a memory block is left out: {error:#}")),
        }
    }
    Ok(section.contains('\n').then_some(section))
}

/// Those with the most of the query's words first.
pub(super) fn matching_lines(context: &Context, query: &str) -> Vec<String> {
    let (words, mut found) = (shelf::words_of(query), Vec::new());
    for block in all(context) {
        for (line, number) in pairls_text::lines(&block.text(context).ok().flatten().unwrap_or_default()).zip(1..) {
            let plain = line.content.to_lowercase();
            let count = words.iter().filter(|word| plain.contains(*word)).count();
            let shown = &line.content[..line.content.floor_char_boundary(500)];
            found.extend(
                (count > 0).then(|| {
                    (count, format!("The {} block {}, line {number}: {shown}", block.scope.name(), block.name))
                }),
            );
        }
    }
    found.sort_by_key(|(count, _)| std::cmp::Reverse(*count));
    found.into_iter().map(|(_, line)| line).collect()
}

pub(super) struct Read;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Reading {
    /// Without it, the blocks are listed.
    #[schemars(extend("aliases" = ["label", "block"]))]
    name: Option<String>,
    scope: Option<Scope>,
}

impl Tool for Read {
    type Arguments = Reading;

    const ABOUT: About = About {
        name: "memory_read",
        aliases: &[],
        description: "Read a memory block, or list them.",
        offered: Offered::OnSearch,
    };

    fn effects(&self, _: &Reading, context: &Context) -> anyhow::Result<Vec<Effect>> {
        ensure_on(context).map(|()| Vec::new())
    }

    fn subject(&self, reading: &Reading) -> String {
        reading.name.clone().unwrap_or_default()
    }

    async fn run(&self, Reading { name, scope }: Reading, call: &Call) -> anyhow::Result<Output> {
        let blocks: Vec<_> =
            all(call).into_iter().filter(|block| scope.is_none_or(|scope| scope == block.scope)).collect();
        let names: Vec<_> = blocks.iter().map(|block| format!("{} ({})", block.name, block.scope.name())).collect();
        let listing = if names.is_empty() {
            "there are no blocks".to_owned()
        } else {
            format!("the blocks are {}", names.join(", "))
        };
        let Some(name) = name else { return Ok(listing.into()) };
        let block = blocks.iter().find(|block| block.name == name.trim_end_matches(".md"));
        let block = block.with_context(|| format!("there is no `{name}`; {listing}"))?;
        let text = block.text(call)?.unwrap_or_default();
        Ok(Output::from(text.clone()).noting(block.key(), fingerprint(&text)))
    }
}

pub(super) struct Write;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Writing {
    #[schemars(extend("aliases" = ["label", "block"]))]
    name: String,
    content: String,
    #[serde(default)]
    scope: Scope,
    /// By default, `append`.
    #[serde(default)]
    mode: Mode,
}

#[derive(Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Mode {
    #[default]
    Append,
    #[serde(alias = "replace", alias = "write")]
    Overwrite,
}

impl Tool for Write {
    type Arguments = Writing;

    const ABOUT: About = About {
        name: "memory_write",
        aliases: &[],
        description: "Start a memory block, add to its end, or overwrite it. Blocks are notes in Markdown that every later chat is given.",
        offered: Offered::OnSearch,
    };

    fn effects(&self, writing: &Writing, context: &Context) -> anyhow::Result<Vec<Effect>> {
        context.secrets().ensure_none_in(&writing.content)?;
        Ok(Block::named(context, &writing.name, writing.scope)?.effects(context))
    }

    fn subject(&self, writing: &Writing) -> String {
        format!("{}: {}", writing.name, writing.content)
    }

    async fn run(&self, Writing { name, content, scope, mode }: Writing, call: &Call) -> anyhow::Result<Output> {
        ensure!(!content.trim().is_empty(), "`content` is empty");
        let block = Block::named(call, &name, scope)?;
        let base = block.text(call)?;
        let old = base.as_deref().unwrap_or_default();
        let edits = if mode == Mode::Overwrite {
            ensure!(block.is_known(call, old), "you have not seen all that `{name}` now holds; memory_read it first");
            EditSet::rewrite(old, 0..old.len(), &format!("{}\n", content.trim_end()))
        } else {
            let line_end = if old.is_empty() || old.ends_with('\n') { "" } else { "\n" };
            EditSet::rewrite(old, old.len()..old.len(), &format!("{line_end}{}\n", content.trim_end()))
        };
        block.save(call, base, edits).await
    }
}

pub(super) struct Replace;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Replacing {
    #[schemars(extend("aliases" = ["label", "block"]))]
    name: String,
    old_string: String,
    new_string: String,
    #[serde(default)]
    scope: Scope,
}

impl Tool for Replace {
    type Arguments = Replacing;

    const ABOUT: About = About {
        name: "memory_replace",
        aliases: &[],
        description: "Replace text that occurs once in a memory block.",
        offered: Offered::OnSearch,
    };

    fn effects(&self, replacing: &Replacing, context: &Context) -> anyhow::Result<Vec<Effect>> {
        context.secrets().ensure_none_in(&replacing.new_string)?;
        Ok(Block::named(context, &replacing.name, replacing.scope)?.effects(context))
    }

    fn subject(&self, replacing: &Replacing) -> String {
        format!("{}: {}", replacing.name, replacing.new_string)
    }

    async fn run(
        &self,
        Replacing { name, old_string, new_string, scope }: Replacing,
        call: &Call,
    ) -> anyhow::Result<Output> {
        let block = Block::named(call, &name, scope)?;
        let base = block.text(call)?.with_context(|| format!("there is no {} block `{name}`", scope.name()))?;
        let edits = Replacement::new(&old_string, &new_string).find(&base)?;
        block.save(call, Some(base), edits).await
    }
}

pub(super) struct Migrate;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Migration {
    /// By default, the project's `MEMORY.md`.
    path: Option<String>,
}

impl Migration {
    /// The flat file, and the file and text of each block that it becomes.
    fn plan(&self, context: &Context) -> anyhow::Result<(PathBuf, BTreeMap<PathBuf, String>)> {
        let workspace = context.workspace();
        let usual = folders(context, Scope::Project)
            .into_iter()
            .rev()
            .chain([workspace.root().to_owned()])
            .map(|folder| folder.join(FLAT_FILE));
        let mut files =
            self.path.iter().map(|path| workspace.root().join(path)).chain(usual.filter(|_| self.path.is_none()));
        let file = files.find(|file| workspace.exists(file)).context("there is no such file to split")?;
        let text =
            Block { name: String::new(), scope: Scope::Project, file: file.clone() }.text(context)?.unwrap_or_default();
        context.secrets().ensure_none_in(&text)?;
        let mut blocks = BTreeMap::<_, String>::new();
        for (name, section) in sections(&pairls_text::with_lf(&text)) {
            let block = Block::named(context, &name, Scope::Project)?;
            ensure!(!workspace.exists(&block.file), "there is a block `{name}` already; rename that heading");
            *blocks.entry(workspace.resolve(&block.file)).or_default() += &section;
        }
        ensure!(!blocks.is_empty(), "{} is empty", workspace.show(&file));
        Ok((file, blocks))
    }
}

/// Cut at headings of the first two levels, each named after its own.
fn sections(text: &str) -> Vec<(String, String)> {
    let (mut sections, mut is_code) = (vec![("notes".to_owned(), String::new())], false);
    for line in text.split_inclusive('\n') {
        is_code ^= line.starts_with("```");
        if let Some(heading) = line.strip_prefix("# ").or(line.strip_prefix("## ")).filter(|_| !is_code) {
            let words: Vec<_> =
                heading.split(|char: char| !char.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
            let name = if words.is_empty() { "notes".to_owned() } else { words.join("-").to_lowercase() };
            sections.push((name[..name.floor_char_boundary(64)].to_owned(), String::new()));
        }
        sections.last_mut().into_iter().for_each(|(_, section)| section.push_str(line));
    }
    sections.retain(|(_, section)| section.lines().any(|line| !line.trim().is_empty() && !line.starts_with('#')));
    sections
}

impl Tool for Migrate {
    type Arguments = Migration;

    const ABOUT: About = About {
        name: "memory_migrate",
        aliases: &[],
        description: "Split a flat MEMORY.md into memory blocks, one for each heading. The file is left as it is.",
        offered: Offered::OnSearch,
    };

    fn effects(&self, migration: &Migration, context: &Context) -> anyhow::Result<Vec<Effect>> {
        Ok([Scope::Project.effect()]
            .into_iter()
            .chain(migration.plan(context)?.1.into_keys().map(Effect::Write))
            .collect())
    }

    fn subject(&self, migration: &Migration) -> String {
        migration.path.clone().unwrap_or_default()
    }

    async fn run(&self, migration: Migration, call: &Call) -> anyhow::Result<Output> {
        let (file, blocks) = migration.plan(call)?;
        let names: Vec<_> = blocks.keys().map(|file| agent_files::stem(file)).collect();
        let report =
            format!("Made the blocks {}. {} can now be deleted.", names.join(", "), call.workspace().show(&file));
        commit(call, blocks.into_iter().map(|(file, text)| Change::create(file, text)).collect(), report.into()).await
    }
}
