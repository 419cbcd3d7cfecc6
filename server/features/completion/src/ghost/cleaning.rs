//! Makes a model's reply fit the place: it repeats nothing, closes nothing twice, and breaks no syntax.

use pairls_index::Language;

use crate::{
    cursor::{Around, indentation, is_word},
    markers, syntax,
};

const MAX_LINES: usize = 12;
/// How many of the file's next lines a suggestion must not repeat.
const COMPARED_LINES: usize = 6;
/// How many ever shorter versions are parsed.
const MAX_ATTEMPTS: usize = 3;

/// Whether more of the reply could not change what is offered.
pub(super) fn is_enough(reply: &str, around: &Around) -> bool {
    let Some((whole_lines, _)) = reply.rsplit_once('\n') else { return false };
    let lines: Vec<_> = without_echo(whole_lines, around).split('\n').collect();
    let has_begun = lines.iter().any(|line| !line.trim().is_empty());
    has_begun && (is_within_line(around) || usable_lines(&lines, around) < lines.len())
}

/// What should stand from the cursor to the end of its line, if the reply offers anything.
pub(super) fn clean(reply: &str, is_cut: bool, around: &Around, language: Option<&Language>) -> Option<String> {
    let reply = reply.replace("\r\n", "\n");
    let whole = match markers::find(&reply) {
        Some(at) => &reply[..at],
        None if is_cut => reply.rsplit_once('\n')?.0,
        None => &reply,
    };
    let lines: Vec<_> = without_echo(whole, around).split('\n').collect();
    let versions = (1..=usable_lines(&lines, around)).rev().filter(|count| !lines[count - 1].trim().is_empty());
    let block = syntax::block_around(around);
    let with = |line: &str| [&block.before, line, block.below()].concat();
    let faults = |line: &str| language.map_or(0, |language| syntax::faults(language, &with(line)));
    let faults_now = std::cell::LazyCell::new(|| faults(block.rest_of_line()));
    let excess = |line: &str| unopened(&with(line));
    let mut versions = versions.map(|count| with_rest_of_line(lines[..count].join("\n").trim_end(), around));
    let is_no_worse = |line: &String| {
        excess(line) <= excess(block.rest_of_line())
            && Some(faults(line)).is_some_and(|count| count == 0 || count <= *faults_now)
    };
    // The first line alone is the last resort.
    let shortest = versions.next_back();
    versions.take(MAX_ATTEMPTS - 1).chain(shortest).filter(|line| line != around.rest_of_line()).find(is_no_worse)
}

fn is_within_line(around: &Around) -> bool {
    !around.rest_of_line().trim().is_empty()
}

/// Some models first write the cursor's line again, or its indentation.
fn without_echo<'a>(reply: &'a str, around: &Around) -> &'a str {
    let so_far = around.line_so_far();
    let again = reply.strip_prefix('\n').unwrap_or(reply);
    match so_far.trim_start() {
        _ if is_within_line(around) && again.len() < reply.len() => reply,
        "" => again
            .strip_prefix(so_far)
            .filter(|rest| !rest.starts_with([' ', '\t']) || so_far.is_empty())
            .unwrap_or(reply),
        typed if typed.len() > 2 || again.len() < reply.len() => {
            again.trim_start().strip_prefix(typed).unwrap_or(reply)
        }
        _ => reply,
    }
}

