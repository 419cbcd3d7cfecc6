//! What a model is asked, the check of what it says, and what stands in for it.

use std::sync::LazyLock;

use anyhow::{Context as _, ensure};
use pairls_agent::UserContext;
use pairls_protocol::research::ResearchFormat;
use regex::Regex;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{
    Settings,
    document::{citations, line},
    gathering::{keywords, matching},
    item::Item,
};

const ANALYST: &str = "You are a careful analyst, who claims only what the sources show.";
const PLANNING: &str = r#"Divide the topic into at most {count} questions, each fit for a search engine. Answer in JSON alone: {"questions": ["…"]}"#;
const EXAMPLE: &str = r#"A finding looks like this one, whose content you must not use: {"title": "Dry storage triples shelf life", "text": "Seed that was kept dry sprouted after six years, and damp seed failed after two [#2]. A later trial found less gain [#5].", "quote": "dry seed still sprouted in the sixth year"}"#;
const COMPARING: &str = r#"Add "table": rows of cells, the first row being the head, with one row for each thing that is compared. Cite in the cells."#;
const CRITIC: &str = r#"Judge how well the findings answer the topic, from 0 to 10. Give up to three new searches that would fill the gaps. Answer in JSON alone: {"score": 0, "searches": ["…"]}"#;
const MAX_PROMPT_BYTES: u64 = 200_000;
/// A shorter quote is found anywhere.
const MIN_QUOTE_BYTES: usize = 8;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Analysis {
    pub(super) summary: String,
    pub(super) findings: Vec<Finding>,
    pub(super) open_questions: Vec<String>,
    pub(super) table: Vec<Vec<String>>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Finding {
    pub(super) title: String,
    pub(super) text: String,
    /// Words of a source that it cites.
    pub(super) quote: String,
}

#[derive(Deserialize)]
pub(super) struct Critique {
    pub(super) score: f32,
    #[serde(default)]
    pub(super) searches: Vec<String>,
}

async fn ask<Answer: DeserializeOwned>(
    context: &UserContext,
    instructions: &str,
    text: &str,
) -> anyhow::Result<Answer> {
    let answer = context.query_model(context.model().await?, instructions, text).await?;
    let json = answer.find('{').zip(answer.rfind('}')).and_then(|(start, end)| answer.get(start..=end));
    serde_json::from_str(json.unwrap_or_default()).context("the model did not answer in the form that it was asked for")
}

/// Letters and numbers alone, so that a quote matches whatever its marks, links and line ends.
fn bare(text: &str) -> String {
    #[allow(clippy::unwrap_used, reason = "the pattern is fixed")]
    static KEPT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\]\([^)\s]*(?: [^)]*)?\)|(\d+(?:[.,]\d+)*)|(\p{Alphabetic}+)").unwrap());
    let lower = text.to_lowercase();
    let part = |found: regex::Captures| match (found.get(1), found.get(2)) {
        (Some(number), _) => format!("<{}>", number.as_str()),
        (_, word) => word.map(|word| word.as_str().to_owned()).unwrap_or_default(),
    };
    KEPT.captures_iter(&lower).map(part).collect()
}

/// About `bytes` of a text: the paragraphs with the most of the words, in their order.
fn essence(text: &str, words: &[String], mut bytes: usize) -> String {
    let mut paragraphs: Vec<_> = text.split("\n\n").enumerate().collect();
    paragraphs.sort_by_cached_key(|(_, paragraph)| std::cmp::Reverse(matching(words, paragraph).len()));
    for (_, paragraph) in &mut paragraphs {
        *paragraph = &paragraph[..paragraph.floor_char_boundary(bytes)];
        bytes = bytes.saturating_sub(paragraph.len().max(4));
    }
    paragraphs.sort_unstable();
    paragraphs
        .into_iter()
        .map(|(_, paragraph)| paragraph)
        .filter(|paragraph| !paragraph.is_empty())
        .collect::<Vec<_>>()
        .join("\n\n")
}

impl Item {
    fn words(&self) -> Vec<String> {
        keywords(&self.questions.iter().fold(self.asked.topic.clone(), |all, question| all + " " + &question.text))
    }

    pub(super) async fn plan(&self, context: &UserContext, count: usize) -> anyhow::Result<Vec<String>> {
        #[derive(Deserialize)]
        struct Plan {
            questions: Vec<String>,
        }
        let seed = (!self.sources.is_empty())
            .then(|| format!("\n\nIt begins from this:\n{}", essence(&self.body_of(context.engine(), 1), &[], 4_000)));
        let text = format!("Topic: {}{}", self.asked.topic, seed.unwrap_or_default());
        let Plan { questions } = ask(context, &PLANNING.replace("{count}", &count.to_string()), &text).await?;
        ensure!(!questions.is_empty(), "the model gave no question");
        Ok(questions.into_iter().take(count).collect())
    }

