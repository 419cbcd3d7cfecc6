//! Keeps providers' keys out of a command's variables.

use std::ffi::OsString;

use pairls_agent::{Context, Effect};
use pairls_os::process::Variables;

/// Whether a variable holds a provider's key that no rule grants.
pub(super) fn is_withheld(context: &Context, name: &str, value: &str) -> bool {
    !value.is_empty()
        && context.is_key_variable(name, value)
        && !context.policy().allows(&Effect::SecretVariable(name.to_owned()))
}

/// A value that a command has set itself, such as a dummy key for tests, stays.
pub(crate) fn without_keys(context: &Context, variables: &Variables) -> Variables {
    let mut kept = variables.clone();
    for (name, key) in context.project().environment().iter().filter(|(name, value)| is_withheld(context, name, value))
    {
        let name = OsString::from(name);
        if kept.get(&name).is_some_and(|value| value.to_string_lossy().trim() == key) {
            kept.remove(&name);
        }
    }
    kept
}
