//! The tools for office documents and PDF. A file is read by a process of its own, so no file can take pairls down.

use std::{
    io::Write,
    path::{Path, PathBuf},
    process::ExitCode,
    time::Duration,
};

use anyhow::{Context as _, anyhow, bail, ensure};
use pairls_agent::{Call, Committed, Context, Effect, Effects, Feature, Output, page};
use pairls_documents::{Content, Document, Format, Written};
use pairls_os::process::{Child, Exit, Program};
use pairls_text::{Change, Node};
use pairls_workspace::disk;
use schemars::JsonSchema;
use serde::Deserialize;

/// The first argument that makes the pairls binary read one document.
pub const READER: &str = "--read-document";
const PATIENCE: Duration = Duration::from_secs(60);
const MAX_MEMORY_BYTES: u64 = 1 << 30;
const MAX_TEXT_BYTES: usize = 64 << 20;
const LISTED_PARTS: usize = 50;

pub(crate) fn feature() -> Feature {
    Feature::default()
        .group("office")
        .on_search(
            ("office_read", "Read a Word, Excel or PowerPoint document (docx, xlsx, pptx) as Markdown."),
            read_file,
            reading,
        )
        .on_search(
            ("libre_read", "Read a LibreOffice text, spreadsheet or presentation (odt, ods, odp) as Markdown."),
            read_file,
            reading,
        )
        .on_search(("pdf_read", "Read the text of a PDF document."), read_file, reading)
        .on_search(
            ("office_info", "Tell the title, author, sheets or slides of a docx, xlsx, pptx or PDF."),
            describe,
            reading,
        )
        .on_search(("libre_info", "Tell the title, author, sheets or slides of an odt, ods or odp."), describe, reading)
        .on_search(
            (
                "office_write",
                "Write a new Word document, Excel spreadsheet or PowerPoint presentation (docx, xlsx, pptx).",
            ),
            write_file,
            writing,
        )
        .on_search(
            ("libre_write", "Write a new LibreOffice text, spreadsheet or presentation (odt, ods, odp)."),
            write_file,
            writing,
        )
        .on_search(("pdf_write", "Write a new PDF document from Markdown."), write_file, writing)
}

/// The reading process. Its answer goes to a file beside the document, since libraries print things of their own.
pub fn serve_reader(path: &Path) -> ExitCode {
    // The limit may be lower already.
    let _ = pairls_os::process::limit_memory(MAX_MEMORY_BYTES);
    let read = || {
        let bytes = std::fs::read(path)?;
        let document =
            std::panic::catch_unwind(|| pairls_documents::read(&bytes)).map_err(|_| anyhow!("it is damaged"))??;
        ensure!(
            document.parts.iter().map(|part| part.text.len()).sum::<usize>() <= MAX_TEXT_BYTES,
            "it has more than 64 MiB of text"
        );
        Ok(document)
    };
    let answer = serde_json::to_vec(&read().map_err(|error| format!("{error:#}")));
    ExitCode::from(u8::from(answer.ok().and_then(|answer| std::fs::write(path, answer).ok()).is_none()))
}

/// The error is a clause about the file.
pub async fn read(context: &Context, bytes: &[u8]) -> anyhow::Result<Document> {
    let mut file = tempfile::NamedTempFile::new()?;
    file.write_all(bytes)?;
    let command_line = vec![pairls_os::process::own_binary()?.into(), READER.into(), file.path().into()];
    let mut child = Child::spawn(Program { command_line, directory: "/".into(), environment: Default::default() })?;
    match child.finish(|_| {}, &mut Vec::new(), tokio::time::sleep(PATIENCE), context.cancel()).await? {
        Exit::Code(0) => serde_json::from_slice::<Result<Document, String>>(&std::fs::read(file.path())?)?
            .map_err(anyhow::Error::msg),
        Exit::Cancelled => bail!("reading it was interrupted"),
        Exit::TimedOut => bail!("it is too large or too tangled to read in {} s", PATIENCE.as_secs()),
        Exit::Code(_) | Exit::Signal(_) => bail!("it is damaged, or too large to read in 1 GiB of memory"),
    }
}

#[derive(Deserialize, JsonSchema)]
struct Reading {
    path: String,
    /// Only this sheet, or the slide or page of this number.
    #[serde(alias = "sheet", alias = "slide", alias = "page")]
    #[schemars(with = "Option<String>")]
    part: Option<serde_json::Value>,
    #[serde(default)]
    offset: usize,
}

fn reading(Reading { path, .. }: &Reading, context: &Context) -> Effects {
    Ok(Effect::reading(context.workspace(), path))
}

async fn open(call: &Call, name: &str) -> anyhow::Result<Document> {
    let opened =
        async { read(call, &disk::read(&call.workspace().resolve(name))?.context("there is no such file")?).await };
    opened.await.with_context(|| format!("cannot read {name}"))
}

