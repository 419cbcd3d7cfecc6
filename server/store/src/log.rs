//! Sessions and their append-only logs. A subagent's id is its chat's, a dot, and more.

use rusqlite::{OptionalExtension, Row, types::ValueRef};

use crate::{Migrations, Store};

pub(crate) const MIGRATIONS: Migrations = Migrations {
    owner: "log",
    steps: &["
        CREATE TABLE sessions (
            id TEXT PRIMARY KEY,
            project TEXT NOT NULL,
            title TEXT,
            updated_ms INTEGER NOT NULL DEFAULT 0
        );
        CREATE INDEX sessions_by_project ON sessions (project, updated_ms);
        CREATE TABLE log (
            session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
            number INTEGER NOT NULL,
            record TEXT NOT NULL,
            PRIMARY KEY (session, number)
        );
    "],
};

/// `/` is the character after `.`.
const WITH_SUBAGENTS: &str = "(id = ?1 OR id BETWEEN ?1 || '.' AND ?1 || '/')";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    pub number: u64,
    pub record: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SessionRow {
    pub id: String,
    pub project: String,
    pub title: Option<String>,
    pub updated_ms: i64,
}

impl SessionRow {
    fn read(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            id: row.get("id")?,
            project: row.get("project")?,
            title: row.get("title")?,
            updated_ms: row.get("updated_ms")?,
        })
    }
}

/// A damaged record must not keep the others from being read.
fn text(value: ValueRef) -> String {
    let bytes = value.as_bytes().unwrap_or_default();
    std::str::from_utf8(bytes).unwrap_or_default().to_owned()
}

impl Store {
    /// Adds entries to a session's log, all or none. The first ones create the session.
    pub async fn append(&self, session: &str, project: &str, entries: Vec<Entry>) -> anyhow::Result<()> {
        let (session, project) = (session.to_owned(), project.to_owned());
        self.run(move |connection| {
            let transaction = connection.transaction()?;
            transaction
                .prepare_cached("INSERT OR IGNORE INTO sessions (id, project) VALUES (?1, ?2)")?
                .execute((&session, project))?;
            for Entry { number, record } in entries {
                transaction.prepare_cached("INSERT INTO log VALUES (?1, ?2, ?3)")?.execute((
                    &session,
                    number as i64,
                    record,
                ))?;
            }
            transaction.commit()
        })
        .await
    }

    /// Up to `limit` entries whose numbers are above `after`, in order. The reading starts at once.
    pub fn entries(
        &self,
        session: &str,
        after: u64,
        limit: u32,
    ) -> impl Future<Output = anyhow::Result<Vec<Entry>>> + use<> {
        let session = session.to_owned();
        self.run(move |connection| {
            let sql = "SELECT number, record FROM log WHERE session = ?1 AND number > ?2 ORDER BY number LIMIT ?3";
            let read = |row: &Row| Ok(Entry { number: row.get::<_, i64>(0)? as u64, record: text(row.get_ref(1)?) });
            connection
                .prepare_cached(sql)?
                .query_map((session, i64::try_from(after).unwrap_or(i64::MAX), limit), read)?
                .collect()
        })
    }

    /// Makes a session its project's latest, and gives it `title` if it has none.
    pub async fn touch(&self, session: &str, title: String, now_ms: i64) -> anyhow::Result<()> {
        let (session, sql) = (
            session.to_owned(),
            "UPDATE sessions SET title = coalesce(nullif(title, ''), ?2), updated_ms = ?3 WHERE id = ?1",
        );
        self.run(move |connection| connection.execute(sql, (session, title, now_ms)).map(drop)).await
    }

    pub async fn rename(&self, session: &str, title: String) -> anyhow::Result<()> {
        let (session, sql) = (session.to_owned(), "UPDATE sessions SET title = ?2 WHERE id = ?1");
        self.run(move |connection| connection.execute(sql, (session, title)).map(drop)).await
    }

    /// Copies the logs of a session and of its subagents, all or none. The copy has no title.
    pub async fn copy(&self, session: &str, copy: &str) -> anyhow::Result<()> {
        let ids = [session.to_owned(), copy.to_owned()];
        self.run(move |connection| {
            let (transaction, renamed) = (connection.transaction()?, "?2 || substr(id, length(?1) + 1)");
            let sessions = format!("INSERT INTO sessions (id, project) SELECT {renamed}, project FROM sessions");
            let log =
                format!("INSERT INTO log SELECT {renamed}, number, record FROM sessions JOIN log ON session = id");
            for insert in [sessions, log] {
                transaction.execute(&format!("{insert} WHERE {WITH_SUBAGENTS}"), ids.clone())?;
            }
            transaction.commit()
        })
        .await
    }

    /// Deletes a session, with its subagents and all that refers to it. The caller holds its lock.
    pub async fn delete(&self, session: &str) -> anyhow::Result<()> {
        let session = session.to_owned();
        self.run(move |connection| {
            connection.execute(&format!("DELETE FROM sessions WHERE {WITH_SUBAGENTS}"), [session])?;
            connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")
        })
        .await
    }

    pub async fn session(&self, id: &str) -> anyhow::Result<Option<SessionRow>> {
        let (id, sql) = (id.to_owned(), "SELECT * FROM sessions WHERE id = ?1");
        self.run(move |connection| connection.query_row(sql, [id], SessionRow::read).optional()).await
    }

    /// A project's sessions in which something was said, the latest first.
    pub async fn sessions(&self, project: &str) -> anyhow::Result<Vec<SessionRow>> {
        let project = project.to_owned();
        let sql =
            "SELECT * FROM sessions WHERE project = ?1 AND title IS NOT NULL ORDER BY updated_ms DESC, rowid DESC";
        self.run(move |connection| connection.prepare(sql)?.query_map([project], SessionRow::read)?.collect()).await
    }

    /// The same for every project.
    pub async fn all_sessions(&self) -> anyhow::Result<Vec<SessionRow>> {
        let sql = "SELECT * FROM sessions WHERE title IS NOT NULL ORDER BY updated_ms DESC, rowid DESC";
        self.run(move |connection| connection.prepare(sql)?.query_map([], SessionRow::read)?.collect()).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entries(numbers: &[u64]) -> Vec<Entry> {
        numbers.iter().map(|&number| Entry { number, record: format!("record {number}") }).collect()
    }

    #[tokio::test]
    async fn a_log_is_read_from_any_number_and_never_overwritten() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::new(folder.path(), Vec::new());
        store.append("s", "p", entries(&[1, 5, 6])).await.unwrap();
        assert!(store.append("s", "p", entries(&[7, 6])).await.is_err());
        assert_eq!(store.entries("s", 2, 10).await.unwrap(), entries(&[5, 6]));
    }

    #[tokio::test]
    async fn only_a_projects_own_spoken_sessions_are_listed() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::new(folder.path(), Vec::new());
        for (id, project, spoken_at) in
            [("old", "p", Some(1)), ("new", "p", Some(2)), ("silent", "p", None), ("other", "q", Some(3))]
        {
            store.append(id, project, entries(&[1])).await.unwrap();
            if let Some(time) = spoken_at {
                store.touch(id, id.to_owned(), time).await.unwrap();
            }
        }
        let listed: Vec<_> = store.sessions("p").await.unwrap().into_iter().map(|row| row.id).collect();
        assert_eq!(listed, ["new", "old"]);
    }
}
