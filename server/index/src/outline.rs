//! A file's definitions as they are stored: a line each, with the name first, so that a lookup decodes few of them.

use std::fmt::Write;

use memchr::memmem::Finder;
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

    /// Those whose name is wanted. Only a name that has `clue`, in lower case, is asked about.
    pub(crate) fn symbols(&self, path: &str, clue: &str, is_wanted: impl Fn(&str) -> bool) -> Vec<Symbol> {
        let (lower, finder) = (self.0.to_ascii_lowercase(), Finder::new(if clue.is_ascii() { clue } else { "" }));
        let (mut symbols, mut rest) = (Vec::new(), 0);
        while let Some(found) = lower.as_bytes().get(rest..).and_then(|bytes| finder.find(bytes)).map(|at| rest + at) {
            let start = self.0[..found].rfind('\n').map_or(0, |at| at + 1);
            let record = self.0[start..].split('\n').next().unwrap_or_default();
            symbols.extend(
                record
                    .split_once('\t')
                    .filter(|(name, _)| is_wanted(name))
                    .and_then(|(name, rest)| decode(path, name, rest)),
            );
            rest = start + record.len() + 1;
        }
        symbols
    }

    /// Those that span a line.
    pub(crate) fn around(&self, line: usize) -> Vec<Symbol> {
        let spans = self.0.lines().filter_map(|record| record.split_once('\t')).map_while(|(name, rest)| {
            let mut numbers = rest.split('\t').map(str::parse::<usize>);
            (numbers.next()?.ok()? <= line).then_some((name, rest, numbers.next()?.ok()?))
        });
        spans.filter(|(.., last)| line <= *last).filter_map(|(name, rest, _)| decode("", name, rest)).collect()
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