    pub(super) async fn synthesize(&self, context: &UserContext) -> anyhow::Result<Analysis> {
        ensure!(!self.sources.is_empty(), "no source was found");
        let Settings { few_shot, analysis_persona } = context.config().get();
        let is_comparison = self.asked.format == ResearchFormat::ComparisonTable;
        let parts =
            [analysis_persona.as_deref().unwrap_or(ANALYST), include_str!("../../../../../assets/prompts/research.md")];
        let parts = parts.into_iter().chain(is_comparison.then_some(COMPARING)).chain(few_shot.then_some(EXAMPLE));
        // A window has three or four bytes to the token, so this is about half of it.
        let share = (context.model().await?.window() * 3 / 2).min(MAX_PROMPT_BYTES) as usize / self.sources.len();
        let (words, questions) =
            (self.words(), self.questions.iter().map(|question| format!("\n- {}", question.text)).collect::<String>());
        let quoted = |(source, number): (&super::item::Source, usize)| {
            let body =
                pairls_protocol::code_block("", &essence(&self.body_of(context.engine(), number), &words, share));
            format!("\n\n[#{number}] {} ({})\n{body}", line(&source.title), source.origin)
        };
        let text = format!(
            "Topic: {}{questions}{}",
            self.asked.topic,
            self.sources.iter().zip(1..).map(quoted).collect::<String>()
        );
        let analysis: Analysis = ask(context, &parts.collect::<Vec<_>>().join("\n\n"), &text).await?;
        ensure!(!analysis.summary.trim().is_empty(), "the model's answer was empty");
        Ok(analysis)
    }

    /// A finding stays only if its quote is in a source that it cites. Returns how many have become open questions.
    pub(super) fn verify(&self, context: &UserContext, analysis: &mut Analysis) -> usize {
        let is_borne_out = |finding: &Finding| {
            let mut cited =
                citations(&finding.text).into_iter().filter(|number| (1..=self.sources.len()).contains(number));
            bare(&finding.quote).len() >= MIN_QUOTE_BYTES
                && cited.any(|number| bare(&self.body_of(context.engine(), number)).contains(&bare(&finding.quote)))
        };
        let doubted: Vec<_> = analysis.findings.extract_if(.., |finding| !is_borne_out(finding)).collect();
        let question = |Finding { title, text, .. }: &Finding| {
            format!("The model's claim was not found in a source that it cited: {title}. {text}")
        };
        analysis.open_questions.extend(doubted.iter().map(question));
        // Its cells have no quotes, so it rests on the findings.
        if analysis.findings.is_empty() {
            analysis.table.clear();
        }
        doubted.len()
    }

    pub(super) async fn critique(&self, context: &UserContext, analysis: &Analysis) -> anyhow::Result<Critique> {
        let searched: Vec<_> = self.questions.iter().map(|question| question.text.as_str()).collect();
        ask(
            context,
            CRITIC,
            &format!(
                "Topic: {}\nSearched already: {}\n\n{}",
                self.asked.topic,
                searched.join("; "),
                serde_json::to_string(analysis)?
            ),
        )
        .await
    }

    /// Only what the sources say themselves.
    pub(super) fn digest(&self, context: &UserContext) -> Analysis {
        let (words, of_kind) = (self.words(), |kind: &'static str| {
            self.sources.iter().zip(1..).filter(move |(source, _)| source.kind == kind)
        });
        let named = |(kind, what): (&'static str, &str)| {
            let names: Vec<_> =
                of_kind(kind).take(3).map(|(source, number)| format!("{} [#{number}]", source.title)).collect();
            (!names.is_empty()).then(|| format!(" {what}: {}.", names.join("; ")))
        };
        let named: String =
            [("seed", "Given"), ("web", "From the web"), ("local", "In the project"), ("spec", "Specs")]
                .into_iter()
                .filter_map(named)
                .collect();
        let finding = |(source, number): (&super::item::Source, usize)| Finding {
            title: source.title.clone(),
            text: format!("{} [#{number}]", source.relevance),
            quote: essence(&self.body_of(context.engine(), number), &words, 400).replace("```", ""),
        };
        let gaps = [("web", "Nothing from the web was captured."), ("local", "No file of the project matched.")];
        let gaps = gaps.into_iter().filter(|(kind, _)| of_kind(kind).next().is_none()).map(|(_, gap)| gap.to_owned());
        Analysis {
            summary: format!(
                "No model has analysed these {} sources, so this only lists them.{named}",
                self.sources.len()
            ),
            findings: self.sources.iter().zip(1..).map(finding).collect(),
            open_questions: gaps.chain([format!("/research continue {} tries again.", self.asked.name)]).collect(),
            table: Vec::new(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quote_may_differ_in_marks_and_links_but_not_in_numbers() {
        let source = bare("See the [waggle dance](https://a.test/x) page.\nColonies *lose* 5.5% a year.");
        let quotes = ["see the waggle dance page", "Colonies lose 5.5%", "Colonies lose 55%", "5% a year"];
        assert_eq!(quotes.map(|quote| source.contains(&bare(quote))), [true, true, false, false]);
    }

    #[test]
    fn a_question_without_spaces_has_keywords() {
        let words = keywords("蜜蜂如何通过舞蹈交流？");
        assert!(3 * matching(&words, "蜜蜂通过舞蹈进行交流。").len() >= words.len() && words.len() > 1);
    }
}
