//! Models that predict an edit by writing the lines around the cursor again.

use std::{
    ops::Range,
    path::PathBuf,
    time::{Duration, Instant},
};

use anyhow::{Context as _, anyhow};
use pairls_agent::Engine;
use pairls_llm::{Fill, Model};
use pairls_text::{EditSet, Rope};
use pairls_workspace::Revision;

use super::{Offer, Predictions};
use crate::{
    background::{Background, MAX_EDITS, as_diff},
    cursor::{Cursor, is_word},
    markers, masking,
    settings::EditFormat,
    setup::{Sending, Setup},
    syntax,
    tally::Tallies,
};

const PATIENCE: Duration = Duration::from_secs(60);
const MAX_TOKENS: u32 = 768;
const SWEEP_LINES_AROUND: usize = 10;
const SWEEP_BYTES_AROUND: usize = 3_000;
/// Zeta 2 rewrites some 350 tokens, and sees 150 more around them.
const ZETA_REGION_BYTES: usize = 1_050;
const ZETA_CONTEXT_BYTES: usize = 450;
const MAX_REGION_BYTES: usize = 4_000;
const ZETA_END: &str = ">>>>>>> UPDATED";

/// A file, its version and text, and a line by its index. Versions start anew when a file is opened again.
pub(super) type Place = (PathBuf, i32, Rope, usize);

pub(crate) fn format_of(model: &Model) -> anyhow::Result<EditFormat> {
    let name = model.id.to_lowercase().replace(['-', '_', ' '], "");
    // Zeta 1 and 2.1 take other prompts, and their answers to this one would delete code.
    let is_zeta = name.contains("zeta2") && !name.contains("zeta2.1");
    let format = is_zeta.then_some(EditFormat::Zeta2).or(name.contains("sweep").then_some(EditFormat::Sweep));
    format.with_context(|| {
        format!("{} is neither Zeta 2 nor Sweep by its name; if it is one, set `completion.edit_format`", model.name())
    })
}

pub(super) async fn predict(engine: &Engine, setup: &Setup, cursor: &Cursor) -> anyhow::Result<Option<Offer>> {
    let Some((sending, model)) =
        setup.sending.as_ref().and_then(|sending| Some((sending, sending.for_edits.as_ref()?)))
    else {
        return Ok(None);
    };
    let (predictions, place) =
        (engine.state::<Predictions>(), (cursor.path.clone(), cursor.version, cursor.text.clone(), cursor.line()));
    if let Some((_, offer)) = predictions.predicted.lock().as_ref().filter(|(asked_at, _)| *asked_at == place) {
        return Ok(offer.clone());
    }
    if predictions.line.is_resting() || !sending.may_send(&cursor.path) {
        return Ok(None);
    }
    let asking = async {
        let model = model.as_ref().map_err(|reason| anyhow!(reason.clone()))?;
        let format = setup.settings.edit_format.map_or_else(|| format_of(model), Ok)?;
        let Some(question) = Question::new(engine, sending, cursor, format) else { return Ok(None) };
        let (tallies, started) = (engine.state::<Tallies>(), Instant::now());
        tallies.edits.lock().requests += 1;
        let reply = tokio::time::timeout(PATIENCE, model.fill(&question.fill(), MAX_TOKENS, |_| false)).await;
        let reply = reply.map_err(|_| anyhow!("{} did not answer in a minute", model.name()))??;
        tallies.edits.lock().count_answer(model, reply.usage, started.elapsed());
        anyhow::Ok(Some(reply).filter(|reply| !reply.is_cut).and_then(|reply| question.offer(&reply.text)))
    };
    let Some(asked) = predictions.line.take_over().1.run_until_cancelled(asking).await else { return Ok(None) };
    let Some(offer) = predictions.line.settle(engine, "predicted edits", asked)? else { return Ok(None) };
    *predictions.predicted.lock() = Some((place, offer.clone()));
    Ok(offer)
}

struct Question<'a> {
    sending: &'a Sending,
    cursor: &'a Cursor,
    format: EditFormat,
    /// The lines that the model may change, by index, and their text. That ends in a line end.
    lines: Range<usize>,
    region: String,
    /// Where the cursor is in that text.
    offset: usize,
    above: String,
    below: String,
    files: Vec<(String, String)>,
    edits: Vec<Revision>,
}

