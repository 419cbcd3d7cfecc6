//! What the user's latest change says about the next: a rename, a new argument, or a change made twice.

use std::{ops::Range, path::PathBuf};

use pairls_workspace::Workspace;
use tree_sitter::Node;

use super::{
    change::{Change, is_name, tokens},
    names::{Scope, is_label, is_own},
    source::{Source, ancestors, field_of, is_kind},
};
use crate::cursor::is_word;

/// How many words and marks on each side must be as they were in the examples.
const CONTEXT_TOKENS: usize = 4;

#[derive(Debug)]
pub(super) enum Lesson {
    /// `home` is the file of the definition.
    Rename {
        old: String,
        new: String,
        scope: Scope,
        home: PathBuf,
    },
    Argument(Argument),
    Repeat {
        left: String,
        old: String,
        new: String,
        right: String,
        is_in_several_files: bool,
    },
}

#[derive(Debug, PartialEq)]
pub(super) struct Argument {
    pub(super) function: String,
    /// Whether it is called on something, as in `a.f()`.
    pub(super) is_method: bool,
    pub(super) text: String,
    pub(super) index: usize,
    /// How many a call has without it.
    pub(super) others: usize,
    pub(super) is_parameter: bool,
}

impl Lesson {
    /// `source` is the file of the last of the `changes`.
    pub(super) fn from(changes: &[Change], source: &Source, workspace: &Workspace) -> Option<Self> {
        let last = changes.last()?;
        let examples: Vec<_> = changes.iter().filter(|change| change.gist() == last.gist()).collect();
        let place = source.place_of(last).filter(|place| source.is_code(place.clone()))?;
        let rename = |change: &&Change| match change.path == source.path {
            true => Self::rename(change, source),
            false => Self::rename(change, &Source::read(workspace, &change.path)?),
        };
        // Of several locals with one name, the one that is being worked on counts.
        let is_in_force = |lesson: &Self| match lesson {
            Self::Rename { scope: Scope::Local(bytes), home, .. } => {
                *home == source.path && bytes.contains(&place.start)
            }
            _ => true,
        };
        let renamed = examples.iter().rev().filter(|change| change.is_of_a_name()).filter_map(rename).find(is_in_force);
        let has_argument = || {
            let argument = Argument::added(last, source)?;
            let is_of_parameter = |change: &Change| {
                let added = Source::read(workspace, &change.path).and_then(|source| Argument::added(change, &source));
                added.is_some_and(|added| added.is_parameter && added.function == argument.function)
            };
            let is_parameter = argument.is_parameter
                || changes.iter().filter(|change| change.left.contains(&argument.function)).any(is_of_parameter);
            Some(Self::Argument(Argument { is_parameter, ..argument }))
        };
        match renamed.or_else(has_argument) {
            Some(Self::Argument(Argument { is_parameter: false, .. })) if examples.len() > 1 => {
                Self::repeat(&examples).filter(|repeat| repeat.names_a_callee()).or_else(has_argument)
            }
            lesson => lesson.or_else(|| Self::repeat(&examples)),
        }
    }

    fn names_a_callee(&self) -> bool {
        matches!(self, Self::Repeat { left, .. } if left.contains('('))
    }

    fn rename(change: &Change, source: &Source) -> Option<Self> {
        let name = source.node_at(source.place_of(change)?).filter(|name| source.text_of(*name) == change.new)?;
        let scope = source.scope_defined_at(name)?;
        // An assignment to a variable that was there before defines nothing.
        let start = if let Scope::Local(bytes) | Scope::Member(bytes) = &scope { bytes.start } else { 0 };
        let is_earlier = |other: Node| {
            (start..name.start_byte()).contains(&other.start_byte())
                && source.scope_defined_at(other).as_ref() == Some(&scope)
        };
        let was_there = source.mentions(&change.old).chain(source.mentions(&change.new)).any(is_earlier);
        let is_placeholder = change.new == "_";
        (!was_there && !is_placeholder).then(|| Self::Rename {
            old: change.old.clone(),
            new: change.new.clone(),
            scope,
            home: source.path.clone(),
        })
    }

    fn repeat(examples: &[&Change]) -> Option<Self> {
        let [first, _, ..] = examples else { return None };
        let lefts: Vec<Vec<_>> =
            examples.iter().map(|change| tokens(change.left.trim_start()).into_iter().rev().collect()).collect();
        let rights: Vec<_> = examples.iter().map(|change| tokens(change.right.trim_end())).collect();
        let (left, right) =
            (shared_start(&lefts).iter().rev().copied().collect::<String>(), shared_start(&rights).concat());
        let is_in_several_files = examples.iter().any(|change| change.path != first.path);
        let (old, new) = first.gist();
        // Marks alone would match all over.
        [&left, &old, &right].iter().any(|text| text.contains(is_word)).then_some(Self::Repeat {
            left,
            old,
            new,
            right,
            is_in_several_files,
        })
    }
}

