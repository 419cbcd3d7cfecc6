//! What a tool is.

mod arguments;
mod plain;

use std::{collections::BTreeMap, sync::Arc};

use anyhow::anyhow;
use arguments::{mended, parameters};
use async_trait::async_trait;
use futures::{FutureExt, future::BoxFuture};
use pairls_llm::{Image, Model, ToolSpec};
use pairls_protocol::{CallKind, Diff};
pub use plain::{Effects, Nothing, Runner};
use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{Call, Context, Effect, record::Record};

#[async_trait]
pub trait Tool: Send + Sync + 'static {
    /// The doc comments on its fields are what the model reads.
    type Arguments: DeserializeOwned + JsonSchema + Send + Sync;

    const ABOUT: About;

    /// A tool that a small model is made to use before this one.
    const FOLLOWS: Option<&str> = None;

    /// How clients show it, where its effects do not tell.
    const KIND: Option<CallKind> = None;

    /// All that the call may do. Permissions judge this and nothing else.
    fn effects(&self, arguments: &Self::Arguments, context: &Context) -> anyhow::Result<Vec<Effect>>;

    /// What the call is about, in a few words for the user.
    fn subject(&self, arguments: &Self::Arguments) -> String;

    /// Runs on a thread of its own, so it may block. An error goes to the model, and the turn goes on.
    async fn run(&self, arguments: Self::Arguments, call: &Call) -> anyhow::Result<Output>;
}

#[derive(Debug, Clone, Copy)]
pub struct About {
    pub name: &'static str,
    /// Other names that a model may call it by.
    pub aliases: &'static [&'static str],
    /// Small models get the first sentence alone.
    pub description: &'static str,
    pub offered: Offered,
}

/// Which models have a tool in their prompt. Any tool can be searched for, and called by name.
#[derive(Debug, Clone, Copy)]
pub enum Offered {
    Always,
    UnlessSmall,
    To(fn(&Model) -> bool),
    /// Unless an agent's list names it.
    OnSearch,
    /// For a tool whose schema a provider might refuse.
    Never,
}

impl Offered {
    pub(crate) fn includes(self, model: &Model) -> bool {
        match self {
            Self::Always => true,
            Self::UnlessSmall => !model.is_small,
            Self::To(suits) => suits(model),
            Self::OnSearch | Self::Never => false,
        }
    }
}

/// `false` keeps a tool from the model, by its name, a group such as `masterfetch`, or the start of some names, such as `todo`.
#[derive(Debug, Default, serde::Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct ToolVisibility(BTreeMap<String, bool>);

impl pairls_config::Setting for ToolVisibility {
    const KEY: &str = "tool_visibility";
    const UNTRUSTED: pairls_config::Untrusted = pairls_config::Untrusted::Nothing;
}

impl ToolVisibility {
    /// The narrowest entry decides.
    pub fn shows(&self, tool: &str, group: &str) -> bool {
        let names = [tool, tool.split_once('_').map_or(tool, |(start, _)| start), group];
        names.iter().find_map(|name| self.0.get(*name)).copied().unwrap_or(true)
    }
}

/// What the model is told.
#[derive(Debug, Clone, Default)]
pub struct Output {
    pub text: String,
    pub is_error: bool,
    pub images: Vec<Image>,
    /// Whether processes that the call started are still running, and may go on changing files.
    pub leaves_jobs: bool,
    pub(crate) diffs: Vec<Diff>,
    pub(crate) notes: BTreeMap<String, Value>,
    /// Logged with the result, all or none.
    pub(crate) records: Vec<Record>,
}

impl Output {
    pub fn error(text: impl Into<String>) -> Self {
        Self { is_error: true, ..Self::from(text.into()) }
    }

    /// Stores a fact with this result, for later calls to read with [`crate::Session::note`].
    pub fn noting(mut self, key: String, note: impl Serialize) -> Self {
        self.notes.insert(key, serde_json::to_value(note).unwrap_or_default());
        self
    }

    /// Ends the turn with this as the model's answer, unless another call of the same reply fails.
    pub fn concluding(mut self, answer: String) -> Self {
        self.records.push(Record::Concluded(answer));
        self
    }

    /// Adds a line at the end.
    pub fn remark(&mut self, remark: &str) {
        if !self.text.is_empty() && !self.text.ends_with('\n') {
            self.text.push('\n');
        }
        self.text.push_str(remark);
    }
}

impl From<String> for Output {
    fn from(text: String) -> Self {
        Self { text, ..Self::default() }
    }
}

/// A [`Tool`] with its types erased. A tool that is only known at run time implements this directly.
pub trait AnyTool: Send + Sync {
    fn names(&self) -> Vec<&str>;
    fn offered(&self) -> Offered;
    fn spec(&self) -> ToolSpec;
    fn kind(&self) -> Option<CallKind> {
        None
    }
    fn prepare(self: Arc<Self>, arguments: &Value, context: &Context) -> anyhow::Result<Prepared>;
}

/// A call whose arguments make sense.
pub struct Prepared {
    pub subject: String,
    pub arguments: Value,
    pub effects: Vec<Effect>,
    pub run: Run,
}

type Run = Box<dyn for<'a> FnOnce(&'a Call) -> BoxFuture<'a, anyhow::Result<Output>> + Send + Sync>;

impl<T: Tool> AnyTool for T {
    fn names(&self) -> Vec<&str> {
        [&[T::ABOUT.name], T::ABOUT.aliases].concat()
    }

    fn offered(&self) -> Offered {
        T::ABOUT.offered
    }

    fn kind(&self) -> Option<CallKind> {
        T::KIND
    }

    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: T::ABOUT.name.to_owned(),
            description: T::ABOUT.description.to_owned(),
            parameters: parameters::<T::Arguments>(),
            follows: T::FOLLOWS.map(str::to_owned),
        }
    }

    fn prepare(self: Arc<Self>, arguments: &Value, context: &Context) -> anyhow::Result<Prepared> {
        let mended = mended::<T::Arguments>(arguments);
        let arguments = serde_path_to_error::deserialize(&mended)
            .map_err(|error| anyhow!("wrong arguments for {}: {error}", T::ABOUT.name))?;
        Ok(Prepared {
            arguments: mended,
            subject: self.subject(&arguments),
            effects: self.effects(&arguments, context)?,
            run: Box::new(move |call| async move { self.run(arguments, call).await }.boxed()),
        })
    }
}
