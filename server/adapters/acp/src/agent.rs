//! ACP's requests, as the engine's.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use agent_client_protocol::v1::schema::{
    CancelNotification, FileSystemCapabilities, InitializeRequest, ListSessionsRequest, LoadSessionRequest,
    NewSessionRequest, PromptRequest, SessionConfigOptionValue, SetSessionConfigOptionRequest, SetSessionModeRequest,
};
use anyhow::{Context, bail, ensure};
use pairls_agent::{Engine, Feature};
use pairls_protocol::{
    Outcome, SessionId,
    request::{CancelTurn, CreateSession, GetStatus, ListCommands, Mode, Sent},
};
use pairls_workspace::Editor;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::{
    Launch, Peer, Project,
    buffers::{AcpEditor, PullFirst},
    input,
    updates::Thread,
};

pub(crate) struct Agent {
    launch: Launch,
    files: OnceLock<FileSystemCapabilities>,
    projects: Mutex<HashMap<PathBuf, (Engine, Arc<AcpEditor>)>>,
    /// By ACP's name for them, which stays when `/new` or `/resume` puts another chat behind it.
    threads: Mutex<HashMap<String, Arc<Thread>>>,
}

impl Agent {
    pub(crate) fn new(launch: Launch) -> Self {
        Self { launch, files: OnceLock::new(), projects: Mutex::default(), threads: Mutex::default() }
    }

    pub(crate) async fn initialize(&self, request: InitializeRequest, _: Peer) -> anyhow::Result<Value> {
        let _ = self.files.set(request.client_capabilities.fs);
        Ok(json!({
            "protocolVersion": 1,
            "agentInfo": { "name": "pairls", "version": env!("CARGO_PKG_VERSION") },
            "agentCapabilities": {
                "loadSession": true,
                "promptCapabilities": { "image": true, "embeddedContext": true },
                "mcpCapabilities": { "http": true },
                "sessionCapabilities": { "list": {}, "additionalDirectories": {} },
            },
        }))
    }

    pub(crate) async fn new_session(&self, request: NewSessionRequest, peer: Peer) -> anyhow::Result<Value> {
        let engine = self.project(&request.cwd, &peer)?.0;
        engine.sources().set_from_editor(input::settings(&request.mcp_servers));
        let id = engine.request(CreateSession::default()).await?.id;
        let thread = self.open(&request.cwd, &request.additional_directories, id.clone(), peer)?;
        Ok(json!({ "sessionId": id, "configOptions": thread.options().await?, "modes": self.introduce(thread).await? }))
    }

    pub(crate) async fn load_session(&self, request: LoadSessionRequest, peer: Peer) -> anyhow::Result<Value> {
        let id = SessionId(request.session_id.to_string());
        let thread = self.open(&request.cwd, &request.additional_directories, id, peer)?;
        thread.engine.sources().set_from_editor(input::settings(&request.mcp_servers));
        thread.replay().await?;
        Ok(json!({ "configOptions": thread.options().await?, "modes": self.introduce(thread).await? }))
    }

    pub(crate) async fn list_sessions(&self, request: ListSessionsRequest, peer: Peer) -> anyhow::Result<Value> {
        let engine = self.project(&request.cwd.clone().map_or_else(std::env::current_dir, Ok)?, &peer)?.0;
        let chats = match request.cwd {
            Some(_) => engine.store().sessions(&engine.key()).await?,
            None => engine.store().all_sessions().await?,
        };
        let listed = chats.into_iter().map(|chat| {
            let updated_at = jiff::Timestamp::from_millisecond(chat.updated_ms).unwrap_or_default().to_string();
            let folder = request.cwd.clone().unwrap_or(chat.project.into());
            json!({ "sessionId": chat.id, "cwd": folder, "title": chat.title, "updatedAt": updated_at })
        });
        Ok(json!({ "sessions": listed.collect::<Value>() }))
    }

    pub(crate) async fn set_mode(&self, request: SetSessionModeRequest, _: Peer) -> anyhow::Result<Value> {
        self.thread(&request.session_id)?.choose("mode", &request.mode_id.to_string()).await?;
        Ok(json!({}))
    }

    pub(crate) async fn set_option(&self, request: SetSessionConfigOptionRequest, _: Peer) -> anyhow::Result<Value> {
        let thread = self.thread(&request.session_id)?;
        let SessionConfigOptionValue::ValueId { value } = request.value else {
            bail!("{} is no switch", request.config_id)
        };
        thread.choose(&request.config_id.to_string(), &value.to_string()).await?;
        Ok(json!({ "configOptions": thread.options().await? }))
    }

