//! `/research`, and the same as requests.

use anyhow::{Context as _, bail, ensure};
use pairls_agent::{Command, Engine, Feature, Usage, UserContext, next_word};
use pairls_protocol::{
    Choice, Error, ErrorKind, View, code_block, code_span,
    request::Sent,
    research::{
        CreateResearch, DeleteResearch, GetResearch, ListResearch, ResearchDocument, ResearchItem, ResearchStarted,
    },
};
use pairls_store::SessionLock;
use serde_json::{Value, json};

use super::{
    gathering,
    item::{self, Item, document_of},
    rounds::Log,
};

const FLAGS: &str = "--depth shallow|standard|deep, --iterations N, --format report|executive-summary|comparison-table|source-bibliography, \
                     --from-url URL, --from-file PATH and --use-low-relevance";

pub(super) fn add(feature: Feature) -> Feature {
    feature
        .command(Research)
        .request(|engine, _: ListResearch| async move { Ok(item::all(&engine)) })
        .request(|engine, GetResearch { name }| async move {
            Ok(ResearchDocument { item: Item::open(&engine, &name)?.summary(), document: text_of(&engine, &name)? })
        })
        .request(delete)
        .request(|engine, asked: CreateResearch| async move {
            let session = engine.create_session();
            create(
                &engine.user_context(&session).await?,
                format!("/research create {} {}", asked.name, asked.topic),
                asked,
            )
            .await?;
            Ok(ResearchStarted { session: session.id().clone() })
        })
}

fn text_of(engine: &Engine, name: &str) -> anyhow::Result<String> {
    Ok(engine.workspace().text(&document_of(engine, name)?)?.unwrap_or_default())
}

fn lock(engine: &Engine, name: &str) -> anyhow::Result<SessionLock> {
    let key = blake3::hash(item::folder_of(engine, name)?.as_os_str().as_encoded_bytes()).to_hex();
    let busy = || ErrorKind::InUse.because(format!("the research `{name}` is being worked on"));
    Ok(engine.store().try_lock(&format!("research-{}", &key[..16]))?.ok_or_else(busy)?)
}

async fn delete(engine: Engine, DeleteResearch { name }: DeleteResearch) -> anyhow::Result<()> {
    let _alone = lock(&engine, &name)?;
    // A folder that somebody else made has no state, and is not ours to delete.
    Item::open(&engine, &name)?;
    std::fs::remove_dir_all(item::folder_of(&engine, &name)?)
        .with_context(|| format!("cannot delete research/{name}"))?;
    item::write_index(&engine).await
}

/// A value may be quoted. Any other word is the topic's, apostrophes and all.
fn parse(text: &str) -> anyhow::Result<CreateResearch> {
    let (name, mut rest) = next_word(text);
    let (mut asked, mut topic) = (json!({ "name": name }), Vec::new());
    while !rest.is_empty() {
        if let Some((quoted, after)) = rest.strip_prefix('"').and_then(|rest| rest.split_once('"')) {
            topic.push(quoted);
            rest = after.trim_start();
            continue;
        }
        let (word, after) = next_word(rest);
        match word.strip_prefix("--").map(|flag| flag.split('=').next().unwrap_or(flag)) {
            None => (_, rest) = (topic.push(word), after),
            Some("use-low-relevance") => (asked["use_low_relevance"], rest) = (true.into(), after),
            Some(flag @ ("depth" | "iterations" | "format" | "from-url" | "from-file")) => {
                let start = rest[2 + flag.len()..].trim_start_matches(['=', ' ']);
                let quoted = ['"', '\''].iter().find_map(|quote| start.strip_prefix(*quote)?.split_once(*quote));
                let (value, after) = quoted.unwrap_or_else(|| next_word(start));
                asked[flag.replace('-', "_")] = value
                    .parse::<u8>()
                    .ok()
                    .filter(|_| flag == "iterations")
                    .map_or_else(|| Value::from(value), Value::from);
                rest = after.trim_start();
            }
            Some(_) => bail!(Error::invalid(format!("there is no flag {word}; there are {FLAGS}"))),
        }
    }
    asked["topic"] = topic.join(" ").trim_matches('"').into();
    Ok(serde_json::from_value(asked).map_err(|error| Error::invalid(format!("{error}. The flags are {FLAGS}")))?)
}

