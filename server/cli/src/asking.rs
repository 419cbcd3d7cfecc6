//! Puts the engine's prompts to the user at the terminal.

use std::io::Write;

use anyhow::{Context, ensure};
use pairls_agent::Engine;
use pairls_protocol::{
    Answer, Decision, Permission, Prompt, PromptSubject, Question,
    changes::{Action, Hunk, ResolveHunks, Scope},
    request::AnswerPrompt,
};

use super::terminal;

const SHOWN_LINES: usize = 200;

pub(super) async fn answer(engine: &Engine, Prompt { id, subject }: Prompt) {
    let answer = match subject {
        PromptSubject::Permission(permission) => ask_permission(&permission).await,
        PromptSubject::Question(question) => ask_question(&question).await,
        PromptSubject::Review { hunks, offers_auto } => {
            let Some(decision) = review(engine, &hunks, offers_auto).await else { return };
            decision.into()
        }
    };
    // This fails only if the prompt has been withdrawn.
    if let Err(error) = engine.request(AnswerPrompt { id, answer }).await {
        tracing::debug!("an answer was not taken: {error:#}");
    }
}

async fn ask_permission(permission: &Permission) -> Answer {
    if let Some(command) = permission.command.as_ref().filter(|command| !permission.action.contains(command.as_str())) {
        terminal::note(&format!("  $ {}", command.replace('\n', "\n    ")));
    }
    terminal::note(&format!("  May I {}?\n  Asked because {}.", permission.action, permission.reason));
    if !permission.always.is_empty() {
        terminal::note(&format!(
            "  Answering always saves this rule for the project: {}",
            permission.always.join("; ")
        ));
    }
    let editing = if permission.always.is_empty() { "" } else { "[e]dit the rule, " };
    let auto = auto_hint(permission.offers_auto);
    let line = terminal::ask(&format!("  [y]es, [a]lways, {editing}{auto}[n]o, or say why not: ")).await;
    match line.to_lowercase().as_str() {
        "y" | "yes" => Decision::Allow.into(),
        "a" | "always" => Decision::Always.into(),
        "e" | "edit" => Decision::Edit.into(),
        "u" | "auto" if permission.offers_auto => Decision::Auto.into(),
        "" | "n" | "no" => Decision::Deny.into(),
        _ => Answer::Decision { decision: Decision::Deny, reason: Some(line) },
    }
}

fn auto_hint(is_offered: bool) -> &'static str {
    if is_offered { "a[u]to, " } else { "" }
}

async fn ask_question(Question { text, options, is_secret, .. }: &Question) -> Answer {
    if *is_secret {
        return terminal::ask_secret(&format!("  {text}: "))
            .await
            .map_or(Decision::Deny.into(), |text| Answer::Text { text });
    }
    let numbered: String = options.iter().zip(1..).map(|(option, number)| format!("  {number}. {option}\n")).collect();
    let line = terminal::ask(&format!("  {text}\n{numbered}  > ")).await;
    let picked = line.parse::<usize>().ok().and_then(|number| options.get(number.checked_sub(1)?));
    if line.is_empty() { Decision::Deny.into() } else { Answer::Text { text: picked.cloned().unwrap_or(line) } }
}

/// `None` once each hunk has been decided on.
async fn review(engine: &Engine, hunks: &[Hunk], offers_auto: bool) -> Option<Decision> {
    let mut left = hunks;
    while let Some(hunk) = left.first() {
        terminal::note(&format!("  {} ({} of {})", hunk.title, hunks.len() - left.len() + 1, hunks.len()));
        terminal::note_diff(&hunk.diff(SHOWN_LINES));
        let line = terminal::ask(&format!(
            "  Accept? [y]es, [a]ll that are left, [l]ater edits too, {}[e]dit, [n]o, or say why not: ",
            auto_hint(offers_auto)
        ))
        .await;
        let (count, action) = match line.to_lowercase().as_str() {
            "y" | "yes" => (1, Ok(Action::Accept)),
            "a" | "all" => (left.len(), Ok(Action::Accept)),
            "l" | "later" => return Some(Decision::Always),
            "u" | "auto" if offers_auto => return Some(Decision::Auto),
            "e" | "edit" => (1, edit(hunk).await.map(|text| Action::Amend { text })),
            "" | "n" | "no" => (1, Ok(Action::Reject { reason: None })),
            _ => (1, Ok(Action::Reject { reason: Some(line) })),
        };
        let scope = Scope::Hunks(left[..count].iter().map(|hunk| hunk.id.clone()).collect());
        let decided = async { anyhow::Ok(engine.request(ResolveHunks { scope, action: action? }).await?) };
        match decided.await.map_err(|error| pairls_agent::describe(&error)) {
            Err(error) if error.kind != pairls_protocol::ErrorKind::NotFound => terminal::note(&format!("  {error}")),
            _ => left = &left[count..],
        }
    }
    None
}

/// The hunk's new lines, as the user leaves them in their editor.
async fn edit(hunk: &Hunk) -> anyhow::Result<String> {
    let name = format!("-{}", hunk.path.file_name().unwrap_or_default().to_string_lossy());
    let mut file = tempfile::Builder::new().suffix(&name).tempfile()?;
    file.write_all(hunk.new_text.as_bytes())?;
    let file = file.into_temp_path();
    let status = tokio::process::Command::from(pairls_os::process::editor(&file)?).status().await?;
    ensure!(status.success(), "the editor failed");
    std::fs::read_to_string(file).context("cannot read the edited text")
}
