//! `read`.

use pairls_protocol::changes::counted;
use std::{fmt::Write, ops::Range, path::Path};

use anyhow::{bail, ensure};
use pairls_agent::{About, Call, Context, Effect, Offered, Output, Tool};
use pairls_llm::Image;
use pairls_text::{Notebook, lines};
use pairls_workspace::Content;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{missing, notebook, seen::Seen};

pub(super) struct Read;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Arguments {
    path: String,
    /// From 1.
    #[schemars(extend("aliases" = ["offset"]))]
    start_line: Option<usize>,
    /// Inclusive.
    end_line: Option<usize>,
    #[schemars(extend("unlisted" = true))]
    limit: Option<usize>,
    /// The first and the last line, which is -1 for the end.
    #[schemars(extend("unlisted" = true))]
    view_range: Option<[i64; 2]>,
}

impl Tool for Read {
    type Arguments = Arguments;

    const ABOUT: About = About {
        name: "read",
        aliases: &["read_file"],
        description: "Read a file. You get it as the user sees it, unsaved changes included. Each line starts with its \
                      number and `|`, which are not part of the text. A long file comes in pages. It reads images and notebooks too.",
        offered: Offered::Always,
    };

    fn effects(&self, arguments: &Arguments, context: &Context) -> anyhow::Result<Vec<Effect>> {
        Ok(Effect::reading(context.workspace(), &arguments.path))
    }

    fn subject(&self, arguments: &Arguments) -> String {
        arguments.path.clone()
    }

    async fn run(&self, arguments: Arguments, call: &Call) -> anyhow::Result<Output> {
        let path = call.workspace().resolve(&arguments.path);
        let text = match call.workspace().content(&path)? {
            Some(Content::Text { text, .. }) => text,
            Some(Content::Binary(bytes)) => return image(call, &arguments.path, &bytes),
            None => return Err(missing(call, &path)),
        };
        let notebook = Notebook::at(&path, &text);
        let shown = notebook.as_ref().map(Notebook::shown);
        let shown = shown.as_ref().unwrap_or(&text);
        // Small models make up ranges, and then take the part that they got for the whole.
        let is_whole = call.has_small_model() && shown.len() < call.output_budget();
        let mut page = page(call, &path, shown, if is_whole { 0..usize::MAX } else { arguments.lines()? })?;
        if let Some(Err(fault)) = (notebook.is_none() && Notebook::is_named(&path)).then(|| Notebook::parse(&text)) {
            page.remark(&format!("[This is shown as plain text, and not by cell, since {fault}.]"));
        }
        if let Some(notebook) = notebook.filter(|_| !call.has_small_model()) {
            notebook::add_plots(&notebook, &mut page);
            page.remark(
                "[Edit a cell's text as you would a file's. Through tool_call, notebook_edit adds and removes cells.]",
            );
        }
        Ok(page)
    }
}

impl Arguments {
    /// By index.
    fn lines(&self) -> anyhow::Result<Range<usize>> {
        let [from, to] = self.view_range.unwrap_or([-1; 2]).map(|line| usize::try_from(line).ok());
        let first = self.start_line.or(from).unwrap_or(1).saturating_sub(1);
        let end = self.end_line.or(to).or(self.limit.map(|count| first.saturating_add(count))).unwrap_or(usize::MAX);
        ensure!(first < end, "end_line comes before start_line");
        Ok(first..end)
    }
}

fn image(call: &Call, name: &str, bytes: &[u8]) -> anyhow::Result<Output> {
    ensure!(!bytes.starts_with(b"%PDF-"), "{name} is a binary file, a PDF; pdf_read gives its text");
    let Some(image) = Image::new(bytes) else { bail!("{name} is a binary file of {} bytes", bytes.len()) };
    ensure!(!call.has_small_model(), "{name} is an image, which you cannot see");
    let mut output = Output::from(format!("{name} is this image:"));
    output.images.push(image.map_err(|why| anyhow::anyhow!("{name} is an image, but {why}"))?);
    Ok(output)
}

/// As many of the `wanted` lines as the model's budget allows, noted as seen.
pub(super) fn page(call: &Call, path: &Path, text: &str, wanted: Range<usize>) -> anyhow::Result<Output> {
    let (total, budget) = (lines(text).count(), call.output_budget());
    if total == 0 {
        return Ok("(the file is empty)".to_owned().into());
    }
    ensure!(wanted.start < total, "the file has only {total} lines");
    let (mut page, mut whole, mut next) = (String::new(), wanted.start..wanted.start, wanted.start);
    for line in lines(text).take(wanted.end).skip(wanted.start) {
        if page.len() + line.content.len() > budget && !page.is_empty() {
            break;
        }
        next += 1;
        let kept = &line.content[..line.content.floor_char_boundary(budget)];
        // They also copy line numbers into their edits.
        if !call.has_small_model() {
            write!(page, "{next}|")?;
        }
        if kept.len() < line.content.len() {
            writeln!(page, "{}", call.secrets().before_cut(kept))?;
            writeln!(page, "[line {next} goes on for {} more bytes]", line.content.len() - kept.len())?;
            break;
        }
        writeln!(page, "{kept}")?;
        whole.end = next;
    }
    if next < total {
        writeln!(page, "[{total} lines in all; continue with start_line={}]", next + 1)?;
    }
    let summary = match (wanted.start, next) {
        (0, end) if end == total => counted(total, "line"),
        (start, end) => format!("lines {}-{end} of {total}", start + 1),
    };
    let page = Output::from(page).summed_up(summary);
    Ok(Seen::of(call, path, text).including(whole, call.session().last_reply()).note_on(page, path))
}
