//! Characters that look alike, and that models and keyboards swap without meaning to.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

use crate::diff::changed_runs;

fn plain(character: char) -> char {
    match character {
        '\u{2018}'..='\u{201B}' => '\'',
        '\u{201C}'..='\u{201F}' => '"',
        '\u{2010}'..='\u{2015}' | '\u{2212}' => '-',
        '\u{A0}' | '\u{2002}'..='\u{200A}' | '\u{202F}' => ' ',
        other => other,
    }
}

/// A line without its outer blanks, with one plain character for each typographic one.
pub(crate) fn loose_key(line: &str) -> String {
    line.trim().chars().map(plain).collect()
}

/// With each letter and its accents as one character. macOS often stores names with the two apart.
pub fn composed(text: &str) -> Cow<'_, str> {
    if text.is_ascii() { text.into() } else { text.nfc().collect() }
}

/// Composed, and with each accent apart from its letter.
pub fn unicode_forms(text: &str) -> [String; 2] {
    [text.nfc().collect(), text.nfd().collect()]
}

/// The same for two names that a reader cannot tell apart.
pub fn name_key(name: &str) -> String {
    name.nfc().map(plain).collect()
}

/// The `new` lines as one text. Whatever they keep of the `quoted` lines is written as in those that were `found`.
pub(crate) fn as_in_file(quoted: &[&str], found: &[&str], new: &[&str]) -> String {
    let restored = |(quoted, found): (&&str, &&str)| match loose_key(quoted) == loose_key(found) {
        true => quoted.replacen(quoted.trim(), found.trim(), 1),
        false => (*quoted).to_owned(),
    };
    let real = quoted.iter().zip(found).map(restored).collect::<Vec<_>>().join("\n");
    let (quoted, new) = (quoted.join("\n"), new.join("\n"));
    let (quoted_words, real_words, new_words) = (words(&quoted), words(&real), words(&new));
    if real == quoted || real_words.len() != quoted_words.len() {
        return new;
    }
    let (mut written, mut kept) = (Vec::new(), 0);
    for (from, to) in changed_runs(&quoted_words, &new_words) {
        written.extend(real_words[kept..from.start].iter().chain(&new_words[to]).copied());
        kept = from.end;
    }
    written.concat() + &real_words[kept..].concat()
}

/// `new`, with the typographic characters of `old` that it has only made plain. `None` if there are none, or if that is
/// all that it does, which is then meant.
pub fn with_typography_of(old: &str, new: &str) -> Option<String> {
    let (old, new) = (old.replace("\r\n", "\n"), new.replace("\r\n", "\n"));
    let flattened: String = old.chars().map(plain).collect();
    let [quoted, found, written] = [&flattened, &old, &new].map(|text| text.split('\n').collect::<Vec<_>>());
    Some(as_in_file(&quoted, &found, &written)).filter(|kept| *kept != new && *kept != old)
}

/// Runs of letters and digits, and each other character by itself.
fn words(text: &str) -> Vec<&str> {
    let pieces = text.split_inclusive(|character: char| !character.is_alphanumeric());
    let halves = pieces.map(|piece| piece.split_at(piece.find(|last: char| !last.is_alphanumeric()).unwrap_or(0)));
    halves.flat_map(<[&str; 2]>::from).filter(|word| !word.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rewrite_keeps_typography_unless_that_is_all_that_it_changes() {
        let old = "Prix\u{A0}: “dix” par jour\r\n";
        assert_eq!(with_typography_of(old, "Prix : \"dix\" par mois\n").unwrap(), "Prix\u{A0}: “dix” par mois\n");
        assert_eq!(with_typography_of(old, "Prix : \"dix\" par jour\n"), None);
        assert_eq!(with_typography_of(old, "Prix\u{A0}: «dix» par mois\n"), None);
    }
}
