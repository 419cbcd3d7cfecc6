//! Finds the next place where a lesson holds: after the cursor, then before it, then in other files.

use std::{ops::Range, path::PathBuf};

use pairls_index::Language;
use pairls_protocol::completion::Suggestion;
use pairls_workspace::Workspace;
use tree_sitter::Node;

use super::{
    change::{Change, is_name, tokens},
    lesson::{Argument, Lesson},
    names::{Scope, is_distinctive, is_label, is_own},
    source::Source,
};
use crate::cursor::Cursor;

/// What the index says of a name.
#[derive(Default)]
pub(super) struct Known {
    /// The files of its first two definitions.
    pub(super) definitions: Vec<PathBuf>,
    pub(super) files: Vec<PathBuf>,
}

pub(super) struct Search<'a> {
    pub(super) workspace: &'a Workspace,
    pub(super) look_up: &'a dyn Fn(&str, &Language) -> Option<Known>,
}

type Edit = (Range<usize>, String);

impl Search<'_> {
    /// With the length of its file.
    pub(super) fn next(&self, changes: &[Change], cursor: &Cursor) -> Option<(Suggestion, usize)> {
        let source = Source::read(self.workspace, &cursor.path)?;
        let lesson = Lesson::from(changes, &source, self.workspace)?;
        let known = std::cell::LazyCell::new(|| {
            lesson
                .clue()
                .zip(source.language)
                .and_then(|(name, language)| (self.look_up)(name, language))
                .unwrap_or_default()
        });
        let first_in = |source: &Source, from: usize| {
            let edits = lesson.edits_in(source, &|| &*known);
            let (Range { start, end }, text) =
                edits.iter().find(|(range, _)| range.start >= from).or(edits.first())?.clone();
            Some((
                Suggestion { path: source.path.clone(), version: source.version, start, end, text },
                source.text.len(),
            ))
        };
        let elsewhere = || {
            let others = known.files.iter().filter(|path| **path != source.path);
            others.filter_map(|path| Source::read(self.workspace, path)).find_map(|other| first_in(&other, 0))
        };
        first_in(&source, cursor.offset).or_else(|| lesson.reaches_other_files(&|| &*known).then(elsewhere)?)
    }
}

impl Lesson {
    /// A word that each place has, by which the index finds the files.
    fn clue(&self) -> Option<&str> {
        match self {
            Self::Rename { old, .. } => Some(old),
            Self::Argument(argument) => Some(&argument.function),
            Self::Repeat { left, old, right, .. } => [left, old, right]
                .into_iter()
                .flat_map(|text| tokens(text))
                .filter(|word| is_name(word))
                .max_by_key(|word| word.len()),
        }
    }

    fn reaches_other_files<'a>(&self, known: &dyn Fn() -> &'a Known) -> bool {
        match self {
            Self::Rename { scope: Scope::Local(_), .. } => false,
            // What is still defined somewhere is something else.
            Self::Rename { .. } => known().definitions.is_empty(),
            Self::Argument(Argument { is_parameter, .. }) => *is_parameter && known().definitions.len() == 1,
            Self::Repeat { is_in_several_files, old, .. } => {
                *is_in_several_files || (is_name(old) && is_distinctive(old) && known().definitions.is_empty())
            }
        }
    }

    fn edits_in<'a>(&self, source: &Source, known: &dyn Fn() -> &'a Known) -> Vec<Edit> {
        match self {
            Self::Rename { old, new, scope, home } => {
                let uses = Renaming { source, old, home, scope }.uses(known);
                uses.into_iter().map(|name| (name.byte_range(), new.clone())).collect()
            }
            Self::Argument(argument) => {
                // One call's new argument says nothing of the others, unless the function is the project's own.
                let is_sure = |name: Node| match source.receiver_of(name) {
                    None => {
                        !argument.is_method
                            || source.language.is_some_and(|language| has_implicit_receiver(language.name))
                    }
                    Some(receiver) => is_distinctive(&argument.function) || (argument.is_method && is_own(receiver)),
                };
                let calls = source.mentions(&argument.function).filter(|name| is_sure(*name));
                let edits: Vec<_> = calls.filter_map(|name| argument.insertion(name, source)).collect();
                if !edits.is_empty() && known().definitions.len() == 1 { edits } else { Vec::new() }
            }
            Self::Repeat { left, old, new, right, .. } => {
                let pattern = [&**left, old, right].concat();
                let places = source.find(&pattern).map(|found| found.start + left.len()..found.end - right.len());
                let is_made = |place: &Range<usize>| {
                    new.len() > old.len()
                        && (source.text[place.start..].starts_with(new) || source.text[..place.end].ends_with(new))
                };
                places
                    .filter(|place| !is_made(place) && source.is_code(place.clone()))
                    .map(|place| (place, new.clone()))
                    .collect()
            }
        }
    }
}

fn has_implicit_receiver(language: &str) -> bool {
    ["java", "kotlin", "csharp", "cpp", "ruby"].contains(&language)
}

struct Renaming<'a> {
    source: &'a Source,
    old: &'a str,
    home: &'a PathBuf,
    scope: &'a Scope,
}

impl<'a> Renaming<'a> {
    /// The places that mean what was renamed, and not a namesake.
    fn uses<'k>(&self, known: &dyn Fn() -> &'k Known) -> Vec<Node<'a>> {
        let Self { source, old, home, scope } = *self;
        let (mentions, is_home): (Vec<_>, _) = (source.mentions(old).collect(), source.path == *home);
        let namesakes: Vec<_> =
            mentions.iter().filter_map(|name| Some((name.start_byte(), source.scope_defined_at(*name)?))).collect();
        // A later assignment in the same scope is to the same variable.
        let is_shadowed = |name: &Node| {
            namesakes.iter().any(|(_, other)| match other {
                Scope::Local(bytes) => other != scope && bytes.contains(&name.start_byte()),
                Scope::Member(_) => false,
                Scope::TopLevel => !is_home,
            })
        };
        let is_bare = |name: &Node| source.receiver_of(*name).is_none() && !is_label(*name) && !is_shadowed(name);
        let defines_a_member = |name: &Node| {
            namesakes.iter().any(|(at, other)| *at == name.start_byte() && matches!(other, Scope::Member(_)))
        };
        let module = home.file_stem().and_then(|stem| stem.to_str()).unwrap_or_default();
        let is_meant = |name: &Node| match scope {
            Scope::Local(bytes) => is_home && bytes.contains(&name.start_byte()) && is_bare(name),
            Scope::Member(class) => {
                let is_in_class = is_home && class.contains(&name.start_byte());
                let is_the_only_one = || {
                    is_distinctive(old)
                        && known().definitions.is_empty()
                        && namesakes.iter().all(|(_, other)| other == scope || !matches!(other, Scope::Member(_)))
                };
                match source.receiver_of(*name) {
                    Some(receiver) => (is_in_class && is_own(receiver)) || is_the_only_one(),
                    None if is_label(*name) => !defines_a_member(name) && is_the_only_one(),
                    None => {
                        is_in_class
                            && is_bare(name)
                            && source.language.is_some_and(|language| has_implicit_receiver(language.name))
                    }
                }
            }
            Scope::TopLevel => match source.receiver_of(*name) {
                Some(receiver) => {
                    receiver == module || (is_distinctive(old) && !is_own(receiver) && known().definitions.is_empty())
                }
                None => {
                    is_bare(name)
                        && !defines_a_member(name)
                        && (is_home || is_distinctive(old) || source.find(module).next().is_some())
                }
            },
        };
        mentions.into_iter().filter(is_meant).collect()
    }
}
