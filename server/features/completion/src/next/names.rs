//! What a name is at its place, as far as a syntax tree tells in any language.

use std::ops::Range;

use tree_sitter::Node;

use super::{
    change::{is_name, tokens},
    source::{Source, ancestors, field_of, is_kind},
};
use crate::cursor::is_word;

const FUNCTIONS: [&str; 6] = ["function", "method", "lambda", "closure", "constructor", "func_literal"];
const CLASSES: [&str; 8] =
    ["class", "struct", "impl_item", "trait", "interface", "enum", "union", "object_declaration"];
const DECLARATIONS: [&str; 12] = [
    "definition",
    "declaration",
    "declarator",
    "_item",
    "_spec",
    "variant",
    "signature",
    "parameter",
    "assignment",
    "for_",
    "let_condition",
    "match_arm",
];
/// Several names that are bound at once.
const GROUPS: [&str; 9] = [
    "pattern_list",
    "tuple_pattern",
    "tuple_struct_pattern",
    "match_pattern",
    "expression_list",
    "variable_list",
    "array_pattern",
    "variable_name",
    "mut_pattern",
];
const BLOCKS: [&str; 7] =
    ["block", "compound_statement", "for_", "statement_list", "if_expression", "while_expression", "match_arm"];
/// In these languages a variable lasts to the end of its function, and not of its block.
const FUNCTION_SCOPED: [&str; 4] = ["python", "ruby", "php", "bash"];

/// Where a name that is defined at some place can be used.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Scope {
    /// A variable or a parameter, within these bytes.
    Local(Range<usize>),
    /// A field or a method of the type with this name.
    Member(String),
    TopLevel,
}

impl Source {
    /// `None` unless the name is defined here.
    pub(super) fn scope_defined_at(&self, name: Node) -> Option<Scope> {
        if let Some(receiver) = self.receiver_of(name) {
            let is_assigned = name
                .parent()
                .is_some_and(|member| field_of(member) == "left" && member.parent().is_some_and(is_plain_assignment));
            return self
                .class_around(name)
                .filter(|_| is_assigned && is_own(receiver))
                .map(|class| Scope::Member(self.name_of(class)));
        }
        let group =
            |node: &Node| node.parent().is_some_and(|parent| is_kind(parent, &GROUPS)) && field_of(*node) != "type";
        let bound = std::iter::successors(Some(name), |node| node.parent().filter(|_| group(node))).last()?;
        let (parent, field) = (bound.parent()?, field_of(bound));
        let is_listed =
            is_kind(parent, &["parameter", "splat_pattern"]) && !["type", "value", "right"].contains(&field);
        let is_parameter = field == "parameter" || (is_listed && !is_kind(name, &["type"]));
        let is_declared = match field {
            "left" => is_plain_assignment(parent) || is_kind(parent, &["for_", "range_clause", "declaration"]),
            // A constructor only repeats the name of its class.
            "name" | "pattern" | "declarator" if is_kind(parent, &["import", "constructor"]) => false,
            "name" | "pattern" | "declarator" => {
                is_kind(parent, &DECLARATIONS) || is_class(parent) || is_function(parent)
            }
            _ => is_kind(parent, &["as_pattern_target", "variable_declaration"]),
        };
        if !is_parameter && !is_declared {
            return None;
        } else if parent.kind() == "for_in_clause" {
            return Some(Scope::Local(parent.parent()?.byte_range()));
        }
        // The name of a function or a class belongs to what is around that.
        let is_heading = |outer: &Node| {
            *outer == parent
                || outer.child_by_field_name("body").is_some_and(|body| name.end_byte() <= body.start_byte())
        };
        let mut around = ancestors(name)
            .filter(|outer| is_function(*outer) || is_class(*outer))
            .skip_while(|outer| !is_parameter && is_heading(outer));
        match (around.next(), parent.child_by_field_name("receiver")) {
            (Some(function), _) if is_function(function) => {
                let has_blocks =
                    !is_parameter && self.language.is_some_and(|language| !FUNCTION_SCOPED.contains(&language.name));
                let Some(block) = ancestors(name).find(|outer| has_blocks && is_kind(*outer, &BLOCKS)) else {
                    return Some(Scope::Local(function.byte_range()));
                };
                // In `let a = a + 1`, the second is still the earlier one.
                let start = if block == parent || is_function(parent) { name.start_byte() } else { parent.end_byte() };
                Some(Scope::Local(start..block.end_byte()))
            }
            _ if is_parameter => None,
            (Some(class), _) => Some(Scope::Member(self.name_of(class))),
            (None, Some(receiver)) => Some(Scope::Member(words(self.text_of(receiver)).nth(1)?.to_owned())),
            (None, None) => Some(Scope::TopLevel),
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

    pub(super) fn class_around<'a>(&self, node: Node<'a>) -> Option<Node<'a>> {
        ancestors(node).find(|outer| is_class(*outer))
    }

