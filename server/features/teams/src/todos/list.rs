//! The rules of a todo list, and how it reads. Tasks are numbered from 1.

use anyhow::{Context, ensure};
use pairls_protocol::{Todo, TodoList, TodoStatus};
use schemars::JsonSchema;
use serde::Deserialize;

const MAX_TODOS: usize = 100;
/// Of all of a task's fields. The whole list is logged at each change.
const MAX_TODO_BYTES: usize = 16 * 1024;
/// Later subagents are told of every earlier task, so that has to be brief.
const OUTCOME_BYTES: usize = 600;
const STARTED_WORK: &str = "work that has started stays at the head of the list, in its order";

#[derive(Deserialize, JsonSchema)]
#[schemars(extend("comments" = ["activeForm", "id", "priority"]))]
pub(super) struct Item {
    #[schemars(extend("aliases" = ["step", "title", "description"]))]
    pub(super) content: String,
    pub(super) status: Option<TodoStatus>,
    pub(super) requirements: Option<String>,
    pub(super) notes: Option<String>,
    pub(super) context: Option<String>,
}

impl Item {
    /// What it leaves out stays as it was.
    fn over(self, old: Todo) -> anyhow::Result<Todo> {
        let todo = Todo {
            content: self.content.trim().to_owned(),
            status: self.status.unwrap_or(old.status),
            requirements: self.requirements.unwrap_or(old.requirements),
            notes: self.notes.unwrap_or(old.notes),
            context: self.context.unwrap_or(old.context),
            ..old
        };
        ensure!(!todo.content.is_empty(), "a task is empty");
        ensure!(substance(&todo).map(str::len).iter().sum::<usize>() <= MAX_TODO_BYTES, "a task is limited to 16 KiB");
        Ok(todo)
    }
}

/// What the user approves.
fn substance(todo: &Todo) -> [&str; 4] {
    [&todo.content, &todo.requirements, &todo.notes, &todo.context]
}

/// How many tasks there are up to the last one that has been started.
fn started(todos: &[Todo]) -> usize {
    let has_started =
        |todo: &Todo| todo.subagent.is_some() || !matches!(todo.status, TodoStatus::Pending | TodoStatus::Cancelled);
    todos.iter().rposition(has_started).map_or(0, |last| last + 1)
}

/// A checklist can become anything. A plan keeps its started work, and its approval only if no task has changed.
pub(super) fn replace(list: &mut TodoList, items: Vec<Item>) -> anyhow::Result<()> {
    ensure!(items.len() <= MAX_TODOS, "a list is limited to {MAX_TODOS} tasks");
    let (mut unmatched, mut todos) = (list.todos.clone(), Vec::new());
    for item in items {
        let old = unmatched.iter().position(|old| old.content == item.content.trim()).map(|at| unmatched.remove(at));
        let was = old.as_ref().map(|old| old.status);
        let todo = item.over(old.unwrap_or_default())?;
        let is_cancelled = |status| status == Some(TodoStatus::Cancelled);
        ensure!(
            !list.is_a_plan() || is_cancelled(was) || !is_cancelled(Some(todo.status)),
            "cancel a task with todo_mark, which takes the reason"
        );
        list.is_approved &= !is_cancelled(was) || todo.status.is_settled();
        todos.push(todo);
    }
    let head = if list.is_a_plan() { &list.todos[..started(&list.todos)] } else { &[] };
    let keeps_head = todos.len() >= head.len() && head.iter().zip(&todos).all(|(old, new)| old.content == new.content);
    ensure!(keeps_head, "{STARTED_WORK}; todo_mark cancels a task");
    list.is_approved &= todos.iter().map(substance).eq(list.todos.iter().map(substance));
    list.todos = todos;
    Ok(())
}

/// Returns its number.
pub(super) fn add(list: &mut TodoList, item: Item, position: Option<usize>) -> anyhow::Result<usize> {
    ensure!(list.todos.len() < MAX_TODOS, "a list is limited to {MAX_TODOS} tasks");
    let number = position.unwrap_or(usize::MAX).clamp(1, list.todos.len() + 1);
    ensure!(
        number > started(&list.todos),
        "{STARTED_WORK}, so the first free position is {}",
        started(&list.todos) + 1
    );
    list.todos.insert(number - 1, item.over(Todo::default())?);
    list.is_approved = false;
    Ok(number)
}

pub(super) fn index_of(list: &TodoList, number: usize) -> anyhow::Result<usize> {
    let index = number.checked_sub(1).filter(|index| *index < list.todos.len());
    index.with_context(|| format!("there is no task {number}; the list has {}", list.todos.len()))
}

pub(super) fn mark(list: &mut TodoList, number: usize, status: TodoStatus, outcome: &str) -> anyhow::Result<()> {
    let (index, outcome) = (index_of(list, number)?, outcome.trim());
    ensure!(status != TodoStatus::Cancelled || !outcome.is_empty(), "give the `reason` for cancelling it");
    let todo = &mut list.todos[index];
    // The user may have approved the list only because this was cancelled.
    list.is_approved &= todo.status != TodoStatus::Cancelled || status.is_settled();
    todo.status = status;
    if !outcome.is_empty() {
        let end = outcome.floor_char_boundary(OUTCOME_BYTES);
        todo.outcome = format!("{}{}", &outcome[..end], if end < outcome.len() { "…" } else { "" });
    }
    Ok(())
}

