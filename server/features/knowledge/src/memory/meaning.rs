//! Search by meaning. A text is embedded at the first search after it is stored, and the vectors are scanned in memory.

use std::{collections::HashMap, path::PathBuf, sync::Arc};

use anyhow::Context as _;
use pairls_agent::Context;
use pairls_inference::{Embedder, dot};
use pairls_llm::{EmbeddingModel, Progress};
use pairls_store::rusqlite::{self, Connection};
use parking_lot::Mutex;
use tokio::task::spawn_blocking;

use super::{
    Scope, Settings,
    shelf::{self, Hit, Shelf},
};

#[derive(Default)]
struct Loaded(tokio::sync::Mutex<Option<(PathBuf, Arc<Embedder>)>>);

/// For each shelf and model: this project's vectors and the global ones.
#[derive(Default)]
struct Scanned(Mutex<HashMap<(Shelf, i64), Vectors>>);

#[derive(Default)]
struct Vectors {
    /// Of the last row that has been read, whoever's it was.
    last_id: i64,
    /// Each one's row, and its length.
    rows: Vec<(i64, f32)>,
    components: Vec<i8>,
}

pub(super) fn model(context: &Context) -> EmbeddingModel {
    EmbeddingModel::new(context.project().locations(), Settings::of(context).semantic.model.as_deref())
}

/// `show` gets each step of the progress bar.
pub(super) async fn download<Shown: Future>(
    model: &EmbeddingModel,
    show: impl Fn(String) -> Shown,
) -> anyhow::Result<()> {
    let (sender, mut receiver) = tokio::sync::mpsc::unbounded_channel();
    let fetching = async move { model.download(&mut move |progress| drop(sender.send(progress))).await };
    let showing = async {
        while let Some(Progress::Waiting(text) | Progress::Warning(text)) = receiver.recv().await {
            show(text + "\n").await;
        }
    };
    Ok(tokio::join!(fetching, showing).0?)
}

#[derive(Clone)]
pub(super) struct Meaning {
    context: Context,
    embedder: Arc<Embedder>,
    /// What the database knows the model by. Never 0.
    model: i64,
}

impl Meaning {
    /// `None` while it is off or not downloaded, or if it fails, of which the user is told. Words still find things.
    pub(super) async fn if_ready(context: &Context) -> Option<Self> {
        let model = Settings::of(context).semantic.enabled.then(|| model(context))?;
        let loaded = if model.needs_download() {
            Err(anyhow::anyhow!("its model has not been downloaded; `/memory semantic on` does that"))
        } else {
            Self::load(context, model).await
        };
        loaded.map_err(|error| context.project().warn(format!("memory cannot search by meaning: {error:#}"))).ok()
    }

    pub(super) async fn load(context: &Context, EmbeddingModel { folder, .. }: EmbeddingModel) -> anyhow::Result<Self> {
        let loaded = context.project().state::<Loaded>();
        let mut loaded = loaded.0.lock().await;
        let embedder = match loaded.as_ref().filter(|(from, _)| *from == folder) {
            Some((_, embedder)) => Arc::clone(embedder),
            None => {
                let source = folder.clone();
                let embedder = spawn_blocking(move || Embedder::load(&source)).await?;
                let embedder = embedder.with_context(|| format!("cannot load the model in {}", folder.display()))?;
                Arc::clone(&loaded.insert((folder.clone(), Arc::new(embedder))).1)
            }
        };
        let name = blake3::hash(folder.as_os_str().as_encoded_bytes());
        let model = name.as_bytes()[..6].iter().fold(1, |number, &byte| number << 8 | i64::from(byte));
        Ok(Self { context: context.clone(), embedder, model })
    }

    async fn embed(&self, text: String) -> anyhow::Result<Vec<i8>> {
        let embedder = Arc::clone(&self.embedder);
        let vector = spawn_blocking(move || embedder.embed(&text)).await??;
        let largest = vector.iter().fold(f32::MIN_POSITIVE, |largest, component| largest.max(component.abs()));
        Ok(vector.iter().map(|component| (component / largest * 127.0).round() as i8).collect())
    }

