//! The seam between the engine and everything built on it.

use std::sync::Arc;

use async_trait::async_trait;
use futures::{FutureExt, future::BoxFuture};
use pairls_config::{Importer, Section, Setting};
use pairls_protocol::{
    ErrorKind, Request,
    operations::Check,
    request::{Named, Screen, Sent},
};
use pairls_store::Migrations;
use serde_json::Value;
use tokio_util::task::AbortOnDropHandle;

use crate::engine::{AnyInterceptor, AnyTool, Context, Engine, Interceptor, Observer, ToolSource, UserContext};

/// All that one capability adds to pairls. The engine is built from a list of these.
#[derive(Default)]
pub struct Feature {
    pub(crate) tools: Vec<Arc<dyn AnyTool>>,
    pub(crate) commands: Vec<Box<dyn AnyCommand>>,
    pub(crate) tool_sources: Vec<Box<dyn ToolSource>>,
    pub(crate) command_sources: Vec<Box<dyn CommandSource>>,
    pub(crate) importers: Vec<Importer>,
    pub(crate) variables: Vec<Variable>,
    pub(crate) prompt_sections: Vec<PromptSection>,
    pub(crate) briefings: Vec<Remark>,
    pub(crate) restatements: Vec<Remark>,
    pub(crate) attachers: Vec<Attacher>,
    pub(crate) topics: Vec<Topic>,
    pub(crate) settings: Vec<Section>,
    pub(crate) migrations: Vec<Migrations>,
    pub(crate) interceptors: Vec<Box<dyn AnyInterceptor>>,
    pub(crate) observers: Vec<Box<dyn Observer>>,
    pub(crate) checks: Vec<Checker>,
    pub(crate) handlers: Vec<Handler>,
    pub(crate) services: Vec<&'static str>,
    pub(crate) tasks: Vec<Task>,
    pub(crate) is_only_in_project: bool,
    pub(crate) group: &'static str,
    pub(crate) heading: &'static str,
}

type PromptSection = Box<dyn Fn(&Context, PromptSize) -> anyhow::Result<Option<String>> + Send + Sync>;
type Remark = fn(&Context) -> Option<String>;
type Variable = (&'static str, fn(&Context) -> String);
type Attacher = fn(&Context, &str, &Screen) -> Vec<Attachment>;
type Start = Box<dyn Fn(Engine, Value) -> BoxFuture<'static, anyhow::Result<Value>> + Send + Sync>;
type Checker = Box<dyn Fn(Context) -> BoxFuture<'static, Vec<Check>> + Send + Sync>;
type Task = Box<dyn Fn(Engine) -> BoxFuture<'static, ()> + Send + Sync>;

/// Something that goes to the model with a user's message.
pub struct Attachment {
    /// What the user is shown of it.
    pub label: String,
    pub text: String,
}

/// A word that can be mentioned as a file can, such as `@diff`.
pub struct Topic {
    pub name: &'static str,
    pub description: &'static str,
    /// It may block. The error says why there is nothing to attach.
    pub text: fn(&Context, &Screen) -> anyhow::Result<String>,
}

impl Context {
    pub fn topics(&self) -> impl Iterator<Item = &Topic> {
        self.features().flat_map(|feature| &feature.topics)
    }
}

pub(crate) struct Handler {
    pub(super) method: &'static str,
    start: Start,
    /// Whether its work ends when the caller stops waiting.
    pub(super) is_cancellable: bool,
}

impl Handler {
    fn new<R: Request, Answering>(handler: fn(Engine, R) -> Answering, is_cancellable: bool) -> Self
    where
        Answering: Future<Output = anyhow::Result<R::Response>> + Send + 'static,
    {
        let start = move |engine, params| {
            let invalid = |error| ErrorKind::Invalid.because(format!("{}: {error}", R::METHOD));
            let answering =
                serde_path_to_error::deserialize(params).map_err(invalid).map(|request| handler(engine, request));
            async move { Ok(serde_json::to_value(answering?.await?)?) }.boxed()
        };
        Self { method: R::METHOD, start: Box::new(start), is_cancellable }
    }

    pub(super) async fn answer(&self, engine: Engine, params: Value) -> anyhow::Result<Value> {
        let task = tokio::spawn((self.start)(engine, params));
        let answer = if self.is_cancellable { AbortOnDropHandle::new(task).await } else { task.await };
        answer.unwrap_or_else(|panic| Err(ErrorKind::Internal.because(format!("internal error: {panic}")).into()))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PromptSize {
    Full,
    /// For a small model, which reads slowly and is easily distracted.
    Compact,
}

/// A slash command. It answers with a view, so it works in every front end.
pub trait Command: Send + Sync {
    fn usage(&self) -> Usage;

    fn aliases(&self) -> &'static [&'static str] {
        &[]
    }

    fn is_named(&self, name: &str) -> bool {
        self.usage().name == name || self.aliases().contains(&name)
    }

    /// Its arguments, if a message with no slash is a short way to write this command.
    fn shorthand<'a>(&self, _message: &'a str) -> Option<&'a str> {
        None
    }

    fn run(&self, context: &UserContext, arguments: &str) -> impl Future<Output = anyhow::Result<Sent>> + Send
    where
        Self: Sized;
}

/// A [`Command`] of any type.
pub trait AnyCommand: Command {
    fn answer<'a>(&'a self, context: &'a UserContext, arguments: &'a str) -> BoxFuture<'a, anyhow::Result<Sent>>;
}

