//! `grep`, on ripgrep's own parts.

mod hits;

use std::{fs::File, io::Read, path::Path};

use anyhow::{Context as _, bail};
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder};
use hits::Hits;
use ignore::types::{Types, TypesBuilder};
use pairls_agent::{About, Call, Context, Effect, Offered, Output, Tool};
use pairls_protocol::CallKind;
use pairls_text::{Decoded, Notebook, unicode_forms, with_lf};
use pairls_workspace::disk::MAX_FILE_BYTES;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    listing::Listing,
    scope::{Scope, file_filter},
};

const MAX_MATCHES: usize = 200;
const MAX_CONTEXT_LINES: usize = 100;

pub(super) struct Grep;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(extend("required" = ["pattern"], "comments" = ["-n", "line_numbers"]))]
pub(super) struct Arguments {
    /// A regular expression.
    pattern: Option<String>,
    /// A file or folder. Default: the project.
    path: Option<String>,
    /// Only files that match this, such as `*.rs`.
    glob: Option<String>,
    #[schemars(extend("aliases" = ["-i", "case_insensitive"]))]
    ignore_case: bool,
    /// Lines to show around each match.
    #[schemars(extend("aliases" = ["-C", "context_lines"]))]
    context: usize,
    #[schemars(extend("aliases" = ["output_mode"]))]
    output: Shown,
    #[schemars(extend("unlisted" = true, "aliases" = ["-B", "before_context"]))]
    before: Option<usize>,
    #[schemars(extend("unlisted" = true, "aliases" = ["-A", "after_context"]))]
    after: Option<usize>,
    #[schemars(extend("unlisted" = true))]
    case_sensitive: Option<bool>,
    #[schemars(extend("unlisted" = true, "aliases" = ["-l", "files_with_matches", "names_only"]))]
    files_only: bool,
    #[schemars(extend("unlisted" = true, "aliases" = ["-c"]))]
    count: bool,
    #[schemars(extend("unlisted" = true, "aliases" = ["skip"]))]
    offset: usize,
    #[schemars(extend("unlisted" = true, "aliases" = ["head_limit", "max_results", "total_max_matches"]))]
    limit: usize,
    #[schemars(extend("unlisted" = true, "aliases" = ["-F", "fixed_strings"]))]
    literal: bool,
    #[schemars(extend("unlisted" = true, "aliases" = ["-w", "whole_word"]))]
    word: bool,
    #[schemars(extend("unlisted" = true, "aliases" = ["-U"]))]
    multiline: bool,
    #[schemars(extend("unlisted" = true, "aliases" = ["type"]))]
    file_type: Option<String>,
    #[schemars(extend("unlisted" = true, "aliases" = ["exclude_pattern"]))]
    exclude: Option<String>,
    #[schemars(extend("unlisted" = true, "aliases" = ["no_ignore"]))]
    include_ignored: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Shown {
    #[default]
    #[serde(alias = "content")]
    Lines,
    #[serde(alias = "files_with_matches")]
    Files,
    Count,
}

impl Arguments {
    fn scope(&self, context: &Context) -> anyhow::Result<Scope> {
        let mut scope = Scope::new(context, self.path.as_deref(), self.glob.as_deref())?;
        scope.has_ignored = self.include_ignored;
        if let Some(excluded) = self.exclude.as_deref().filter(|glob| !glob.is_empty()) {
            scope.unwanted = Some(file_filter(excluded)?);
        }
        Ok(scope)
    }

    fn matcher(&self) -> anyhow::Result<RegexMatcher> {
        let (pattern, mut builder) =
            (self.pattern.as_deref().context("`pattern` is missing")?, RegexMatcherBuilder::new());
        builder
            .multi_line(true)
            .dot_matches_new_line(self.multiline)
            .line_terminator((!self.spans_lines()).then_some(b'\n'));
        builder.case_insensitive(self.ignore_case || self.case_sensitive == Some(false)).word(self.word);
        // A letter and its accent may be one character or two, which only a class of characters can tell apart.
        let mut spellings = vec![pattern.to_owned()];
        spellings.extend(unicode_forms(pattern).into_iter().filter(|form| form != pattern && !pattern.contains('[')));
        match builder.fixed_strings(self.literal).build_many(&spellings) {
            Err(error) if ["(?=", "(?!", "(?<=", "(?<!", "\\1"].iter().any(|sign| pattern.contains(sign)) => {
                bail!(error)
            }
            // `main(` is no regular expression, but it is plain what was meant.
            built => Ok(built.or_else(|_| builder.fixed_strings(true).build(pattern))?),
        }
    }