    /// Embeds up to `limit` of the texts that lack a vector, and returns how many it did.
    pub(super) async fn catch_up(&self, Shelf(table): Shelf, limit: usize) -> anyhow::Result<usize> {
        let (store, [project, global], model) =
            (self.context.project().database(), Scope::keys(&self.context), self.model);
        // Two ranges of the index, where `!=` would read all of it.
        let side = |than| format!("SELECT id, content FROM {table} WHERE scope IN (?1, ?2) AND embedded_by {than} ?3");
        let sql = format!("{} UNION ALL {} LIMIT {limit}", side("<"), side(">"));
        let lacking = move |connection: &mut Connection| {
            connection.prepare_cached(&sql)?.query_map((project, global, model), |row| row.try_into())?.collect()
        };
        let texts: Vec<(i64, String)> = store.run(lacking).await?;
        for (id, text) in texts.iter().cloned().take_while(|_| !self.context.cancel().is_cancelled()) {
            let vector: Vec<_> = self.embed(text.clone()).await?.into_iter().map(i8::cast_unsigned).collect();
            let save = move |connection: &mut Connection| {
                // It may have been corrected or forgotten meanwhile.
                let (transaction, same) = (connection.transaction()?, "WHERE id = ?1 AND content = ?2");
                transaction.execute(&format!("UPDATE {table} SET embedded_by = ?3 {same}"), (id, &text, model))?;
                let insert = format!(
                    "INSERT OR REPLACE INTO {table}_vectors SELECT NULL, id, scope, ?3, ?4 FROM {table} {same}"
                );
                transaction.execute(&insert, (id, &text, model, vector))?;
                transaction.commit()
            };
            store.run(save).await?;
        }
        Ok(texts.len())
    }

    /// The texts whose cosine with the query is at least `least`.
    pub(super) async fn search(&self, shelf: Shelf, query: &str, least: f32) -> anyhow::Result<Vec<Hit>> {
        let (query, scopes, model) = (self.embed(query.to_owned()).await?, Scope::keys(&self.context), self.model);
        let scanned = self.context.project().state::<Scanned>();
        let search = move |connection: &mut Connection| {
            let mut scanned = scanned.0.lock();
            let vectors = scanned.entry((shelf, model)).or_default();
            vectors.read_new(connection, shelf, (&scopes, model), query.len())?;
            vectors.nearest(connection, shelf, &query, least)
        };
        self.context.project().database().run(search).await
    }
}

impl Vectors {
    fn read_new(
        &mut self,
        connection: &Connection,
        Shelf(table): Shelf,
        (scopes, model): (&[String; 2], i64),
        width: usize,
    ) -> rusqlite::Result<()> {
        let sql = format!(
            "SELECT id, vector, scope IN (?2, ?3) AND model = ?4 FROM {table}_vectors WHERE id > ?1 ORDER BY id"
        );
        let mut statement = connection.prepare_cached(&sql)?;
        let mut rows = statement.query((self.last_id, &scopes[0], &scopes[1], model))?;
        while let Some(row) = rows.next()? {
            self.last_id = row.get(0)?;
            let (bytes, start) = (row.get_ref(1)?.as_blob().unwrap_or_default(), self.components.len());
            if row.get(2)? && bytes.len() == width {
                self.components.extend(bytes.iter().map(|byte| byte.cast_signed()));
                self.rows.push((self.last_id, length(&self.components[start..])));
            }
        }
        Ok(())
    }

    fn nearest(
        &mut self,
        connection: &Connection,
        Shelf(table): Shelf,
        query: &[i8],
        least: f32,
    ) -> rusqlite::Result<Vec<Hit>> {
        let own_length = length(query);
        let cosines = self.rows.iter().zip(self.components.chunks_exact(query.len().max(1)));
        let cosines = cosines.map(|((_, length), vector)| dot(query, vector) as f32 / (length * own_length));
        let mut near: Vec<_> = cosines.enumerate().filter(|(_, cosine)| *cosine >= least).collect();
        near.sort_unstable_by(|a, b| b.1.total_cmp(&a.1));
        let (mut owner, mut hits) =
            (connection.prepare_cached(&format!("SELECT owner FROM {table}_vectors WHERE id = ?1"))?, Vec::new());
        for (index, cosine) in near {
            match owner.query([self.rows[index].0])?.next()? {
                Some(row) => hits.push((row.get(0)?, cosine)),
                // It has been deleted, and now matches nothing.
                None => self.rows[index].1 = f32::NAN,
            }
            if hits.len() == shelf::CANDIDATES {
                break;
            }
        }
        Ok(hits)
    }
}

fn length(vector: &[i8]) -> f32 {
    (dot(vector, vector) as f32).sqrt()
}
