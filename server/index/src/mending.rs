//! Blanks out what would lead a grammar astray. Offsets stay as they are.

use std::{borrow::Cow, ops::Range, sync::LazyLock};

use regex::Regex;

/// Languages, each with a pattern whose first group is blanked.
const PATTERNS: [(&str, &str); 4] = [
    // Groovy's grammar loses the rest of the file at `task name(type: T)`.
    ("gradle", r"(?m)^[ \t]*task \w+ *(\([^()\n]*\))"),
    ("cpp", r"\b(?:class|struct) ([A-Z][A-Z0-9]*_[A-Z0-9_]+) \w+(?: final)?\s*[:{]"),
    ("cpp", r"\b(Q_OBJECT|Q_GADGET|Q_INVOKABLE|Q_SLOTS|Q_SIGNALS:|Q_PROPERTY\([^()]*\))"),
    ("rust", r"\bstatic (ref) "),
];

static COMPILED: LazyLock<[Option<Regex>; 4]> = LazyLock::new(|| PATTERNS.map(|(_, pattern)| Regex::new(pattern).ok()));

const ITEM_STARTS: [&str; 15] = [
    "pub", "fn ", "async ", "impl", "struct ", "enum ", "trait ", "mod ", "use ", "static ", "const ", "type ", "#",
    "//", "if #[",
];

pub(crate) fn mended<'a>(language: &str, text: &'a str) -> Cow<'a, str> {
    let patterns = PATTERNS
        .iter()
        .zip(&*COMPILED)
        .filter(|((name, _), _)| *name == language)
        .filter_map(|(_, compiled)| compiled.as_ref());
    let mut blanks: Vec<_> = patterns
        .flat_map(|pattern| pattern.captures_iter(text))
        .filter_map(|found| Some(found.get(1)?.range()))
        .collect();
    if language == "rust" {
        blanks.extend(item_wrappers(text));
    }
    let mut text = Cow::Borrowed(text);
    for blank in blanks {
        let spaces: String = text[blank.clone()].bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }).collect();
        text.to_mut().replace_range(blank, &spaces);
    }
    text
}

/// The lines that open and close a macro call such as `cfg_net! { … }` whose body is ordinary items.
fn item_wrappers(text: &str) -> Vec<Range<usize>> {
    let lines: Vec<_> = pairls_text::lines(text).collect();
    let (mut open, mut blanks): (Vec<(usize, Range<usize>)>, _) = (Vec::new(), Vec::new());
    for (line, next) in lines.iter().zip(lines.iter().skip(1).map(|next| next.content.trim_start()).chain([""])) {
        let (code, range) = (line.content.trim(), line.start..line.content_end());
        let indent = line.content.len() - line.content.trim_start().len();
        let is_name = |name: &str| {
            name.chars().all(|char| char.is_alphanumeric() || "_:".contains(char)) && !name.contains("quote")
        };
        let is_branch =
            !open.is_empty() && code.ends_with('{') && (code.starts_with("if #[") || code.starts_with("} else"));
        if code.starts_with('}')
            && let Some((_, opening)) = open.pop_if(|(its_indent, _)| *its_indent == indent)
        {
            blanks.extend([opening, range.clone()]);
            open.extend(is_branch.then_some((indent, range)));
        } else if (is_branch && code.starts_with("if"))
            || (code.strip_suffix("! {").is_some_and(is_name)
                && ITEM_STARTS.iter().any(|start| next.starts_with(start)))
        {
            open.push((indent, range));
        }
    }
    blanks
}
