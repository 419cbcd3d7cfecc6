//! Tells whether a suggestion would leave the syntax tree worse than it is.

use std::{
    path::Path,
    time::{Duration, Instant},
};

use pairls_index::Language;
use tree_sitter::{Node, Tree};

use crate::cursor::{Around, indentation};

/// Some broken text takes a parser minutes.
const PATIENCE: Duration = Duration::from_secs(1);
/// How far a block may reach on each side of the cursor, and still be parsed at each keystroke.
const MAX_LINES: usize = 24;

pub(crate) fn language_of(path: &Path, text: &str) -> Option<&'static Language> {
    Language::of(path.file_name()?.to_str()?, text)
}

pub(crate) fn parse(language: &Language, text: &str) -> Option<Tree> {
    let deadline = Instant::now() + PATIENCE;
    language.parse(text, || Instant::now() < deadline)
}

/// How many places cannot be parsed. It is 0 for a text that took too long.
pub(crate) fn faults(language: &Language, text: &str) -> usize {
    let Some(tree) = parse(language, text) else { return 0 };
    let (mut waiting, mut count): (Vec<Node>, _) = (vec![tree.root_node()], 0);
    while let Some(node) = waiting.pop() {
        count += usize::from(node.is_error() || node.is_missing());
        waiting.extend(node.children(&mut node.walk()).filter(|child| child.has_error()));
    }
    count
}

/// The largest block around the cursor that is quick to parse. Indentation tells where it is.
pub(crate) fn block_around(around: &Around) -> Around {
    let line = [around.line_so_far(), around.rest_of_line()].concat();
    let mut start = around.before.len() - around.line_so_far().len();
    let mut depth = indentation(&line);
    let mut block = start..block_end(around.below(), depth).unwrap_or_default();
    for above in around.before[..start].split_inclusive('\n').rev().take(MAX_LINES) {
        start -= above.len();
        // A line such as `} else {` or `) {` starts no block of its own.
        if above.trim().is_empty() || indentation(above) >= depth || goes_on(above) {
            continue;
        }
        depth = indentation(above);
        let Some(end) = block_end(around.below(), depth) else { break };
        block = start..end;
    }
    let after = &around.after[..around.rest_of_line().len() + block.end];
    Around { before: around.before[block.start..].to_owned(), after: after.to_owned() }
}

/// Where, in `below`, a block whose head has this depth ends. `None` if that is far away.
fn block_end(below: &str, depth: usize) -> Option<usize> {
    let is_inside = |line: &&str| {
        line.trim().is_empty() || indentation(line) > depth || (indentation(line) == depth && goes_on(line))
    };
    let lines: Vec<_> = below.split_inclusive('\n').take_while(is_inside).collect();
    (lines.len() <= MAX_LINES).then(|| lines.iter().map(|line| line.len()).sum())
}

/// Whether a line closes or continues a block that began above it.
pub(crate) fn goes_on(line: &str) -> bool {
    const WORDS: [&str; 12] =
        ["end", "else", "elif", "elsif", "elseif", "except", "finally", "rescue", "fi", "done", "esac", "where"];
    let line = line.trim_start();
    line.starts_with([')', ']', '}', '{'])
        || WORDS.contains(&line.split(|char| !crate::cursor::is_word(char)).next().unwrap_or_default())
}
