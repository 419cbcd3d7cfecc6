//! Splits a command line into its parts, on bash's syntax tree.

use pairls_agent::{Doubt, Layer, Secrets};
use tree_sitter::{Node, Parser};

use super::{STREAMS, hazards, word::Word, wrappers};

pub(super) const SHELLS: &[&str] = &["bash", "dash", "fish", "ksh", "sh", "zsh"];
/// How many shells deep a command is looked for.
const MAX_DEPTH: usize = 4;
/// The kinds of node that do nothing beyond the parts found in them.
const PLAIN: &str = "ansi_c_string brace_expression command command_name command_substitution comment concatenation \
    declaration_command do_group elif_clause else_clause file_descriptor file_redirect for_statement heredoc_content \
    heredoc_end heredoc_redirect heredoc_start herestring_redirect if_statement list negated_command number pipeline \
    process_substitution program raw_string redirected_statement simple_expansion special_variable_name string \
    string_content subshell test_command test_operator unary_expression binary_expression parenthesized_expression \
    unset_command variable_assignment variable_assignments while_statement word";

pub(super) struct Script {
    pub(super) parts: Parts,
    /// Whether nothing between the parts can run code, change a variable or show a secret.
    pub(super) is_plain: bool,
}

/// Each with its offset, in the order of the text. Never empty.
pub(super) type Parts = Vec<(usize, Part)>;

pub(super) enum Part {
    Command(Command),
    Assignment { text: String, name: String },
    Input { text: String, source: Word },
    Output { text: String, target: Word },
    Other(String),
    Doubtful { text: String, doubt: Doubt },
}

#[derive(Default)]
pub(super) struct Command {
    pub(super) assignments: Vec<Word>,
    pub(super) words: Vec<Word>,
    pub(super) is_piped_into: bool,
    /// Whether it runs, in the shell itself, before anything that follows it.
    pub(super) surely_runs: bool,
    pub(super) may_repeat: bool,
    /// If it is in a chain of `&&`, the offset up to which nothing later runs unless it has succeeded.
    pub(super) chain_end: Option<usize>,
    /// How many shells deep it is.
    depth: usize,
}

pub(super) fn parse(line: &str) -> Script {
    parse_at(line, 0)
}

fn parse_at(line: &str, depth: usize) -> Script {
    let mut parser = Parser::new();
    let tree = parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok().and_then(|()| parser.parse(line, None));
    let mut script = Script { parts: Vec::new(), is_plain: true };
    let mut is_understood = tree.as_ref().is_some_and(|tree| !tree.root_node().has_error());
    let mut pending: Vec<_> = tree.iter().map(|tree| Place::top(tree.root_node())).collect();
    while let Some(place) = pending.pop() {
        let start = place.node.start_byte();
        script.parts.extend(part(&place, line, depth).map(|part| (start, part)));
        script.is_plain &= is_plain(place.node, line);
        is_understood &= !is_misread(&place, line);
        let overlooked = backquoted(&place, line).into_iter().flat_map(|inner| parse_at(inner, depth).parts);
        script.parts.extend(overlooked.map(|(_, part)| (start, part.in_subshell())));
        pending.extend(place.children().into_iter().rev());
    }
    let unclear = || Layer::Syntax.because("pairls cannot analyse its shell syntax");
    let doubt = hazards::of_line(line).or_else(|| (!is_understood).then(unclear));
    script.parts.extend(doubt.map(|doubt| (0, Part::Doubtful { text: line.to_owned(), doubt })));
    if script.parts.is_empty() {
        script.parts.push((0, Part::Other(format!("({line})"))));
    }
    script
}

/// A node, and what its ancestors mean for it. That is handed down, since a node's parent is slow to find.
#[derive(Clone)]
struct Place<'tree> {
    node: Node<'tree>,
    parent: Option<Node<'tree>>,
    /// The statement whose redirections follow it directly.
    redirected: Option<Node<'tree>>,
    is_piped_into: bool,
    surely_runs: bool,
    may_repeat: bool,
    chain_end: Option<usize>,
}

