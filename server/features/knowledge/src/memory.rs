//! What outlasts a chat: blocks of Markdown, a store of short memories, and the earlier chats themselves.

mod blocks;
mod chats;
mod command;
mod learning;
mod meaning;
mod recall;
mod shelf;
mod store;
mod tools;

use anyhow::ensure;
use pairls_agent::{Context, Effect, Feature, Memories};
use pairls_config::{Setting, Untrusted};
use schemars::JsonSchema;
use serde::Deserialize;

pub(crate) fn feature() -> Feature {
    let feature = Feature::default().setting::<Settings>().migrations(store::MIGRATIONS).migrations(chats::MIGRATIONS);
    let feature = feature.tool(blocks::Read).tool(blocks::Write).tool(blocks::Replace).tool(blocks::Migrate);
    let feature = feature.tool(tools::Store).tool(tools::Recall).tool(tools::Search).tool(tools::Forget);
    feature
        .tool(chats::SearchThis)
        .tool(chats::SearchOthers)
        .prompt_section(blocks::for_the_prompt)
        .interceptor(recall::Remind)
        .interceptor(learning::Extract)
        .command(command::MemoryCommand)
}

/// What the agent keeps from one chat to the next.
#[derive(Deserialize, JsonSchema)]
#[serde(default)]
struct Settings {
    enabled: bool,
    /// The store of short memories: on by default.
    structured: Switch,
    semantic: Semantic,
    /// Having a model pick what to remember after each turn, and summarise what has faded: off by default.
    extraction: Switch,
    /// How many days it takes a memory that nobody uses to lose half its strength. 0 means never.
    half_life_days: u32,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Switch {
    enabled: Option<bool>,
}

/// Search by meaning.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Semantic {
    /// Turning it on downloads all-MiniLM-L6-v2, which is 91 MB.
    enabled: bool,
    /// A folder with a BERT model to use instead: `config.json`, `tokenizer.json` and `model.safetensors`.
    model: Option<String>,
    /// Ignored, since the model decides.
    #[allow(dead_code, reason = "other agents' settings have it")]
    dimensions: Option<u32>,
}

impl Default for Settings {
    fn default() -> Self {
        let (structured, semantic, extraction) = Default::default();
        Self { enabled: true, structured, semantic, extraction, half_life_days: 90 }
    }
}

impl Setting for Settings {
    const KEY: &str = "memory";
    const UNTRUSTED: Untrusted = Untrusted::Nothing;
}

impl Settings {
    fn of(context: &Context) -> Self {
        context.config().get()
    }

    fn has_store(&self) -> bool {
        self.enabled && self.structured.enabled != Some(false)
    }
}

fn ensure_store(context: &Context) -> anyhow::Result<()> {
    ensure!(Settings::of(context).has_store(), "the user has turned this memory off");
    Ok(())
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Scope {
    #[default]
    Project,
    #[serde(alias = "user")]
    Global,
}

impl Scope {
    fn name(self) -> &'static str {
        if self == Self::Project { "project" } else { "global" }
    }

    fn effect(self) -> Effect {
        Effect::Remember(if self == Self::Project { Memories::Project } else { Memories::Global })
    }

    /// One word, so that the full-text index can filter by it.
    fn key(self, context: &Context) -> String {
        match self {
            Self::Project => format!("p{}0", &blake3::hash(context.project().key().as_bytes()).to_hex()[..14]),
            Self::Global => "global".to_owned(),
        }
    }

    fn keys(context: &Context) -> [String; 2] {
        [Self::Project, Self::Global].map(|scope| scope.key(context))
    }
}
