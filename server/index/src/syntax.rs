//! What a language's query finds in a text: definitions, imports and calls.
//!
//! A query marks a definition with `@name` and its kind, such as `@function`, and may add `@owner`. `@scope` is an
//! owner that is no definition. `@import`, with any `@member`, names a module, and `@call` the name that is called.

use std::{
    cmp::Reverse,
    ops::{ControlFlow, Range},
    time::{Duration, Instant},
};

use foldhash::HashSet;
use pairls_protocol::index::{Spot, Symbol, SymbolKind};
use tree_sitter::{Node, QueryCursor, QueryCursorOptions, StreamingIterator, Tree};

use crate::Language;

/// Some broken input takes a parser minutes.
const PATIENCE: Duration = Duration::from_secs(10);
const MAX_NAME_BYTES: usize = 200;
/// Further along a line than this, counting characters for each name would take quadratic time.
const MAX_COUNTED_COLUMN: usize = 10_000;
/// Parts of the names that grammars give to nodes whose text is not code.
const NOT_CODE: [&str; 9] =
    ["char", "comment", "Comment", "string", "heredoc", "text", "template_literal", "regex", "quoted_element"];

pub(crate) struct Syntax<'a> {
    text: &'a str,
    tree: Tree,
    /// In their order, with no path.
    pub(crate) symbols: Vec<Symbol>,
    /// As written, and joined to any member.
    pub(crate) imports: Vec<String>,
    /// The names that are called, in their order.
    pub(crate) calls: Vec<Range<usize>>,
}

struct Definition<'tree> {
    name: Node<'tree>,
    whole: Node<'tree>,
    /// `None` for a scope.
    kind: Option<SymbolKind>,
    owner: Option<Node<'tree>>,
    pattern: usize,
}

impl Definition<'_> {
    fn has_locals(&self) -> bool {
        matches!(self.kind, Some(SymbolKind::Function | SymbolKind::Method | SymbolKind::Variable))
    }
}

impl<'a> Syntax<'a> {
    /// `text` has no lone CR. `None` if parsing took too long.
    pub(crate) fn of(language: &Language, text: &'a str, with_calls: bool) -> Option<Self> {
        let (query, deadline) = (language.query(with_calls)?, Instant::now() + PATIENCE);
        let tree = language.parse(text, || Instant::now() < deadline)?;
        let (mut definitions, mut imports, mut calls) = (Vec::new(), Vec::new(), Vec::new());
        let mut progress =
            |_: &_| if Instant::now() < deadline { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
        let (mut cursor, options) = (QueryCursor::new(), QueryCursorOptions::new().progress_callback(&mut progress));
        cursor.matches_with_options(query, tree.root_node(), text.as_bytes(), options).for_each(|found| {
            let captures =
                || found.captures().iter().map(|capture| (query.capture_names()[capture.index as usize], capture.node));
            let captured = |wanted| captures().find(|(name, _)| *name == wanted).map(|(_, node)| node);
            let whole = captures().find_map(|(name, node)| match name {
                "scope" => Some((None, node)),
                _ => Some((Some(SymbolKind::named(name)?), node)),
            });
            if let Some((name, (kind, whole))) = captured("name").zip(whole) {
                definitions.push(Definition {
                    name,
                    whole,
                    kind,
                    owner: captured("owner"),
                    pattern: found.pattern_index,
                });
            }
            let member = captured("member").map(|member| bare(text, member));
            imports.extend(captured("import").map(|module| joined(language, written(text, module), member)));
            calls.extend(captured("call").map(|name| name.byte_range()));
        });
        // `use a::{b, c}` also matches as `a`.
        let mut seen: HashSet<_> = imports
            .iter()
            .filter_map(|import| Some(import.rsplit_once("::")?.0.to_owned()))
            .filter(|start| ["crate", "std", "super"].contains(&start.as_str()))
            .collect();
        imports.retain(|import| !import.is_empty() && !import.contains(['\n', '\t']) && seen.insert(import.clone()));
        calls.sort_by_key(|call| call.start);
        calls.dedup();
        Some(Self { text, symbols: nested(text, definitions), tree, imports, calls })
    }

    /// Where `name` stands as a whole word of code.
    pub(crate) fn mentions(&self, name: &str) -> impl Iterator<Item = Range<usize>> {
        let is_word = |char: char| char.is_alphanumeric() || char == '_';
        let ranges = self.text.match_indices(name).map(move |(at, _)| at..at + name.len());
        ranges.filter(move |range| {
            let is_whole = !self.text[..range.start].ends_with(is_word) && !self.text[range.end..].starts_with(is_word);
            is_whole
                && self.tree.root_node().named_descendant_for_byte_range(range.start, range.end).is_some_and(is_code)
        })
    }
}

/// Whether a node's own text is code, rather than a string or a comment.
pub fn is_code(node: Node) -> bool {
    !NOT_CODE.iter().any(|kind| node.kind().contains(kind))
}

/// Where each of some ascending offsets is.
pub(crate) fn spots(text: &str, offsets: impl Iterator<Item = usize>) -> impl Iterator<Item = Spot> {
    offsets.scan((0, 1, 0), |(counted, line, line_start), offset| {
        for (at, _) in text[*counted..offset].match_indices('\n') {
            (*line, *line_start) = (*line + 1, *counted + at + 1);
        }
        *counted = offset;
        Some(spot(text, *line, *line_start..offset))
    })
}

fn spot(text: &str, line: usize, before: Range<usize>) -> Spot {
    let counted = text.get(before.clone()).filter(|before| before.len() < MAX_COUNTED_COLUMN && !before.is_ascii());
    Spot {
        line,
        column: before.len(),
        utf16_column: counted.map_or(before.len(), |before| before.encode_utf16().count()),
    }
}

fn written<'a>(text: &'a str, node: Node) -> &'a str {
    text.get(node.byte_range()).unwrap_or_default().trim().trim_matches(['"', '\'', '`'])
}

