//! Has the user approve a todo list, and then runs it in order, each task in a subagent of its own.

use anyhow::{Context as _, bail, ensure};
use pairls_agent::{About, Assignment, Call, Context, Effect, Nothing, Offered, Output, Subagent, Tool, Verdict};
use pairls_protocol::{CallKind, Question, TodoList, TodoStatus};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{ensure_own, holder, list, update};

const APPROVE: &str = "Approve";
const REJECT: &str = "Reject";

fn active_list(call: &Call) -> anyhow::Result<TodoList> {
    let list = holder(call).todos();
    ensure!(list.is_active(), "there is no todo list; todo_write makes one");
    ensure_own(call, &list).map(|()| list)
}

pub(super) struct Approve;

impl Tool for Approve {
    type Arguments = Nothing;

    const KIND: Option<CallKind> = Some(CallKind::Plan);
    const ABOUT: About = About {
        name: "todo_approve",
        aliases: &["approve_todo_list"],
        description: "Show the user the todo list as a plan, and ask whether subagents may run it.",
        offered: Offered::OnSearch,
    };

    fn effects(&self, _: &Nothing, _: &Context) -> anyhow::Result<Vec<Effect>> {
        Ok(vec![Effect::Resumable])
    }

    fn subject(&self, _: &Nothing) -> String {
        String::new()
    }

    async fn run(&self, _: Nothing, call: &Call) -> anyhow::Result<Output> {
        let shown = active_list(call)?;
        let has_agreed = shown.is_approved || call.policy().says_yes;
        let rejection = if has_agreed { None } else { put_to_user(call, &shown).await? };
        update(call, |list| {
            ensure!(*list == shown, "the list changed while the user was reading it; ask again");
            *list =
                if rejection.is_none() { TodoList { is_approved: true, ..shown.clone() } } else { TodoList::default() };
            Ok(())
        })
        .await?;
        Ok(match rejection.as_deref() {
            None => Output::from("Approved. Each todo_next runs one task.".to_owned()),
            Some("") => Output::error("The user rejected the list, and it is discarded. Stop, and ask what they want."),
            Some(feedback) => Output::error(format!(
                "The user rejected the list, and it is discarded. Make a new one. They say: {feedback}"
            )),
        })
    }
}

/// `None` if they approve, and otherwise what they want changed.
async fn put_to_user(call: &Call, list: &TodoList) -> anyhow::Result<Option<String>> {
    ensure!(call.is_attended(), "denied: the list needs the user's approval, and nobody is there to give it");
    let ask = async |text: String, options: &[&str]| {
        let (is_plan, options) = (!options.is_empty(), options.iter().map(|&option| option.to_owned()).collect());
        let answer = call.ask(Question { text, options, is_plan, ..Question::default() }).await?;
        ensure!(!call.cancel().is_cancelled(), "interrupted before the user answered");
        Ok(answer.unwrap_or_default().trim().to_owned())
    };
    let answer =
        ask(format!("Run this plan, each task in a subagent?\n\n{}", list::checklist(list, true)), &[APPROVE, REJECT])
            .await?;
    let is_one_of = |words: [&str; 3]| words.iter().any(|word| answer.eq_ignore_ascii_case(word));
    if is_one_of([REJECT, "no", "n"]) {
        return ask("What should change in the plan?".to_owned(), &[]).await.map(Some);
    }
    Ok((!is_one_of([APPROVE, "yes", "y"])).then_some(answer))
}

pub(super) struct Next;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Which {
    /// The number of a failed task, to try that again instead.
    retry: Option<usize>,
    /// The subagent's role. By default, your own.
    agent: Option<String>,
}

impl Tool for Next {
    type Arguments = Which;

    const KIND: Option<CallKind> = Some(CallKind::Plan);
    const ABOUT: About = About {
        name: "todo_next",
        aliases: &["execute_next_task"],
        description: "Run the next task of the approved todo list in a subagent, and get its answer and changes.",
        offered: Offered::OnSearch,
    };

    fn effects(&self, _: &Which, _: &Context) -> anyhow::Result<Vec<Effect>> {
        Ok(vec![Effect::Resumable])
    }

    fn subject(&self, Which { retry, .. }: &Which) -> String {
        retry.map(|number| format!("retry {number}")).unwrap_or_default()
    }

    async fn run(&self, which: Which, call: &Call) -> anyhow::Result<Output> {
        let task_of = |list: &TodoList, subagent: &Subagent| {
            list.todos.iter().position(|todo| todo.subagent.as_ref() == Some(&subagent.id))
        };
        let subagent = match call.own_subagent().filter(|own| task_of(&holder(call).todos(), own).is_some()) {
            Some(own) => own,
            None => assign(call, which).await?,
        };
        let report = call.subagents().join(&subagent).await?;
        let is_done = report.verdict == Some(Verdict::Done);
        update(call, |list| {
            // The subagent may have marked its task itself.
            let index = task_of(list, &subagent).filter(|index| list.todos[*index].status == TodoStatus::InProgress);
            let status = if is_done { TodoStatus::Completed } else { TodoStatus::Failed };
            index.map_or(Ok(()), |index| list::mark(list, index + 1, status, &report.findings()))
        })
        .await?;

        let list = holder(call).todos();
        let task = task_of(&list, &subagent).map(|index| (index + 1, list.todos[index].status));
        let heading = task.map(|(number, status)| format!("Task {number} is {}. ", status.name())).unwrap_or_default();
        let approval = if list.is_active() && !list.is_approved { super::NEEDS_APPROVAL } else { "" };
        let mut output =
            Output::from(format!("{heading}{} {approval}\n\n{}", list::progress(&list), report.findings()));
        output.is_error = task.is_some_and(|(_, status)| status == TodoStatus::Failed);
        Ok(output.reporting(&report))
    }
}

/// A task that was in progress goes back to its subagent.
async fn assign(call: &Call, Which { retry, agent }: Which) -> anyhow::Result<Subagent> {
    let list = active_list(call)?;
    ensure!(list.is_approved, "no task runs until the user has approved the list; call todo_approve");
    let index = match retry.map(|number| list::index_of(&list, number)).transpose()? {
        Some(index) if list.todos[index].status != TodoStatus::Failed => bail!("task {} has not failed", index + 1),
        Some(index) => index,
        None => {
            let next =
                list.todos.iter().position(|todo| matches!(todo.status, TodoStatus::Pending | TodoStatus::InProgress));
            next.with_context(|| list::progress(&list))?
        }
    };
    let todo = &list.todos[index];
    let earlier = todo.subagent.as_ref().filter(|_| todo.status == TodoStatus::InProgress);
    let subagent = match earlier.and_then(|id| call.session().subagent(id).ok()) {
        Some(earlier) => call.take_on(earlier).await?,
        None => call.delegate(Assignment { task: list::brief(&list, index), agent, ..Assignment::default() }).await?,
    };
    update(call, |now| {
        let task =
            now.todos.get_mut(index).filter(|task| *task == todo).context("the list has just changed; try again")?;
        (task.status, task.subagent) = (TodoStatus::InProgress, Some(subagent.id.clone()));
        Ok(subagent)
    })
    .await
}
