//! A map of the project: its most depended-on files and their most used definitions, within a budget.

use std::fmt::Write;

use foldhash::HashMap;
use pairls_protocol::index::{Symbol, SymbolKind};

use crate::{
    View,
    role::Role,
    segment::Field,
    view::Candidate,
    words::{is_compound, terms},
};

/// Names and paths take fewer bytes to the token than prose does.
const BYTES_PER_TOKEN: usize = 3;
const ROUNDS: usize = 20;
/// The share of its rank that a file passes on to those that it imports.
const DAMPING: f32 = 0.85;
/// How many files, by their rank, have their definitions weighed.
const MAX_WEIGHED_FILES: usize = 1000;
const MAX_SYMBOLS_PER_FILE: usize = 10;
const FOCUS_HITS: usize = 20;

impl View<'_> {
    /// A line for each file, by path. With a `focus`, it centres on what a search for that finds.
    pub fn map(&self, tokens: usize, focus: Option<&str>) -> anyhow::Result<String> {
        let mut files = self.files_with(Field::Path, &[""; 0])?;
        files.retain(|found| found.file.language.is_some() && found.role != Role::Generated);
        let ranks = self.page_ranks(&files, focus)?;
        let mut ranked: Vec<_> = files.iter().zip(ranks).filter(|(found, _)| self.wants(found.file)).collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        let mut lines = Vec::new();
        for (found, rank) in ranked.into_iter().filter(|(found, _)| self.allows(found.file)).take(MAX_WEIGHED_FILES) {
            let symbols = self.most_used(self.symbols_in(found.file)?)?;
            // Use by name makes up for languages in which neighbours need no import.
            let usage = symbols.iter().map(|(usage, _)| usage).sum::<f32>().ln_1p();
            let names: Vec<_> = symbols.iter().map(|(_, symbol)| written(symbol)).collect();
            let line = format!("{}: {}", self.show(found.file), names.join(", "));
            // Rank gathers in a few basic files, so it is tempered unless it tells of the focus.
            let rank = if focus.is_some() { rank } else { rank.sqrt() };
            lines.extend((!names.is_empty()).then_some((rank * (0.5 + usage) * found.role.weight().powi(2), line)));
        }
        lines.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut room = tokens.saturating_mul(BYTES_PER_TOKEN);
        let mut lines: Vec<_> = lines
            .into_iter()
            .map(|(_, line)| line)
            .take_while(|line| room.checked_sub(line.len() + 1).map(|left| room = left).is_some())
            .collect();
        lines.sort();
        Ok(lines.iter().fold(String::new(), |mut map, line| {
            let _ = writeln!(map, "{line}");
            map
        }))
    }

    fn page_ranks(&self, files: &[Candidate], focus: Option<&str>) -> anyhow::Result<Vec<f32>> {
        let places: HashMap<_, _> = files.iter().enumerate().map(|(at, found)| (found.file.key.id, at)).collect();
        let mut imports = Vec::with_capacity(files.len());
        for found in files {
            imports.push(
                self.imported_by(found.file)?
                    .iter()
                    .filter_map(|file| places.get(&file.key.id).copied())
                    .collect::<Vec<_>>(),
            );
        }
        let mut starts: Vec<_> = files.iter().map(|found| found.role.weight() / files.len() as f32).collect();
        for ranked in focus.map(|focus| self.ranked(focus, FOCUS_HITS)).transpose()?.unwrap_or_default() {
            places.get(&ranked.file.key.id).into_iter().for_each(|&at| starts[at] += ranked.score.powi(2));
        }
        // What the focus found should outrank what that imports.
        let damping = if focus.is_some() { DAMPING / 2.0 } else { DAMPING };
        let mut ranks = starts.clone();
        for _ in 0..ROUNDS {
            let mut next = starts.clone();
            for (rank, imported) in ranks.iter().zip(&imports) {
                imported.iter().for_each(|&at| next[at] += damping * rank / imported.len() as f32);
            }
            ranks = next;
        }
        Ok(ranks)
    }

    /// A file's main definitions in their order, each with a measure of how often its name is used.
    fn most_used(&self, symbols: Vec<Symbol>) -> anyhow::Result<Vec<(f32, Symbol)>> {
        let spread =
            |field, term: &str| self.segments.iter().map(|segment| segment.spread(field, term)).sum::<Result<u32, _>>();
        let called = symbols.iter().filter(|symbol| matches!(symbol.kind, SymbolKind::Function | SymbolKind::Method));
        let (functions, mut weighed): (foldhash::HashSet<_>, _) =
            (called.map(|symbol| Some(symbol.name.clone())).collect(), Vec::new());
        let is_main = |symbol: &Symbol| {
            let is_inner = symbol.owner.is_some()
                && (symbol.kind == SymbolKind::Type
                    || (symbol.kind == SymbolKind::Function && symbol.depth > 0 && functions.contains(&symbol.owner)));
            symbol.kind.is_major()
                && !symbol.name.starts_with('_')
                && symbol.owner.as_deref() != Some("tests")
                && !is_inner
        };
        for symbol in symbols.into_iter().filter(is_main) {
            let Some(whole) = terms(&symbol.name).pop() else { continue };
            let namesakes = spread(Field::MajorNames, &symbol.name)?.max(1);
            let uses = spread(Field::Words, &whole)?.saturating_sub(namesakes) as f32 / namesakes as f32;
            // A plain word is also in comments, and a method is known by its type.
            let certainty = if is_compound(&symbol.name) { 1.0 } else { 0.3 };
            let standing = if symbol.kind.is_type() {
                3.0
            } else if symbol.kind == SymbolKind::Method {
                0.5
            } else {
                1.0
            };
            weighed.push(((1.0 + uses * certainty).ln_1p() * standing, symbol));
        }
        weighed.sort_by(|a, b| b.0.total_cmp(&a.0));
        weighed.truncate(MAX_SYMBOLS_PER_FILE);
        weighed.sort_by_key(|(_, symbol)| symbol.spot.line);
        weighed.dedup_by_key(|(_, symbol)| symbol.full_name());
        Ok(weighed)
    }
}

fn written(symbol: &Symbol) -> String {
    let is_called = matches!(symbol.kind, SymbolKind::Function | SymbolKind::Method);
    symbol.full_name() + if is_called { "()" } else { "" }
}