impl<'tree> Place<'tree> {
    fn top(node: Node<'tree>) -> Self {
        Self {
            node,
            parent: None,
            redirected: None,
            is_piped_into: false,
            surely_runs: true,
            may_repeat: false,
            chain_end: None,
        }
    }

    fn children(&self) -> Vec<Self> {
        let (node, kind) = (self.node, self.node.kind());
        let all: Vec<_> = node.children(&mut node.walk()).collect();
        let is_chain = kind == "list" && all.iter().any(|child| child.kind() == "&&");
        let place = |(index, child): (usize, &Node<'tree>)| {
            let is_first = index == 0;
            let is_in_background = all.get(index + 1).is_some_and(|next| next.kind() == "&");
            let leads = kind == "program" || (is_first && ["list", "redirected_statement"].contains(&kind));
            Self {
                node: *child,
                parent: Some(node),
                redirected: match kind {
                    "redirected_statement" => is_first.then_some(node),
                    _ => self.redirected.filter(|_| child.end_byte() == node.end_byte()),
                },
                is_piped_into: (kind == "pipeline" && !is_first) || (self.is_piped_into && is_first),
                chain_end: match kind {
                    "redirected_statement" => self.chain_end.filter(|_| is_first),
                    _ => is_chain.then(|| self.chain_end.unwrap_or(node.end_byte())),
                },
                surely_runs: self.surely_runs && leads && !is_in_background,
                may_repeat: self.may_repeat || ["do_group", "while_statement", "function_definition"].contains(&kind),
            }
        };
        all.iter().enumerate().filter(|(_, child)| child.is_named()).map(place).collect()
    }
}

fn part(place: &Place, line: &str, depth: usize) -> Option<Part> {
    let node = place.node;
    let text = || line[node.byte_range()].to_owned();
    let field = |name| node.child_by_field_name(name).map(|child| &line[child.byte_range()]);
    match node.kind() {
        "command" => {
            let nodes = word_nodes(place);
            let mut assignments: Vec<_> = nodes.iter().map(|word| Word::new(&line[word.byte_range()])).collect();
            let words =
                assignments.split_off(nodes.iter().take_while(|word| word.kind() == "variable_assignment").count());
            let Place { is_piped_into, surely_runs, may_repeat, chain_end, .. } = *place;
            Some(Part::Command(Command {
                assignments,
                words,
                is_piped_into,
                surely_runs,
                may_repeat,
                chain_end,
                depth,
            }))
        }
        "test_command" => Some(file_test(&line[node.byte_range()]).map_or_else(|| Part::Other(text()), Part::Command)),
        "declaration_command" | "unset_command" => Some(Part::Other(text())),
        "variable_assignment" if place.parent.is_none_or(|parent| !parent.kind().ends_with("command")) => {
            Some(Part::Assignment { text: text(), name: field("name")?.to_owned() })
        }
        "for_statement" => Some(field("variable")?)
            .filter(|name| !super::is_local(name))
            .map(|name| Part::Assignment { text: format!("for {name}"), name: name.to_owned() }),
        "file_redirect" => {
            let destination = node.child_by_field_name("destination")?;
            let operator =
                line[node.start_byte()..destination.start_byte()].trim().trim_start_matches(char::is_numeric);
            let word = Word::new(&line[destination.byte_range()]);
            let text = line[node.start_byte()..destination.end_byte()].to_owned();
            match operator {
                _ if STREAMS.contains(&word.text.as_str()) => None,
                ">&" | "<&" if destination.kind() == "number" => None,
                "<" if destination.kind() == "process_substitution" => None,
                "<" => Some(Part::Input { text, source: word }),
                _ => Some(Part::Output { text, target: word }),
            }
        }
        _ => None,
    }
}

/// `[ -f name ]` and its like, as the `test` command that they amount to.
fn file_test(text: &str) -> Option<Command> {
    let inner = text.trim_start_matches('[').trim_end_matches(']').trim();
    let (operator, operand) = inner.trim_start_matches("! ").split_once(' ')?;
    let words = ["test", operator, operand.trim()].map(Word::new).into();
    ["-d", "-e", "-f", "-L", "-r", "-s", "-w", "-x"]
        .contains(&operator)
        .then(|| Command { words, ..Command::default() })
}