/// A name without the quotes or the colon that some languages put around it.
fn bare<'a>(text: &'a str, node: Node) -> &'a str {
    written(text, node).trim_start_matches(':')
}

fn joined(language: &Language, module: &str, member: Option<&str>) -> String {
    let module = module.trim_matches(['<', '>']);
    let separator = match language.name {
        "rust" => "::",
        "php" => "\\",
        _ if module.ends_with('.') => "",
        _ => ".",
    };
    member.map_or_else(|| module.to_owned(), |member| format!("{module}{separator}{member}"))
}

/// Works out each definition's owner and depth from the spans.
fn nested(text: &str, mut definitions: Vec<Definition>) -> Vec<Symbol> {
    definitions.sort_by_key(|definition| (definition.name.start_byte(), definition.pattern));
    definitions.dedup_by_key(|definition| definition.name.start_byte());
    definitions.sort_by_key(|definition| (definition.whole.start_byte(), Reverse(definition.whole.end_byte())));
    let (mut symbols, mut variables) = (Vec::with_capacity(definitions.len()), HashSet::default());
    let mut around: Vec<(&Definition, usize)> = Vec::new();
    for definition in &definitions {
        let (span, name) = (definition.whole.byte_range(), bare(text, definition.name));
        // The names of `int a, b` share a span, and are siblings.
        while around
            .pop_if(|(outer, _)| outer.whole.end_byte() < span.end || outer.whole.byte_range() == span)
            .is_some()
        {}
        // A field that is declared among a constructor's parameters belongs to the class.
        let is_in_function =
            |(outer, _): &&(&Definition, usize)| matches!(outer.kind, Some(SymbolKind::Function | SymbolKind::Method));
        let mut outward =
            around.iter().rev().skip_while(|outer| definition.kind == Some(SymbolKind::Field) && is_in_function(outer));
        let (parent, depth) = outward.next().map_or((None, 0), |(parent, depth)| (Some(*parent), *depth));
        around.push((definition, depth + usize::from(definition.kind.is_some())));
        let is_fit = |name: &&str| (1..=MAX_NAME_BYTES).contains(&name.len()) && !name.contains(char::is_control);
        let owner = definition.owner.or(parent.map(|parent| parent.name)).map(|owner| bare(text, owner)).filter(is_fit);
        let kind = match definition.kind.filter(|_| is_fit(&name)) {
            None => continue,
            Some(SymbolKind::Variable) if around.iter().rev().skip(1).any(|(outer, _)| outer.has_locals()) => continue,
            // Only its first assignment defines a variable.
            Some(SymbolKind::Variable | SymbolKind::Constant) if !variables.insert((owner, name)) => continue,
            Some(SymbolKind::Function) if parent.is_some_and(|parent| parent.kind.is_none_or(SymbolKind::is_type)) => {
                SymbolKind::Method
            }
            Some(kind) => kind,
        };
        let (start, end) = (definition.name.start_position(), definition.whole.end_position());
        let name_start = definition.name.start_byte();
        let quote_bytes = text.get(definition.name.byte_range()).and_then(|quoted| quoted.find(name)).unwrap_or(0);
        symbols.push(Symbol {
            path: String::new(),
            spot: spot(text, start.row + 1, name_start.saturating_sub(start.column)..name_start + quote_bytes),
            name: name.to_owned(),
            kind,
            owner: owner.map(str::to_owned),
            first_line: definition.whole.start_position().row + 1,
            // Some spans include their line end.
            last_line: (end.row + usize::from(end.column > 0)).max(start.row + 1),
            depth,
        });
    }
    symbols
}

/// The innermost of `symbols` that spans a line and is more than a value.
pub(crate) fn enclosing(symbols: &[Symbol], line: usize) -> Option<&Symbol> {
    let started = &symbols[..symbols.partition_point(|symbol| symbol.first_line <= line)];
    let mut spanning = started.iter().rev().filter(|symbol| line <= symbol.last_line);
    spanning.clone().find(|symbol| symbol.kind.is_major()).or_else(|| spanning.next())
}
