//! What a client can ask of the engine.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{Answer, PromptId, SessionId, View, copies::CopyStatus};

pub trait Request: Serialize + DeserializeOwned + JsonSchema + Send + 'static {
    /// `noun/verb`. Over LSP it is prefixed with `pairls/`.
    const METHOD: &'static str;
    type Response: Serialize + DeserializeOwned + JsonSchema + Send;
}

/// Binds each request to its method and response, and lists it for the schema.
macro_rules! requests {
    ($($method:literal: $request:ty => $response:ty,)*) => {
        $(impl $crate::Request for $request {
            const METHOD: &'static str = $method;
            type Response = $response;
        })*

        pub(crate) fn describe(methods: &mut $crate::schema::Methods) {
            $(methods.add::<$request>();)*
        }
    };
}

pub(crate) use requests;

requests! {
    "session/create": CreateSession => SessionInfo,
    "session/list": ListSessions => Vec<SessionInfo>,
    "session/current": GetCurrentSession => Option<SessionId>,
    "session/delete": DeleteSession => (),
    "session/status": GetStatus => Status,
    "session/send": SendMessage => Sent,
    "session/resume": ResumeTurn => Sent,
    "session/cancel": CancelTurn => (),
    "session/subscribe": Subscribe => (),
    "session/unsubscribe": Unsubscribe => (),
    "prompt/answer": AnswerPrompt => (),
    "prompt/optimize": OptimizePrompt => Optimized,
    "input/complete": Complete => Completions,
    "command/list": ListCommands => Vec<Named>,
    "tool/list": ListTools => Vec<Named>,
}

/// Starts a chat. It is stored once something is said in it.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct CreateSession {
    /// One of `agent/list`. By default, that of the settings.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
}

/// Lists this project's chats, the latest first.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ListSessions {}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct SessionInfo {
    pub id: SessionId,
    pub title: String,
    /// Seconds since the Unix epoch.
    pub updated_at: i64,
    /// In this process.
    #[serde(default)]
    pub activity: Activity,
    /// Whether it works in a copy of the project.
    #[serde(default)]
    pub has_copy: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Activity {
    #[default]
    Idle,
    Working,
    /// For the user to answer a prompt.
    Waiting,
}

/// Names the chat that any client of this engine last created, resumed or wrote in.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct GetCurrentSession {}

/// Deletes a chat and its checkpoints for good. The project's files stay as they are.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct DeleteSession {
    pub session: SessionId,
}

/// Tells what a chat's next turn would run with. Ask again after `status_changed` and after a slash command.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct GetStatus {
    pub session: SessionId,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Status {
    /// Null if there is no usable model. `/provider` leads to one.
    pub model: Option<String>,
    /// Such as `SIMPLE`, if the router has chosen the model.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tier: Option<String>,
    /// Why there is no model.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
    /// The model's window, in tokens. The last `reply_finished` tells how much of it is used.
    pub window: u64,
    pub agent: String,
    pub mode: Mode,
    /// Whether every `ask` is answered with yes.
    pub yolo: bool,
    /// Whether the agent works on by itself until it is done. `budget_used` tells how far it has got.
    #[serde(default)]
    pub autopilot: bool,
    /// How deep subagents may nest. `/effort` sets it.
    #[serde(default)]
    pub effort: String,
    #[serde(default)]
    pub title: String,
    /// What `session/resume` would go on with, as a sentence. Offer that when a chat is opened.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unfinished: Option<String>,
    /// Set while the chat works in a copy of the project.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub copy: Option<CopyStatus>,
    /// The number of the chat's latest event. Those up to it are history.
    pub last_number: u64,
}

/// How freely the agent works. `/mode` sets it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// Each is proposed, and waits for the user.
    #[default]
    Ask,
    /// They are made at once, and marked for later review.
    Apply,
    /// As in `apply`, and commands run unasked for as long as they stay in the sandbox.
    Auto,
    /// None is made, and no command that could write is run.
    Plan,
}

