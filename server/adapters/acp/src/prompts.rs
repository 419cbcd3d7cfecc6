//! The engine's prompts as ACP's one way to ask: a request for permission, with options.

use std::sync::Arc;

use agent_client_protocol::v1::schema::{RequestPermissionOutcome, RequestPermissionRequest};
use pairls_protocol::{Answer, Decision, Prompt, PromptId, PromptSubject, code_block, request::AnswerPrompt};
use serde_json::{Value, json};

use crate::{
    typed,
    updates::{Thread, diff},
};

impl Thread {
    /// `call` is the tool call that it belongs to. Without one, it is shown as a call of its own.
    pub(crate) fn put_to_user(
        self: &Arc<Self>,
        Prompt { id, subject }: Prompt,
        call: Option<&str>,
    ) -> anyhow::Result<()> {
        let shown = |title: &str, content: Value| match call {
            Some(call) => json!({ "toolCallId": call, "content": content }),
            None => json!({ "toolCallId": format!("prompt/{id}"), "title": title, "content": content }),
        };
        let text = |text: String| vec![json!({ "type": "content", "content": { "type": "text", "text": text } })];
        let decisions = |approvals: Vec<(String, Decision)>, refusal: &str| {
            let all = approvals.into_iter().chain([(refusal.to_owned(), Decision::Deny)]);
            all.map(|(name, decision)| (name, decision.into())).collect()
        };
        match subject {
            PromptSubject::Permission(permission) => {
                let subject = code_block("", permission.command.as_ref().unwrap_or(&permission.action));
                let content = text(format!("{subject}\n\nAsked because {}.", permission.reason));
                self.ask(
                    id.clone(),
                    shown(&permission.action, content.into()),
                    decisions(permission.approvals(), "Deny"),
                )
            }
            PromptSubject::Review { hunks, offers_auto } => {
                let usual =
                    [("Accept", Decision::Allow), ("Accept, and apply later edits without asking", Decision::Always)];
                let auto = offers_auto.then(|| (format!("Accept, and {}", Decision::AUTO_MEANS), Decision::Auto));
                let approvals =
                    usual.map(|(name, decision)| (name.to_owned(), decision)).into_iter().chain(auto).collect();
                self.ask(
                    id.clone(),
                    shown("Review a change", hunks.iter().map(diff).collect()),
                    decisions(approvals, "Reject"),
                )
            }
            PromptSubject::Question(question) if question.is_secret => {
                self.say(&format!("**{}.** Type it in a terminal, with `pairls attach`.", question.text))
            }
            PromptSubject::Question(question) => {
                let options = question.options.into_iter().map(|text| (text.clone(), Answer::Text { text }));
                let choices =
                    options.chain([("Answer in the chat instead".to_owned(), Decision::Deny.into())]).collect();
                self.ask(id.clone(), shown("A question", text(question.text).into()), choices)
            }
        }
    }

    fn ask(self: &Arc<Self>, id: PromptId, call: Value, mut choices: Vec<(String, Answer)>) -> anyhow::Result<()> {
        let option = |(index, (name, answer)): (usize, &(String, Answer))| {
            let kind = match answer {
                Answer::Decision { decision: Decision::Always | Decision::Edit | Decision::Auto, .. } => "allow_always",
                Answer::Decision { decision: Decision::Deny, .. } => "reject_once",
                _ => "allow_once",
            };
            json!({ "optionId": index.to_string(), "name": name, "kind": kind })
        };
        let options: Value = choices.iter().enumerate().map(option).collect();
        let closing = call["title"].is_string().then(
            || json!({ "sessionUpdate": "tool_call_update", "toolCallId": call["toolCallId"], "status": "completed" }),
        );
        let request: RequestPermissionRequest =
            typed(json!({ "sessionId": self.name, "toolCall": call, "options": options }))?;
        let (reply, thread) = (self.peer.send_request(request), Arc::clone(self));
        tokio::spawn(async move {
            let chosen = match reply.block_task().await.map(|reply| reply.outcome) {
                Ok(RequestPermissionOutcome::Selected(selected)) => {
                    selected.option_id.to_string().parse::<usize>().ok()
                }
                _ => None,
            };
            let answer = chosen
                .filter(|index| *index < choices.len())
                .map_or(Decision::Deny.into(), |index| choices.swap_remove(index).1);
            if let Some(Err(error)) = closing.map(|update| thread.update(update)) {
                tracing::debug!("a question was left open: {error:#}");
            }
            // This fails only if the prompt has been answered elsewhere, or withdrawn.
            if let Err(error) = thread.engine.request(AnswerPrompt { id, answer }).await {
                tracing::debug!("an answer was not taken: {error:#}");
            }
        });
        Ok(())
    }
}
