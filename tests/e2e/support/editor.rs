//! An editor that speaks standard LSP, with its own idea of positions.

use std::{
    collections::{HashMap, VecDeque},
    io::{BufRead, BufReader, Read, Write},
    path::{Path, PathBuf},
    sync::Arc,
};

use lsp_types::Url;
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{Home, home::Running, until};

/// What the editor does with the next edit that the server sends. Without one, it applies the edit if it is current.
pub(crate) enum Manner {
    /// The user inserts this text at that offset just before the edit arrives.
    TypesFirst(usize, String),
    /// The same, and the editor then skips the stale edit and claims to have applied it, as Neovim does.
    TypesFirstAndLies(usize, String),
    Refuses,
    /// It never replies, until the test does.
    Ignores,
}

pub(crate) struct Editor {
    state: Arc<Mutex<State>>,
    project: PathBuf,
    pub(crate) process: Option<Running>,
    pub(crate) capabilities: Value,
}

struct State {
    input: Option<Box<dyn Write + Send>>,
    counts_bytes: bool,
    /// Text and version, by URI.
    buffers: HashMap<String, (String, i64)>,
    manners: VecDeque<Manner>,
    received: Vec<Value>,
    next_id: i64,
}

impl Editor {
    pub(crate) fn start(home: &Home) -> Self {
        Self::launch(home).initialized(&json!({}))
    }

    /// A server that has not been initialized.
    pub(crate) fn launch(home: &Home) -> Self {
        let mut process = home.start(&["lsp"]);
        let editor = Self::over(&home.project, process.0.stdin.take().unwrap(), process.0.stdout.take().unwrap());
        Self { process: Some(process), ..editor }
    }

    pub(crate) fn over(project: &Path, input: impl Write + Send + 'static, output: impl Read + Send + 'static) -> Self {
        let input = Some(Box::new(input) as _);
        let state = State {
            input,
            counts_bytes: false,
            buffers: HashMap::new(),
            manners: VecDeque::new(),
            received: Vec::new(),
            next_id: 0,
        };
        let state = Arc::new(Mutex::new(state));
        let listener = Arc::clone(&state);
        std::thread::spawn(move || {
            let mut output = BufReader::new(output);
            while let Some(message) = read_message(&mut output) {
                listener.lock().receive(message);
            }
        });
        Self { state, project: project.to_owned(), process: None, capabilities: Value::Null }
    }

    /// `overrides` replace fields of the usual parameters.
    pub(crate) fn initialized(mut self, overrides: &Value) -> Self {
        let mut params = json!({ "rootUri": self.uri(""), "capabilities": {} });
        params.as_object_mut().unwrap().extend(overrides.as_object().unwrap().clone());
        let usual = [["workspace", "workspaceEdit", "documentChanges"], ["window", "showDocument", "support"]];
        for [area, ability, field] in usual {
            let value = &mut params["capabilities"][area][ability][field];
            *value = value.as_bool().unwrap_or(true).into();
        }
        self.capabilities = self.request("initialize", params)["capabilities"].take();
        self.state.lock().counts_bytes = self.capabilities["positionEncoding"] == "utf-8";
        self.notify("initialized", json!({}));
        self
    }

    /// The URI of a file of the project, or `name` itself if it is one.
    pub(crate) fn uri(&self, name: &str) -> String {
        if name.starts_with("file:") {
            name.to_owned()
        } else {
            Url::from_file_path(self.project.join(name)).unwrap().into()
        }
    }

    pub(crate) fn send_bytes(&self, bytes: &[u8]) {
        self.state.lock().input.as_mut().unwrap().write_all(bytes).unwrap();
    }

    pub(crate) fn send(&self, message: Value) {
        self.state.lock().send(message);
    }

    pub(crate) fn notify(&self, method: &str, params: Value) {
        self.send(Value::from_iter([("method", method.into()), ("params", params)]));
    }

    pub(crate) fn close_input(&self) {
        self.state.lock().input = None;
    }

    /// Sends a request, and returns its id without waiting.
    pub(crate) fn begin(&self, method: &str, params: Value) -> i64 {
        let mut state = self.state.lock();
        state.next_id += 1;
        let id = state.next_id;
        state.send(Value::from_iter([("id", id.into()), ("method", method.into()), ("params", params)]));
        id
    }

