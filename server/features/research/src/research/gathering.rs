//! Finds sources, and saves what each says.

use std::path::Path;

use anyhow::{Context as _, ensure};
use futures::{StreamExt, stream};
use pairls_agent::{Effect, UserContext};
use pairls_files::documents;
use pairls_web::{Fetcher, Hit};
use pairls_workspace::Content;

use super::{
    item::{Item, Source, now},
    titles::{has_text, title_of},
};

const COMMON: &str = "about and are best between but can compare could does for from has have how into its more not our should than that \
                      the their there these this use used using was what when where which who why will with would you your";
const MAX_SCANNED: usize = 20_000;
const MAX_SCANNED_BYTES: u64 = 512 * 1024;
const MAX_SAVED_BYTES: usize = 256 * 1024;
const EXCERPT_MATCHES: usize = 12;
const AT_ONCE: usize = 6;
/// How the reason starts for which a page that may yet be read is left out.
const UNREAD: &str = "it could not be read: ";

/// In lower case, each once.
pub(super) fn keywords(text: &str) -> Vec<String> {
    let (lower, mut seen) = (text.to_lowercase(), std::collections::HashSet::new());
    let words = lower.split(|char: char| !char.is_alphanumeric() && char != '_').flat_map(pieces);
    let is_telling = |word: &String| word.len() > 2 && !COMMON.split_whitespace().any(|common| common == word);
    words.filter(|word| is_telling(word) && seen.insert(word.clone())).take(24).collect()
}

/// Where a script has no spaces, each pair of characters stands for a word.
fn pieces(word: &str) -> Vec<String> {
    let is_unspaced =
        |char: &char| matches!(char, '\u{0E00}'..='\u{0EFF}' | '\u{3040}'..='\u{30FF}' | '\u{3400}'..='\u{9FFF}');
    let chars: Vec<_> = word.chars().collect();
    let runs = chars.chunk_by(|a, b| is_unspaced(a) == is_unspaced(b));
    runs.flat_map(|run| run.windows(if is_unspaced(&run[0]) { run.len().min(2) } else { run.len() }))
        .map(String::from_iter)
        .collect()
}

pub(super) fn matching<'a>(keywords: &'a [String], text: &str) -> Vec<&'a str> {
    let lower = text.to_lowercase();
    keywords
        .iter()
        .map(String::as_str)
        .filter(|word| lower.contains(word.strip_suffix('s').filter(|stem| stem.len() > 3).unwrap_or(word)))
        .collect()
}

fn source(kind: &str, title: &str, origin: &str, relevance: String) -> Source {
    let title = if title.trim().is_empty() { origin } else { title };
    Source { kind: kind.to_owned(), title: title.to_owned(), origin: origin.to_owned(), relevance, captured: now() }
}

fn capped(text: &str) -> String {
    let kept = &text[..text.floor_char_boundary(MAX_SAVED_BYTES)];
    format!("{kept}{}", if kept.len() < text.len() { "\n\n[The rest is not saved.]" } else { "" })
}

/// The file and the page that the user gave, each with its text.
pub(super) async fn seeds(
    context: &UserContext,
    file: Option<&str>,
    address: Option<&str>,
) -> anyhow::Result<Vec<(Source, String)>> {
    let (mut seeds, given) = (Vec::new(), || "The user gave it".to_owned());
    if let Some(name) = file {
        context.authorize(&Effect::reading(context.workspace(), name), None).await?;
        let (stated, text) = match context
            .workspace()
            .content(&context.workspace().resolve(name))?
            .with_context(|| format!("there is no file {name}"))?
        {
            Content::Text { text, .. } if !text.starts_with("%PDF-") => (String::new(), text),
            _ => {
                let bytes = std::fs::read(context.workspace().resolve(name))?;
                let document = documents::read(context, &bytes).await.with_context(|| format!("cannot read {name}"))?;
                (document.title().to_owned(), document.markdown())
            }
        };
        seeds.push((source("seed", &title_of(&[&stated], &text), name, given()), capped(&text)));
    }
    if let Some(address) = address {
        let page = Fetcher::roaming(context).read(address, None).await?;
        seeds.push((source("seed", &title_of(&[&page.title], &page.text), &page.url, given()), capped(&page.text)));
    }
    ensure!(seeds.iter().all(|(_, text)| has_text(text)), "what was given to begin from has no text");
    Ok(seeds)
}

impl Item {
    /// Has the next round search again, if a page could not be read.
    pub(super) fn forgive_failures(&mut self) {
        if self.excluded.extract_if(.., |(_, reason)| reason.starts_with(UNREAD)).count() > 0 {
            self.questions.iter_mut().for_each(|question| question.is_searched = false);
        }
    }

    fn knows(&self, origin: &str) -> bool {
        self.sources.iter().any(|source| source.origin == origin)
            || self.excluded.iter().any(|(known, _)| known == origin)
    }

