//! The files as one query sees them: the store's that are still current, and the overlays.

use std::{borrow::Cow, path::Path, sync::Arc};

use pairls_protocol::index::Symbol;
use pairls_workspace::Workspace;

use crate::{
    Language,
    catalog::{Catalog, File, id_of},
    entry::with_preamble,
    outline::Outline,
    role::Role,
    segment::{Field, Segment},
    store::Store,
};

const MAX_EXCERPT_BYTES: usize = 200;
const MAX_SECRET_BYTES: usize = 8 * 1024;

/// Which files may be in an answer.
pub struct Filter<'a> {
    /// None means all files.
    pub languages: Vec<&'static Language>,
    /// A resolved path.
    pub under: Option<&'a Path>,
    /// Asked only about files that would otherwise be shown.
    pub allows: &'a (dyn Fn(&Path) -> bool + Sync),
    /// Hides secrets in a line before it is cut, since half of one could no longer be recognized.
    pub masks: &'a (dyn Fn(&mut String) + Sync),
}

impl Default for Filter<'_> {
    fn default() -> Self {
        Self { languages: Vec::new(), under: None, allows: &|_| true, masks: &|_| () }
    }
}

pub struct View<'a> {
    pub(crate) workspace: &'a Workspace,
    pub(crate) catalog: &'a Catalog,
    /// The stored ones, then the overlays'.
    pub(crate) segments: Vec<&'a Segment>,
    pub(crate) filter: &'a Filter<'a>,
    store: &'a Store,
    currency: &'a [Vec<bool>],
    notices: Vec<String>,
}

/// A file that a lookup found.
#[derive(Clone, Copy)]
pub(crate) struct Candidate<'a> {
    pub(crate) file: &'a File,
    pub(crate) role: Role,
}

impl<'a> View<'a> {
    pub(crate) fn new(
        workspace: &'a Workspace,
        catalog: &'a Catalog,
        store: &'a Store,
        stored: &'a [Arc<Segment>],
        filter: &'a Filter<'a>,
        notices: Vec<String>,
    ) -> Self {
        let overlaid = catalog.overlays().values().map(|overlay| &overlay.segment);
        let segments = stored.iter().map(Arc::as_ref).chain(overlaid).collect();
        Self { workspace, catalog, segments, filter, store, currency: catalog.currency(stored), notices }
    }

    /// Sentences on what the answers may lack.
    pub fn notices(&self) -> &[String] {
        &self.notices
    }

    /// A file's definitions. `None` if it is not indexed.
    pub fn outline(&self, path: &Path) -> anyhow::Result<Option<Vec<Symbol>>> {
        self.file(path).map(|file| self.symbols_in(file)).transpose()
    }

