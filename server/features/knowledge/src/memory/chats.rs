//! Searches this chat, whatever has been compacted away, and the project's other chats.

use std::cmp::Reverse;

use anyhow::Context as _;
use pairls_agent::{About, Call, Context, Effect, Offered, Output, Tool};
use pairls_protocol::{Channel, Event};
use pairls_store::{
    Migrations,
    rusqlite::{self, Connection, OptionalExtension},
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    Scope, blocks,
    recall::{self, Reach},
    shelf::{self, Shelf, search_tables},
};

pub(super) const SHELF: Shelf = Shelf("passages");
/// About what the embedding model reads.
const PASSAGE_BYTES: usize = 900;
/// Of one message. More is a pasted file or log.
const MAX_PASSAGES: usize = 30;
const USUAL_RESULTS: usize = 8;

/// These are made from the logs, and go with their chats.
pub(super) const MIGRATIONS: Migrations = Migrations {
    owner: "passages",
    steps: &[concat!(
        "CREATE TABLE searched_chats (chat TEXT PRIMARY KEY REFERENCES sessions ON DELETE CASCADE, last_number INTEGER NOT NULL);
        CREATE TABLE passages (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            chat TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
            number INTEGER NOT NULL,
            scope TEXT NOT NULL,
            role TEXT NOT NULL,
            content TEXT NOT NULL,
            embedded_by INTEGER NOT NULL DEFAULT 0
        );
        CREATE INDEX passages_by_chat ON passages (chat);",
        search_tables!("passages")
    )],
};

/// Who said it, and what.
pub(super) fn speech(event: &Event) -> Option<(&'static str, &str)> {
    match event {
        Event::UserMessage { text, .. } => Some(("user", text)),
        Event::AssistantChunk { channel: Channel::Answer, text } => Some(("assistant", text)),
        Event::ToolExecuted { output, .. } => Some(("tool", output)),
        _ => None,
    }
}

fn passages(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let start = &text[..text.floor_char_boundary(PASSAGE_BYTES)];
        let cut =
            ["\n\n", "\n", ". ", " "].iter().find_map(|gap| start.rfind(gap).filter(|at| *at > PASSAGE_BYTES / 2));
        let passage;
        (passage, text) = text.split_at(cut.filter(|_| start.len() < text.len()).map_or(start.len(), |at| at + 1));
        (!passage.is_empty()).then(|| passage.trim())
    })
    .filter(|passage| !passage.is_empty())
}

/// Takes in what has been said since the last search.
pub(super) async fn catch_up(context: &Context) -> anyhow::Result<()> {
    let project = context.project();
    for chat in project.chats().await? {
        loop {
            let id = chat.clone();
            let after = project.database().run(move |connection| last_number(connection, &id)).await?;
            let Some((events, last)) = project.stored_events(&chat, after).await? else { break };
            let (chat, scope) = (chat.clone(), Scope::Project.key(context));
            project
                .database()
                .run(move |connection| take_in(connection, (&chat, &scope), &events, after..last))
                .await?;
        }
    }
    Ok(())
}

fn last_number(connection: &Connection, chat: &str) -> rusqlite::Result<u64> {
    let mut statement = connection.prepare_cached("SELECT last_number FROM searched_chats WHERE chat = ?1")?;
    Ok(statement.query_row([chat], |row| row.get(0)).optional()?.map_or(0, i64::cast_unsigned))
}

fn take_in(
    connection: &mut Connection,
    (chat, scope): (&str, &str),
    events: &[(u64, Event)],
    numbers: std::ops::Range<u64>,
) -> rusqlite::Result<()> {
    let transaction = connection.transaction()?;
    // Another search has got here first.
    if last_number(&transaction, chat)? != numbers.start {
        return Ok(());
    }
    for (number, event) in events {
        if let Event::ChatRewound { turn } = event {
            transaction.execute("DELETE FROM passages WHERE chat = ?1 AND number >= ?2", (chat, turn.cast_signed()))?;
        }
        let Some((role, text)) = speech(event).filter(|(role, _)| *role != "tool") else { continue };
        for passage in passages(text).take(MAX_PASSAGES) {
            let sql = "INSERT INTO passages (chat, number, scope, role, content) VALUES (?1, ?2, ?3, ?4, ?5)";
            let id = transaction.prepare_cached(sql)?.insert((chat, number.cast_signed(), scope, role, passage))?;
            SHELF.index(&transaction, id, scope, passage)?;
        }
    }
    transaction.execute("INSERT OR REPLACE INTO searched_chats VALUES (?1, ?2)", (chat, numbers.end.cast_signed()))?;
    transaction.commit()
}

pub(super) struct SearchOthers;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Query {
    query: String,
    /// `user` or `assistant`.
    role: Option<String>,
    /// Only chats that were used on or after this day, as YYYY-MM-DD.
    since: Option<String>,
    /// Only the chat with this id.
    chat: Option<String>,
    /// How many passages to show before and after each match, up to 3.
    #[serde(default)]
    context: u8,
    limit: Option<usize>,
}

