//! What a tool is to the engine: what it is given, and what it gives back.

use std::{collections::BTreeMap, ops::Deref, path::Path, sync::Arc};

use futures::future::BoxFuture;
use pairls_llm::{Image, Model, ToolSpec};
use pairls_protocol::{CallKind, Diff, Event, findings::Finding};
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::Value;

use crate::{
    engine::Context,
    log::{Harmless, Record},
    permission::{Action, Effect},
};

/// A call that has been allowed, as its tool and the interceptors see it.
pub struct Call {
    pub(crate) context: Context,
    pub(crate) id: String,
    /// The tool's own name, whichever alias was used.
    pub name: String,
    /// Under the names that the tool's schema gives them.
    pub arguments: Value,
    pub effects: Vec<Effect>,
    pub consent: Consent,
    /// Of what it has committed.
    pub(crate) diffs: Mutex<Vec<Diff>>,
}

/// How a call came to be allowed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Consent {
    /// Only `--yes` let it through.
    Waived,
    /// The rules in the settings allow it, or it needs no consent.
    Ruled,
    /// An earlier answer of "always" covers it.
    Approved,
    /// Only the mode `auto` let it through.
    Auto,
    /// The user saw it, and agreed.
    Answered,
    /// The user made the call themselves.
    Manual,
}

impl Deref for Call {
    type Target = Context;

    fn deref(&self) -> &Context {
        &self.context
    }
}

impl Call {
    /// Whether a file found under a folder that this call was allowed to read may be read too.
    pub fn may_read_within(&self, path: &Path) -> bool {
        match self.policy().judge(&Effect::Read(path.to_owned())).action {
            Action::Allow => true,
            Action::Ask => !self.policy().is_in_repository(path),
            Action::Deny => false,
        }
    }

    /// Marks a review's findings in the user's files, in place of the earlier ones.
    pub fn mark_findings(&self, findings: Vec<Finding>) {
        self.session().changes().set_findings(findings);
    }

    /// Shows the end of what the call has printed so far. If pairls dies, that is what the model is told.
    pub async fn show_output(&self, text: String) -> anyhow::Result<()> {
        self.session().show(Event::ToolOutput { id: self.id.clone(), text }).await
    }
}

/// What the model is told.
#[derive(Debug, Clone, Default)]
pub struct Output {
    pub text: String,
    pub is_error: bool,
    pub images: Vec<Image>,
    /// For the user: what came of the call, in a few words.
    pub summary: String,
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

    /// Stores a value with this result, for [`crate::Session::own_choice`]. Unlike a note, it outlasts a compaction.
    pub fn choosing<C: Harmless>(mut self, choice: &C) -> Self {
        self.records.extend(Record::choosing(choice));
        self
    }

    /// Ends the turn with this as the model's answer, unless another call of the same reply fails.
    pub fn concluding(mut self, answer: String) -> Self {
        self.records.push(Record::Concluded(answer));
        self
    }

    pub fn summed_up(self, summary: String) -> Self {
        Self { summary, ..self }
    }

    pub fn with_remark(mut self, remark: &str) -> Self {
        self.remark(remark);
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

/// A [`crate::Tool`] with its types erased. A tool that is only known at run time implements this directly.
pub trait AnyTool: Send + Sync {
    fn names(&self) -> Vec<&str>;
    fn offered(&self) -> Offered;
    fn spec(&self) -> ToolSpec;
    fn kind(&self) -> Option<CallKind> {
        None
    }
    /// The schema of all that it takes, which may be more than models are shown.
    fn accepted(&self) -> Value {
        self.spec().parameters
    }
    /// The arguments have been fitted to that schema.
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

impl From<anyhow::Error> for Output {
    fn from(error: anyhow::Error) -> Self {
        Self::error(format!("Error: {error:#}"))
    }
}
