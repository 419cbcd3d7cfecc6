//! The code index. Each query first brings it up to date, unsaved buffers included.
//!
//! Paths are relative to the project, or absolute in another root. Lines count from 1.

use std::{collections::BTreeMap, fmt};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

crate::request::requests! {
    "index/status": GetIndexStatus => IndexStatus,
    "index/build": BuildIndex => IndexStatus,
    "index/search": SearchIndex => Vec<SearchHit>,
    "index/symbols": FindSymbols => Vec<Symbol>,
    "index/references": FindReferences => Vec<Reference>,
    "index/outline": GetOutline => Vec<Symbol>,
}

/// Tells what the index holds and lacks. It starts no work.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct GetIndexStatus {}

/// Indexes whatever has changed, and answers when that is stored.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct BuildIndex {
    /// Whether to throw away what is stored first.
    #[serde(default)]
    pub from_scratch: bool,
}

/// Ranks files against any text, from a word to a whole bug report. There is one hit for each file.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct SearchIndex {
    pub query: String,
    pub limit: usize,
}

/// Finds definitions: those of exactly this name, then those that start with it, then those that have its words.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct FindSymbols {
    /// It may have an owner, as in `Parser.parse` or `Parser::parse`.
    pub name: String,
    pub limit: usize,
}

/// Finds a name in code, not in comments or strings. The match is by name only, so namesakes are included.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct FindReferences {
    pub name: String,
    pub limit: usize,
}

/// Lists a file's definitions, in their order.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct GetOutline {
    pub path: String,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct IndexStatus {
    pub files: usize,
    /// How many of them are new or changed since they were stored.
    pub pending: usize,
    pub symbols: usize,
    /// How many stored files there are of each language.
    pub languages: BTreeMap<String, usize>,
    /// How many stored files were not read in full, for each reason.
    pub partial: BTreeMap<String, usize>,
    /// Sentences for the user, on limits that were met.
    pub notices: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SearchHit {
    pub path: String,
    /// The line that matches best.
    pub line: usize,
    pub text: String,
    /// The definition that the line is in.
    pub within: Option<String>,
    /// Comparable only among the hits of one search.
    pub score: f32,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Symbol {
    pub path: String,
    /// Where its name is.
    #[serde(flatten)]
    pub spot: Spot,
    pub name: String,
    pub kind: SymbolKind,
    /// The type or module that it belongs to.
    pub owner: Option<String>,
    pub first_line: usize,
    pub last_line: usize,
    /// How many definitions it lies within.
    pub depth: usize,
}

impl Symbol {
    pub fn full_name(&self) -> String {
        self.owner.as_ref().map_or_else(|| self.name.clone(), |owner| format!("{owner}.{}", self.name))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Spot {
    pub line: usize,
    /// From 0, in bytes.
    pub column: usize,
    /// From 0, in UTF-16 code units.
    pub utf16_column: usize,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Reference {
    pub path: String,
    #[serde(flatten)]
    pub spot: Spot,
    pub text: String,
    pub usage: NameUsage,
    /// The definition that it is in.
    pub within: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum NameUsage {
    Definition,
    Call,
    Other,
}

/// In the order in which definitions of one name are listed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SymbolKind {
    Class,
    Struct,
    Enum,
    Interface,
    Type,
    Function,
    Method,
    Resource,
    Target,
    Macro,
    Module,
    Constant,
    Variant,
    Variable,
    Field,
}

impl SymbolKind {
    pub const ALL: [(Self, &str); 15] = [
        (Self::Class, "class"),
        (Self::Struct, "struct"),
        (Self::Enum, "enum"),
        (Self::Interface, "interface"),
        (Self::Type, "type"),
        (Self::Function, "function"),
        (Self::Method, "method"),
        (Self::Resource, "resource"),
        (Self::Target, "target"),
        (Self::Macro, "macro"),
        (Self::Module, "module"),
        (Self::Constant, "constant"),
        (Self::Variant, "variant"),
        (Self::Variable, "variable"),
        (Self::Field, "field"),
    ];

    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].1
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|(_, known)| *known == name).map(|(kind, _)| kind)
    }

    pub fn is_type(self) -> bool {
        self <= Self::Type
    }

    /// Whether it is one of the things that code is organized by, rather than a value.
    pub fn is_major(self) -> bool {
        self <= Self::Target
    }
}

impl fmt::Display for IndexStatus {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self { files, pending, symbols, .. } = self;
        write!(formatter, "Files: {files}")?;
        if *pending > 0 {
            write!(formatter, ", of which {pending} are not yet stored. The others have {symbols} symbols.")?;
        } else {
            write!(formatter, ", with {symbols} symbols.")?;
        }
        for (title, counts) in [("Languages", &self.languages), ("Not read in full", &self.partial)] {
            let mut counts: Vec<_> = counts.iter().collect();
            counts.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
            let counts: Vec<_> = counts.iter().map(|(name, count)| format!("{count} {name}")).collect();
            if !counts.is_empty() {
                write!(formatter, "\n{title}: {}.", counts.join(", "))?;
            }
        }
        self.notices.iter().try_for_each(|notice| write!(formatter, "\n{notice}"))
    }
}

impl fmt::Display for SearchHit {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let within = self.within.as_ref().map(|name| format!("[{name}] ")).unwrap_or_default();
        write!(formatter, "{}:{}: {within}{}", self.path, self.line, self.text)
    }
}

impl fmt::Display for Symbol {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self { path, spot, kind, first_line, last_line, .. } = self;
        write!(formatter, "{path}:{}: {} {}", spot.line, kind.name(), self.full_name())?;
        if last_line > first_line { write!(formatter, " (lines {first_line}-{last_line})") } else { Ok(()) }
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let label = if self.usage == NameUsage::Definition { Some("definition") } else { self.within.as_deref() };
        let label = label.map(|label| format!("[{label}] ")).unwrap_or_default();
        write!(formatter, "{}:{}: {label}{}", self.path, self.spot.line, self.text)
    }
}
