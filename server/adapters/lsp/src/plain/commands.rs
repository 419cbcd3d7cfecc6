//! `workspace/executeCommand`. Each command answers at once, and does its work in the background.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use lsp_types::{CodeAction, CodeActionKind, CodeActionOrCommand, Command, MessageType, Url};
use pairls_protocol::{
    Decision,
    changes::{QuickEdit, ResolveHunks},
    request::{AnswerPrompt, Selection},
};
use serde::de::DeserializeOwned;
use serde_json::{Value, from_value};
use tower_lsp::jsonrpc;

use super::{Ask, Plain};

pub(super) const ASK: &str = "pairls.ask";
pub(super) const FIX: &str = "pairls.fix";
pub(super) const SEND: &str = "pairls.send";
pub(super) const ANSWER: &str = "pairls.answer";

pub(super) const ANSWER_WITH_DRAFT: &str = "pairls.answerWithDraft";
pub(super) const CANCEL: &str = "pairls.cancel";
pub(super) const RESOLVE: &str = "pairls.resolve";
pub(super) const DRAFT: &str = "pairls.draft";
pub(super) const UNDO: &str = "/undo";
pub(super) const REDO: &str = "/redo";

/// The error is for the user.
type Handler = fn(&Arc<Plain>, Vec<Value>) -> Result<(), String>;

const COMMANDS: &[(&str, Handler)] = &[
    (ASK, |plain, arguments| ask(plain, arguments)),
    ("pairls.edit", quick_edit),
    (FIX, |plain, arguments| plain.queue("Fix this.".to_owned(), Some(only(arguments)?), false)),
    (SEND, |plain, _| {
        plain.queue(plain.file.draft().ok_or("type a message at the top of the chat file first")?, None, true)
    }),
    (DRAFT, |plain, arguments| only(arguments).map(|text| drop(tokio::spawn(Arc::clone(plain).start_draft(text))))),
    (ANSWER, |plain, arguments| only(arguments).map(|request: AnswerPrompt| plain.submit(request))),
    (ANSWER_WITH_DRAFT, |plain, arguments| {
        let (request, draft): (AnswerPrompt, String) =
            from_value(arguments.into()).map_err(|error| format!("wrong arguments: {error}"))?;
        plain.submit(request);
        let plain = Arc::clone(plain);
        tokio::spawn(async move { plain.file.clear_draft(&draft).await });
        Ok(())
    }),
    (RESOLVE, |plain, arguments| only(arguments).map(|request: ResolveHunks| plain.submit(request))),
    ("pairls.chat", |plain, _| {
        tokio::spawn(Arc::clone(plain).start_draft(String::new()));
        Ok(())
    }),
    ("pairls.undo", |plain, _| plain.queue(UNDO.to_owned(), None, false)),
    ("pairls.redo", |plain, _| plain.queue(REDO.to_owned(), None, false)),
    ("pairls.allow", |plain, _| answer_oldest(plain, Decision::Allow)),
    ("pairls.deny", |plain, _| answer_oldest(plain, Decision::Deny)),
    (CANCEL, |plain, _| {
        plain.cancel();
        Ok(())
    }),
];

pub(crate) fn command_names() -> Vec<String> {
    COMMANDS.iter().map(|(name, _)| (*name).to_owned()).collect()
}

pub(super) fn action(title: &str, command: &str, arguments: impl Into<Vec<Value>>) -> CodeActionOrCommand {
    let command = Command::new(title.to_owned(), command.to_owned(), Some(arguments.into()));
    CodeAction {
        title: title.to_owned(),
        kind: Some(CodeActionKind::QUICKFIX),
        command: Some(command),
        ..CodeAction::default()
    }
    .into()
}

