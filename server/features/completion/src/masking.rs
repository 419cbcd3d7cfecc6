//! Hides the secrets in a piece that was cut out of a file.

use std::sync::LazyLock;

use pairls_agent::Secrets;
use regex::{Captures, Regex};

/// How every mask starts.
const MASK_START: &str = "[redacted";

/// The lines of a private key, whose heading may lie outside the piece.
static KEY_LINE: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(?-u)[A-Za-z0-9+/]{40,}=*(\s+[-+]?\s*[A-Za-z0-9+/]+=*\s+[-+]?\s*-----END)?").ok());

pub(crate) fn masked(secrets: &Secrets, piece: &str) -> String {
    let text = secrets.before_cut(&secrets.after_cut(piece));
    let mask = |found: &Captures| {
        let (run, mut letters) = (&found[0], found[0].bytes().filter(u8::is_ascii_alphabetic));
        // Long names and paths have few capitals, and hashes have letters of one case.
        let capitals = 100 * letters.clone().filter(u8::is_ascii_uppercase).count() / letters.by_ref().count().max(1);
        if (25..=75).contains(&capitals) { format!("{MASK_START} key]") } else { run.to_owned() }
    };
    KEY_LINE.as_ref().map_or(text.clone(), |line| line.replace_all(&text, mask).into_owned())
}

/// Whether a model has copied a mask, which must not take the place of the secret.
pub(crate) fn adds_mask(old: &str, new: &str) -> bool {
    new.matches(MASK_START).count() > old.matches(MASK_START).count()
}

/// Whether a text has something that only looks like a secret, such as a password's assignment.
pub(crate) fn looks_secret(secrets: &Secrets, text: &str) -> bool {
    secrets.ensure_none_in(text).is_err()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_middle_of_a_key_is_masked_and_long_names_are_not() {
        let line = "MIIEowIBAAKCAQEAx3Tq9zL0bVn4KpYw7RdHs2JfUg8CeZa1NmXo5QtWi6ByGlDv";
        assert_eq!(
            masked(&Secrets::default(), &format!("{line}\n{line}\nAb3=\n-----END")),
            "[redacted key]\n[redacted key]"
        );
        let plain = "src/main/java/org/example/AbstractSingletonProxyFactory 0123456789abcdef0123456789abcdef01234567";
        assert_eq!(masked(&Secrets::default(), plain), plain);
    }
}
