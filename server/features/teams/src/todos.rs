//! The todo list: the tools that write and read it, and `/todo` and `/globalTodo`. Running it is in `running`.

mod list;
mod running;

use anyhow::ensure;
use list::{Item, checklist};
use pairls_agent::{
    About, Call, Choice, Command, Context, Effect, Feature, Nothing, Offered, Output, Session, Tool, Usage, UserContext,
};
use pairls_protocol::{CallKind, ErrorKind, Event, TodoList, TodoStatus, View, code_block, request::Sent};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const NEEDS_APPROVAL: &str = "The plan has changed, so it needs todo_approve again before another task runs.";

pub(crate) fn feature() -> Feature {
    let tools =
        Feature::default().tool(Write).tool(Read).tool(Add).tool(Mark).tool(running::Approve).tool(running::Next);
    let tools = tools.tool(Settle::<0>).tool(Settle::<1>).tool(Settle::<2>);
    tools.command(ShowTodos).command(ShareTodos).restatement(|context| {
        let list = holder(context).todos();
        list.is_active().then(|| format!("The todo list:\n{}", checklist(&list, false)))
    })
}

/// Whether each subagent has a list of its own, rather than the chat's.
#[derive(Default, Serialize, Deserialize)]
struct PrivateTodos(bool);

impl Choice for PrivateTodos {
    const KEY: &str = "private_todos";
}

impl pairls_agent::Harmless for PrivateTodos {}

/// Subagents in the background may change one list at the same time.
#[derive(Default)]
struct Changing(tokio::sync::Mutex<()>);

fn holder(context: &Context) -> &Session {
    if context.session().choice::<PrivateTodos>().0 { context.session() } else { context.session().chat() }
}

/// Changes the list, which is empty if the last one is over. Nothing is kept if `change` fails.
async fn update<T>(context: &Context, change: impl FnOnce(&mut TodoList) -> anyhow::Result<T>) -> anyhow::Result<T> {
    let (holder, changing) = (holder(context), holder(context).state::<Changing>());
    let _alone = changing.0.lock().await;
    let before = Some(holder.todos()).filter(TodoList::is_active).unwrap_or_default();
    let mut list = before.clone();
    let result = change(&mut list)?;
    if before.todos.is_empty() && !list.todos.is_empty() {
        ensure!(
            context.subagents().may_delegate(),
            "you are as deep as subagents go, and can have no todo list; do the work yourself"
        );
        list.author = context.session().subagent_id().cloned();
    }
    if list != before {
        holder.show(Event::TodosChanged(list)).await?;
    }
    Ok(result)
}

/// A shared list is its author's and the chat's to replace and to run.
fn ensure_own(context: &Context, list: &TodoList) -> anyhow::Result<()> {
    let id = context.session().subagent_id();
    let is_own = !list.is_active() || id.is_none() || id == list.author.as_ref();
    ensure!(
        is_own,
        "the list is that of the agent above you; you can only use todo_read, todo_add and todo_mark on it"
    );
    Ok(())
}

struct Write;

#[derive(Deserialize, JsonSchema)]
struct Items {
    #[schemars(extend("aliases" = ["plan"]))]
    todos: Vec<Item>,
}

impl Tool for Write {
    type Arguments = Items;

    const KIND: Option<CallKind> = Some(CallKind::Plan);
    const ABOUT: About = About {
        name: "todo_write",
        aliases: &["create_todo_list", "update_plan", "write_todos"],
        description: "Set your whole todo list, which the user sees. Use it for long work, and keep it current. \
                      Through tool_call, todo_approve then todo_next have a subagent run each task, knowing only its fields.",
        offered: Offered::UnlessSmall,
    };

    fn effects(&self, _: &Items, _: &Context) -> anyhow::Result<Vec<Effect>> {
        Ok(vec![Effect::Resumable])
    }

    fn subject(&self, Items { todos }: &Items) -> String {
        format!(
            "{} of {} done",
            todos.iter().filter(|todo| todo.status == Some(TodoStatus::Completed)).count(),
            todos.len()
        )
    }

    async fn run(&self, Items { todos }: Items, call: &Call) -> anyhow::Result<Output> {
        let has_lost_approval = update(call, |list| {
            ensure_own(call, list)?;
            list::replace(list, todos)?;
            Ok(list.is_active()
                && !list.is_approved
                && holder(call).todos().is_a_plan()
                && holder(call).todos().is_active())
        });
        Ok(if has_lost_approval.await? { NEEDS_APPROVAL } else { "The list is set." }.to_owned().into())
    }
}

struct Read;

impl Tool for Read {
    type Arguments = Nothing;

    const KIND: Option<CallKind> = Some(CallKind::Plan);
    const ABOUT: About = About {
        name: "todo_read",
        aliases: &["get_todo_list", "get_active_todo_list"],
        description: "Read the todo list, with each task's details and outcome.",
        offered: Offered::OnSearch,
    };

    fn effects(&self, _: &Nothing, _: &Context) -> anyhow::Result<Vec<Effect>> {
        Ok(Vec::new())
    }

    fn subject(&self, _: &Nothing) -> String {
        String::new()
    }

    async fn run(&self, _: Nothing, call: &Call) -> anyhow::Result<Output> {
        Ok(described(call).into())
    }
}

fn described(context: &Context) -> String {
    match holder(context).todos() {
        list if !list.is_active() => "There is no todo list.".to_owned(),
        list if list.is_approved => format!("Approved:\n{}", checklist(&list, true)),
        list => checklist(&list, true),
    }
}

struct Add;

#[derive(Deserialize, JsonSchema)]
struct Addition {
    /// The goal.
    content: String,
    /// What must be true when it is done.
    requirements: Option<String>,
    notes: Option<String>,
    /// The files, decisions and facts that its subagent needs, since it will know nothing else.
    context: Option<String>,
    /// The number that it should have. By default, it comes last.
    position: Option<usize>,
}

