//! How suggestions have fared since pairls started. None of it is stored or sent.

use std::{collections::VecDeque, path::PathBuf, time::Duration};

use pairls_agent::Engine;
use pairls_llm::Model;
use pairls_protocol::{Usage, completion::Suggestion};
use pairls_text::Rope;
use parking_lot::Mutex;

const KEPT_LATENCIES: usize = 500;

#[derive(Default)]
pub(crate) struct Tallies {
    pub(crate) ghost_text: Mutex<Tally>,
    pub(crate) edits: Mutex<Tally>,
}

#[derive(Default)]
pub(crate) struct Tally {
    pub(crate) requests: usize,
    /// `None` until a model with a known price has been asked.
    pub(crate) cost_usd: Option<f64>,
    pub(crate) offered: usize,
    pub(crate) accepted: usize,
    latencies: VecDeque<Duration>,
    /// The latest one, with the length that its file will have once it is taken.
    open: Option<(Suggestion, usize)>,
}

impl Tallies {
    /// Editors do not report what is taken, so the text tells.
    pub(crate) fn notice_acceptance(engine: &Engine) {
        let (tallies, buffers) = (engine.state::<Self>(), engine.workspace().buffers());
        for tally in [&tallies.ghost_text, &tallies.edits] {
            tally.lock().notice_acceptance(|path| Some(buffers.snapshot(path)?.text));
        }
    }
}

impl Tally {
    pub(crate) fn count_answer(&mut self, model: &Model, usage: Usage, latency: Duration) {
        self.cost_usd = model.price.map(|price| price.of(usage) + self.cost_usd.unwrap_or_default()).or(self.cost_usd);
        self.latencies.truncate(KEPT_LATENCIES - 1);
        self.latencies.push_front(latency);
    }

    /// `file_bytes` is the present length of its file.
    pub(crate) fn count_offer(&mut self, suggestion: &Suggestion, file_bytes: usize) {
        self.offered += usize::from(self.open.as_ref().is_none_or(|(open, _)| {
            (&open.path, open.start, &open.text) != (&suggestion.path, suggestion.start, &suggestion.text)
        }));
        self.open =
            Some((suggestion.clone(), file_bytes + suggestion.text.len() - (suggestion.end - suggestion.start)));
    }

    fn notice_acceptance(&mut self, text_of: impl Fn(&PathBuf) -> Option<Rope>) {
        let is_taken = |(Suggestion { path, start, text, .. }, length): &mut (Suggestion, usize)| {
            text_of(path).is_some_and(|now| {
                now.len_bytes() == *length
                    && now.get_byte_slice(*start..*start + text.len()).is_some_and(|there| there == text.as_str())
            })
        };
        self.accepted += usize::from(self.open.take_if(is_taken).is_some());
    }

    /// That which this share of the model's answers stayed within.
    pub(crate) fn latency(&self, percent: usize) -> Option<Duration> {
        let mut sorted = Vec::from(self.latencies.clone());
        sorted.sort();
        sorted.get(sorted.len().saturating_sub(1) * percent / 100).copied()
    }
}
