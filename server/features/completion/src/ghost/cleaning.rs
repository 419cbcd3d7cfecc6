//! Makes a model's reply fit the place: it repeats nothing, closes nothing twice, and breaks no syntax.

use pairls_index::Language;

use super::brackets::Brackets;
use crate::{
    cursor::{Around, indentation, is_word},
    markers, syntax,
};

const MAX_LINES: usize = 12;
/// How many ever shorter versions are parsed.
const MAX_ATTEMPTS: usize = 3;

/// Whether more of the reply could not change what is offered.
pub(super) fn is_enough(reply: &str, around: &Around) -> bool {
    let Some((whole_lines, _)) = reply.rsplit_once('\n') else { return false };
    let lines: Vec<_> = without_echo(whole_lines, around).split('\n').collect();
    let has_begun = lines.iter().any(|line| !line.trim().is_empty());
    has_begun && (is_within_line(around, lines[0].is_empty()) || usable_lines(&lines, around) < lines.len())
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
    let excess = |line: &str| Brackets::of(&with(line), false).unopened;
    let mut versions = versions.map(|count| with_rest_of_line(lines[..count].join("\n").trim_end(), around));
    let is_no_worse = |line: &String| {
        excess(line) <= excess(block.rest_of_line())
            && Some(faults(line)).is_some_and(|count| count == 0 || count <= *faults_now)
    };
    // The first line alone is the last resort.
    let shortest = versions.next_back();
    versions.take(MAX_ATTEMPTS - 1).chain(shortest).filter(|line| line != around.rest_of_line()).find(is_no_worse)
}

/// Whether the reply must fit before the rest of the line. A body for `{}` need not.
fn is_within_line(around: &Around, starts_a_line: bool) -> bool {
    let rest = around.rest_of_line().trim();
    !(rest.is_empty() || (starts_a_line && around.line_so_far().ends_with('{') && rest.starts_with('}')))
}

/// Some models first write the cursor's line again, its indentation, or the space before the cursor.
fn without_echo<'a>(reply: &'a str, around: &Around) -> &'a str {
    let (so_far, again) = (around.line_so_far(), reply.strip_prefix('\n').unwrap_or(reply));
    let starts_a_line = again.len() < reply.len();
    match so_far.trim_start() {
        _ if starts_a_line && is_within_line(around, starts_a_line) => reply,
        "" => again
            .strip_prefix(so_far)
            .filter(|rest| !rest.starts_with([' ', '\t']) || so_far.is_empty())
            .unwrap_or(reply),
        typed => {
            let echoed = again.trim_start().strip_prefix(typed).filter(|_| typed.len() > 2 || starts_a_line);
            echoed.unwrap_or(if typed.ends_with(' ') { reply.trim_start_matches(' ') } else { reply })
        }
    }
}

/// How many of a reply's lines belong here: one, or else the block that the cursor's line is or opens.
fn usable_lines(lines: &[&str], around: &Around) -> usize {
    let (so_far, rest) = (around.line_so_far(), around.rest_of_line());
    let first = [so_far, lines[0]].concat();
    let (depth, is_solid) = (indentation(&first), |line: &&str| !line.trim().is_empty());
    let next = around.below().lines().find(is_solid);
    let above = around.before.lines().rev().skip(usize::from(!so_far.is_empty())).find(is_solid);
    let is_repeat = |line: &str| match syntax::goes_on(line) {
        true => next.is_some_and(|next| next.trim_end() == line.trim_end()),
        false => next.iter().chain(&above).any(|other| other.trim() == line.trim()),
    };
    if first.trim().is_empty() || is_stray(lines[0]) || (!lines[0].is_empty() && is_repeat(&first)) {
        return 0;
    }
    if is_within_line(around, lines[0].is_empty()) {
        // A reply that ends the line here has not reckoned with the words that follow.
        return usize::from(lines.len() == 1 || !rest.contains(is_word) || lines[0].ends_with(rest));
    }
    // A block that already has a body gets no second one.
    if next.is_some_and(|next| indentation(next) > depth) && rest.trim().is_empty() {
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

fn is_stray(line: &str) -> bool {
    let is_garbled = |char: char| (char.is_control() && char != '\t') || char == char::REPLACEMENT_CHARACTER;
    line.trim_start().starts_with("```") || line.contains(is_garbled) || stutters(line)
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
    let joined = |shared: usize| [text, &rest[shared..]].concat();
    let overlaps =
        (1..=rest.len()).rev().filter(|shared| rest.get(..*shared).is_some_and(|start| text.ends_with(start)));
    let has_closed = rest.trim_matches([')', ']', '}', '"', '\'', '`', ' ']).is_empty() && holds(text, rest.trim());
    let versions = overlaps.chain([0]).map(joined).chain(has_closed.then(|| text.to_owned()));
    // `f(|)` with `g(x)` needs both brackets, and with `x)` only one.
    let brackets = |end: &str| Brackets::of(&[so_far, end].concat(), rest.starts_with('>'));
    versions.min_by_key(|version| brackets(version).distance_to(brackets(rest))).unwrap_or_default()
}

/// Whether `rest` has no word, and `text` has all its marks in that order.
pub(super) fn holds(text: &str, rest: &str) -> bool {
    let mut chars = text.chars();
    !rest.contains(is_word) && rest.chars().all(|mark| chars.any(|char| char == mark))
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
        check("javascript", "function f() {|}\n", "\n  return 1;\n}", "\n  return 1;\n}");
        check("python", "print(|)\n", "':)'", "':)')");
        check("javascript", "log(|);\n", "a)", "a);");
        check("rust", "fn f() {|\n}\n", "\n    g();\n}\n\nfn h() {}", "\n    g();");
    }

    #[test]
    fn the_users_own_marks_stay() {
        check("python", "x = [\n    |,\n    [2],\n]\n", "f(a, b)", "f(a, b),");
        check("python", "if |:\n    pass\n", "a[1:]", "a[1:]:");
        check("rust", "const A: B = |;\n", "[0; 4]", "[0; 4];");
        check("rust", "struct S {\n    a: Vec<|>,\n}\n", "Option<u8>", "Option<u8>>,");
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
        check("python", "x = |\n", " table[PREFIX]</s>", "table[PREFIX]");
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
