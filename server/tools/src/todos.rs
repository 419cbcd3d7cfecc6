//! The model's checklist for a chat: `todo_write`, `todo_read` and `/todo`.

use anyhow::ensure;
use async_trait::async_trait;
use pairls_agent::{About, Call, Command, Context, Effect, Feature, Offered, Output, Tool, Usage};
use pairls_protocol::{Event, Todo, TodoStatus, View, code_block, request::Sent};
use schemars::JsonSchema;
use serde::Deserialize;

const NOTE: &str = "todos";
const MAX_TODOS: usize = 100;

pub(crate) fn feature() -> Feature {
    Feature::default().tool(Write).tool(Read).command(Read)
}

fn checklist(context: &Context) -> String {
    let line = |Todo { content, status }| match status {
        TodoStatus::Pending => format!("[ ] {content}"),
        TodoStatus::InProgress => format!("[>] {content}"),
        TodoStatus::Completed => format!("[x] {content}"),
    };
    let todos: Vec<Todo> = context.session().note(NOTE).unwrap_or_default();
    todos
        .into_iter()
        .map(line)
        .reduce(|all, next| all + "\n" + &next)
        .unwrap_or_else(|| "The list is empty.".to_owned())
}

struct Write;

#[derive(Deserialize, JsonSchema)]
struct List {
    todos: Vec<Todo>,
}

#[async_trait]
impl Tool for Write {
    type Arguments = List;

    const ABOUT: About = About {
        name: "todo_write",
        aliases: &[],
        description: "Set your whole todo list, which the user sees. Use it for long work, and keep it current.",
        offered: Offered::UnlessSmall,
    };

    fn effects(&self, list: &List, _: &Context) -> anyhow::Result<Vec<Effect>> {
        ensure!(list.todos.len() <= MAX_TODOS, "a list is limited to {MAX_TODOS} items");
        Ok(vec![Effect::Internal])
    }

    fn subject(&self, List { todos }: &List) -> String {
        format!("{} of {} done", todos.iter().filter(|todo| todo.status == TodoStatus::Completed).count(), todos.len())
    }

    async fn run(&self, List { todos }: List, call: &Call) -> anyhow::Result<Output> {
        call.session().show(Event::TodosChanged { todos: todos.clone() }).await?;
        Ok(Output::from("The list is set.".to_owned()).noting(NOTE.to_owned(), todos))
    }
}

struct Read;

#[derive(Deserialize, JsonSchema)]
struct NoArguments {}

#[async_trait]
impl Tool for Read {
    type Arguments = NoArguments;

    const ABOUT: About =
        About { name: "todo_read", aliases: &[], description: "Read your todo list.", offered: Offered::OnSearch };

    fn effects(&self, _: &NoArguments, _: &Context) -> anyhow::Result<Vec<Effect>> {
        Ok(Vec::new())
    }

    fn subject(&self, _: &NoArguments) -> String {
        String::new()
    }

    async fn run(&self, _: NoArguments, call: &Call) -> anyhow::Result<Output> {
        Ok(checklist(call).into())
    }
}

#[async_trait]
impl Command for Read {
    fn usage(&self) -> Usage {
        Usage { name: "todo", arguments: "", description: "Show the agent's todo list" }
    }

    async fn run(&self, context: &Context, _: &str) -> anyhow::Result<Sent> {
        Ok(View::markdown(code_block("", &checklist(context))).into())
    }
}
