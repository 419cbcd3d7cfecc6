//! `/spec`.

use anyhow::ensure;
use pairls_agent::{Command, Context, Usage, UserContext, next_word};
use pairls_protocol::{
    Error, Event, Todo, TodoList, View, code_block,
    request::{Mode, Sent},
};

use super::{
    plan::{Progress, Task},
    spec::{PLAN, SPEC, Spec, ensure_id},
};

const FORM: &str = include_str!("../../../../../assets/prompts/spec.md");

pub(super) struct SpecCommand;

impl Command for SpecCommand {
    fn usage(&self) -> Usage {
        Usage {
            name: "spec",
            arguments: "[create ID [--from-research NAME] TEXT | show|coverage|impl ID | status ID STATUS | search WORDS]",
            description: "Write, read and carry out specifications",
        }
    }

    async fn run(&self, context: &UserContext, arguments: &str) -> anyhow::Result<Sent> {
        let (verb, rest) = next_word(arguments);
        let text = match (verb, next_word(rest)) {
            ("" | "list", ("", _)) => return Ok(listing(context).into()),
            ("create" | "new", (id, wish)) => return create(context, arguments, id, wish).await,
            ("impl" | "implement", (id, "")) => return implement(context, &Spec::open(context, id)?).await,
            ("search", _) => super::found(context, rest)?,
            ("show", (id, "")) => Spec::open(context, id)?.in_full(context),
            ("coverage", (id, "")) => Spec::open(context, id)?.coverage(),
            ("status", (id, status)) => {
                if !status.is_empty() {
                    context
                        .engine()
                        .changes()
                        .writer()
                        .apply(Spec::open(context, id)?.with_status(context, status)?.into())
                        .await?;
                }
                Spec::open(context, id)?.summary().join("; ")
            }
            _ => return Err(Error::invalid(format!("/spec takes {}", self.usage().arguments)).into()),
        };
        Ok(View::markdown(code_block("", &text)).into())
    }
}

fn listing(context: &Context) -> View {
    let all = Spec::all(context);
    let rows: Vec<_> = all.iter().flatten().map(Spec::summary).collect();
    let view = match rows.is_empty() {
        true => View::markdown("There is no spec. `/spec create ID WHAT IT IS FOR` has the agent write one."),
        false => View::Table { columns: ["Spec", "Status", "Plan", "Title"].map(String::from).into(), rows },
    };
    view.with_problems(all.iter().filter_map(|spec| Some(format!("{:#}", spec.as_ref().err()?))))
}

async fn create(context: &UserContext, typed: &str, id: &str, wish: &str) -> anyhow::Result<Sent> {
    ensure_id(id)?;
    ensure!(Spec::open(context, id).is_err(), Error::invalid(format!("specs/{id} exists already")));
    ensure!(!wish.is_empty(), Error::invalid("say what the spec is for, or give --from-research NAME"));
    let mut method = format!(
        "The user wants a specification. Study the project, then write specs/{id}/{SPEC} and specs/{id}/{PLAN}, and nothing else.\n{FORM}"
    );
    if let Some((_, rest)) = wish.split_once("--from-research") {
        let name = next_word(rest.trim_start_matches([' ', '='])).0;
        let path = crate::research::document_of(context.engine(), name)?;
        method +=
            &format!("Build on {}, and put the line `research: {name}` in the plan.", context.workspace().show(&path));
    }
    context.say(format!("/spec {typed}"), method).await
}

/// Typing the command is the user's approval of the plan, which is their own file.
async fn implement(context: &UserContext, spec: &Spec) -> anyhow::Result<Sent> {
    let (id, typed, tasks) = (&spec.id, format!("/spec impl {}", spec.id), spec.tasks());
    ensure!(
        context.policy().mode() != Mode::Plan,
        Error::invalid("this chat is in plan mode, in which nothing can be carried out")
    );
    if tasks.is_empty() {
        begin(context, spec, None).await?;
        let lack = match spec.plan.trim() {
            "" => "has no plan yet".to_owned(),
            _ => format!("has a {PLAN} in which no task is in the form below; keep all that it says"),
        };
        let method = format!(
            "specs/{id} {lack}. Read the spec, study the project and write specs/{id}/{PLAN}. Then ask the user to read it and to repeat their command.\n{FORM}"
        );
        return context.say(typed, method).await;
    }
    let requirements = spec.requirements();
    let todo = |task: &Task| Todo {
        content: format!("{}: {}", task.id, task.text),
        requirements: requirements
            .iter()
            .filter(|(id, _)| task.covers(id))
            .map(|(id, text)| format!("{id}: {text}\n"))
            .collect(),
        context: format!("This is a task of specs/{id}/{PLAN}. Read specs/{id}/{SPEC} first."),
        ..Todo::default()
    };
    let todos: Vec<_> = tasks.iter().filter(|task| task.progress != Progress::Completed).map(todo).collect();
    ensure!(!todos.is_empty(), Error::invalid(format!("every task is done; `/spec status {id} implemented` says so")));
    begin(context, spec, Some(TodoList { todos, is_approved: true, author: None })).await?;
    let method = format!(
        "The open tasks of specs/{id}/{PLAN} are now your todo list, which the user has approved. Through tool_call, run each \
         with todo_next, check it, and note it with spec_task_update {{spec_id: \"{id}\", task_id, status: completed|blocked}}. \
         End with spec_coverage, and say what is done and what is not."
    );
    context.say(typed, method).await
}

/// Nothing changes unless a turn can follow.
async fn begin(context: &UserContext, spec: &Spec, todos: Option<TodoList>) -> anyhow::Result<()> {
    let _idle = context.session().hold_idle().await?;
    context.model().await?;
    if spec.status != "in_progress" {
        context.engine().changes().writer().apply(spec.with_status(context, "in_progress")?.into()).await?;
    }
    let Some(todos) = todos else { return Ok(()) };
    context.session().show(Event::TodosChanged(todos)).await
}