impl<C: Command> AnyCommand for C {
    fn answer<'a>(&'a self, context: &'a UserContext, arguments: &'a str) -> BoxFuture<'a, anyhow::Result<Sent>> {
        self.run(context, arguments).boxed()
    }
}

/// The first word of a command's arguments, and the rest.
pub fn next_word(text: &str) -> (&str, &str) {
    let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    (word, rest.trim_start())
}

/// Slash commands that are only known at run time. A built-in command of the same name comes first.
#[async_trait]
pub trait CommandSource: Send + Sync {
    fn list(&self, engine: &Engine) -> Vec<Named>;

    /// `None` if it has no such command.
    async fn run(&self, context: &UserContext, name: &str, arguments: &str) -> anyhow::Result<Option<Sent>>;
}

#[derive(Debug, Clone, Copy)]
pub struct Usage {
    /// Without the slash.
    pub name: &'static str,
    pub arguments: &'static str,
    pub description: &'static str,
}

impl Feature {
    /// The name under which `tool_visibility` switches all its tools.
    pub fn group(self, group: &'static str) -> Self {
        Self { group, ..self }
    }

    /// What `/help` lists its commands under.
    pub fn heading(self, heading: &'static str) -> Self {
        Self { heading, ..self }
    }

    /// Keeps its tools and interceptors from the subagents that work in copies, which it would cost too much to serve.
    pub fn only_in_project(self) -> Self {
        Self { is_only_in_project: true, ..self }
    }

    /// For a tool whose schema is no Rust type's.
    pub fn any_tool(mut self, tool: impl AnyTool + 'static) -> Self {
        self.tools.push(Arc::new(tool));
        self
    }

    pub fn command(mut self, command: impl Command + 'static) -> Self {
        self.commands.push(Box::new(command));
        self
    }

    pub fn tool_source(mut self, source: impl ToolSource + 'static) -> Self {
        self.tool_sources.push(Box::new(source));
        self
    }

    pub fn command_source(mut self, source: impl CommandSource + 'static) -> Self {
        self.command_sources.push(Box::new(source));
        self
    }

    /// Reads settings from files of another form. Of two that name the same thing, the later wins.
    pub fn importer(mut self, importer: Importer) -> Self {
        self.importers.push(importer);
        self
    }

    /// What `{{NAME}}` stands for in the prompts that people write.
    pub fn variable(mut self, name: &'static str, value: fn(&Context) -> String) -> Self {
        self.variables.push((name, value));
        self
    }

    /// A part of the system prompt. It is asked for once, and then fixed for the conversation.
    pub fn prompt_section(
        mut self,
        section: impl Fn(&Context, PromptSize) -> anyhow::Result<Option<String>> + Send + Sync + 'static,
    ) -> Self {
        self.prompt_sections.push(Box::new(section));
        self
    }

    /// A part of the model's role. It is asked for at each step, and the model is told when it has changed.
    pub fn briefing(mut self, briefing: Remark) -> Self {
        self.briefings.push(briefing);
        self
    }

    /// State that the model is told again after a compaction, so that no summary can lose it.
    pub fn restatement(mut self, restatement: Remark) -> Self {
        self.restatements.push(restatement);
        self
    }

    /// Finds what a user's message refers to, for the model to get along with it. It may block.
    pub fn attacher(mut self, attacher: Attacher) -> Self {
        self.attachers.push(attacher);
        self
    }

    pub fn topic(mut self, topic: Topic) -> Self {
        self.topics.push(topic);
        self
    }

    pub fn setting<S: Setting>(mut self) -> Self {
        self.settings.push(Section::of::<S>());
        self
    }

    /// A service whose stored secret it reaches through [`crate::Project::credential`].
    pub fn signs_in_to(mut self, service: &'static str) -> Self {
        self.services.push(service);
        self
    }

    pub fn migrations(mut self, migrations: Migrations) -> Self {
        self.migrations.push(migrations);
        self
    }

    pub fn interceptor(mut self, interceptor: impl Interceptor + 'static) -> Self {
        self.interceptors.push(Box::new(interceptor));
        self
    }

    pub fn observer(mut self, observer: impl Observer + 'static) -> Self {
        self.observers.push(Box::new(observer));
        self
    }

    /// Adds to the report on whether a turn could run. It may neither ask a model nor call a tool.
    pub fn check<Checking>(mut self, check: fn(Context) -> Checking) -> Self
    where
        Checking: Future<Output = Vec<Check>> + Send + 'static,
    {
        self.checks.push(Box::new(move |context| check(context).boxed()));
        self
    }

    /// Answers one protocol request, in every adapter. Its work is finished even if the caller stops waiting.
    pub fn request<R: Request, Answering>(mut self, handler: fn(Engine, R) -> Answering) -> Self
    where
        Answering: Future<Output = anyhow::Result<R::Response>> + Send + 'static,
    {
        self.handlers.push(Handler::new(handler, false));
        self
    }

    /// Like [`Self::request`], for work that changes nothing, and so ends when the caller stops waiting.
    pub fn cancellable_request<R: Request, Answering>(mut self, handler: fn(Engine, R) -> Answering) -> Self
    where
        Answering: Future<Output = anyhow::Result<R::Response>> + Send + 'static,
    {
        self.handlers.push(Handler::new(handler, true));
        self
    }

    /// Runs in the background from the engine's start, and is dropped at its shutdown.
    pub fn task<Running>(mut self, task: impl Fn(Engine) -> Running + Send + Sync + 'static) -> Self
    where
        Running: Future<Output = ()> + Send + 'static,
    {
        self.tasks.push(Box::new(move |engine| task(engine).boxed()));
        self
    }
}
