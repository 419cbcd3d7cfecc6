//! Front matter as people write it, which is often not quite YAML.

use std::path::Path;

use serde::{
    Deserialize,
    de::{DeserializeOwned, IgnoredAny},
};

use crate::Problem;

const LIMITS: [&str; 7] =
    ["tools", "allowed-tools", "disallowedTools", "denied_tools", "permission", "permissions", "read_only"];
/// People write these as prose or as globs, with colons and stars that YAML would want quoted.
const PLAIN_FIELDS: [&str; 5] = ["description", "when_to_use", "argument-hint", "globs", "applyTo"];
/// With the two lists above, these end a text that goes on without indentation.
const OTHER_FIELDS: &str = "name model color agent mode prompt paths alwaysApply triggers context context_files arguments \
                            permissionMode delegates_to disable disabled disable-model-invocation user-invocable hooks \
                            skills memory temperature license version metadata";

/// The fields between two lines of `---`, if only comments come before them, and the text after them.
pub fn front_matter(file: &Path, text: &str) -> Result<(String, String), Problem> {
    let mut rest = text.trim_start();
    while let Some((_, after)) = rest.strip_prefix("<!--").and_then(|comment| comment.split_once("-->")) {
        rest = after.trim_start();
    }
    let mut lines = pairls_text::lines(text).skip_while(|line| line.end() <= text.len() - rest.len());
    let Some(first) = lines.next().filter(|line| line.content.trim() == "---") else {
        // Going on without them would drop a limit.
        let is_limit =
            |line: &str| LIMITS.iter().any(|field| line.strip_prefix(field).is_some_and(|rest| rest.starts_with(':')));
        let fields = text.split("\n---").nth(1).filter(|_| !text.contains("```") && text.matches("\n---").count() > 1);
        if fields.is_some_and(|fields| fields.lines().any(is_limit)) {
            return Err(at(file, 1, 1, "the front matter must come first, or its limits would not hold"));
        }
        return Ok((String::new(), text.trim().to_owned()));
    };
    let line = pairls_text::line_number(text, first.start);
    let unclosed = || at(file, line, 1, "the front matter has no closing `---`");
    let last = lines.find(|line| line.content.trim_end() == "---").ok_or_else(unclosed)?;
    // The blank lines keep the numbers of the others.
    Ok(("\n".repeat(line) + &text[first.end()..last.start], text[last.end()..].trim().to_owned()))
}

pub fn at(file: &Path, line: usize, column: usize, message: impl ToString) -> Problem {
    Problem { position: Some((line, column)), ..Problem::in_file(file, message.to_string()) }
}

pub fn yaml<Fields: DeserializeOwned + Default>(file: &Path, text: &str) -> Result<Fields, Problem> {
    let strict = with_prose_quoted(text, |next| next.starts_with([' ', '\t']));
    let loose = || with_prose_quoted(&with_odd_values_quoted(text), |next| !starts_a_field(next));
    let readable = if is_yaml(&strict) { None } else { Some(loose()).filter(|loose| is_yaml(loose)) };
    let parsed = serde_saphyr::from_str::<Option<Fields>>(&readable.unwrap_or(strict));
    parsed.map(Option::unwrap_or_default).map_err(|error| {
        let message = error.without_snippet().to_string();
        let message = message.rsplit_once(" at line ").map_or(&*message, |(before, _)| before);
        let position = error.location().map(|place| (place.line() as usize, place.column() as usize));
        Problem { position, ..Problem::in_file(file, message) }
    })
}

fn is_yaml(text: &str) -> bool {
    serde_saphyr::from_str::<Option<IgnoredAny>>(text).is_ok()
}

/// A misspelled limit counts too, so that it is reported and not swallowed.
fn starts_a_field(line: &str) -> bool {
    line.split_once(':').is_some_and(|(name, _)| {
        OTHER_FIELDS.split(' ').chain(PLAIN_FIELDS).any(|known| known == name)
            || (!name.contains([' ', '\t']) && crate::nearest(name, LIMITS).is_some())
    })
}

/// Quotes each value that is no YAML by itself, such as `*` or `"a" b`, and indents with spaces in place of tabs.
fn with_odd_values_quoted(yaml: &str) -> String {
    let mended = |line: &str| match line.split_once(':').map(|(field, value)| (field, value.trim())) {
        _ if line.starts_with('\t') => format!("  {}\n", line.replacen('\t', "", 1).replace('\t', "  ")),
        Some((field, value)) if starts_a_field(line) && !is_yaml(line) && !value.starts_with(['[', '{']) => {
            let is_prose = PLAIN_FIELDS.contains(&field) && !value.starts_with(['"', '\'']);
            if is_prose { format!("{line}\n") } else { format!("{field}: {}\n", serde_json::Value::from(value)) }
        }
        _ => format!("{line}\n"),
    };
    yaml.lines().map(mended).collect()
}

