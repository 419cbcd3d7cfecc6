//! Chats that work in a copy of the project: starting them, comparing them, and what becomes of their work.

mod branch;
mod compare;
mod ending;
mod merge;

use pairls_agent::{Command, Context, Engine, Feature, Usage, UserContext};
use pairls_protocol::{
    SessionId, View,
    copies::CreateCopy,
    request::{DeleteSession, Mode, SendMessage, Sent},
};

const HOW_IT_ENDS: &str = "`/diff` shows its whole change. `/merge` brings that into your files, `/branch NAME` makes it a git branch, and `/discard` drops it.";

pub fn feature() -> Feature {
    Feature::default()
        .briefing(briefing)
        .command(Start)
        .command(compare::Compare)
        .command(merge::Merge)
        .command(branch::Branch)
        .command(ending::Discard)
}

fn briefing(context: &Context) -> Option<String> {
    context.session().has_own_copy().then(|| include_str!("../../../../assets/prompts/own-copy.md").trim().to_owned())
}

struct Start;

impl Command for Start {
    fn usage(&self) -> Usage {
        Usage {
            name: "workcopy",
            arguments: "[TASK]",
            description: "Start a chat in a copy of the project, which leaves your files alone",
        }
    }

    fn aliases(&self) -> &'static [&'static str] {
        &["worktree"]
    }

    async fn run(&self, context: &UserContext, task: &str) -> anyhow::Result<Sent> {
        let chat = create(context, None).await?;
        if !task.is_empty()
            && let Err(error) = context.engine().request(SendMessage::new(&chat, task)).await
        {
            delete(context.engine(), [chat]).await?;
            return Err(error.into());
        }
        let asking = context.policy().sandbox_shortfall().map_or(", and asks only to leave the sandbox", |_| "");
        let text = format!("This chat works in a copy of the project{asking}. {HOW_IT_ENDS}");
        Ok(Sent::CommandAnswered { view: View::markdown(text), switch_to: Some(chat) })
    }
}

/// A user who is only planning goes on planning in the copy.
async fn create(context: &UserContext, model: Option<String>) -> anyhow::Result<SessionId> {
    let engine = context.engine();
    let chat = engine.request(CreateCopy { model }).await?.id;
    if context.policy().mode() == Mode::Plan {
        engine.user_context(&engine.session(&chat).await?).await?.choose_mode(Mode::Plan).await?;
    }
    Ok(chat)
}

/// For chats that never began.
async fn delete(engine: &Engine, chats: impl IntoIterator<Item = SessionId>) -> anyhow::Result<()> {
    for session in chats {
        engine.request(DeleteSession { session }).await?;
    }
    Ok(())
}
