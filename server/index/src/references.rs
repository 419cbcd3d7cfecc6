//! Where a name stands in code. None of this is stored: the terms tell which files to parse.

use std::time::{Duration, Instant};

use pairls_protocol::index::{NameUsage, Reference};

use crate::{
    Language, View,
    catalog::File,
    entry::is_minified,
    segment::Field,
    symbols::split_owner,
    syntax::{Syntax, enclosing, spots},
    words::terms,
};

/// A name can be in the comments of very many files.
const PATIENCE: Duration = Duration::from_secs(10);

impl View<'_> {
    /// By name only, and with whether that is all of them.
    pub fn references(&self, query: &str, limit: usize) -> anyhow::Result<(Vec<Reference>, bool)> {
        self.references_where(split_owner(query).1, limit, Instant::now() + PATIENCE, |_| true)
    }

    pub(crate) fn references_where(
        &self,
        name: &str,
        limit: usize,
        deadline: Instant,
        is_wanted: impl Fn(&Reference) -> bool,
    ) -> anyhow::Result<(Vec<Reference>, bool)> {
        let mut found = Vec::new();
        for candidate in self.shown_with(Field::Words, &terms(name))?.filter(|_| !name.is_empty()) {
            found.extend(self.references_in(candidate.file, name).into_iter().filter(&is_wanted));
            if found.len() > limit || Instant::now() > deadline {
                found.truncate(limit);
                return Ok((found, false));
            }
        }
        Ok((found, true))
    }

    fn references_in(&self, file: &File, name: &str) -> Vec<Reference> {
        let text = self.text_of(file);
        let language = Language::of(&file.path, &text).filter(|_| text.contains(name) && !is_minified(&text));
        let Some(syntax) = language.and_then(|language| Syntax::of(language, &text, true)) else { return Vec::new() };
        let (path, lines, mentions) =
            (self.show(file), text.lines().collect::<Vec<_>>(), syntax.mentions(name).collect::<Vec<_>>());
        // Some languages define a name in quotes.
        let mut usages: Vec<_> = syntax
            .symbols
            .iter()
            .filter(|symbol| symbol.name == name)
            .map(|symbol| (symbol.spot, NameUsage::Definition))
            .collect();
        usages.extend(spots(&text, mentions.iter().map(|range| range.start)).zip(&mentions).map(|(spot, range)| {
            let is_call = syntax.calls.binary_search_by_key(&range.start, |call| call.start).is_ok();
            (spot, if is_call { NameUsage::Call } else { NameUsage::Other })
        }));
        usages.sort_by_key(|(spot, _)| (spot.line, spot.column));
        usages.dedup_by_key(|(spot, _)| *spot);
        let reference = |(spot, usage): (pairls_protocol::index::Spot, _)| Reference {
            path: path.clone(),
            spot,
            text: self.excerpt(lines.get(spot.line - 1).unwrap_or(&"")),
            usage,
            within: enclosing(&syntax.symbols, spot.line)
                .filter(|_| usage != NameUsage::Definition)
                .map(|symbol| symbol.full_name()),
        };
        usages.into_iter().map(reference).collect()
    }
}
