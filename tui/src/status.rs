//! The bar at the bottom, and the greeting of an empty chat.

use pairls_protocol::request::{Mode, Status};
use ratatui::{
    Frame,
    layout::{Constraint, Rect},
    style::Style,
    text::{Line, Span},
};

use crate::{
    chat::Chat,
    render::{Lines, Theme, draw_lines, span, wrap::Margin},
};

const KEYS: [(&str, &str); 6] = [
    ("/", "commands"),
    ("@", "mention a file or a symbol"),
    ("!", "run a command yourself"),
    ("Shift+Tab", "ask, plan or apply"),
    ("Ctrl+R", "review changes"),
    ("/help", "all keys and commands"),
];

pub(crate) fn mode_style(mode: Mode, theme: &Theme) -> Style {
    match mode {
        Mode::Ask => theme.accent,
        Mode::Apply | Mode::Auto => theme.good,
        Mode::Plan => theme.keyword,
    }
}

/// The mode, the model, how full its window is, the cost, and what is left to review.
pub(crate) fn bar(status: &Status, chat: &Chat, unreviewed: usize, others: &[&Chat], theme: &Theme) -> Line<'static> {
    let used = (100 * chat.state.used_tokens).checked_div(status.window).filter(|_| chat.state.used_tokens > 0);
    let [waiting, working] = [|chat: &Chat| !chat.prompts.is_empty(), |chat: &Chat| chat.running_since.is_some()]
        .map(|is_so: fn(&Chat) -> bool| others.iter().any(|chat| is_so(chat)));
    let facts = [
        working
            .then(|| span(if waiting { "another chat waits (/resume)" } else { "another chat works" }, theme.warning)),
        Some(span(status.model.as_deref().unwrap_or("no model"), Style::new())),
        status.tier.as_ref().map(|tier| span(tier, theme.dim)),
        (!status.agent.is_empty() && status.agent != "general").then(|| span(&status.agent, Style::new())),
        (!["", "zen"].contains(&status.effort.as_str())).then(|| span(&status.effort, Style::new())),
        chat.state.spent.map(|spent| span(&spent.to_string(), theme.accent)),
        used.map(|used| {
            span(
                &format!("{}% of {}k", used.max(1), status.window / 1000),
                if used < 80 { theme.dim } else { theme.warning },
            )
        }),
        (chat.state.cost_usd > 0.0).then(|| span(&format!("${:.2}", chat.state.cost_usd.max(0.01)), theme.dim)),
        status
            .copy
            .as_ref()
            .map(|copy| span(if copy.rivals.is_empty() { "/diff, /merge" } else { "/compare, /merge" }, theme.dim)),
        (unreviewed > 0 && status.copy.is_none()).then(|| span(&format!("{unreviewed} to review (^R)"), theme.warning)),
    ];
    let mode = span(&format!(" {} ", status.mode.name().to_uppercase()), mode_style(status.mode, theme).reversed());
    let yolo = status.yolo.then(|| span(" YOLO ", theme.bad.reversed()));
    let facts = facts
        .into_iter()
        .flatten()
        .enumerate()
        .flat_map(|(index, fact)| [span(if index == 0 { " " } else { " · " }, theme.border), fact]);
    let autopilot = status.autopilot.then(|| span(" AUTOPILOT ", theme.warning.reversed()));
    let copy = status.copy.as_ref().map(|_| span(" COPY ", theme.accent.reversed()));
    [mode].into_iter().chain(copy).chain(autopilot).chain(yolo).chain(facts).collect()
}

pub(crate) fn draw_greeting(frame: &mut Frame, area: Rect, project: &str, problem: Option<&str>, theme: &Theme) {
    let width = area.width.min(56);
    let mut lines: Lines = vec![Line::from(vec![
        span("pairls", theme.accent.bold()),
        span(concat!("  ", env!("CARGO_PKG_VERSION")), theme.dim),
    ])];
    lines.extend(Margin::default().text(project, theme.dim, width.into()).into_iter().chain([Line::default()]));
    let key = |(key, action): (&str, &str)| {
        Line::from(vec![span(&format!("{key:11}"), theme.key), Span::styled(action.to_owned(), theme.dim)])
    };
    match problem {
        Some(problem) => lines.extend(problem.lines().flat_map(|line| match line.strip_prefix("  - ") {
            Some(item) => Margin::hanging("- ", theme.warning).text(item, theme.warning, width.into()),
            None => Margin::default().text(line, theme.warning, width.into()),
        })),
        None => lines.extend(KEYS.map(key)),
    }
    let widest = lines.iter().map(Line::width).max().unwrap_or(0) as u16;
    draw_lines(frame, area.centered(Constraint::Max(widest), Constraint::Max(lines.len() as u16)), &lines);
}