impl Tool for Add {
    type Arguments = Addition;

    const ABOUT: About = About {
        name: "todo_add",
        aliases: &["add_task"],
        description: "Add a task to the todo list, or start a list with it.",
        offered: Offered::OnSearch,
    };

    fn effects(&self, _: &Addition, _: &Context) -> anyhow::Result<Vec<Effect>> {
        Ok(vec![Effect::Internal])
    }

    fn subject(&self, addition: &Addition) -> String {
        addition.content.clone()
    }

    async fn run(
        &self,
        Addition { content, requirements, notes, context, position }: Addition,
        call: &Call,
    ) -> anyhow::Result<Output> {
        let item = Item { content, status: None, requirements, notes, context };
        let (was_a_plan, number) =
            update(call, |list| Ok((list.is_a_plan(), list::add(list, item, position)?))).await?;
        Ok(format!("It is task {number}. {}", if was_a_plan { NEEDS_APPROVAL } else { "" })
            .trim_end()
            .to_owned()
            .into())
    }
}

struct Mark;

#[derive(Deserialize, JsonSchema)]
struct Marking {
    /// Its number, from 1.
    task: usize,
    status: TodoStatus,
    /// What came of it. Cancelling needs one.
    #[serde(default)]
    reason: String,
}

impl Tool for Mark {
    type Arguments = Marking;

    const KIND: Option<CallKind> = Some(CallKind::Plan);
    const ABOUT: About = About {
        name: "todo_mark",
        aliases: &[],
        description: "Mark one task of the todo list as completed, failed, cancelled, or pending again.",
        offered: Offered::OnSearch,
    };

    fn effects(&self, _: &Marking, _: &Context) -> anyhow::Result<Vec<Effect>> {
        Ok(vec![Effect::Internal])
    }

    fn subject(&self, Marking { task, status, .. }: &Marking) -> String {
        format!("{task} {}", status.name())
    }

    async fn run(&self, Marking { task, status, reason }: Marking, call: &Call) -> anyhow::Result<Output> {
        let progress =
            update(call, |list| list::mark(list, task, status, &reason).map(|()| list::progress(list))).await?;
        Ok(format!("Task {task} is {}. {progress}", status.name()).into())
    }
}

/// Short forms of `todo_mark`: each one's name, its other name, its description, and the status that it gives.
const SETTLINGS: [(&str, &[&str], &str, TodoStatus); 3] = [
    ("todo_complete", &["mark_task_complete"], "Mark one task of the todo list as completed.", TodoStatus::Completed),
    ("todo_fail", &["mark_task_failed"], "Mark one task of the todo list as failed.", TodoStatus::Failed),
    (
        "todo_cancel",
        &["mark_task_cancelled"],
        "Cancel one task of the todo list, with a reason.",
        TodoStatus::Cancelled,
    ),
];

struct Settle<const ROW: usize>;

#[derive(Deserialize, JsonSchema)]
struct Settling {
    /// Its number, from 1.
    task: usize,
    /// What came of it, or why.
    #[serde(default)]
    reason: String,
}

impl<const ROW: usize> Tool for Settle<ROW> {
    type Arguments = Settling;

    const KIND: Option<CallKind> = Some(CallKind::Plan);
    const ABOUT: About = {
        let (name, aliases, description, _) = SETTLINGS[ROW];
        About { name, aliases, description, offered: Offered::OnSearch }
    };

    fn effects(&self, _: &Settling, _: &Context) -> anyhow::Result<Vec<Effect>> {
        Ok(vec![Effect::Internal])
    }

    fn subject(&self, Settling { task, .. }: &Settling) -> String {
        task.to_string()
    }

    async fn run(&self, Settling { task, reason }: Settling, call: &Call) -> anyhow::Result<Output> {
        Mark.run(Marking { task, status: SETTLINGS[ROW].3, reason }, call).await
    }
}

struct ShowTodos;

impl Command for ShowTodos {
    fn usage(&self) -> Usage {
        Usage { name: "todo", arguments: "[clear]", description: "Show the agent's todo list, or discard it" }
    }

    async fn run(&self, context: &UserContext, argument: &str) -> anyhow::Result<Sent> {
        match argument {
            "" => Ok(View::markdown(code_block("", &described(context))).into()),
            "clear" if context.session().todos().todos.is_empty() => {
                Ok(View::markdown("There is no todo list.").into())
            }
            "clear" => {
                let _idle = context.session().hold_idle().await?;
                context.session().show(Event::TodosChanged(TodoList::default())).await?;
                context.session().tell_model("The user has discarded the todo list.".to_owned()).await?;
                Ok(View::markdown("The todo list is discarded.").into())
            }
            _ => Err(ErrorKind::Invalid.because("/todo takes nothing, or `clear`").into()),
        }
    }
}

struct ShareTodos;

impl Command for ShareTodos {
    fn usage(&self) -> Usage {
        Usage {
            name: "globalTodo",
            arguments: "[on|off]",
            description: "Have subagents share this chat's todo list, or make their own",
        }
    }

    async fn run(&self, context: &UserContext, argument: &str) -> anyhow::Result<Sent> {
        match argument {
            "" => {}
            "on" | "off" => context.choose_harmless(PrivateTodos(argument == "off")).await?,
            _ => return Err(ErrorKind::Invalid.because("/globalTodo takes `on` or `off`").into()),
        }
        Ok(View::markdown(match context.session().choice() {
            PrivateTodos(false) => "It is on: subagents share this chat's todo list.",
            PrivateTodos(true) => "It is off: a subagent can make a list of its own, as deep as `/effort` allows.",
        })
        .into())
    }
}