    /// That of a class, or of the type that an `impl` is for.
    pub(super) fn name_of(&self, class: Node) -> String {
        let name = class.child_by_field_name("name").or(class.child_by_field_name("type"));
        let name = name.or_else(|| class.parent()?.child_by_field_name("name"));
        name.and_then(|name| words(self.text_of(name)).next()).unwrap_or_default().to_owned()
    }

    /// Whether a node is in the type of this name, or in one whose heading names it, as a subclass's does.
    pub(super) fn is_within(&self, node: Node, owner: &str) -> bool {
        self.class_around(node).is_some_and(|class| {
            let heading = self.text_of(class).split(['{', '\n']).next().unwrap_or_default();
            self.name_of(class) == owner || words(heading).any(|word| word == owner)
        })
    }

    /// The type that a variable is last declared with or made from before a place, as in `a: A`, `A a` or `a = new A()`.
    pub(super) fn type_of(&self, variable: &str, place: usize) -> Option<&str> {
        const FILLER: [&str; 8] = [":", "=", "&", "*", "?", "mut", "new", "const"];
        let is_solid = |token: &&str| !token.trim().is_empty() && !FILLER.contains(token);
        let is_type = |token: &&str| is_name(token) && token.starts_with(char::is_uppercase);
        let earlier: Vec<_> =
            self.find(variable).take_while(|found| found.start < place && !variable.is_empty()).collect();
        earlier.into_iter().rev().find_map(|found| {
            let (before, after) =
                (self.text[..found.start].rsplit('\n').next()?, self.text[found.end..].lines().next()?);
            let type_before = || {
                tokens(before)
                    .into_iter()
                    .rfind(is_solid)
                    .filter(|_| before.ends_with([' ', '*', '&']) && !before.contains('='))
            };
            tokens(after).into_iter().find(is_solid).filter(is_type).or_else(|| type_before().filter(is_type))
        })
    }

    /// The statement that imports a name.
    pub(super) fn import_of(&self, name: &str) -> Option<&str> {
        let statement =
            |node| ancestors(node).filter(|outer| is_kind(*outer, &["import", "use_declaration", "using_"])).last();
        let found = self.find(name).filter(|_| !name.is_empty()).find_map(|range| statement(self.node_at(range)?))?;
        Some(self.text_of(found))
    }

    /// The name of what is called or built, for the name of an argument or of a field in it.
    pub(super) fn callee_of(&self, label: Node) -> Option<&str> {
        let list = ancestors(label).find(|outer| {
            is_kind(*outer, &["argument_list", "arguments", "initializer_list", "literal_value", "struct_pattern"])
        })?;
        let before = if is_kind(list, &["pattern"]) {
            self.text_of(list).split('{').next()?
        } else {
            &self.text[..list.start_byte()]
        };
        before.trim_end().rsplit(|char| !is_word(char)).next()
    }
}

pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|char| !is_word(char)).filter(|word| !word.is_empty())
}

pub(super) fn is_own(receiver: &str) -> bool {
    ["self", "this", "cls", "Self"].contains(&receiver)
}

/// Whether it names an argument, a key or a field, and so is no variable.
pub(super) fn is_label(name: Node) -> bool {
    let labels = |parent| is_kind(parent, &["keyword_argument", "named_argument"]) && field_of(name) != "value";
    !is_shorthand(name)
        && (is_kind(name, &["field_identifier", "property_identifier"]) || name.parent().is_some_and(labels))
}

/// Whether it is both a key and a variable, as in `{ a }`.
pub(super) fn is_shorthand(name: Node) -> bool {
    name.kind() == "shorthand_property_identifier"
        || name.parent().is_some_and(|parent| parent.kind() == "shorthand_field_initializer")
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
