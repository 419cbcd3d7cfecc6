//! The tasks of a plan, as boxes in a list or as rows of a table, and the smallest edits that mark them.

use std::ops::Range;

use pairls_text::{Edit, EditSet, Line};
use schemars::JsonSchema;
use serde::Deserialize;

use super::prose;

pattern!(MENTION = r"\b(?:N?FR|REQ|R)-?\d+(?:\.\d+)*\b");
pattern!(TASK = r"^\s*(?:[-*+]|\d+\.)\s+\[(.)\]\s+(?:\**(T-?\d+(?:\.\d+)*)\b[*:.\s\-–—]*)?(.*)");
pattern!(TASK_ID = r"^(T-?\d+(?:\.\d+)*)\b[*`:.\s\-–—]*(.*)");
pattern!(UNDER_HEAD = r"^[\s:|]*-[\s:|-]*$");

const STATUS_HEADS: [&str; 4] = ["status", "state", "done", "progress"];
const TASK_HEADS: [&str; 2] = ["task", "step"];

#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum Progress {
    Pending,
    #[serde(rename = "in_progress")]
    Started,
    #[serde(alias = "done")]
    Completed,
    Blocked,
}

/// The mark in a task's box, and what its cell may begin with. The first word is the one that is written.
const MARKS: [(Progress, &str, &[&str]); 4] = [
    (Progress::Pending, " ", &["pending"]),
    (Progress::Started, "~", &["in_progress", "in progress", "in-progress", "started", "doing", "wip", "[~]"]),
    (Progress::Completed, "x", &["completed", "complete", "done", "finished", "yes", "[x]", "✅", "✔", "✓"]),
    (Progress::Blocked, "!", &["blocked", "[!]"]),
];

pub(super) struct Task {
    pub(super) id: String,
    /// With the indented lines below it, or the other cells of its row.
    pub(super) text: String,
    pub(super) progress: Progress,
    mark: Mark,
}

enum Mark {
    Box(Range<usize>),
    Cell(Range<usize>),
    /// The row stops short of a cell for it. `head` gives the table that column, if it lacks one.
    NewCell {
        end: usize,
        before: String,
        head: Vec<Edit>,
    },
}

impl Task {
    pub(super) fn requirements(&self) -> impl Iterator<Item = &str> {
        MENTION.find_iter(&self.text).map(|named| named.as_str())
    }

    pub(super) fn covers(&self, requirement: &str) -> bool {
        self.requirements().any(|named| named == requirement)
    }

    pub(super) fn marked(&self, progress: Progress) -> anyhow::Result<EditSet> {
        let (_, mark, words) = MARKS.into_iter().find(|(known, ..)| *known == progress).unwrap_or(MARKS[0]);
        Ok(match &self.mark {
            Mark::Box(place) => EditSet::single(place.clone(), mark),
            Mark::Cell(place) => EditSet::single(place.clone(), format!(" {} ", words[0])),
            Mark::NewCell { end, before, head } => {
                EditSet::new([&head[..], &[Edit::new(*end..*end, format!("{before} {} |", words[0]))]].concat())?
            }
        })
    }
}

/// A row that has the id of a box, or of an earlier row, only says more about that task.
pub(super) fn tasks(plan: &str) -> Vec<Task> {
    let lines: Vec<_> = prose(plan).collect();
    let mut tasks = boxes(&lines);
    for table in lines.chunk_by(|one, next| one.content.contains('|') && next.content.contains('|')) {
        let Some(under) = table.iter().skip(1).position(|line| UNDER_HEAD.is_match(line.content)) else { continue };
        let [head, under, rows @ ..] = &table[under..] else { continue };
        let (head, under) = (Row::new(head), Row::new(under));
        for row in rows {
            let Some(task) = Row::new(row).task(&head, &under, tasks.len() + 1) else { continue };
            match tasks.iter_mut().find(|known| known.id == task.id) {
                Some(known) if task.id.starts_with('T') => known.text.extend(["\n", &task.text]),
                // Each table may count from 1.
                Some(_) => tasks.push(Task { id: (tasks.len() + 1).to_string(), ..task }),
                None => tasks.push(task),
            }
        }
    }
    tasks
}

fn boxes(lines: &[Line]) -> Vec<Task> {
    let (mut tasks, mut is_open) = (Vec::<Task>::new(), false);
    for line in lines {
        if let Some((found, mark)) =
            TASK.captures(line.content).and_then(|found| found.get(1).map(|mark| (found, mark)))
        {
            let known = MARKS.iter().find(|(_, known, _)| known.eq_ignore_ascii_case(mark.as_str()));
            tasks.push(Task {
                id: found.get(2).map_or_else(|| (tasks.len() + 1).to_string(), |id| id.as_str().to_owned()),
                text: found[3].trim().to_owned(),
                progress: known.map_or(Progress::Pending, |(progress, ..)| *progress),
                mark: Mark::Box(line.start + mark.start()..line.start + mark.end()),
            });
            is_open = true;
        } else if let Some(task) = tasks.last_mut().filter(|_| is_open && line.content.starts_with([' ', '\t'])) {
            task.text.extend(["\n", line.content.trim()]);
        } else {
            is_open &= line.content.trim().is_empty();
        }
    }
    tasks
}

struct Row<'a> {
    /// Each one's text, and all that lies between its bars.
    cells: Vec<(&'a str, Range<usize>)>,
    end: usize,
    /// The last bar, if the row has left it out.
    missing_bar: &'static str,
}

