//! Open prompts, as diagnostics and code actions. Unlike a dialog, those never take the keyboard.

use lsp_types::{CodeActionOrCommand, Diagnostic, DiagnosticSeverity, Range};
use pairls_protocol::{Answer, Decision, PromptId, PromptSubject, changes::name_some, request::AnswerPrompt};

use super::commands::{ANSWER, ANSWER_WITH_DRAFT, action};

/// The oldest first.
#[derive(Default)]
pub(super) struct OpenPrompts(Vec<Prompt>);

struct Prompt {
    id: PromptId,
    /// One line.
    summary: String,
    detail: Option<String>,
    /// The refusal comes first, because editors preselect the first action.
    choices: Vec<(String, Answer)>,
    with_text: Option<WithText>,
}

/// The title of the action that answers with the chat file's draft, and that answer.
type WithText = (&'static str, fn(String) -> Answer);

fn deny_because(reason: String) -> Answer {
    Answer::Decision { decision: Decision::Deny, reason: Some(reason) }
}

impl Prompt {
    fn new(pairls_protocol::Prompt { id, subject }: &pairls_protocol::Prompt) -> Self {
        match subject {
            PromptSubject::Permission(permission) => {
                let named = [("Deny", Decision::Deny), ("Allow", Decision::Allow)];
                let named = named.map(|(verb, decision)| (format!("{verb}: {}", permission.action), decision));
                let offered = named.into_iter().chain(permission.approvals().into_iter().skip(1));
                let detail =
                    permission.command.iter().cloned().chain([format!("Asked because {}.", permission.reason)]);
                Self {
                    id: id.clone(),
                    summary: format!("may I {}?", permission.action),
                    detail: Some(detail.collect::<Vec<_>>().join("\n")),
                    choices: offered.map(|(title, decision)| (title, decision.into())).collect(),
                    with_text: Some(("Deny, with this message as the reason", deny_because)),
                }
            }
            PromptSubject::Question(question) => {
                let options = question.options.iter().map(|text| (text.clone(), Answer::Text { text: text.clone() }));
                let (summary, rest) = question.text.split_once('\n').unwrap_or((&question.text, ""));
                let choices =
                    [(format!("Dismiss: {summary}"), Decision::Deny.into())].into_iter().chain(options).collect();
                // The chat file is no place for a password.
                let detail =
                    if question.is_secret { "Type it in a terminal, with `pairls attach`." } else { rest.trim() };
                let detail = (!detail.is_empty()).then(|| detail.to_owned());
                let answer: WithText = ("Answer with this message", |text| Answer::Text { text });
                let with_text = (!question.is_secret).then_some(answer);
                Self { id: id.clone(), summary: summary.to_owned(), detail, choices, with_text }
            }
            PromptSubject::Review { hunks, offers_auto } => {
                let auto = format!("Accept all, and {}", Decision::AUTO_MEANS);
                let choices = [
                    ("Reject all proposed changes", Decision::Deny),
                    ("Accept all proposed changes", Decision::Allow),
                    ("Accept all, and apply later edits without asking", Decision::Always),
                ];
                let choices = choices.into_iter().chain(offers_auto.then_some((&*auto, Decision::Auto)));
                Self {
                    id: id.clone(),
                    summary: format!(
                        "review {}",
                        name_some(&hunks.iter().map(|hunk| hunk.title.clone()).collect::<Vec<_>>())
                    ),
                    detail: None,
                    choices: choices.map(|(title, decision)| (title.to_owned(), decision.into())).collect(),
                    with_text: Some(("Reject all, with this message as the reason", deny_because)),
                }
            }
        }
    }
}

impl OpenPrompts {
    pub(super) fn new(prompts: &[pairls_protocol::Prompt]) -> Self {
        Self(prompts.iter().map(Prompt::new).collect())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn nudge(&self) -> Option<String> {
        self.0.first().map(|prompt| format!("{} (answer with a code action)", prompt.summary))
    }

    pub(super) fn diagnostics(&self) -> Vec<Diagnostic> {
        let diagnostic = |prompt: &Prompt| Diagnostic {
            severity: Some(DiagnosticSeverity::WARNING),
            source: Some("pairls".to_owned()),
            ..Diagnostic::new_simple(
                Range::default(),
                [&prompt.summary].into_iter().chain(&prompt.detail).cloned().collect::<Vec<_>>().join("\n"),
            )
        };
        self.0.iter().map(diagnostic).collect()
    }

    /// Each names its prompt, so that a menu left open cannot answer a later one.
    pub(super) fn actions(&self) -> Vec<CodeActionOrCommand> {
        let Some(Prompt { id, choices, .. }) = self.0.first() else { return Vec::new() };
        let request = |answer: &Answer| {
            serde_json::to_value(AnswerPrompt { id: id.clone(), answer: answer.clone() }).unwrap_or_default()
        };
        choices
            .iter()
            .map(|(title, answer)| action(&title.replace(char::is_control, " "), ANSWER, [request(answer)]))
            .collect()
    }

    pub(super) fn draft_action(&self, draft: &str) -> Option<CodeActionOrCommand> {
        let Prompt { id, with_text, .. } = self.0.first()?;
        let (title, answer) = with_text.as_ref()?;
        let request = serde_json::to_value(AnswerPrompt { id: id.clone(), answer: answer(draft.to_owned()) }).ok()?;
        Some(action(title, ANSWER_WITH_DRAFT, [request, draft.into()]))
    }

    /// To allow a question is to take its first option.
    pub(super) fn answer_oldest(&self, decision: Decision) -> Option<AnswerPrompt> {
        let prompt = self.0.first()?;
        let (_, answer) = prompt.choices.get(usize::from(decision != Decision::Deny))?;
        Some(AnswerPrompt { id: prompt.id.clone(), answer: answer.clone() })
    }
}
