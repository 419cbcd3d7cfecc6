//! The table of memories: storing, listing, fading, linking and forgetting them.

use std::fmt;

use anyhow::ensure;
use pairls_agent::Context;
use pairls_store::{
    Migrations,
    rusqlite::{self, Connection, Row, params_from_iter, types::Value},
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::{
    Scope, Settings,
    shelf::{Shelf, search_tables},
};

pub(super) const SHELF: Shelf = Shelf("memories");
const MAX_BYTES: usize = 4_000;
const MAX_MARKS: usize = 16;
const DAY_SECONDS: f64 = 86_400.0;

/// A mark is a tag, or `#` and the id of a memory that this one refers to. `summary` is what has taken its place.
pub(super) const MIGRATIONS: Migrations = Migrations {
    owner: "memory",
    steps: &[concat!(
        "CREATE TABLE memories (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            scope TEXT NOT NULL,
            project TEXT NOT NULL,
            content TEXT NOT NULL,
            digest BLOB NOT NULL,
            category TEXT NOT NULL,
            confidence REAL NOT NULL,
            source TEXT NOT NULL,
            created_s INTEGER NOT NULL,
            used_s INTEGER NOT NULL,
            uses INTEGER NOT NULL DEFAULT 0,
            summary INTEGER REFERENCES memories ON DELETE CASCADE,
            embedded_by INTEGER NOT NULL DEFAULT 0,
            UNIQUE (digest, scope)
        );
        CREATE INDEX memories_by_category ON memories (category);
        CREATE INDEX memories_by_summary ON memories (summary) WHERE summary IS NOT NULL;
        CREATE TABLE memory_marks (
            memory INTEGER NOT NULL REFERENCES memories ON DELETE CASCADE,
            mark TEXT NOT NULL,
            PRIMARY KEY (memory, mark)
        ) WITHOUT ROWID;
        CREATE INDEX memory_marks_by_mark ON memory_marks (mark);",
        search_tables!("memories")
    )],
};

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum Category {
    #[default]
    Fact,
    Pattern,
    Error,
    Preference,
    Workflow,
    Decision,
    Insight,
    Summary,
}

impl Category {
    fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

#[derive(Default, Deserialize, JsonSchema)]
pub(super) struct NewMemory {
    /// One thing, in words that make sense without this chat.
    pub(super) content: String,
    /// A `decision` should have its reason. Decisions and insights are the project's journal.
    #[serde(default)]
    pub(super) category: Category,
    #[serde(default)]
    pub(super) tags: Vec<String>,
    /// From 0 to 1.
    pub(super) confidence: Option<f64>,
    /// The ids of memories that it refers to.
    #[serde(default)]
    pub(super) links: Vec<i64>,
    /// `global` is for every project.
    #[serde(default)]
    pub(super) scope: Scope,
}

pub(super) struct Memory {
    pub(super) id: i64,
    pub(super) content: String,
    pub(super) category: String,
    pub(super) marks: Vec<String>,
    /// Empty for a global one.
    pub(super) project: String,
    pub(super) source: String,
    pub(super) date: String,
    /// Its confidence, less what time has taken.
    pub(super) strength: f64,
    /// Whether it never fades.
    pub(super) lasts: bool,
    pub(super) summary: Option<i64>,
}

impl Memory {
    fn read(row: &Row, half_life_days: u32) -> rusqlite::Result<Self> {
        let (category, marks): (String, Option<String>) = (row.get("category")?, row.get("marks")?);
        let idle_days = (jiff::Timestamp::now().as_second() - row.get::<_, i64>("used_s")?).max(0) as f64 / DAY_SECONDS;
        let lasts = half_life_days == 0 || ["decision", "insight", "preference"].contains(&category.as_str());
        let half_life = f64::from(half_life_days) * (1.0 + row.get::<_, f64>("uses")?.ln_1p());
        Ok(Self {
            id: row.get("id")?,
            content: row.get("content")?,
            marks: marks.unwrap_or_default().split_whitespace().map(str::to_owned).collect(),
            project: row.get("project")?,
            source: row.get("source")?,
            date: row.get("date")?,
            strength: row.get::<_, f64>("confidence")? * if lasts { 1.0 } else { 0.5_f64.powf(idle_days / half_life) },
            summary: row.get("summary")?,
            category,
            lasts,
        })
    }
}

impl fmt::Display for Memory {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let global = self.project.is_empty().then_some("global");
        let labels: Vec<_> =
            [&self.category, &self.date].into_iter().chain(&self.marks).map(String::as_str).chain(global).collect();
        write!(formatter, "#{} ({}) {}", self.id, labels.join(", "), self.content)
    }
}

