//! What a name is at its place, as far as a syntax tree tells in any language.

use std::ops::Range;

use tree_sitter::Node;

use super::source::{Source, ancestors, field_of, is_kind};
use crate::cursor::is_word;

const FUNCTIONS: [&str; 6] = ["function", "method", "lambda", "closure", "constructor", "func_literal"];
const CLASSES: [&str; 8] =
    ["class", "struct", "impl_item", "trait", "interface", "enum", "union", "object_declaration"];
const DECLARATIONS: [&str; 9] =
    ["definition", "declaration", "declarator", "_item", "_spec", "variant", "signature", "parameter", "assignment"];
/// Several names that are bound at once.
const GROUPS: [&str; 7] = [
    "pattern_list",
    "tuple_pattern",
    "expression_list",
    "variable_list",
    "array_pattern",
    "variable_name",
    "mut_pattern",
];
/// In these languages a variable lasts to the end of its function, and not of its block.
const FUNCTION_SCOPED: [&str; 4] = ["python", "ruby", "php", "bash"];

/// Where a name that is defined at some place can be used.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Scope {
    /// A variable or a parameter, within these bytes.
    Local(Range<usize>),
    /// A field or a method of the class in these bytes.
    Member(Range<usize>),
    TopLevel,
}

impl Source {
    /// `None` unless the name is defined here.
    pub(super) fn scope_defined_at(&self, name: Node) -> Option<Scope> {
        let class =
            |node| ancestors(node).find(|outer| is_class(*outer)).map(|class| Scope::Member(class.byte_range()));
        if let Some(receiver) = self.receiver_of(name) {
            let is_assigned = name
                .parent()
                .is_some_and(|member| field_of(member) == "left" && member.parent().is_some_and(is_plain_assignment));
            return class(name).filter(|_| is_assigned && is_own(receiver));
        }
        let bound = std::iter::successors(Some(name), |node| node.parent().filter(|parent| is_kind(*parent, &GROUPS)))
            .last()?;
        let (parent, field) = (bound.parent()?, field_of(bound));
        let is_parameter = is_kind(parent, &["parameter", "splat_pattern"])
            && !["type", "value", "right"].contains(&field)
            && !is_kind(name, &["type"]);
        let is_declared = match field {
            "left" => is_plain_assignment(parent) || is_kind(parent, &["for_", "range_clause", "declaration"]),
            "name" | "pattern" | "declarator" => {
                (is_kind(parent, &DECLARATIONS)
                    || is_kind(parent, &["for_"])
                    || is_class(parent)
                    || is_function(parent))
                    && !is_kind(parent, &["import"])
            }
            _ => is_kind(parent, &["as_pattern_target", "variable_declaration"]),
        };
        if !is_parameter && !is_declared {
            return None;
        }
        // The name of a function or a class belongs to what is around that.
        let is_heading = |outer: &Node| {
            *outer == parent
                || outer.child_by_field_name("body").is_some_and(|body| name.end_byte() <= body.start_byte())
        };
        let mut around = ancestors(name)
            .filter(|outer| is_function(*outer) || is_class(*outer))
            .skip_while(|outer| !is_parameter && is_heading(outer));
        match around.next() {
            Some(function) if is_function(function) => {
                let has_blocks =
                    !is_parameter && self.language.is_some_and(|language| !FUNCTION_SCOPED.contains(&language.name));
                let block = ancestors(name).find(|outer| {
                    has_blocks && is_kind(*outer, &["block", "compound_statement", "for_", "statement_list"])
                });
                Some(Scope::Local(
                    name.start_byte().min(block.unwrap_or(function).start_byte())..block.unwrap_or(function).end_byte(),
                ))
            }
            Some(class) if !is_parameter => Some(Scope::Member(class.byte_range())),
            None if !is_parameter && parent.child_by_field_name("receiver").is_some() => {
                Some(Scope::Member(0..self.text.len()))
            }
            None if !is_parameter => Some(Scope::TopLevel),
            _ => None,
        }
    }

    /// The word before the dot, if the name is reached through something. It is empty after a call or an index.
    pub(super) fn receiver_of(&self, name: Node) -> Option<&str> {
        let before = self.text[..name.start_byte()].trim_end();
        let is_arrow_access = self.language.is_some_and(|language| ["c", "cpp", "php"].contains(&language.name));
        let before = before
            .strip_suffix('.')
            .filter(|rest| !rest.ends_with('.'))
            .or(before.strip_suffix("::"))
            .or(before.strip_suffix("->").filter(|_| is_arrow_access))?;
        // A comment above may end in a full stop.
        name.prev_sibling().filter(|mark| !mark.is_extra())?;
        Some(before.trim_end_matches('?').rsplit(|char| !is_word(char)).next().unwrap_or_default())
    }
}

pub(super) fn is_own(receiver: &str) -> bool {
    ["self", "this", "cls", "Self"].contains(&receiver)
}

/// Whether it names an argument, a key or a field, and so is no variable.
pub(super) fn is_label(name: Node) -> bool {
    let labels =
        |parent| is_kind(parent, &["keyword_argument", "shorthand", "named_argument"]) && field_of(name) != "value";
    is_kind(name, &["field_identifier", "property_identifier"]) || name.parent().is_some_and(labels)
}

/// Whether something else of this name, such as a library's, is unlikely.
pub(super) fn is_distinctive(name: &str) -> bool {
    let inner = name.trim_end_matches('_');
    (inner.contains('_') && !name.ends_with("__"))
        || (inner.chars().skip(1).any(char::is_uppercase) && inner.chars().any(char::is_lowercase))
}

fn is_plain_assignment(node: Node) -> bool {
    is_kind(node, &["assignment"]) && !is_kind(node, &["augmented", "compound", "operator"])
}

fn is_function(node: Node) -> bool {
    is_kind(node, &FUNCTIONS)
        && !is_kind(node, &["call", "invocation", "declarator", "parameter", "type", "body", "modifier"])
}

fn is_class(node: Node) -> bool {
    is_kind(node, &CLASSES) && !is_kind(node, &["constructor", "expression", "pattern", "body", "list", "variant"])
}
