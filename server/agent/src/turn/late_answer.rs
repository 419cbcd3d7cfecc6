//! A permission that has expired stops the turn, and is then asked again for as long as it takes.

use std::sync::Arc;

use pairls_protocol::Permission;

use super::resume;
use crate::{
    engine::Context,
    tool::{Expired, LateAnswer},
};

/// The answer resumes the turn at the call that was waiting. Any other turn withdraws the question.
pub(super) fn wait_for(context: &Context, Expired(permission): Expired) {
    let (project, chat) = (Arc::clone(context.project()), Arc::clone(context.root().session()));
    let ask = async move {
        chat.until_idle().await;
        let (context, mut running) = (Context::new(&project, &chat).await?, chat.running.subscribe());
        let permission = Permission { timeout_secs: None, ..permission };
        let next_turn = async { drop(running.wait_for(Option::is_some).await) };
        if let Some(answer) = context.ask_permission_until(permission.clone(), next_turn).await? {
            *chat.state::<LateAnswer>().0.lock() = Some((permission, answer));
            resume(&Context::new(&project, &chat).await?).await?;
        }
        anyhow::Ok(())
    };
    if context.project().is_lasting() {
        tokio::spawn(async { ask.await.unwrap_or_else(|error| tracing::warn!("a turn was not resumed: {error:#}")) });
    }
}