impl Plain {
    pub(crate) fn execute(self: &Arc<Self>, name: &str, arguments: Vec<Value>) -> jsonrpc::Result<()> {
        let handler =
            COMMANDS.iter().find(|(known, _)| *known == name).ok_or_else(|| format!("there is no command {name}"));
        handler.and_then(|(_, handler)| handler(self, arguments)).map_err(|message| {
            // Helix never shows an error reply.
            let (editor, told) = (Arc::clone(&self.editor), message.clone());
            tokio::spawn(async move { editor.tell(MessageType::ERROR, &told).await });
            jsonrpc::Error::invalid_params(message)
        })
    }

    pub(super) fn queue(&self, content: String, selection: Option<Selection>, is_draft: bool) -> Result<(), String> {
        self.asks.send(Ask { content, selection, is_draft }).map_err(|_| "the chat has stopped".to_owned())
    }
}

fn ask(plain: &Plain, arguments: Vec<Value>) -> Result<(), String> {
    let arguments = Value::Array(arguments);
    if let Ok((content,)) = from_value(arguments.clone()) {
        return plain.queue(content, None, false);
    }
    let (named, first_line, last_line, content): (String, _, _, _) =
        from_value(arguments).map_err(|_| format!("{ASK} takes [prompt] or [file, first line, last line, prompt]"))?;
    let path = code_file(plain, &named).unwrap_or_else(|missing| {
        let (editor, told) = (Arc::clone(&plain.editor), format!("{missing}, so its lines are not sent"));
        tokio::spawn(async move { editor.tell(MessageType::WARNING, &told).await });
        None
    });
    plain.queue(content, path.map(|path| Selection { path, first_line, last_line, ..Selection::default() }), false)
}

fn quick_edit(plain: &Arc<Plain>, arguments: Vec<Value>) -> Result<(), String> {
    let (named, first_line, last_line, instruction): (String, _, _, String) =
        from_value(arguments.into()).map_err(|_| "pairls.edit takes [file, first line, last line, instruction]")?;
    let path = code_file(plain, &named)?.ok_or("a quick edit is for a file of the project")?;
    let (plain, request) =
        (Arc::clone(plain), QuickEdit { path, first_line, last_line, instruction, problems: Vec::new() });
    tokio::spawn(async move {
        match plain.engine.request(request).await {
            Ok(Some(hunk)) => {
                plain
                    .editor
                    .tell(MessageType::INFO, &format!("{} is proposed; its code actions decide", hunk.title))
                    .await
            }
            Ok(None) => plain.editor.tell(MessageType::INFO, "the quick edit has changed nothing").await,
            Err(error) => plain.editor.tell(MessageType::ERROR, &error.message).await,
        }
    });
    Ok(())
}

/// `None` for the chat file or a scratch buffer, which a key binding passes too.
fn code_file(plain: &Plain, named: &str) -> Result<Option<PathBuf>, String> {
    let path = Url::parse(named).ok().and_then(|uri| uri.to_file_path().ok()).unwrap_or_else(|| named.into());
    let workspace = plain.engine.workspace();
    // Helix names a file from its own directory.
    let candidates = [workspace.root().join(&path), std::path::absolute(&path).unwrap_or_default()];
    let is_code = |path: &Path| workspace.exists(path) && !path.is_dir() && !workspace.is_private(path);
    let found = candidates.iter().find(|path| is_code(&workspace.resolve(path))).cloned();
    // Helix passes `[scratch]` for a buffer that has no file.
    let is_no_file =
        named.ends_with(']') || candidates.iter().any(|path| workspace.is_private(&workspace.resolve(path)));
    if found.is_some() || is_no_file { Ok(found) } else { Err(format!("{named} was not found")) }
}

fn only<Argument: DeserializeOwned>(arguments: Vec<Value>) -> Result<Argument, String> {
    from_value(arguments.into()).map(|(argument,)| argument).map_err(|error| format!("wrong arguments: {error}"))
}

fn answer_oldest(plain: &Plain, decision: Decision) -> Result<(), String> {
    // The user may have answered elsewhere a moment ago, which is no error.
    plain
        .chats
        .lock()
        .prompts()
        .and_then(|prompts| prompts.answer_oldest(decision))
        .into_iter()
        .for_each(|request| plain.submit(request));
    Ok(())
}
