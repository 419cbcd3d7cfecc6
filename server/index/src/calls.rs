//! Callers and callees, matched by name.

use std::time::{Duration, Instant};

use foldhash::HashSet;
use pairls_protocol::index::{NameUsage, Reference, Symbol};

use crate::{
    Language, View,
    symbols::split_owner,
    syntax::{Syntax, spots},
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
    /// How many other definitions the call could mean.
    pub namesakes: usize,
    parent: Option<usize>,
}

impl View<'_> {
    /// The tree in reading order, and whether it is whole. If it is not, it is the deepest nodes that are missing.
    pub fn calls(
        &self,
        name: &str,
        direction: Direction,
        depth: usize,
        limit: usize,
    ) -> anyhow::Result<(Vec<CallNode>, bool)> {
        let (deadline, mut nodes, mut is_whole) = (Instant::now() + PATIENCE, Vec::<CallNode>::new(), true);
        let (mut followed, mut parent) = (HashSet::default(), None::<usize>);
        loop {
            let (name, place, level) = match parent.map(|at| nodes.get(at)) {
                None => (Some(name), None, 1),
                Some(Some(node)) if node.depth < depth => {
                    (node.name.as_deref(), Some((node.path.clone(), node.line)), node.depth + 1)
                }
                Some(_) => break,
            };
            let place = place.filter(|_| direction == Direction::Callees);
            if let Some(name) = name.filter(|name| followed.insert(((*name).to_owned(), place.clone()))) {
                let (found, is_all) = match direction {
                    Direction::Callers => self.callers(name, limit, deadline)?,
                    Direction::Callees => (self.callees(name, place)?, Instant::now() < deadline),
                };
                nodes.extend(found.into_iter().map(|node| CallNode { depth: level, parent, ..node }));
                if nodes.len() > limit || !is_all {
                    is_whole = false;
                    break;
                }
            }
            parent = Some(parent.map_or(0, |at| at + 1));
        }
        nodes.truncate(limit);
        Ok((below(&nodes, None), is_whole))
    }

    fn callers(&self, name: &str, limit: usize, deadline: Instant) -> anyhow::Result<(Vec<CallNode>, bool)> {
        let name = split_owner(name).1;
        let namesakes = self
            .definitions(name, MAX_NAMESAKES)?
            .iter()
            .filter(|symbol| is_callable(symbol))
            .count()
            .saturating_sub(1);
        let (mut calls, is_all) =
            self.references_where(name, limit, deadline, |reference| reference.usage == NameUsage::Call)?;
        calls.dedup_by(|next, first| {
            next.within.is_some() && (&next.path, &next.within) == (&first.path, &first.within)
        });
        let node = |Reference { path, spot, within, .. }| CallNode {
            depth: 0,
            name: within,
            path,
            line: spot.line,
            namesakes,
            parent: None,
        };
        Ok((calls.into_iter().map(node).collect(), is_all))
    }

    /// Those that the project defines, for the definition at `place`, or else for the first of that name.
    fn callees(&self, name: &str, place: Option<(String, usize)>) -> anyhow::Result<Vec<CallNode>> {
        let is_root = place.is_none();
        let first =
            || Ok::<_, anyhow::Error>(self.definitions(name, 1)?.pop().map(|symbol| (symbol.path, symbol.spot.line)));
        let Some((path, line)) = place.map_or_else(first, |place| Ok(Some(place)))? else { return Ok(Vec::new()) };
        let Some(file) = self.file(&self.workspace.root().join(&path)) else { return Ok(Vec::new()) };
        let text = self.text_of(file);
        let Some(syntax) = Language::of(&file.path, &text).and_then(|language| Syntax::of(language, &text, true))
        else {
            return Ok(Vec::new());
        };
        let Some(caller) =
            syntax.symbols.iter().find(|symbol| symbol.spot.line == line && symbol.name == split_owner(name).1)
        else {
            return Ok(Vec::new());
        };
        // Constructing a type does not run its methods.
        if caller.kind.is_type() && !is_root {
            return Ok(Vec::new());
        }
        let imported: HashSet<_> = self.imported_by(file)?.into_iter().map(|file| self.show(file)).collect();
        let (mut nodes, mut seen) = (Vec::new(), HashSet::default());
        let calls = spots(&text, syntax.calls.iter().map(|call| call.start)).zip(&syntax.calls);
        let within = calls.filter(|(spot, _)| (caller.first_line..=caller.last_line).contains(&spot.line));
        for called in within.filter_map(|(_, range)| text.get(range.clone())).filter(|called| seen.insert(*called)) {
            let own = syntax
                .symbols
                .iter()
                .filter(|symbol| symbol.name == called)
                .map(|symbol| Symbol { path: path.clone(), ..symbol.clone() });
            let is_of_family = |symbol: &Symbol| {
                Language::of_name(&symbol.path).zip(file.language).is_none_or(|(a, b)| a.family == b.family)
            };
            let others = self
                .definitions(called, MAX_NAMESAKES)?
                .into_iter()
                .filter(|symbol| symbol.path != path && is_of_family(symbol));
            let meant: Vec<_> = own.chain(others).filter(is_callable).collect();
            let folder = path.rsplit_once('/').map(|(folder, _)| folder);
            let distance = |symbol: &&Symbol| {
                let is_beside = symbol.path.rsplit_once('/').map(|(folder, _)| folder) == folder;
                (symbol.path != path, !imported.contains(&symbol.path), symbol.owner != caller.owner, !is_beside)
            };
            nodes.extend(meant.iter().min_by_key(distance).map(|symbol| CallNode {
                depth: 0,
                name: Some(symbol.full_name()),
                path: symbol.path.clone(),
                line: symbol.spot.line,
                namesakes: meant.len() - 1,
                parent: None,
            }));
        }
        Ok(nodes)
    }
}

fn is_callable(symbol: &Symbol) -> bool {
    symbol.kind.is_major() || symbol.kind == pairls_protocol::index::SymbolKind::Macro
}

fn below(nodes: &[CallNode], parent: Option<usize>) -> Vec<CallNode> {
    let children = nodes.iter().enumerate().filter(|(_, node)| node.parent == parent);
    children.flat_map(|(at, node)| [node.clone()].into_iter().chain(below(nodes, Some(at)))).collect()
}
