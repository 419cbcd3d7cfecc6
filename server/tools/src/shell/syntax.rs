//! Splits a command line into the simple commands that rules are matched against.

use pairls_agent::ShellCommand;
use tree_sitter::{Node, Parser};

/// Programs that run a command named somewhere among their arguments.
const WRAPPERS: &[&str] = &[
    "builtin", "busybox", "command", "doas", "env", "exec", "find", "ionice", "nice", "nohup", "setsid", "stdbuf",
    "sudo", "time", "timeout", "watch", "xargs",
];
/// Programs that write to no file, whatever their arguments.
const READERS: &[&str] = &[
    "cat", "cd", "echo", "false", "grep", "head", "ls", "printf", "pwd", "sleep", "stat", "tail", "true", "wc", "which",
];
const SHELLS: &[&str] = &["bash", "dash", "ksh", "sh", "zsh"];
/// How far into a wrapper's arguments, and how many shells deep, a command is looked for.
const MAX_WRAPPED_WORDS: usize = 32;
const MAX_DEPTH: usize = 4;

/// Never empty. A redirection to or from a file is a part of its own, and a line that does not parse is one too.
pub(super) fn simple_commands(line: &str) -> Vec<ShellCommand> {
    split(line, MAX_DEPTH)
}

fn split(line: &str, depth: usize) -> Vec<ShellCommand> {
    let mut parser = Parser::new();
    let tree = parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok().and_then(|()| parser.parse(line, None));
    let mut parts = Vec::new();
    let mut pending: Vec<_> = tree.iter().map(|tree| tree.root_node()).collect();
    while let Some(node) = pending.pop() {
        parts.extend(part(node, line, depth));
        parts.extend(backquoted(node, line).into_iter().flat_map(|inner| split(inner, depth)));
        pending.extend(children(node).into_iter().rev());
    }
    if parts.is_empty() || tree.is_none_or(|tree| tree.root_node().has_error()) {
        // The brackets keep a rule for its first word from covering it.
        parts.push(ShellCommand { text: format!("({line})"), disguised: vec![line.to_owned()], only_reads: false });
    }
    parts
}

fn part(node: Node, line: &str, depth: usize) -> Option<ShellCommand> {
    let verbatim =
        || ShellCommand { text: line[node.byte_range()].to_owned(), disguised: Vec::new(), only_reads: false };
    match node.kind() {
        "command" => Some(command(node, line, depth)),
        "declaration_command" | "unset_command" | "test_command" => Some(verbatim()),
        "variable_assignment" => node.parent().is_none_or(|parent| !parent.kind().ends_with("command")).then(verbatim),
        "file_redirect" => {
            let is_duplicate = line[node.byte_range()].contains(">&") || line[node.byte_range()].contains("<&");
            let is_harmless = |target: &Node| {
                &line[target.byte_range()] == "/dev/null" || (is_duplicate && target.kind() == "number")
            };
            node.child_by_field_name("destination").filter(|target| !is_harmless(target)).map(|_| verbatim())
        }
        _ => None,
    }
}

/// The grammar overlooks backquotes in an expansion, and in a here-document whose delimiter is not quoted.
fn backquoted<'a>(node: Node, line: &'a str) -> Vec<&'a str> {
    let is_quoted =
        |start: &Node| start.kind() == "heredoc_start" && line[start.byte_range()].contains(['\'', '"', '\\']);
    let is_expanded = match node.kind() {
        "heredoc_body" => node.parent().is_some_and(|redirect| !children(redirect).iter().any(is_quoted)),
        kind => kind == "expansion",
    };
    let text = if is_expanded { &line[node.byte_range()] } else { "" };
    let is_escaped = |at: usize| (at - text[..at].trim_end_matches('\\').len()) % 2 == 1;
    let ticks: Vec<_> = text.match_indices('`').map(|(at, _)| at).filter(|&at| !is_escaped(at)).collect();
    ticks.chunks(2).map(|pair| &text[pair[0] + 1..pair.get(1).copied().unwrap_or(text.len())]).collect()
}

