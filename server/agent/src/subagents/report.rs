//! What a parent is told of a subagent's work.

use pairls_protocol::{CostSummary, Outcome, SubagentId};

use crate::{
    engine::Output,
    log::{Record, TurnState, Verdict, clipped},
    session::Session,
};

const MAX_NAMED_FILES: usize = 50;

/// How far a subagent has got.
#[derive(Debug, Clone)]
pub struct Report {
    pub id: SubagentId,
    /// `None` while it works.
    pub outcome: Option<Outcome>,
    /// `None` unless its turn completed.
    pub verdict: Option<Verdict>,
    /// Its answer, or why it has none.
    pub text: String,
    pub changed: Vec<String>,
    /// Whether those changes are in a copy of the project.
    pub(crate) is_in_copy: bool,
    /// Of all its turns, with its own subagents'.
    pub cost: Option<CostSummary>,
}

impl Report {
    pub fn is_success(&self) -> bool {
        self.outcome == Some(Outcome::Completed)
    }

    pub fn spent(&self) -> String {
        self.cost.as_ref().map(CostSummary::brief).unwrap_or_default()
    }

    pub fn state(&self) -> &'static str {
        match self.outcome {
            None => "is working",
            Some(Outcome::Completed) if self.verdict == Some(Verdict::Failed) => "has failed",
            Some(Outcome::Completed) => "has finished",
            Some(Outcome::Cancelled) => "was interrupted",
            Some(Outcome::Failed | Outcome::Limited) => "stopped short",
        }
    }

    /// As it is displayed, with its middle left out if it is longer than `bytes`.
    pub fn within(&self, bytes: usize) -> String {
        clipped(&self.to_string(), bytes)
    }

    /// The text and the changes, without saying whose they are.
    pub fn findings(&self) -> String {
        let changes = match self.changed.split_at(self.changed.len().min(MAX_NAMED_FILES)) {
            ([], _) if self.is_in_copy => "It worked in its own copy.".to_owned(),
            (named, _) if self.is_in_copy => format!("In its own copy, it edited: {}.", named.join(", ")),
            ([], _) => "It changed no file.".to_owned(),
            (named, []) => format!("It changed: {}.", named.join(", ")),
            (named, more) => format!("It changed: {} and {} more.", named.join(", "), more.len()),
        };
        format!("{}\n\n{changes}", self.text.trim()).trim_start().to_owned()
    }
}

impl std::fmt::Display for Report {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "Subagent {} {}.\n{}", self.id, self.state(), self.findings())
    }
}

impl Output {
    /// Logs, with this result, that the model has been given that report.
    pub fn reporting(mut self, report: &Report) -> Self {
        self.records.push(Record::Reported(report.id.clone()));
        self
    }
}

impl Session {
    /// On this session's latest turn.
    pub fn report(&self) -> Report {
        let (is_running, history) = (self.is_running(), self.log.history());
        let (outcome, text) = match history.last_turn {
            _ if is_running => (None, String::new()),
            Some(TurnState::Ended(Outcome::Completed)) => (Some(Outcome::Completed), history.last_answer()),
            Some(TurnState::Ended(outcome)) => (Some(outcome), history.last_reason.clone().unwrap_or_default()),
            Some(TurnState::Running) | None => (Some(Outcome::Cancelled), String::new()),
        };
        let changed = history.changed.iter().map(|path| self.workspace().show(path)).collect();
        let id = self.subagent_id().cloned().unwrap_or_default();
        let verdict = (outcome == Some(Outcome::Completed)).then(|| Verdict::of(&text));
        Report { id, outcome, verdict, text, changed, is_in_copy: self.is_in_subagents_copy(), cost: history.cost() }
    }
}
