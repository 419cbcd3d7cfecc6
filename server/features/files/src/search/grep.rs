//! `grep`, on ripgrep's own parts.

use std::{io, path::Path};

use async_trait::async_trait;
use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, sinks};
use pairls_agent::{About, Call, Context, Effect, Offered, Output, Secrets, Tool};
use pairls_protocol::CallKind;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Listing, file_filter, files, reading, starts};

const MAX_MATCHES: usize = 200;
const MAX_LINE_BYTES: usize = 300;
/// A file with a longer line than this is given up on.
const MAX_SEARCH_BYTES: usize = 32 * 1024 * 1024;

pub(super) struct Grep;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Arguments {
    /// A regular expression. Start it with (?i) to ignore case.
    pattern: String,
    /// A file or folder. Default: the project.
    path: Option<String>,
    /// Only files that match this, such as `*.rs`.
    glob: Option<String>,
}

#[async_trait]
impl Tool for Grep {
    type Arguments = Arguments;

    const KIND: Option<CallKind> = Some(CallKind::Search);
    const ABOUT: About = About {
        name: "grep",
        aliases: &[],
        description: "Search the text of files. It gives path:line:text, and leaves out ignored and binary files.",
        offered: Offered::Always,
    };

    fn effects(&self, arguments: &Arguments, context: &Context) -> anyhow::Result<Vec<Effect>> {
        Ok(reading(context, arguments.path.as_deref()))
    }

    fn subject(&self, arguments: &Arguments) -> String {
        arguments.pattern.clone()
    }

    async fn run(&self, arguments: Arguments, call: &Call) -> anyhow::Result<Output> {
        let mut builder = RegexMatcherBuilder::new();
        builder.multi_line(true).crlf(true).line_terminator(Some(b'\n'));
        // `main(` is no regular expression, but it is plain what was meant.
        let matcher =
            builder.build(&arguments.pattern).or_else(|_| builder.fixed_strings(true).build(&arguments.pattern))?;
        let filter = arguments.glob.as_deref().filter(|glob| !glob.is_empty()).map(file_filter).transpose()?;
        let searcher = SearcherBuilder::new()
            .binary_detection(BinaryDetection::quit(0))
            .heap_limit(Some(MAX_SEARCH_BYTES))
            .build();
        let mut search = Search { call, matcher, searcher, listing: Listing::new(call, MAX_MATCHES) };
        let mut skipped = Vec::new();
        for start in starts(call, arguments.path.as_deref()) {
            for path in
                files(call, &start, filter.as_ref())?.filter(|path| *path == start || call.may_read_within(path))
            {
                // One unreadable file should not cost the search, unless it is the one that was asked for.
                if let Err(error) = search.file(&path) {
                    let why = if error.raw_os_error().is_some() {
                        error.to_string()
                    } else {
                        "a line is over 32 MiB".to_owned()
                    };
                    anyhow::ensure!(path != start, "cannot search it: {why}");
                    skipped.push(format!("{} ({why})", call.workspace().show(&path)));
                }
                if search.listing.is_cut {
                    break;
                }
            }
        }
        let mut output = search.listing.finish(call, "No line matches.")?;
        if !skipped.is_empty() {
            output.remark(&format!("[not searched to the end: {}]", pairls_protocol::changes::name_some(&skipped)));
        }
        Ok(output)
    }
}

struct Search<'a> {
    call: &'a Call,
    matcher: RegexMatcher,
    searcher: Searcher,
    listing: Listing,
}

impl Search<'_> {
    fn file(&mut self, path: &Path) -> io::Result<()> {
        let Self { call, matcher, searcher, listing } = self;
        let sink = sinks::Bytes(|number, line| {
            let start = matcher.find(line).ok().flatten().map_or(0, |found| found.start());
            Ok(listing.add(&format!(
                "{}:{number}:{}",
                call.workspace().show(path),
                excerpt(line, start, call.secrets())
            )))
        });
        match call.workspace().buffers().current(path) {
            Some(buffer) => searcher.search_slice(&*matcher, buffer.text.to_string().as_bytes(), sink),
            // A link could lead to a file that may not be read, and a pipe would never end.
            None if path.symlink_metadata()?.is_file() => searcher.search_path(&*matcher, path, sink),
            None => Ok(()),
        }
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
