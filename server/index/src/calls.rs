//! Callers and callees, matched by name. A match that nothing else bears out is marked, and not followed further.

use std::{
    path::Path,
    time::{Duration, Instant},
};

use foldhash::HashSet;
use pairls_protocol::index::{NameUsage, Reference, Symbol, SymbolKind};

use crate::{
    Language, View,
    catalog::File,
    segment::Field,
    symbols::split_owner,
    syntax::{Syntax, spots},
    view::Candidate,
    words::{identifiers, terms},
};

const PATIENCE: Duration = Duration::from_secs(10);
/// More definitions of one name than this are not told apart.
const MAX_NAMESAKES: usize = 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Callers,
    Callees,
}

/// One line of a tree of calls.
#[derive(Debug, Clone)]
pub struct CallNode {
    /// From 1.
    pub depth: usize,
    /// With its owner. `None` for a call outside any definition.
    pub name: Option<String>,
    /// Where the call is, for a caller, and the definition, for a callee.
    pub path: String,
    pub line: usize,
    /// Whether the call may as well mean something else of that name.
    pub is_doubtful: bool,
    parent: Option<usize>,
}

impl CallNode {
    fn new(name: Option<String>, path: String, line: usize, is_doubtful: bool) -> Self {
        Self { depth: 0, name, path, line, is_doubtful, parent: None }
    }
}

impl<'a> View<'a> {
    /// The tree in reading order, and whether it is whole. If it is not, it is the deepest nodes that are missing.
    pub fn calls(
        &self,
        name: &str,
        direction: Direction,
        depth: usize,
        limit: usize,
    ) -> anyhow::Result<(Vec<CallNode>, bool)> {
        let (deadline, mut followed, mut is_whole) = (Instant::now() + PATIENCE, HashSet::default(), true);
        // The root's node is the first, and is left out at the end.
        let root = self.definitions(name, 1)?.pop();
        let mut nodes = vec![CallNode::new(Some(name.to_owned()), String::new(), 0, false)];
        for parent in 0.. {
            let Some(node) = nodes.get(parent).filter(|node| node.depth < depth && is_whole).cloned() else { break };
            let Some(name) = node
                .name
                .as_deref()
                .filter(|name| !node.is_doubtful && followed.insert((node.path.clone(), (*name).to_owned())))
            else {
                continue;
            };
            // Constructing a type does not run its methods.
            let symbol = if parent == 0 {
                root.clone()
            } else {
                self.defined_in(&node.path, name)?.filter(|symbol| !symbol.kind.is_type())
            };
            let (mut found, is_cut) = match (direction, &symbol) {
                (Direction::Callers, _) => self.callers(split_owner(name).1, symbol.as_ref(), limit, deadline)?,
                (Direction::Callees, Some(caller)) => (self.callees(caller)?, Instant::now() > deadline),
                (Direction::Callees, None) => continue,
            };
            found.sort_by_key(|node| node.is_doubtful);
            nodes.extend(found.into_iter().map(|found| CallNode {
                depth: node.depth + 1,
                parent: Some(parent),
                ..found
            }));
            is_whole = !is_cut && nodes.len() - 1 <= limit;
        }
        nodes.truncate(limit.saturating_add(1));
        Ok((below(&nodes, 0), is_whole))
    }

    fn defined_in(&self, path: &str, full_name: &str) -> anyhow::Result<Option<Symbol>> {
        let symbols = self.outline(&self.workspace.root().join(path))?.unwrap_or_default();
        Ok(symbols.into_iter().find(|symbol| symbol.full_name() == full_name))
    }

