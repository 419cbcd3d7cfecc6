//! Checks what a turn would need, without running one.

use futures::future::join_all;
use pairls_protocol::{
    models::Health,
    operations::{Check, CheckReadiness, CheckState, Readiness},
};

use crate::{Agent, Context, Engine, Feature};

pub(crate) fn feature() -> Feature {
    Feature::default().request(check_all).check(model).check(abilities).check(database)
}

async fn check_all(engine: Engine, _: CheckReadiness) -> anyhow::Result<Readiness> {
    let context = Context::new(&engine, &engine.create_session(engine.changes().clone()))?;
    let checks = engine.0.features.iter().flat_map(|feature| &feature.checks);
    let found = join_all(checks.map(|check| check(context.clone()))).await;
    let mut checks: Vec<_> = settings(&context).into_iter().chain(found.into_iter().flatten()).collect();
    checks.iter_mut().for_each(|check| _ = context.secrets().mask(&mut check.detail));
    Ok(checks.into_iter().collect())
}

fn settings(context: &Context) -> Vec<Check> {
    let warnings = &context.config().warnings;
    let in_order = warnings.is_empty().then(|| CheckState::Ok.of("settings", "in order"));
    warnings.iter().map(|warning| CheckState::Warning.of("settings", warning)).chain(in_order).collect()
}

/// Asks the provider for its list of models, which costs nothing and proves the key.
async fn model(context: Context) -> Vec<Check> {
    let model = match context.model().await {
        Ok(model) => model,
        Err(error) => return vec![CheckState::Failed.of("model", error)],
    };
    let (health, detail) = model.provider.health().await;
    let state = match health {
        Health::Healthy => CheckState::Ok,
        Health::Degraded => CheckState::Warning,
        Health::Unhealthy => CheckState::Failed,
    };
    vec![
        CheckState::Ok.of("model", format!("{}, with a window of {} tokens", model.name(), model.window())),
        state.of("provider", format!("{}: {detail}", model.provider.name)),
    ]
}

async fn abilities(context: Context) -> Vec<Check> {
    let (agents, shown) = (Agent::all(context.config()).len(), context.tools().count());
    let hidden = context.engine().tools().count().saturating_sub(shown);
    vec![
        CheckState::Ok.of("agent", format!("{}, of {agents}", context.policy().agent.name)),
        CheckState::Ok.of("tools", format!("{shown} available, {hidden} hidden")),
    ]
}

async fn database(context: Context) -> Vec<Check> {
    vec![match context.engine().store().session("").await {
        Ok(_) => CheckState::Ok.of("data", context.engine().sources().folders.data.display()),
        Err(error) => CheckState::Failed.of("data", format!("{error:#}")),
    }]
}
