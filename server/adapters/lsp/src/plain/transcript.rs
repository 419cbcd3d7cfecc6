//! A chat as Markdown, with the newest turn on top: editors do not scroll to follow a server's edits.

use pairls_protocol::{
    Body, CallItem, Item, ItemState, Prompt, PromptSubject, SubagentItem, Todo, TodoStatus, View, code_block,
    code_span,
    transcript::{ChatState, Items},
};

/// Older turns stay in the log, and would slow every update of the file.
const SHOWN_TURNS: usize = 50;
const SHOWN_LINES: usize = 200;
const LIVE_LINES: usize = 8;
/// Of a subagent. `/tasks` has them all.
const SHOWN_STEPS: usize = 30;

pub(super) fn render(items: &Items, state: &ChatState, answer: Option<&(String, View)>) -> String {
    let answer = answer.map(|(command, view)| format!("{}\n\n{}", from_user(command), view.to_markdown()));
    let todos = state.todos.as_ref().filter(|list| list.is_active());
    let todos = todos.map(|list| format!("## Todo\n{}", list.todos.iter().map(task).collect::<String>()));
    let all: Vec<_> = items.under(None).collect();
    let mut turns: Vec<_> = all
        .split_inclusive(|item| matches!(item.body, Body::Ending(_)))
        .rev()
        .take(SHOWN_TURNS)
        .map(|turn| turn_of(turn, items))
        .collect();
    if state.is_running {
        let spent = state.spent.map(|spent| format!(" {spent}")).unwrap_or_default();
        let now = state.prompts.iter().map(prompt).chain([format!("*Working…{spent}*")]);
        // A turn that is resumed has no message.
        let is_begun = all.last().is_some_and(|item| !matches!(item.body, Body::Ending(_)));
        let so_far = is_begun.then(|| turns.remove(0));
        turns.insert(0, so_far.into_iter().chain(now).collect::<Vec<_>>().join("\n\n"));
    }
    let is_cut = items.earlier.is_some() || turns.len() >= SHOWN_TURNS;
    let rest = is_cut.then(|| "*`/export` has the earlier part of this chat.*".to_owned());
    answer.into_iter().chain(todos).chain(turns).chain(rest).collect::<Vec<_>>().join("\n\n")
}

fn turn_of(turn: &[&Item], items: &Items) -> String {
    let (mut text, mut is_in_list) = (String::new(), false);
    for (item, markdown) in
        turn.iter().map(|item| (item, draw(item, items))).filter(|(_, markdown)| !markdown.is_empty())
    {
        let was_in_list = std::mem::replace(&mut is_in_list, is_step(item));
        text.extend([if was_in_list && is_in_list { "\n" } else { "\n\n" }, &markdown]);
    }
    text.trim_start().to_owned()
}

fn is_step(item: &Item) -> bool {
    matches!(item.body, Body::Call(_) | Body::Subagent(_))
}

fn draw(item: &Item, items: &Items) -> String {
    match &item.body {
        Body::Message { text, attached, .. } if attached.is_empty() => from_user(text),
        Body::Message { text, attached, .. } => {
            let names: Vec<_> = attached.iter().map(|name| pairls_protocol::code_span(name)).collect();
            format!("{}\n\nWith {}.", from_user(text), names.join(", "))
        }
        Body::Call(call) => draw_call(call, item.state),
        Body::Compaction(compaction) => format!("*{compaction}*"),
        Body::Subagent(SubagentItem { subagent, agent, title, cost, .. }) => {
            let cost = cost.as_ref().map(|cost| format!(", {}", cost.brief())).unwrap_or_default();
            let head = format!(
                "- Subagent {subagent}, {}{cost}: {}",
                item.state.word(),
                code_span(&format!("{agent}: {title}"))
            );
            let steps: Vec<_> = items.under(Some(item.id)).filter(|step| is_step(step)).collect();
            let (earlier, shown) = steps.split_at(steps.len().saturating_sub(SHOWN_STEPS));
            let earlier =
                (!earlier.is_empty()).then(|| format!("- {} earlier steps: `/tasks {subagent}`", earlier.len()));
            let lines = [head].into_iter().chain(earlier).chain(shown.iter().map(|step| draw(step, items)));
            lines.collect::<Vec<_>>().join("\n").replace('\n', "\n  ")
        }
        _ => item.to_markdown(),
    }
}

fn draw_call(call: &CallItem, state: ItemState) -> String {
    let lines: Vec<_> = call.output.lines().collect();
    let (ending, shown) = match state {
        ItemState::Running => (" …".to_owned(), LIVE_LINES),
        ItemState::Stopped => (" was not finished".to_owned(), 0),
        ItemState::Failed => (format!(" failed: {}", code_span(call.gist.lines().next().unwrap_or_default())), 0),
        ItemState::Done if call.summary.is_empty() => (String::new(), 0),
        ItemState::Done => (format!(": {}", call.summary), 0),
    };
    let shown = if call.is_users && state != ItemState::Running {
        &lines[..]
    } else {
        &lines[lines.len().saturating_sub(shown)..]
    };
    let output = (!shown.is_empty()).then(|| format!("\n\n{}", code_block("", &shown.join("\n"))));
    format!("- {}{ending}{}", code_span(&call.title()), output.unwrap_or_default())
}

fn prompt(prompt: &Prompt) -> String {
    match &prompt.subject {
        PromptSubject::Permission(permission) => {
            let subject = permission
                .command
                .as_ref()
                .map_or_else(|| code_span(&permission.action), |command| code_block("sh", command));
            format!("**Allow this?** Answer with a code action.\n\n{subject}\n\nAsked because {}.", permission.reason)
        }
        PromptSubject::Question(question) => format!("**Waiting for you:** {}", question.text),
        PromptSubject::Review { hunks, .. } => {
            let diffs = hunks.iter().map(|hunk| {
                let diff = code_block("diff", &hunk.diff(SHOWN_LINES));
                format!("\n\n{} {}\n\n{diff}", code_span(&hunk.id), code_span(&hunk.title))
            });
            format!("**Review these changes** with code actions, here or at each one.{}", diffs.collect::<String>())
        }
    }
}

fn task(Todo { content, status, .. }: &Todo) -> String {
    let is_plain = matches!(status, TodoStatus::Pending | TodoStatus::Completed);
    let remark = if is_plain { String::new() } else { format!(" ({})", status.name()) };
    format!("\n- [{}] {}{remark}", if status.is_settled() { 'x' } else { ' ' }, content.replace(['\r', '\n'], " "))
}

fn from_user(text: &str) -> String {
    format!("## You\n\n> {}", text.trim().replace('\n', "\n> "))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_newest_turn_is_on_top() {
        let mut items = Items::default();
        let bodies = [
            json!({ "kind": "message", "text": "One", "images": 0 }),
            json!({ "kind": "ending", "outcome": "cancelled", "can_undo": false, "is_undone": false }),
            json!({ "kind": "message", "text": "Two\nlines", "images": 0 }),
            json!({ "kind": "reply", "text": "Hello" }),
        ];
        for (body, id) in bodies.into_iter().zip(1..) {
            items.insert(Item::new(id, None, ItemState::Done, serde_json::from_value(body).unwrap()));
        }
        let expected = "## You\n\n> Two\n> lines\n\nHello\n\n*Working…*\n\n## You\n\n> One\n\n**Cancelled.**";
        assert_eq!(render(&items, &ChatState { is_running: true, ..ChatState::default() }, None), expected);
    }
}
