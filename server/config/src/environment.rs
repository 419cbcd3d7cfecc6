//! The variables that pairls works with.

use std::{
    collections::HashMap,
    ffi::{OsStr, OsString},
    sync::{Arc, OnceLock},
};

/// Holds the token of the HTTP API.
pub const TOKEN_VARIABLE: &str = "PAIRLS_TOKEN";

type Variables = HashMap<OsString, OsString>;

/// The process's environment, or a test's stand-in for it.
#[derive(Debug, Clone, Default)]
pub struct Environment {
    own: Arc<Variables>,
    /// With what is still being found out. A reader that needs that waits for it.
    whole: Option<Arc<OnceLock<Arc<Variables>>>>,
}

impl Environment {
    pub fn of_process() -> Self {
        pairls_os::process::variables().into_iter().collect()
    }

    /// Returns a way to supply the whole of it later. That may add variables, and change none but `PATH`.
    pub fn to_be_completed(&self) -> (Self, impl FnOnce(Self) + use<>) {
        let whole = Arc::new(OnceLock::new());
        let unfinished = Self { own: Arc::clone(&self.own), whole: Some(Arc::clone(&whole)) };
        (unfinished, move |complete: Self| _ = whole.set(complete.own))
    }

    fn whole(&self) -> &Variables {
        self.whole.as_ref().map_or(&self.own, |whole| whole.wait())
    }

    /// The variables that are text, trimmed.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.whole().iter().filter_map(|(name, value)| Some((name.to_str()?, value.to_str()?.trim())))
    }

    /// For a child: all as they are, less the server's token, with which a command could answer its own prompts.
    pub fn exactly(&self) -> impl Iterator<Item = (OsString, OsString)> {
        self.whole().clone().into_iter().filter(|(name, _)| name != TOKEN_VARIABLE)
    }

    /// Like [`Self::get`], but it does not wait for what is still being found out.
    pub(crate) fn get_now(&self, name: &str) -> Option<&str> {
        let is_known =
            self.whole.as_ref().is_none_or(|whole| whole.get().is_some()) || self.own.contains_key(OsStr::new(name));
        is_known.then(|| self.get(name)).flatten()
    }

    /// A variable that is set to nothing counts as unset.
    pub fn get(&self, name: &str) -> Option<&str> {
        let settled = self.own.get(OsStr::new(name)).filter(|_| name != "PATH");
        let value = settled.or_else(|| self.whole().get(OsStr::new(name)))?;
        value.to_str().map(str::trim).filter(|value| !value.is_empty())
    }
}

impl<Text: Into<OsString>> FromIterator<(Text, Text)> for Environment {
    fn from_iter<Pairs: IntoIterator<Item = (Text, Text)>>(pairs: Pairs) -> Self {
        let own = pairs.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
        Self { own: Arc::new(own), whole: None }
    }
}