async fn read_file(Reading { path, part, offset }: Reading, call: &Call) -> anyhow::Result<String> {
    let mut document = open(call, &path).await?;
    if let Some(wanted) = part.map(|part| part.as_str().map_or_else(|| part.to_string(), str::to_owned)) {
        let named = document
            .parts
            .iter()
            .position(|part| part.name.trim_end_matches(" (hidden)").eq_ignore_ascii_case(&wanted));
        let index = named
            .or(wanted.parse::<usize>().ok().and_then(|number| number.checked_sub(1)))
            .filter(|index| *index < document.parts.len());
        let index = index.with_context(|| format!("it has no part `{wanted}`.\n{}", outline(&document)))?;
        document.parts = vec![document.parts.swap_remove(index)];
    }
    page(call, &document.markdown(), offset)
}

async fn describe(Reading { path, .. }: Reading, call: &Call) -> anyhow::Result<String> {
    Ok(outline(&open(call, &path).await?))
}

fn outline(Document { format, facts, parts }: &Document) -> String {
    let words: usize = parts
        .iter()
        .map(|part| part.text.split_whitespace().filter(|word| word.contains(char::is_alphanumeric)).count())
        .sum();
    let (size, contents): (_, Vec<_>) = match format {
        Format::Docx | Format::Odt => (
            format!("{words} words"),
            parts[0].text.lines().filter(|line| line.starts_with('#')).map(str::to_owned).collect(),
        ),
        Format::Xlsx | Format::Ods => (
            format!("{} sheets", parts.len()),
            parts
                .iter()
                .map(|part| {
                    format!(
                        "{}: {} rows",
                        part.name,
                        part.text.lines().take_while(|line| line.starts_with('|')).count().saturating_sub(2)
                    )
                })
                .collect(),
        ),
        Format::Pptx | Format::Odp => (
            format!("{} slides", parts.len()),
            parts
                .iter()
                .map(|part| format!("{}: {}", part.name, part.text.lines().next().unwrap_or_default()))
                .collect(),
        ),
        Format::Pdf => (format!("{} pages, {words} words", parts.len()), Vec::new()),
    };
    let facts = facts.iter().map(|(name, value)| format!("{name}: {value}"));
    [format!("{}, {size}", format.name())]
        .into_iter()
        .chain(facts)
        .chain(contents.into_iter().take(LISTED_PARTS))
        .collect::<Vec<_>>()
        .join("\n")
}

#[derive(Deserialize, JsonSchema)]
struct Writing {
    /// Its extension chooses the format.
    path: String,
    #[serde(flatten)]
    content: Content,
    /// Replace a file that exists. All of it is lost, with its layout and pictures.
    #[serde(default)]
    overwrite: bool,
}

fn writing(Writing { path, content, .. }: &Writing, context: &Context) -> Effects {
    let pictures = content.pictures().into_iter().map(|name| picture_file(context, path, &name));
    let reads = pictures.flat_map(|file| Effect::reading(context.workspace(), &file));
    Ok([Effect::Write(context.workspace().resolve(path))].into_iter().chain(reads).collect())
}

/// A path starts at the project, as any tool's does, or else beside the document, as Markdown's do.
fn picture_file(context: &Context, document: &str, name: &str) -> PathBuf {
    let root = context.workspace().root();
    let names = [name.to_owned(), name.replace("%20", " ")];
    let mut files = names.iter().flat_map(|name| [root.join(name), root.join(document).with_file_name(name)]);
    files.find(|file| file.exists()).unwrap_or_else(|| root.join(name))
}

async fn write_file(Writing { path: name, content, overwrite }: Writing, call: &Call) -> anyhow::Result<Output> {
    let path = call.workspace().resolve(&name);
    let format = Format::of(&path).context("the name must end with .docx, .xlsx, .pptx, .odt, .ods, .odp or .pdf")?;
    let old = disk::node(&path)?;
    ensure!(
        old.is_none() || overwrite,
        "{name} exists, and this tool cannot edit it; give another name, or `overwrite` to lose all that is in it"
    );
    let (context, document, effects) = (Context::clone(call), name.clone(), call.effects.clone());
    let load = move |picture: &str| {
        let file = picture_file(&context, &document, picture);
        let was_judged = Effect::reading(context.workspace(), &file).iter().all(|effect| effects.contains(effect));
        ensure!(was_judged, "it has just changed");
        disk::read(&context.workspace().resolve(file))?.context("there is no such file")
    };
    let Written { bytes, remarks } =
        tokio::task::spawn_blocking(move || pairls_documents::write(format, &content, &load)).await??;
    let new = Some(Node::File { bytes, mode: None });
    Ok(match call.commit(Change::Swap { path, old, new }.into()).await? {
        Committed::Whole => [format!("Wrote {name}.")].into_iter().chain(remarks).collect::<Vec<_>>().join("\n").into(),
        Committed::Otherwise(report) => report,
    })
}