fn checked<'a>(context: &Context, content: &'a str) -> anyhow::Result<(&'a str, Vec<u8>)> {
    ensure!(
        (1..=MAX_BYTES).contains(&content.trim().len()),
        "a memory has 1 to {MAX_BYTES} bytes; longer notes go in a block"
    );
    context.secrets().ensure_none_in(content)?;
    let plain = content.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase();
    Ok((content.trim(), blake3::hash(plain.as_bytes()).as_bytes()[..16].to_vec()))
}

fn as_tag(text: &str) -> String {
    text.trim_start_matches('#')
        .split_whitespace()
        .collect::<Vec<_>>()
        .join("-")
        .to_lowercase()
        .chars()
        .take(40)
        .collect()
}

/// Returns its id. Storing what is there already strengthens that. The memories that it `replaces` are put away.
pub(super) async fn add(context: &Context, new: NewMemory, source: &str, replaces: Vec<i64>) -> anyhow::Result<i64> {
    let (content, digest) = checked(context, &new.content).map(|(content, digest)| (content.to_owned(), digest))?;
    new.tags.iter().try_for_each(|tag| context.secrets().ensure_none_in(tag))?;
    let confidence = new.confidence.unwrap_or(0.8);
    ensure!((0.0..=1.0).contains(&confidence), "`confidence` is from 0 to 1");
    let marks: Vec<_> =
        new.tags.iter().map(|tag| as_tag(tag)).chain(new.links.iter().map(|id| format!("#{id}"))).collect();
    ensure!(marks.len() <= MAX_MARKS, "a memory has at most {MAX_MARKS} tags and links");
    let project = if new.scope == Scope::Project { context.project().key() } else { String::new() };
    let (scope, source) = (new.scope.key(context), source.to_owned());
    let insert = "INSERT INTO memories (scope, project, content, digest, category, confidence, source, created_s, used_s)
        VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, unixepoch(), unixepoch())
        ON CONFLICT DO UPDATE SET uses = uses + 1, used_s = unixepoch(), confidence = max(confidence, ?6), summary = NULL
        RETURNING id";
    let work = move |connection: &mut Connection| {
        let transaction = connection.transaction()?;
        let values = (&scope, project, content, digest, new.category.name(), confidence, source);
        let id = transaction.prepare_cached(insert)?.query_row(values, |row| row.get(0))?;
        transaction.execute(
            "INSERT OR IGNORE INTO memory_marks SELECT ?1, value FROM json_each(?2)",
            (id, json!(marks).to_string()),
        )?;
        let put_away = "UPDATE memories SET summary = ?1 WHERE id IN (SELECT value FROM json_each(?2)) AND id != ?1";
        transaction.execute(put_away, (id, json!(replaces).to_string()))?;
        index(&transaction, id)?;
        transaction.commit().map(|()| id)
    };
    context.project().database().run(work).await
}

fn index(connection: &Connection, id: i64) -> rusqlite::Result<()> {
    let sql = "SELECT scope, concat_ws(' ', content, (SELECT group_concat(mark, ' ') FROM memory_marks WHERE memory = id)) FROM memories WHERE id = ?1";
    let (scope, text): (String, String) = connection.prepare_cached(sql)?.query_row([id], |row| row.try_into())?;
    SHELF.index(connection, id, &scope, &text)
}

/// The user's word is certain.
pub(super) async fn correct(context: &Context, id: i64, content: &str) -> anyhow::Result<()> {
    let (content, digest) = checked(context, content).map(|(content, digest)| (content.to_owned(), digest))?;
    let sql = "UPDATE memories SET content = ?2, digest = ?3, confidence = 1, source = 'the user', used_s = unixepoch(), embedded_by = 0 WHERE id = ?1";
    let work = move |connection: &mut Connection| {
        let transaction = connection.transaction()?;
        let twin = "DELETE FROM memories WHERE digest = ?2 AND id != ?1 AND scope = (SELECT scope FROM memories WHERE id = ?1)";
        transaction.execute(twin, (id, &digest))?;
        transaction.execute(sql, (id, content, digest))?;
        transaction.execute("DELETE FROM memories_vectors WHERE owner = ?1", [id])?;
        index(&transaction, id)?;
        transaction.commit()?;
        connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")
    };
    context.project().database().run(work).await
}

