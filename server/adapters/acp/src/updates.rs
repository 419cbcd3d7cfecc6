//! A chat's items, as ACP's session updates.

use std::{collections::HashSet, sync::Arc};

use agent_client_protocol::v1::schema::SessionNotification;
use pairls_agent::Engine;
use pairls_protocol::{
    Body, CallItem, CallKind, Diff, Ending, Event, Item, ItemId, ItemState, Numbered, Outcome, SessionId, SubagentId,
    SubagentItem, Todo, TodoStatus,
    changes::Hunk,
    code_block,
    request::GetStatus,
    transcript::{ChatState, Items, Update},
};
use pairls_transcript::Transcript;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::{Peer, buffers::AcpEditor, typed};

/// What ACP calls a session.
pub(crate) struct Thread {
    pub(crate) name: String,
    pub(crate) engine: Engine,
    pub(crate) editor: Arc<AcpEditor>,
    pub(crate) peer: Peer,
    pub(crate) cancels: tokio::sync::watch::Sender<()>,
    /// The names that its picker offers.
    pub(crate) models: Mutex<Vec<String>>,
    chat: Mutex<SessionId>,
    /// The number of the last event that has been passed on. It is held while a turn is.
    passed_on: tokio::sync::Mutex<u64>,
}

impl Thread {
    pub(crate) fn new(engine: Engine, editor: Arc<AcpEditor>, peer: Peer, chat: SessionId) -> Self {
        Self {
            name: chat.0.clone(),
            engine,
            editor,
            peer,
            cancels: Default::default(),
            models: Mutex::default(),
            chat: chat.into(),
            passed_on: Default::default(),
        }
    }

    pub(crate) fn chat(&self) -> SessionId {
        self.chat.lock().clone()
    }

    pub(crate) fn switch_to(&self, chat: SessionId) {
        self.passed_on.try_lock().into_iter().for_each(|mut number| *number = 0);
        *self.chat.lock() = chat;
    }

    pub(crate) fn update(&self, update: Value) -> anyhow::Result<()> {
        Ok(self.peer.send_notification(SessionNotification::new(self.name.clone(), typed(update)?))?)
    }

    /// Adds a paragraph of pairls's own to the reply.
    pub(crate) fn say(&self, markdown: &str) -> anyhow::Result<()> {
        self.update(chunk("agent_message_chunk", &format!("\n\n{markdown}\n\n")))
    }

    pub(crate) async fn show_mode(&self) -> anyhow::Result<()> {
        let mode = self.engine.request(GetStatus { session: self.chat() }).await?.mode;
        self.update(json!({ "sessionUpdate": "current_mode_update", "currentModeId": mode.name() }))?;
        self.show_options().await
    }

    /// Sends the chat so far.
    pub(crate) async fn replay(&self) -> anyhow::Result<()> {
        let session = self.engine.session(&self.chat()).await?;
        let (mut transcript, mut told) = (session.fold(Transcript::default()).await?, Told::default());
        for update in transcript.take_updates() {
            match transcript.items().get(update.id()) {
                Some(Item { body: Body::Message { text, .. }, .. }) => {
                    self.update(chunk("user_message_chunk", text))?
                }
                Some(_) => self.pass_on(&update, transcript.items(), &mut told)?,
                None => {}
            }
        }
        self.show_state(transcript.state(), &mut told, None)?;
        session.unfinished().map_or(Ok(()), |work| self.say(&format!("{work} Send `/continue` to resume it.")))
    }

