//! A subagent's work, as one entry that holds its steps and its own subagents.

use pairls_protocol::{CostSummary, Event, Level, Outcome, SubagentId};
use ratatui::style::Style;

use super::{
    Call, Item, Look,
    entry::{first, last},
};
use crate::render::{Lines, Theme, span, wrap::Margin};

/// How many lines of a working subagent show while it is folded.
const LIVE_LINES: usize = 8;
/// Deeper subagents get no more margin than leaves this.
const MIN_WIDTH: usize = 30;

pub(crate) struct Subagent {
    pub(super) id: SubagentId,
    pub(super) agent: String,
    pub(super) title: String,
    pub(super) steps: Vec<Item>,
    cost: Option<CostSummary>,
    /// `None` while it works.
    outcome: Option<Outcome>,
}

impl Subagent {
    pub(super) fn new(id: SubagentId, agent: String, title: String) -> Self {
        Self { id, agent, title, steps: Vec::new(), cost: None, outcome: None }
    }

    pub(crate) fn is_working(&self) -> bool {
        self.outcome.is_none()
    }

    /// Finds the latest showing of `id`, or else of the nearest subagent above it.
    pub(super) fn visit(&mut self, id: &SubagentId, may_be_itself: bool, visit: impl FnOnce(&mut Self)) {
        let leads_there = |inner: &Self| inner.id.includes(id) && (may_be_itself || inner.id != *id);
        let found = self.inner().rfind(|inner| leads_there(inner));
        match found {
            Some(inner) => inner.visit(id, may_be_itself, visit),
            None => visit(self),
        }
    }

    fn inner(&mut self) -> impl DoubleEndedIterator<Item = &mut Self> {
        self.steps.iter_mut().filter_map(|step| if let Item::Subagent(inner) = step { Some(inner) } else { None })
    }

    pub(super) fn fold(&mut self, event: Event) {
        match event {
            Event::AssistantChunk { text, .. } => self.steps.push(Item::Reply(text)),
            Event::ToolRequested { id, name, arguments, title } => {
                self.steps.push(Item::Call(Call { id, name, arguments, title, ..Call::default() }))
            }
            Event::ToolOutput { id, text } => self.update_call(&id, |call| call.output = text),
            Event::ToolExecuted { id, output, is_error, .. } => {
                self.update_call(&id, |call| (call.output, call.has_failed) = (output, Some(is_error)))
            }
            Event::AgentNotice { level: Level::Info, text } => self.steps.push(Item::Remark(text)),
            Event::AgentNotice { level: Level::Warning, text } => self.steps.push(Item::Warning(text)),
            Event::Compacted(compaction) => self.steps.push(Item::Compacted(compaction)),
            Event::RunCostSummary(cost) => self.cost = Some(cost),
            Event::TurnFinished { outcome, reason } => {
                self.steps.extend(reason.map(Item::Failure));
                self.end(outcome);
            }
            _ => {}
        }
    }

    /// Those under it that still show as working have been stopped.
    pub(super) fn end(&mut self, outcome: Outcome) {
        self.outcome = Some(outcome);
        self.inner().filter(|inner| inner.is_working()).for_each(|inner| inner.end(Outcome::Cancelled));
    }

    fn update_call(&mut self, id: &str, update: impl FnOnce(&mut Call)) {
        let call = self
            .steps
            .iter_mut()
            .rev()
            .find_map(|step| if let Item::Call(call) = step { (call.id == id).then_some(call) } else { None });
        call.map(update);
    }

    /// Its heading, and those of the subagents that are working under it.
    pub(crate) fn overview(&self, width: usize, theme: &Theme) -> Lines {
        let rail = Margin::solid(if width > MIN_WIDTH { "  " } else { "" }, theme.border);
        let below = self.steps.iter().flat_map(|step| match step {
            Item::Subagent(inner) if inner.is_working() => inner.overview(width.saturating_sub(rail.width()), theme),
            _ => Lines::new(),
        });
        [self.heading(width, theme), rail.before(below.collect())].concat()
    }

    fn heading(&self, width: usize, theme: &Theme) -> Lines {
        let (mark, style, state) = match self.outcome {
            None => ("◇ ", theme.warning, "working"),
            Some(Outcome::Completed) => ("◆ ", theme.good, "done"),
            Some(Outcome::Failed) => ("◆ ", theme.bad, "failed"),
            Some(_) => ("◆ ", theme.bad, "stopped"),
        };
        let calls = self.steps.iter().filter(|step| matches!(step, Item::Call(_))).count();
        let head = [
            span(&format!("{} {}", self.agent, self.id), theme.key),
            span(&format!(" {}", self.title), Style::new()),
            span(&format!(" · {state} · {calls} {}", if calls == 1 { "call" } else { "calls" }), theme.dim),
            span(&self.cost.as_ref().map(|cost| format!(" · {}", cost.brief())).unwrap_or_default(), theme.dim),
        ];
        Margin::hanging(mark, style).wrap(&head, width)
    }

    pub(super) fn lines(&self, width: usize, is_unfolded: bool, look: &mut Look) -> Lines {
        let theme = look.theme;
        let rail = Margin::solid(if width > MIN_WIDTH { "  ┆ " } else { "" }, theme.border);
        let room = width.saturating_sub(rail.width());
        let shown = match self.outcome {
            _ if is_unfolded => self.steps.len(),
            None => LIVE_LINES / 2,
            Some(_) => 1,
        };
        let earlier = self.steps.len().saturating_sub(shown);
        let steps =
            self.steps.iter().enumerate().filter(|(index, step)| {
                *index >= earlier || matches!(step, Item::Subagent(inner) if inner.is_working())
            });
        let mut body = Lines::new();
        for (_, step) in steps {
            let lines = step.lines(room, is_unfolded, look);
            body.extend(match step {
                _ if is_unfolded => lines,
                Item::Subagent(_) => lines,
                Item::Call(call) if call.has_failed.is_none() => last(lines, LIVE_LINES, &theme),
                Item::Call(_) => lines.into_iter().take(1).collect(),
                _ => first(lines, LIVE_LINES / 2, &theme),
            });
        }
        body.extend(
            self.cost
                .iter()
                .filter(|_| is_unfolded)
                .flat_map(|cost| Margin::default().text(&cost.to_string(), theme.dim, room)),
        );
        [self.heading(width, &theme), rail.before(body)].concat()
    }
}
