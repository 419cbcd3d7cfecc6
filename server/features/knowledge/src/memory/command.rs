//! `/memory`: the user sees, corrects and forgets everything.

use pairls_agent::{Command, Context, Progress, Usage, UserContext};
use pairls_protocol::{Choice, ErrorKind, Field, View, code_block, code_span, request::Sent};

use super::{
    Scope, Settings, blocks, chats, learning,
    meaning::{self, Meaning},
    recall::{self, Reach},
    store::{self, Category, Filter, Memory, NewMemory},
};

const PAGE: usize = 50;
const EMBEDDED_PER_REPORT: usize = 50;
const HELP: &str = include_str!("../../../../../assets/help/memory.md");

pub(super) struct MemoryCommand;

impl Command for MemoryCommand {
    fn usage(&self) -> Usage {
        Usage {
            name: "memory",
            arguments: "[search|add|edit|forget|journal|help|…]",
            description: "See, correct or forget what is remembered",
        }
    }

    async fn run(&self, context: &UserContext, line: &str) -> anyhow::Result<Sent> {
        let (verb, rest) = split(line);
        let view = match (verb, rest) {
            ("" | "list", page) => listing(context, Filter::default(), "list", page).await?,
            ("all", page) => listing(context, Filter { is_everything: true, ..Filter::default() }, "all", page).await?,
            ("search", query) => {
                table(context, &recall::memories(context, query, Filter::default(), Reach::ASKED).await?)
            }
            ("show" | "graph", id) => show(context, id).await?,
            ("blocks", _) => list_blocks(context),
            ("journal", "") => journal(context).await?,
            ("journal", text) => add(context, text, Category::Decision, Scope::Project).await?,
            ("add", text) => add(context, text, Category::Fact, Scope::Project).await?,
            ("prefer", text) => add(context, text, Category::Preference, Scope::Global).await?,
            ("edit", rest) => edit(context, split(rest)).await?,
            ("forget", which) => forget(context, which).await?,
            ("compact", "") => return context.start_work("/memory compact".to_owned(), compact).await,
            ("semantic", "on") => return context.start_work("/memory semantic on".to_owned(), start_embedding).await,
            ("semantic", "off") | ("extraction", "on" | "off") => {
                context.engine().sources().save(&["memory", verb, "enabled"], &(rest == "on").into())?;
                View::markdown(format!("`memory.{verb}` is {rest}."))
            }
            ("help", _) => View::markdown(HELP),
            _ => return Err(ErrorKind::Invalid.because("`/memory help` lists what it takes").into()),
        };
        Ok(view.into())
    }
}

fn split(line: &str) -> (&str, &str) {
    line.split_once(char::is_whitespace).map_or((line, ""), |(word, rest)| (word, rest.trim()))
}

fn table(context: &Context, memories: &[Memory]) -> View {
    if memories.is_empty() {
        return View::markdown("There are no such memories. `/memory help` says how they are made.");
    }
    let row = |memory: &Memory| {
        let place = match &memory.project {
            project if project.is_empty() => Some("global".to_owned()),
            project => (*project != context.project().key()).then(|| project.clone()),
        };
        let labels = [memory.category.clone()].into_iter().chain(memory.marks.clone()).chain(place);
        let labels: Vec<_> = labels.chain(memory.summary.map(|id| format!("summarised in #{id}"))).collect();
        vec![
            memory.id.to_string(),
            memory.content.clone(),
            labels.join(", "),
            memory.date.clone(),
            format!("{:.2}", memory.strength),
        ]
    };
    View::Table {
        columns: ["Id", "Memory", "Kind", "Date", "Strength"].map(String::from).into(),
        rows: memories.iter().map(row).collect(),
    }
}

async fn listing(context: &Context, filter: Filter, verb: &str, page: &str) -> anyhow::Result<View> {
    let number = if page.is_empty() { Some(1) } else { page.parse::<u32>().ok().filter(|page| *page > 0) };
    let number = number.ok_or_else(|| ErrorKind::Invalid.because("pages are numbered from 1"))? as usize;
    let memories = store::list(context, filter, number * PAGE + 1).await?;
    let view = table(context, memories.chunks(PAGE).nth(number - 1).unwrap_or_default());
    let more = (memories.len() > number * PAGE).then(|| format!("`/memory {verb} {}` has older ones.", number + 1));
    let blocks = (!blocks::all(context).is_empty())
        .then(|| "`/memory blocks` lists the notes that are kept in files.".to_owned());
    let remarks: Vec<_> = more.into_iter().chain(blocks).collect();
    Ok(if remarks.is_empty() {
        view
    } else {
        View::markdown(format!("{}\n\n{}", view.to_markdown(), remarks.join(" ")))
    })
}

async fn find(context: &Context, id: &str) -> anyhow::Result<Memory> {
    let ids = Some(id.trim_start_matches('#').parse().into_iter().collect());
    let found = store::list(context, Filter { ids, is_everything: true, ..Filter::default() }, 1).await?.pop();
    Ok(found
        .ok_or_else(|| ErrorKind::NotFound.because(format!("there is no memory `{id}`; `/memory` lists their ids")))?)
}