    /// Why a file has no outline, if it is not that it has no definitions.
    pub fn shortfall(&self, path: &Path) -> Option<&'static str> {
        let file = self.file(path)?;
        let text = self.text_of(file);
        match Language::of(&file.path, &text) {
            _ if text.is_empty() => file.read().err(),
            Some(language) => language.is_minified(&text).then_some("minified"),
            None => Some("in no language that is parsed"),
        }
    }

    /// A definition's lines, with the comments and attributes above them, each after its number.
    pub fn source(&self, symbol: &Symbol, max_lines: usize) -> String {
        let text =
            self.file(&self.workspace.root().join(&symbol.path)).map(|file| self.text_of(file)).unwrap_or_default();
        let lines: Vec<_> = text.lines().take(symbol.last_line).collect();
        let start = with_preamble(&lines, 0..symbol.first_line.saturating_sub(1).min(lines.len()));
        let numbered =
            lines.iter().zip(1..).skip(start).take(max_lines).map(|(line, number)| format!("{number}\t{line}"));
        let more = (lines.len() - start > max_lines).then(|| format!("[it goes on to line {}]", symbol.last_line));
        numbered.chain(more).collect::<Vec<_>>().join("\n")
    }

    pub(crate) fn file(&self, path: &Path) -> Option<&'a File> {
        self.catalog.files.get(&id_of(&pairls_os::paths::as_text(path)?)).filter(|file| self.allows(file))
    }

    /// Whether a segment's file is the present version.
    pub(crate) fn is_current(&self, segment: usize, file: usize) -> bool {
        self.currency.get(segment).is_none_or(|files| files[file])
    }

    /// The cheap part of the filter.
    pub(crate) fn wants(&self, file: &File) -> bool {
        let Filter { languages, under, .. } = self.filter;
        // A header may be of either language.
        let is_in = |wanted: &&Language| {
            file.language.is_some_and(|own| own.name == wanted.name)
                || (wanted.family == "c" && file.path.ends_with(".h"))
        };
        (languages.is_empty() || languages.iter().any(is_in))
            && under.is_none_or(|under| file.as_path().starts_with(under))
    }

    pub(crate) fn allows(&self, file: &File) -> bool {
        (self.filter.allows)(file.as_path())
    }

    /// The files that have all of `terms` in one chunk, sources first. The filter is left to the caller.
    pub(crate) fn files_with(&self, field: Field, terms: &[impl AsRef<str>]) -> anyhow::Result<Vec<Candidate<'a>>> {
        let mut found = Vec::new();
        for (index, segment) in self.segments.iter().enumerate() {
            let mut chunks: Option<Vec<usize>> = None;
            for term in terms {
                let (mut having, had_others) = (Vec::new(), |chunk: &usize| {
                    chunks.as_ref().is_none_or(|chunks| chunks.binary_search(chunk).is_ok())
                });
                segment.postings(field, term.as_ref(), |chunk, _| having.extend(Some(chunk).filter(had_others)))?;
                chunks = Some(having);
            }
            let mut files: Vec<_> = match chunks {
                Some(chunks) => chunks.into_iter().map(|chunk| segment.file_of[chunk] as usize).collect(),
                None => (0..segment.files.len()).collect(),
            };
            files.dedup();
            let current =
                files.into_iter().filter(|file| self.is_current(index, *file)).map(|file| &segment.files[file]);
            found.extend(current.filter_map(|stored| {
                Some(Candidate { file: self.catalog.files.get(&stored.key.id)?, role: stored.role })
            }));
        }
        found.sort_unstable_by_key(|found| (found.role, &found.file.path));
        Ok(found)
    }

    /// Those of [`Self::files_with`] that pass the filter.
    pub(crate) fn shown_with(
        &self,
        field: Field,
        terms: &[impl AsRef<str>],
    ) -> anyhow::Result<impl Iterator<Item = Candidate<'a>>> {
        Ok(self.files_with(field, terms)?.into_iter().filter(|found| self.wants(found.file) && self.allows(found.file)))
    }

    pub(crate) fn outline_of(&self, file: &File) -> anyhow::Result<Cow<'a, Outline>> {
        Ok(match self.catalog.overlays().get(&file.key.id) {
            Some(overlay) => Cow::Borrowed(&overlay.entry.outline),
            None if self.catalog.stale.contains(&file.key.id) => Cow::default(),
            None => Cow::Owned(Outline(self.store.outline(file.key.id)?)),
        })
    }

    pub(crate) fn symbols_in(&self, file: &File) -> anyhow::Result<Vec<Symbol>> {
        Ok(self.outline_of(file)?.symbols(&self.show(file), "", |_| true))
    }

    /// One a line.
    pub(crate) fn imports_of(&self, file: &File) -> anyhow::Result<Cow<'a, str>> {
        Ok(match self.catalog.overlays().get(&file.key.id) {
            Some(overlay) => Cow::Borrowed(&overlay.entry.imports),
            None if self.catalog.stale.contains(&file.key.id) => Cow::default(),
            None => Cow::Owned(self.store.imports(file.key.id)?),
        })
    }

    pub(crate) fn text_of(&self, file: &File) -> Cow<'a, str> {
        let buffer = self.catalog.overlays().get(&file.key.id).and_then(|overlay| overlay.buffer.as_deref());
        buffer.map_or_else(|| Cow::Owned(file.read().unwrap_or_default()), Cow::Borrowed)
    }

    pub(crate) fn show(&self, file: &File) -> String {
        self.workspace.show(file.as_path())
    }

    /// A line, short enough to list.
    pub(crate) fn excerpt(&self, line: &str) -> String {
        let line = line.trim();
        let mut line = line[..line.floor_char_boundary(MAX_EXCERPT_BYTES + MAX_SECRET_BYTES)].to_owned();
        (self.filter.masks)(&mut line);
        if line.len() > MAX_EXCERPT_BYTES {
            line.replace_range(line.floor_char_boundary(MAX_EXCERPT_BYTES).., "…");
        }
        line
    }
}
