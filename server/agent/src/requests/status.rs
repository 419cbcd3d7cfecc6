//! The requests that say how a chat stands, and what it can use.

use pairls_protocol::{
    chats::ListAgents,
    copies::CopyStatus,
    request::{GetStatus, ListCommands, ListTools, Named, Status},
};

use crate::{
    engine::{AnyCommand, Engine, Feature, Rivals},
    log::{Autopilot, Routed},
    permission::Agent,
};

pub(super) fn feature() -> Feature {
    Feature::default().request(status).request(list_commands).request(list_tools).request(list_agents)
}

async fn status(engine: Engine, GetStatus { session }: GetStatus) -> anyhow::Result<Status> {
    let session = engine.session(&session).await?;
    let last_number = session.last_number().await;
    let context = match engine.context(&session).await {
        Ok(context) => context,
        Err(error) => return Ok(Status { problem: Some(error.to_string()), last_number, ..Status::default() }),
    };
    if session.is_running() {
        context.prefer_model_of(&session.choice());
    }
    let (policy, model) = (context.policy(), context.model().await);
    let tier = model.as_ref().ok().and_then(|model| {
        let (route, latest) = (model.route.as_ref()?, session.choice::<Routed>());
        Some(if latest.model == model.name() { latest.tier } else { route.tier.clone() })
    });
    Ok(Status {
        tier,
        model: model.as_ref().ok().map(|model| model.name()),
        window: model.as_ref().map_or(0, |model| model.window()),
        problem: model.err().map(|error| error.to_string()),
        agent: policy.agent.name.clone(),
        mode: policy.mode(),
        yolo: policy.says_yes,
        autopilot: session.choice::<Autopilot>().0.is_some(),
        effort: session.effort().name().to_owned(),
        // A new chat is ready without the database.
        title: if last_number == 0 { String::new() } else { engine.title_of(&session).await? },
        copy: session
            .has_own_copy()
            .then(|| CopyStatus { root: session.workspace().root().to_owned(), rivals: session.choice::<Rivals>().0 }),
        unfinished: session.unfinished(),
        last_number,
    })
}

async fn list_commands(engine: Engine, _: ListCommands) -> anyhow::Result<Vec<Named>> {
    let named = |command: &dyn AnyCommand| Named {
        name: command.usage().name.into(),
        aliases: command.aliases().iter().map(|&alias| alias.into()).collect(),
        description: command.usage().description.into(),
    };
    Ok(engine.commands().map(named).chain(engine.other_commands()).collect())
}

async fn list_agents(engine: Engine, _: ListAgents) -> anyhow::Result<Vec<Named>> {
    let named = |Agent { name, description, .. }| Named { name, aliases: Vec::new(), description };
    Ok(Agent::all(&*engine.config()?).into_iter().map(named).collect())
}

async fn list_tools(engine: Engine, _: ListTools) -> anyhow::Result<Vec<Named>> {
    let named = engine.tools().map(|tool| {
        let (spec, aliases) = (tool.spec(), tool.names().into_iter().skip(1).map(str::to_owned).collect());
        Named { name: spec.name, aliases, description: spec.description }
    });
    Ok(named.collect())
}
