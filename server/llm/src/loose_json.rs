//! JSON as models write it. A slip of form is forgiven, but nothing is guessed, and what was cut is never completed.

use jsonc_parser::ParseOptions;
use serde_json::{Value, error::Category};

const MAX_DEPTH: usize = 128;

#[derive(Debug, PartialEq)]
pub(crate) enum Fault {
    Cut,
    Malformed(String),
}

/// A text that is one value. It may be fenced, follow an empty object, be given twice, or have a brace too many.
pub(crate) fn whole(text: &str) -> Result<Value, Fault> {
    let error = match serde_json::from_str(text) {
        Ok(value) => return Ok(value),
        Err(error) if error.classify() == Category::Eof => return Err(Fault::Cut),
        Err(error) => error,
    };
    let mut rest = unfenced(text.trim());
    let mut found = None;
    while !rest.is_empty() {
        let (value, after) = first(rest)?;
        let is_placeholder = |value: &Value| value.as_object().is_some_and(serde_json::Map::is_empty);
        match &found {
            Some(known) if *known == value || is_placeholder(&value) => {}
            Some(known) if !is_placeholder(known) => return Err(Fault::Malformed(error.to_string())),
            _ => found = Some(value),
        }
        rest = after.trim_start();
        if rest.chars().all(|char| char == '}' || char.is_whitespace()) {
            break;
        }
    }
    found.ok_or_else(|| Fault::Malformed(error.to_string()))
}

pub(crate) fn unfenced(text: &str) -> &str {
    let inside = text.strip_prefix("```").and_then(|text| text.strip_suffix("```"));
    inside
        .map_or(text, |inside| inside.trim_start_matches(|char: char| char.is_ascii_alphabetic() || char == '_').trim())
}

/// The object, list or Python keyword arguments in brackets that a text starts with, and the text after it.
pub(crate) fn first(text: &str) -> Result<(Value, &str), Fault> {
    if !text.starts_with(['{', '[', '(']) {
        return Err(Fault::Malformed("expected an object".to_owned()));
    }
    let (mut json, mut depth, mut rest) = (String::new(), 0_usize, text);
    loop {
        let char = rest.chars().next().ok_or(Fault::Cut)?;
        let length = match char {
            '"' | '\'' => copy_string(rest, char, &mut json)?,
            'A'..='Z' | 'a'..='z' | '_' => copy_word(rest, &mut json),
            _ => {
                json.push(match char {
                    '(' => '{',
                    ')' => '}',
                    '=' => ':',
                    other => other,
                });
                char.len_utf8()
            }
        };
        rest = &rest[length..];
        match char {
            '{' | '[' | '(' if depth == MAX_DEPTH => {
                return Err(Fault::Malformed("it is nested too deeply".to_owned()));
            }
            '{' | '[' | '(' => depth += 1,
            '}' | ']' | ')' if depth == 1 => return Ok((parse(&json)?, rest)),
            '}' | ']' | ')' => depth -= 1,
            _ => {}
        }
    }
}

/// Returns how many bytes it took. Line ends and tabs that stand in it as they are get their escapes.
fn copy_string(text: &str, quote: char, json: &mut String) -> Result<usize, Fault> {
    json.push('"');
    let mut chars = text.char_indices().skip(1);
    loop {
        match chars.next().ok_or(Fault::Cut)? {
            (at, char) if char == quote => {
                json.push('"');
                return Ok(at + 1);
            }
            (_, '\\') => match chars.next().ok_or(Fault::Cut)?.1 {
                '\'' => json.push('\''),
                escaped if "\"\\/bfnrtu".contains(escaped) => json.extend(['\\', escaped]),
                other => return Err(Fault::Malformed(format!("`\\{other}` is no escape; write a backslash as two"))),
            },
            (_, '"') => json.push_str("\\\""),
            (_, control @ ..' ') => json.push_str(&format!("\\u{:04x}", u32::from(control))),
            (_, char) => json.push(char),
        }
    }
}

fn copy_word(text: &str, json: &mut String) -> usize {
    let length = text.find(|char: char| !char.is_ascii_alphanumeric() && char != '_').unwrap_or(text.len());
    json.push_str(match &text[..length] {
        "True" => "true",
        "False" => "false",
        "None" => "null",
        word => word,
    });
    length
}

fn parse(json: &str) -> Result<Value, Fault> {
    // A missing comma is more often a quote that was not escaped.
    let options = ParseOptions { allow_missing_commas: false, ..ParseOptions::default() };
    jsonc_parser::parse_to_serde_value(json, &options).map_err(|error| Fault::Malformed(error.to_string()))
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use serde_json::json;

    use super::*;

    const SLOPPY: [&str; 8] = [
        "{\"text\": \"it's\n\\\"é\\\"\", \"all\": true}",
        r#"{"text": "it\'s\n\"é\"", "all": true,}"#,
        r#"{'text': 'it\'s\n"é"', 'all': True}"#,
        r#"{text: "it's\n\"é\"", all: true}"#,
        r#"(text="it's\n\"é\"", all=True)"#,
        r#"{}{"text": "it's\n\"é\"", "all": true}"#,
        r#"{"text": "it's\n\"é\"", "all": true}}"#,
        "```json\n{\"text\": \"it's\\n\\\"é\\\"\", \"all\": true}\n```",
    ];

    #[test]
    fn slips_of_form_are_forgiven() {
        for text in SLOPPY {
            assert_eq!(whole(text), Ok(json!({ "text": "it's\n\"é\"", "all": true })), "{text}");
        }
        assert_eq!(whole(r#"{"a": 1} {"a": 1}"#), Ok(json!({ "a": 1 })));
    }

    #[test]
    fn nothing_is_guessed() {
        for text in [r#"{"a": 1}{"a": 2}"#, r#"{"a": "x"}, "b": 2}"#, r#"{"a": "C:\new\dir"}"#, r#"{"a": "x" "b": 1}"#]
        {
            assert!(matches!(whole(text), Err(Fault::Malformed(_))), "{text}");
        }
        assert!(whole(&"[".repeat(100_000)).is_err());
        assert!(whole(&format!("{}1,{}", "[".repeat(100_000), "]".repeat(100_000))).is_err());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn what_was_cut_is_never_completed(text in prop::sample::select(&SLOPPY), cut: prop::sample::Index) {
            let end = text.rfind("rue").unwrap() + 4;
            let start = &text[..text.floor_char_boundary(cut.index(end))];
            prop_assert!(whole(start).is_err() || start == "{}", "{start}");
        }
    }
}