/// How many of a reply's lines belong here: one, or else the block that the cursor's line is or opens.
fn usable_lines(lines: &[&str], around: &Around) -> usize {
    let so_far = around.line_so_far();
    let first = [so_far, lines[0]].concat();
    let depth = indentation(&first);
    let below: Vec<_> = around.below().lines().filter(|line| !line.trim().is_empty()).take(COMPARED_LINES).collect();
    let above = around.before.lines().rev().skip(usize::from(!so_far.is_empty())).find(|line| !line.trim().is_empty());
    let is_known = |line: &str| below.iter().chain(&above).any(|other| other.trim() == line.trim());
    let is_closed_below = |line: &str| {
        below.first().is_some_and(|next| next.trim() == line.trim() && indentation(next) == indentation(line))
    };
    let is_stray = |line: &str| line.trim_start().starts_with("```") || stutters(line);
    let is_repeat = |line: &str| if syntax::goes_on(line) { is_closed_below(line) } else { is_known(line) };
    if first.trim().is_empty() || is_stray(lines[0]) || (!lines[0].is_empty() && is_repeat(&first)) {
        return 0;
    }
    let rest = around.rest_of_line();
    if is_within_line(around) {
        // A reply that ends the line here has not reckoned with the words that follow.
        return usize::from(lines.len() == 1 || !rest.contains(is_word) || lines[0].ends_with(rest));
    }
    // A block that already has a body gets no second one.
    if below.first().is_some_and(|next| indentation(next) > depth) {
        return 1;
    }
    let is_inside = |at: usize, line: &str| {
        let previous = if at == 1 { &first } else { lines[at - 1] };
        let is_led_to = indentation(line) <= indentation(previous)
            || leads_on(previous)
            || line.trim_start().starts_with(['.', '&', '|']);
        let is_sibling = so_far.trim().is_empty() || syntax::goes_on(line);
        is_led_to && (indentation(line) > depth || (indentation(line) == depth && is_sibling))
    };
    let belongs = |(at, line): &(usize, &&str)| {
        let is_said_twice = !syntax::goes_on(line) && (lines[1..*at].contains(line) || line.trim() == first.trim());
        let starts_with_closer = *at == 1 && lines[0].is_empty() && syntax::goes_on(line);
        !line.trim().is_empty()
            && is_inside(*at, line)
            && !(is_repeat(line) || is_said_twice || starts_with_closer || is_stray(line))
    };
    1 + lines.iter().enumerate().skip(1).take(MAX_LINES - 1).take_while(belongs).count()
}

/// Whether a line can be followed by one that is indented further.
fn leads_on(line: &str) -> bool {
    const OPENERS: [&str; 13] =
        ["def", "class", "module", "if", "unless", "else", "elsif", "while", "for", "function", "do", "then", "begin"];
    let mut words = line.split(|char| !is_word(char));
    line.trim_end().ends_with([':', '{', '(', '[', ',', '=', '>', '\\', '|', '&', '+'])
        || words.any(|word| OPENERS.contains(&word))
}

/// Whether a line ends in the same few words over and over.
fn stutters(line: &str) -> bool {
    const TIMES: usize = 5;
    let bytes = line.trim_end().as_bytes();
    (3..=bytes.len() / TIMES).take(40).any(|length| {
        let unit = &bytes[bytes.len() - length..];
        unit.iter().any(u8::is_ascii_alphabetic) && bytes.rchunks_exact(length).take(TIMES).all(|other| other == unit)
    })
}

/// The reply may have written the rest of the line itself, such as a bracket that the editor has closed.
fn with_rest_of_line(text: &str, around: &Around) -> String {
    let (rest, so_far) = (around.rest_of_line(), around.line_so_far());
    let line = |text: &str| [so_far, text].concat();
    let joined = |shared: usize| [text, &rest[shared..]].concat();
    let overlaps =
        (1..=rest.len()).rev().filter(|shared| rest.get(..*shared).is_some_and(|start| text.ends_with(start)));
    let versions = overlaps.map(joined).chain(holds(text, rest).then(|| text.to_owned())).chain([joined(0)]);
    // `f(|)` with `g(x)` needs both brackets, and with `x)` only one.
    versions.min_by_key(|version| imbalance(&line(version)).abs_diff(imbalance(&line(rest)))).unwrap_or_default()
}

/// Whether `rest` is only closing marks, and `text` has them all in that order.
pub(super) fn holds(text: &str, rest: &str) -> bool {
    let mut chars = text.chars();
    !rest.contains(is_word) && rest.chars().all(|mark| chars.any(|char| char == mark))
}

