//! One thing in the chat, and its lines.

use pairls_protocol::{Compaction, View, gist};
use ratatui::{
    style::{self, Modifier},
    text::Line,
};
use serde_json::Value;

use super::subagent::Subagent;
use crate::render::{
    Highlighter, Lines, Theme, diff, markdown, span, table,
    wrap::{Margin, filled},
};

/// How many lines a folded entry shows of a thought or an output, of a diff, and of a message.
const GLIMPSE_LINES: usize = 4;
const DIFF_LINES: usize = 16;
const MESSAGE_LINES: usize = 12;
/// What an entry that is far back keeps of an output or an argument.
const OLD_BYTES: usize = 500;

pub(crate) struct Entry {
    pub(crate) number: u64,
    item: Item,
    /// The user's choice for this entry, if they have made one.
    pub(crate) is_unfolded: Option<bool>,
    /// Whether the model has lost it in a handover.
    is_handed_over: bool,
    /// Its lines, with the width and the fold that they are for.
    drawn: Option<((usize, bool), Lines)>,
}

pub(crate) enum Item {
    Said {
        text: String,
        images: usize,
    },
    Reply(String),
    Thought {
        text: String,
        is_over: bool,
    },
    Call(Call),
    Subagent(Subagent),
    Compacted(Compaction),
    /// Of a slash command.
    Answer(View),
    Remark(String),
    Warning(String),
    Failure(String),
}

#[derive(Default)]
pub(crate) struct Call {
    pub(crate) id: String,
    pub(crate) name: String,
    pub(crate) title: String,
    pub(crate) arguments: Value,
    pub(crate) output: String,
    /// `None` until it has ended.
    pub(crate) has_failed: Option<bool>,
    pub(crate) is_by_hand: bool,
    /// Its output then tells what the user took, and what not.
    pub(crate) was_reviewed: bool,
}

/// How entries are drawn.
pub(crate) struct Style {
    pub(crate) theme: Theme,
    pub(crate) is_detailed: bool,
    pub(crate) highlighter: Highlighter,
}

impl Entry {
    pub(super) fn new(number: u64, item: Item) -> Self {
        Self { number, item, is_unfolded: None, is_handed_over: false, drawn: None }
    }

    /// Returns whether it had not been before.
    pub(super) fn hand_over(&mut self) -> bool {
        self.drawn = None;
        !std::mem::replace(&mut self.is_handed_over, true)
    }

    pub(crate) fn item(&self) -> &Item {
        &self.item
    }

    pub(crate) fn item_mut(&mut self) -> &mut Item {
        self.drawn = None;
        &mut self.item
    }

    /// What a search looks in.
    pub(crate) fn texts(&self) -> Vec<std::borrow::Cow<'_, str>> {
        self.item.texts()
    }

    /// The first is blank, and parts it from the entry above.
    pub(super) fn lines(&mut self, width: usize, look: &mut Style) -> &Lines {
        let key = (width, self.is_unfolded.unwrap_or(look.is_detailed));
        self.drawn.take_if(|(drawn_for, _)| *drawn_for != key);
        let draw = || {
            let mut lines = self.item.lines(width, key.1, look);
            let spans = lines.iter_mut().filter(|_| self.is_handed_over).flat_map(|line| &mut line.spans);
            spans.for_each(|span| span.style = span.style.patch(look.theme.dim));
            (key, [Line::default()].into_iter().chain(lines).collect())
        };
        &self.drawn.get_or_insert_with(draw).1
    }
}