    fn spans_lines(&self) -> bool {
        self.multiline
            || self.pattern.as_ref().is_some_and(|text| text.replace("\\\\", "").contains("\\n") || text.contains('\n'))
    }

    fn searcher(&self) -> Searcher {
        let [before, after] =
            [self.before, self.after].map(|lines| lines.unwrap_or(self.context).min(MAX_CONTEXT_LINES));
        let mut builder = SearcherBuilder::new();
        builder.binary_detection(BinaryDetection::none()).heap_limit(Some(MAX_FILE_BYTES as usize));
        builder.multi_line(self.spans_lines()).before_context(before).after_context(after).build()
    }

    fn types(&self) -> anyhow::Result<Types> {
        let mut builder = TypesBuilder::new();
        // These are names of languages to ripgrep, and models also give extensions.
        for name in self.file_type.iter().filter(|name| !name.is_empty()) {
            builder.add_defaults().add(name, &format!("*.{name}"))?;
            builder.select(name);
        }
        Ok(builder.build()?)
    }

    fn shown(&self) -> Shown {
        match (self.count, self.files_only) {
            (true, _) => Shown::Count,
            (_, true) => Shown::Files,
            _ => self.output,
        }
    }
}

impl Tool for Grep {
    type Arguments = Arguments;

    const KIND: Option<CallKind> = Some(CallKind::Search);
    const ABOUT: About = About {
        name: "grep",
        aliases: &["grep_search", "search_file_content"],
        description: "Search the text of files. It gives path:line:text, and leaves out ignored and binary files.",
        offered: Offered::Always,
    };

    fn effects(&self, arguments: &Arguments, context: &Context) -> anyhow::Result<Vec<Effect>> {
        Ok(arguments.scope(context)?.effects(context))
    }

    fn subject(&self, arguments: &Arguments) -> String {
        arguments.pattern.clone().unwrap_or_default()
    }

    async fn run(&self, arguments: Arguments, call: &Call) -> anyhow::Result<Output> {
        let (scope, matcher, types) = (arguments.scope(call)?, arguments.matcher()?, arguments.types()?);
        let limit = Some(arguments.limit).filter(|limit| *limit > 0).unwrap_or(MAX_MATCHES);
        let (mut searcher, mut listing) = (arguments.searcher(), Listing::new(call, arguments.offset, limit));
        let passed = scope.visit(call, |path, passed| {
            let (name, target) =
                (call.workspace().show(path), path.is_symlink().then(|| call.workspace().resolve(path)));
            if types.matched(path, false).is_ignore() {
                return true;
            } else if let Some(target) = target.as_ref().filter(|target| !call.may_read(target)) {
                // One to a secret is passed over as the secret is.
                passed.links.extend((!call.policy().is_secret(target)).then_some(name));
                return true;
            }
            let mut hits = Hits::new(&name, arguments.shown(), &matcher, call.secrets(), &mut listing);
            // One unreadable file should not cost the search.
            let searched = search(call, target.as_deref().unwrap_or(path), &mut searcher, &mut hits);
            hits.close();
            passed.unreadable.extend(searched.err().map(|error| format!("{name} ({})", error.root_cause())));
            !listing.is_full
        })?;
        Ok(passed.note_on(listing.finish(call, &format!("No line matches.{}", scope.caveat(call)))?))
    }
}

/// Searches the text that `read` shows.
fn search(call: &Call, path: &Path, searcher: &mut Searcher, hits: &mut Hits) -> anyhow::Result<()> {
    let (workspace, matcher) = (call.workspace(), hits.matcher);
    if workspace.buffers().current(path).is_none() {
        // A pipe would never end.
        let Some(found) = path.metadata().ok().filter(|found| found.is_file()) else { return Ok(()) };
        let mut start = Vec::new();
        File::open(path)?.take(Decoded::SNIFFED_BYTES as u64).read_to_end(&mut start)?;
        if Decoded::is_binary(&start) {
            return Ok(());
        } else if found.len() > MAX_FILE_BYTES {
            return searcher.search_path(matcher, path, hits).map_err(|error| match error.raw_os_error() {
                Some(_) => error.into(),
                None => anyhow::anyhow!("a line is over 32 MiB"),
            });
        }
    }
    let text = workspace.shown_text(path)?.unwrap_or_default();
    let text = if text.contains('\r') { with_lf(&text) } else { text };
    if Notebook::is_named(path) {
        hits.cell_starts =
            text.lines().zip(1..).filter_map(|(line, at)| Notebook::cell_begun_by(line).and(Some(at))).collect();
    }
    Ok(searcher.search_slice(matcher, text.as_bytes(), hits)?)
}
