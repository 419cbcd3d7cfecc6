//! Turns one file's matches into results.

use std::io;

use grep_matcher::Matcher;
use grep_regex::RegexMatcher;
use grep_searcher::{Searcher, Sink, SinkContext, SinkContextKind, SinkMatch};
use pairls_agent::Secrets;

use super::{Listing, Shown};

const MAX_LINE_BYTES: usize = 300;

pub(super) struct Hits<'a> {
    name: &'a str,
    shown: Shown,
    pub(super) matcher: &'a RegexMatcher,
    secrets: &'a Secrets,
    listing: &'a mut Listing,
    /// In a notebook, the first line of each cell.
    pub(super) cell_starts: Vec<u64>,
    /// The lines of the result that is being gathered: one match, with its context.
    lines: Vec<String>,
    has_match: bool,
    count: usize,
}

impl<'a> Hits<'a> {
    pub(super) fn new(
        name: &'a str,
        shown: Shown,
        matcher: &'a RegexMatcher,
        secrets: &'a Secrets,
        listing: &'a mut Listing,
    ) -> Self {
        Self {
            name,
            shown,
            matcher,
            secrets,
            listing,
            cell_starts: Vec::new(),
            lines: Vec::new(),
            has_match: false,
            count: 0,
        }
    }

    pub(super) fn close(mut self) {
        match self.shown {
            _ if self.count == 0 => false,
            Shown::Lines => self.end_result(),
            Shown::Files => self.listing.add(self.name),
            Shown::Count => self.listing.add(&format!("{}:{}", self.name, self.count)),
        };
    }

    /// Returns whether there is room for more.
    fn end_result(&mut self) -> bool {
        !std::mem::take(&mut self.has_match) || self.listing.add(&std::mem::take(&mut self.lines).join("\n"))
    }

    fn add_line(&mut self, number: u64, sign: char, line: &[u8]) {
        let start = self.matcher.find(line).ok().flatten().map_or(0, |found| found.start());
        let cell = match self.cell_starts.partition_point(|first| *first <= number) {
            0 => String::new(),
            cell => format!("[cell {cell}] "),
        };
        self.lines.push(format!("{}{sign}{number}{sign}{cell}{}", self.name, excerpt(line, start, self.secrets)));
    }
}

impl Sink for Hits<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch) -> io::Result<bool> {
        self.count += 1;
        if self.shown != Shown::Lines {
            return Ok(self.shown == Shown::Count);
        }
        let has_room = self.end_result();
        for (line, number) in found.lines().zip(found.line_number().unwrap_or(1)..) {
            self.add_line(number, ':', line);
        }
        self.has_match = true;
        Ok(has_room)
    }

    fn context(&mut self, _: &Searcher, context: &SinkContext) -> io::Result<bool> {
        if self.shown != Shown::Lines {
            return Ok(true);
        }
        let has_room = *context.kind() != SinkContextKind::Before || self.end_result();
        self.add_line(context.line_number().unwrap_or(1), '-', context.bytes());
        Ok(has_room)
    }
}

/// The line, or for a long one the part around the match.
fn excerpt(line: &[u8], match_start: usize, secrets: &Secrets) -> String {
    let line = line.trim_ascii_end();
    if line.len() <= MAX_LINE_BYTES {
        return String::from_utf8_lossy(line).into_owned();
    }
    let start = match_start.saturating_sub(MAX_LINE_BYTES / 3).min(line.len() - MAX_LINE_BYTES);
    let part = String::from_utf8_lossy(&line[start..start + MAX_LINE_BYTES]);
    format!("…{}…", secrets.before_cut(&secrets.after_cut(part.trim_matches(char::REPLACEMENT_CHARACTER))))
}
