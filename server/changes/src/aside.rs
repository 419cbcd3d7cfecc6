//! What a change, an undo or a revert has removed, kept so that it can be brought back.

use std::path::PathBuf;

use anyhow::Context;
use pairls_protocol::SessionId;
use pairls_store::rusqlite::{Connection, OptionalExtension, Row};
use pairls_text::{Change, Node};

use crate::{
    Author, Changes,
    checkpoints::{Standing, Step, StepRow},
    packed::{Blob, Outline},
};

const MAX_LISTED: i64 = 200;

/// One state of one file.
pub struct Removed {
    pub id: i64,
    pub path: PathBuf,
    pub at_ms: i64,
}

impl Changes {
    /// Keeps the old side of each change. That of a revert can also be redone, until the chat changes something else.
    pub(crate) async fn set_aside(
        &self,
        author: &Author,
        changes: Vec<Change>,
        is_revert: bool,
    ) -> anyhow::Result<Vec<i64>> {
        if changes.is_empty() {
            return Ok(Vec::new());
        }
        let standing = if is_revert { Standing::Reverted } else { Standing::Aside };
        let rows: Vec<_> =
            changes.into_iter().map(|change| StepRow::new(Step::Change(change), Default::default())).collect();
        let author = author.clone();
        let add = move |database: &mut Connection| {
            let transaction = database.transaction()?;
            if is_revert {
                Standing::Reverted.end(&transaction, &author.session.0)?;
            }
            let ids = rows.iter().map(|row| row.insert(&transaction, (&author.session.0, author.turn), standing, ""));
            let ids = ids.collect::<Result<_, _>>()?;
            transaction.commit().map(|()| ids)
        };
        self.store.run(add).await
    }

    /// In any of the project's chats, the latest first.
    pub async fn removed(&self) -> anyhow::Result<Vec<Removed>> {
        let sql = "SELECT steps.id, step, at_ms FROM steps JOIN sessions ON sessions.id = session
                   WHERE project = ?1 AND old NOT NULL ORDER BY steps.id DESC LIMIT ?2";
        let parameters = (self.workspace.root().display().to_string(), MAX_LISTED);
        let read = |row: &Row| Ok((row.get(0)?, row.get::<_, String>(1)?, row.get(2)?));
        let rows = self
            .store
            .run(move |database| database.prepare(sql)?.query_map(parameters, read)?.collect::<Result<Vec<_>, _>>());
        let removed = |(id, step, at_ms): (i64, String, i64)| match serde_json::from_str(&step).ok()? {
            Step::Change(Outline::Edit { path } | Outline::Swap { path, .. }) => Some(Removed { id, path, at_ms }),
            _ => None,
        };
        Ok(rows.await?.into_iter().filter_map(removed).collect())
    }

    /// The change that gives a file that state again.
    pub async fn restoring(&self, Removed { id, path, .. }: Removed) -> anyhow::Result<Change> {
        let sql = "SELECT hash, compressed FROM blobs WHERE hash = (SELECT old FROM steps WHERE id = ?1)";
        let read = |row: &Row| Ok(Blob { hash: row.get(0)?, compressed: row.get(1)? });
        let blob = self.store.run(move |database| database.query_row(sql, [id], read).optional()).await?;
        let bytes = blob.context("it has been cleaned up")?.open()?;
        if let Some(base) = self.workspace.buffers().current(&path).map(|buffer| buffer.text.to_string())
            && let Some(decoded) = pairls_text::Decoded::new(&bytes)
        {
            return Ok(Change::Edit { edits: pairls_text::EditSet::between(&base, &decoded.text), path, base });
        }
        Ok(Change::Swap {
            old: pairls_workspace::disk::node(&path)?,
            new: Some(Node::File { bytes, mode: None }),
            path,
        })
    }

    /// The turn whose hunks were reverted last, if nothing has been undone since.
    pub(crate) async fn last_reverted(&self, session: &SessionId) -> anyhow::Result<Option<u64>> {
        let sql =
            "SELECT turn, is_undone FROM steps WHERE session = ?1 AND is_undone IN (?2, ?3) ORDER BY id DESC LIMIT 1";
        let parameters = (session.0.clone(), Standing::Undone as u8, Standing::Reverted as u8);
        let read = |row: &Row| Ok((row.get::<_, i64>(0)? as u64, row.get::<_, u8>(1)?));
        let last = self.store.run(move |database| database.query_row(sql, parameters, read).optional()).await?;
        Ok(last.filter(|(_, standing)| *standing == Standing::Reverted as u8).map(|(turn, _)| turn))
    }
}
