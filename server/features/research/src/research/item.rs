//! One piece of research, and its folder.

use std::path::PathBuf;

use anyhow::{Context as _, ensure};
use pairls_agent::Engine;
use pairls_protocol::{
    Error, ErrorKind,
    research::{CreateResearch, ResearchItem},
};
use pairls_text::{Change, EditSet};
use serde::{Deserialize, Serialize};

use super::{analysis::Analysis, document};

const DOCUMENT: &str = "RESEARCH.md";
const STATE: &str = "state.json";
pub(super) const IN_PROGRESS: &str = "in_progress";

/// It is `state.json`, a stored format.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Item {
    #[serde(flatten)]
    pub(super) asked: CreateResearch,
    pub(super) status: String,
    pub(super) created: String,
    pub(super) modified: String,
    pub(super) questions: Vec<Question>,
    /// A source's number is its place here, from 1.
    pub(super) sources: Vec<Source>,
    /// Addresses that were fetched and not kept, each with the reason.
    pub(super) excluded: Vec<(String, String)>,
    /// What the critic gave each round, of 10.
    pub(super) scores: Vec<u8>,
    pub(super) analysis: Analysis,
    /// Why no model's analysis is in the document, if none is.
    pub(super) fallback: Option<String>,
    /// Of the document as it was last written, to tell whether the user has edited it.
    pub(super) written: String,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Question {
    pub(super) text: String,
    pub(super) is_searched: bool,
    /// Why the last search for it gave no answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) failure: Option<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Source {
    /// `web`, `local`, `spec` or `seed`.
    pub(super) kind: String,
    pub(super) title: String,
    /// An address, or a path in the project.
    pub(super) origin: String,
    /// Why it was taken, and how it was found.
    pub(super) relevance: String,
    pub(super) captured: String,
}

impl Source {
    /// From the item's folder.
    pub(super) fn file(&self, number: usize) -> String {
        format!("sources/{}-{number:02}.md", self.kind.replace(|char: char| !char.is_alphabetic(), ""))
    }
}

pub(super) fn now() -> String {
    jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string()
}

/// A clone's link must not lead these files elsewhere.
fn inside(engine: &Engine, relative: &str) -> anyhow::Result<PathBuf> {
    let path = engine.workspace().root().join(relative);
    ensure!(engine.workspace().resolve(&path) == path, "{relative} is behind a link");
    Ok(path)
}

pub(super) fn folder_of(engine: &Engine, name: &str) -> anyhow::Result<PathBuf> {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-')
        && !name.starts_with('-');
    ensure!(
        is_plain && (1..=64).contains(&name.len()),
        Error::invalid("a name has up to 64 lower-case letters, digits and `-`")
    );
    inside(engine, &format!("research/{name}"))
}

pub(crate) fn document_of(engine: &Engine, name: &str) -> anyhow::Result<PathBuf> {
    let path = folder_of(engine, name).and_then(|_| inside(engine, &format!("research/{name}/{DOCUMENT}")))?;
    ensure!(engine.workspace().exists(&path), ErrorKind::NotFound.because(format!("there is no research `{name}`")));
    Ok(path)
}

async fn write(engine: &Engine, relative: &str, text: &str) -> anyhow::Result<()> {
    let (workspace, path) = (engine.workspace(), inside(engine, relative)?);
    let mut text: String =
        text.replace("\r\n", "\n").chars().filter(|char| !char.is_control() || matches!(char, '\n' | '\t')).collect();
    engine.secrets().mask(&mut text);
    let change = match workspace.text(&path)? {
        Some(base) => Change::Edit { path, edits: EditSet::rewrite(&base, 0..base.len(), &text), base },
        None => Change::create(path, text),
    };
    engine.changes().writer().apply(change.into()).await.map(drop)
}

fn digest(text: &str) -> String {
    blake3::hash(pairls_text::with_lf(text).as_bytes()).to_hex()[..16].to_owned()
}

impl Item {
    pub(super) fn open(engine: &Engine, name: &str) -> anyhow::Result<Self> {
        document_of(engine, name)?;
        let state = engine.workspace().text(&inside(engine, &format!("research/{name}/{STATE}"))?)?;
        let mut item: Self = serde_json::from_str(&state.unwrap_or_default())
            .with_context(|| format!("research/{name}/{STATE} is missing or damaged"))?;
        name.clone_into(&mut item.asked.name);
        Ok(item)
    }

