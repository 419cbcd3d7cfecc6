//! Definitions by name.

use pairls_protocol::index::{Symbol, SymbolKind};

use crate::{View, entry::name_term, segment::Field, view::Candidate, words::part_terms};

/// The owner, if one is given, and the name of `a::B::c`, `B.c()` or `B#c`.
pub(crate) fn split_owner(query: &str) -> (Option<&str>, &str) {
    let mut names = query.trim().trim_end_matches("()").rsplit(['.', ':', '#', '\\']).filter(|name| !name.is_empty());
    let name = names.next().unwrap_or_default();
    (names.next(), name)
}

/// Gathers definitions in rounds, the best kind of match first.
struct Gathering<'v, 'a> {
    view: &'v View<'a>,
    kind: Option<SymbolKind>,
    limit: usize,
    found: Vec<Symbol>,
}

impl View<'_> {
    /// Those of exactly this name, then in another case, then those that start with it, then those with its words.
    pub fn symbols(&self, query: &str, kind: Option<SymbolKind>, limit: usize) -> anyhow::Result<Vec<Symbol>> {
        let mut gathering = Gathering { view: self, kind, limit, found: Vec::new() };
        let name = gathering.exact(query)?;
        if name.is_empty() {
            // Editors ask for this to fill their picker.
            gathering.round(Field::Names, &[], |_| query.trim().is_empty())?;
            return Ok(gathering.found);
        }
        let (lower, is_exact) = (name.to_lowercase(), !gathering.found.is_empty());
        gathering.round(Field::Names, std::slice::from_ref(&lower), |other| {
            other != name && other.to_lowercase() == lower
        })?;
        let mut longer = Vec::new();
        for segment in self.segments.iter().filter(|_| gathering.found.len() < limit) {
            longer.extend(segment.terms_starting(Field::Names, &lower, limit.saturating_mul(2))?);
        }
        longer.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
        longer.dedup();
        for longer in longer.into_iter().filter(|longer| *longer != lower) {
            let is_it = |other: &str| other.len() == longer.len() && other.to_lowercase() == longer;
            gathering.round(Field::Names, std::slice::from_ref(&longer), is_it)?;
        }
        let words = part_terms(name);
        // Whoever gives a whole name of several words does not want the same words in other names.
        if words.len() == 1 || (!words.is_empty() && !is_exact) {
            let has_words = |other: &str| {
                let lower_other = other.to_lowercase();
                let may_have = words.iter().all(|word| lower_other.contains(word.trim_end_matches('y')));
                may_have
                    && !lower_other.starts_with(&lower)
                    && Some(part_terms(other)).is_some_and(|own| words.iter().all(|word| own.contains(word)))
            };
            gathering.round(Field::NameWords, &words, has_words)?;
        }
        Ok(gathering.found)
    }

    /// Only those of exactly this name.
    pub fn definitions(&self, query: &str, limit: usize) -> anyhow::Result<Vec<Symbol>> {
        let mut gathering = Gathering { view: self, kind: None, limit, found: Vec::new() };
        gathering.exact(query)?;
        Ok(gathering.found)
    }
}

impl Gathering<'_, '_> {
    /// Returns the name in `query`, less any owner.
    fn exact<'q>(&mut self, query: &'q str) -> anyhow::Result<&'q str> {
        let (query, (owner, name)) = (query.trim(), split_owner(query));
        // Some names have dots of their own.
        self.named(query, |_| true)?;
        if !self.found.is_empty() || name == query {
            return Ok(query);
        }
        self.named(name, |symbol| symbol.owner.as_deref().map(|own| split_owner(own).1) == owner)?;
        if self.found.is_empty() {
            // What was taken for an owner may be a module.
            self.named(name, |_| true)?;
            self.found.sort_by_key(|symbol| !symbol.path.split(['/', '.']).any(|part| Some(part) == owner));
        }
        Ok(name)
    }

    fn named(&mut self, name: &str, is_wanted: impl Fn(&Symbol) -> bool) -> anyhow::Result<()> {
        let term = name_term(name);
        self.filtered(
            Field::MajorNames,
            std::slice::from_ref(&term),
            |other| other == name,
            |symbol| symbol.kind.is_major() && is_wanted(symbol),
        )?;
        self.filtered(
            Field::Names,
            &[term.to_lowercase()],
            |other| other == name,
            |symbol| !symbol.kind.is_major() && is_wanted(symbol),
        )
    }

    fn round(&mut self, field: Field, terms: &[String], is_named: impl Fn(&str) -> bool) -> anyhow::Result<()> {
        self.filtered(field, terms, is_named, |_| true)
    }

    fn filtered(
        &mut self,
        field: Field,
        terms: &[String],
        is_named: impl Fn(&str) -> bool,
        is_wanted: impl Fn(&Symbol) -> bool,
    ) -> anyhow::Result<()> {
        let (room, mut found) = (self.limit - self.found.len(), Vec::new());
        if room == 0 {
            return Ok(());
        }
        // A stem is how its word starts, but for the `y` of `-ies`.
        let clue = terms
            .iter()
            .max_by_key(|term| term.len())
            .map(|term| term.trim_end_matches('y').to_lowercase())
            .unwrap_or_default();
        for Candidate { file, role } in self.view.shown_with(field, terms)? {
            let symbols = self.view.outline_of(file)?.symbols(&self.view.show(file), &clue, &is_named).into_iter();
            let wanted = symbols.filter(|symbol| self.kind.is_none_or(|kind| kind == symbol.kind) && is_wanted(symbol));
            found.extend(wanted.map(|symbol| (role, symbol)));
            if found.len() >= room {
                break;
            }
        }
        found.sort_by_key(|(role, symbol)| (*role, !symbol.kind.is_major(), symbol.name.len(), symbol.kind));
        self.found.extend(found.into_iter().take(room).map(|(_, symbol)| symbol));
        Ok(())
    }
}
