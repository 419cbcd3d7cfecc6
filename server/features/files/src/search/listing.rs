//! One page of a search's results.

use anyhow::ensure;
use pairls_agent::{Call, Output};
use pairls_protocol::changes::counted;

/// Results up to a count and to the model's budget.
pub(super) struct Listing {
    text: String,
    /// The results that are on this page, by index.
    wanted: std::ops::Range<usize>,
    /// How many have been found, up to the end of the page.
    count: usize,
    budget: usize,
    pub(super) is_full: bool,
}

impl Listing {
    pub(super) fn new(call: &Call, offset: usize, limit: usize) -> Self {
        let wanted = offset..offset.saturating_add(limit);
        Self { text: String::new(), wanted, count: 0, budget: call.output_budget(), is_full: false }
    }

    /// Adds one result, which may have several lines. Returns whether there is room for more.
    pub(super) fn add(&mut self, result: &str) -> bool {
        let is_too_long = !self.text.is_empty() && self.text.len() + result.len() > self.budget;
        self.is_full |= self.count == self.wanted.end || is_too_long;
        if !self.is_full {
            if self.wanted.contains(&self.count) {
                self.text.extend([result, "\n"]);
            }
            self.count += 1;
        }
        !self.is_full
    }

    pub(super) fn finish(self, call: &Call, if_empty: &str) -> anyhow::Result<Output> {
        ensure!(!call.cancel().is_cancelled(), "interrupted");
        let summary = counted(self.count, "result") + if self.is_full { ", and more" } else { "" };
        let text = match self.count {
            next if self.is_full => {
                format!("{}[there is more; narrow the search, or continue with offset={next}]", self.text)
            }
            0 => if_empty.to_owned(),
            count if self.text.is_empty() => format!("There are only {count} results."),
            _ => self.text,
        };
        Ok(Output::from(text).summed_up(summary))
    }
}
