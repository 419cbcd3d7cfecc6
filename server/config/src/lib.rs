//! Settings: JSONC files in layers, checked against the sections that the rest of pairls declares.
//!
//! This crate knows no setting by name. Each owner describes its key with a [`Section`].

mod edit;
mod folders;
mod layer;
mod load;
mod section;
mod spelling;
mod trust;

pub use folders::Folders;
pub use layer::Problem;
pub use load::{Config, Sources};
pub use section::{Section, Setting, Untrusted};
pub use spelling::nearest;

/// The process's environment, or a test's stand-in for it.
#[derive(Debug, Clone, Default)]
pub struct Environment(std::collections::HashMap<String, String>);

impl Environment {
    pub fn of_process() -> Self {
        let variables = std::env::vars_os();
        variables.filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?))).collect()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.trim()))
    }

    /// A variable that is set to nothing counts as unset.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }
}

impl<Text: Into<String>> FromIterator<(Text, Text)> for Environment {
    fn from_iter<Pairs: IntoIterator<Item = (Text, Text)>>(pairs: Pairs) -> Self {
        Self(pairs.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
    }
}
