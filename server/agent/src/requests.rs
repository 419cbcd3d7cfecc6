//! The requests that the engine answers itself, and its start.

mod arrivals;
mod chats;
mod client;
mod messages;
mod readiness;
mod repeats;
mod status;

use std::sync::Arc;

pub use client::Client;
use pairls_config::Sources;
use pairls_workspace::Workspace;

use crate::{
    engine::{Engine, Feature, Options, Project, ToolVisibility, TurnLimits},
    permission::{Agents, Approved, DefaultAgent, DefaultMode, Dirs, PermissionTimeout, Rules, Yolo},
    turn::{CompactionSettings, CompressionAlias},
};

impl Engine {
    /// Does nothing slow: the database and the model are reached when first needed.
    pub fn start(
        sources: Sources,
        workspace: Workspace,
        options: Options,
        mut features: Vec<Feature>,
    ) -> anyhow::Result<Self> {
        features
            .splice(..0, [settings(), status::feature(), messages::feature(), chats::feature(), readiness::feature()]);
        let engine = Self(Arc::new(Project::new(sources, workspace, options, features)?));
        for task in engine.features.iter().flat_map(|feature| &feature.tasks) {
            tokio::spawn(engine.stopping().clone().run_until_cancelled_owned(task(engine.clone())));
        }
        crate::stopwatch::mark("Engine started");
        Ok(engine)
    }
}

fn settings() -> Feature {
    Feature { settings: pairls_llm::sections().into(), ..Feature::default() }
        .setting::<Rules>()
        .setting::<Approved>()
        .setting::<DefaultMode>()
        .setting::<Yolo>()
        .setting::<Dirs>()
        .setting::<crate::permission::UsesSandbox>()
        .setting::<PermissionTimeout>()
        .setting::<ToolVisibility>()
        .setting::<Agents>()
        .setting::<DefaultAgent>()
        .setting::<pairls_changes::CheckpointSettings>()
        .setting::<TurnLimits>()
        .setting::<CompactionSettings>()
        .setting::<CompressionAlias>()
}