impl<'a> Question<'a> {
    /// `None` if the region is too long or holds a secret.
    fn new(engine: &Engine, sending: &'a Sending, cursor: &'a Cursor, format: EditFormat) -> Option<Self> {
        let line = cursor.line();
        let (lines, wider) = match format {
            EditFormat::Zeta2 => {
                let lines = widened(cursor, line..line + 1, ZETA_REGION_BYTES);
                (lines.clone(), widened(cursor, lines, ZETA_REGION_BYTES + ZETA_CONTEXT_BYTES))
            }
            EditFormat::Sweep => {
                let first = line
                    .min(cursor.text.len_lines().saturating_sub(SWEEP_LINES_AROUND + 2))
                    .saturating_sub(SWEEP_LINES_AROUND)
                    .max(line.saturating_sub(2 * SWEEP_LINES_AROUND));
                let lines = first..first + 2 * SWEEP_LINES_AROUND + 1;
                (lines.clone(), widened(cursor, lines, 2 * SWEEP_BYTES_AROUND))
            }
        };
        let text = |lines: Range<usize>| cursor.slice(cursor.line_start(lines.start)..cursor.line_start(lines.end));
        let mut region = text(lines.clone());
        if !region.ends_with('\n') {
            region.push('\n');
        }
        let mut edits = sending.recent_edits();
        edits.drain(..edits.len().saturating_sub(MAX_EDITS));
        (region.len() <= MAX_REGION_BYTES && sending.masked(&region) == region).then(|| Self {
            offset: cursor.slice(cursor.line_start(lines.start)..cursor.offset).len(),
            above: sending.masked(&text(wider.start..lines.start)),
            below: sending.masked(&text(lines.end..wider.end)),
            files: Background::latest(engine).excerpts(sending),
            sending,
            cursor,
            format,
            lines,
            region,
            edits,
        })
    }

