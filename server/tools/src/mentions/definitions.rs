//! Finds definitions by the keywords that most languages start them with.

use std::{
    path::PathBuf,
    sync::LazyLock,
    time::{Duration, Instant},
};

use pairls_agent::{Context, Effect};
use regex::Regex;

const MAX_FILE_BYTES: u64 = 512 * 1024;
const MAX_SOURCE_LINES: usize = 120;
/// How long a search for named symbols, and a listing of all, may take. What is found by then is the answer.
const PATIENCE: [Duration; 2] = [Duration::from_secs(3), Duration::from_millis(300)];
const PROSE: &[&str] = &["md", "txt", "rst", "json", "lock", "log", "csv", "svg", "html"];

static DEFINITION: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let modifiers = concat!(
        r"(?:(?:pub(?:\([a-z]+\))?|export|default|async|unsafe|const|local|static|",
        "public|private|protected|internal|abstract|final|sealed|data|typedef) +)*"
    );
    let keywords =
        r"fn|def|fun|func(?: \([^)\n]*\))?|function|class|struct|enum|trait|interface|type|module|record|macro_rules!";
    Regex::new(&format!(
        r"(?m)^(?:[ \t]*{modifiers}(?:{keywords})|{modifiers}(?:const|static)) +(?:[[:word:]]+[.:])?([[:word:]]+)"
    ))
    .ok()
});

pub(super) struct Definition {
    pub(super) name: String,
    pub(super) path: PathBuf,
    /// From 1.
    pub(super) line: usize,
}

/// The definitions of `names`, or of everything.
pub(super) fn find(context: &Context, names: Option<&[&str]>) -> Vec<Definition> {
    let (workspace, policy) = (context.workspace(), context.policy());
    let deadline = Instant::now() + PATIENCE[usize::from(names.is_none())];
    let entries = workspace.roots().into_iter().flat_map(|root| workspace.walk(&root, None));
    let files = entries.take_while(|_| Instant::now() < deadline).filter(|entry| {
        entry.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.len() <= MAX_FILE_BYTES)
            && entry.path().extension().is_none_or(|extension| !PROSE.iter().any(|prose| extension == *prose))
            && policy.allows(&Effect::Read(entry.path().to_owned()))
    });
    let mut found = Vec::new();
    for file in files {
        let text = workspace.text(file.path()).ok().flatten().unwrap_or_default();
        let (mut line, mut counted) = (1, 0);
        for name in
            DEFINITION.iter().flat_map(|pattern| pattern.captures_iter(&text)).filter_map(|captures| captures.get(1))
        {
            line += text[std::mem::replace(&mut counted, name.start())..name.start()].matches('\n').count();
            if names.is_none_or(|names| names.contains(&name.as_str())) {
                found.push(Definition { name: name.as_str().to_owned(), path: file.path().to_owned(), line });
            }
        }
    }
    found
}

impl Definition {
    /// Its line, those indented below it, and the one that closes it.
    pub(super) fn source(&self, text: &str) -> String {
        let indent = |line: &str| line.len() - line.trim_start().len();
        let mut lines = text.lines().skip(self.line - 1).take(MAX_SOURCE_LINES);
        let Some(first) = lines.next() else { return String::new() };
        let is_within = |line: &&str| {
            let is_bracket = line.trim_start().starts_with(['}', ')', '{']) || ["end", "where"].contains(&line.trim());
            line.trim().is_empty() || indent(line) > indent(first) || (is_bracket && indent(line) == indent(first))
        };
        [first].into_iter().chain(lines.take_while(is_within)).collect::<Vec<_>>().join("\n").trim_end().to_owned()
    }
}
