//! Checks what a turn would need, without running one.

use futures::future::join_all;
use pairls_config::Setting;
use pairls_llm::{Examination, FallbackModels, SmallModel};
use pairls_protocol::{
    SessionId,
    models::Health,
    operations::{Check, CheckReadiness, CheckState, Readiness},
};

use crate::{
    engine::{Context, Engine, Feature, fresh_id},
    permission::Agent,
};

pub(crate) fn feature() -> Feature {
    Feature::default().cancellable_request(check_all).check(model).check(other_models).check(abilities).check(database)
}

async fn check_all(engine: Engine, _: CheckReadiness) -> anyhow::Result<Readiness> {
    let context = Context::new(&engine, &engine.blank_session(SessionId(fresh_id())).into()).await?;
    let checks = engine.features.iter().flat_map(|feature| &feature.checks);
    let found = join_all(checks.map(|check| check(context.clone()))).await;
    let mut checks: Vec<_> = settings(&context).into_iter().chain(found.into_iter().flatten()).collect();
    checks.iter_mut().for_each(|check| _ = context.secrets().mask(&mut check.detail));
    Ok(checks.into_iter().collect())
}

fn settings(context: &Context) -> Vec<Check> {
    let problems = context.config().warnings.iter().map(ToString::to_string);
    let warnings: Vec<_> = problems.chain(Agent::fault_of_default(context.config())).collect();
    let in_order = warnings.is_empty().then(|| CheckState::Ok.of("settings", "no problems"));
    let unused = context.config().unused.iter().map(|unused| CheckState::Warning.of("not used", unused));
    warnings.iter().map(|warning| CheckState::Warning.of("settings", warning)).chain(in_order).chain(unused).collect()
}

/// Asks the provider for its list of models, which costs nothing and proves the key.
async fn model(context: Context) -> Vec<Check> {
    let model = match context.model().await {
        Ok(model) => model,
        Err(error) => return vec![CheckState::Failed.of("model", error)],
    };
    let Examination { health, detail, models } = model.provider.examine().await;
    let state = match health {
        Health::Healthy => CheckState::Ok,
        Health::Degraded => CheckState::Warning,
        Health::Unhealthy => CheckState::Failed,
    };

    // A server may take names that it does not list.
    let (standing, doubt) = match models.is_empty() || models.iter().any(|known| known.starts_with(&model.name())) {
        true => (CheckState::Ok, ""),
        false => (CheckState::Warning, "; its provider does not list it"),
    };
    vec![
        standing.of("model", format!("{}, with a window of {} tokens{doubt}", model.name(), model.window())),
        state.of("provider", format!("{}: {detail}", model.provider.name)),
    ]
}

async fn other_models(context: Context) -> Vec<Check> {
    let (SmallModel(small), FallbackModels(fallbacks)) = (context.config().get(), context.config().get());
    let named = small.into_iter().map(|name| (SmallModel::KEY, name));
    let mut checks = Vec::new();
    for (key, name) in named.chain(fallbacks.into_iter().map(|name| (FallbackModels::KEY, name))).collect::<Vec<_>>() {
        let fault = context.models().providers().first_of(&[name]).await.err();
        checks.extend(fault.map(|fault| CheckState::Warning.of("model", format!("`{key}`: {fault}"))));
    }
    checks
}

async fn abilities(context: Context) -> Vec<Check> {
    let (agents, shown) = (Agent::all(context.config()).len(), context.tools().count());
    let hidden = context.project().tools().count().saturating_sub(shown);
    vec![
        CheckState::Ok.of("agent", format!("{}, of {agents}", context.policy().agent.name)),
        CheckState::Ok.of("tools", format!("{shown} available, {hidden} hidden")),
    ]
}

async fn database(context: Context) -> Vec<Check> {
    vec![match context.project().database().run(|_| Ok(())).await {
        Ok(_) => CheckState::Ok.of("data", context.project().folders().data.display()),
        Err(error) => CheckState::Failed.of("data", format!("{error:#}")),
    }]
}
