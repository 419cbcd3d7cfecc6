//! The few shapes in which slash commands answer, so that a new command needs no change in any client.

use std::fmt::Write;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum View {
    Markdown {
        text: String,
    },
    /// Cells are plain text.
    Table {
        columns: Vec<String>,
        rows: Vec<Vec<String>>,
    },
    Picker {
        title: String,
        choices: Vec<Choice>,
    },
    /// To submit, send `command` followed by each field's value, separated by spaces.
    Form {
        title: String,
        command: String,
        fields: Vec<Field>,
    },
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Choice {
    pub label: String,
    pub detail: String,
    /// The slash command to send when this is picked.
    pub command: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Field {
    pub label: String,
    /// What the field starts with.
    pub value: String,
    /// Whether it takes a key, which must be neither shown as it is typed nor remembered.
    #[serde(default)]
    pub is_secret: bool,
}

impl View {
    pub fn markdown(text: impl Into<String>) -> Self {
        Self::Markdown { text: text.into() }
    }

    /// With what could not be loaded below it.
    pub fn with_problems(self, problems: impl Iterator<Item = String>) -> Self {
        match problems.collect::<Vec<_>>().join("\n") {
            problems if problems.is_empty() => self,
            problems => Self::markdown(format!("{}\n\nProblems:\n{}", self.to_markdown(), code_block("", &problems))),
        }
    }

    /// The view for a client that can only show text: a picker or form becomes the commands to type.
    pub fn to_markdown(&self) -> String {
        match self {
            Self::Markdown { text } => text.clone(),
            Self::Table { columns, rows } => table(columns, rows),
            Self::Picker { title, choices } => {
                let rows: Vec<_> = choices
                    .iter()
                    .map(|choice| vec![choice.label.clone(), choice.detail.clone(), choice.command.clone()])
                    .collect();
                let list =
                    |heading: &str| table(&[heading.to_owned(), String::new(), "To pick it, send".to_owned()], &rows);
                // A title that goes on to explain is too long for the head of a column.
                if title.contains('\n') { format!("{title}\n\n{}", list("Choice")) } else { list(title) }
            }
            // Where there is only text, a key would be typed in the open. The title names another way.
            Self::Form { title, fields, .. } if fields.iter().any(|field| field.is_secret) => format!("{title}."),
            Self::Form { title, command, fields } => {
                let labels: Vec<_> = fields.iter().map(|field| field.label.as_str()).collect();
                let example = fields.iter().fold(command.clone(), |line, field| format!("{line} {}", field.value));
                format!(
                    "{title}. Send {} with the {}, such as {}.",
                    code_span(command),
                    labels.join(" and "),
                    code_span(&example)
                )
            }
        }
    }
}

/// A Markdown table, padded so that it also reads well as plain text.
fn table(columns: &[String], rows: &[Vec<String>]) -> String {
    let escape =
        |cell: &String| cell.replace('|', "\\|").replace('<', "\\<").replace("![", "!\\[").replace(['\r', '\n'], " ");
    let mut lines: Vec<Vec<_>> = [columns]
        .into_iter()
        .chain(rows.iter().map(Vec::as_slice))
        .map(|row| row.iter().map(escape).collect())
        .collect();
    let width_of = |column| {
        lines.iter().filter_map(|row| row.get(column)).map(|cell: &String| cell.chars().count()).fold(3, usize::max)
    };
    let widths: Vec<_> = (0..columns.len()).map(width_of).collect();
    lines.insert(1, widths.iter().map(|&width| "-".repeat(width)).collect());
    let mut text = String::new();
    for line in lines {
        for (cell, &width) in line.iter().zip(&widths) {
            let _ = write!(text, "| {cell}{} ", " ".repeat(width - cell.chars().count()));
        }
        text.push_str("|\n");
    }
    text.trim_end().to_owned()
}

/// Markdown that shows `text` literally, on one line.
pub fn code_span(text: &str) -> String {
    let (ticks, text) = ("`".repeat(longest_tick_run(text) + 1), text.replace(['\r', '\n'], " "));
    let padding = if text.contains('`') { " " } else { "" };
    format!("{ticks}{padding}{text}{padding}{ticks}")
}

/// Markdown that shows `text` literally, whatever fences it holds.
pub fn code_block(language: &str, text: &str) -> String {
    let fence = "`".repeat(longest_tick_run(text).max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end_matches('\n'))
}

/// How a message refers to a file, or to lines of one.
pub fn mention(name: &str) -> String {
    if name.contains(char::is_whitespace) { format!("@\"{name}\"") } else { format!("@{name}") }
}

/// Text that cannot steer a terminal. Control characters are shown, so that no command can look like another.
pub fn harmless(text: &str) -> String {
    let visible = |char: char| match char {
        '\n' | '\t' => char,
        '\0'..' ' => char::from_u32(0x2400 + char as u32).unwrap_or(char::REPLACEMENT_CHARACTER),
        '\u{7F}'..='\u{9F}' | '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}' => char::REPLACEMENT_CHARACTER,
        _ => char,
    };
    text.replace("\r\n", "\n").chars().map(visible).collect()
}

fn longest_tick_run(text: &str) -> usize {
    text.split(|char| char != '`').map(str::len).max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_become_visible() {
        assert_eq!(harmless("a\x1b[2J\rb\u{9b}\r\n\tc"), "a␛[2J␍b\u{FFFD}\n\tc");
    }

    #[test]
    fn a_cell_cannot_break_out_of_its_table() {
        let view = View::Table { columns: vec!["Name".into()], rows: vec![vec!["a|b\nc".into()]] };
        assert_eq!(view.to_markdown(), "| Name   |\n| ------ |\n| a\\|b c |");
    }

    #[test]
    fn a_pickers_explanation_stands_above_its_table() {
        let text = View::Picker { title: "Hello.\nPick one.".into(), choices: Vec::new() }.to_markdown();
        assert!(text.starts_with("Hello.\nPick one.\n\n| Choice |"), "{text}");
    }

    #[test]
    fn code_cannot_close_its_own_fence() {
        assert_eq!(code_span("a `b`"), "`` a `b` ``");
        assert_eq!(code_block("sh", "```\n"), "````sh\n```\n````");
    }
}
