//! One thing in the chat, and its lines.

use std::borrow::Cow;

use pairls_protocol::{Body, Compaction, Ending, Item, ItemId, Level, Outcome, View, transcript::Items};
use ratatui::{
    style::{Modifier, Style},
    text::Line,
};

use super::{Content, call, subagent};
use crate::render::{
    Highlighter, Lines, Theme, markdown, span, table,
    wrap::{Margin, filled},
};

/// How many lines a folded entry shows of a thought or an output, and of a message.
pub(super) const GLIMPSE_LINES: usize = 4;
const MESSAGE_LINES: usize = 12;

pub(crate) struct Entry {
    /// Of its item or, for a note, of the last event before it.
    id: ItemId,
    note: Option<Note>,
    /// The user's choice for this entry, if they have made one.
    pub(crate) is_unfolded: Option<bool>,
    /// How many of its lines are in the terminal's scrollback, and the width that they had.
    pub(super) printed: Option<(usize, usize)>,
    /// Its lines, with the width, the fold and the dimming that they are for.
    drawn: Option<((usize, bool, bool), Lines)>,
}

/// Something that only this client shows.
pub(crate) enum Note {
    Command(String),
    Answer(View),
    Failure(String),
}

/// How entries are drawn.
pub(crate) struct Look {
    pub(crate) theme: Theme,
    pub(crate) is_detailed: bool,
    pub(crate) highlighter: Highlighter,
}

impl Entry {
    pub(super) fn new(id: ItemId, note: Option<Note>) -> Self {
        Self { id, note, is_unfolded: None, printed: None, drawn: None }
    }

    pub(super) fn is_note(&self) -> bool {
        self.note.is_some()
    }

    pub(super) fn place(&self) -> (ItemId, bool) {
        (self.id, self.is_note())
    }

    pub(crate) fn redraw(&mut self) {
        self.drawn = None;
    }
}

impl Content {
    /// The entry and line that come after all that is in the terminal's scrollback.
    pub(super) fn first_unprinted(&self, width: usize) -> (usize, usize) {
        let last = self.entries.iter().enumerate().rev().find_map(|(index, entry)| Some((index, entry.printed?)));
        // At another width the lines are others, and to repeat some is better than to lose any.
        last.map_or((0, 0), |(index, (count, printed_at))| (index, if printed_at == width { count } else { 0 }))
    }

    pub(super) fn is_running(&self, index: usize) -> bool {
        self.entries
            .get(index)
            .is_some_and(|entry| !entry.is_note() && self.items.get(entry.id).is_some_and(Item::is_running))
    }

    /// What a search looks in.
    pub(super) fn texts(&self, index: usize) -> Vec<Cow<'_, str>> {
        match &self.entries[index].note {
            Some(Note::Command(text) | Note::Failure(text)) => vec![text.into()],
            Some(Note::Answer(view)) => vec![view.to_markdown().into()],
            None => self.items.get(self.entries[index].id).map(|item| texts(item, &self.items)).unwrap_or_default(),
        }
    }

    /// The first is blank, and parts an entry from the one above.
    pub(super) fn lines(&mut self, index: usize, width: usize, look: &mut Look) -> &[Line<'static>] {
        let Some(Entry { id, note, is_unfolded, drawn, .. }) = self.entries.get_mut(index) else { return &[] };
        let key @ (_, is_unfolded, is_handed_over) =
            (width, is_unfolded.unwrap_or(look.is_detailed), *id < self.context_start);
        drawn.take_if(|(drawn_for, _)| *drawn_for != key);
        let draw = || {
            let mut lines = match (note, self.items.get(*id)) {
                (Some(Note::Command(text)), _) => message(text, 0, &[], width, true, &look.theme),
                (Some(Note::Answer(view)), _) => view_lines(view, width, look),
                (Some(Note::Failure(text)), _) => failure(text, width, &look.theme),
                (None, item) => {
                    item.map(|item| item_lines(item, &self.items, width, is_unfolded, look)).unwrap_or_default()
                }
            };
            let spans = lines.iter_mut().filter(|_| is_handed_over).flat_map(|line| &mut line.spans);
            spans.for_each(|span| span.style = span.style.patch(look.theme.dim));
            (key, (!lines.is_empty()).then(Line::default).into_iter().chain(lines).collect())
        };
        &drawn.get_or_insert_with(draw).1
    }
}