fn shared_start<'a>(lists: &'a [Vec<&'a str>]) -> &'a [&'a str] {
    let first = &lists[0];
    let shared = (0..first.len()).take_while(|&at| lists.iter().all(|list| list.get(at) == Some(&first[at]))).count();
    let mut solid = (0..shared).filter(|&at| !first[at].trim().is_empty());
    &first[..solid.nth(CONTEXT_TOKENS - 1).map_or(shared, |at| at + 1)]
}

impl Argument {
    fn added(change: &Change, source: &Source) -> Option<Self> {
        let (place, bare) =
            (source.place_of(change).filter(|_| change.old.is_empty())?, change.new.trim_matches([',', ' ']));
        let start = place.start + change.new.find(bare).filter(|_| !bare.is_empty())?;
        let inner = source.node_at(start..start + bare.len())?;
        let item = [inner]
            .into_iter()
            .chain(ancestors(inner))
            .take_while(|node| node.byte_range() == (start..start + bare.len()))
            .last()?;
        let list = item.parent().filter(|list| is_list(*list))?;
        let (name, is_parameter) = (source.name_before(list)?, is_kind(list, &["parameter"]));
        let mut items = items_of(list);
        let has_receiver = is_parameter
            && items.first().is_some_and(|first| source.text_of(*first).split(|char| !is_word(char)).any(is_own));
        items.drain(..usize::from(has_receiver));
        let text = if is_parameter { source.required_name(item)? } else { bare };
        let is_member = matches!(source.scope_defined_at(name), Some(Scope::Member(_)));
        Some(Self {
            function: source.text_of(name).to_owned(),
            is_method: if is_parameter { is_member } else { source.receiver_of(name).is_some() },
            text: text.to_owned(),
            index: items.iter().position(|other| *other == item)?,
            others: items.len() - 1,
            is_parameter,
        })
    }

    /// Where it goes in the call whose function is `name`, and how it is written there.
    pub(super) fn insertion(&self, name: Node, source: &Source) -> Option<(Range<usize>, String)> {
        let bracket = name.end_byte();
        let list = source
            .node_at(bracket..bracket + 1)
            .filter(|list| is_list(*list) && is_kind(*list, &["argument"]) && list.start_byte() == bracket)?;
        let items = items_of(list);
        let label =
            |text: &str| text.split_once('=').map(|(label, _)| label.trim().to_owned()).filter(|label| is_name(label));
        let is_in_the_way = |item: &Node| {
            let text = source.text_of(*item);
            text == self.text
                || text.starts_with(['*', '.'])
                || (label(text).is_some() && label(text) == label(&self.text))
        };
        let follows_a_label = label(&self.text).is_none()
            && items
                .iter()
                .take(self.index)
                .any(|item| item.named_child(0).is_some_and(is_label) && is_kind(*item, &["keyword"]));
        if items.len() != self.others || items.iter().any(is_in_the_way) || follows_a_label {
            return None;
        }
        Some(match (items.get(self.index), items.last()) {
            (Some(next), _) => (next.start_byte()..next.start_byte(), format!("{}, ", self.text)),
            (None, Some(last)) => (last.end_byte()..last.end_byte(), format!(", {}", self.text)),
            (None, None) => (bracket + 1..bracket + 1, self.text.clone()),
        })
    }
}

fn is_list(node: Node) -> bool {
    node.kind().ends_with("arguments")
        || node.kind().ends_with("parameters")
        || is_kind(node, &["argument_list", "parameter_list"])
}

fn items_of(list: Node<'_>) -> Vec<Node<'_>> {
    list.named_children(&mut list.walk()).filter(|item| !item.is_extra()).collect()
}

impl Source {
    /// That of the function which a list of arguments or parameters is for.
    fn name_before<'a>(&'a self, list: Node<'a>) -> Option<Node<'a>> {
        let declared = list.parent()?.child_by_field_name("name").filter(|_| is_kind(list, &["parameter"]));
        let adjacent = || self.node_at(list.start_byte().checked_sub(1)?..list.start_byte());
        declared
            .or_else(adjacent)
            .filter(|name| self.text[list.start_byte()..].starts_with('(') && is_name(self.text_of(*name)))
    }

    /// A parameter's name, unless callers can leave it out.
    fn required_name(&self, parameter: Node) -> Option<&str> {
        let text = self.text_of(parameter);
        let mut inner = std::iter::successors(Some(parameter), |node| {
            let children: Vec<_> = node.named_children(&mut node.walk()).collect();
            children
                .iter()
                .find(|child| ["name", "pattern", "declarator"].contains(&field_of(**child)))
                .or(children.first())
                .copied()
        });
        let is_optional = text.replace("=>", "").contains(['=', '?']) || text.starts_with('*') || text.contains("...");
        inner.find(|node| is_name(self.text_of(*node))).filter(|_| !is_optional).map(|name| self.text_of(name))
    }
}