pub(super) fn progress(list: &TodoList) -> String {
    let failed = list.todos.iter().zip(1..).filter(|(todo, _)| todo.status == TodoStatus::Failed);
    let failed: Vec<_> = failed.map(|(_, number): (_, usize)| number.to_string()).collect();
    match (list.left_to_run(), failed.is_empty()) {
        (0, true) => "The list is finished.".to_owned(),
        (left, true) => format!("Tasks left: {left}."),
        (left, false) => format!("Tasks left: {left}. Failed, to retry or cancel: {}.", failed.join(", ")),
    }
}

pub(super) fn checklist(list: &TodoList, with_details: bool) -> String {
    let task = |(todo, number): (&Todo, usize)| {
        let status =
            if todo.status == TodoStatus::Pending { String::new() } else { format!(" [{}]", todo.status.name()) };
        let details = details(todo).filter(|_| with_details).map(|line| format!("\n{line}")).collect::<String>();
        format!("{number}. {}{status}{details}", todo.content).replace('\n', "\n   ")
    };
    list.todos.iter().zip(1..).map(task).collect::<Vec<_>>().join("\n")
}

fn details(todo: &Todo) -> impl Iterator<Item = String> {
    let outcome = if todo.status.is_settled() { "Outcome" } else { "An earlier attempt" };
    let fields = [
        ("Requirements", &todo.requirements),
        ("Notes", &todo.notes),
        ("Context", &todo.context),
        (outcome, &todo.outcome),
    ];
    fields
        .into_iter()
        .filter(|(_, text)| !text.trim().is_empty())
        .map(|(name, text)| format!("{name}: {}", text.trim()))
}

/// All that a task's subagent is told.
pub(super) fn brief(list: &TodoList, index: usize) -> String {
    let settled = list.todos.iter().filter(|todo| todo.status.is_settled());
    let settled: String =
        settled.map(|todo| format!("\n- {} [{}] {}", todo.content, todo.status.name(), todo.outcome)).collect();
    let earlier = (!settled.is_empty())
        .then(|| format!("This is task {} of a list, of which these are over:{settled}", index + 1));
    let todo = &list.todos[index];
    [todo.content.clone()].into_iter().chain(details(todo)).chain(earlier).collect::<Vec<_>>().join("\n\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A letter is a task. After it, `>` is in progress, `+` completed and `-` cancelled.
    fn items(tasks: &str) -> Vec<Item> {
        let item = |task: &str| {
            let statuses = [(">", TodoStatus::InProgress), ("+", TodoStatus::Completed), ("-", TodoStatus::Cancelled)];
            let status = statuses.into_iter().find(|(mark, _)| task.ends_with(mark)).map(|(_, status)| status);
            Item { content: task[..1].to_owned(), status, requirements: None, notes: None, context: None }
        };
        tasks.split_whitespace().map(item).collect()
    }

    fn approved(tasks: &str) -> TodoList {
        let mut list = TodoList::default();
        replace(&mut list, items(tasks)).unwrap();
        TodoList { is_approved: true, ..list }
    }

    #[track_caller]
    fn check(before: &str, after: &str, expected: &str) {
        let mut list = approved(before);
        let outcome = replace(&mut list, items(after)).map(|()| if list.is_approved { "approved" } else { "pending" });
        assert_eq!(outcome.unwrap_or("refused"), expected);
    }

    #[test]
    fn an_approved_list_stays_so_only_while_its_tasks_do() {
        check("a b", "a+ b>", "approved");
        check("a+ b", "a b c", "pending");
        check("a b c", "a c", "pending");
        check("a b", "b a", "pending");
        check("a+ b> c", "a x b c", "refused");
        check("a+ b", "b", "refused");
        check("a b", "a b-", "refused");
        check("a b-", "a b>", "pending");
    }

    #[test]
    fn a_task_is_added_only_after_started_work_and_cancelled_only_with_a_reason() {
        let (mut list, new) = (approved("a+ b> c"), || items("x").remove(0));
        assert!(add(&mut list, new(), Some(2)).is_err() && list.is_approved);
        assert_eq!(add(&mut list, new(), Some(3)).unwrap(), 3);
        assert!(!list.is_approved && mark(&mut list, 3, TodoStatus::Cancelled, " ").is_err());
        assert!(
            mark(&mut list, 0, TodoStatus::Failed, "").is_err() && mark(&mut list, 5, TodoStatus::Failed, "").is_err()
        );
        mark(&mut list, 3, TodoStatus::Cancelled, "Not needed.").unwrap();
        assert!(brief(&list, 3).ends_with("- a [completed] \n- x [cancelled] Not needed."));
    }
}
