//! What a change of the user's says about the next: a rename, a new argument, or a change made twice.

use std::ops::Range;

use tree_sitter::Node;

use super::{
    arguments::{Argument, Callee},
    change::{Change, is_name},
    names::{Scope, is_distinctive, is_label, is_shorthand},
    places::Search,
    repeat::Repeat,
    source::{Source, ancestors, is_kind},
    target::{Known, Target},
};

#[derive(Debug)]
pub(super) enum Lesson {
    Rename(Rename),
    Argument(Argument),
    Repeat(Repeat),
}

#[derive(Debug)]
pub(super) struct Rename {
    target: Target,
    new: String,
    /// If it is a parameter: its function, whose callers may name it.
    function: Option<String>,
}

impl Lesson {
    /// The `examples` are one change at its places, the oldest first. `source` is the file of the last.
    pub(super) fn of(examples: &[&Change], source: &Source, search: &Search) -> Option<Self> {
        let last = examples.last()?;
        let place = source.place_of(last).filter(|place| source.is_code(place.clone()))?;
        let rename = |change: &&Change| match change.path == source.path {
            true => Rename::at_definition(change, source),
            false => Rename::at_definition(change, &Source::read(search.workspace, &change.path)?),
        };
        let callee =
            source.node_at(place.clone()).filter(|name| is_label(*name)).and_then(|name| source.callee_of(name));
        // Of several locals with one name, the one that is being worked on counts.
        let is_in_force = |Rename { target, function, .. }: &Rename| match &target.scope {
            _ if function.is_some() && callee == function.as_deref() => true,
            Scope::Local(bytes) => target.home == source.path && place.start < bytes.end,
            _ => true,
        };
        let renamed = examples.iter().rev().filter(|change| change.is_of_a_name()).filter_map(rename).find(is_in_force);
        let renamed = renamed.or_else(|| Rename::at_use(examples, source));
        let argument = || with_callee(Argument::added(last, source)?, examples, source, search);
        renamed
            .map(Self::Rename)
            .or_else(|| argument().map(Self::Argument))
            .or_else(|| Repeat::of(examples).map(Self::Repeat))
    }

    /// A word that each place has, by which the index finds the files.
    pub(super) fn clue(&self) -> Option<&str> {
        match self {
            Self::Rename(rename) => Some(&rename.target.name),
            Self::Argument(argument) => Some(&argument.function),
            Self::Repeat(repeat) => repeat.clue(),
        }
    }

    pub(super) fn reaches_other_files<'a>(&self, known: &dyn Fn() -> &'a Known) -> bool {
        match self {
            Self::Rename(Rename { target, .. }) | Self::Argument(Argument { callee: Callee::Defined(target), .. }) => {
                !matches!(target.scope, Scope::Local(_))
            }
            Self::Argument(_) => false,
            Self::Repeat(Repeat { is_in_several_files, old, .. }) => {
                *is_in_several_files || (is_name(old) && is_distinctive(old) && known().definitions.is_empty())
            }
        }
    }

    /// In their order.
    pub(super) fn edits_in<'a>(&self, source: &Source, known: &dyn Fn() -> &'a Known) -> Vec<(Range<usize>, String)> {
        match self {
            Self::Rename(rename) => rename.edits_in(source, &|| known().definitions.is_empty()),
            Self::Argument(argument) => {
                let calls = match &argument.callee {
                    Callee::Defined(target) => target.uses(source, &|| known().definitions.len() <= 1),
                    Callee::Called(receiver) => source
                        .mentions(&argument.function)
                        .filter(|name| source.receiver_of(*name) == receiver.as_deref())
                        .collect(),
                };
                calls.into_iter().filter_map(|name| argument.insertion(name, source)).collect()
            }
            Self::Repeat(repeat) => repeat.edits_in(source),
        }
    }
}

