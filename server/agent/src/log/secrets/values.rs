//! Which names and values could be secrets. An ordinary word never is, or it would vanish from all the code too.

use std::path::Path;

/// Anywhere in a name.
const MARKS: [&str; 7] = ["KEY", "SECRET", "TOKEN", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL"];
/// As a whole word of it.
const WORDS: [&str; 9] = ["PASS", "PAT", "PW", "PWD", "AUTH", "CREDS", "DBPASS", "SSHPASS", "PGPASS"];
/// As a name's last word.
const DESCRIPTIONS: &str = "HEADER PREFIX SUFFIX PATH FILE DIR MODEL HOST DOMAIN BACKEND PROVIDER NAME TYPE METHOD SCOPE \
                            SCOPES ALGORITHM REGION REALM ISSUER AUDIENCE LAYOUT MODE FORMAT CLASS USER USERNAME EMAIL";
const MIN_CHARS: usize = 8;
const MAX_IN_FILE: usize = 300;

pub(super) fn is_named_so(name: &str) -> bool {
    let name = name.to_uppercase();
    let has_word = name.split(|char: char| !char.is_ascii_alphabetic()).any(|word| WORDS.contains(&word));
    MARKS.iter().any(|mark| name.contains(mark)) || (has_word && !["PWD", "SSH_AUTH_SOCK"].contains(&&*name))
}

pub(super) fn is_secret(name: &str, value: &str) -> bool {
    is_named_so(name) && could_be_secret(value) && (!is_description(name) || looks_random(value))
}

/// Whether it says something about a secret, as `KEY_PATH` does, or only sounds like one, as `KEYCLOAK_HOST` does.
fn is_description(name: &str) -> bool {
    let name = name.to_uppercase();
    DESCRIPTIONS.split(' ').any(|ending| name.rsplit(['_', '.', ' ']).next() == Some(ending))
}

/// Whether a value that looks random is a commit or a checksum.
pub(super) fn is_digest(name: &str) -> bool {
    name.to_uppercase()
        .split('_')
        .any(|word| ["SHA", "SHA1", "SHA256", "COMMIT", "REVISION", "CHECKSUM", "DIGEST"].contains(&word))
}

pub(super) fn could_be_secret(value: &str) -> bool {
    let is_path = || {
        value.starts_with(['/', '~', '.'])
            && (Path::new(value).parent().is_some_and(|folder| folder.is_dir())
                || value.starts_with("~/")
                || value.starts_with("./"))
    };
    let is_site = || {
        value
            .split_once("://")
            .is_some_and(|(_, rest)| !rest.contains(['@', '?']) && !rest.split('/').any(looks_random))
    };
    value.chars().count() >= MIN_CHARS
        && value.parse::<f64>().is_err()
        && !value.starts_with("${")
        && !(is_ordinary(value) || is_site() || is_path())
}

/// One word or two. Three make a passphrase.
fn is_ordinary(value: &str) -> bool {
    let words: Vec<_> = value.split(['-', '_', '.', ' ']).collect();
    words.len() <= 2 && words.into_iter().all(is_word)
}

/// Whether it could be spoken.
fn is_word(text: &str) -> bool {
    let (lower, rest) = (text.to_lowercase(), text.chars().skip(1).collect::<String>());
    let is_vowel = |char: char| "aeiouy".contains(char) || !char.is_ascii();
    (1..=20).contains(&text.chars().count())
        && text.chars().all(char::is_alphabetic)
        && (rest == rest.to_lowercase() || text == text.to_uppercase())
        && lower.split(is_vowel).all(|consonants| consonants.len() <= 5)
        && (lower.len() <= 10 || lower.matches(is_vowel).count() * 4 >= lower.len())
        && lower.matches(['j', 'q', 'x', 'z']).count() <= 2
}

/// Whether it has a long run in which letters and digits change places often, as no name does.
pub(super) fn looks_random(value: &str) -> bool {
    let is_random = |run: &str| {
        let kind = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
        let changes = run.as_bytes().windows(2).filter(|pair| kind(&pair[0]) != kind(&pair[1])).count();
        run.len() >= 16 && run.contains(|char: char| char.is_ascii_digit()) && changes * 4 >= run.len()
    };
    !value.contains(' ') && value.split(|char: char| !char.is_ascii_alphanumeric() && char != '+').any(is_random)
}

pub(super) fn password_in_url(value: &str) -> Option<&str> {
    let (user, _) = value.split_once("://")?.1.split('/').next()?.rsplit_once('@')?;
    // Such as `postgres:postgres`, which is a word that the project is full of.
    user.split_once(':').filter(|(name, password)| name != password).map(|(_, password)| password)
}

/// The names and values in lines such as `export A="b"`, `a: b` and `password b`. A key's lines are all values.
pub(super) fn in_file(text: &str) -> impl Iterator<Item = (&str, &str)> {
    fn parse(line: &str) -> Option<(&str, &str)> {
        let line = line.trim_start_matches(['#', ' ', '\t']).trim_end().trim_start_matches("export ");
        let Some((name, _)) =
            line.trim_end_matches('=').split_once('=').or(line.split_once(": ")).or(line.rsplit_once(' '))
        else {
            return Some(("secret", line)).filter(|_| looks_random(line));
        };
        let value = line[name.len() + 1..].trim_start();
        let quoted = ['"', '\''].into_iter().find_map(|quote| value.strip_prefix(quote)?.rsplit(quote).nth(1));
        let name =
            name.trim_end().trim_end_matches('"').rsplit(|char: char| !char.is_alphanumeric() && char != '_').next()?;
        Some((name, quoted.unwrap_or_else(|| value.split(" #").next().unwrap_or(value).trim_matches(['"', ' ']))))
    }
    text.lines().filter_map(parse).take(MAX_IN_FILE)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_known_by_their_words() {
        assert!(
            ["GH_PAT", "DB_PASS", "db.pass", "MYSQL_PWD", "npm_config__auth", "apiKey"].into_iter().all(is_named_so)
        );
        assert!(
            !["PATH", "PWD", "OLDPWD", "SSH_ASKPASS", "SSH_AUTH_SOCK", "GIT_AUTHOR_NAME"].into_iter().any(is_named_so)
        );
    }

    #[test]
    fn an_ordinary_word_is_no_secret_whatever_holds_it() {
        for value in
            ["postgres", "development", "Password", "sentencepiece", "not-needed", "DISABLED", "https://a.test/token"]
        {
            assert!(!could_be_secret(value), "{value}");
        }
        for value in ["hunter2!x", "correct-horse-battery", "kwzpqmxbtrvhnlcd", "aBcDeFgHiJ", "DECOY0123456789"] {
            assert!(could_be_secret(value), "{value}");
        }
    }

    #[test]
    fn what_is_said_about_a_secret_is_none() {
        let said = [
            ("API_KEY_HEADER", "X-Api-Key"),
            ("KEY_PATH", "keys/dev.pem"),
            ("TOKENIZER_MODEL", "text-embedding-3-small"),
        ];
        assert!(
            !said.iter().any(|(name, value)| is_secret(name, value)) && is_secret("KEY_FILE", "aB3dE5gH7jK9mN1pQ3")
        );
    }

    #[test]
    fn a_files_values_are_found_however_they_are_written() {
        let text = "export A=\"b c\" # note\nD = e== # note\n//r.test/:_authToken=f\n  \"g\": \"h\",\nmachine m password i\nMIIEvQ1BaDA7Bg9q3kiG9w0B==";
        let expected = [
            ("A", "b c"),
            ("D", "e=="),
            ("_authToken", "f"),
            ("g", "h"),
            ("password", "i"),
            ("secret", "MIIEvQ1BaDA7Bg9q3kiG9w0B=="),
        ];
        assert_eq!(in_file(text).collect::<Vec<_>>(), expected);
    }
}
