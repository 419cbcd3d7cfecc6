//! One word of a command, and how much of it is known before the shell runs.

use pairls_os::paths::{IGNORES_CASE, as_meant, has_drive, slashed};
use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};

const MAX_MATCHES: usize = 10_000;

#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Word {
    pub(super) source: String,
    /// Without its quotes.
    pub(super) text: String,
    /// Whether it has a variable, a substitution or anything else that makes it other than its text.
    pub(super) is_dynamic: bool,
    /// The pattern, if it has a wildcard outside quotes.
    pub(super) glob: Option<String>,
    /// Whether its text starts with what stands for the home folder.
    starts_at_home: bool,
}

impl Word {
    pub(super) fn new(source: &str) -> Self {
        let text = match shlex::split(source).as_deref() {
            Some([only]) => only.clone(),
            _ => source.to_owned(),
        };
        let starts_at_home = (source.starts_with('~') || source.trim_start_matches('"').starts_with('$'))
            && ["~", "$HOME", "${HOME}"].contains(&text.split('/').next().unwrap_or_default());
        let pattern = pattern(source).filter(|_| starts_at_home || !source.starts_with('~'));
        let is_glob = |pattern: &String| *pattern != Pattern::escape(&text) && Pattern::new(pattern).is_ok();
        Self {
            is_dynamic: pattern.is_none(),
            glob: pattern.filter(is_glob),
            source: source.to_owned(),
            text,
            starts_at_home,
        }
    }

    fn base_name(&self) -> &str {
        self.text.rsplit(std::path::is_separator).next().unwrap_or_default()
    }

    /// The usual name of the program that it would start. On Windows, `GIT.exe` starts git.
    pub(super) fn program(&self) -> String {
        let name = if IGNORES_CASE { self.base_name().to_lowercase() } else { self.base_name().to_owned() };
        name.strip_suffix(std::env::consts::EXE_SUFFIX).unwrap_or(&name).to_owned()
    }

    /// The variable that `NAME=value` sets, if the value is known.
    pub(super) fn assigned(&self) -> Option<&str> {
        self.text.split_once('=').map(|(name, _)| name).filter(|_| !self.is_dynamic)
    }

    pub(super) fn path(&self, home: &Path) -> PathBuf {
        match self.text.split_once('/') {
            _ if !self.starts_at_home => as_meant(self.text.as_ref(), &[]).into(),
            Some((_, rest)) => home.join(rest.trim_start_matches('/')),
            None => home.to_owned(),
        }
    }

    /// The arguments that a program gets for it, or `None` if they cannot be known.
    pub(super) fn expand(&self, directory: &Path, home: &Path) -> Option<Vec<String>> {
        let itself = self.path(home);
        // Git Bash has several ways to write a drive, and to match names below it.
        if self.glob.is_some() && !self.starts_at_home && (has_drive(&itself) || slashed(&itself) != self.text) {
            return None;
        }
        let itself = itself.into_os_string().into_string().ok().filter(|_| !self.is_dynamic)?;
        let Some(glob) = &self.glob else { return Some(vec![itself]) };
        let mut found = vec![match glob.chars().next() {
            Some('~') if self.starts_at_home => home.to_owned(),
            Some('/') => "/".into(),
            _ => PathBuf::new(),
        }];
        for name in glob.split('/').skip(self.starts_at_home.into()).filter(|name| !name.is_empty()) {
            let pattern = Pattern::new(name).ok()?;
            found = found.iter().flat_map(|folder| matches(directory, folder, &pattern)).take(MAX_MATCHES).collect();
            if found.len() == MAX_MATCHES {
                return None;
            }
        }
        found.sort();
        let found: Vec<_> =
            found.into_iter().map(|path| path.into_os_string().into_string().ok()).collect::<Option<_>>()?;
        Some(if found.is_empty() { vec![itself] } else { found })
    }
}

/// The words as one line, with the program's folder left out, and again with the program under its usual name.
pub(super) fn bare_lines(words: &[Word]) -> Vec<String> {
    let Some((first, rest)) = words.split_first() else { return Vec::new() };
    let rest: String = rest.iter().flat_map(|word| [" ", &word.text]).collect();
    let mut lines = vec![format!("{}{rest}", first.base_name()), first.program() + &rest];
    lines.dedup();
    lines
}