impl Query {
    fn shown(&self, connection: &Connection, id: i64, own_chat: &str) -> rusqlite::Result<Option<String>> {
        let sql = "SELECT chat, coalesce(title, ''), date(updated_ms / 1000, 'unixepoch') AS day
            FROM passages JOIN sessions ON sessions.id = chat
            WHERE passages.id = ?1 AND chat != ?2 AND role = coalesce(?3, role) AND day >= coalesce(?4, '') AND chat = coalesce(?5, chat)";
        let found = connection
            .prepare_cached(sql)?
            .query_row((id, own_chat, &self.role, &self.since, &self.chat), |row| row.try_into());
        let Some((chat, title, day)): Option<(String, String, String)> = found.optional()? else { return Ok(None) };
        let sql = "SELECT role || ': ' || content FROM (
            SELECT * FROM (SELECT * FROM passages WHERE chat = ?1 AND id < ?2 ORDER BY id DESC LIMIT ?3)
            UNION ALL SELECT * FROM (SELECT * FROM passages WHERE chat = ?1 AND id >= ?2 ORDER BY id LIMIT ?3 + 1)
        ) ORDER BY id";
        let lines: Vec<String> = connection
            .prepare_cached(sql)?
            .query_map((&chat, id, self.context.min(3)), |row| row.get(0))?
            .collect::<Result<_, _>>()?;
        Ok(Some(format!("Chat {chat}, {day}: {title}\n{}\n", lines.join("\n"))))
    }
}

impl Tool for SearchOthers {
    type Arguments = Query;

    const ABOUT: About = About {
        name: "session_search",
        aliases: &[],
        description: "Search what was said in this project's earlier chats.",
        offered: Offered::OnSearch,
    };

    fn effects(&self, _: &Query, context: &Context) -> anyhow::Result<Vec<Effect>> {
        blocks::ensure_on(context).map(|()| Vec::new())
    }

    fn subject(&self, query: &Query) -> String {
        query.query.clone()
    }

    async fn run(&self, query: Query, call: &Call) -> anyhow::Result<Output> {
        query
            .since
            .iter()
            .try_for_each(|day| day.parse::<jiff::civil::Date>().map(drop))
            .context("`since` is no YYYY-MM-DD")?;
        super::tools::fetch_model(call).await;
        catch_up(call).await?;
        let (hits, own_chat) =
            (recall::search(call, SHELF, &query.query, Reach::ASKED).await?, call.session().chat().id().0.clone());
        let read = move |connection: &mut Connection| {
            let shown = hits.iter().filter_map(|(id, _)| query.shown(connection, *id, &own_chat).transpose());
            shown.take(query.limit.unwrap_or(USUAL_RESULTS).max(1)).collect()
        };
        let found: Vec<String> = call.project().database().run(read).await?;
        Ok(if found.is_empty() { "No other chat matches.".to_owned() } else { found.join("\n") }.into())
    }
}

pub(super) struct SearchThis;

/// With no arguments, it counts what the chat holds.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Within {
    #[serde(default)]
    query: String,
    /// Turns are numbered from 1.
    first_turn: Option<usize>,
    last_turn: Option<usize>,
}

impl Tool for SearchThis {
    type Arguments = Within;

    const ABOUT: About = About {
        name: "conversation_search",
        aliases: &[],
        description: "Search this chat, or read some of its turns again, even those that a summary has replaced.",
        offered: Offered::OnSearch,
    };

    fn effects(&self, _: &Within, _: &Context) -> anyhow::Result<Vec<Effect>> {
        Ok(Vec::new())
    }

    fn subject(&self, within: &Within) -> String {
        within.query.clone()
    }

    async fn run(&self, Within { query, first_turn, last_turn }: Within, call: &Call) -> anyhow::Result<Output> {
        let (events, turns) = (call.session().lasting_events().await?, call.session().turns());
        let said = events.iter().filter_map(|numbered| {
            let is_search = matches!(&numbered.event, Event::ToolExecuted { name, .. } if name == Self::ABOUT.name);
            Some((
                turns.partition_point(|turn| turn.number <= numbered.number),
                speech(&numbered.event).filter(|_| !is_search)?,
            ))
        });
        let said = said.filter(|(turn, _)| (first_turn.unwrap_or(0)..=last_turn.unwrap_or(usize::MAX)).contains(turn));
        let line = |turn, role, text| format!("Turn {turn}, {role}: {text}");
        let words = shelf::words_of(&query);
        let lines: Vec<_> = if !words.is_empty() {
            let all = said.flat_map(|(turn, (role, text))| passages(text).map(move |passage| (turn, role, passage)));
            let count = |text: String| words.iter().filter(|word| text.contains(*word)).count();
            let mut found: Vec<_> =
                all.map(|said| (count(said.2.to_lowercase()), said)).filter(|(count, _)| *count > 0).collect();
            found.sort_by_key(|(count, _)| Reverse(*count));
            found.into_iter().take(USUAL_RESULTS).map(|(_, (turn, role, text))| line(turn, role, text)).collect()
        } else if first_turn.or(last_turn).is_some() {
            said.filter(|(_, (role, _))| *role != "tool").map(|(turn, (role, text))| line(turn, role, text)).collect()
        } else {
            let count = |wanted| said.clone().filter(|(_, (role, _))| *role == wanted).count();
            let [messages, replies, results] = ["user", "assistant", "tool"].map(count);
            vec![format!(
                "Turns: {}. The user's messages: {messages}. Replies: {replies}. Results of tools: {results}.",
                turns.len()
            )]
        };
        Ok(if lines.is_empty() { "Nothing matches.".to_owned() } else { lines.join("\n\n") }.into())
    }
}