    pub(crate) async fn prompt(&self, request: PromptRequest, _: Peer) -> anyhow::Result<Value> {
        let thread = self.thread(&request.session_id)?;
        let cancels = thread.cancels.subscribe();
        let context = thread.engine.context(&thread.engine.session(&thread.chat()).await?).await?;
        let (message, mut paths) = input::message(request.prompt, &context);
        if message.content.starts_with('/') {
            paths.extend(thread.editor.known_files());
        }
        thread.editor.speak_for(&thread.chat(), Some(&thread.name));
        thread.editor.refresh(&paths).await;
        if cancels.has_changed()? {
            return Ok(json!({ "stopReason": "cancelled" }));
        }
        let (outcome, reason) = match thread.engine.request(message).await? {
            Sent::Accepted { after } => thread.follow(after).await?,
            Sent::CommandAnswered { view, switch_to } => {
                thread.say(&view.to_markdown())?;
                let mut running_after = None;
                if let Some(chat) = switch_to {
                    running_after = thread.engine.session(&chat).await?.running_after();
                    thread.switch_to(chat);
                }
                thread.show_mode().await?;
                match running_after {
                    Some(after) => thread.follow(after).await?,
                    None => (Outcome::Completed, None),
                }
            }
        };
        let stop_reason = match (outcome, reason) {
            (Outcome::Failed, Some(reason)) if reason == Outcome::REFUSAL => "refusal",
            (Outcome::Failed, Some(reason)) => bail!(reason),
            (Outcome::Completed | Outcome::Failed, _) => "end_turn",
            (Outcome::Limited, _) => "max_turn_requests",
            (Outcome::Cancelled, _) => "cancelled",
        };
        Ok(json!({ "stopReason": stop_reason }))
    }

    pub(crate) async fn cancel(&self, request: &CancelNotification) {
        if let Ok(thread) = self.thread(&request.session_id) {
            thread.cancels.send_replace(());
            if let Err(error) = thread.engine.request(CancelTurn { session: thread.chat() }).await {
                tracing::debug!("a cancel was not taken: {error:#}");
            }
        }
    }

    pub(crate) async fn shutdown(&self) {
        let engines: Vec<_> = self.projects.lock().drain().map(|(_, (engine, _))| engine).collect();
        futures::future::join_all(engines.iter().map(Engine::shutdown)).await;
    }

    fn project(&self, root: &Path, peer: &Peer) -> anyhow::Result<(Engine, Arc<AcpEditor>)> {
        ensure!(root.is_absolute() && root.is_dir(), "{} is not the full path of a folder", root.display());
        let mut projects = self.projects.lock();
        if let Some(known) = projects.get(root) {
            return Ok(known.clone());
        }
        let editor = Arc::new(AcpEditor::new(peer.clone(), &self.files.get().cloned().unwrap_or_default()));
        let (buffers, feature) =
            (Arc::clone(&editor.buffers), Feature::default().interceptor(PullFirst(Arc::clone(&editor))));
        let engine = (self.launch)(Project { root: root.to_owned(), buffers, editor: editor.clone(), feature })?;
        Ok(projects.entry(root.to_owned()).or_insert((engine, editor)).clone())
    }

    fn open(&self, root: &Path, other_roots: &[PathBuf], chat: SessionId, peer: Peer) -> anyhow::Result<Arc<Thread>> {
        let (engine, editor) = self.project(root, &peer)?;
        other_roots.iter().for_each(|root| engine.workspace().add_root(root));
        let thread = Arc::new(Thread::new(engine, editor, peer, chat));
        self.threads.lock().insert(thread.name.clone(), Arc::clone(&thread));
        Ok(thread)
    }

    fn thread(&self, name: &impl ToString) -> anyhow::Result<Arc<Thread>> {
        self.threads.lock().get(&name.to_string()).cloned().context("there is no such session; start or load one first")
    }

    /// Returns the modes. The commands follow, since an editor drops updates for a session that it has yet to hear of.
    async fn introduce(&self, thread: Arc<Thread>) -> anyhow::Result<Value> {
        let status = thread.engine.request(GetStatus { session: thread.chat() }).await?;
        let commands = thread.engine.request(ListCommands {}).await?;
        tokio::spawn(async move {
            tokio::time::sleep(std::time::Duration::from_millis(50)).await;
            let listed = commands.iter().map(
                |command| json!({ "name": command.name, "description": command.description, "input": { "hint": "" } }),
            );
            thread.update(
                json!({ "sessionUpdate": "available_commands_update", "availableCommands": listed.collect::<Value>() }),
            )?;
            status.problem.map_or(Ok(()), |problem| thread.say(&problem))?;
            thread.list_models().await;
            thread.show_options().await
        });
        let modes =
            Mode::ALL.map(|mode| json!({ "id": mode.name(), "name": mode.name(), "description": mode.meaning() }));
        Ok(json!({ "currentModeId": status.mode.name(), "availableModes": modes }))
    }
}
