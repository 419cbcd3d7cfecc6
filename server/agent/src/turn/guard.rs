//! Notices a model that is going in circles.

use std::{
    collections::{HashMap, HashSet},
    hash::{DefaultHasher, Hash, Hasher},
};

use pairls_llm::ToolCall;

use crate::engine::Output;

/// How often one call may fail, and how often it may give the same answer, with no progress in between.
const MAX_FAILURES: u32 = 5;
const MAX_SAME_ANSWERS: u32 = 10;
const WARNINGS: u32 = 2;

#[derive(Default)]
pub(crate) struct LoopGuard {
    repeats: HashMap<u64, u32>,
    /// The successful calls that could change something. Only a new one counts as progress.
    actions: HashSet<u64>,
}

impl LoopGuard {
    /// Warns the model in `output` as the limit nears. Returns why the turn should stop, once it is reached.
    pub(crate) fn observe(&mut self, call: &ToolCall, only_reads: bool, output: &mut Output) -> Option<String> {
        let mut hasher = DefaultHasher::new();
        // A failure's text may hold a time or an address, so it does not tell two failures apart.
        (&call.name, &call.arguments, (!output.is_error).then_some(&output.text)).hash(&mut hasher);
        let key = hasher.finish();
        if !output.is_error && !only_reads && self.actions.insert(key) {
            self.repeats.clear();
        }
        let count = self.repeats.entry(key).or_default();
        *count += 1;
        let (limit, result) =
            if output.is_error { (MAX_FAILURES, "failed") } else { (MAX_SAME_ANSWERS, "gave the same result") };
        if *count + WARNINGS >= limit {
            output.remark(&format!(
                "This same call {result} {count} times. Do something else, or tell the user what stops you."
            ));
        }
        (*count >= limit)
            .then(|| format!("the model is going in circles: the same `{}` call {result} {count} times", call.name))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// The number of the call that stops the turn. A capital letter is a call that fails.
    fn stopped_at(calls: &str) -> Option<usize> {
        let mut guard = LoopGuard::default();
        let stops = |name: char| {
            let mut output = Output { is_error: name.is_uppercase(), ..Output::default() };
            guard.observe(&ToolCall::new(&name.to_string(), json!({})), name == 'r', &mut output).is_some()
        };
        calls.chars().position(stops).map(|index| index + 1)
    }

    #[test]
    fn a_failure_that_returns_with_nothing_new_between_stops_the_turn() {
        assert_eq!(stopped_at("AAAAAAA"), Some(5));
        assert_eq!(stopped_at("ArArArArArAr"), Some(9));
        assert_eq!(stopped_at("aTaTaTaTaTaT"), Some(10));
        assert_eq!(stopped_at(&"r".repeat(20)), Some(10));
    }

    #[test]
    fn a_test_may_fail_again_after_each_new_edit() {
        assert_eq!(stopped_at("TaTbTcTdTeTfTgT"), None);
    }
}
