//! The next edit: first what the user's own edits show, and else what a model predicts.

mod arguments;
mod change;
mod lesson;
mod models;
mod names;
mod places;
mod repeat;
mod source;
mod target;
#[cfg(test)]
mod tests;

use std::{collections::HashSet, sync::Arc, time::Duration};

pub(crate) use models::format_of;
use pairls_agent::Engine;
use pairls_protocol::completion::{DismissEdit, PredictEdit, Suggestion};
use parking_lot::Mutex;

use self::places::Search;
use crate::{
    cursor::Cursor,
    setup::{Line, Setup, Snooze},
    tally::Tallies,
};

/// For an index that is still being built.
const INDEX_PATIENCE: Duration = Duration::from_secs(2);
const MAX_OTHER_FILES: usize = 200;

/// What an edit replaces, and with what. It stands for that change at any place.
type Gist = (String, String);

#[derive(Default)]
pub(crate) struct Predictions {
    pub(crate) line: Line,
    offered: Mutex<Option<Gist>>,
    dismissed: Mutex<HashSet<Gist>>,
    /// The model's last answer, with the buffer's version and the line that it was asked at.
    predicted: Mutex<Option<(models::Place, Option<Offer>)>>,
}

#[derive(Clone)]
struct Offer {
    suggestion: Suggestion,
    gist: Gist,
    file_bytes: usize,
}

/// It reads the buffer at once, before any later typing.
pub(crate) fn predict(
    engine: Engine,
    PredictEdit { path, offset }: PredictEdit,
) -> impl Future<Output = anyhow::Result<Option<Suggestion>>> {
    let cursor = Cursor::new(engine.workspace(), &path, offset);
    async move { predict_at(engine, Arc::new(cursor?)).await }
}

async fn predict_at(engine: Engine, cursor: Arc<Cursor>) -> anyhow::Result<Option<Suggestion>> {
    let predictions = engine.state::<Predictions>();
    if Snooze::left(&engine).is_some() || engine.workspace().is_private(&cursor.path) {
        return Ok(None);
    }
    Tallies::notice_acceptance(&engine);
    let mut offer = repeated(&engine, &cursor).await?;
    if offer.is_none() {
        let Ok(setup) = Setup::of(&engine).await else { return Ok(None) };
        offer = models::predict(&engine, &setup, &cursor).await?;
    }
    let Some(Offer { suggestion, gist, file_bytes }) =
        offer.filter(|offer| !predictions.dismissed.lock().contains(&offer.gist))
    else {
        return Ok(None);
    };
    *predictions.offered.lock() = Some(gist);
    engine.state::<Tallies>().edits.lock().count_offer(&suggestion, file_bytes);
    Ok(Some(suggestion))
}

async fn repeated(engine: &Engine, cursor: &Arc<Cursor>) -> anyhow::Result<Option<Offer>> {
    let mut changes = change::latest(&engine.workspace().buffers().recent(), &cursor.path);
    changes.retain(|change| !engine.state::<Predictions>().dismissed.lock().contains(&change.gist()));
    if changes.is_empty() {
        return Ok(None);
    }
    let (engine, cursor, runtime) = (engine.clone(), Arc::clone(cursor), tokio::runtime::Handle::current());
    let search = move || {
        let context = std::cell::LazyCell::new(|| runtime.block_on(engine.without_chat()).ok());
        // Without the index, the search stays within the file.
        let look_up = |name: &str, language: &pairls_index::Language| {
            let found = pairls_code::ask_index(context.as_ref()?, INDEX_PATIENCE, |view| {
                let definitions =
                    view.definitions(name, 2)?.into_iter().map(|symbol| engine.workspace().resolve(symbol.path));
                Ok(target::Known {
                    definitions: definitions.collect(),
                    files: view.files_naming(name, language, MAX_OTHER_FILES)?,
                })
            });
            found.inspect_err(|error| tracing::debug!("other files are not searched: {error:#}")).ok()
        };
        Search { workspace: engine.workspace(), look_up: &look_up }.next(&changes, &cursor)
    };
    Ok(tokio::task::spawn_blocking(search).await?)
}

pub(crate) async fn dismiss(engine: Engine, _: DismissEdit) -> anyhow::Result<()> {
    let predictions = engine.state::<Predictions>();
    predictions.dismissed.lock().extend(predictions.offered.lock().take());
    Ok(())
}