    #[track_caller]
    pub(crate) fn reply_to(&self, id: impl Into<Value>) -> Value {
        let id = id.into();
        self.wait_for(&format!("reply {id}"), |message| {
            message.get("id") == Some(&id) && message.get("method").is_none()
        })
    }

    #[track_caller]
    pub(crate) fn request(&self, method: &str, params: Value) -> Value {
        let mut reply = self.reply_to(self.begin(method, params));
        assert!(reply.get("error").is_none(), "{method}: {reply}");
        reply["result"].take()
    }

    #[track_caller]
    pub(crate) fn error_of(&self, method: &str, params: Value) -> Value {
        self.reply_to(self.begin(method, params))["error"].take()
    }

    #[track_caller]
    pub(crate) fn wait_for(&self, what: &str, matches: impl Fn(&Value) -> bool) -> Value {
        until(what, || self.state.lock().received.iter().find(|message| matches(message)).cloned())
    }

    /// The parameters of every message with this method so far.
    pub(crate) fn received(&self, method: &str) -> Vec<Value> {
        self.state
            .lock()
            .received
            .iter()
            .filter(|message| message["method"] == method)
            .map(|message| message["params"].clone())
            .collect()
    }

    #[track_caller]
    pub(crate) fn wait_for_message(&self, part: &str) {
        self.wait_for(part, |message| message["method"] == "window/showMessage" && message.to_string().contains(part));
    }

    #[track_caller]
    pub(crate) fn execute(&self, command: &str, arguments: Value) {
        self.request(
            "workspace/executeCommand",
            Value::from_iter([("command", command.into()), ("arguments", arguments)]),
        );
    }

    #[track_caller]
    pub(crate) fn ask(&self, prompt: &str) {
        self.execute("pairls.ask", json!([prompt]));
    }

    /// Starts a chat as a plugin would, and returns its id.
    pub(crate) fn new_session(&self) -> Value {
        let session = self.request("pairls/session/create", json!({}))["id"].take();
        self.request("pairls/session/subscribe", json!({ "session": session }));
        session
    }

    pub(crate) fn say(&self, session: &Value, content: &str) -> Value {
        self.request("pairls/session/send", json!({ "session": session, "content": content }))
    }

    /// Waits for the event of this type that has `skipped` others of the type before it.
    #[track_caller]
    pub(crate) fn event(&self, kind: &str, skipped: usize) -> Value {
        until(kind, || self.received("pairls/event").into_iter().filter(|event| event["type"] == kind).nth(skipped))
    }

    /// Answers the permission that has `skipped` others before it, and returns its event.
    #[track_caller]
    pub(crate) fn answer(&self, skipped: usize, decision: &str) -> Value {
        let asked = self.event("permission_requested", skipped);
        self.request("pairls/prompt/answer", json!({ "id": asked["id"], "decision": decision }));
        asked
    }

    /// Answers the question that has `skipped` others before it, and returns its text.
    #[track_caller]
    pub(crate) fn reply(&self, skipped: usize, text: &str) -> Value {
        let mut asked = self.event("question_requested", skipped);
        self.request("pairls/prompt/answer", json!({ "id": asked["id"], "text": text }));
        asked["text"].take()
    }

    pub(crate) fn open(&self, name: &str) {
        let uri = self.uri(name);
        let text = std::fs::read_to_string(Url::parse(&uri).unwrap().to_file_path().unwrap()).unwrap_or_default();
        self.state.lock().open(&uri, &text);
    }

    pub(crate) fn text(&self, name: &str) -> String {
        self.state.lock().buffers[&self.uri(name)].0.clone()
    }

    /// Inserts `text` in front of the first `before`.
    pub(crate) fn type_before(&self, name: &str, before: &str, text: &str) {
        let (mut state, uri) = (self.state.lock(), self.uri(name));
        let offset = state.buffers[&uri].0.find(before).unwrap();
        state.insert(&uri, offset, text);
    }