/// The grammar takes the arguments that follow a redirection for parts of it.
fn word_nodes<'tree>(place: &Place<'tree>) -> Vec<Node<'tree>> {
    let (mut words, mut redirects): (Vec<_>, Vec<_>) =
        children(place.node).into_iter().partition(|child| !child.kind().ends_with("redirect"));
    redirects
        .extend(place.redirected.into_iter().flat_map(children).filter(|child| child.kind().ends_with("redirect")));
    while let Some(redirect) = redirects.pop() {
        let field = |name| redirect.children_by_field_name(name, &mut redirect.walk()).collect::<Vec<_>>();
        let has_target = !(0..redirect.child_count())
            .flat_map(|index| redirect.child(index))
            .any(|child| child.kind().ends_with("&-"));
        words.extend(field("destination").into_iter().skip(has_target.into()).chain(field("argument")));
        redirects.extend(field("redirect"));
    }
    words.sort_by_key(Node::start_byte);
    words
}

fn is_plain(node: Node, line: &str) -> bool {
    let text = &line[node.byte_range()];
    let is_simple = |char: char| char.is_alphanumeric() || "_-./ ".contains(char);
    match node.kind() {
        "variable_name" => !Secrets::is_named_so(text) || text == "key",
        "expansion" => {
            let inner = text.trim_start_matches("${").trim_end_matches('}');
            inner.splitn(2, ":-").all(|piece| piece.chars().all(is_simple))
        }
        // A variable's value is itself evaluated there, substitutions included.
        "arithmetic_expansion" => {
            !text.contains(|char: char| char.is_alphabetic() || "_`".contains(char)) && !text[1..].contains('$')
        }
        "compound_statement" => !text.starts_with("(("),
        "heredoc_body" => !text.contains('$') || is_literal_document(node, line),
        kind => PLAIN.split_whitespace().any(|plain| plain == kind),
    }
}

/// Whether bash would read a node otherwise than the grammar has.
fn is_misread(place: &Place, line: &str) -> bool {
    let (node, text) = (place.node, &line[place.node.byte_range()]);
    match node.kind() {
        "command" => word_nodes(place).windows(2).any(|pair| {
            let gap = line.get(pair[0].end_byte()..pair[1].start_byte()).unwrap_or_default().replace("\\\n", "");
            !gap.contains([' ', '\t']) || gap.contains('\n') || line[pair[1].byte_range()].starts_with(['\n', '\r'])
        }),
        "comment" => {
            !line[..node.start_byte()].trim_end_matches("\\\n").ends_with([' ', '\t', '\n', ';'])
                && node.start_byte() > 0
        }
        "heredoc_body" if is_literal_document(node, line) => false,
        "heredoc_body" | "expansion" => {
            let mut outside = text.to_owned();
            for child in children(node)
                .iter()
                .rev()
                .filter(|child| child.kind().ends_with("substitution") || child.kind().ends_with("expansion"))
            {
                outside.replace_range(child.start_byte() - node.start_byte()..child.end_byte() - node.start_byte(), "");
            }
            outside.replace("\\\\", "").replace("\\$", "").contains("$(")
        }
        "command_substitution" => text.starts_with('`') && text.contains("\\`"),
        _ => false,
    }
}

fn is_literal_document(body: Node, line: &str) -> bool {
    let start = std::iter::successors(Some(body), Node::prev_named_sibling).find(|node| node.kind() == "heredoc_start");
    start.is_some_and(|start| line[start.byte_range()].contains(['\'', '"', '\\']))
}

/// The grammar overlooks backquotes in an expansion, and in a here-document whose delimiter is not quoted.
fn backquoted<'a>(place: &Place, line: &'a str) -> Vec<&'a str> {
    let is_expanded = match place.node.kind() {
        "heredoc_body" => !is_literal_document(place.node, line),
        kind => kind == "expansion",
    };
    let text = if is_expanded { &line[place.node.byte_range()] } else { "" };
    let is_escaped = |at: usize| (at - text[..at].trim_end_matches('\\').len()) % 2 == 1;
    let ticks: Vec<_> = text.match_indices('`').map(|(at, _)| at).filter(|&at| !is_escaped(at)).collect();
    ticks.chunks(2).map(|pair| &text[pair[0] + 1..pair.get(1).copied().unwrap_or(text.len())]).collect()
}

fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).collect()
}

impl Part {
    fn in_subshell(self) -> Self {
        match self {
            Self::Command(command) => Self::Command(Command { surely_runs: false, chain_end: None, ..command }),
            other => other,
        }
    }
}

impl Command {
    pub(super) fn text(&self) -> String {
        self.assignments.iter().chain(&self.words).map(|word| word.text.as_str()).collect::<Vec<_>>().join(" ")
    }

    /// The command itself and each one that it wraps, with the parts of any script that they are given.
    pub(super) fn disguises(&self) -> Vec<(&[Word], Parts)> {
        let inner =
            |words| script(words).filter(|_| self.depth < MAX_DEPTH).map(|script| parse_at(&script, self.depth + 1));
        let commands = wrappers::commands(&self.words).into_iter();
        commands.map(|words| (words, inner(words).map(|script| script.parts).unwrap_or_default())).collect()
    }
}

/// The command line that `eval` or `sh -c` is given.
fn script(words: &[Word]) -> Option<String> {
    let (program, arguments) = words.split_first()?;
    if program.text == "eval" {
        return Some(arguments.iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" "));
    }
    let is_flag = |word: &Word| word.text.starts_with('-') && !word.text.starts_with("--") && word.text.contains('c');
    let script = arguments[arguments.iter().position(is_flag)?..].iter().find(|word| !word.text.starts_with('-'))?;
    SHELLS.contains(&&*program.program()).then(|| script.text.clone())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text((_, part): &(usize, Part)) -> String {
        match part {
            Part::Command(command) => command.text(),
            Part::Doubtful { doubt, .. } => format!("{:?}", doubt.layer),
            Part::Assignment { text, .. }
            | Part::Input { text, .. }
            | Part::Output { text, .. }
            | Part::Other(text) => text.clone(),
        }
    }

    #[track_caller]
    fn check(line: &str, expected: &[&str]) {
        assert_eq!(parse(line).parts.iter().map(text).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn every_command_in_a_line_is_a_part() {
        check("git diff 2>&1 | grep 'a|b' 2>/dev/null", &["git diff", "grep a|b"]);
        check("ls && touch x; a\nb", &["ls", "touch x", "a", "b"]);
        check("echo \"$(touch x)\" `rm y`", &["echo $(touch x) `rm y`", "touch x", "rm y"]);
        check("for f in *; do cat \"$f\"; done", &["cat $f"]);
        check("ls \\\n  -l # all", &["ls -l"]);
    }

    #[test]
    fn redirections_and_assignments_are_not_overlooked() {
        check("git status > x", &["git status", "> x"]);
        check("a | rm 2>/dev/null -f x", &["a", "rm -f x"]);
        check("sort <<END -o x\nEND", &["sort -o x"]);

        check("cat <<END\nRun `rm x` or \\`this\\`\nEND", &["cat", "rm x"]);
        check("cat <<'END'\nRun `rm x`\nEND", &["cat"]);
        check("PATH=.; A=b ls; export C=d", &["PATH=.", "A=b ls", "export C=d"]);
    }

    #[test]
    fn what_the_grammar_cannot_follow_is_doubted() {
        for line in ["ls \"", "sort 2>&- -o x", "cat .e\\\nnv", "echo `echo \\`rm x\\``", "ls a\\\n#; rm x"] {
            assert_eq!(text(parse(line).parts.last().unwrap()), "Syntax", "{line}");
        }
    }

    #[test]
    fn disguises_are_seen_through() {
        for line in
            ["/bin/rm x", "A=b 'rm' x", "\\rm x", "sudo -u me rm x", "sh -c 'rm x'", "env bash -lc \"true; rm x\""]
        {
            let Part::Command(command) = &parse(line).parts[0].1 else { panic!("{line}") };
            let is_rm = |(words, inner): &(&[Word], Parts)| {
                super::super::word::bare_lines(words) == ["rm x"] || inner.iter().any(|part| text(part) == "rm x")
            };
            assert!(command.disguises().iter().any(is_rm), "{line}");
        }
    }
}
