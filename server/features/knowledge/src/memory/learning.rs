//! What a model does for the store: it picks what a turn has taught, and summarises memories that have faded.

use std::time::Duration;

use pairls_agent::{Action, Context, Interceptor};
use pairls_protocol::{Event, Level};

use super::{
    Scope, Settings, chats,
    recall::{self, Reach},
    store::{self, Category, Filter, NewMemory},
};

const PATIENCE: Duration = Duration::from_secs(30);
const MAX_EXTRACTED: usize = 5;
const KNOWN_SHOWN: usize = 10;
/// Of each message, and of the end of the turn.
const MESSAGE_BYTES: usize = 2_000;
const TURN_BYTES: usize = 24_000;
const FADED: f64 = 0.2;
const SUMMARISED_AT_ONCE: usize = 20;

pub(super) struct Extract;

impl Interceptor for Extract {
    async fn at_end(&self, context: &Context) -> anyhow::Result<Option<String>> {
        let settings = Settings::of(context);
        let is_denied = context.policy().judge(&Scope::Project.effect()).action == Action::Deny;
        if settings.has_store() && settings.extraction.enabled == Some(true) && !is_denied {
            let learning = async { extract(context).await.and(compact(context, SUMMARISED_AT_ONCE).await) };
            if let Err(error) = tokio::time::timeout(PATIENCE, learning).await.map_err(anyhow::Error::from).flatten() {
                context
                    .session()
                    .notify(Level::Warning, format!("memory could not learn from this turn: {error:#}"))
                    .await?;
            }
        }
        Ok(None)
    }
}

/// Of the tools' output, only failures are read: the rest is long, and others wrote it.
async fn last_turn(context: &Context) -> anyhow::Result<String> {
    let (session, mut text) = (context.session(), String::new());
    let start = session.turns().last().map_or(0, |turn| turn.number.saturating_sub(1));
    let (mut subscription, end) = (session.subscribe(start), session.last_number().await);
    while let Some(events) = subscription.next_up_to(end).await? {
        for event in events.iter().map(|numbered| &numbered.event) {
            let said = match event {
                Event::ToolRequested { title, .. } => Some(("call", title.as_str())),
                Event::ToolExecuted { is_error: false, .. } => None,
                _ => chats::speech(event),
            };
            text.extend(
                said.map(|(role, said)| format!("{role}: {}\n", &said[..said.floor_char_boundary(MESSAGE_BYTES)])),
            );
        }
    }
    Ok(text.split_off(text.ceil_char_boundary(text.len().saturating_sub(TURN_BYTES))))
}

async fn extract(context: &Context) -> anyhow::Result<()> {
    let turn = last_turn(context).await?;
    let known = recall::memories(context, &turn, Filter::default(), Reach::ASKED).await?;
    let known: String = known.iter().take(KNOWN_SHOWN).map(|memory| format!("{}\n", memory.content)).collect();
    let instructions = include_str!("../../../../../assets/prompts/extraction.md");
    let answer = context.query(instructions, &format!("<known>\n{known}</known>\n<turn>\n{turn}</turn>")).await?;
    let source = format!("extraction, in chat {}", context.session().id());
    for memory in objects_in(&answer).take(MAX_EXTRACTED) {
        let content = memory.content.clone();
        // One that is refused, such as a secret, is dropped unseen.
        if let Ok(id) =
            store::add(context, NewMemory { scope: Scope::Project, links: Vec::new(), ..memory }, &source, Vec::new())
                .await
        {
            context.session().notify(Level::Info, format!("Remembered as #{id}: {content}")).await?;
        }
    }
    Ok(())
}

/// Wherever they stand: a line each, in a list, or in a block of code.
fn objects_in(answer: &str) -> impl Iterator<Item = NewMemory> {
    answer
        .match_indices('{')
        .filter_map(|(at, _)| serde_json::Deserializer::from_str(&answer[at..]).into_iter().next()?.ok())
}

/// Summarises the oldest of the project's faded memories, if there are at least `least`. Returns how many.
pub(super) async fn compact(context: &Context, least: usize) -> anyhow::Result<usize> {
    let idle = Filter {
        scope: Some(Scope::Project),
        unused_for_days: Some(Settings::of(context).half_life_days.max(1)),
        ..Filter::default()
    };
    let idle = store::list(context, idle, usize::MAX).await?.into_iter().rev();
    let faded: Vec<_> =
        idle.filter(|memory| memory.strength < FADED && !memory.lasts).take(SUMMARISED_AT_ONCE).collect();
    if faded.len() < least {
        return Ok(0);
    }
    let notes: String = faded.iter().map(|memory| format!("{}: {}\n", memory.date, memory.content)).collect();
    let content = context.query(include_str!("../../../../../assets/prompts/faded.md"), &notes).await?;
    let summary = NewMemory { content, category: Category::Summary, ..NewMemory::default() };
    store::add(context, summary, "a summary of faded memories", faded.iter().map(|memory| memory.id).collect()).await?;
    Ok(faded.len())
}
