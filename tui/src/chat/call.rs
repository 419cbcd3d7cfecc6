//! The lines of a tool call.

use pairls_protocol::{CallItem, CallKind, Diff, ItemState};
use ratatui::style::Style;

use super::entry::{GLIMPSE_LINES, first, last};
use crate::render::{Lines, Theme, diff, span, wrap::Margin};

/// How many lines a folded call shows of a diff.
const DIFF_LINES: usize = 16;

pub(super) fn lines(call: &CallItem, state: ItemState, width: usize, is_unfolded: bool, theme: &Theme) -> Lines {
    let (mark, style) = match state {
        ItemState::Running | ItemState::Stopped => ("○ ", theme.warning),
        ItemState::Done => ("● ", theme.good),
        ItemState::Failed => ("✗ ", theme.bad),
    };
    let summary = if call.summary.is_empty() { String::new() } else { format!(" · {}", call.summary) };
    let head =
        [span(&call.tool, theme.key), span(&format!(" {}", call.subject), Style::new()), span(&summary, theme.dim)];
    let (rail, output) = (Margin::solid("  │ ", theme.border), call.output.trim_end());
    let room = width.saturating_sub(rail.width());
    let text = |text: &str, style| Margin::default().text(text, style, room);
    let of_diff = |Diff { path, patch }: &Diff| {
        // The subject has named a single file already.
        let name =
            path.file_name().filter(|_| call.diffs.len() > 1).map(|name| text(&name.to_string_lossy(), theme.key));
        [name.unwrap_or_default(), diff::unified(patch, room, theme)].concat()
    };
    let diffs: Lines = call.diffs.iter().flat_map(of_diff).collect();
    let body = match call.action {
        _ if output.is_empty() => diffs,
        _ if call.is_users => text(output, Style::new()),
        _ if is_unfolded => [diffs, text(output, theme.dim)].concat(),
        _ if !diffs.is_empty() => first(diffs, DIFF_LINES, theme),
        CallKind::Execute => last(text(output, theme.dim), GLIMPSE_LINES, theme),
        _ if call.gist.is_empty() => Vec::new(),
        _ => first(
            text(&call.gist, if state == ItemState::Failed { theme.bad } else { theme.warning }),
            DIFF_LINES,
            theme,
        ),
    };
    [Margin::hanging(mark, style).wrap(&head, width), rail.before(body)].concat()
}
