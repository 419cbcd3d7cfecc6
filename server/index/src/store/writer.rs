//! Writes to the store. What is not committed leaves no trace.

use std::path::Path;

use rusqlite::{Connection, params};
use tantivy::{
    IndexWriter,
    indexer::{IndexWriterOptions, LogMergePolicy, UserOperation},
};

use super::{Lock, TERMS, connect};
use crate::{catalog::File, entry::Entry, segment::file_term};

const WRITER_MEMORY: usize = 128 * 1024 * 1024;
/// Merging full batches would slow a build, and take little off a query.
const MAX_MERGED_CHUNKS: usize = 20_000;
/// A segment with more of its chunks deleted than this is rewritten.
const MAX_DELETED_SHARE: f32 = 0.3;

pub(crate) struct Writer {
    terms: IndexWriter,
    database: Connection,
    // Last, so that it is dropped last.
    _lock: Lock,
}

impl Writer {
    /// `None` if another process is writing.
    pub(crate) fn open(folder: &Path, threads: usize) -> anyhow::Result<Option<Self>> {
        let Some(lock) = Lock::try_in(folder)? else { return Ok(None) };
        // Taking terms in is about four times as fast as parsing.
        let workers = threads.div_ceil(4);
        let options = IndexWriterOptions::builder().memory_budget_per_thread(WRITER_MEMORY).num_worker_threads(workers);
        let terms = tantivy::Index::open_in_dir(folder.join(TERMS))?
            .writer_with_options(options.num_merge_threads(1).build())?;
        let mut policy = LogMergePolicy::default();
        policy.set_del_docs_ratio_before_merge(MAX_DELETED_SHARE);
        // Otherwise each few saves would rewrite all of a small project.
        policy.set_min_layer_size(500);
        policy.set_max_docs_before_merge(MAX_MERGED_CHUNKS);
        terms.set_merge_policy(Box::new(policy));
        let database = connect(folder)?;
        database.execute_batch("BEGIN")?;
        Ok(Some(Self { terms, database, _lock: lock }))
    }

    pub(crate) fn put(&self, file: &File, entry: &Entry) -> anyhow::Result<()> {
        // As one run of operations, its chunks stay together.
        let chunks = entry.chunks.iter().map(|chunk| UserOperation::Add(chunk.document(file.key, entry.role)));
        self.terms
            .run([UserOperation::Delete(file_term(file.key.id))].into_iter().chain(chunks).collect::<Vec<_>>())?;
        let (database, id) = (&self.database, file.key.id.cast_signed());
        let (version, language) = (file.key.version.cast_signed(), entry.language.map(|language| language.name));
        let row = params![id, version, &*file.path, language, entry.symbol_count as u32, entry.shortfall];
        database.prepare_cached("REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?)")?.execute(row)?;
        database.prepare_cached("REPLACE INTO outlines VALUES (?, ?, ?)")?.execute(params![
            id,
            entry.imports,
            entry.outline.0
        ])?;
        Ok(())
    }

    pub(crate) fn remove(&self, id: u64) -> anyhow::Result<()> {
        self.terms.delete_term(file_term(id));
        for statement in ["DELETE FROM files WHERE id = ?", "DELETE FROM outlines WHERE id = ?"] {
            self.database.prepare_cached(statement)?.execute([id.cast_signed()])?;
        }
        Ok(())
    }

    pub(crate) fn commit(&mut self) -> anyhow::Result<()> {
        self.terms.commit()?;
        Ok(self.database.execute_batch("COMMIT; BEGIN")?)
    }

    pub(crate) fn finish(self) -> anyhow::Result<()> {
        Ok(self.terms.wait_merging_threads()?)
    }
}
