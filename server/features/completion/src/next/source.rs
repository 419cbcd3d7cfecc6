//! A file's present text, with its syntax tree.

use std::{
    cell::OnceCell,
    ops::Range,
    path::{Path, PathBuf},
};

use pairls_index::{Language, MAX_FILE_BYTES, is_code};
use pairls_workspace::Workspace;
use tree_sitter::{Node, Tree};

use super::change::{Change, is_operator};
use crate::{cursor::is_word, syntax};

/// How much text around an edit is parsed again with it.
const PARSED_BYTES: usize = 8_000;

pub(super) struct Source {
    pub(super) path: PathBuf,
    pub(super) text: String,
    /// `None` if it is not open.
    pub(super) version: Option<i32>,
    pub(super) language: Option<&'static Language>,
    tree: OnceCell<Option<Tree>>,
}

impl Source {
    pub(super) fn read(workspace: &Workspace, path: &Path) -> Option<Self> {
        let (text, version) = match workspace.buffers().snapshot(path) {
            Some(buffer) => (buffer.text.to_string(), Some(buffer.version)),
            None => (workspace.text(path).ok()??, None),
        };
        let language = syntax::language_of(path, &text);
        (text.len() as u64 <= MAX_FILE_BYTES).then(|| Self {
            path: path.to_owned(),
            text,
            version,
            language,
            tree: OnceCell::new(),
        })
    }

    /// The smallest named node that holds these bytes.
    pub(super) fn node_at(&self, Range { start, end }: Range<usize>) -> Option<Node<'_>> {
        let tree = self.tree.get_or_init(|| syntax::parse(self.language?, &self.text));
        tree.as_ref()?.root_node().named_descendant_for_byte_range(start, end)
    }

    pub(super) fn text_of(&self, node: Node) -> &str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    /// Whether these bytes are in no string and no comment. In a language that is not parsed, nothing tells.
    pub(super) fn is_code(&self, range: Range<usize>) -> bool {
        let range = if range.is_empty() { range.start.saturating_sub(1)..range.end + 1 } else { range };
        self.language.is_none() || self.node_at(range).is_some_and(is_code)
    }

    /// Where some text stands with no word or operator cut at either end.
    pub(super) fn find<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
        let ranges = self.text.match_indices(text).map(|(at, _)| at..at + text.len());
        ranges.filter(|range| {
            let (before, after) = (&self.text[..range.start], &self.text[range.end..]);
            let cuts = |is_part: fn(char) -> bool| {
                (text.starts_with(is_part) && before.ends_with(is_part))
                    || (text.ends_with(is_part) && after.starts_with(is_part))
            };
            !cuts(is_word) && !cuts(is_operator)
        })
    }

    /// The nodes that are this name, in code.
    pub(super) fn mentions<'a>(&'a self, name: &'a str) -> impl Iterator<Item = Node<'a>> {
        self.find(name)
            .filter_map(|range| self.node_at(range.clone()).filter(|node| node.byte_range() == range && is_code(*node)))
    }

    /// Whether a replacement would leave the syntax no worse.
    pub(super) fn takes(&self, range: &Range<usize>, new: &str) -> bool {
        let Some(language) = self.language else { return true };
        let node = self.node_at(range.clone()).into_iter().flat_map(ancestors);
        let Some(block) = node.take_while(|outer| outer.byte_range().len() <= PARSED_BYTES).last() else { return true };
        let (before, after) = (&self.text[block.start_byte()..range.start], &self.text[range.end..block.end_byte()]);
        syntax::faults(language, &[before, new, after].concat()) <= syntax::faults(language, self.text_of(block))
    }

    /// Where a change's new text is now.
    pub(super) fn place_of(&self, change: &Change) -> Option<Range<usize>> {
        let line = pairls_text::lines(&self.text).nth(change.line)?;
        let is_in_place = line.content.strip_prefix(&change.left).is_some_and(|rest| rest.starts_with(&change.new));
        let start = if is_in_place {
            change.left.len()
        } else {
            line.content.find(&change.new).filter(|_| !change.new.is_empty())?
        };
        Some(line.start + start..line.start + start + change.new.len())
    }
}

pub(super) fn ancestors(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    std::iter::successors(node.parent(), Node::parent)
}

/// Grammars differ in their words, and agree on parts of them.
pub(super) fn is_kind(node: Node, parts: &[&str]) -> bool {
    parts.iter().any(|part| node.kind().contains(part))
}

/// What its parent calls it.
pub(super) fn field_of(node: Node) -> &'static str {
    const FIELDS: [&str; 9] = ["name", "parameter", "pattern", "left", "declarator", "key", "type", "value", "right"];
    let is_it = |field: &&str| {
        node.parent()
            .is_some_and(|parent| parent.children_by_field_name(field, &mut parent.walk()).any(|child| child == node))
    };
    FIELDS.into_iter().find(is_it).unwrap_or_default()
}
