//! The hunks of one file, and how they follow its text. This is a stored format.
//!
//! Proposed and applied hunks are the same thing: lines that are there, and other lines that one action would put in
//! their place. That action is to accept the one, or to revert the other.

use std::{ops::Range, path::Path};

use anyhow::{Context, anyhow};
use pairls_protocol::changes::{Fate, Hunk, HunkState};
use pairls_text::{Change, Decoded, EditSet, Node, line_number, lines, same_lines};
use pairls_workspace::Workspace;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;

use crate::{Author, Decided, plan::text_of, summary::fate_of};

const CONTEXT_LINES: usize = 3;
const CONTEXT_BYTES: usize = 600;

/// A file with more hunks than anyone would go through gets one for all.
const MAX_HUNKS: usize = 1_000;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct MarkedFile {
    /// The text that the marks' ranges are of.
    pub(crate) text: String,
    /// Whether the agent made the file, so that reverting all of it deletes it.
    pub(crate) is_new: bool,
    /// The file before its marks, where the text alone would not give it back: for its encoding, or its mode.
    #[serde(default, with = "crate::packed::inline_file")]
    pub(crate) original: Option<Node>,
    pub(crate) marks: Vec<Mark>,
    /// Applied hunks whose text has gone, turned round. They return if it does, as after a redo or a reload.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) dormant: Vec<Mark>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Mark {
    pub(crate) id: String,
    pub(crate) author: Author,
    /// Changes to whole files depend on their order.
    pub(crate) made_ns: i64,
    /// Git's HEAD when the mark was last found to be uncommitted.
    pub(crate) head: String,
    pub(crate) body: Body,
    /// Where a proposed hunk's fate is reported.
    #[serde(skip)]
    pub(crate) proposal: Option<mpsc::UnboundedSender<Decided>>,
    #[serde(skip)]
    pub(crate) is_streaming: bool,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Body {
    /// `found` is what `range` held when it was marked. Any difference now is the user's typing.
    Lines { range: Range<usize>, found: String, other: String },
    /// The changes that the action makes.
    Whole(#[serde(with = "crate::packed::inline")] Vec<Change>),
}

impl Mark {
    pub(crate) fn new(author: &Author, head: &str, body: Body) -> Self {
        // Short, since people type it, and starting with a digit, so that it reads like no word.
        let id = [fastrand::digit(10)].into_iter().chain(std::iter::repeat_with(fastrand::lowercase).take(5)).collect();
        Self {
            id,
            author: author.clone(),
            made_ns: jiff::Timestamp::now().as_nanosecond() as i64,
            head: head.to_owned(),
            body,
            proposal: None,
            is_streaming: false,
        }
    }

    fn turned_round(mut self) -> Self {
        if let Body::Lines { found, other, .. } = &mut self.body {
            std::mem::swap(found, other);
        }
        self
    }

    pub(crate) fn state(&self) -> HunkState {
        if self.proposal.is_some() { HunkState::Proposed } else { HunkState::Applied }
    }

    pub(crate) fn lines(&self) -> Option<(&Range<usize>, &str, &str)> {
        if let Body::Lines { range, found, other } = &self.body { Some((range, found, other)) } else { None }
    }

    /// The edits of `text` that take the action and keep the user's typing. `None` if they cannot do both.
    pub(crate) fn action(&self, text: &str) -> Option<EditSet> {
        let (range, found, other) = self.lines()?;
        let now = text.get(range.clone())?;
        if now != found && same_lines(now, found) {
            return Some(EditSet::rewrite(text, range.clone(), other));
        }
        Some(EditSet::between(found, other).rebased(&EditSet::between(found, now)).ok()?.shifted(range.start))
    }
}

impl Body {
    /// A hunk for each run of lines of `text` that differs in `other`.
    pub(crate) fn between(text: &str, other: &str) -> impl Iterator<Item = Self> {
        let edits = EditSet::by_line(text, other);
        let edits = if edits.iter().len() > MAX_HUNKS { EditSet::single(0..text.len(), other) } else { edits };
        edits.into_iter().map(|edit| Self::Lines {
            found: text[edit.range.clone()].to_owned(),
            range: edit.range,
            other: edit.text,
        })
    }
}

impl MarkedFile {
    /// Moves the marks to fit the file's present text, and returns those whose action the user has taken by hand.
    pub(crate) fn follow(&mut self, now: &str) -> Vec<Mark> {
        if self.text == now { Vec::new() } else { self.follow_edits(&EditSet::between(&self.text, now)) }
    }

    pub(crate) fn follow_edits(&mut self, edits: &EditSet) -> Vec<Mark> {
        let now = edits.apply(&self.text);
        let is_done = |mark: &mut Mark| {
            let Body::Lines { range, found, other } = &mut mark.body else { return false };
            let wide = edits.follow(range, true);
            *range = edits.follow(range, false);
            let holds_other = |range: &Range<usize>| {
                now.get(range.clone())
                    .is_some_and(|held| held == other || (same_lines(held, other) && !same_lines(found, other)))
            };
            if !holds_other(range) && holds_other(&wide) {
                *range = wide;
            }
            holds_other(range) && !mark.is_streaming
        };
        let [done, woken] =
            [&mut self.marks, &mut self.dormant].map(|marks| marks.extract_if(.., is_done).collect::<Vec<_>>());
        self.dormant.extend(done.iter().filter(|mark| mark.proposal.is_none()).cloned().map(Mark::turned_round));
        self.marks.extend(woken.into_iter().map(Mark::turned_round));
        self.text = now;
        done
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.marks.is_empty() && self.dormant.is_empty()
    }

    /// For text that pairls itself has taken away.
    pub(crate) fn forget_lines(&mut self) {
        self.marks.retain(|mark| mark.lines().is_none());
        self.dormant.clear();
    }

    /// Marks what the agent has turned `before` into. A hunk that it touches again still reverts to the start.
    pub(crate) fn add_applied(&mut self, before: &str, after: &str, author: &Author, head: &str) {
        self.follow(before);
        let earlier: Vec<_> =
            self.marks.extract_if(.., |mark| mark.proposal.is_none() && mark.lines().is_some()).collect();
        // A hunk that the user has typed over is theirs now.
        let reverts = earlier.iter().filter_map(|mark| mark.action(before)).flatten();
        let unreviewed_start = EditSet::new(reverts.collect()).unwrap_or_default().apply(before);
        self.dormant.clear();
        self.follow(after);
        let mut unclaimed: std::collections::HashMap<_, Vec<_>> = std::collections::HashMap::new();
        for mark in earlier.iter().rev() {
            unclaimed
                .entry(mark.lines().map(|(_, found, other)| (found.to_owned(), other.to_owned())))
                .or_default()
                .push(mark);
        }
        for body in Body::between(after, &unreviewed_start) {
            let fresh = Mark::new(author, head, body);
            let same = unclaimed
                .get_mut(&fresh.lines().map(|(_, found, other)| (found.to_owned(), other.to_owned())))
                .and_then(Vec::pop);
            self.marks.push(if let Some(same) = same { Mark { body: fresh.body, ..same.clone() } } else { fresh });
        }
    }

    /// The file with `edits` made, given what is on the disk. Back at its start, it is exactly what it was.
    pub(crate) fn edited(&self, on_disk: &Node, edits: &EditSet) -> Option<Node> {
        if text_of(self.original.as_ref()).is_some_and(|original| original == edits.apply(&self.text)) {
            return self.original.clone();
        }
        let Node::File { bytes, mode } = on_disk else { return None };
        let Decoded { format, .. } = Decoded::new(bytes).filter(|decoded| decoded.text == self.text)?;
        Some(Node::File { bytes: format.splice(bytes, edits).ok()?, mode: *mode })
    }

    /// The edits that take the actions of these marks together.
    pub(crate) fn actions(&self, marks: &[&Mark], shown: &str) -> anyhow::Result<EditSet> {
        let typed_over = |offset| {
            format!("you have typed in the hunk at {shown}:{}, so nothing was changed", line_number(&self.text, offset))
        };
        let mut edits = Vec::new();
        for (mark, (range, ..)) in marks.iter().filter_map(|mark| Some((mark, mark.lines()?))) {
            edits.extend(mark.action(&self.text).with_context(|| typed_over(range.start))?);
        }
        EditSet::new(edits).map_err(|overlap| anyhow!(typed_over(overlap.at)))
    }

    /// The marks as clients see them, by line.
    pub(crate) fn hunks(&self, path: &Path, workspace: &Workspace) -> Vec<Hunk> {
        let past_the_end = self.text.ends_with(['\n', '\r']).then_some(self.text.len());
        let starts: Vec<_> = lines(&self.text).map(|line| line.start).chain(past_the_end).collect();
        let line_at = |offset: usize| starts.partition_point(|&start| start <= offset).max(1);
        let hunk = |mark: &Mark| {
            let (title, first_line, line_count, [there, other]) = match &mark.body {
                Body::Lines { range, found, other } => {
                    let count = if range.is_empty() { 0 } else { line_at(range.end - 1) + 1 - line_at(range.start) };
                    (
                        format!("{}:{}", workspace.show(path), line_at(range.start)),
                        line_at(range.start),
                        count,
                        [found.clone(), other.clone()],
                    )
                }
                Body::Whole(changes) => (title(changes, mark.state(), workspace), 1, 0, texts(changes)),
            };
            let [old_text, new_text] = if mark.proposal.is_some() { [there, other] } else { [other, there] };
            let Author { session, turn, .. } = mark.author.clone();
            let (start, end) = (first_line - 1, first_line - 1 + line_count);
            let [above, below] =
                [[start.saturating_sub(CONTEXT_LINES), start], [end, end + CONTEXT_LINES]].map(|indices| {
                    let [from, to] = indices.map(|index| starts.get(index).copied().unwrap_or(self.text.len()));
                    // In a minified file they would be most of it.
                    if mark.lines().is_some() && to - from <= CONTEXT_BYTES {
                        self.text[from..to].to_owned()
                    } else {
                        String::new()
                    }
                });
            Hunk {
                id: mark.id.clone(),
                state: mark.state(),
                is_whole_file: mark.lines().is_none(),
                is_streaming: mark.is_streaming,
                fate: match &mark.body {
                    Body::Lines { .. } => (self.is_new && mark.proposal.is_none()).then_some(Fate::Created),
                    Body::Whole(action) => deed(action, mark.state()).as_ref().and_then(fate_of),
                },
                path: path.to_owned(),
                title,
                first_line,
                line_count,
                old_text,
                new_text,
                above,
                below,
                session,
                turn,
            }
        };
        let mut hunks: Vec<_> = self.marks.iter().map(hunk).collect();
        hunks.sort_by_key(|hunk| hunk.first_line);
        hunks
    }
}

/// What the agent did or wants to do, which for an applied hunk is the opposite of its action.
fn deed(action: &[Change], state: HunkState) -> Option<Change> {
    action.first().cloned().map(|change| if state == HunkState::Applied { change.inverse() } else { change })
}

fn title(action: &[Change], state: HunkState, workspace: &Workspace) -> String {
    let Some(change) = deed(action, state) else { return String::new() };
    let shown = workspace.show(change.path());
    match change {
        Change::Move { from, .. } => format!("move {} to {shown}", workspace.show(&from)),
        Change::Swap { old: None, new: Some(Node::Folder { .. }), .. } => format!("create {shown}/"),
        Change::Swap { old: None, .. } => format!("create {shown}"),
        Change::Swap { new: None, .. } => format!("delete {shown}"),
        Change::Swap { .. } | Change::Edit { .. } => format!("replace {shown}"),
    }
}

/// The lines that the changes take away, and those that they put in.
fn texts(changes: &[Change]) -> [String; 2] {
    let sides = changes.iter().flat_map(|change| match change {
        Change::Swap { old, new, .. } => vec![[old, new].map(|node| text_of(node.as_ref()).unwrap_or_default())],
        Change::Edit { base, edits, .. } => EditSet::by_line(base, &edits.apply(base))
            .into_iter()
            .map(|edit| [base[edit.range].to_owned(), edit.text])
            .collect(),
        Change::Move { .. } => Vec::new(),
    });
    sides.fold(Default::default(), |[there, other]: [String; 2], [old, new]| [there + &old, other + &new])
}

#[cfg(test)]
mod tests {
    use pairls_protocol::SessionId;

    use super::*;

    /// `texts` are the file's states in turn: those after `+` are the agent's, and the others the user's.
    fn marked(texts: &[&str]) -> MarkedFile {
        let author = Author { session: SessionId("s".into()), turn: 1, settings: Default::default() };
        let mut file = MarkedFile::default();
        for text in texts {
            match text.strip_prefix('+') {
                Some(after) => file.add_applied(&file.text.clone(), after, &author, ""),
                None => drop(file.follow(text)),
            }
        }
        file
    }

    #[track_caller]
    fn check(texts: &[&str], hunks: usize, reverted: Option<&str>) {
        let file = marked(texts);
        let edits = file.actions(&file.marks.iter().collect::<Vec<_>>(), "f");
        assert_eq!((file.marks.len(), edits.ok().map(|edits| edits.apply(&file.text)).as_deref()), (hunks, reverted));
    }

    #[test]
    fn reverting_keeps_typing_around_and_in_a_hunk_or_refuses() {
        check(&["a\nb c\n", "+a\nb CC\n", "new\na\nb CC\nend\n"], 1, Some("new\na\nb c\nend\n"));
        check(&["a\nb c\n", "+a\nb CC\n", "a!\nb! CC\n"], 1, Some("a!\nb! c\n"));
        check(&["a\nb c\n", "+a\nb CC\n", "a\nb C!C\n"], 1, None);
        check(&["a\nb\nc", "+a\nB\nc", "a\r\nB\r\nc\r\n"], 1, Some("a\r\nb\r\nc\r\n"));
    }

    #[test]
    fn a_hunk_that_the_user_takes_back_by_hand_is_no_longer_marked() {
        check(&["a\nb\nc\n", "+a\nB\nc\n", "a\nb\nc\n"], 0, Some("a\nb\nc\n"));
        check(&["a\nb\nc\n", "+a\nc\n", "a\nb\nc\n"], 0, Some("a\nb\nc\n"));
        check(&["a\nc\n", "+a\nb\nc\n", "a\nc\n"], 0, Some("a\nc\n"));
    }

    #[test]
    fn a_hunk_whose_text_comes_back_is_marked_again() {
        check(&["a\nb\nc\n", "+a\nB\nc\n", "a\nb\nc\n", "x\na\nB\nc\n"], 1, Some("x\na\nb\nc\n"));
        check(&["a\nc\n", "+a\nb\nc\n", "a\nc\n", "a\nb\nc\n"], 1, Some("a\nc\n"));
        check(&["a\nb\nc\n", "+a\nc\n", "a\nb\nc\n", "a\nc\n"], 1, Some("a\nb\nc\n"));
    }

    #[test]
    fn later_edits_of_the_agents_add_up() {
        check(&["a\nb\nc\n", "+A\nb\nc\n", "+AA\nb\nc\n", "+AA\nb\nC\n"], 2, Some("a\nb\nc\n"));
        check(&["a\n", "+A\n", "+a\n"], 0, Some("a\n"));
    }
}