/// One call's new argument says something of the others only if the function is the project's own, or it came twice.
fn with_callee(argument: Argument, examples: &[&Change], source: &Source, search: &Search) -> Option<Argument> {
    let Callee::Called(_) = argument.callee else { return Some(argument) };
    let defined = || {
        let [home] = &(search.look_up)(&argument.function, source.language?)?.definitions[..] else { return None };
        let home = Source::read(search.workspace, home)?;
        let target = home.mentions(&argument.function).find_map(|name| home.function_defined_at(name))?;
        let call = source.place_of(examples.last()?)?.start;
        let is_this_call = |name: &Node| {
            source.node_at(name.end_byte()..name.end_byte() + 1).is_some_and(|list| list.byte_range().contains(&call))
        };
        target.uses(source, &|| true).iter().any(is_this_call).then_some(target)
    };
    let is_same = |change: &&&Change| {
        change.path == source.path
            && Argument::added(change, source).is_some_and(|other| other.function == argument.function)
    };
    match defined() {
        Some(target) => Some(argument.with(target)),
        None => (examples.iter().filter(is_same).count() > 1).then_some(argument),
    }
}

impl Rename {
    fn at_definition(change: &Change, source: &Source) -> Option<Self> {
        let name = source.node_at(source.place_of(change)?).filter(|name| source.text_of(*name) == change.new)?;
        let scope = source.scope_defined_at(name)?;
        // An assignment to a variable that was there before defines nothing.
        let is_earlier = |other: Node| {
            other.start_byte() < name.start_byte() && source.scope_defined_at(other).as_ref() == Some(&scope)
        };
        let was_there = source.mentions(&change.old).chain(source.mentions(&change.new)).any(is_earlier);
        (!was_there && change.new != "_").then(|| Self::of(change, name, scope, source))
    }

    /// A local is renamed too if a use of it gets a name that means nothing else in the file.
    fn at_use(examples: &[&Change], source: &Source) -> Option<Self> {
        let change = examples.last().filter(|change| change.is_of_a_name())?;
        let name = source
            .node_at(source.place_of(change)?)
            .filter(|name| source.receiver_of(*name).is_none() && !is_label(*name))?;
        let is_local_here =
            |(_, scope): &(Node, Scope)| matches!(scope, Scope::Local(bytes) if bytes.contains(&name.start_byte()));
        let definitions =
            source.mentions(&change.old).filter_map(|other| Some((other, source.scope_defined_at(other)?)));
        let (definition, scope) =
            definitions.filter(is_local_here).last().filter(|_| source.scope_defined_at(name).is_none())?;
        (source.mentions(&change.new).count() <= examples.len()).then(|| Self::of(change, definition, scope, source))
    }

    fn of(change: &Change, definition: Node, scope: Scope, source: &Source) -> Self {
        let list = ancestors(definition).take(2).find(|outer| is_kind(*outer, &["parameters"]));
        let function = list.and_then(|list| source.function_defined_at(list.parent()?.child_by_field_name("name")?));
        let target =
            Target { name: change.old.clone(), new_name: Some(change.new.clone()), scope, home: source.path.clone() };
        Self { target, new: change.new.clone(), function: function.map(|function| function.name) }
    }

    fn edits_in(&self, source: &Source, is_unique: &dyn Fn() -> bool) -> Vec<(Range<usize>, String)> {
        let Self { target: target @ Target { name: old, .. }, new, function } = self;
        let is_keyword = |name: &Node| {
            function.is_some()
                && is_label(*name)
                && source.callee_of(*name) == function.as_deref()
                && source.language.is_some_and(|language| language.name == "python")
                && source.receiver_of(*name).is_none()
        };
        let mut names = target.uses(source, is_unique);
        names.extend(source.mentions(old).filter(is_keyword));
        names.sort_by_key(Node::start_byte);
        let text = |name| match target.scope {
            _ if !is_shorthand(name) => new.clone(),
            Scope::Member(_) => format!("{new}: {old}"),
            _ => format!("{old}: {new}"),
        };
        names.into_iter().map(|name| (name.byte_range(), text(name))).collect()
    }
}
