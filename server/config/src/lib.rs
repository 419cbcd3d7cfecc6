//! Settings: JSONC files in layers, checked against the sections that the rest of pairls declares.
//!
//! This crate knows no setting by name. Each owner describes its key with a [`Section`].

mod credentials;
mod edit;
mod folders;
mod import;
mod layer;
mod load;
mod section;
mod spelling;
mod trust;

use std::{collections::HashMap, ffi::OsString};

pub use credentials::{Credentials, KeyPlace};
pub use edit::write_whole;
pub use folders::Folders;
pub use import::{Imported, Importer, Scope, read_json};
pub use layer::Problem;
pub use load::{Config, Sources};
pub use section::{Section, Sections, Setting, Untrusted};
pub use spelling::nearest;

/// Holds the token of the HTTP API.
pub const TOKEN_VARIABLE: &str = "PAIRLS_TOKEN";

/// The process's environment, or a test's stand-in for it.
#[derive(Debug, Clone, Default)]
pub struct Environment(HashMap<OsString, OsString>);

impl Environment {
    pub fn of_process() -> Self {
        std::env::vars_os().collect()
    }

    /// The variables that are text, trimmed.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().filter_map(|(name, value)| Some((name.to_str()?, value.to_str()?.trim())))
    }

    /// For a child: all as they are, less the server's token, with which a command could answer its own prompts.
    pub fn exactly(&self) -> impl Iterator<Item = (OsString, OsString)> {
        self.0.clone().into_iter().filter(|(name, _)| name != TOKEN_VARIABLE)
    }

    /// A variable that is set to nothing counts as unset.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(std::ffi::OsStr::new(name))?.to_str().map(str::trim).filter(|value| !value.is_empty())
    }
}

impl<Text: Into<OsString>> FromIterator<(Text, Text)> for Environment {
    fn from_iter<Pairs: IntoIterator<Item = (Text, Text)>>(pairs: Pairs) -> Self {
        Self(pairs.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
    }
}
