//! Files that people write for an agent: where they are, and how their text and front matter are read.

use std::{
    fs,
    path::{Path, PathBuf},
};

use pairls_text::{Decoded, with_lf};
use serde::{Deserialize, de::DeserializeOwned};

use crate::{Locations, Problem, Scope};

pub const MAX_BYTES: usize = 256 * 1024;
const MAX_FILES: usize = 2_000;
const LIMITS: [&str; 5] = ["tools", "allowed-tools", "disallowedTools", "permission", "permissions"];
const MAX_NAME_CHARS: usize = 64;
/// People write these as prose or as globs, with colons and stars that YAML would want quoted.
const PLAIN_FIELDS: [&str; 5] = ["description", "when_to_use", "argument-hint", "globs", "applyTo"];

/// Where pairls and other agents keep such files. Ours is the last.
pub fn homes(locations: &Locations, scope: Scope) -> Vec<PathBuf> {
    let (home, config) = (locations.home(), &locations.folders.config);
    let users = vec![
        config.with_file_name("opencode"),
        home.join(".agents"),
        home.join(".claude"),
        home.join(".ragent"),
        config.with_file_name("ragent"),
        config.clone(),
    ];
    if scope == Scope::User {
        return users;
    }
    let in_folder =
        |folder: &Path| [".opencode", ".agents", ".claude", ".ragent", ".pairls"].map(|name| folder.join(name));
    down_to(&locations.project).flat_map(in_folder).filter(|folder| !users.contains(folder)).collect()
}

/// The top of the repository that a project is in, or else the project itself.
pub fn repository(project: &Path) -> &Path {
    project.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(project)
}

/// The folders from that one down to the project's.
pub fn down_to(project: &Path) -> impl Iterator<Item = &Path> {
    let top = repository(project);
    project.ancestors().take_while(|folder| folder.starts_with(top)).collect::<Vec<_>>().into_iter().rev()
}

/// By name, down to a depth, less what is hidden.
pub fn files_in(folder: &Path, depth: usize) -> Vec<PathBuf> {
    let (mut files, mut folders, mut left) = (Vec::new(), vec![(folder.to_owned(), depth)], MAX_FILES);
    while let Some((folder, depth)) = folders.pop() {
        let entries = folder.read_dir().into_iter().flatten().flatten().take(left);
        for entry in entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b".")) {
            left -= 1;
            match entry.path() {
                path if !path.is_dir() => files.push(path),
                path if depth > 1 => folders.push((path, depth - 1)),
                _ => {}
            }
        }
    }
    files.sort();
    files
}

pub fn has_extension(file: &Path, extensions: &[&str]) -> bool {
    file.extension().is_some_and(|own| extensions.iter().any(|extension| own.eq_ignore_ascii_case(extension)))
}

pub fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// A clone's link must not bring a file from elsewhere into a prompt. Only a file from above the project may lead there.
pub fn ensure_inside(project: &Path, scope: Scope, file: &Path) -> Result<(), Problem> {
    let target = file.canonicalize().map_err(|error| Problem::in_file(file, error))?;
    let bound = project.ancestors().find(|folder| file.starts_with(folder) && folder.starts_with(repository(project)));
    match scope {
        Scope::Project if !target.starts_with(bound.unwrap_or(project)) => {
            Err(Problem::in_file(file, "it leads out of the project"))
        }
        Scope::Project if target.extension() != file.extension() => {
            Err(Problem::in_file(file, "it leads to another kind of file"))
        }
        _ => Ok(()),
    }
}

/// In any encoding, with `\n` ending its lines.
pub fn read(file: &Path) -> Result<String, Problem> {
    let found = file.metadata().map_err(|error| Problem::in_file(file, error))?;
    if !found.is_file() || found.len() > MAX_BYTES as u64 {
        return Err(Problem::in_file(file, "it must be a regular file of at most 256 KiB"));
    }
    let bytes = fs::read(file).map_err(|error| Problem::in_file(file, error))?;
    Decoded::new(&bytes)
        .map(|decoded| with_lf(&decoded.text))
        .ok_or_else(|| Problem::in_file(file, "it is a binary file"))
}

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
    let parsed = serde_saphyr::from_str::<Option<Fields>>(&with_prose_quoted(text));
    parsed.map(Option::unwrap_or_default).map_err(|error| {
        let message = error.without_snippet().to_string();
        let message = message.rsplit_once(" at line ").map_or(&*message, |(before, _)| before);
        let position = error.location().map(|place| (place.line() as usize, place.column() as usize));
        Problem { position, ..Problem::in_file(file, message) }
    })
}

fn with_prose_quoted(yaml: &str) -> String {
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
        let more = std::iter::from_fn(|| lines.next_if(|next| next.starts_with([' ', '\t'])));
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

/// A name as one word that can follow a slash.
pub fn as_name(file: &Path, name: &str) -> Result<String, Problem> {
    let words: Vec<_> = name
        .split(|char: char| !char.is_alphanumeric() && !"-_:".contains(char))
        .filter(|word| !word.is_empty())
        .collect();
    let name = words.join("-");
    let is_usable = (1..=MAX_NAME_CHARS).contains(&name.chars().count());
    is_usable.then_some(name).ok_or_else(|| Problem::in_file(file, "a name needs 1 to 64 letters or digits"))
}

#[cfg(test)]
mod tests {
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
    fn a_fault_has_its_line() {
        check("\n---\ndescription: a\n", "a.md:2:1: the front matter has no closing");
        check("---\ndescription: a: b\n  c\ntools: 7\n---\n", "a.md:4:");
        check("---\ndescription: a\ndescription: b\n---\n", "a.md:3:");
    }
}
