//! The loop: plan, gather, synthesize, verify and criticize, until it is good enough or gets no better.

use pairls_agent::{Progress, UserContext};
use pairls_protocol::research::Depth;
use pairls_web::Fetcher;

use super::item::{IN_PROGRESS, Item, Question};

const GOOD_ENOUGH: u8 = 8;
const MAX_FOLLOW_UPS: usize = 3;

/// What has happened so far, which is shown as it grows and is the result in the end.
pub(super) struct Log(pub(super) Progress, pub(super) String);

impl Log {
    async fn add(&mut self, line: impl AsRef<str>) -> anyhow::Result<()> {
        self.1.extend([line.as_ref(), "\n"]);
        self.0.show(self.1.clone()).await
    }
}

impl Item {
    pub(super) fn add_question(&mut self, text: &str) -> bool {
        let is_new =
            !text.trim().is_empty() && self.questions.iter().all(|known| !known.text.eq_ignore_ascii_case(text.trim()));
        self.questions.extend(is_new.then(|| Question {
            text: text.trim().to_owned(),
            is_searched: false,
            failure: None,
        }));
        is_new
    }

    /// It is saved after each phase, so that it can go on from wherever it is stopped.
    pub(super) async fn pursue(&mut self, context: &UserContext, mut log: Log) -> anyhow::Result<String> {
        // The most rounds, questions, pages for a question, and files.
        let (rounds, questions, pages, files) = match self.asked.depth {
            Depth::Shallow => (1, 2, 2, 3),
            Depth::Standard => (2, 4, 3, 5),
            Depth::Deep => (4, 6, 4, 10),
        };
        IN_PROGRESS.clone_into(&mut self.status);
        self.save(context.engine()).await?;
        if self.questions.is_empty() {
            let planned = match self.plan(context, questions).await {
                Ok(planned) => planned,
                Err(error) => {
                    log.add(format!("The topic is searched for as it stands, since planning failed: {error:#}"))
                        .await?;
                    vec![self.asked.topic.clone()]
                }
            };
            planned.iter().for_each(|question| _ = self.add_question(question));
            log.add(format!("Plan: {}", planned.join("; "))).await?;
        }
        self.gather_local(context, files).await?;
        // A new question changes what is to be answered, so only without one does the old score stand.
        let is_as_before = self.has_evidence() && self.questions.iter().all(|question| question.is_searched);
        let (fetcher, mut best) =
            (Fetcher::roaming(context), self.scores.iter().copied().max().filter(|_| is_as_before));
        self.forgive_failures();
        for round in 1..=self.asked.iterations.unwrap_or(rounds) {
            let known = self.sources.len();
            for failure in self.gather_web(context, &fetcher, pages).await? {
                log.add(format!("Search: {failure}")).await?;
            }
            log.add(format!(
                "Round {round}: {} sources, and {} pages left out",
                self.sources.len(),
                self.excluded.len()
            ))
            .await?;
            self.save(context.engine()).await?;
            if (round > 1 && self.sources.len() == known) || !self.analyse(context, &mut best, &mut log).await? {
                break;
            }
        }
        if self.has_evidence() {
            "complete".clone_into(&mut self.status);
        } else {
            log.add(format!(
                "It is not complete, since it has no evidence; `/research continue {}` tries again",
                self.asked.name
            ))
            .await?;
        }
        self.save(context.engine()).await?;
        log.add(format!("Wrote research/{}/RESEARCH.md", self.asked.name)).await.map(|()| log.1)
    }

    /// Returns whether another round is worth having. An analysis that scores below the `best` is not kept.
    async fn analyse(&mut self, context: &UserContext, best: &mut Option<u8>, log: &mut Log) -> anyhow::Result<bool> {
        let mut analysis = match self.synthesize(context).await {
            Ok(analysis) => analysis,
            Err(error) if self.fallback.is_none() && !self.analysis.summary.is_empty() => {
                return log
                    .add(format!("The earlier analysis stays, since a new one failed: {error:#}"))
                    .await
                    .map(|()| false);
            }
            Err(error) => {
                (self.analysis, self.fallback) = (self.digest(context), Some(format!("{error:#}")));
                return log.add(format!("No analysis, only a list of the sources: {error:#}")).await.map(|()| false);
            }
        };
        let doubted = self.verify(context, &mut analysis);
        log.add(format!("{} findings are borne out by their sources, and {doubted} are not", analysis.findings.len()))
            .await?;
        let critique = match self.critique(context, &analysis).await {
            Ok(critique) => Some(critique),
            Err(error) => log.add(format!("No score: {error:#}")).await.map(|()| None)?,
        };
        let score = critique.as_ref().map(|critique| critique.score.clamp(0.0, 10.0).round() as u8);
        if self.has_evidence() && (analysis.findings.is_empty() || (score.is_some() && score < *best)) {
            log.add("The earlier analysis stays, since it is the better one").await?;
        } else {
            (self.analysis, self.fallback) = (analysis, None);
        }
        let Some((critique, score)) = critique.zip(score) else { return Ok(false) };
        self.scores.push(score);
        let has_improved = best.replace(score).is_none_or(|before| score > before);
        let searches: Vec<_> = critique
            .searches
            .into_iter()
            .take(MAX_FOLLOW_UPS)
            .filter(|search| score < GOOD_ENOUGH && self.add_question(search))
            .collect();
        log.add(format!("Score: {score} of 10. {}", searches.join("; ")).trim_end()).await?;
        Ok(has_improved && !searches.is_empty())
    }
}