#[derive(Default)]
pub(super) struct Filter {
    pub(super) ids: Option<Vec<i64>>,
    pub(super) category: Option<Category>,
    pub(super) tags: Vec<String>,
    pub(super) scope: Option<Scope>,
    pub(super) unused_for_days: Option<u32>,
    /// Those that share a tag with this one, refer to it, or that it refers to.
    pub(super) linked_to: Option<i64>,
    /// Those of other projects too, and those that a summary has replaced.
    pub(super) is_everything: bool,
}

impl Filter {
    fn conditions(self, context: &Context) -> (String, Vec<Value>) {
        let scopes = self.scope.map_or_else(|| Scope::keys(context).into(), |scope| vec![scope.key(context)]);

        let mut conditions: Vec<(&str, Value)> = Vec::new();
        // The `+` keeps SQLite from using that index, and so from sorting all the rows.
        let current = "summary IS NULL AND +scope IN (SELECT value FROM json_each(?))";
        conditions.extend((!self.is_everything).then(|| (current, json!(scopes).to_string().into())));
        conditions
            .extend(self.ids.map(|ids| ("id IN (SELECT value FROM json_each(?))", json!(ids).to_string().into())));
        conditions.extend(self.category.map(|category| ("category = ?", category.name().into())));
        conditions.extend(self.unused_for_days.map(|days| ("used_s < unixepoch() - ? * 86400", days.into())));
        conditions.extend(
            self.tags.iter().map(|tag| ("id IN (SELECT memory FROM memory_marks WHERE mark = ?)", as_tag(tag).into())),
        );

        let (mut sql, values): (Vec<_>, Vec<_>) =
            conditions.into_iter().map(|(sql, value)| (sql.to_owned(), value)).unzip();
        sql.extend(self.linked_to.map(|id| {
            format!(
                "id != {id} AND id IN (
                    SELECT memory FROM memory_marks WHERE mark IN (SELECT mark FROM memory_marks WHERE memory = {id} UNION SELECT '#{id}')
                    UNION SELECT cast(substr(mark, 2) AS INTEGER) FROM memory_marks WHERE memory = {id} AND mark LIKE '#%'
                )"
            )
        }));
        (sql.into_iter().fold("1".to_owned(), |all, next| all + " AND " + &next), values)
    }
}

/// The latest first.
pub(super) async fn list(context: &Context, filter: Filter, limit: usize) -> anyhow::Result<Vec<Memory>> {
    let ((conditions, values), half_life_days) = (filter.conditions(context), Settings::of(context).half_life_days);
    let sql = format!(
        "SELECT *, date(created_s, 'unixepoch') AS date, (SELECT group_concat(mark, ' ') FROM memory_marks WHERE memory = id) AS marks
        FROM memories WHERE {conditions} ORDER BY id DESC"
    );
    let read = move |connection: &mut Connection| {
        connection
            .prepare_cached(&sql)?
            .query_map(params_from_iter(values), |row| Memory::read(row, half_life_days))?
            .take(limit)
            .collect()
    };
    context.project().database().run(read).await
}

pub(super) async fn strengthen(context: &Context, memories: &[Memory]) -> anyhow::Result<()> {
    let ids: serde_json::Value = memories.iter().map(|memory| memory.id).collect();
    let sql = "UPDATE memories SET uses = uses + 1, used_s = unixepoch() WHERE id IN (SELECT value FROM json_each(?1))";
    context.project().database().run(move |connection| connection.execute(sql, [ids.to_string()]).map(drop)).await
}

/// Returns how many. Nothing of them is left in the database's files.
pub(super) async fn forget(context: &Context, filter: Filter) -> anyhow::Result<usize> {
    let (conditions, values) = filter.conditions(context);
    let work = move |connection: &mut Connection| {
        let count =
            connection.execute(&format!("DELETE FROM memories WHERE {conditions}"), params_from_iter(values))?;
        connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").map(|()| count)
    };
    context.project().database().run(work).await
}