    /// With whether there are more.
    fn callers(
        &self,
        name: &str,
        callee: Option<&Symbol>,
        limit: usize,
        deadline: Instant,
    ) -> anyhow::Result<(Vec<CallNode>, bool)> {
        let is_unique = self.definitions(name, MAX_NAMESAKES)?.iter().filter(|symbol| is_callable(symbol)).count() <= 1;
        // A file that speaks of its type, or else of its module, is likely to mean this one.
        let stem = callee.and_then(|callee| Path::new(&callee.path).file_stem()?.to_str());
        let clue = callee.and_then(|callee| callee.owner.as_deref()).or(stem).and_then(|clue| terms(clue).pop());
        let speaking: HashSet<_> =
            self.files_with(Field::Words, clue.as_slice())?.iter().map(|found| self.show(found.file)).collect();
        let is_likely = |path: &str| {
            callee.is_none_or(|callee| {
                (is_unique && callee.kind != SymbolKind::Method) || path == callee.path || speaking.contains(path)
            })
        };
        let mut files: Vec<_> = self
            .shown_with(Field::Words, &terms(name))?
            .filter(|found| callee.is_none_or(|callee| is_of_family(callee, found.file)))
            .collect();
        files.sort_by_cached_key(|Candidate { file, .. }| !is_likely(&self.show(file)));
        let mut calls = self.references_among(files.into_iter(), name, Some(NameUsage::Call), limit, deadline);
        calls.found.dedup_by(|next, first| {
            next.within.is_some() && (&next.path, &next.within) == (&first.path, &first.within)
        });
        let node =
            |Reference { path, spot, within, .. }| CallNode::new(within, path.clone(), spot.line, !is_likely(&path));
        Ok((calls.found.into_iter().map(node).collect(), calls.is_cut))
    }

    /// Those that the project defines.
    fn callees(&self, caller: &Symbol) -> anyhow::Result<Vec<CallNode>> {
        let Some(file) = self.file(&self.workspace.root().join(&caller.path)) else { return Ok(Vec::new()) };
        let text = self.text_of(file);
        let Some(syntax) = Language::of(&file.path, &text).and_then(|language| Syntax::of(language, &text, true))
        else {
            return Ok(Vec::new());
        };
        let (imported, spoken): (HashSet<_>, HashSet<_>) =
            (self.imported_by(file)?.into_iter().map(|file| self.show(file)).collect(), identifiers(&text).collect());
        let distance = |symbol: &Symbol| {
            let is_foreign = symbol
                .owner
                .as_deref()
                .is_some_and(|owner| symbol.kind == SymbolKind::Method && !spoken.contains(owner));
            let is_beside = Path::new(&symbol.path).parent() == Path::new(&caller.path).parent();
            (
                is_foreign,
                symbol.path != caller.path,
                !imported.contains(&symbol.path),
                symbol.owner != caller.owner,
                !is_beside,
            )
        };
        let (mut nodes, mut seen) = (Vec::new(), HashSet::default());
        let calls = spots(&text, syntax.calls.iter().map(|call| call.start)).zip(&syntax.calls);
        let within = calls.filter(|(spot, _)| (caller.first_line..=caller.last_line).contains(&spot.line));
        for called in within.filter_map(|(_, range)| text.get(range.clone())).filter(|called| seen.insert(*called)) {
            let own = syntax
                .symbols
                .iter()
                .filter(|symbol| symbol.name == called)
                .map(|symbol| Symbol { path: caller.path.clone(), ..symbol.clone() });
            let others = self
                .definitions(called, MAX_NAMESAKES)?
                .into_iter()
                .filter(|symbol| symbol.path != caller.path && is_of_family(symbol, file));
            let mut meant: Vec<_> = own.chain(others).filter(is_callable).collect();
            meant.sort_by_key(distance);
            let Some(best) = meant.first() else { continue };
            let is_doubtful = distance(best).0
                || meant
                    .get(1)
                    .is_some_and(|second| distance(second) == distance(best) && second.full_name() != best.full_name());
            nodes.push(CallNode::new(Some(best.full_name()), best.path.clone(), best.spot.line, is_doubtful));
        }
        Ok(nodes)
    }
}

fn is_callable(symbol: &Symbol) -> bool {
    symbol.kind.is_major() || symbol.kind == SymbolKind::Macro
}

fn is_of_family(symbol: &Symbol, file: &File) -> bool {
    Language::of_name(&symbol.path).zip(file.language).is_none_or(|(a, b)| a.family == b.family)
}

fn below(nodes: &[CallNode], parent: usize) -> Vec<CallNode> {
    let children = nodes.iter().enumerate().filter(|(_, node)| node.parent == Some(parent));
    children.flat_map(|(at, node)| [node.clone()].into_iter().chain(below(nodes, at))).collect()
}