    /// Passes on a turn, and returns how it ended.
    pub(crate) async fn follow(self: &Arc<Self>, after: u64) -> anyhow::Result<(Outcome, Option<String>)> {
        let mut passed_on = self.passed_on.lock().await;
        // The message joined a turn that an earlier prompt has passed on.
        if *passed_on > after {
            return Ok((Outcome::Completed, None));
        }
        let mut subscription = self.engine.session(&self.chat()).await?.subscribe(after);
        let window = self.engine.request(GetStatus { session: self.chat() }).await?.window;
        let (mut transcript, mut told) = (Transcript::default(), Told::default());
        loop {
            for Numbered { number, event, .. } in subscription.next().await? {
                *passed_on = number;
                match &event {
                    Event::FilesChanged { paths } if told.is_running_a_command => {
                        self.editor.note_changed_on_disk(paths)
                    }
                    Event::StatusChanged => self.show_mode().await?,
                    _ => {}
                }
                transcript.fold(number, event);
                for update in transcript.take_updates() {
                    self.pass_on(&update, transcript.items(), &mut told)?;
                }
                for prompt in transcript.state().prompts.iter().filter(|prompt| !told.state.prompts.contains(prompt)) {
                    // An editor keeps one question for each call, and nothing tells which of several calls is asking.
                    let only_call = told.running_calls.iter().next().filter(|_| told.running_calls.len() == 1);
                    let call = only_call.filter(|_| transcript.state().prompts.len() == 1);
                    self.put_to_user(prompt.clone(), call.map(String::as_str))?;
                }
                self.show_state(transcript.state(), &mut told, Some(window))?;
                if let Some(Item { body: Body::Ending(ending), .. }) = transcript.items().get(number) {
                    return Ok((ending.outcome, ending.reason.clone()));
                }
            }
        }
    }

    fn pass_on(&self, update: &Update, items: &Items, told: &mut Told) -> anyhow::Result<()> {
        let Some(item) = items.get(update.id()) else {
            return self.update(chunk("agent_message_chunk", "\n\n*That reply broke off.*\n\n"));
        };
        let is_new = told.items.insert(item.id);
        let caller = match item.parent.and_then(|parent| items.get(parent)) {
            Some(Item { body: Body::Subagent(caller), .. }) => Some(&caller.subagent),
            _ => None,
        };
        let quoted = |text: &str| {
            self.say(&format!("> {}{text}", caller.map(|id| format!("Subagent {id}: ")).unwrap_or_default()))
        };
        match (&item.body, update) {
            (Body::Reply { .. }, Update::Append { text, .. }) => self.update(chunk("agent_message_chunk", text)),
            (Body::Thought { .. }, Update::Append { text, .. }) => self.update(chunk("agent_thought_chunk", text)),
            (Body::Call(call), _) => {
                let update = call_update(call, item.state, caller, is_new);
                let id = update["toolCallId"].as_str().unwrap_or_default().to_owned();
                let _ = if item.is_running() { told.running_calls.insert(id) } else { told.running_calls.remove(&id) };
                if is_new {
                    told.is_running_a_command = call.action == CallKind::Execute;
                }
                self.update(update)
            }
            (Body::Subagent(subagent), _) => self.update(subagent_update(subagent, item.state, is_new)),
            _ if !is_new => Ok(()),
            (Body::Reply { text }, _) if caller.is_none() => self.update(chunk("agent_message_chunk", text)),
            (Body::Thought { text }, _) => self.update(chunk("agent_thought_chunk", text)),
            (Body::Notice { text, .. }, _) => quoted(text),
            (Body::Compaction(compaction), _) => quoted(&compaction.to_string()),
            (Body::Ending(Ending { outcome: Outcome::Limited, reason: Some(reason), .. }), _) => {
                self.say(&format!("**Stopped:** {reason}"))
            }
            _ => item.fallback.as_ref().map_or(Ok(()), |view| self.say(&view.to_markdown())),
        }
    }

    fn show_state(&self, state: &ChatState, told: &mut Told, window: Option<u64>) -> anyhow::Result<()> {
        if *state == told.state {
            return Ok(());
        }
        let before = std::mem::replace(&mut told.state, state.clone());
        if state.todos != before.todos {
            let entries: Value = state.todos.iter().flat_map(|list| &list.todos).map(plan_entry).collect();
            self.update(json!({ "sessionUpdate": "plan", "entries": entries }))?;
        }
        match window.filter(|_| state.used_tokens != before.used_tokens) {
            Some(size) => {
                self.update(json!({ "sessionUpdate": "usage_update", "used": state.used_tokens, "size": size }))
            }
            None => Ok(()),
        }
    }
}

