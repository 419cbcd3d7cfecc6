//! The panels beside the chat.

use pairls_protocol::{Body, ItemState, Todo, TodoStatus, operations::Telemetry};
use ratatui::{Frame, layout::Rect, style::Style, text::Line};

use crate::{
    chat::{Chat, overview},
    render::{Lines, Theme, boxed, draw_lines, hints, span, wrap::Margin},
};

const ARGUMENT_LINES: usize = 14;
const ARGUMENT_BYTES: usize = 600;

#[derive(Debug)]
pub(crate) enum Panel {
    /// The latest requests' endpoints, and tool calls with their arguments.
    Log,
    Todos,
    Agents,
    /// As it was last read.
    Telemetry(Telemetry),
}

impl Panel {
    pub(crate) fn draw(&self, frame: &mut Frame, area: Rect, chat: &Chat, theme: &Theme) {
        let (title, key, if_empty) = match self {
            Self::Log => (" Log ", "Alt+L", "No tool has been called yet."),
            Self::Todos => (" Todo ", "Alt+T", "The agent has made no list."),
            Self::Agents => (" Agents ", "Alt+A", "No subagent has worked in this chat."),
            Self::Telemetry(_) => (" Telemetry ", "Alt+O", ""),
        };
        let inside = boxed(frame, area, span(title, theme.key).into(), hints(&[(key, "close")], theme), theme.border);
        let lines = match self {
            Self::Log => log(chat, inside, theme),
            Self::Todos => todos(chat, inside, theme),
            Self::Agents => agents(chat, inside, theme),
            Self::Telemetry(telemetry) => counters(telemetry, inside, theme),
        };
        let empty = Margin::default().text(if_empty, theme.dim, inside.width.into());
        draw_lines(frame, inside, if lines.is_empty() { &empty } else { &lines });
    }
}

fn log(chat: &Chat, area: Rect, theme: &Theme) -> Lines {
    let calls = || {
        chat.content
            .items
            .under(None)
            .filter_map(|item| if let Body::Call(call) = &item.body { Some((item, call)) } else { None })
    };
    let (mut lines, width, height) = (Lines::new(), usize::from(area.width), usize::from(area.height));
    let mut requests = chat.state.requests.iter().rev().peekable();
    let mut add_requests = |lines: &mut Lines, from: u64| {
        while let Some(request) = requests.next_if(|request| request.at >= from) {
            lines.splice(..0, Margin::hanging("→ ", theme.dim).text(&request.endpoint, theme.dim, width));
        }
    };
    for ((item, call), step) in calls().rev().zip((1..=calls().count()).rev()) {
        add_requests(&mut lines, item.id);
        let (state, style) = match item.state {
            ItemState::Running => ("running".to_owned(), theme.warning),
            ItemState::Stopped => ("stopped".to_owned(), theme.warning),
            ItemState::Failed => ("failed".to_owned(), theme.bad),
            ItemState::Done => (format!("{} bytes", call.output.len()), theme.dim),
        };
        let head = Line::from(vec![span(&format!("{step}. {} ", call.tool), theme.key), span(&state, style)]);
        let json = format!("{:#}", call.arguments);
        let arguments = Margin::default().text(&json[..json.floor_char_boundary(ARGUMENT_BYTES)], theme.dim, width);
        lines.splice(..0, [head].into_iter().chain(arguments.into_iter().take(ARGUMENT_LINES)));
        if lines.len() >= height {
            break;
        }
    }
    add_requests(&mut lines, 0);
    lines.split_off(lines.len().saturating_sub(height))
}

/// Those that are working come first.
fn agents(chat: &Chat, area: Rect, theme: &Theme) -> Lines {
    let (items, mut seen) = (&chat.content.items, std::collections::HashSet::new());
    let latest =
        items.under(None).rev().filter(|item| matches!(&item.body, Body::Subagent(it) if seen.insert(&it.subagent)));
    let mut all: Vec<_> = latest.collect();
    all.sort_by_key(|item| !item.is_running());
    all.iter().flat_map(|item| overview(item, items, area.width.into(), theme)).take(area.height.into()).collect()
}

fn counters(telemetry: &Telemetry, area: Rect, theme: &Theme) -> Lines {
    let width = area.width.into();
    let mut lines = Margin::default().text(&telemetry.export, theme.dim, width);
    for metric in telemetry.counters.chunk_by(|a, b| a.name == b.name) {
        lines.push(span(&metric[0].name, theme.key).into());
        for counter in metric {
            let amount = Margin::hanging(&format!("{:>9}  ", counter.amount()), Style::new());
            lines.extend(amount.text(&counter.attributes.join(" "), theme.dim, width));
        }
    }
    if lines.len() > area.height.into() {
        lines.truncate(usize::from(area.height).saturating_sub(1));
        lines.push(span("… /telemetry has all", theme.dim).into());
    }
    lines
}

/// Finished items at the top give way when not all fit.
fn todos(chat: &Chat, area: Rect, theme: &Theme) -> Lines {
    let all = chat.state.todos.as_ref().map_or(&[][..], |list| &list.todos);
    let (done, rest) = all.split_at(all.iter().take_while(|todo| todo.status.is_settled()).count());
    let [done, rest]: [Lines; 2] =
        [done, rest].map(|todos| todos.iter().flat_map(|todo| todo_lines(todo, area.width.into(), theme)).collect());
    let too_many = (done.len() + rest.len()).saturating_sub(area.height.into());
    done.into_iter().skip(too_many).chain(rest).collect()
}

pub(crate) fn todo_lines(todo: &Todo, width: usize, theme: &Theme) -> Lines {
    let (mark, style) = match todo.status {
        TodoStatus::Pending => (Margin::hanging("○ ", theme.dim), Style::new()),
        TodoStatus::InProgress => (Margin::hanging("● ", theme.warning), theme.key),
        TodoStatus::Completed => (Margin::hanging("✓ ", theme.good), theme.dim),
        TodoStatus::Failed => (Margin::hanging("✗ ", theme.bad), theme.bad),
        TodoStatus::Cancelled => (Margin::hanging("– ", theme.dim), theme.dim.crossed_out()),
    };
    mark.text(&todo.content, style, width)
}
