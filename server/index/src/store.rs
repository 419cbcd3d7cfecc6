//! The cache on disk: SQLite for each file's version, outline and imports, and tantivy for its terms.
//!
//! Any process may read. One at a time writes, under a lock that the system drops if it dies. tantivy commits
//! first, so a version that SQLite lists is always searchable.

mod home;
mod lock;
mod writer;

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::ensure;

use foldhash::HashMap;
pub(crate) use home::Home;
pub(crate) use lock::Lock;
use pairls_protocol::index::IndexStatus;
use rusqlite::{Connection, OpenFlags, OptionalExtension};
use tantivy::{IndexReader, ReloadPolicy, index::SegmentId};
pub(crate) use writer::Writer;

use crate::segment::{SCHEMA, Segment};

const TABLES: &str = "
    PRAGMA journal_mode = WAL;
    CREATE TABLE files (id INTEGER PRIMARY KEY, version INTEGER, path TEXT, language TEXT, symbols INTEGER, shortfall TEXT);
    CREATE TABLE outlines (id INTEGER PRIMARY KEY, imports TEXT, outline TEXT);";
const DATABASE: &str = "files.db";
const TERMS: &str = "terms";

pub(crate) struct Store {
    pub(crate) folder: PathBuf,
    database: Connection,
    reader: IndexReader,
    /// SQLite's count of other connections' commits, when `versions` was read.
    commits: Option<i64>,
    /// By the file's id.
    pub(crate) versions: HashMap<u64, u64>,
    segments: Vec<Arc<Segment>>,
}

fn connect(folder: &Path) -> rusqlite::Result<Connection> {
    let database =
        Connection::open_with_flags(folder.join(DATABASE), OpenFlags::default() - OpenFlags::SQLITE_OPEN_CREATE)?;
    database.pragma_update(None, "synchronous", "NORMAL")?;
    Ok(database)
}

impl Store {
    fn create(folder: &Path) -> anyhow::Result<()> {
        Connection::open(folder.join(DATABASE))?.execute_batch(TABLES)?;
        fs::create_dir(folder.join(TERMS))?;
        tantivy::Index::create_in_dir(folder.join(TERMS), SCHEMA.clone())?;
        Ok(())
    }

    pub(crate) fn open(folder: PathBuf) -> anyhow::Result<Self> {
        let terms = tantivy::Index::open_in_dir(folder.join(TERMS))?;
        ensure!(terms.schema() == *SCHEMA, "its fields are not ours");
        verify(&terms, &folder.join(TERMS))?;
        let reader = terms.reader_builder().reload_policy(ReloadPolicy::Manual).try_into()?;
        Ok(Self {
            database: connect(&folder)?,
            folder,
            reader,
            commits: None,
            versions: HashMap::default(),
            segments: Vec::new(),
        })
    }

    /// Takes in what has been written since, and returns whether there was anything.
    pub(crate) fn reload(&mut self) -> anyhow::Result<bool> {
        let commits = self.database.prepare_cached("PRAGMA data_version")?.query_row([], |row| row.get(0))?;
        if self.commits == Some(commits) {
            return Ok(false);
        }
        let pair =
            |row: &rusqlite::Row| Ok((row.get::<_, i64>(0)?.cast_unsigned(), row.get::<_, i64>(1)?.cast_unsigned()));
        self.versions = self
            .database
            .prepare_cached("SELECT id, version FROM files")?
            .query_map([], pair)?
            .collect::<Result<_, _>>()?;
        self.reader.reload()?;
        self.commits = Some(commits);
        Ok(true)
    }

    /// Those of the last reload. Each is made ready at its first use.
    pub(crate) fn segments(&mut self) -> tantivy::Result<Vec<Arc<Segment>>> {
        let ready = |reader: &tantivy::SegmentReader| match self.segments.iter().find(|segment| segment.is(reader)) {
            Some(segment) => Ok(Arc::clone(segment)),
            None => Segment::open(reader.clone()).map(Arc::new),
        };
        self.segments = self.reader.searcher().segment_readers().iter().map(ready).collect::<Result<_, _>>()?;
        Ok(self.segments.clone())
    }

    pub(crate) fn outline(&self, id: u64) -> rusqlite::Result<String> {
        self.text("SELECT outline FROM outlines WHERE id = ?", id)
    }

    pub(crate) fn imports(&self, id: u64) -> rusqlite::Result<String> {
        self.text("SELECT imports FROM outlines WHERE id = ?", id)
    }

    pub(crate) fn path(&self, id: u64) -> rusqlite::Result<String> {
        self.text("SELECT path FROM files WHERE id = ?", id)
    }

    fn text(&self, query: &str, id: u64) -> rusqlite::Result<String> {
        Ok(self
            .database
            .prepare_cached(query)?
            .query_row([id.cast_signed()], |row| row.get(0))
            .optional()?
            .unwrap_or_default())
    }

    /// The counts of a status.
    pub(crate) fn summary(&self) -> rusqlite::Result<IndexStatus> {
        let count_by = |column: &str| -> rusqlite::Result<BTreeMap<String, usize>> {
            let query = format!("SELECT {column}, count(*) FROM files WHERE {column} NOT NULL GROUP BY {column}");
            self.database
                .prepare(&query)?
                .query_map([], |row| Ok((row.get(0)?, row.get::<_, u32>(1)? as usize)))?
                .collect()
        };
        let symbols: f64 = self.database.query_row("SELECT total(symbols) FROM files", [], |row| row.get(0))?;
        Ok(IndexStatus {
            symbols: symbols as usize,
            languages: count_by("language")?,
            partial: count_by("shortfall")?,
            ..Default::default()
        })
    }
}

/// Checks the sums of the files that were touched after the last commit. Reading all would cost more than a start may.
fn verify(terms: &tantivy::Index, folder: &Path) -> anyhow::Result<()> {
    let modified = |name: &Path| folder.join(name).metadata().and_then(|metadata| metadata.modified()).ok();
    let committed = modified(Path::new("meta.json"));
    let segments: Vec<_> = terms.searchable_segment_ids()?.iter().map(SegmentId::uuid_string).collect();
    // A file of deletions may be one that a writer has not finished.
    let is_committed = |name: &str| !name.ends_with(".del") && segments.iter().any(|segment| name.starts_with(segment));
    for name in folder.read_dir()?.flatten().map(|entry| PathBuf::from(entry.file_name())) {
        if name.to_str().is_some_and(is_committed) && modified(&name) > committed {
            ensure!(terms.directory().validate_checksum(&name)?, "{} is damaged", name.display());
        }
    }
    Ok(())
}