impl<'a> Row<'a> {
    fn new(line: &Line<'a>) -> Self {
        let text = line.content.trim_end();
        let bars = text.match_indices('|').map(|(at, _)| at).filter(|at| !text[..*at].ends_with('\\'));
        let (mut cells, mut start) = (Vec::new(), 0);
        for end in bars.chain([text.len()]) {
            let (cell, is_outside) = (text[start..end].trim(), start == 0 || end == text.len());
            if !(is_outside && cell.is_empty()) {
                cells.push((cell, line.start + start..line.start + end));
            }
            start = end + 1;
        }
        Self { cells, end: line.start + text.len(), missing_bar: if text.ends_with('|') { "" } else { " |" } }
    }

    fn plain(&self, column: usize) -> String {
        self.cells.get(column).map_or("", |(text, _)| text).trim_matches(['*', '`', '_']).to_lowercase()
    }

    fn with_cell(&self, text: &str) -> Edit {
        Edit::new(self.end..self.end, format!("{} {text} |", self.missing_bar))
    }

    /// A row is a task if it begins with a task's id, if it is numbered and has a status, or if its head says so.
    fn task(&self, head: &Row, under_head: &Row, place: usize) -> Option<Task> {
        let status = (0..head.cells.len()).find(|column| STATUS_HEADS.contains(&&*head.plain(*column)));
        let mut others = self.cells.iter().enumerate().filter(|(column, _)| Some(*column) != status);
        let (first_column, (first, _)) = others.next()?;
        let (first, heads_tasks) =
            (first.trim_matches(['*', '`']), |column| TASK_HEADS.contains(&&*head.plain(column)));
        let is_number = first.starts_with(|char: char| char.is_ascii_digit())
            && first.chars().all(|char| char.is_ascii_digit() || char == '.');
        let (id, rest) = match TASK_ID.captures(first) {
            Some(found) => (found[1].to_owned(), found[2].to_owned()),
            None if is_number && (status.is_some() || heads_tasks(first_column) || heads_tasks(first_column + 1)) => {
                (first.trim_end_matches('.').to_owned(), String::new())
            }
            None if heads_tasks(first_column) && !first.is_empty() => (place.to_string(), first.to_owned()),
            None => return None,
        };
        let mut parts = Vec::from_iter((!rest.is_empty()).then_some(rest));
        for (column, (text, _)) in others.filter(|(_, (text, _))| !text.trim_matches(['-', '–', '—']).is_empty()) {
            let label = head.cells.get(column).filter(|_| !parts.is_empty()).map(|(label, _)| format!("{label}: "));
            parts.push(label.unwrap_or_default() + text);
        }
        let said = status.map(|column| self.plain(column)).unwrap_or_default();
        let words_said = said.trim_start_matches(|char: char| !char.is_alphanumeric());
        let is_said = |word: &&str| said.starts_with(word) || words_said.starts_with(word);
        let known = MARKS.iter().find(|(_, mark, words)| said == *mark || words.iter().any(is_said));
        let progress = known.map_or(Progress::Pending, |(progress, ..)| *progress);
        Some(Task { id, text: parts.join("\n"), progress, mark: self.mark(head, under_head, status) })
    }

    fn mark(&self, head: &Row, under_head: &Row, status: Option<usize>) -> Mark {
        let column = status.unwrap_or(head.cells.len());
        if let Some((_, place)) = status.and_then(|column| self.cells.get(column)) {
            return Mark::Cell(place.clone());
        }
        Mark::NewCell {
            end: self.end,
            before: format!("{}{}", self.missing_bar, " |".repeat(column.saturating_sub(self.cells.len()))),
            head: if status.is_none() {
                vec![head.with_cell("Status"), under_head.with_cell("---")]
            } else {
                Vec::new()
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(plan: &str, expected: &[&str]) {
        let shown = |task: Task| format!("{} {:?} {}", task.id, task.progress, task.text);
        assert_eq!(tasks(plan).into_iter().map(shown).collect::<Vec<_>>(), expected);
    }

    fn completed(plan: &str, index: usize) -> String {
        tasks(plan)[index].marked(Progress::Completed).unwrap().apply(plan)
    }

    #[test]
    fn the_rows_of_a_table_of_tasks_are_tasks() {
        check(
            "| ID | Title | Meets | Status |\r\n|:--|--|--|--|\r\n| **T-001** | A \\| b | FR-1 | ✅ Done |\r\n| T-002 | C | — | Not started |\r\n",
            &["T-001 Completed A \\| b\nMeets: FR-1", "T-002 Pending C"],
        );
        check("# | Task | State\n--|--|--\n1. | A | In progress\n", &["1 Started A"]);
        check("| Done | Task |\n| - | - |\n| [x] | A |\n| | B |\n", &["1 Completed A", "2 Pending B"]);
        check("- [x] T1: A\n\n| Task | Meets |\n| - | - |\n| T1 | FR-1 |\n", &["T1 Completed A\nFR-1"]);
        check("| Requirement | Task |\n| - | - |\n| FR-1 | T1 |\n\n| # | Risk |\n| - | - |\n| 1 | Rain |\n", &[]);
    }

    #[test]
    fn a_row_is_marked_in_its_cell_which_is_added_if_need_be() {
        let first = completed("| ID | Task |\n| - | - |\n| T1 | A |\n| T2 | B\n", 0);
        assert_eq!(first, "| ID | Task | Status |\n| - | - | --- |\n| T1 | A | completed |\n| T2 | B\n");
        assert_eq!(completed(&first, 1), first.replace("| B", "| B | completed |"));
        assert_eq!(completed(&first.replace("completed", "todo"), 0), first);
    }
}
