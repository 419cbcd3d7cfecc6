//! A review's findings. Each follows its lines as the file changes, and is gone once they are edited.

use std::ops::Range;

use pairls_protocol::findings::Finding;
use pairls_text::{Change, EditSet, lines};

use crate::Changes;

/// Where these whole lines are in `text`, with the number of the first. Of several places, the one nearest to `near`.
fn locate(text: &str, wanted: &str, near: usize) -> Option<(usize, Range<usize>)> {
    let (all, wanted): (Vec<_>, Vec<_>) = (lines(text).collect(), lines(wanted).map(|line| line.content).collect());
    let places = all
        .windows(wanted.len().max(1))
        .zip(1_usize..)
        .filter(|(here, _)| here.iter().map(|line| line.content).eq(wanted.iter().copied()));
    let (here, number) = places.min_by_key(|(_, number)| number.abs_diff(near))?;
    Some((number, here[0].start..here[here.len() - 1].end()))
}

impl Changes {
    pub fn findings(&self) -> Vec<Finding> {
        let followed = |finding: &Finding| {
            let line = locate(&self.workspace.text(&finding.path).ok()??, &finding.text, finding.line)?.0;
            Some(Finding { line, ..finding.clone() })
        };
        self.findings.lock().iter().filter_map(followed).collect()
    }

    pub fn set_findings(&self, findings: Vec<Finding>) {
        *self.findings.lock() = findings;
        self.hunks_changed.send_replace(());
    }

    /// `None` if it has no fix, or its lines have changed.
    pub fn fix_for(&self, Finding { path, text, line, fix, .. }: &Finding) -> Option<Change> {
        let base = self.workspace.text(path).ok()??;
        let edits = EditSet::rewrite(&base, locate(&base, text, *line)?.1, fix.as_ref()?);
        Some(Change::Edit { path: path.clone(), base, edits })
    }
}
