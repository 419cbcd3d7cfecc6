//! The tools of the store of memories.

use anyhow::ensure;
use pairls_agent::{About, Call, Context, Effect, Memories, Offered, Output, Tool};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    Scope, Settings, blocks, ensure_store, meaning,
    recall::{self, Reach},
    store::{self, Category, Filter, NewMemory},
};

const USUAL_RESULTS: usize = 8;
const LINKED_RESULTS: usize = 3;

pub(super) struct Store;

impl Tool for Store {
    type Arguments = NewMemory;

    const ABOUT: About = About {
        name: "memory_store",
        aliases: &["remember"],
        description: "Remember a fact, a preference, a fix or a decision for later chats. Never a secret.",
        offered: Offered::OnSearch,
    };

    fn effects(&self, memory: &NewMemory, context: &Context) -> anyhow::Result<Vec<Effect>> {
        ensure_store(context).map(|()| vec![memory.scope.effect()])
    }

    fn subject(&self, memory: &NewMemory) -> String {
        memory.content.clone()
    }

    async fn run(&self, memory: NewMemory, call: &Call) -> anyhow::Result<Output> {
        let id =
            store::add(call, memory, &format!("the agent, in chat {}", call.session().chat().id()), Vec::new()).await?;
        Ok(format!("It is stored as #{id}.").into())
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Query {
    /// Any words. Without them, the latest memories.
    #[serde(default)]
    query: String,
    category: Option<Category>,
    #[serde(default)]
    tags: Vec<String>,
    limit: Option<usize>,
}

/// The user's setting is their consent to the download.
pub(super) async fn fetch_model(call: &Call) {
    let model = meaning::model(call);
    if Settings::of(call).semantic.enabled
        && let Some(Err(error)) =
            call.cancel().run_until_cancelled(meaning::download(&model, |text| call.show_output(text))).await
    {
        call.project().warn(format!("{error:#}"));
    }
}

impl Query {
    async fn answer(self, call: &Call) -> anyhow::Result<Output> {
        fetch_model(call).await;
        let filter = Filter { category: self.category, tags: self.tags, ..Filter::default() };
        let mut found = recall::memories(call, &self.query, filter, Reach::ASKED).await?;
        found.truncate(self.limit.unwrap_or(USUAL_RESULTS).max(1));
        let Some(best) = found.first() else { return Ok("No memory matches.".to_owned().into()) };
        store::strengthen(call, &found[..found.len().min(LINKED_RESULTS)]).await?;
        let mut output = Output::default();
        found.iter().for_each(|memory| output.remark(&memory.to_string()));
        let linked =
            store::list(call, Filter { linked_to: Some(best.id), ..Filter::default() }, found.len() + LINKED_RESULTS)
                .await?;
        for memory in
            linked.iter().filter(|linked| found.iter().all(|shown| shown.id != linked.id)).take(LINKED_RESULTS)
        {
            output.remark(&format!("Linked to #{}: {memory}", best.id));
        }
        Ok(output)
    }
}

pub(super) struct Recall;

impl Tool for Recall {
    type Arguments = Query;

    const ABOUT: About = About {
        name: "memory_recall",
        aliases: &[],
        description: "Search the memories that earlier chats stored, or read the journal of decisions.",
        offered: Offered::OnSearch,
    };

    fn effects(&self, _: &Query, context: &Context) -> anyhow::Result<Vec<Effect>> {
        ensure_store(context).map(|()| Vec::new())
    }

    fn subject(&self, query: &Query) -> String {
        query.query.clone()
    }

    async fn run(&self, query: Query, call: &Call) -> anyhow::Result<Output> {
        query.answer(call).await
    }
}

pub(super) struct Search;

impl Tool for Search {
    type Arguments = Query;

    const ABOUT: About = About {
        name: "memory_search",
        aliases: &[],
        description: "Search the stored memories and the memory blocks together.",
        offered: Offered::OnSearch,
    };

    fn effects(&self, _: &Query, context: &Context) -> anyhow::Result<Vec<Effect>> {
        blocks::ensure_on(context).map(|()| Vec::new())
    }

    fn subject(&self, query: &Query) -> String {
        query.query.clone()
    }

    async fn run(&self, query: Query, call: &Call) -> anyhow::Result<Output> {
        let lines = blocks::matching_lines(call, &query.query);
        let mut output = if Settings::of(call).has_store() { query.answer(call).await? } else { Output::default() };
        lines.iter().take(USUAL_RESULTS).for_each(|line| output.remark(line));
        Ok(output)
    }
}

pub(super) struct Forget;

/// All that is given must match.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Which {
    id: Option<i64>,
    category: Option<Category>,
    #[serde(default)]
    tags: Vec<String>,
    /// Not used for this long.
    older_than_days: Option<u32>,
    #[serde(default)]
    scope: Scope,
}

impl Tool for Forget {
    type Arguments = Which;

    const ABOUT: About = About {
        name: "memory_forget",
        aliases: &[],
        description: "Delete a memory that is wrong or out of date, or all that match a filter.",
        offered: Offered::OnSearch,
    };

    fn effects(&self, which: &Which, context: &Context) -> anyhow::Result<Vec<Effect>> {
        let is_narrowed = which.category.is_some() || !which.tags.is_empty() || which.older_than_days.is_some();
        ensure!(which.id.is_some() || is_narrowed, "give an `id`, or a filter");
        // What a filter deletes cannot be seen beforehand, or undone.
        let bulk = which.id.is_none().then_some(Effect::Remember(Memories::Matching));
        ensure_store(context).map(|()| [which.scope.effect()].into_iter().chain(bulk).collect())
    }

    fn subject(&self, Which { id, category, tags, older_than_days, .. }: &Which) -> String {
        let age = older_than_days.map(|days| format!("unused for {days} days"));
        let parts = [id.map(|id| format!("#{id}")), category.map(|category| format!("{category:?}")), age];
        parts.into_iter().flatten().chain(tags.clone()).collect::<Vec<_>>().join(", ")
    }

    async fn run(
        &self,
        Which { id, category, tags, older_than_days, scope }: Which,
        call: &Call,
    ) -> anyhow::Result<Output> {
        let filter = Filter {
            ids: id.map(|id| vec![id]),
            category,
            tags,
            unused_for_days: older_than_days,
            scope: Some(scope),
            ..Filter::default()
        };
        let count = store::forget(call, filter).await?;
        ensure!(count > 0, "no {} memory matches", scope.name());
        Ok(format!("{count} forgotten.").into())
    }
}
