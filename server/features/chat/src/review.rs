//! Review by hunk: its requests, `/changes`, and a command for each decision.

use std::{fmt::Write, sync::Arc};

use pairls_agent::{Command, Effect, Engine, Feature, Usage, UserContext};
use pairls_changes::Changes;
use pairls_protocol::{
    ErrorKind, View,
    changes::{Action, Hunk, HunkState, ListHunks, ResolveHunks, Scope, name_some},
    code_block, code_span,
    request::Sent,
};

const MAX_LISTED: usize = 200;
const SHOWN_LINES: usize = 12;
const HOW_TO_DECIDE: &str = "`/keep` or `/revert` what is applied, and `/accept` or `/reject` what is proposed: \
                             by id, by path, `turn` or `all`.";

pub(crate) fn feature() -> Feature {
    let decide =
        |name, arguments, description, action| Decide { usage: Usage { name, arguments, description }, action };
    Feature::default()
        .request(list_hunks)
        .request(resolve_hunks)
        .command(ListChanges)
        .command(decide("accept", "WHICH", "Apply proposed changes: a hunk's id, a path, `turn` or `all`", |_| {
            Action::Accept
        }))
        .command(decide("reject", "WHICH [REASON]", "Reject proposed changes", |reason| Action::Reject { reason }))
        .command(decide("keep", "WHICH", "Mark applied changes as reviewed", |_| Action::Keep))
        .command(decide("revert", "WHICH [REASON]", "Revert applied changes", |reason| Action::Revert { reason }))
        .command(Amend)
}

async fn list_hunks(engine: Engine, ListHunks { session }: ListHunks) -> anyhow::Result<Vec<Hunk>> {
    let Some(session) = session else { return engine.changes().hunks().await };
    engine.changes_of(&*engine.session(&session).await?).hunks().await
}

async fn hunks_of(context: &UserContext) -> anyhow::Result<Vec<Hunk>> {
    context.engine().changes_of(context.session()).hunks().await
}

/// The project's, unless the scope names something in a chat's copy.
async fn changes_with(engine: &Engine, scope: &Scope) -> anyhow::Result<Arc<Changes>> {
    for copy in engine.all_changes().into_iter().skip(1) {
        let is_named = |hunk: &Hunk| match scope {
            Scope::Hunks(ids) => ids.contains(&hunk.id),
            Scope::File(path) => hunk.path.starts_with(path),
            Scope::Turn { session, .. } | Scope::Chat(session) => hunk.session == *session,
            Scope::All => false,
        };
        if copy.hunks().await?.iter().any(is_named) {
            return Ok(copy);
        }
    }
    Ok(Arc::clone(engine.changes()))
}

async fn resolve_hunks(engine: Engine, request: ResolveHunks) -> anyhow::Result<Vec<Hunk>> {
    let hunks = changes_with(&engine, &request.scope).await?.resolve(&request).await?;
    // The call that proposed a hunk reports its fate. For an applied one, that call is long over.
    let altered: Vec<_> =
        hunks.iter().filter(|hunk| hunk.state == HunkState::Applied && request.action != Action::Keep).collect();
    for of_one_chat in altered.chunk_by(|a, b| a.session == b.session) {
        // The chat may have been deleted, or be another process's just now.
        if let Ok(session) = engine.session(&of_one_chat[0].session).await {
            // A command can change a file that the model may not read.
            let policy = engine.context(&session).await.map(|context| context.policy());
            let outcome = |hunk: &&Hunk| match &policy {
                Ok(policy) if policy.judge(&Effect::Read(hunk.path.clone())).action != pairls_agent::Action::Deny => {
                    hunk.outcome(&request.action)
                }
                _ => format!("{}: {}", hunk.title, request.action.past_tense()),
            };
            let outcomes: Vec<_> = of_one_chat.iter().take(MAX_LISTED).map(outcome).collect();
            session
                .tell_model(format!("The user has reviewed your changes.\n{}", outcomes.join("\n")))
                .await
                .unwrap_or_else(|error| tracing::debug!("the model was not told of a review: {error:#}"));
        }
    }
    Ok(hunks)
}

struct ListChanges;

impl Command for ListChanges {
    fn usage(&self) -> Usage {
        Usage { name: "changes", arguments: "", description: "List the changes that you have not reviewed" }
    }

