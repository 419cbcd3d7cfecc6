//! What a model is asked for a quick edit, and how its reply becomes lines of the file.

use std::{collections::HashMap, fmt::Write, ops::Range};

use anyhow::{bail, ensure};
use pairls_agent::{Secrets, SideAnswer};
use pairls_protocol::code_block;
use pairls_text::{EditSet, unfenced, with_lf};

use crate::cursor::indentation;

pub(super) const INSTRUCTIONS: &str = include_str!("../../../../../assets/prompts/quick-edit.md");
const REFUSAL: &str = "CANNOT:";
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
        let above =
            self.secrets.after_cut(&above[above.floor_char_boundary(above.len().saturating_sub(BYTES_ABOVE))..]);
        let below = self.secrets.before_cut(&below[..below.floor_char_boundary(BYTES_BELOW)]);
        let selected = self.secrets.before_cut(&self.secrets.after_cut(self.present));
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
        let code = code_in(reply);
        self.unmasked(&code[..code.rfind('\n').map_or(0, |at| at + 1)])
    }

    /// The lines that take the place of the selected ones, with the file's indentation and line ends.
    pub(super) fn read(&self, answer: &SideAnswer) -> anyhow::Result<String> {
        ensure!(!answer.is_cut, "the model's reply was cut off at its output limit; select fewer lines");
        ensure!(!answer.text.trim().is_empty(), "the model wrote nothing");
        if let Some(reason) = answer.text.trim().strip_prefix(REFUSAL) {
            bail!("the model says: {}", reason.trim());
        }
        let (old, new) = (&self.text[self.range.clone()], self.indented(&self.unmasked(code_in(&answer.text))));
        if let Some(mask) = self.secrets.added_mask(old, &new) {
            bail!("the model changed a line that holds a secret, which it sees only as `{mask}`");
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
        let masked = |line: &'_ str| {
            Some(line.to_owned()).and_then(|mut masked| self.secrets.mask(&mut masked).then_some(masked))
        };
        let originals: HashMap<_, _> = self.present.lines().filter_map(|line| Some((masked(line)?, line))).collect();
        code.lines().flat_map(|line| [originals.get(line).copied().unwrap_or(line), "\n"]).collect()
    }

    /// Models like to move a block to the margin.
    fn indented(&self, code: &str) -> String {
        let margin = |text| {
            str::lines(text)
                .filter(|line| !line.trim().is_empty())
                .map(|line| &line[..indentation(line)])
                .min_by_key(|margin| margin.len())
        };
        let first = |text| str::lines(text).map(str::trim).find(|line| !line.is_empty());
        // If the first line has only lost its indentation while the others kept theirs, it alone is put back.
        let missing = margin(self.present).filter(|_| margin(code) == Some("")).unwrap_or_default();
        let kept = |line: &str| !line.trim().is_empty() && self.present.lines().any(|old| old == line);
        let is_only_first = first(code) == first(self.present) && code.lines().skip(1).any(kept);
        let lines = code.lines().enumerate();
        lines
            .flat_map(|(at, line)| {
                [if line.trim().is_empty() || (is_only_first && at > 0) { "" } else { missing }, line, "\n"]
            })
            .collect()
    }
}

/// Models put a sentence before the fence, whatever they are told.
fn code_in(reply: &str) -> &str {
    let has_closed_fence = reply.lines().filter(|line| line.starts_with("```")).count() == 2;
    let start = reply.find("\n```").filter(|at| {
        has_closed_fence && !reply.trim_start().starts_with("```") && reply[..*at].trim().lines().count() == 1
    });
    unfenced(&reply[start.unwrap_or(0)..])
}
