//! `/compare`: one task for several models, each in a copy of its own, and their results side by side.

use std::collections::BTreeSet;

use anyhow::ensure;
use futures::future::{join_all, try_join_all};
use pairls_agent::{Command, Engine, Rivals, Usage, UserContext, next_word};
use pairls_protocol::{
    Body, Error, Outcome, View,
    changes::{Fate, FileDiff, GetDiff},
    copies::Rival,
    request::{SendMessage, Sent},
};
use pairls_transcript::Transcript;

use crate::{HOW_IT_ENDS, create, delete};

const MAX_MODELS: usize = 6;
const MAX_FILES: usize = 50;
const ANSWER_CHARS: usize = 200;
const USAGE: &str = "name two to six models with commas between them, and then the task, as in `/compare anthropic,openai/gpt-5.2 Fix the parser`";

pub(crate) struct Compare;

impl Command for Compare {
    fn usage(&self) -> Usage {
        Usage {
            name: "compare",
            arguments: "[MODEL,MODEL TASK]",
            description: "Give one task to several models, each in a copy, or show their results side by side",
        }
    }

    async fn run(&self, context: &UserContext, arguments: &str) -> anyhow::Result<Sent> {
        let Rivals(rivals) = context.session().choice();
        if arguments.is_empty() && !rivals.is_empty() {
            return Ok(side_by_side(context.engine(), &rivals).await?.into());
        }
        let (names, task) = next_word(arguments);
        let names: Vec<_> = names.split(',').collect();
        let is_whole = (2..=MAX_MODELS).contains(&names.len()) && !names.contains(&"") && !task.is_empty();
        ensure!(is_whole, Error::invalid(USAGE));
        let rivals = start(context, &names, task).await?;
        let text = format!(
            "{} models are at work, each in a chat with a copy of its own. This is the first. `/compare` shows their results side by side. In each chat, {HOW_IT_ENDS}",
            rivals.len()
        );
        Ok(Sent::CommandAnswered { view: View::markdown(text), switch_to: Some(rivals[0].session.clone()) })
    }
}

/// No model is asked unless all can be.
async fn start(context: &UserContext, names: &[&str], task: &str) -> anyhow::Result<Vec<Rival>> {
    let (engine, models) = (context.engine(), context.engine().models().await?);
    let names =
        try_join_all(names.iter().map(async |name| models.find(Some(name)).await.map(|model| model.name()))).await?;
    let rival = async |model: String| anyhow::Ok(Rival { session: create(context, Some(model.clone())).await?, model });
    let (created, failed): (Vec<_>, Vec<_>) =
        join_all(names.into_iter().map(rival)).await.into_iter().partition(Result::is_ok);
    let rivals: Vec<_> = created.into_iter().flatten().collect();
    if let Some(error) = failed.into_iter().find_map(Result::err) {
        delete(engine, rivals.into_iter().map(|rival| rival.session)).await?;
        return Err(error);
    }
    for Rival { session, model } in &rivals {
        let chat = engine.session(session).await?;
        engine.user_context(&chat).await?.choose(Rivals(rivals.clone())).await?;
        engine.rename(&chat, &format!("{}: {task}", model.rsplit('/').next().unwrap_or(model))).await?;
        engine.request(SendMessage::new(session, task)).await?;
    }
    Ok(rivals)
}

#[derive(Default)]
struct Column {
    state: &'static str,
    cost: String,
    answer: String,
    files: Vec<FileDiff>,
}

impl Column {
    async fn of(engine: &Engine, rival: &Rival) -> anyhow::Result<Self> {
        let Ok(chat) = engine.session(&rival.session).await else {
            return Ok(Self { state: "deleted", ..Self::default() });
        };
        let transcript = chat.fold(Transcript::default()).await?;
        let items = || transcript.items().under(None).rev().map(|item| &item.body);
        let ending =
            items().find_map(|body| if let Body::Ending(ending) = body { ending.turn.and(Some(ending)) } else { None });
        let reply = items().find_map(|body| if let Body::Reply { text } = body { Some(text) } else { None });
        let said = ending.and_then(|ending| ending.reason.as_ref()).or(reply).cloned().unwrap_or_default();
        Ok(Self {
            state: match ending.map(|ending| ending.outcome) {
                _ if !chat.has_own_copy() => "its copy has ended",
                _ if !transcript.state().prompts.is_empty() => "waits for you",
                _ if transcript.state().is_running => "working",
                Some(Outcome::Completed) => "done",
                Some(Outcome::Failed) => "failed",
                _ => "stopped",
            },
            cost: ending.and_then(|ending| ending.cost.as_ref()).map(|cost| cost.brief()).unwrap_or_default(),
            answer: said.chars().take(ANSWER_CHARS).chain(said.chars().nth(ANSWER_CHARS).map(|_| '…')).collect(),
            files: engine.request(GetDiff { session: rival.session.clone(), turn: None }).await?,
        })
    }

    fn change_to(&self, name: &str) -> String {
        let Some(FileDiff { added, removed, fate, .. }) = self.files.iter().find(|file| file.name == name) else {
            return String::new();
        };
        format!("+{added} −{removed} {}", fate.map_or("", Fate::word)).trim_end().to_owned()
    }
}

async fn side_by_side(engine: &Engine, rivals: &[Rival]) -> anyhow::Result<View> {
    let columns = try_join_all(rivals.iter().map(|rival| Column::of(engine, rival))).await?;
    let row = |label: &str, cell: &dyn Fn(&Column) -> String| {
        [label.to_owned()].into_iter().chain(columns.iter().map(cell)).collect()
    };
    let names: BTreeSet<_> = columns.iter().flat_map(|column| &column.files).map(|file| file.name.as_str()).collect();
    let mut rows: Vec<Vec<_>> = vec![
        row("State", &|column| column.state.to_owned()),
        row("Last turn", &|column| column.cost.clone()),
        row("Answer", &|column| column.answer.clone()),
        row("Files changed", &|column| column.files.len().to_string()),
    ];
    rows.extend(names.into_iter().take(MAX_FILES).map(|name| row(name, &|column| column.change_to(name))));
    rows.push(
        ["Go to it".to_owned()]
            .into_iter()
            .chain(rivals.iter().map(|rival| format!("/resume {}", rival.session)))
            .collect(),
    );
    Ok(View::Table {
        columns: [String::new()].into_iter().chain(rivals.iter().map(|rival| rival.model.clone())).collect(),
        rows,
    })
}
