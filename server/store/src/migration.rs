//! The schema's versions. Each owner of tables counts its own.

use anyhow::{Context, ensure};
use rusqlite::{Connection, OptionalExtension};

/// One owner's SQL, oldest first. A released step is never changed; a change is a new step.
#[derive(Debug, Clone, Copy)]
pub struct Migrations {
    pub owner: &'static str,
    pub steps: &'static [&'static str],
}

impl Migrations {
    pub(crate) fn apply(&self, connection: &mut Connection) -> anyhow::Result<()> {
        connection
            .execute_batch("CREATE TABLE IF NOT EXISTS versions (owner TEXT PRIMARY KEY, version INTEGER NOT NULL)")?;
        if self.version(connection)? == self.steps.len() {
            return Ok(());
        }
        let transaction = connection.transaction()?;
        // Read again under the write lock, since another process may have got here first.
        let version = self.version(&transaction)?;
        ensure!(
            version <= self.steps.len(),
            "a newer pairls wrote it ({} version {version}); update pairls",
            self.owner
        );
        for (done, step) in self.steps.iter().enumerate().skip(version) {
            transaction.execute_batch(step).with_context(|| format!("upgrading {} from version {done}", self.owner))?;
        }
        transaction
            .execute("INSERT OR REPLACE INTO versions VALUES (?1, ?2)", (self.owner, self.steps.len() as u32))?;
        Ok(transaction.commit()?)
    }

    fn version(&self, connection: &Connection) -> rusqlite::Result<usize> {
        let found = connection
            .query_row("SELECT version FROM versions WHERE owner = ?1", [self.owner], |row| row.get::<_, u32>(0));
        Ok(found.optional()?.unwrap_or(0) as usize)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const STEPS: &[&str] =
        &["CREATE TABLE t (a); INSERT INTO t VALUES (1)", "ALTER TABLE t ADD b DEFAULT 2", "nonsense"];

    fn migrate(connection: &mut Connection, version: usize) -> anyhow::Result<()> {
        Migrations { owner: "test", steps: &STEPS[..version] }.apply(connection)
    }

    #[test]
    fn an_upgrade_keeps_the_data_and_is_all_or_nothing() {
        let mut connection = Connection::open_in_memory().unwrap();
        migrate(&mut connection, 1).unwrap();
        assert!(migrate(&mut connection, 3).is_err());
        migrate(&mut connection, 2).unwrap();
        assert_eq!(connection.query_row("SELECT a + b FROM t", [], |row| row.get(0)), Ok(3));
    }

    #[test]
    fn a_newer_database_is_refused() {
        let mut connection = Connection::open_in_memory().unwrap();
        migrate(&mut connection, 2).unwrap();
        assert!(migrate(&mut connection, 1).unwrap_err().to_string().contains("update pairls"));
    }
}
