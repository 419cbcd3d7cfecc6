//! A chat's events, as ACP's session updates.

use std::sync::Arc;

use agent_client_protocol::v1::schema::SessionNotification;
use pairls_agent::Engine;
use pairls_protocol::{
    Channel, Event, Outcome, SessionId, SubagentId, Todo, TodoStatus,
    changes::{Hunk, ListHunks},
    code_block,
    request::GetStatus,
};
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
    chat: Mutex<SessionId>,
    /// The number of the last event that has been passed on. It is held while a turn is.
    passed_on: tokio::sync::Mutex<u64>,
}

/// The call that is running, and what it has changed.
#[derive(Default)]
struct Running {
    id: String,
    is_command: bool,
    diffs: Vec<Value>,
}

impl Thread {
    pub(crate) fn new(engine: Engine, editor: Arc<AcpEditor>, peer: Peer, chat: SessionId) -> Self {
        Self {
            name: chat.0.clone(),
            engine,
            editor,
            peer,
            cancels: Default::default(),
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
        self.update(json!({ "sessionUpdate": "current_mode_update", "currentModeId": mode.name() }))
    }

    /// Sends the chat so far.
    pub(crate) async fn replay(&self) -> anyhow::Result<()> {
        let session = self.engine.session(&self.chat()).await?;
        let (mut subscription, last, mut past) = (session.subscribe(0), session.last_number().await, Vec::new());
        while let Some(events) = subscription.next_up_to(last).await? {
            for numbered in events {
                match numbered.event {
                    Event::ChatRewound { turn } => past.retain(|(number, _)| *number < turn),
                    event => past.push((numbered.number, event)),
                }
            }
        }
        past.iter().try_for_each(|(_, event)| match event {
            Event::UserMessage { text, .. } => self.update(chunk("user_message_chunk", text)),
            other => update_for(other, &mut Running::default()).map_or(Ok(()), |update| self.update(update)),
        })?;
        session.unfinished().map_or(Ok(()), |work| self.say(&format!("{work} `/continue` goes on with it.")))
    }

    /// Passes on a turn, and returns how it ended.
    pub(crate) async fn follow(self: &Arc<Self>, after: u64) -> anyhow::Result<(Outcome, Option<String>)> {
        let mut passed_on = self.passed_on.lock().await;
        // The message joined a turn that an earlier prompt has passed on.
        if *passed_on > after {
            return Ok((Outcome::Completed, None));
        }
        let (mut subscription, mut running) =
            (self.engine.session(&self.chat()).await?.subscribe(after), Running::default());
        let window = self.engine.request(GetStatus { session: self.chat() }).await?.window;
        loop {
            for pairls_protocol::Numbered { number, event, .. } in subscription.next().await? {
                *passed_on = number;
                update_for(&event, &mut running).map_or(Ok(()), |update| self.update(update))?;
                match event {
                    Event::FilesChanged { paths } => {
                        self.editor.note_changed_on_disk(if running.is_command { &paths } else { &[] });
                        let hunks = self.engine.request(ListHunks {}).await?;
                        running.diffs = hunks.iter().filter(|hunk| paths.contains(&hunk.path)).map(diff).collect();
                    }
                    Event::ReplyFinished { usage, .. } if usage.prompt_tokens() > 0 => {
                        let used = usage.prompt_tokens() + usage.output_tokens;
                        self.update(json!({ "sessionUpdate": "usage_update", "used": used, "size": window }))?;
                    }
                    Event::StatusChanged => self.show_mode().await?,
                    Event::TurnFinished { outcome, reason } => {
                        reason
                            .iter()
                            .filter(|_| outcome == Outcome::Limited)
                            .try_for_each(|reason| self.say(&format!("**Stopped:** {reason}")))?;
                        return Ok((outcome, reason));
                    }
                    other => self.put_to_user(other, &running.id)?,
                }
            }
        }
    }
}

fn update_for(event: &Event, running: &mut Running) -> Option<Value> {
    let printed =
        |text: &str| json!({ "type": "content", "content": { "type": "text", "text": code_block("", text) } });
    Some(match event {
        Event::AssistantChunk { channel: Channel::Answer, text } => chunk("agent_message_chunk", text),
        Event::AssistantChunk { channel: Channel::Thinking, text } => chunk("agent_thought_chunk", text),
        Event::ReplyDiscarded => chunk("agent_message_chunk", "\n\n*That reply broke off.*\n\n"),
        Event::AgentNotice { text, .. } => chunk("agent_message_chunk", &format!("\n\n> {text}\n\n")),
        Event::ToolRequested { id, name, arguments, title } => {
            *running = Running { id: id.clone(), is_command: kind(name) == "execute", diffs: Vec::new() };
            json!({
                "sessionUpdate": "tool_call",
                "toolCallId": id,
                "title": title,
                "kind": kind(name),
                "status": "in_progress",
                "rawInput": arguments,
            })
        }
        Event::ToolOutput { id, text } => {
            json!({ "sessionUpdate": "tool_call_update", "toolCallId": id, "content": [printed(text)] })
        }
        Event::ToolExecuted { id, name, output, is_error } => {
            let mut content = std::mem::take(&mut running.diffs);
            content.extend((content.is_empty() || *is_error || kind(name) != "edit").then(|| printed(output)));
            let status = if *is_error { "failed" } else { "completed" };
            json!({ "sessionUpdate": "tool_call_update", "toolCallId": id, "status": status, "content": content })
        }
        Event::Compacted(compaction) => chunk("agent_message_chunk", &format!("\n\n> {compaction}\n\n")),
        Event::TodosChanged(list) => {
            json!({ "sessionUpdate": "plan", "entries": list.todos.iter().map(plan_entry).collect::<Value>() })
        }
        Event::SubagentStarted { id, agent, title, .. } => {
            let title = format!("Subagent {id}, {agent}: {title}");
            json!({ "sessionUpdate": "tool_call", "toolCallId": id, "title": title, "kind": "think", "status": "in_progress" })
        }
        Event::SubagentEvent { id, event } => match &**event {
            Event::RunCostSummary(cost) => {
                json!({ "sessionUpdate": "tool_call_update", "toolCallId": id, "content": [printed(&cost.to_string())] })
            }
            Event::TurnFinished { outcome, .. } => {
                let status = if *outcome == Outcome::Completed { "completed" } else { "failed" };
                json!({ "sessionUpdate": "tool_call_update", "toolCallId": id, "status": status })
            }
            step => return update_for(&as_nested(id, step)?, running),
        },
        _ => return None,
    })
}

/// ACP has no nesting, so a subagent and its calls stand among the chat's, marked by their titles.
fn as_nested(subagent: &SubagentId, event: &Event) -> Option<Event> {
    let mut event = event.clone();
    match &mut event {
        Event::ToolRequested { id, title, .. } => {
            (*id, *title) =
                (format!("{subagent}/{id}"), format!("{} [{subagent}] {title}", "↳".repeat(subagent.depth())));
        }
        Event::ToolOutput { id, .. } | Event::ToolExecuted { id, .. } => *id = format!("{subagent}/{id}"),
        Event::AgentNotice { text, .. } => *text = format!("Subagent {subagent}: {text}"),
        _ => return None,
    }
    Some(event)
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

/// It only chooses an icon.
fn kind(tool: &str) -> &'static str {
    match tool {
        "read" | "list" | "file_info" => "read",
        "edit" | "multiedit" | "write" | "patch" | "apply_patch" | "append_to_file" => "edit",
        "rm" => "delete",
        "move" => "move",
        "grep" | "glob" | "tool_search" => "search",
        "bash" | "bg" => "execute",
        "think" => "think",
        _ => "other",
    }
}