    fn fill(&self) -> Fill<'static> {
        let Self { sending, region, above, below, files, edits, .. } = self;
        let show = |path| sending.context.workspace().show(path);
        let (name, (before, after)) = (show(&self.cursor.path), region.split_at(self.offset));
        match self.format {
            EditFormat::Zeta2 => {
                let history = sending.masked(&edits.iter().map(|edit| as_diff(edit, sending)).collect::<String>());
                let history = (!history.is_empty()).then(|| ("edit_history".to_owned(), history));
                let others: String = files
                    .iter()
                    .chain(&history)
                    .flat_map(|(name, text)| ["<filename>", name, "\n", text.trim_end(), "\n\n"])
                    .collect();
                let below = if below.ends_with('\n') { below.clone() } else { format!("{below}\n") };
                let own = format!("<filename>{name}\n{above}<<<<<<< CURRENT\n{before}<|user_cursor|>{after}=======\n");
                Fill::Raw {
                    prompt: format!("<[fim-suffix]>{below}<[fim-prefix]>{others}{own}<[fim-middle]>"),
                    stop: &[ZETA_END],
                }
            }
            EditFormat::Sweep => {
                let part = |name: &str, text: &str| {
                    format!("<|file_sep|>{name}\n{}\n", text.strip_suffix('\n').unwrap_or(text))
                };
                let diff = |Revision { path, old, new, .. }: &Revision| {
                    let text = format!("original:\n{}\nupdated:\n{}", old.trim_end(), new.trim_end());
                    part(&format!("{}.diff", sending.context.workspace().show(path)), &sending.masked(&text))
                };
                let window = format!("{name}:{}:{}", self.lines.start + 1, self.lines.start + region.lines().count());
                let mut prompt: String = files.iter().map(|(name, text)| part(name, text)).collect();
                prompt += &part(&name, &[&**above, region, below].concat());
                prompt.extend(edits.iter().map(diff));
                prompt += &part(&format!("original/{window}"), region);
                prompt += &part(&format!("current/{window}"), &format!("{before}<|cursor|>{after}"));
                Fill::Raw {
                    prompt: format!("{prompt}<|file_sep|>updated/{window}\n{}", self.given()),
                    stop: &["<|file_sep|>", "<|endoftext|>"],
                }
            }
        }
    }

    /// The start of the answer, which the model need not write.
    fn given(&self) -> &str {
        let line_start = self.region[..self.offset].rfind('\n').map_or(0, |at| at + 1);
        if self.format == EditFormat::Sweep { &self.region[..line_start] } else { "" }
    }

    fn offer(&self, reply: &str) -> Option<Offer> {
        let end = [ZETA_END, "<|file_sep|>", "<|endoftext|>"].iter().filter_map(|stop| reply.find(stop)).min();
        let reply = reply[..end.unwrap_or(reply.len())]
            .replace("<|user_cursor|>", "")
            .replace("<|cursor|>", "")
            .replace("\r\n", "\n");
        let trailing = &self.region[self.region.trim_end_matches('\n').len()..];
        let new = [self.given(), reply.trim_end_matches('\n'), trailing].concat();
        let is_blank = reply.trim().is_empty() || reply.trim_start().starts_with("NO_EDITS");
        if is_blank || markers::find(&reply).is_some() || !self.is_plausible(&new) {
            return None;
        }
        // The region's last line end may be one that the file lacks.
        let has_own_end = self
            .cursor
            .slice(self.cursor.line_start(self.lines.start)..self.cursor.line_start(self.lines.end))
            .ends_with('\n');
        let [old, new] =
            [&*self.region, &new].map(|text| if has_own_end { text } else { text.strip_suffix('\n').unwrap_or(text) });
        let (range, text) = smallest_change(old, new)?;
        let [start, end] = [range.start, range.end].map(|offset| {
            let before = &self.region[..offset];
            let line_start = self.cursor.line_start(self.lines.start + before.matches('\n').count());
            (line_start + before.rsplit('\n').next().unwrap_or_default().len()).min(self.cursor.text.len_bytes())
        });
        let gist = (self.region[range].to_owned(), text.to_owned());
        Some(Offer {
            suggestion: self.cursor.suggest(start..end, text),
            gist,
            file_bytes: self.cursor.text.len_bytes(),
        })
    }

    /// Whether it neither breaks the code, drops much of it, nor takes back what the user has just done.
    fn is_plausible(&self, new: &str) -> bool {
        let (old, solid) = (&self.region, |text: &str| text.lines().filter(|line| !line.trim().is_empty()).count());
        // A reply that has only stopped early would delete the rest.
        let drops_much = 2 * solid(new) < solid(old) || old.lines().take(new.lines().count()).eq(new.lines());
        let is_only_spacing = old.split_whitespace().eq(new.split_whitespace());
        let undoes = |last: &Revision| {
            let [was, is] = [&last.old, &last.new].map(|text| pairls_text::with_lf(text));
            last.path == self.cursor.path
                && old.contains(&is)
                && !new.contains(&is)
                && new.matches(&was).count() > old.matches(&was).count()
        };
        let language = syntax::language_of(&self.cursor.path, old);
        let faults = |region: &str| {
            language.map_or(0, |language| syntax::faults(language, &[&self.above, region, &self.below].concat()))
        };

        !(drops_much || is_only_spacing || masking::adds_mask(old, new) || self.edits.last().is_some_and(undoes))
            && faults(new) <= faults(old)
    }
}

/// Adds lines on both sides for as long as all fit in so many bytes.
fn widened(cursor: &Cursor, mut lines: Range<usize>, max_bytes: usize) -> Range<usize> {
    let fits = |lines: &Range<usize>| cursor.line_start(lines.end) - cursor.line_start(lines.start) <= max_bytes;
    loop {
        let before = lines.clone();
        lines = Some(lines.start.saturating_sub(1)..lines.end).filter(fits).unwrap_or(lines);
        lines = Some(lines.start..lines.end + 1)
            .filter(|wider| wider.end <= cursor.text.len_lines() && fits(wider))
            .unwrap_or(lines);
        if lines == before {
            return lines;
        }
    }
}

/// From the first difference to the last, in whole words.
fn smallest_change<'a>(old: &str, new: &'a str) -> Option<(Range<usize>, &'a str)> {
    let edits = EditSet::between(old, new);
    let (start, end) = (edits.iter().next()?.range.start, edits.iter().last()?.range.end);
    let replaces = start < end;
    let start = if replaces { old[..start].trim_end_matches(is_word).len() } else { start };
    let kept = if replaces { old[end..].trim_start_matches(is_word).len() } else { old.len() - end };
    Some((start..old.len() - kept, &new[start..new.len() - kept]))
}
