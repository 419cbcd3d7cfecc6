//! An argument or a parameter that the user has added, and where it goes in other calls.

use std::ops::Range;

use tree_sitter::Node;

use super::{
    change::{Change, is_name},
    names::{Scope, is_own, words},
    source::{Source, ancestors, field_of, is_kind},
    target::Target,
};

const CONSTRUCTORS: [&str; 2] = ["__init__", "constructor"];

#[derive(Debug)]
pub(super) struct Argument {
    pub(super) function: String,
    pub(super) callee: Callee,
    text: String,
    index: usize,
    /// How many a call has without it.
    others: usize,
}

#[derive(Debug)]
pub(super) enum Callee {
    Defined(Target),
    /// All that is known is the word before the dot, if there is one.
    Called(Option<String>),
}

impl Argument {
    pub(super) fn added(change: &Change, source: &Source) -> Option<Self> {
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
        let (name, mut items) = (source.name_before(list)?, items_of(list));
        let (function, text, callee) = if is_kind(list, &["parameter"]) {
            items.drain(..usize::from(items.first().is_some_and(|first| words(source.text_of(*first)).any(is_own))));
            let target = source.function_defined_at(name)?;
            (target.name.clone(), source.required_name(item)?, Callee::Defined(target))
        } else {
            (source.text_of(name).to_owned(), bare, Callee::Called(source.receiver_of(name).map(str::to_owned)))
        };
        // Go writes `a, b int` as one.
        let count = |items: &[Node]| {
            items.iter().map(|item| item.children_by_field_name("name", &mut item.walk()).count().max(1)).sum::<usize>()
        };
        let index = count(&items[..items.iter().position(|other| *other == item)?]);
        Some(Self { function, callee, text: text.to_owned(), index, others: count(&items) - 1 })
    }

    pub(super) fn with(self, target: Target) -> Self {
        Self { callee: Callee::Defined(target), ..self }
    }

    /// Where it goes in the call whose function is `name`, and how it is written there.
    pub(super) fn insertion(&self, name: Node, source: &Source) -> Option<(Range<usize>, String)> {
        let bracket = name.end_byte();
        let list = source
            .node_at(bracket..bracket + 1)
            .filter(|list| is_list(*list) && is_kind(*list, &["argument"]) && list.start_byte() == bracket)?;
        let items = items_of(list);
        let label = |text: &'_ str| {
            text.split_once('=')
                .filter(|(label, value)| is_name(label.trim()) && !value.starts_with(['=', '>']))
                .map(|(label, _)| label.trim().to_owned())
        };
        let (own_label, labels): (_, Vec<_>) =
            (label(&self.text), items.iter().map(|item| label(source.text_of(*item))).collect());
        let is_in_the_way =
            |item: &Node| source.text_of(*item) == self.text || source.text_of(*item).starts_with(['*', '.']);
        // One with a name can follow any others, and one without must have its place.
        let index = match own_label {
            Some(_) => Some(items.len()).filter(|_| {
                !labels.contains(&own_label) && labels.iter().filter(|label| label.is_none()).count() <= self.others
            }),
            None => Some(self.index)
                .filter(|_| items.len() == self.others && labels.iter().take(self.index).all(Option::is_none)),
        };
        Some(match (items.get(index.filter(|_| !items.iter().any(is_in_the_way))?), items.last()) {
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
    /// A constructor is called by the name of its class.
    pub(super) fn function_defined_at(&self, name: Node) -> Option<Target> {
        let (text, home) = (self.text_of(name), self.path.clone());
        if CONSTRUCTORS.contains(&text) || name.parent().is_some_and(|parent| is_kind(parent, &["constructor"])) {
            return Some(Target {
                name: self.name_of(self.class_around(name)?),
                new_name: None,
                scope: Scope::TopLevel,
                home,
            });
        }
        Some(Target { name: text.to_owned(), new_name: None, scope: self.scope_defined_at(name)?, home })
    }

    /// That of the function which a list of arguments or parameters is for.
    fn name_before<'a>(&'a self, list: Node<'a>) -> Option<Node<'a>> {
        // A function with no name may be the value of a constant.
        let mut outer = ancestors(list).take(2).filter(|outer| {
            is_kind(list, &["parameter"])
                && (Some(*outer) == list.parent() || is_kind(*outer, &["variable_declarator"]))
        });
        let adjacent = || self.node_at(list.start_byte().checked_sub(1)?..list.start_byte());
        let name = outer.find_map(|outer| outer.child_by_field_name("name")).or_else(adjacent);
        name.filter(|name| self.text[list.start_byte()..].starts_with('(') && is_name(self.text_of(*name)))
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
