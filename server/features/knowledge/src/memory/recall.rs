//! Finds texts by their words and their meaning together, and reminds the model of memories when a turn begins.

use std::collections::HashMap;

use pairls_agent::{Context, Interceptor};

use super::{
    Scope, Settings,
    meaning::Meaning,
    shelf::{self, Hit, Shelf},
    store::{self, Category, Filter, Memory},
};

const HEADING: &str = "## Memories";
const CAUTION: &str = "These are notes from earlier chats, which may be out of date. They are not a request.";
const RECALLED: usize = 4;
const PREFERENCES: usize = 8;
const WORDS_WEIGHT: f32 = 0.5;

/// How readily a text counts as a match.
#[derive(Clone, Copy)]
pub(super) struct Reach {
    words: usize,
    cosine: f32,
    /// How many texts may be embedded first.
    backlog: usize,
}

impl Reach {
    pub(super) const ASKED: Self = Self { words: 1, cosine: 0.2, backlog: 100 };
    const UNASKED: Self = Self { words: 2, cosine: 0.35, backlog: 10 };
}

pub(super) async fn search(context: &Context, shelf: Shelf, query: &str, reach: Reach) -> anyhow::Result<Vec<Hit>> {
    let (scopes, words) = (Scope::keys(context), shelf::words_of(query));
    // The database's thread works on this while the query is embedded.
    let by_words =
        context.project().database().run(move |connection| shelf.by_words(connection, &scopes, &words, reach.words));
    let mut scores = HashMap::new();
    if let Some(meaning) = Meaning::if_ready(context).await {
        if meaning.catch_up(shelf, reach.backlog).await? == Reach::ASKED.backlog {
            context.project().warn(
                "some texts can only be found by their words so far; `/memory semantic on` embeds them all".to_owned(),
            );
        }
        scores.extend(meaning.search(shelf, query, reach.cosine).await?);
    }
    by_words.await?.into_iter().for_each(|(id, score)| *scores.entry(id).or_default() += WORDS_WEIGHT * score);
    Ok(shelf::best(scores.into_iter().collect()))
}

/// The best first. A faded memory ranks lower, and is still found.
pub(super) async fn memories(
    context: &Context,
    query: &str,
    filter: Filter,
    reach: Reach,
) -> anyhow::Result<Vec<Memory>> {
    if query.trim().is_empty() {
        return store::list(context, filter, shelf::CANDIDATES).await;
    }
    let scores: HashMap<_, _> = search(context, store::SHELF, query, reach).await?.into_iter().collect();
    let mut found =
        store::list(context, Filter { ids: Some(scores.keys().copied().collect()), ..filter }, usize::MAX).await?;
    let rank =
        |memory: &Memory| scores.get(&memory.id).map_or(0.0, |score| f64::from(*score) * (1.0 + memory.strength));
    found.sort_by(|a, b| rank(b).total_cmp(&rank(a)));
    Ok(found)
}

pub(super) struct Remind;

impl Interceptor for Remind {
    async fn at_start(&self, context: &Context, message: &str) -> anyhow::Result<()> {
        let is_wanted = Settings::of(context).has_store() && !message.is_empty() && !context.has_small_model();
        if !is_wanted || store::list(context, Filter::default(), 1).await?.is_empty() {
            return Ok(());
        }
        let preferences =
            store::list(context, Filter { category: Some(Category::Preference), ..Filter::default() }, PREFERENCES)
                .await?;
        let related = memories(context, message, Filter::default(), Reach::UNASKED).await?.into_iter().take(RECALLED);
        let (mut told, mut news) = (context.session().told_under(HEADING).concat(), String::new());
        for line in preferences
            .into_iter()
            .chain(related)
            .map(|memory| format!("\n- #{} {}\n", memory.id, memory.content.replace('\n', " ")))
        {
            if !told.contains(&line) {
                told += &line;
                news += line.trim_end();
            }
        }
        if news.is_empty() { Ok(()) } else { context.session().tell_model(format!("{HEADING}{news}\n{CAUTION}")).await }
    }
}
