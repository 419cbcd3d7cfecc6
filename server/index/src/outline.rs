//! A file's definitions as they are stored: a line each, with the name first, so that a lookup decodes few of them.

use std::fmt::Write;

use pairls_protocol::index::{Spot, Symbol, SymbolKind};

#[derive(Debug, Clone, Default)]
pub(crate) struct Outline(pub(crate) String);

impl Outline {
    pub(crate) fn new(symbols: &[Symbol]) -> Self {
        let mut text = String::new();
        for Symbol {
            spot: Spot { line, column, utf16_column }, name, kind, owner, first_line, last_line, depth, ..
        } in symbols
        {
            let (kind, owner) = (*kind as u8, owner.as_deref().unwrap_or_default());
            let _ = writeln!(
                text,
                "{name}\t{first_line}\t{last_line}\t{kind}\t{line}\t{column}\t{utf16_column}\t{depth}\t{owner}"
            );
        }
        Self(text)
    }

    /// Those whose name is wanted.
    pub(crate) fn symbols(&self, path: &str, is_wanted: impl Fn(&str) -> bool) -> Vec<Symbol> {
        self.records().filter(|(name, _)| is_wanted(name)).filter_map(|(name, rest)| decode(path, name, rest)).collect()
    }

    /// Those that span a line.
    pub(crate) fn around(&self, line: usize) -> Vec<Symbol> {
        let spans = self.records().map_while(|(name, rest)| {
            let mut numbers = rest.split('\t').map(str::parse::<usize>);
            (numbers.next()?.ok()? <= line).then_some((name, rest, numbers.next()?.ok()?))
        });
        spans.filter(|(.., last)| line <= *last).filter_map(|(name, rest, _)| decode("", name, rest)).collect()
    }

    fn records(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.lines().filter_map(|record| record.split_once('\t'))
    }
}

fn decode(path: &str, name: &str, rest: &str) -> Option<Symbol> {
    let mut fields = rest.split('\t');
    let mut number = || fields.next()?.parse::<usize>().ok();
    let (first_line, last_line, kind) = (number()?, number()?, SymbolKind::ALL.get(number()?)?.0);
    let (spot, depth) = (Spot { line: number()?, column: number()?, utf16_column: number()? }, number()?);
    let owner = fields.next().filter(|owner| !owner.is_empty()).map(str::to_owned);
    Some(Symbol { path: path.to_owned(), spot, name: name.to_owned(), kind, owner, first_line, last_line, depth })
}