/// How many more brackets are opened than closed, with each quote that lacks its partner.
fn imbalance(line: &str) -> isize {
    let count = |marks: &[char]| line.matches(marks).count() as isize;
    count(&['(', '[', '{']) - count(&[')', ']', '}'])
        + 100 * (count(&['"']) % 2 + count(&['\'']) % 2 + count(&['`']) % 2)
}

/// How many brackets are closed that were never opened.
fn unopened(text: &str) -> usize {
    let (mut depths, mut count) = ([0_usize; 3], 0);
    for char in text.chars() {
        if let Some(kind) = "([{".find(char) {
            depths[kind] += 1;
        } else if let Some(kind) = ")]}".find(char) {
            count += usize::from(depths[kind] == 0);
            depths[kind] = depths[kind].saturating_sub(1);
        }
    }
    count
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `expected` stands from the cursor to the end of its line. It is empty if nothing is offered.
    #[track_caller]
    fn check(language: &str, text: &str, reply: &str, expected: &str) {
        let cleaned = clean(reply, false, &Around::drawn(text), Language::named(language));
        assert_eq!(cleaned.unwrap_or_default(), expected);
    }

    #[test]
    fn what_the_editor_has_closed_is_not_closed_twice() {
        check("python", "print(|)\n", "name)", "name)");
        check("python", "print(|)\n", "name", "name)");
        check("python", "print(|)\n", "len(name)", "len(name))");
        check("python", "print(|)\n", "len(name))", "len(name))");
        check("python", "print(\"|\")\n", "hi\", name)\nmore", "hi\", name)");
        check("javascript", "log(|)\n", "a);", "a);");
        check("javascript", "log(|);\n", "a)", "a);");
        check("rust", "fn f() {|\n}\n", "\n    g();\n}\n\nfn h() {}", "\n    g();");
    }

    #[test]
    fn it_is_one_line_or_one_block() {
        check("python", "x = |\n", "1\ny = 2\n", "1");
        check("python", "if |\nz = 3\n", "x:\n    a()\n    b()\ny = 2", "x:\n    a()\n    b()");
        check("rust", "fn f() {\n    |\n}\n", "if a {\n        b();\n    }\n}\n", "if a {\n        b();\n    }");
        check("python", "def f(a):|\n    return a\n", "\n    print(a)", "");
        check("python", "f(a|)\n", "\n    b)", "");
        check("python", "@|\n", "cache\n    def f(): pass", "cache");
        check("python", "|found = 1\n", "if a:\n    b()", "");
    }

    #[test]
    fn nothing_is_repeated() {
        check("python", "|\nb = 2\n", "a = 1\nb = 2\n", "a = 1");
        check("python", "a = 1\n|\n", "a = 1\n", "");
        check("python", "def f():\n    |\n", "    return 1", "return 1");
        check("python", "total = |\n", "total = a + b", "a + b");
        check("python", "|\n", "a()\nb()\nb()\nb()", "a()\nb()");
        check("rust", "use a|\n", "::Disk::Disk::Disk::Disk::Disk", "");
    }

    #[test]
    fn markers_and_unfinished_lines_go() {
        check("python", "x = |\n", "3<|endoftext|>import os", "3");
        check("python", "x = |\n", "3<｜end▁of▁sentence｜>", "3");
        check("python", "|\n", "```python", "");
        assert_eq!(clean("a()\nb(", true, &Around::drawn("|"), None).unwrap(), "a()");
        assert_eq!(clean("a(", true, &Around::drawn("|"), None), None);
    }

    #[test]
    fn the_syntax_gets_no_worse() {
        check("python", "x = 1|\n", " ) else", "");
        check("rust", "fn f() {\n    |\n}\n", "a();\n    if b {\n        c();", "a();");
        check("rust", "fn f() {\n    let a = |\n}\n", "1;", "1;");
    }

    #[test]
    fn reading_stops_once_the_block_has_ended() {
        assert!(!is_enough("x:\n    a()\n", &Around::drawn("if |\n")));
        assert!(is_enough("x:\n    a()\nb()\n", &Around::drawn("if |\n")));
        assert!(is_enough("x\n", &Around::drawn("f(|)\n")));
    }
}
