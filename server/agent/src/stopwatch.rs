//! When each stage of this process's start was first reached.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

static STAGES: Mutex<Vec<(&str, Instant)>> = Mutex::new(Vec::new());

pub fn mark(stage: &'static str) {
    let mut stages = STAGES.lock();
    if stages.iter().all(|(known, _)| *known != stage) {
        stages.push((stage, Instant::now()));
    }
}

/// Each with the time since the first.
pub fn stages() -> Vec<(&'static str, Duration)> {
    let stages = STAGES.lock();
    stages.iter().map(|(stage, at)| (*stage, *at - stages[0].1)).collect()
}
