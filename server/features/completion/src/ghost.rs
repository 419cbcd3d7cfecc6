//! Ghost text: what the user would type at the cursor.

mod brackets;
mod cache;
mod cleaning;
mod formats;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::anyhow;
pub(crate) use formats::{Question, choose_format, is_trained_to_fill};
use pairls_agent::Engine;
use pairls_llm::Model;
use pairls_protocol::completion::{CompleteCode, Suggestion};

use self::cache::Cache;
use crate::{
    background::Background,
    cursor::{Around, Cursor, is_word},
    masking,
    setup::{Line, Sending, Setup, Snooze},
    syntax,
    tally::Tallies,
};

/// While the user types faster than the model answers, it is asked only once they slow down.
const TYPING_PAUSE: Duration = Duration::from_millis(80);
/// A model may have to be loaded first.
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(crate) struct Ghost {
    pub(crate) line: Line,
    pub(crate) cache: Cache,
}

/// It reads the buffer and cancels the last request at once, since tasks start in any order.
pub(crate) fn complete(
    engine: Engine,
    CompleteCode { path, offset, is_invoked }: CompleteCode,
) -> impl Future<Output = anyhow::Result<Option<Suggestion>>> {
    let (is_typing_fast, superseded) = engine.state::<Ghost>().line.take_over();
    let cursor = Cursor::new(engine.workspace(), &path, offset);
    async move {
        let answer = superseded.run_until_cancelled(suggest(&engine, cursor?, is_invoked, is_typing_fast)).await;
        superseded.cancel();
        answer.unwrap_or(Ok(None))
    }
}

async fn suggest(
    engine: &Engine,
    cursor: Cursor,
    is_invoked: bool,
    is_typing_fast: bool,
) -> anyhow::Result<Option<Suggestion>> {
    let ghost = engine.state::<Ghost>();
    let Ok(setup) = Setup::of(engine).await else { return Ok(None) };
    let Some((sending, model)) =
        setup.sending.as_ref().and_then(|sending| Some((sending, sending.for_ghost_text.as_ref()?)))
    else {
        return Ok(None);
    };
    let around = cursor.around();
    if Snooze::left(engine).is_some() && !is_invoked {
        return Ok(None);
    } else if let Some(known) = ghost.cache.find(&cursor, &around).filter(|known| !is_invoked || known.is_some()) {
        return Ok(known.and_then(|line| fitted(&cursor, &around, &line)));
    }
    let keeps_quiet = setup.settings.manual || around.rest_of_line().contains(is_word) || ghost.line.is_resting();
    if (keeps_quiet && !is_invoked) || !sending.may_send(&cursor.path) {
        return Ok(None);
    }
    if is_typing_fast && !is_invoked {
        tokio::time::sleep(TYPING_PAUSE).await;
    }
    let asked = match model {
        Ok(model) => ask(engine, &setup, sending, model, &cursor, &around).await,
        Err(reason) => Err(anyhow!(reason.clone())),
    };
    let Some(line) = ghost.line.settle(engine, "suggestions", asked)? else { return Ok(None) };
    let suggestion = line.as_ref().and_then(|line| fitted(&cursor, &around, line));
    ghost.cache.add(&cursor, &around, line);
    suggestion
        .iter()
        .for_each(|offer| engine.state::<Tallies>().ghost_text.lock().count_offer(offer, cursor.text.len_bytes()));
    Ok(suggestion)
}

/// Returns what should stand from the cursor to the end of its line.
async fn ask(
    engine: &Engine,
    setup: &Setup,
    sending: &Sending,
    model: &Arc<Model>,
    cursor: &Cursor,
    around: &Around,
) -> anyhow::Result<Option<String>> {
    let (background, tallies) = (Background::latest(engine), engine.state::<Tallies>());
    let mut files = background.excerpts(sending);
    files.extend(
        Some(background.edits(sending))
            .filter(|edits| !edits.is_empty())
            .map(|edits| ("recent_edits.diff".to_owned(), edits)),
    );
    // Masked as one text, since the cursor may stand within a secret. Nothing is asked there.
    let masked = sending.masked(&[&*around.before, &around.after].concat());
    let [before, after] = [&around.before, &around.after].map(|text| sending.masked(text));
    if masked != [&*before, &after].concat() {
        return Ok(None);
    }
    let question = Question { name: engine.workspace().show(&cursor.path), files, around: Around { before, after } };
    let (format, started) = (setup.settings.format.unwrap_or_else(|| choose_format(model)), Instant::now());
    tallies.ghost_text.lock().requests += 1;
    let asking = question.put_to(&sending.models, model, format, |reply| cleaning::is_enough(reply, around));
    let reply = tokio::time::timeout(PATIENCE, asking)
        .await
        .map_err(|_| anyhow!("{} did not answer in a minute", model.name()))??;
    tallies.ghost_text.lock().count_answer(model, reply.usage, started.elapsed());
    let language = syntax::language_of(&cursor.path, &around.before);
    let line = cleaning::clean(&reply.text, reply.is_cut, around, language);
    Ok(line.filter(|line| !masking::adds_mask(around.rest_of_line(), line)))
}

/// The least that turns the rest of the cursor's line into `line`.
fn fitted(cursor: &Cursor, around: &Around, line: &str) -> Option<Suggestion> {
    let rest = around.rest_of_line();
    let (replaced, text) = match line.strip_suffix(rest) {
        Some(inserted) => (0, inserted),
        None => (cleaning::holds(line, rest).then_some(rest.len())?, line),
    };
    (!text.trim().is_empty()).then(|| cursor.suggest(cursor.offset..cursor.offset + replaced, text))
}
