//! The terms that text is indexed and searched by.
//!
//! `parseHTTPHeaders` gives `pars`, `http` and `head`, and also the whole as one term, which `parse_http_header` shares.

/// Longer runs of letters are data.
const MAX_IDENTIFIER_BYTES: usize = 80;

/// The runs of letters, digits and underscores.
pub(crate) fn identifiers(text: &str) -> impl Iterator<Item = &str> {
    text.split(|char: char| !(char.is_alphanumeric() || char == '_')).filter(|run| !run.is_empty())
}

/// Adds the terms of `text` to `terms`, each followed by a space.
pub(crate) fn add_terms(text: &str, terms: &mut String) {
    for identifier in identifiers(text) {
        if identifier.is_ascii() {
            add_identifier(identifier, terms);
        } else {
            identifier.split(is_unspaced).for_each(|spaced| add_identifier(spaced, terms));
            identifier.chars().filter(|char| is_unspaced(*char)).for_each(|char| terms.extend([char, ' ']));
        }
    }
}

pub(crate) fn terms(text: &str) -> Vec<String> {
    let mut terms = String::new();
    add_terms(text, &mut terms);
    terms.split_terminator(' ').map(str::to_owned).collect()
}

/// The terms of an identifier's parts, without that of the whole.
pub(crate) fn part_terms(text: &str) -> Vec<String> {
    identifiers(text).flat_map(parts).flat_map(terms).collect()
}

pub(crate) fn add_part_terms(text: &str, terms: &mut String) {
    identifiers(text).flat_map(parts).for_each(|part| add_terms(part, terms));
}

pub(crate) fn is_compound(identifier: &str) -> bool {
    parts(identifier).nth(1).is_some()
}

/// Thai, Chinese and Japanese put no spaces between words, so each of their characters is a term.
fn is_unspaced(char: char) -> bool {
    matches!(char, '\u{E00}'..='\u{E7F}' | '\u{3040}'..='\u{9FFF}' | '\u{F900}'..='\u{FAFF}' | '\u{20000}'..='\u{2FFFF}')
}

fn add_identifier(identifier: &str, terms: &mut String) {
    if identifier.len() > MAX_IDENTIFIER_BYTES {
        return;
    }
    // A port or a status code is worth finding; tables of hexadecimal constants would fill the index.
    if identifier.starts_with(|char: char| char.is_ascii_digit()) {
        if (3..=8).contains(&identifier.len()) && identifier.bytes().all(|byte| byte.is_ascii_digit()) {
            terms.extend([identifier, " "]);
        }
        return;
    }
    let mut count = 0;
    for part in parts(identifier) {
        count += 1;
        if part.len() > 1 && !part.as_bytes()[0].is_ascii_digit() {
            add_stem([part], terms);
        }
    }
    if count > 1 {
        add_stem(identifier.split('_'), terms);
    }
}

/// Splits at underscores, digits and changes of case.
fn parts(identifier: &str) -> impl Iterator<Item = &str> {
    let mut rest = identifier;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches('_');
        let bytes = Some(rest.as_bytes()).filter(|bytes| !bytes.is_empty())?;
        let starts_part = |&at: &usize| {
            let (before, here) = (bytes[at - 1], bytes[at]);
            let ends_capitals = || bytes.get(at + 1).is_some_and(u8::is_ascii_lowercase);
            here == b'_'
                || here.is_ascii_digit() != before.is_ascii_digit()
                || (here.is_ascii_uppercase() && (before.is_ascii_lowercase() || ends_capitals()))
        };
        let part;
        (part, rest) = rest.split_at((1..bytes.len()).find(starts_part).unwrap_or(bytes.len()));
        Some(part)
    })
}

/// Joins pieces in lower case, and cuts the commonest English endings. A full stemmer would cost as much as parsing.
fn add_stem<'a>(pieces: impl IntoIterator<Item = &'a str>, terms: &mut String) {
    let start = terms.len();
    pieces.into_iter().for_each(|piece| terms.push_str(piece));
    if terms[start..].is_ascii() {
        terms[start..].make_ascii_lowercase();
    } else {
        let lower = terms[start..].to_lowercase();
        terms.replace_range(start.., &lower);
    }
    let cut = |terms: &mut String, ending: &str, least_left: usize| {
        let is_cut = terms.len() >= start + least_left + ending.len() && terms.ends_with(ending);
        is_cut.then(|| terms.truncate(terms.len() - ending.len())).is_some()
    };
    if cut(terms, "ies", 3) {
        terms.push('y');
    } else if !terms.ends_with("ss") {
        cut(terms, "s", 3);
    }
    let _ = cut(terms, "ing", 4)
        || cut(terms, "ion", 4)
        || cut(terms, "ed", 4)
        || cut(terms, "er", 4)
        || cut(terms, "or", 4);
    cut(terms, "e", 4);
    cut(terms, "at", 4);
    terms.push(' ');
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(text: &str, expected: &str) {
        assert_eq!(terms(text).join(" "), expected);
    }

    #[test]
    fn identifiers_are_split_and_also_kept_whole() {
        check("parseHTTPHeaders", "pars http head parsehttphead");
        check("__parse_http_header(x)", "pars http head parsehttphead");
        check("E108 utf8 0xdeadbeef 8080 12", "e108 utf utf8 8080");
    }

    #[test]
    fn forms_of_a_word_agree() {
        check("migrate migrations migrated migrating", "migr migr migr migr");
        check("queries query classes class", "query query class class");
    }

    #[test]
    fn any_script_gives_terms() {
        check("Größe ÉTÉ 计算total", "größ été total 计 算");
    }
}