fn with_prose_quoted(yaml: &str, goes_on: fn(&str) -> bool) -> String {
    let (mut lines, mut quoted) = (yaml.lines().peekable(), String::new());
    while let Some(line) = lines.next() {
        let is_plain = |&(field, value): &(&str, &str)| {
            let is_list = value.starts_with('[') && field == "globs";
            PLAIN_FIELDS.contains(&field) && !is_list && value.starts_with(|first| !"\"'|>".contains(first))
        };
        let Some((field, value)) = line.split_once(':').map(|(field, value)| (field, value.trim())).filter(is_plain)
        else {
            quoted.extend([line, "\n"]);
            continue;
        };
        let more = std::iter::from_fn(|| lines.next_if(|next| goes_on(next)));
        let parts: Vec<_> = [value].into_iter().chain(more.map(str::trim)).collect();
        quoted +=
            &format!("{field}: {}{}", serde_json::Value::from(parts.join(" ").trim_end()), "\n".repeat(parts.len()));
    }
    quoted
}

/// A list, or the same on one line with commas.
#[derive(Debug, Clone)]
pub enum List {
    Items(Vec<String>),
    Line(String),
}

// An untagged enum would read the items before it knew them for text, and YAML would take `y` or `no` for a truth.
impl<'de> Deserialize<'de> for List {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ListVisitor)
    }
}

struct ListVisitor;

impl<'de> serde::de::Visitor<'de> for ListVisitor {
    type Value = List;

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("a list of names")
    }

    fn visit_str<E>(self, line: &str) -> Result<List, E> {
        Ok(List::Line(line.to_owned()))
    }

    fn visit_seq<Items: serde::de::SeqAccess<'de>>(self, items: Items) -> Result<List, Items::Error> {
        Vec::deserialize(serde::de::value::SeqAccessDeserializer::new(items)).map(List::Items)
    }
}

impl List {
    /// A comma within brackets of any kind divides nothing.
    pub fn items(self) -> Vec<String> {
        let line = match self {
            Self::Items(items) => return items,
            Self::Line(line) => line,
        };
        let mut depth = 0;
        let divides = |char| {
            depth += i32::from("({".contains(char)) - i32::from(")}".contains(char));
            char == ',' && depth == 0
        };
        line.split(divides).map(str::trim).filter(|item| !item.is_empty()).map(str::to_owned).collect()
    }
}

#[cfg(test)]
mod tests {
    use pairls_text::with_lf;

    use super::*;

    #[derive(Debug, Default, Deserialize)]
    #[serde(default)]
    struct Fields {
        description: String,
        tools: Option<List>,
    }

    #[track_caller]
    fn check(text: &str, expected: &str) {
        let file = Path::new("a.md");
        let read =
            front_matter(file, &with_lf(text)).and_then(|(fields, body)| Ok((yaml::<Fields>(file, &fields)?, body)));
        let shown = match read {
            Ok((fields, body)) => {
                format!("{}|{}|{body}", fields.description, fields.tools.map(List::items).unwrap_or_default().join("+"))
            }
            Err(problem) => problem.to_string(),
        };
        assert!(shown.starts_with(expected), "{shown}");
    }

    #[test]
    fn front_matter_reads_as_people_type_it() {
        check("Just text.\n---\n", "||Just text.\n---");
        check("---\n---\nBody", "||Body");
        check(
            "\r\n--- \r\ndescription: Use when: a #b\r\n  and c\r\ntools: Read, Bash(a, b)\r\n---\r\nBody",
            "Use when: a #b and c|Read+Bash(a, b)|Body",
        );
        check("---\ndescription: >-\n  a\n  b\ntools: [x, y]\n---\n", "a b|x+y|");
    }

    #[test]
    fn what_is_not_quite_yaml_is_read_as_it_was_meant() {
        check(
            "---\ndescription: Sorts:\n\n<example>\nuser: tidy\n</example>\ntools: a\n---\n",
            "Sorts:  <example> user: tidy </example>|a|",
        );
        check("---\ndescription: \"Fast\" sorting\ntools: *\n---\n", "\"Fast\" sorting|*|");
        check("---\ntools: Bash(git commit: *), Read\n---\n", "|Bash(git commit: *)+Read|");
        check("---\ntools:\n\t- a\n\t- b\n---\n", "|a+b|");
        check("---\ntools: [a\n---\n", "a.md:");
    }

    #[test]
    fn a_fault_has_its_line() {
        check("\n---\ndescription: a\n", "a.md:2:1: the front matter has no closing");
        check("---\ndescription: a: b\n  c\ntools: 7\n---\n", "a.md:4:");
        check("---\ndescription: a\ndescription: b\n---\n", "a.md:3:");
    }
}
