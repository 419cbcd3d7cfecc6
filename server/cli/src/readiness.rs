//! `pairls config check` and `--dry-run`.

use pairls_agent::Engine;
use pairls_protocol::operations::{CheckReadiness, CheckState, Readiness};

use super::{Status, terminal};

/// With `is_json`, even settings that cannot be read give a report.
pub(super) async fn report(engine: &Engine, is_json: bool) -> anyhow::Result<Status> {
    let answer = engine.request(CheckReadiness {}).await;
    engine.shutdown().await;
    if is_json {
        let unread = |error| Readiness::from_iter([CheckState::Failed.of("settings", error)]);
        terminal::print(&serde_json::to_string(&answer.clone().unwrap_or_else(unread))?);
    }
    let readiness = answer?;
    if !is_json {
        terminal::print(&readiness.to_string());
    }
    Ok(if readiness.is_ready { Status::Done } else { Status::Failed })
}