    pub(super) fn summary(&self) -> ResearchItem {
        let (name, status, modified) = (self.asked.name.clone(), self.status.clone(), self.modified.clone());
        ResearchItem { name, title: document::title(self), status, sources: self.sources.len(), modified }
    }

    /// Whether the model has made a finding that its source bears out.
    pub(super) fn has_evidence(&self) -> bool {
        self.fallback.is_none() && !self.analysis.findings.is_empty()
    }

    fn within(&self, file: &str) -> String {
        format!("research/{}/{file}", self.asked.name)
    }

    /// The file comes first, so that no citation can lead to nothing.
    pub(super) async fn add_source(&mut self, engine: &Engine, source: Source, body: &str) -> anyhow::Result<()> {
        let Source { title, origin, relevance, captured, .. } = &source;
        let head = format!(
            "# {}\n\n- From: {origin}\n- Captured: {captured}\n- Relevance: {relevance}",
            document::line(title)
        );
        write(
            engine,
            &self.within(&source.file(self.sources.len() + 1)),
            &format!("{head}\n\n---\n\n{}\n", body.trim()),
        )
        .await?;
        self.sources.push(source);
        Ok(())
    }

    /// As it was saved, or as the user has corrected it.
    pub(super) fn body_of(&self, engine: &Engine, number: usize) -> String {
        let text = inside(engine, &self.within(&self.sources[number - 1].file(number)))
            .and_then(|path| engine.workspace().text(&path));
        let text = text.ok().flatten().unwrap_or_default();
        text.split_once("\n---\n").map_or(&*text, |(_, body)| body).trim().to_owned()
    }

    /// Writes the document, the state and the index. A document that the user has edited is kept beside the new one.
    pub(super) async fn save(&mut self, engine: &Engine) -> anyhow::Result<()> {
        let present = || engine.workspace().text(&inside(engine, &self.within(DOCUMENT))?);
        if let Some(edited) = present()?.filter(|text| digest(text) != self.written) {
            write(engine, &self.within(&format!("RESEARCH.edited-{}.md", &digest(&edited)[..6])), &edited).await?;
        }
        self.modified = now();
        write(engine, &self.within(DOCUMENT), &document::render(self)).await?;
        self.written = digest(&engine.workspace().text(&inside(engine, &self.within(DOCUMENT))?)?.unwrap_or_default());
        self.save_state(engine).await
    }

    /// Leaves alone a document that the user has edited.
    pub(super) async fn save_status(&mut self, engine: &Engine) -> anyhow::Result<()> {
        let present = engine.workspace().text(&inside(engine, &self.within(DOCUMENT))?)?;
        if present.is_some_and(|text| digest(&text) != self.written) {
            self.save_state(engine).await
        } else {
            self.save(engine).await
        }
    }

    async fn save_state(&self, engine: &Engine) -> anyhow::Result<()> {
        write(engine, &self.within(STATE), &format!("{:#}\n", serde_json::to_value(self)?)).await?;
        write_index(engine).await
    }
}

pub(super) fn all(engine: &Engine) -> Vec<ResearchItem> {
    let folders = engine.workspace().resolve("research").read_dir().into_iter().flatten().flatten();
    let mut items: Vec<_> =
        folders.filter_map(|folder| Some(Item::open(engine, folder.file_name().to_str()?).ok()?.summary())).collect();
    items.sort_by(|a, b| a.name.cmp(&b.name));
    items
}

/// An index that is somebody else's is left alone.
pub(super) async fn write_index(engine: &Engine) -> anyhow::Result<()> {
    const HEAD: &str = "# Research\n\n| Name | Status | Sources | Title |\n| --- | --- | --- | --- |\n";
    let row = |ResearchItem { name, title, status, sources, .. }| {
        format!("| [{name}]({name}/{DOCUMENT}) | {status} | {sources} | {} |\n", document::line(&title))
    };
    if engine
        .workspace()
        .text(&inside(engine, "research/INDEX.md")?)?
        .is_some_and(|text| !pairls_text::with_lf(&text).starts_with(HEAD))
    {
        return Ok(());
    }
    write(engine, "research/INDEX.md", &(HEAD.to_owned() + &all(engine).into_iter().map(row).collect::<String>())).await
}
