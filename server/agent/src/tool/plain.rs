//! A tool that is found by search, made of two functions.

use std::sync::Arc;

use futures::FutureExt;
use pairls_llm::ToolSpec;
use schemars::JsonSchema;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use super::{arguments, schema};
use crate::{
    engine::{AnyTool, Call, Context, Feature, Offered, Output, Prepared},
    permission::Effect,
};

pub type Effects = anyhow::Result<Vec<Effect>>;

/// The arguments of a tool that takes none.
#[derive(Deserialize, JsonSchema)]
#[schemars(description = "")]
pub struct Nothing {}

/// An `async fn(Arguments, &Call)` that gives an [`Output`] or a text.
pub trait Runner<'a, Arguments>: Fn(Arguments, &'a Call) -> Self::Running + Send + Sync + 'static {
    type Answer: Into<Output>;
    type Running: Future<Output = anyhow::Result<Self::Answer>> + Send + 'a;
}

impl<'a, Arguments, Function, Running, Answer> Runner<'a, Arguments> for Function
where
    Function: Fn(Arguments, &'a Call) -> Running + Send + Sync + 'static,
    Running: Future<Output = anyhow::Result<Answer>> + Send + 'a,
    Answer: Into<Output>,
{
    type Answer = Answer;
    type Running = Running;
}

struct Plain<Arguments, Run> {
    name: &'static str,
    description: &'static str,
    effects: fn(&Arguments, &Context) -> Effects,
    run: Run,
}

impl Feature {
    /// A short way to add what [`super::Tool`] describes. The user is shown a call's arguments as its subject.
    pub fn on_search<Arguments, Run>(
        self,
        (name, description): (&'static str, &'static str),
        run: Run,
        effects: fn(&Arguments, &Context) -> Effects,
    ) -> Self
    where
        Arguments: DeserializeOwned + JsonSchema + Send + Sync + 'static,
        Run: for<'a> Runner<'a, Arguments>,
    {
        self.any_tool(Plain { name, description, effects, run })
    }
}

impl Prepared {
    /// A subject made of the arguments that are words or numbers.
    pub fn subject_of(arguments: &Value) -> String {
        let word = |value: &Value| value.as_str().map(str::to_owned).or(value.as_number().map(ToString::to_string));
        arguments.as_object().into_iter().flatten().filter_map(|(_, value)| word(value)).collect::<Vec<_>>().join(" ")
    }
}

impl<Arguments, Run> AnyTool for Plain<Arguments, Run>
where
    Arguments: DeserializeOwned + JsonSchema + Send + Sync + 'static,
    Run: for<'a> Runner<'a, Arguments>,
{
    fn names(&self) -> Vec<&str> {
        vec![self.name]
    }

    fn offered(&self) -> Offered {
        Offered::OnSearch
    }

    fn spec(&self) -> ToolSpec {
        let (name, description) = (self.name.to_owned(), self.description.to_owned());
        ToolSpec { name, description, parameters: schema::listed::<Arguments>(), follows: None }
    }

    fn accepted(&self) -> Value {
        schema::accepted::<Arguments>()
    }

    fn prepare(self: Arc<Self>, given: &Value, context: &Context) -> anyhow::Result<Prepared> {
        let arguments = arguments::read(self.name, given)?;
        Ok(Prepared {
            subject: Prepared::subject_of(given),
            arguments: given.clone(),
            effects: (self.effects)(&arguments, context)?,
            run: Box::new(move |call| (self.run)(arguments, call).map(|answer| answer.map(Into::into)).boxed()),
        })
    }
}