fn texts<'a>(item: &'a Item, items: &'a Items) -> Vec<Cow<'a, str>> {
    match &item.body {
        Body::Message { text, .. } | Body::Thought { text } | Body::Reply { text } | Body::Notice { text, .. } => {
            vec![text.into()]
        }
        Body::Call(call) => [call.title().into(), (&call.output).into()]
            .into_iter()
            .chain(call.diffs.iter().map(|diff| (&diff.patch).into()))
            .collect(),
        Body::Subagent(subagent) => [(&subagent.title).into()]
            .into_iter()
            .chain(items.under(Some(item.id)).flat_map(|step| texts(step, items)))
            .collect(),
        _ => vec![item.to_markdown().into()],
    }
}

pub(super) fn item_lines(item: &Item, items: &Items, width: usize, is_unfolded: bool, look: &mut Look) -> Lines {
    let theme = look.theme;
    match &item.body {
        Body::Message { text, images, attached } => message(text, *images, attached, width, is_unfolded, &theme),
        Body::Reply { text } => prose(text, width, look),
        Body::Thought { text } => {
            let style = theme.dim.add_modifier(Modifier::ITALIC);
            let body = || Margin::default().text(text.trim(), style, width.saturating_sub(2));
            let (title, body) = match (is_unfolded, item.is_running()) {
                (true, _) => ("▾ Thinking", body()),
                (false, true) => ("▸ Thinking", last(body(), GLIMPSE_LINES, &theme)),
                (false, false) => ("▸ Thought", Vec::new()),
            };
            [span(title, theme.dim).into()].into_iter().chain(indent().before(body)).collect()
        }
        Body::Call(call) => call::lines(call, item.state, width, is_unfolded, &theme),
        Body::Subagent(subagent) => subagent::lines(item, subagent, items, width, is_unfolded, look),
        Body::Compaction(compaction @ Compaction { summary, .. }) => {
            let head = Margin::hanging("── ", theme.accent).text(&compaction.to_string(), theme.accent, width);
            [head, if is_unfolded { prose(summary, width, look) } else { Vec::new() }].concat()
        }
        Body::Notice { level: Level::Info, text } => indent().text(text, theme.dim, width),
        Body::Notice { level: Level::Warning, text } => warning(text, width, &theme),
        Body::Ending(ending) => ending_lines(ending, width, &theme),
        _ => item.fallback.as_ref().map(|view| view_lines(view, width, look)).unwrap_or_default(),
    }
}

fn ending_lines(ending: &Ending, width: usize, theme: &Theme) -> Lines {
    let Ending { outcome, reason, cost, is_undone, .. } = ending;
    let changed = ending.changed().map(|names| indent().text(&format!("Changed {names} (/diff)"), theme.dim, width));
    let facts: Vec<_> = cost.iter().map(ToString::to_string).chain(is_undone.then(|| "undone".to_owned())).collect();
    let facts = if facts.is_empty() { Vec::new() } else { indent().text(&facts.join(" · "), theme.dim, width) };
    let stop = match (outcome, reason) {
        (_, Some(reason)) => failure(reason, width, theme),
        (Outcome::Cancelled, None) => warning("Stopped.", width, theme),
        _ => Vec::new(),
    };
    [changed.unwrap_or_default(), facts, stop].concat()
}

fn indent() -> Margin {
    Margin::solid("  ", Style::new())
}

fn message(text: &str, images: usize, attached: &[String], width: usize, is_unfolded: bool, theme: &Theme) -> Lines {
    let mut lines = Margin::default().text(text.trim_end(), Style::new(), width.saturating_sub(2));
    lines = if is_unfolded { lines } else { first(lines, MESSAGE_LINES, theme) };
    lines.extend((1..=images).map(|number| span(&format!("[image {number}]"), theme.accent).into()));
    if !attached.is_empty() {
        lines.extend(Margin::default().text(
            &format!("with {}", attached.join(", ")),
            theme.dim,
            width.saturating_sub(2),
        ));
    }
    filled(Margin::solid("┃ ", theme.accent).before(lines), theme.surface, width)
}

fn prose(text: &str, width: usize, look: &mut Look) -> Lines {
    indent().before(markdown::render(text, width.saturating_sub(2), &look.theme, &mut look.highlighter))
}

fn view_lines(view: &View, width: usize, look: &mut Look) -> Lines {
    let View::Table { columns, rows } = view else { return prose(&view.to_markdown(), width, look) };
    let cells = |row: &Vec<String>| row.iter().map(|cell| vec![span(cell, Style::new())]).collect();
    let rows: Vec<_> = [columns].into_iter().chain(rows).map(cells).collect();
    indent().before(table(&rows, width.saturating_sub(2), &look.theme))
}

fn warning(text: &str, width: usize, theme: &Theme) -> Lines {
    Margin::hanging("! ", theme.warning).text(text, theme.warning, width)
}

pub(super) fn failure(text: &str, width: usize, theme: &Theme) -> Lines {
    Margin::hanging("✗ ", theme.bad).text(text, theme.bad, width)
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