/// What the editor has been sent.
#[derive(Default)]
struct Told {
    items: HashSet<ItemId>,
    state: ChatState,
    running_calls: HashSet<String>,
    is_running_a_command: bool,
}

/// ACP has no nesting, so a subagent's calls stand among the chat's, marked by their titles.
fn call_update(call: &CallItem, state: ItemState, caller: Option<&SubagentId>, is_new: bool) -> Value {
    let id = caller.map_or(call.call.clone(), |caller| format!("{caller}/{}", call.call));
    let has_output = !call.output.is_empty() && (call.diffs.is_empty() || call.action != CallKind::Edit);
    let content: Value =
        call.diffs.iter().flat_map(diffs_in).chain(has_output.then(|| printed(&call.output))).collect();
    let mut update = tool_call(&id, state, is_new);
    update["content"] = content;
    if is_new {
        let nesting = caller.map(|caller| format!("{} [{caller}] ", "↳".repeat(caller.depth()))).unwrap_or_default();
        (update["title"], update["rawInput"]) = ((nesting + &call.title()).into(), call.arguments.clone());
        update["locations"] = call.paths.iter().map(|path| json!({ "path": path })).collect();
        update["kind"] = match call.action {
            CallKind::Plan | CallKind::Ask | CallKind::Delegate => json!("other"),
            shared => json!(shared),
        };
    }
    update
}

fn subagent_update(
    SubagentItem { subagent, agent, title, cost, .. }: &SubagentItem,
    state: ItemState,
    is_new: bool,
) -> Value {
    let mut update = tool_call(&subagent.0, state, is_new);
    update["content"] = cost.iter().map(|cost| printed(&cost.to_string())).collect();
    if is_new {
        (update["title"], update["kind"]) = (format!("Subagent {subagent}, {agent}: {title}").into(), "think".into());
    }
    update
}

fn tool_call(id: &str, state: ItemState, is_new: bool) -> Value {
    let status = match state {
        ItemState::Running => "in_progress",
        ItemState::Done => "completed",
        ItemState::Failed | ItemState::Stopped => "failed",
    };
    json!({ "sessionUpdate": if is_new { "tool_call" } else { "tool_call_update" }, "toolCallId": id, "status": status })
}

fn printed(text: &str) -> Value {
    json!({ "type": "content", "content": { "type": "text", "text": code_block("", text) } })
}

/// ACP wants the two sides of each hunk.
fn diffs_in(Diff { path, patch }: &Diff) -> impl Iterator<Item = Value> {
    patch.split("\n@@").map(move |hunk| {
        let side = |mark| hunk.lines().skip(1).filter_map(move |line| line.strip_prefix([mark, ' '])).flat_map(|line| [line, "\n"]);
        json!({ "type": "diff", "path": path, "oldText": side('-').collect::<String>(), "newText": side('+').collect::<String>() })
    })
}

/// ACP knows three states.
fn plan_entry(Todo { content, status, .. }: &Todo) -> Value {
    let (state, remark) = match status {
        TodoStatus::Pending => ("pending", ""),
        TodoStatus::InProgress => ("in_progress", ""),
        TodoStatus::Completed => ("completed", ""),
        TodoStatus::Failed => ("pending", " (failed)"),
        TodoStatus::Cancelled => ("completed", " (cancelled)"),
    };
    json!({ "content": format!("{content}{remark}"), "priority": "medium", "status": state })
}

fn chunk(kind: &str, text: &str) -> Value {
    json!({ "sessionUpdate": kind, "content": { "type": "text", "text": text } })
}

pub(crate) fn diff(hunk: &Hunk) -> Value {
    json!({ "type": "diff", "path": hunk.path, "oldText": hunk.old_text, "newText": hunk.new_text })
}
