//! Where a name stands in code. None of this is stored: the terms tell which files to parse.

use std::{
    path::PathBuf,
    time::{Duration, Instant},
};

use pairls_protocol::index::{NameUsage, Reference};

use crate::{
    Language, View,
    catalog::File,
    role::Role,
    segment::Field,
    symbols::split_owner,
    syntax::{Syntax, enclosing, spots},
    view::Candidate,
    words::terms,
};

/// A name can be in the comments of very many files.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Debug, Default)]
pub struct References {
    pub found: Vec<Reference>,
    /// Whether there were more than the limit, or than there was time for.
    pub is_cut: bool,
    /// Files that have the name, and are not parsed, such as templates.
    pub unparsed: Vec<String>,
}

impl<'a> View<'a> {
    /// By name only.
    pub fn references(&self, query: &str, limit: usize) -> anyhow::Result<References> {
        let name = split_owner(query).1;
        Ok(self.references_among(
            self.shown_with(Field::Words, &terms(name))?,
            name,
            None,
            limit,
            Instant::now() + PATIENCE,
        ))
    }

    /// The files of a language's family that may have a name, sources first.
    pub fn files_naming(&self, name: &str, language: &Language, limit: usize) -> anyhow::Result<Vec<PathBuf>> {
        let terms = terms(name);
        let files = self.shown_with(Field::Words, &terms)?.map(|found| found.file);
        let related = files.filter(|file| file.language.is_some_and(|own| own.family == language.family));
        Ok(related.take(limit).map(|file| file.as_path().to_owned()).collect())
    }

    pub(crate) fn references_among(
        &self,
        files: impl Iterator<Item = Candidate<'a>>,
        name: &str,
        only: Option<NameUsage>,
        limit: usize,
        deadline: Instant,
    ) -> References {
        let mut references = References::default();
        for Candidate { file, role } in files.filter(|_| !name.is_empty()) {
            match self.references_in(file, name, only, (limit - references.found.len()).saturating_add(1)) {
                Some(found) => references.found.extend(found),
                None => references.unparsed.extend((role < Role::Prose).then(|| self.show(file))),
            }
            if references.found.len() > limit || Instant::now() > deadline {
                references.found.truncate(limit);
                return References { is_cut: true, ..references };
            }
        }
        references
    }

    /// The first so many. `None` if the file has the name and cannot be parsed.
    fn references_in(&self, file: &File, name: &str, only: Option<NameUsage>, limit: usize) -> Option<Vec<Reference>> {
        let text = self.text_of(file);
        if !text.contains(name) {
            return Some(Vec::new());
        }
        let syntax =
            Syntax::of(Language::of(&file.path, &text).filter(|language| !language.is_minified(&text))?, &text, true)?;
        let usage_at = |start| {
            if syntax.calls.binary_search_by_key(&start, |call| call.start).is_ok() {
                NameUsage::Call
            } else {
                NameUsage::Other
            }
        };
        let is_wanted = |usage| only.is_none_or(|only| only == usage);
        let starts: Vec<_> = syntax
            .mentions(name)
            .map(|range| range.start)
            .filter(|start| is_wanted(usage_at(*start)))
            .take(limit)
            .collect();
        // Some languages define a name in quotes.
        let definitions =
            syntax.symbols.iter().filter(|symbol| symbol.name == name && is_wanted(NameUsage::Definition));
        let mut usages: Vec<_> = definitions.map(|symbol| (symbol.spot, NameUsage::Definition)).collect();
        usages.extend(spots(&text, starts.iter().copied()).zip(starts.iter().map(|start| usage_at(*start))));
        usages.sort_by_key(|(spot, _)| (spot.line, spot.column));
        usages.dedup_by_key(|(spot, _)| *spot);
        let (path, lines) = (self.show(file), text.lines().collect::<Vec<_>>());
        let references = usages.into_iter().take(limit).map(|(spot, usage)| Reference {
            path: path.clone(),
            spot,
            text: self.excerpt(lines.get(spot.line - 1).unwrap_or(&"")),
            usage,
            within: enclosing(&syntax.symbols, spot.line)
                .filter(|_| usage != NameUsage::Definition)
                .map(|symbol| symbol.full_name()),
        });
        Some(references.collect())
    }
}