async fn show(context: &Context, id: &str) -> anyhow::Result<View> {
    let memory = find(context, id).await?;
    let linked = store::list(context, Filter { linked_to: Some(memory.id), ..Filter::default() }, PAGE).await?;
    let graph = if linked.is_empty() {
        "Nothing is linked to it.".to_owned()
    } else {
        format!("Linked to it:\n\n{}", table(context, &linked).to_markdown())
    };
    Ok(View::markdown(format!("{}\nIt is from {}. {graph}", code_block("", &memory.to_string()), memory.source)))
}

fn list_blocks(context: &Context) -> View {
    let shown = blocks::all(context).into_iter().map(|block| {
        let text = block.text(context).map_or_else(|error| format!("{error:#}"), Option::unwrap_or_default);
        format!("{}\n{}\n\n", code_span(&context.workspace().show(&block.file)), code_block("markdown", &text))
    });
    match shown.collect::<String>() {
        none if none.is_empty() => View::markdown("There are no blocks. They are Markdown files in `.pairls/memory`."),
        all => View::markdown(all + "Edit or delete the files to change them."),
    }
}

async fn journal(context: &Context) -> anyhow::Result<View> {
    let mut entries = Vec::new();
    for category in [Category::Decision, Category::Insight] {
        entries
            .extend(store::list(context, Filter { category: Some(category), ..Filter::default() }, usize::MAX).await?);
    }
    entries.sort_by_key(|entry| entry.id);
    Ok(table(context, &entries))
}

async fn add(context: &Context, text: &str, category: Category, scope: Scope) -> anyhow::Result<View> {
    let memory = NewMemory { content: text.to_owned(), category, scope, confidence: Some(1.0), ..NewMemory::default() };
    let id = store::add(context, memory, "the user", Vec::new()).await?;
    let remark =
        if Settings::of(context).has_store() { "" } else { " It is not used while your settings have memory off." };
    Ok(View::markdown(format!("Remembered as #{id}.{remark}")))
}

async fn edit(context: &Context, (id, text): (&str, &str)) -> anyhow::Result<View> {
    let Memory { id, content, .. } = find(context, id).await?;
    if text.is_empty() {
        let fields = vec![Field { label: "new text".to_owned(), value: content, is_secret: false }];
        return Ok(View::Form {
            title: format!("Correct memory #{id}"),
            command: format!("/memory edit {id}"),
            fields,
        });
    }
    store::correct(context, id, text).await?;
    Ok(View::markdown(format!("#{id} is corrected.")))
}

async fn forget(context: &Context, which: &str) -> anyhow::Result<View> {
    let filter = match which {
        "" => {
            let choice = |Memory { id, content, date, .. }| Choice {
                label: content,
                detail: date,
                command: format!("/memory forget {id}"),
            };
            let choices = store::list(context, Filter::default(), 10 * PAGE).await?.into_iter().map(choice).collect();
            return Ok(View::Picker { title: "Forget".to_owned(), choices });
        }
        "project" => Filter { scope: Some(Scope::Project), ..Filter::default() },
        "global" => Filter { scope: Some(Scope::Global), ..Filter::default() },
        "everything" => Filter { is_everything: true, ..Filter::default() },
        ids => {
            let mut found = Vec::new();
            for id in ids.split_whitespace() {
                found.push(find(context, id).await?.id);
            }
            Filter { ids: Some(found), is_everything: true, ..Filter::default() }
        }
    };
    let blocks = if filter.ids.is_none() { " Blocks are files, and stay; `/memory blocks` lists them." } else { "" };
    Ok(View::markdown(format!("{} forgotten.{blocks}", store::forget(context, filter).await?)))
}

async fn compact(context: UserContext, progress: Progress) -> anyhow::Result<String> {
    let mut total = 0;
    while let count @ 1.. = learning::compact(&context, 2).await? {
        total += count;
        progress.show(format!("{total} summarised\n")).await?;
    }
    Ok(format!("{total} faded memories are summarised. `/memory all` still has them."))
}

async fn start_embedding(context: UserContext, progress: Progress) -> anyhow::Result<String> {
    let model = meaning::model(&context);
    meaning::download(&model, |text| progress.show(text)).await?;
    let (meaning, mut total) = (Meaning::load(&context, model).await?, 0);
    context.engine().sources().save(&["memory", "semantic", "enabled"], &true.into())?;
    chats::catch_up(&context).await?;
    for shelf in [store::SHELF, chats::SHELF] {
        while let count @ 1.. = meaning.catch_up(shelf, EMBEDDED_PER_REPORT).await? {
            total += count;
            progress.show(format!("{total} texts embedded\n")).await?;
        }
    }
    Ok("Memories and chats are now searched by meaning too.".to_owned())
}