/// The grammar takes the arguments that follow a redirection for more of its targets.
fn after_redirections(command: Node) -> Vec<Node> {
    let ends_with_it = std::iter::successors(Some(command), |node| {
        node.parent().filter(|parent| parent.end_byte() == command.end_byte())
    });
    let statement =
        ends_with_it.last().and_then(|node| node.parent()).filter(|parent| parent.kind() == "redirected_statement");
    let redirects = statement.into_iter().flat_map(children).filter(|child| child.kind() == "file_redirect");
    redirects
        .flat_map(|redirect| {
            redirect.children_by_field_name("destination", &mut redirect.walk()).skip(1).collect::<Vec<_>>()
        })
        .collect()
}

fn command(node: Node, line: &str, depth: usize) -> ShellCommand {
    let own = children(node).into_iter().filter(|child| !child.kind().ends_with("redirect"));
    let nodes: Vec<_> = own.chain(after_redirections(node)).collect();
    let words: Vec<_> = nodes.iter().map(|word| unquoted(&line[word.byte_range()])).collect();
    let assignments = nodes.iter().take_while(|word| word.kind() == "variable_assignment").count();
    let is_wrapper = words.get(assignments).is_some_and(|program| WRAPPERS.contains(&base_name(program)));
    let starts = (assignments..words.len()).take(if is_wrapper { MAX_WRAPPED_WORDS } else { 1 });

    let (text, mut disguised) = (words.join(" "), Vec::new());
    for start in starts {
        let (program, arguments) = (base_name(&words[start]), &words[start + 1..]);
        disguised.push([program].into_iter().chain(arguments.iter().map(String::as_str)).collect::<Vec<_>>().join(" "));
        let inner = script(program, arguments).filter(|_| depth > 0).map(|script| split(&script, depth - 1));
        disguised.extend(inner.into_iter().flatten().flat_map(|part| part.disguised.into_iter().chain([part.text])));
    }
    disguised.retain(|other| *other != text);
    ShellCommand {
        text,
        disguised,
        only_reads: words.first().is_some_and(|program| READERS.contains(&program.as_str())),
    }
}

/// The command line that `eval` or `sh -c` is given.
fn script(program: &str, arguments: &[String]) -> Option<String> {
    if program == "eval" {
        return Some(arguments.join(" "));
    }
    let flag = arguments.iter().position(|word| word.starts_with('-') && !word.starts_with("--") && word.contains('c'));
    arguments.get(flag? + 1).filter(|_| SHELLS.contains(&program)).cloned()
}

fn unquoted(word: &str) -> String {
    match shlex::split(word).as_deref() {
        Some([only]) => only.clone(),
        _ => word.to_owned(),
    }
}

fn base_name(program: &str) -> &str {
    program.rsplit('/').next().unwrap_or(program)
}

fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(line: &str, expected: &[&str]) {
        assert_eq!(simple_commands(line).iter().map(|part| part.text.as_str()).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn every_command_in_a_line_is_a_part() {
        check("git diff 2>&1 | grep 'a|b' 2>/dev/null", &["git diff", "grep a|b"]);
        check("ls && touch x; a\nb", &["ls", "touch x", "a", "b"]);
        check("echo \"$(touch x)\" `rm y`", &["echo $(touch x) `rm y`", "touch x", "rm y"]);
        check("for f in *; do cat \"$f\"; done", &["cat $f"]);
    }

    #[test]
    fn redirections_and_assignments_are_not_overlooked() {
        check("git status > x", &["git status", "> x"]);
        check("a | rm 2>/dev/null -f x", &["a", "rm -f x"]);
        check("cat <<END\nRun `rm x` or \\`this\\`\nEND", &["cat", "rm x"]);
        check("cat <<'END'\nRun `rm x`\nEND", &["cat"]);
        check("PATH=.; A=b ls; export C=d", &["PATH=.", "A=b ls", "export C=d"]);
    }

    #[test]
    fn a_line_that_does_not_parse_is_judged_whole() {
        assert_eq!(simple_commands("ls \"").last().unwrap().text, "(ls \")");
    }

    #[test]
    fn disguises_are_seen_through() {
        for line in
            ["/bin/rm x", "A=b 'rm' x", "\\rm x", "sudo -u me rm x", "sh -c 'rm x'", "env bash -lc \"true; eval rm x\""]
        {
            assert!(
                simple_commands(line).iter().any(|part| part.text == "rm x" || part.disguised.contains(&"rm x".into())),
                "{line}"
            );
        }
    }
}
