//! What a model is asked for a quick edit, and how its reply becomes lines of the file.

use std::{collections::HashMap, fmt::Write, ops::Range};

use anyhow::{bail, ensure};
use pairls_agent::{Secrets, SideAnswer};
use pairls_protocol::code_block;
use pairls_text::{EditSet, unfenced, with_lf};

use crate::{
    cursor::indentation,
    masking::{adds_mask, masked},
};

pub(super) const INSTRUCTIONS: &str = include_str!("../../../../../assets/prompts/quick-edit.md");
const REFUSAL: &str = "CANNOT:";
const PROSE: [&str; 5] = [".md", ".mdx", ".markdown", ".rst", ".txt"];
const BYTES_ABOVE: usize = 12_000;
const BYTES_BELOW: usize = 4_000;

pub(super) struct Rewrite<'a> {
    pub(super) secrets: &'a Secrets,
    pub(super) name: &'a str,
    pub(super) text: &'a str,
    /// The selected lines.
    pub(super) range: Range<usize>,
    /// Those lines, with whatever has been proposed for them so far.
    pub(super) present: &'a str,
}

impl Rewrite<'_> {
    pub(super) fn question(&self, earlier: &[String], instruction: &str, problems: &[String]) -> String {
        let (above, below) = (&self.text[..self.range.start], &self.text[self.range.end..]);
        let above = masked(self.secrets, &above[above.floor_char_boundary(above.len().saturating_sub(BYTES_ABOVE))..]);
        let below = masked(self.secrets, &below[..below.floor_char_boundary(BYTES_BELOW)]);
        let selected = masked(self.secrets, self.present);
        let mut question = format!("The file is {}.", self.name);
        for (heading, text) in
            [("Above the selection", &above), ("Below the selection", &below), ("The selected lines", &selected)]
        {
            let _ = write!(question, "\n\n{heading}:\n{}", code_block("", &with_lf(text)));
        }
        question.extend(problems.iter().flat_map(|problem| ["\n\nThe editor reports there: ", problem]));
        question.extend(
            earlier.iter().flat_map(|earlier| ["\n\nThey have already been rewritten for this request: ", earlier]),
        );
        format!("{question}\n\nThe request: {instruction}")
    }

    /// The whole lines of a reply that is still growing.
    pub(super) fn preview(&self, reply: &str) -> String {
        let code = self.code_in(reply);
        self.unmasked(&code[..code.rfind('\n').map_or(0, |at| at + 1)])
    }

    /// The lines that take the place of the selected ones, with the file's indentation and line ends.
    pub(super) fn read(&self, answer: &SideAnswer) -> anyhow::Result<String> {
        ensure!(!answer.is_cut, "the model's reply was cut off at its output limit; select fewer lines");
        ensure!(!answer.text.trim().is_empty(), "the model wrote nothing");
        if let Some(reason) = answer.text.trim().strip_prefix(REFUSAL) {
            bail!("the model says: {}", reason.trim());
        }
        let (old, new) = (&self.text[self.range.clone()], self.indented(&self.unmasked(self.code_in(&answer.text))));
        if adds_mask(old, &new) {
            bail!("the model changed a line that holds a secret, which it sees only as a mask; select other lines");
        } else if let Some(line) = pairls_text::elision(old, &new) {
            bail!("the model left code out, and wrote `{}` in its place", line.trim());
        }
        let ends_line = (old.ends_with(['\n', '\r']) || old.is_empty()) && !new.is_empty();
        let blank_end = with_lf(&old[old.trim_end_matches(['\n', '\r']).len()..]);
        let new = [
            new.trim_end_matches('\n'),
            if ends_line && blank_end.is_empty() {
                "\n"
            } else if ends_line {
                &blank_end
            } else {
                ""
            },
        ]
        .concat();
        let whole = EditSet::rewrite(self.text, self.range.clone(), &new).apply(self.text);
        Ok(whole[self.range.start..whole.len() - (self.text.len() - self.range.end)].to_owned())
    }

    /// A line that the model has left as it saw it gets its secret back.
    fn unmasked(&self, code: &str) -> String {
        let mut originals = HashMap::new();
        for line in self.present.lines() {
            // Two secrets with one mask cannot be told apart, so neither is put back.
            let known = originals.entry(masked(self.secrets, line)).or_insert(Some(line));
            known.take_if(|known| *known != line);
        }
        code.lines().flat_map(|line| [originals.get(line).copied().flatten().unwrap_or(line), "\n"]).collect()
    }

    /// Models like to move a block to the margin, or to leave out the indentation of its first line.
    fn indented(&self, code: &str) -> String {
        let written = |text| str::lines(text).filter(|line| !line.trim().is_empty());
        let margin = |text| written(text).map(|line| &line[..indentation(line)]).min_by_key(|margin| margin.len());
        let (Some(first), Some(first_before)) = (written(code).next(), written(self.present).next()) else {
            return code.to_owned();
        };
        let missing = first_before[..indentation(first_before)].strip_suffix(&first[..indentation(first)]);
        let Some(missing) = missing.filter(|_| margin(code) == Some("")) else { return code.to_owned() };
        let kept = |line| written(self.present).any(|old| old == line);
        let is_only_first = first.trim() == first_before.trim() && written(code).skip(1).any(kept);
        let indent = |(at, line): (usize, &str)| {
            format!("{}{line}\n", if line.trim().is_empty() || (is_only_first && at > 0) { "" } else { missing })
        };
        let moved: String = code.lines().enumerate().map(indent).collect();
        // If that undoes the whole change, less indentation was what the user asked for.
        if written(&moved).eq(written(self.present)) { code.to_owned() } else { moved }
    }

    /// Models put a sentence or two before the fence, whatever they are told. In prose, those may be the text itself.
    fn code_in<'reply>(&self, reply: &'reply str) -> &'reply str {
        let is_prose = PROSE.iter().any(|extension| self.name.ends_with(extension)) || self.present.contains("```");
        let has_one_block = reply.lines().filter(|line| line.starts_with("```")).count() == 2;
        let start =
            reply.find("\n```").filter(|_| has_one_block && !is_prose && !reply.trim_start().starts_with("```"));
        unfenced(&reply[start.unwrap_or(0)..])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(name: &str, text: &str, reply: &str) -> String {
        let rewrite = Rewrite { secrets: &Secrets::default(), name, text, range: 0..text.len(), present: text };
        rewrite.indented(rewrite.code_in(reply))
    }

    #[test]
    fn only_indentation_that_was_lost_is_put_back() {
        assert_eq!(read("a.py", "    if a:\n        b\n", "if c:\n    b\n"), "    if c:\n        b\n");
        for reply in ["    return g()\n\ndef g():\n    return 1\n", "return 1\n"] {
            assert_eq!(read("a.py", "    return 1\n", reply), reply);
        }
    }

    #[test]
    fn talk_before_a_fence_is_dropped_except_in_prose() {
        let reply = "Run this.\nIt lists.\n```\nls\n```\n";
        assert_eq!([read("a.sh", "dir\n", reply), read("a.md", "dir\n", reply)], ["ls\n", reply]);
    }
}
