//! Finding files by name and by content.

mod grep;
mod names;

use std::path::{Path, PathBuf};

use anyhow::ensure;
use globset::{GlobBuilder, GlobMatcher};
use pairls_agent::{Call, Context, Effect, Feature, Output};

pub(crate) fn feature() -> Feature {
    Feature::default().tool(grep::Grep).tool(names::Glob).tool(names::List)
}

/// The given path, or else every root.
fn starts(context: &Context, path: Option<&str>) -> Vec<PathBuf> {
    match path.filter(|path| !path.is_empty()) {
        Some(path) => vec![context.workspace().resolve(path)],
        None => context.workspace().roots(),
    }
}

fn reading(context: &Context, path: Option<&str>) -> Vec<Effect> {
    match path.filter(|path| !path.is_empty()) {
        Some(path) => Effect::reading(context.workspace(), path),
        None => context.workspace().roots().into_iter().map(Effect::Read).collect(),
    }
}

/// The files under `start` that match `filter`, with those that exist only in the editor. It ends early on a cancel.
fn files<'a>(
    call: &'a Call,
    start: &'a Path,
    filter: Option<&'a GlobMatcher>,
) -> anyhow::Result<impl Iterator<Item = PathBuf> + 'a> {
    let workspace = call.workspace();
    let mut unsaved = workspace.buffers().paths();
    unsaved.retain(|path| {
        path.starts_with(start) && !path.exists() && workspace.exists(path) && !workspace.is_private(path)
    });
    ensure!(start.exists() || !unsaved.is_empty(), "there is no {}", workspace.show(start));
    let on_disk = workspace.walk(start, None).take_while(|_| !call.cancel().is_cancelled());
    let on_disk =
        on_disk.filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir())).map(|entry| entry.into_path());
    Ok(on_disk.chain(unsaved).filter(move |path| {
        let spellings = [path.strip_prefix(start).ok(), workspace.relative(path), Some(path)];
        filter.is_none_or(|filter| spellings.into_iter().flatten().any(|path| filter.is_match(path)))
    }))
}

/// As in `.gitignore`, a pattern without a slash matches at any depth.
fn file_filter(pattern: &str) -> anyhow::Result<GlobMatcher> {
    let anchored =
        if pattern.contains('/') { pattern.trim_start_matches("./").to_owned() } else { format!("**/{pattern}") };
    Ok(GlobBuilder::new(&anchored).literal_separator(true).build()?.compile_matcher())
}

/// Lines of results, up to a count and to the model's budget.
struct Listing {
    text: String,
    lines_left: usize,
    budget: usize,
    is_cut: bool,
}

impl Listing {
    fn new(call: &Call, max_lines: usize) -> Self {
        Self { text: String::new(), lines_left: max_lines, budget: call.output_budget(), is_cut: false }
    }

    /// Whether the line fitted.
    fn add(&mut self, line: &str) -> bool {
        self.is_cut |= self.lines_left == 0 || self.text.len() + line.len() > self.budget;
        if !self.is_cut {
            self.text.extend([line, "\n"]);
            self.lines_left -= 1;
        }
        !self.is_cut
    }

    fn finish(self, call: &Call, if_empty: &str) -> anyhow::Result<Output> {
        ensure!(!call.cancel().is_cancelled(), "interrupted");
        Ok(Output::from(match (self.is_cut, self.text.is_empty()) {
            (true, _) => self.text + "[there is more; narrow the search]",
            (false, true) => if_empty.to_owned(),
            (false, false) => self.text,
        }))
    }
}