    /// The document and the position just after the first `text`, as LSP's requests name them.
    pub(crate) fn place_after(&self, name: &str, text: &str) -> Value {
        let before = self.text(name).split_once(text).unwrap().0.to_owned() + text;
        let character = before.rsplit('\n').next().unwrap().encode_utf16().count();
        let position = json!({ "line": before.matches('\n').count(), "character": character });
        json!({ "textDocument": { "uri": self.uri(name) }, "position": position })
    }

    /// Makes an edit as the user would, opening its file if need be.
    pub(crate) fn retype(&self, uri: &str, range: &Value, text: &Value) {
        if !self.state.lock().buffers.contains_key(uri) {
            self.open(uri);
        }
        self.state.lock().change(uri, &[json!({ "range": range, "text": text })]);
    }

    /// Inserts `text` that far through the buffer, from 0 to 1.
    pub(crate) fn type_at(&self, name: &str, fraction: f64, text: &str) {
        let (mut state, uri) = (self.state.lock(), self.uri(name));
        let buffer = &state.buffers[&uri].0;
        let offset = buffer.floor_char_boundary((buffer.len() as f64 * fraction) as usize);
        state.insert(&uri, offset, text);
    }

    /// What was to be typed before edits that never came.
    pub(crate) fn unused_typing(&self) -> String {
        let state = self.state.lock();
        state
            .manners
            .iter()
            .filter_map(|manner| if let Manner::TypesFirst(_, text) = manner { Some(text.as_str()) } else { None })
            .collect()
    }

    pub(crate) fn save(&self, name: &str) {
        std::fs::write(self.project.join(name), self.text(name)).unwrap();
        self.notify("textDocument/didSave", json!({ "textDocument": { "uri": self.uri(name) } }));
    }

    pub(crate) fn expect(&self, manners: impl IntoIterator<Item = Manner>) {
        self.state.lock().manners.extend(manners);
    }