    async fn run(&self, context: &UserContext, _: &str) -> anyhow::Result<Sent> {
        let (hunks, mut text) = (hunks_of(context).await?, String::new());
        for hunk in hunks.iter().take(MAX_LISTED) {
            let state = if hunk.state == HunkState::Proposed { "proposed" } else { "applied" };
            let owner = if hunk.is_of_quick_edit() {
                " by a quick edit".to_owned()
            } else if hunk.session == *context.session().id() || context.session().turns().is_empty() {
                String::new()
            } else {
                format!(" in the chat {}", hunk.session)
            };
            writeln!(text, "{} {}, {state}{owner}\n", code_span(&hunk.id), code_span(&hunk.title))?;
            if !hunk.diff(SHOWN_LINES).is_empty() {
                writeln!(text, "{}\n", code_block("diff", &hunk.diff(SHOWN_LINES)))?;
            }
        }
        match hunks.len() {
            0 => text.push_str("There is nothing to review."),
            1..=MAX_LISTED => text.push_str(HOW_TO_DECIDE),
            count => write!(text, "There are {} more.", count - MAX_LISTED)?,
        }
        Ok(View::markdown(text).into())
    }
}

struct Decide {
    usage: Usage,
    /// From the reason, if one was given.
    action: fn(Option<String>) -> Action,
}

impl Command for Decide {
    fn usage(&self) -> Usage {
        self.usage
    }

    async fn run(&self, context: &UserContext, arguments: &str) -> anyhow::Result<Sent> {
        // A path may have spaces in it.
        let is_path = context.workspace().exists(&context.workspace().resolve(arguments));
        let (which, reason) = arguments.split_once(char::is_whitespace).filter(|_| !is_path).unwrap_or((arguments, ""));
        let action = (self.action)(Some(reason.trim().to_owned()).filter(|reason| !reason.is_empty()));
        let hunks = hunks_of(context).await?;
        let scope = match which {
            "" => {
                return Err(ErrorKind::Invalid
                    .because(format!("/{} needs a hunk's id, a path, `turn` or `all`", self.usage.name))
                    .into());
            }
            // A chat that has had no turn, as under `pairls run`, can only mean the others'.
            "all" if context.session().turns().is_empty() && !context.session().has_own_copy() => Scope::All,
            "all" => Scope::Chat(context.session().id().clone()),
            "turn" => {
                let session = context.session().id().clone();
                let turns = hunks
                    .iter()
                    .filter(|hunk| hunk.session == session && action.is_for(hunk.state))
                    .map(|hunk| hunk.turn);
                Scope::Turn { turn: turns.max().unwrap_or_default(), session }
            }
            id if hunks.iter().any(|hunk| hunk.id == id) => Scope::Hunks(vec![id.to_owned()]),
            path => Scope::File(context.workspace().resolve(path)),
        };
        resolve(context, scope, action).await
    }
}

struct Amend;

impl Command for Amend {
    fn usage(&self) -> Usage {
        Usage { name: "amend", arguments: "ID", description: "Replace a hunk's text with the lines below this command" }
    }

    async fn run(&self, context: &UserContext, arguments: &str) -> anyhow::Result<Sent> {
        let (id, lines) = arguments
            .split_once('\n')
            .ok_or_else(|| ErrorKind::Invalid.because("write the new lines below `/amend ID`"))?;
        let hunks = hunks_of(context).await?;
        let ends_the_file = hunks
            .iter()
            .any(|hunk| hunk.id == id.trim() && !hunk.new_text.is_empty() && !hunk.new_text.ends_with(['\n', '\r']));
        let text = format!("{lines}{}", if ends_the_file { "" } else { "\n" });
        resolve(context, Scope::Hunks(vec![id.trim().to_owned()]), Action::Amend { text }).await
    }
}

async fn resolve(context: &UserContext, scope: Scope, action: Action) -> anyhow::Result<Sent> {
    let verb = action.past_tense();
    let hunks = context.engine().request(ResolveHunks { scope, action }).await?;
    Ok(View::markdown(format!(
        "You {verb} {}.",
        name_some(&hunks.iter().map(|hunk| code_span(&hunk.title)).collect::<Vec<_>>())
    ))
    .into())
}
