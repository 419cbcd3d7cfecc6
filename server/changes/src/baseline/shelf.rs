//! The baseline's contents, by hash, in a database of the project's own. It is a cache, shared between processes.

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use pairls_config::Folders;
use pairls_store::rusqlite::{self, Connection, ErrorCode, Row, Transaction, TransactionBehavior};
use pairls_workspace::disk::Stamp;

use crate::{now_ms, packed::Blob};

/// A replaced content outlasts the longest command, which another process may have started before it was replaced.
const RETIRED_MS: i64 = 2 * 3600 * 1000;
const UNUSED_SHELF_AGE: Duration = Duration::from_secs(30 * 24 * 3600);
/// Written at a time, so that a first build keeps its progress and lets other processes in.
const BATCH_BYTES: usize = 8 * 1024 * 1024;

const SCHEMA: &str = "
    PRAGMA auto_vacuum = FULL;
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = OFF;
    CREATE TABLE IF NOT EXISTS blobs (hash BLOB NOT NULL UNIQUE, compressed BLOB NOT NULL);
    CREATE TABLE IF NOT EXISTS files (path BLOB PRIMARY KEY, hash BLOB NOT NULL, inode, bytes, changed_ns) WITHOUT ROWID;
    CREATE INDEX IF NOT EXISTS files_by_hash ON files (hash);
    CREATE TABLE IF NOT EXISTS retired (at_ms INTEGER NOT NULL, hash BLOB NOT NULL);
    CREATE INDEX IF NOT EXISTS retired_by_age ON retired (at_ms);
";

pub(super) struct Shelf(Connection);

/// A stamp is kept only once it can be relied on.
type Listed = (Option<Stamp>, [u8; 32]);

impl Shelf {
    pub(super) fn open(folder: &Path, project: &Path) -> anyhow::Result<Self> {
        remove_unused(folder);
        let path = folder.join(format!("{}.db", Folders::key_of(project)));
        let open = || {
            Connection::open(&path)
                .and_then(|database| pairls_store::set_up(&database, SCHEMA).map(|()| Self(database)))
        };
        Ok(open().or_else(|error| match error.sqlite_error_code() {
            Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) if fs::remove_file(&path).is_ok() => open(),
            _ => Err(error),
        })?)
    }

    pub(super) fn list(&self) -> rusqlite::Result<HashMap<PathBuf, Listed>> {
        let read = |row: &Row| {
            let (inode, bytes, changed_ns): (Option<i64>, Option<i64>, Option<i64>) =
                (row.get(2)?, row.get(3)?, row.get(4)?);
            let stamp = inode.zip(bytes).zip(changed_ns).map(|((inode, bytes), changed_ns)| Stamp {
                inode: inode as u64,
                bytes: bytes as u64,
                changed_ns,
            });
            Ok((pairls_os::files::name_from_bytes(&row.get::<_, Vec<u8>>(0)?).into(), (stamp, row.get(1)?)))
        };
        self.0.prepare("SELECT * FROM files")?.query_map([], read)?.collect()
    }

    pub(super) fn get(&self, hash: &[u8; 32]) -> Option<Vec<u8>> {
        let mut query = self.0.prepare_cached("SELECT compressed FROM blobs WHERE hash = ?1").ok()?;
        Blob { hash: *hash, compressed: query.query_row([hash], |row| row.get(0)).ok()? }.open().ok()
    }

    pub(super) fn batch(&self) -> Batch<'_> {
        Batch { database: &self.0, pending: Vec::new(), bytes: 0 }
    }
}

pub(super) struct Batch<'a> {
    database: &'a Connection,
    /// A path without a blob is removed.
    pending: Vec<(PathBuf, Option<Stamp>, Option<Blob>)>,
    bytes: usize,
}

impl Batch<'_> {
    pub(super) fn put(&mut self, path: &Path, stamp: Option<Stamp>, bytes: &[u8]) -> anyhow::Result<[u8; 32]> {
        let blob = Blob::new(bytes);
        let hash = blob.hash;
        self.pending.push((path.to_owned(), stamp, Some(blob)));
        self.bytes += bytes.len();
        if self.bytes > BATCH_BYTES {
            self.commit()?;
        }
        Ok(hash)
    }

    pub(super) fn remove(&mut self, path: &Path) {
        self.pending.push((path.to_owned(), None, None));
    }

    pub(super) fn commit(&mut self) -> anyhow::Result<()> {
        if self.pending.is_empty() {
            return Ok(());
        }
        let (transaction, now) = (Transaction::new_unchecked(self.database, TransactionBehavior::Immediate)?, now_ms());
        let run = |sql, parameters: &[&dyn rusqlite::ToSql]| transaction.prepare_cached(sql)?.execute(parameters);
        for (path, stamp, blob) in self.pending.drain(..) {
            let path = path.as_os_str().as_encoded_bytes();
            run("INSERT INTO retired SELECT ?1, hash FROM files WHERE path = ?2", &[&now, &path])?;
            let Some(Blob { hash, compressed }) = blob else {
                run("DELETE FROM files WHERE path = ?1", &[&path])?;
                continue;
            };
            let [inode, bytes, changed_ns] =
                stamp.map_or([None; 3], |stamp| [stamp.inode as i64, stamp.bytes as i64, stamp.changed_ns].map(Some));
            run("INSERT OR IGNORE INTO blobs VALUES (?1, ?2)", &[&hash, &compressed])?;
            run(
                "INSERT OR REPLACE INTO files VALUES (?1, ?2, ?3, ?4, ?5)",
                &[&path, &hash, &inode, &bytes, &changed_ns],
            )?;
        }
        let expired = "DELETE FROM blobs WHERE hash IN (SELECT hash FROM retired WHERE at_ms < ?1)
                       AND NOT EXISTS (SELECT 1 FROM files WHERE files.hash = blobs.hash)";
        run(expired, &[&(now - RETIRED_MS)])?;
        run("DELETE FROM retired WHERE at_ms < ?1", &[&(now - RETIRED_MS)])?;
        self.bytes = 0;
        Ok(transaction.commit()?)
    }
}

fn remove_unused(folder: &Path) {
    let age = |path: &Path| path.metadata().ok()?.modified().ok()?.elapsed().ok();
    for path in folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()) {
        // A database and its journal go together, when neither has been written to.
        if ["db", "db-wal"]
            .map(|ending| path.with_extension(ending))
            .iter()
            .chain([&path])
            .filter_map(|part| age(part))
            .all(|age| age > UNUSED_SHELF_AGE)
        {
            let _ = fs::remove_file(&path);
        }
    }
}