    /// The URI of the chat file, once the server has had it shown.
    #[track_caller]
    pub(crate) fn chat(&self) -> String {
        let shown = self.wait_for("the chat to be shown", |message| message["method"] == "window/showDocument");
        shown["params"]["uri"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub(crate) fn wait_for_chat(&self, part: &str) -> String {
        let chat = self.chat();
        until(&format!("{part:?} in the chat"), || Some(self.text(&chat)).filter(|text| text.contains(part)))
    }

    pub(crate) fn diagnostics(&self, name: &str) -> Vec<Value> {
        let latest = self
            .received("textDocument/publishDiagnostics")
            .into_iter()
            .rfind(|params| params["uri"] == self.uri(name));
        latest.and_then(|params| params["diagnostics"].as_array().cloned()).unwrap_or_default()
    }

    pub(crate) fn actions(&self, name: &str, line: usize) -> Vec<Value> {
        let at = json!({ "line": line, "character": 0 });
        let params = json!({ "textDocument": { "uri": self.uri(name) }, "range": { "start": at, "end": at }, "context": { "diagnostics": [] } });
        self.request("textDocument/codeAction", params).as_array().cloned().unwrap_or_default()
    }

    /// Waits for a code action whose title starts with `title`, and runs the first such.
    #[track_caller]
    pub(crate) fn choose(&self, name: &str, line: usize, title: &str) {
        let has_title = |action: &Value| action["title"].as_str().unwrap().starts_with(title);
        let mut action =
            until(&format!("the action {title:?}"), || self.actions(name, line).into_iter().find(has_title));
        self.request("workspace/executeCommand", action["command"].take());
    }
}

impl State {
    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        let body = message.to_string();
        // The server may have exited.
        let _ = self
            .input
            .as_mut()
            .map(|input| input.write_all(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes()));
    }

    fn receive(&mut self, message: Value) {
        let result = match message["method"].as_str().filter(|_| message.get("id").is_some()) {
            Some("workspace/applyEdit") => {
                self.apply(&message["params"]["edit"]).map(|applied| json!({ "applied": applied }))
            }
            Some("window/showDocument") => {
                let uri = message["params"]["uri"].as_str().unwrap();
                if !self.buffers.contains_key(uri) {
                    self.open(uri, &std::fs::read_to_string(Url::parse(uri).unwrap().to_file_path().unwrap()).unwrap());
                }
                Some(json!({ "success": true }))
            }
            Some("pairls/buffers/save") => {
                let uri = message["params"]["uris"][0].as_str().unwrap();
                std::fs::write(Url::parse(uri).unwrap().to_file_path().unwrap(), &self.buffers[uri].0).unwrap();
                Some(true.into())
            }
            Some("pairls/buffers/reload") => Some(true.into()),
            Some(_) => Some(Value::Null),
            None => None,
        };
        if let Some(result) = result {
            self.send(json!({ "id": message["id"], "result": result }));
        }
        self.received.push(message);
    }

    fn open(&mut self, uri: &str, text: &str) {
        self.buffers.insert(uri.to_owned(), (text.to_owned(), 1));
        let document = json!({ "uri": uri, "languageId": "text", "version": 1, "text": text });
        self.send(json!({ "method": "textDocument/didOpen", "params": { "textDocument": document } }));
    }

    /// `None` for no reply.
    fn apply(&mut self, edit: &Value) -> Option<bool> {
        let unversioned = edit["changes"].as_object().and_then(|changes| changes.iter().next());
        let change = &unversioned.map_or(
            edit["documentChanges"][0].clone(),
            |(uri, edits)| json!({ "textDocument": { "uri": uri, "version": self.buffers[uri].1 }, "edits": edits }),
        );
        let uri = change["textDocument"]["uri"].as_str().unwrap();
        let manner = if uri.contains("/chats/") { None } else { self.manners.pop_front() };
        match &manner {
            Some(Manner::Ignores) => return None,
            Some(Manner::Refuses) => return Some(false),
            Some(Manner::TypesFirst(offset, text) | Manner::TypesFirstAndLies(offset, text)) => {
                self.insert(uri, *offset, text)
            }
            None => {}
        }
        if change["textDocument"]["version"] != self.buffers[uri].1 {
            return Some(matches!(manner, Some(Manner::TypesFirstAndLies(..))));
        }
        let edits = change["edits"].as_array().unwrap().iter().rev();
        self.change(
            uri,
            &edits.map(|edit| json!({ "range": edit["range"], "text": edit["newText"] })).collect::<Vec<_>>(),
        );
        Some(true)
    }

    fn insert(&mut self, uri: &str, offset: usize, text: &str) {
        let before = &self.buffers[uri].0[..offset];
        let character: usize = before.rsplit('\n').next().unwrap().chars().map(|char| self.width(char)).sum();
        let at = json!({ "line": before.matches('\n').count(), "character": character });
        self.change(uri, &[json!({ "range": { "start": at, "end": at }, "text": text })]);
    }

    fn change(&mut self, uri: &str, changes: &[Value]) {
        let (mut text, version) = self.buffers[uri].clone();
        for change in changes {
            let [start, end] = ["start", "end"].map(|side| self.offset(&text, &change["range"][side]));
            text.replace_range(start..end, change["text"].as_str().unwrap());
        }
        self.buffers.insert(uri.to_owned(), (text, version + 1));
        let params = json!({ "textDocument": { "uri": uri, "version": version + 1 }, "contentChanges": changes });
        self.send(json!({ "method": "textDocument/didChange", "params": params }));
    }

    /// Panics at a position inside a character or past the end.
    fn offset(&self, text: &str, position: &Value) -> usize {
        let start: usize =
            text.split_inclusive('\n').take(position["line"].as_u64().unwrap() as usize).map(str::len).sum();
        let (mut offset, mut left) = (start, position["character"].as_u64().unwrap() as usize);
        while left > 0 {
            let char = text[offset..].chars().next().filter(|char| *char != '\n').unwrap();
            (offset, left) = (offset + char.len_utf8(), left.checked_sub(self.width(char)).unwrap());
        }
        offset
    }

    fn width(&self, char: char) -> usize {
        if self.counts_bytes { char.len_utf8() } else { char.len_utf16() }
    }
}

fn read_message(output: &mut impl BufRead) -> Option<Value> {
    let mut head = String::new();
    while output.read_line(&mut head).ok()? > 2 {}
    let mut body = vec![0; head.trim().strip_prefix("Content-Length: ")?.parse().unwrap()];
    output.read_exact(&mut body).ok()?;
    Some(serde_json::from_slice(&body).unwrap())
}