async fn create(context: &UserContext, typed: String, asked: CreateResearch) -> anyhow::Result<Sent> {
    let (alone, name) = (lock(context.engine(), &asked.name)?, &asked.name);
    ensure!(
        !item::folder_of(context.engine(), name)?.exists(),
        Error::invalid(format!("research/{name} exists; `/research continue {name}` goes on with it"))
    );
    ensure!(
        !asked.topic.trim().is_empty() || asked.from_url.is_some() || asked.from_file.is_some(),
        Error::invalid("give a topic, --from-url or --from-file")
    );
    ensure!(
        asked.iterations.is_none_or(|count| (1..=10).contains(&count)),
        Error::invalid("there are from 1 to 10 iterations")
    );
    let work = |context: UserContext, progress| async move {
        let _alone = alone;
        let seeds = gathering::seeds(&context, asked.from_file.as_deref(), asked.from_url.as_deref()).await?;
        let mut item = Item { asked, created: item::now(), ..Item::default() };
        for (source, text) in seeds {
            if item.asked.topic.trim().is_empty() {
                item.asked.topic.clone_from(&source.title);
            }
            item.add_source(context.engine(), source, &text).await?;
        }
        item.pursue(&context, Log(progress, String::new())).await
    };
    context.start_work(typed, work).await
}

struct Research;

impl Command for Research {
    fn usage(&self) -> Usage {
        Usage {
            name: "research",
            arguments: "[create NAME TOPIC [FLAGS] | continue NAME [QUESTION] | show|open|archive|delete NAME | search WORDS]",
            description: "Gather sources on a topic, and write a document that cites them",
        }
    }

    async fn run(&self, context: &UserContext, arguments: &str) -> anyhow::Result<Sent> {
        let (engine, (verb, rest), typed) = (context.engine(), next_word(arguments), format!("/research {arguments}"));
        let text = match (verb, next_word(rest)) {
            ("" | "list", ("", _)) => return Ok(listing(item::all(engine)).into()),
            ("create", (name, _)) if !name.starts_with('-') => return create(context, typed, parse(rest)?).await,
            ("continue", (name, question)) => {
                let (alone, mut item) = (lock(engine, name)?, Item::open(engine, name)?);
                item.add_question(question);
                let work = |context: UserContext, progress| async move {
                    item.pursue(&context, Log(progress, String::new())).await.inspect(|_| drop(alone))
                };
                return context.start_work(typed, work).await;
            }
            ("show", (name, "")) => return Ok(listing(vec![Item::open(engine, name)?.summary()]).into()),
            ("open", (name, "")) => code_span(&document_of(engine, name)?.display().to_string()),
            ("search", (word, _)) if !word.is_empty() => {
                let files = item::all(engine).into_iter().filter_map(|item| {
                    Some((format!("research/{}/RESEARCH.md", item.name), text_of(engine, &item.name).ok()?))
                });
                code_block("", &crate::lines_with(rest, files))
            }
            ("archive", (name, "")) => {
                let (_alone, mut item) = (lock(engine, name)?, Item::open(engine, name)?);
                "archived".clone_into(&mut item.status);
                item.save_status(engine).await.map(|()| format!("{name} is archived."))?
            }
            ("delete", (name, "--yes")) => engine
                .request(DeleteResearch { name: name.to_owned() })
                .await
                .map(|()| format!("{name} is deleted."))?,
            ("delete", (name, "")) => {
                let detail =
                    format!("With its {} sources. It cannot be undone.", Item::open(engine, name)?.sources.len());
                let choice =
                    Choice { label: format!("Delete research/{name}"), detail, command: format!("{typed} --yes") };
                return Ok(View::Picker { title: "Are you sure?".to_owned(), choices: vec![choice] }.into());
            }
            _ => bail!(Error::invalid(format!("/research takes {}. The flags are {FLAGS}", self.usage().arguments))),
        };
        Ok(View::markdown(text).into())
    }
}

fn listing(items: Vec<ResearchItem>) -> View {
    if items.is_empty() {
        return View::markdown("There is none. `/research create NAME TOPIC` begins some.");
    }
    let row = |ResearchItem { name, title, status, sources, modified }| {
        vec![name, status, sources.to_string(), modified, title]
    };
    View::Table {
        columns: ["Name", "Status", "Sources", "Changed", "Title"].map(String::from).into(),
        rows: items.into_iter().map(row).collect(),
    }
}
