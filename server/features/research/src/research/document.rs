//! `RESEARCH.md`, in each of its formats.

use std::sync::LazyLock;

use pairls_protocol::research::ResearchFormat;
use regex::{Captures, Regex};
use serde_json::Value;

use super::{
    analysis::Finding,
    item::{Item, Source},
};

const TITLE_CHARS: usize = 80;
const KEY_FINDINGS: usize = 5;

/// `[#3]`, or several in one pair of brackets, with the escapes that [`line`] adds or without.
#[expect(clippy::unwrap_used, reason = "the pattern is fixed")]
static CITATION: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\\?\[(#\d+(?:, *#?\d+)*)\\?\]").unwrap());

pub(super) fn citations(text: &str) -> Vec<usize> {
    let numbers = |found: Captures| {
        found[1].split(',').map(|number| number.trim_matches([' ', '#']).parse().unwrap_or(0)).collect::<Vec<_>>()
    };
    CITATION.captures_iter(text).flat_map(numbers).collect()
}

/// Text from a page or a model, as one line in which nothing is a link, a picture, a tag or the end of a cell.
pub(super) fn line(text: &str) -> String {
    let escape = |char: char| if "\\[]<|".contains(char) { format!("\\{char}") } else { char.into() };
    text.split_whitespace().collect::<Vec<_>>().join(" ").chars().map(escape).collect()
}

pub(super) fn title(item: &Item) -> String {
    let summary = CITATION.replace_all(&item.analysis.summary, "");
    let whole = if summary.is_empty() || !item.has_evidence() {
        &item.asked.topic
    } else {
        summary.split(". ").next().unwrap_or_default()
    };
    let whole = whole.split_whitespace().collect::<Vec<_>>().join(" ").trim_end_matches([' ', '.']).to_owned();
    if whole.chars().count() <= TITLE_CHARS {
        return whole;
    }
    let start: String = whole.chars().take(TITLE_CHARS - 1).collect();
    format!("{}…", start.rsplit_once(' ').map_or(&*start, |(words, _)| words))
}

fn table(rows: &[Vec<String>]) -> String {
    let row = |cells: &Vec<String>| format!("| {} |\n", cells.join(" | "));
    match rows {
        [head, rest @ ..] if !rest.is_empty() => {
            format!("{}|{}\n{}", row(head), " --- |".repeat(head.len()), rest.iter().map(row).collect::<String>())
        }
        _ => String::new(),
    }
}

impl Item {
    fn link(&self, number: usize) -> String {
        let source = number.checked_sub(1).and_then(|index| self.sources.get(index));
        source.map_or("(no such source)".to_owned(), |source| format!("[#{number}]({})", source.file(number)))
    }

    /// Each citation becomes a link to the saved source.
    fn cited(&self, text: &str) -> String {
        let links = |found: &Captures| {
            citations(&found[0]).into_iter().map(|number| self.link(number)).collect::<Vec<_>>().join(" ")
        };
        CITATION.replace_all(&line(text), links).into_owned()
    }

    fn findings(&self, count: usize, has_quotes: bool) -> String {
        let finding = |(Finding { title, text, quote }, number): (&Finding, usize)| {
            let quote = if has_quotes { format!("\n   > {}", line(quote)) } else { String::new() };
            format!("{number}. **{}.** {}{quote}\n", line(title).trim_end_matches('.'), self.cited(text))
        };
        self.analysis.findings.iter().take(count).zip(1..).map(finding).collect()
    }

    fn source_table(&self, head: [&str; 3], kinds: &[&str], cells: impl Fn(&Source) -> [String; 2]) -> String {
        let chosen = self
            .sources
            .iter()
            .zip(1..)
            .filter(|(source, _)| kinds.is_empty() || kinds.contains(&source.kind.as_str()));
        let rows = chosen.map(|(source, number)| {
            [self.link(number)].into_iter().chain(cells(source).map(|cell| line(&cell))).collect()
        });
        table(&[head.map(String::from).into()].into_iter().chain(rows).collect::<Vec<_>>())
    }

    fn comparison(&self) -> String {
        let rows: Vec<Vec<_>> =
            self.analysis.table.iter().map(|row| row.iter().map(|cell| self.cited(cell)).collect()).collect();
        let of_sources = || {
            self.source_table(["Source", "Title", "Relevance"], &[], |source| {
                [source.title.clone(), source.relevance.clone()]
            })
        };
        if rows.len() > 1 { table(&rows) } else { of_sources() }
    }

    /// What a reader must know before trusting the rest, whichever the format.
    fn warnings(&self) -> String {
        let about_evidence = match &self.fallback {
            _ if self.has_evidence() => None,
            Some(why) => Some(format!("**This research is not complete.** The analysis failed: {}", line(why))),
            None if self.analysis.summary.is_empty() => Some("**This research is not complete.** Nothing has been analysed yet.".to_owned()),
            None => Some(
                "**This research is not complete, and has no evidence.** No finding was borne out by a source, so any summary is only the model's word.".to_owned(),
            ),
        };
        let failures: Vec<_> = self.questions.iter().filter_map(|question| question.failure.as_deref()).collect();
        let about_searches = failures.first().map(|why| {
            format!(
                "**The web search failed** for {} of {} questions: {}",
                failures.len(),
                self.questions.len(),
                line(why)
            )
        });
        about_evidence.into_iter().chain(about_searches).map(|warning| format!("\n> {warning}\n")).collect()
    }

    fn bibliography(&self) -> String {
        let entry = |(Source { title, origin, captured, relevance, .. }, number): (&Source, usize)| {
            format!(
                "- {} **{}**. {}. Captured {captured}. {}\n",
                self.link(number),
                line(title),
                line(origin),
                line(relevance)
            )
        };
        self.sources.iter().zip(1..).map(entry).collect()
    }
}

pub(super) fn render(item: &Item) -> String {
    let (topic, summary) = (("Topic", line(&item.asked.topic)), ("Summary", item.cited(&item.analysis.summary)));
    let open = (
        "Open Questions",
        item.analysis.open_questions.iter().map(|question| format!("- {}\n", item.cited(question))).collect(),
    );
    let index =
        item.source_table(["Source", "Title", "From"], &[], |source| [source.title.clone(), source.origin.clone()]);
    let left_out = (!item.excluded.is_empty())
        .then(|| format!("\n{} more pages were left out; `state.json` says why.", item.excluded.len()));
    let index = ("References Index", index + &left_out.unwrap_or_default());
    let sections = match item.asked.format {
        ResearchFormat::Report => {
            let own = item.source_table(["Source", "File", "Relevance"], &["local", "spec"], |source| {
                [source.origin.clone(), source.relevance.clone()]
            });
            vec![
                topic,
                summary,
                ("Findings", item.findings(usize::MAX, true)),
                ("In-Project Cross-References", own),
                open,
                index,
            ]
        }
        ResearchFormat::ExecutiveSummary => {
            vec![topic, summary, ("Key Findings", item.findings(KEY_FINDINGS, false)), index]
        }
        ResearchFormat::ComparisonTable => vec![topic, summary, ("Comparison", item.comparison()), open, index],
        ResearchFormat::SourceBibliography => vec![topic, ("Bibliography", item.bibliography())],
    };
    let section = |(name, text): &(&str, String)| {
        format!("\n## {name}\n\n{}\n", if text.trim().is_empty() { "None." } else { text.trim_end() })
    };
    let (Item { asked, status, created, modified, sources, .. }, title) = (item, title(item));
    format!(
        "---\nname: {}\ntitle: {}\nstatus: {status}\ncreated: {created}\nmodified: {modified}\nsources: {}\n---\n\n# Title: {}\n{}{}",
        asked.name,
        Value::from(title.as_str()),
        sources.len(),
        line(&title),
        item.warnings(),
        sections.iter().map(section).collect::<String>()
    )
}