impl Item {
    fn texts(&self) -> Vec<std::borrow::Cow<'_, str>> {
        match self {
            Self::Said { text, .. }
            | Self::Thought { text, .. }
            | Self::Reply(text)
            | Self::Remark(text)
            | Self::Warning(text)
            | Self::Failure(text)
            | Self::Compacted(Compaction { summary: text, .. }) => vec![text.into()],
            Self::Call(call) => vec![(&call.title).into(), (&call.output).into()],
            Self::Subagent(subagent) => {
                [(&subagent.title).into()].into_iter().chain(subagent.steps.iter().flat_map(Self::texts)).collect()
            }
            Self::Answer(view) => vec![view.to_markdown().into()],
        }
    }

    /// Lets go of what is bulky in a call, so that memory levels off in a long chat.
    pub(super) fn shed(&mut self) {
        let shorten = |text: &mut String| {
            if text.len() > 2 * OLD_BYTES {
                *text = format!("{}\n[The rest is in /export.]", &text[..text.floor_char_boundary(OLD_BYTES)]);
            }
        };
        match self {
            Self::Call(call) => {
                shorten(&mut call.output);
                for argument in call.arguments.as_object_mut().into_iter().flat_map(|fields| fields.values_mut()) {
                    if let Value::String(text) = argument {
                        shorten(text);
                    }
                }
            }
            Self::Subagent(subagent) => subagent.steps.iter_mut().for_each(Self::shed),
            _ => {}
        }
    }

    pub(super) fn lines(&self, width: usize, is_unfolded: bool, look: &mut Style) -> Lines {
        let Style { theme, highlighter, .. } = look;
        let (indent, inner, plain) =
            (Margin::solid("  ", style::Style::new()), width.saturating_sub(2), style::Style::new());
        match self {
            Self::Said { text, images } => {
                let mut lines = Margin::default().text(text.trim_end(), plain, inner);
                lines = if is_unfolded { lines } else { first(lines, MESSAGE_LINES, theme) };
                lines.extend((1..=*images).map(|number| span(&format!("[image {number}]"), theme.accent).into()));
                filled(Margin::solid("┃ ", theme.accent).before(lines), theme.surface, width)
            }
            Self::Reply(text) | Self::Answer(View::Markdown { text }) => {
                indent.before(markdown::render(text, inner, theme, highlighter))
            }
            Self::Answer(View::Table { columns, rows }) => {
                let cells = |row: &Vec<String>| row.iter().map(|cell| vec![span(cell, plain)]).collect();
                indent.before(table(&[columns].into_iter().chain(rows).map(cells).collect::<Vec<_>>(), inner, theme))
            }
            Self::Answer(view) => indent.before(markdown::render(&view.to_markdown(), inner, theme, highlighter)),
            Self::Thought { text, is_over } => {
                let body = || Margin::default().text(text.trim(), theme.dim.add_modifier(Modifier::ITALIC), inner);
                let (title, body) = match (is_unfolded, is_over) {
                    (true, _) => ("▾ Thinking", body()),
                    (false, false) => ("▸ Thinking", last(body(), GLIMPSE_LINES, theme)),
                    (false, true) => ("▸ Thought", Vec::new()),
                };
                [span(title, theme.dim).into()].into_iter().chain(indent.before(body)).collect()
            }
            Self::Call(call) => call.lines(width, is_unfolded, theme),
            Self::Subagent(subagent) => subagent.lines(width, is_unfolded, look),
            Self::Compacted(compaction) => {
                let head = Margin::hanging("── ", theme.accent).text(&compaction.to_string(), theme.accent, width);
                let summary = if is_unfolded {
                    markdown::render(&compaction.summary, inner, theme, highlighter)
                } else {
                    Vec::new()
                };
                [head, indent.before(summary)].concat()
            }
            Self::Remark(text) => indent.text(text, theme.dim, width),
            Self::Warning(text) => Margin::hanging("! ", theme.warning).text(text, theme.warning, width),
            Self::Failure(text) => Margin::hanging("✗ ", theme.bad).text(text, theme.bad, width),
        }
    }
}

impl Call {
    fn lines(&self, width: usize, is_unfolded: bool, theme: &Theme) -> Lines {
        let (mark, style) = match self.has_failed {
            None => ("○ ", theme.warning),
            Some(false) => ("● ", theme.good),
            Some(true) => ("✗ ", theme.bad),
        };
        let (name, subject) = self.title.split_once(' ').unwrap_or((&self.title, ""));
        let head = [span(name, theme.key), span(&format!(" {subject}"), style::Style::new())];
        let (rail, output) = (Margin::solid("  │ ", theme.border), self.output.trim_end());
        let room = width.saturating_sub(rail.width());
        let text = |text: &str, style| Margin::default().text(text, style, room);
        let is_command = self.arguments.get("command").is_some() || self.name == "run_code";
        let created = self.arguments["content"].as_str().filter(|_| output.starts_with("Created "));
        let body = match (created, output.starts_with("Edited ")) {
            _ if output.is_empty() || output == "(no output)" => Vec::new(),
            (Some(content), _) => {
                first(diff::change("", content, room, theme), if is_unfolded { usize::MAX } else { DIFF_LINES }, theme)
            }
            (_, true) => {
                // The title has named the file already.
                let diff = output.strip_prefix(&format!("Edited {subject}:\n")).unwrap_or(output);
                first(diff::unified(diff, room, theme), if is_unfolded { usize::MAX } else { DIFF_LINES }, theme)
            }
            _ if self.is_by_hand => text(output, style::Style::new()),
            _ if is_unfolded => text(output, theme.dim),
            _ if self.was_reviewed => first(text(output, theme.warning), DIFF_LINES, theme),
            _ if is_command && !output.starts_with("Error: ") => last(text(output, theme.dim), GLIMPSE_LINES, theme),
            _ if self.has_failed == Some(true) => text(gist(output), theme.bad),
            _ => Vec::new(),
        };
        [Margin::hanging(mark, style).wrap(&head, width), rail.before(body)].concat()
    }
}

pub(super) fn first(mut lines: Lines, count: usize, theme: &Theme) -> Lines {
    if let Some(more @ 2..) = lines.len().checked_sub(count) {
        lines.truncate(count);
        lines.push(span(&format!("⋯ {more} more lines"), theme.dim).into());
    }
    lines
}

pub(super) fn last(mut lines: Lines, count: usize, theme: &Theme) -> Lines {
    if let Some(more @ 2..) = lines.len().checked_sub(count) {
        lines.splice(..more, [span(&format!("⋯ {more} earlier lines"), theme.border).into()]);
    }
    lines
}
