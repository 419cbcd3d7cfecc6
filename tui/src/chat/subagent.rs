//! A subagent's work, as one entry that holds its steps and its own subagents.

use pairls_protocol::{Body, Item, ItemState, SubagentItem, transcript::Items};
use ratatui::style::Style;

use super::{
    Look,
    entry::{failure, first, item_lines, last},
};
use crate::render::{Lines, Theme, span, wrap::Margin};

/// How many lines of a working subagent show while it is folded.
const LIVE_LINES: usize = 8;
/// Deeper subagents get no more margin than leaves this.
const MIN_WIDTH: usize = 30;

/// Its heading, and those of the subagents that are working under it.
pub(crate) fn overview(item: &Item, items: &Items, width: usize, theme: &Theme) -> Lines {
    let Body::Subagent(subagent) = &item.body else { return Lines::new() };
    let rail = Margin::solid(if width > MIN_WIDTH { "  " } else { "" }, theme.border);
    let working = items.under(Some(item.id)).filter(|step| step.is_running());
    let below = working.flat_map(|step| overview(step, items, width.saturating_sub(rail.width()), theme));
    [heading(subagent, item.state, width, theme), rail.before(below.collect())].concat()
}

fn heading(
    SubagentItem { subagent, agent, title, calls, cost, .. }: &SubagentItem,
    state: ItemState,
    width: usize,
    theme: &Theme,
) -> Lines {
    let (mark, style) = match state {
        ItemState::Running => ("◇ ", theme.warning),
        ItemState::Done => ("◆ ", theme.good),
        ItemState::Failed | ItemState::Stopped => ("◆ ", theme.bad),
    };
    let head = [
        span(&format!("{agent} {subagent}"), theme.key),
        span(&format!(" {title}"), Style::new()),
        span(&format!(" · {} · {calls} {}", state.word(), if *calls == 1 { "call" } else { "calls" }), theme.dim),
        span(&cost.as_ref().map(|cost| format!(" · {}", cost.brief())).unwrap_or_default(), theme.dim),
    ];
    Margin::hanging(mark, style).wrap(&head, width)
}

pub(super) fn lines(
    item: &Item,
    subagent: &SubagentItem,
    items: &Items,
    width: usize,
    is_unfolded: bool,
    look: &mut Look,
) -> Lines {
    let theme = look.theme;
    let rail = Margin::solid(if width > MIN_WIDTH { "  ┆ " } else { "" }, theme.border);
    let room = width.saturating_sub(rail.width());
    let steps: Vec<_> = items.under(Some(item.id)).collect();
    let shown = match item.state {
        _ if is_unfolded => steps.len(),
        ItemState::Running => LIVE_LINES / 2,
        _ => usize::from(subagent.reason.is_none()),
    };
    let (earlier, later) = steps.split_at(steps.len().saturating_sub(shown));
    let still_working = earlier.iter().filter(|step| step.is_running() && matches!(step.body, Body::Subagent(_)));
    let mut body = Lines::new();
    for step in still_working.chain(later) {
        let lines = item_lines(step, items, room, is_unfolded, look);
        body.extend(match step.body {
            _ if is_unfolded => lines,
            Body::Subagent(_) => lines,
            Body::Call(_) if step.is_running() => last(lines, LIVE_LINES, &theme),
            Body::Call(_) => lines.into_iter().take(1).collect(),
            _ => first(lines, LIVE_LINES / 2, &theme),
        });
    }
    body.extend(subagent.reason.iter().flat_map(|reason| failure(reason, room, &theme)));
    if is_unfolded {
        body.extend(
            subagent
                .todos
                .iter()
                .flat_map(|list| &list.todos)
                .flat_map(|todo| crate::panel::todo_lines(todo, room, &theme)),
        );
        body.extend(subagent.cost.iter().flat_map(|cost| Margin::default().text(&cost.to_string(), theme.dim, room)));
    }
    [heading(subagent, item.state, width, &theme), rail.before(body)].concat()
}
