//! A tool whose arguments are a Rust type.

use std::sync::Arc;

use futures::FutureExt;
use pairls_llm::ToolSpec;
use pairls_protocol::CallKind;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{arguments, schema};
use crate::{
    engine::{AnyTool, Call, Context, Feature, Offered, Output, Prepared},
    permission::Effect,
};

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
    fn run(&self, arguments: Self::Arguments, call: &Call) -> impl Future<Output = anyhow::Result<Output>> + Send;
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

impl Feature {
    pub fn tool(self, tool: impl Tool) -> Self {
        self.any_tool(tool)
    }
}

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
            parameters: schema::listed::<T::Arguments>(),
            follows: T::FOLLOWS.map(str::to_owned),
        }
    }

    fn accepted(&self) -> Value {
        schema::accepted::<T::Arguments>()
    }

    fn prepare(self: Arc<Self>, given: &Value, context: &Context) -> anyhow::Result<Prepared> {
        let arguments = arguments::read(T::ABOUT.name, given)?;
        Ok(Prepared {
            arguments: given.clone(),
            subject: self.subject(&arguments),
            effects: self.effects(&arguments, context)?,
            run: Box::new(move |call| async move { self.run(arguments, call).await }.boxed()),
        })
    }
}