    /// Searches for each question that has not been, and takes up to `each` pages for it. Returns what went wrong.
    pub(super) async fn gather_web(
        &mut self,
        context: &UserContext,
        fetcher: &Fetcher,
        each: usize,
    ) -> anyhow::Result<Vec<String>> {
        let (mut wanted, mut failures) = (Vec::<(Hit, Vec<String>)>::new(), Vec::new());
        let pending: Vec<_> = (0..self.questions.len()).filter(|index| !self.questions[*index].is_searched).collect();
        let answers = futures::future::join_all(
            pending.iter().map(|index| fetcher.search(&self.questions[*index].text, 2 * each)),
        )
        .await;
        for (index, answer) in pending.iter().zip(&answers) {
            let Ok(searched) = answer.as_ref().inspect_err(|error| failures.push(format!("{error:#}"))) else {
                continue;
            };
            let new = searched
                .hits
                .iter()
                .filter(|hit| !self.knows(&hit.url) && wanted.iter().all(|(known, _)| known.url != hit.url));
            let new: Vec<_> = new.take(each).map(|hit| (hit.clone(), keywords(&self.questions[*index].text))).collect();
            wanted.extend(new);
            failures.extend(searched.failures.clone());
        }
        let reads: Vec<_> = wanted.iter().map(|(hit, _)| fetcher.read(&hit.url, None)).collect();
        let pages: Vec<_> = stream::iter(reads).buffered(AT_ONCE).collect().await;
        for ((hit, words), page) in wanted.iter().zip(pages) {
            match page.map(|page| (matching(words, &page.text), page)) {
                Err(error) => self.excluded.push((hit.url.clone(), format!("{UNREAD}{error:#}"))),
                Ok((found, _)) if 3 * found.len() < words.len() && !self.asked.use_low_relevance => {
                    self.excluded.push((hit.url.clone(), "it has few of the question's words".to_owned()));
                }
                Ok((found, page)) => {
                    let relevance = format!("Found by {}; has {}", hit.engines.join(" and "), found.join(", "));
                    let title = title_of(&[&page.title, &hit.title], &page.text);
                    self.add_source(context.engine(), source("web", &title, &hit.url, relevance), &capped(&page.text))
                        .await?;
                }
            }
        }
        for (index, answer) in pending.iter().zip(answers) {
            let question = &mut self.questions[*index];
            (question.is_searched, question.failure) = (answer.is_ok(), answer.err().map(|error| format!("{error:#}")));
        }
        failures.sort();
        failures.dedup();
        Ok(failures)
    }

    /// Takes the `count` files and the specs that have the most of the topic's words.
    pub(super) async fn gather_local(&mut self, context: &UserContext, count: usize) -> anyhow::Result<()> {
        let (words, scanning) = (keywords(&self.asked.topic), context.clone());
        let found = tokio::task::spawn_blocking(move || {
            let specs = best(&words, crate::specs::texts(&scanning).into_iter(), count, "spec");
            [best(&words, project_files(&scanning), count, "local"), specs].concat()
        });
        for (source, excerpt) in found.await? {
            if !self.knows(&source.origin) {
                self.add_source(context.engine(), source, &excerpt).await?;
            }
        }
        Ok(())
    }
}

fn project_files(context: &UserContext) -> impl Iterator<Item = (String, String)> {
    let workspace = context.workspace();
    let is_own =
        |path: &Path| ["research", "specs"].iter().any(|folder| path.starts_with(workspace.root().join(folder)));
    let entries =
        workspace.walk(workspace.root(), None).take(MAX_SCANNED).take_while(|_| !context.cancel().is_cancelled());
    let small =
        entries.filter(|entry| entry.metadata().is_ok_and(|found| found.is_file() && found.len() <= MAX_SCANNED_BYTES));
    small
        .filter(move |entry| !is_own(entry.path()) && context.may_read(entry.path()))
        .filter_map(|entry| Some((workspace.show(entry.path()), workspace.text(entry.path()).ok()??)))
}

/// A file counts if one of its lines has two of the words, or the only one.
fn best(
    words: &[String],
    files: impl Iterator<Item = (String, String)>,
    count: usize,
    kind: &str,
) -> Vec<(Source, String)> {
    let mut ranked = Vec::new();
    for (name, text) in files.filter(|(_, text)| !words.is_empty() && matching(words, text).len() >= words.len().min(2))
    {
        let lines: Vec<_> = text.lines().map(|line| &line[..line.floor_char_boundary(300)]).collect();
        let mut hits: Vec<_> = lines
            .iter()
            .enumerate()
            .map(|(index, line)| (std::cmp::Reverse(matching(words, line).len()), index))
            .filter(|(found, _)| found.0 > 0)
            .collect();
        hits.sort();
        let Some(&(most, first)) = hits.first().filter(|(most, _)| most.0 >= words.len().min(2)) else { continue };
        let shown: std::collections::BTreeSet<_> = hits
            .iter()
            .take(EXCERPT_MATCHES)
            .flat_map(|(_, index)| index.saturating_sub(1)..lines.len().min(index + 2))
            .collect();
        let excerpt: String = shown.into_iter().map(|index| format!("{}: {}\n", index + 1, lines[index])).collect();
        let found = matching(words, &text);
        let relevance = format!("Has {}, as in line {}: {}", found.join(", "), first + 1, lines[first].trim());
        ranked.push((
            (std::cmp::Reverse(found.len()), most),
            source(kind, &name, &name, relevance),
            pairls_protocol::code_block("", &excerpt),
        ));
        ranked.sort_by_key(|(rank, ..)| *rank);
        ranked.truncate(count);
    }
    ranked.into_iter().map(|(_, source, excerpt)| (source, excerpt)).collect()
}