fn matches(directory: &Path, folder: &Path, pattern: &Pattern) -> Vec<PathBuf> {
    if [".", ".."].contains(&pattern.as_str()) {
        return vec![folder.join(pattern.as_str())];
    }
    let options = MatchOptions { require_literal_leading_dot: true, ..MatchOptions::new() };
    let names = directory.join(folder).read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name());
    names.filter(|name| pattern.matches_with(&name.to_string_lossy(), options)).map(|name| folder.join(name)).collect()
}

/// The word as a glob, with what is quoted escaped. `None` if the shell would do more to it than match files.
fn pattern(source: &str) -> Option<String> {
    let (mut chars, mut quote, mut pattern) = (source.chars().peekable(), None, String::new());
    let mut in_braces = false;
    while let Some(char) = chars.next() {
        let next = chars.peek().copied();
        let expands = |next: char| next.is_alphanumeric() || "_{([@*#?!$-\\".contains(next);
        let literal = match (quote, char) {
            (None, '\'' | '"') => {
                quote = Some(char);
                continue;
            }
            (Some(open), _) if open == char => {
                quote = None;
                continue;
            }
            (Some('\''), _) => char,
            (_, '\\') if next == Some('\n') => return None,
            (Some(_), '\\') if next.is_none_or(|next| !"$`\"\\".contains(next)) => char,
            (_, '\\') => chars.next()?,
            (_, '`') => return None,
            (Some(_), '$') if next == Some('\\') && chars.clone().nth(1) != Some('\n') => char,
            (_, '$') if next.is_some_and(|next| expands(next) || (quote.is_none() && "'\"".contains(next))) => {
                return None;
            }
            (Some(_), _) => char,
            (None, '[') if next.is_some_and(|next| "^[:".contains(next)) => return None,
            (None, '*') if next == Some('*') => continue,
            (None, '*' | '?' | '[' | ']') => {
                pattern.push(char);
                continue;
            }
            (None, ',') if in_braces => return None,
            (None, '.') if in_braces && next == Some('.') => return None,
            (None, '{' | '}') => {
                in_braces = char == '{' || (in_braces && chars.clone().any(|later| later == '}'));
                char
            }
            (None, ';' | '&' | '|' | '<' | '>' | '(' | ')' | ' ' | '\t' | '\n') => return None,
            (None, _) => char,
        };
        pattern.push_str(&Pattern::escape(literal.encode_utf8(&mut [0; 4])));
    }
    quote.is_none().then_some(pattern)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_is_known_only_if_the_shell_leaves_it_alone() {
        for source in ["$a", "\"$a\"", "`a`", "a{b,c}", "{1..3}", "$'\\x41'", "~root", "$(a)", "a\\\nb", "[^a]", "'a"] {
            assert!(Word::new(source).is_dynamic, "{source}");
        }
        for (source, text) in
            [("'$a'", "$a"), ("\"a$\"", "a$"), ("\\$a", "$a"), ("@{1}", "@{1}"), ("\"a\\|b\"", "a\\|b")]
        {
            assert_eq!(Word::new(source), Word { source: source.into(), text: text.into(), ..Word::default() });
        }
    }

    #[test]
    fn globs_expand_as_in_bash() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join("sub")).unwrap();
        [".env", "a.rs", "-x", "sub/b.rs"]
            .iter()
            .for_each(|name| std::fs::write(folder.path().join(name), "").unwrap());
        for source in ["*", ".e*", "'*'", "**/*.rs", "sub/../?.rs", "none*", "[a].rs", "\"sub\"/*", "~/*.rs", "'~'/a"] {
            let mut bash = std::process::Command::new("bash");
            bash.args(["-c", &format!("printf '%s\\n' {source}")]).current_dir(&folder);
            let printed = bash.env("HOME", folder.path()).env("LC_ALL", "C").output().unwrap().stdout;
            let expanded = Word::new(source).expand(folder.path(), folder.path()).unwrap();
            assert_eq!(expanded.join("\n") + "\n", String::from_utf8(printed).unwrap(), "{source}");
        }
    }
}
