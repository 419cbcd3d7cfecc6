//! Tells the uses of one definition from its namesakes, by syntax and imports alone. Where in doubt, it is no use.

use std::path::{Path, PathBuf};

use tree_sitter::Node;

use super::{
    names::{Scope, is_distinctive, is_label, is_own, is_shorthand, words},
    source::Source,
};

/// In these languages a method's own fields need no `this`.
const IMPLICIT_RECEIVER: [&str; 5] = ["java", "kotlin", "csharp", "cpp", "ruby"];
/// In these, another file's name can be used without importing it by name.
const IMPLICIT_IMPORT: [&str; 9] = ["go", "java", "kotlin", "csharp", "c", "cpp", "ruby", "lua", "rust"];
/// How many of the folders above a file may be what an import calls it.
const PACKAGE_DEPTH: usize = 3;

/// What the index says of a name.
#[derive(Default)]
pub(super) struct Known {
    /// The files of its first two definitions.
    pub(super) definitions: Vec<PathBuf>,
    pub(super) files: Vec<PathBuf>,
}

#[derive(Debug, Clone)]
pub(super) struct Target {
    /// As its uses have it.
    pub(super) name: String,
    /// If it is being renamed. An import may have this name already.
    pub(super) new_name: Option<String>,
    pub(super) scope: Scope,
    /// The file of the definition.
    pub(super) home: PathBuf,
}

/// One file that is searched for a target.
struct Reading<'a> {
    target: &'a Target,
    source: &'a Source,
    /// Whether the project defines nothing else of that name. It may ask the index.
    is_unique: &'a dyn Fn() -> bool,
    /// The definitions of the name in this file, by where each starts.
    definitions: Vec<(usize, Scope)>,
}

impl Target {
    pub(super) fn uses<'a>(&'a self, source: &'a Source, is_unique: &dyn Fn() -> bool) -> Vec<Node<'a>> {
        let mentions: Vec<_> = source.mentions(&self.name).collect();
        let definitions = mentions.iter().filter_map(|name| Some((name.start_byte(), source.scope_defined_at(*name)?)));
        let reading = Reading { target: self, source, is_unique, definitions: definitions.collect() };
        mentions.into_iter().filter(|name| reading.is_use(*name)).collect()
    }

    /// What an import may call its file: the file's own name first, and then its folders'.
    fn modules(&self) -> impl Iterator<Item = &str> {
        self.home.ancestors().take(PACKAGE_DEPTH + 1).filter_map(Path::file_stem).filter_map(|name| name.to_str())
    }
}

impl Reading<'_> {
    fn is_use(&self, name: Node) -> bool {
        match &self.target.scope {
            Scope::Local(bytes) => {
                let is_its_definition = self.defined_at(name) == Some(&self.target.scope);
                self.is_home() && (is_its_definition || (bytes.contains(&name.start_byte()) && self.is_variable(name)))
            }
            Scope::Member(owner) => self.is_member(name, owner),
            Scope::TopLevel => match self.source.receiver_of(name) {
                Some(module) => self.leads_home(module),
                None => self.is_variable(name) && (self.is_home() || self.is_imported()),
            },
        }
    }

    fn is_home(&self) -> bool {
        self.source.path == self.target.home
    }

    fn speaks(&self, languages: &[&str]) -> bool {
        self.source.language.is_some_and(|language| languages.contains(&language.name))
    }

    fn defined_at(&self, name: Node) -> Option<&Scope> {
        self.definitions.iter().find(|(at, _)| *at == name.start_byte()).map(|(_, scope)| scope)
    }

    /// Whether it stands alone, and no nearer definition hides the target.
    fn is_variable(&self, name: Node) -> bool {
        let own = &self.target.scope;
        let hides = |other: &Scope| match (other, own) {
            (Scope::Local(inner), Scope::Local(outer)) => {
                inner.start > outer.start && inner.contains(&name.start_byte())
            }
            (Scope::Local(bytes), _) => bytes.contains(&name.start_byte()),
            (Scope::TopLevel, _) => !self.is_home(),
            (Scope::Member(_), _) => false,
        };
        let is_bare = self.source.receiver_of(name).is_none() && !is_label(name);
        is_bare
            && self.defined_at(name).is_none_or(|scope| scope == own)
            && !self.definitions.iter().any(|(_, other)| hides(other))
    }

    fn is_member(&self, name: Node, owner: &str) -> bool {
        let (source, is_within) = (self.source, self.source.is_within(name, owner));
        let is_owner = |word: &str| word == owner || (is_own(word) && is_within);
        match source.receiver_of(name) {
            Some(receiver) if is_own(receiver) || receiver == owner => is_owner(receiver),
            Some(receiver) => match source.type_of(receiver, name.start_byte()) {
                Some(known) => known == owner,
                None => is_distinctive(&self.target.name) && source.import_of(receiver).is_none() && (self.is_unique)(),
            },
            // An override, or another declaration of it.
            None if matches!(self.defined_at(name), Some(Scope::Member(_))) => is_within,
            None if is_label(name) || is_shorthand(name) => source.callee_of(name).is_some_and(is_owner),
            None => is_within && self.speaks(&IMPLICIT_RECEIVER) && self.is_variable(name),
        }
    }

    /// Whether the word before the dot stands for the target's file or package.
    fn leads_home(&self, module: &str) -> bool {
        let is_stem = self.target.modules().next() == Some(module);
        let is_package = || self.target.modules().chain(["crate", "super"]).any(|name| name == module);
        let is_alias = || self.source.import_of(module).is_some_and(|import| self.names_home(import));
        is_stem || ((is_package() || is_alias()) && (self.is_unique)())
    }

    fn is_imported(&self) -> bool {
        let is_beside = self.source.path.parent() == self.target.home.parent();
        let mut names = [&self.target.name].into_iter().chain(&self.target.new_name);
        match names.find_map(|name| self.source.import_of(name)) {
            Some(import) => self.names_home(import),
            None => {
                self.speaks(&IMPLICIT_IMPORT) && (is_beside || is_distinctive(&self.target.name)) && (self.is_unique)()
            }
        }
    }

    fn names_home(&self, import: &str) -> bool {
        let has = |module: &str| words(import).any(|word| word == module);
        // A package may hand on what one of its files defines.
        let is_of_project = self.target.modules().chain(["crate", "super"]).any(has) || import.starts_with("from .");
        self.target.modules().next().is_some_and(has) || (is_of_project && (self.is_unique)())
    }
}
