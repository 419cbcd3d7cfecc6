//! Takes quotes of secret files out of a command's output.
//!
//! A file that git tracks cannot be hidden, and git can show any file's earlier text.

use std::path::{Path, PathBuf};

use pairls_agent::{Action, Context, Effect};

use super::known::{Known, with_known};

const LEFT_OUT: &str = "[left out, since this file may hold secrets]\n";
const DIFF_LINES: [&str; 12] =
    ["+", "-", " ", "@@", "\\", "\n", "index ", "new ", "old ", "deleted ", "similarity ", "rename "];
/// Tools put a few fields before a quoted line, such as a commit, a path and a number.
const MAX_PREFIXES: usize = 12;

pub(crate) fn without_quotes_of_secrets(context: &Context, directory: &Path, output: &str) -> String {
    let (policy, top) = (context.policy(), context.workspace().tops().swap_remove(0));
    let is_unread = |path: PathBuf| policy.judge(&Effect::Read(path)).action == Action::Deny;
    with_known(context, |known| {
        let (mut kept, mut is_in_secret) = (String::new(), false);
        for line in output.split_inclusive('\n') {
            if let Some(names) = line.strip_prefix("diff --git ").or(line.strip_prefix("diff --cc ")) {
                let names = names.trim_end().replace('"', "");
                is_in_secret =
                    names.strip_prefix("a/").unwrap_or(&names).split(" b/").any(|name| is_unread(top.join(name)));
                kept.extend([line, if is_in_secret { LEFT_OUT } else { "" }]);
                continue;
            }
            is_in_secret &= DIFF_LINES.iter().any(|start| line.starts_with(start));
            match start_of_quote(known, directory, line, &is_unread) {
                _ if is_in_secret => {}
                Some(start) => kept.extend([&line[..start], LEFT_OUT]),
                None => kept.push_str(line),
            }
        }
        kept
    })
}

/// A quote is known by its text, or by following the file's name as a search prints that.
fn start_of_quote(known: &Known, directory: &Path, line: &str, is_unread: &impl Fn(PathBuf) -> bool) -> Option<usize> {
    if known.found.is_empty() {
        return None;
    }
    let mut starts =
        [0].into_iter().chain(line.match_indices([':', '-', '+', '\t', ' ']).map(|(at, _)| at + 1)).take(MAX_PREFIXES);
    starts.find(|&start| {
        let (before, rest) = line.split_at(start);
        // A program's complaint about a file has a space after the colon.
        let name = before.strip_suffix(':').filter(|_| !rest.starts_with(' ')).and_then(|name| name.rsplit(':').next());
        let path = name
            .map(|name| directory.join(name))
            .filter(|path| known.found.iter().any(|secret| path.starts_with(secret)));
        path.is_some_and(is_unread) || known.learned.values().any(|(_, lines)| lines.contains(rest.trim()))
    })
}