impl Mode {
    pub const ALL: [Self; 4] = [Self::Ask, Self::Apply, Self::Auto, Self::Plan];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|mode| mode.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Ask => "ask",
            Self::Apply => "apply",
            Self::Auto => "auto",
            Self::Plan => "plan",
        }
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Self::Ask => "Each edit waits for you",
            Self::Apply => "Edits are made at once, and marked for review",
            Self::Auto => "Edits are marked for review, and commands run in the sandbox without asking",
            Self::Plan => "Nothing is changed",
        }
    }
}

/// Sends a message, a slash command or a `!command`. The reply comes at once; a turn is reported by events.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct SendMessage {
    pub session: SessionId,
    /// `@path`, `@path:10-20`, `@"a path"` and `@symbol` in it are attached, and so are `@diff`, `@open`, `@problems` and `@terminal`.
    pub content: String,
    /// What the user is looking at.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub selection: Option<Selection>,
    /// What else is on the user's screen.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub screen: Option<Screen>,
    /// Up to 8 PNG, JPEG, GIF, WebP, BMP or TIFF files in base64. Large ones are shrunk.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<String>,
    /// Any text that no other message has. If the message is sent again with it, the first answer is given again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
}

impl SendMessage {
    pub fn new(session: &SessionId, content: impl Into<String>) -> Self {
        Self { session: session.clone(), content: content.into(), ..Self::default() }
    }
}

/// What an editor shows when a message is sent.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Screen {
    /// The lines that each window shows. The model is told where they are, and not their text.
    pub visible: Vec<Selection>,
    /// The end of the latest terminal's text. It is needed, and used, only if the message has `@terminal`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub terminal: Option<String>,
}

/// Whole lines of a file.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Selection {
    /// Absolute, or relative to the project.
    pub path: PathBuf,
    /// From 1, and inclusive.
    pub first_line: usize,
    pub last_line: usize,
    /// Whether the message says how to rewrite these lines. It is then never taken for a command.
    #[serde(default)]
    pub rewrite: bool,
    /// The messages of the diagnostics on these lines, for "fix this".
    #[serde(default)]
    pub problems: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Sent {
    /// The message started a turn or joined the running one. Its events have numbers above `after`.
    Accepted { after: u64 },
    /// A slash command has run.
    CommandAnswered {
        view: View,
        /// The chat that the client should show from now on, if that changes.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        switch_to: Option<SessionId>,
    },
}

impl From<View> for Sent {
    fn from(view: View) -> Self {
        Self::CommandAnswered { view, switch_to: None }
    }
}

/// Finishes a turn that was cancelled, failed or died with its process, or else goes on with an approved todo list.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ResumeTurn {
    pub session: SessionId,
}

/// Stops the running turn, if there is one. `turn_finished` tells when it has stopped.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct CancelTurn {
    pub session: SessionId,
}

/// Asks for a chat's events on this connection, in place of any earlier subscription to that chat.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Subscribe {
    pub session: SessionId,
    /// The last number that the client has seen. Without it, the chat is sent from its start.
    #[serde(default)]
    pub after: u64,
}

/// Stops a chat's events and transcript on this connection. Its turn goes on.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Unsubscribe {
    pub session: SessionId,
}

/// Answers an open prompt. Fails with `not_found` if another client was first.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct AnswerPrompt {
    pub id: PromptId,
    #[serde(flatten)]
    pub answer: Answer,
}

/// Sets a request in one of the frames that `/opt` lists. No model is asked.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct OptimizePrompt {
    pub method: String,
    pub prompt: String,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Optimized {
    pub method: String,
    pub result: String,
}

/// Completes the slash command or the `@` mention that is being typed.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Complete {
    pub session: SessionId,
    /// The draft, up to the cursor.
    pub text: String,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Completions {
    /// The end of `text` that an item replaces.
    pub word: String,
    /// The best first. They match loosely, so do not filter them again.
    pub items: Vec<Completion>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Completion {
    /// With its `/` or `@`.
    pub text: String,
    pub detail: String,
    pub kind: CompletionKind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CompletionKind {
    Command,
    File,
    Symbol,
}

/// Lists the slash commands, without their slash.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ListCommands {}

/// Lists every tool, offered to the model or not.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ListTools {}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Named {
    pub name: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub aliases: Vec<String>,
    pub description: String,
}
