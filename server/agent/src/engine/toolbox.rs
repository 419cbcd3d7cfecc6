//! Which tools there are, and which of them a session may call.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use futures::future::{BoxFuture, select_all};
use schemars::JsonSchema;

use crate::engine::{AnyTool, Context, Project};

const PATIENCE_FOR_A_NAME: Duration = Duration::from_secs(30);

/// `false` keeps a tool from the model, by its name, a group such as `masterfetch`, or the start of some names, such as `todo`.
#[derive(Debug, Default, serde::Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct ToolVisibility(BTreeMap<String, bool>);

impl pairls_config::Setting for ToolVisibility {
    const KEY: &str = "tool_visibility";
    const UNTRUSTED: pairls_config::Untrusted = pairls_config::Untrusted::Only(|shown| {
        shown.as_object_mut().into_iter().for_each(|all| all.retain(|_, is_shown| *is_shown == false));
    });
}

impl ToolVisibility {
    /// The narrowest entry decides.
    pub fn shows(&self, tool: &str, group: &str) -> bool {
        let names = [tool, tool.split_once('_').map_or(tool, |(start, _)| start), group];
        names.iter().find_map(|name| self.0.get(*name)).copied().unwrap_or(true)
    }
}

/// Tools that are only known at run time, and may take a while to come.
pub trait ToolSource: Send + Sync {
    fn tools(&self, project: &Project) -> Vec<Arc<dyn AnyTool>>;

    /// For each group of tools that is on its way and whose names may start as `name` does: when it has come or failed.
    fn coming(&self, project: &Project, name: Option<&str>) -> Vec<BoxFuture<'static, ()>>;

    /// Why each group that is not there is not.
    fn absent(&self, project: &Project) -> Vec<String>;
}

impl Project {
    pub fn tools(&self) -> impl Iterator<Item = &Arc<dyn AnyTool>> {
        self.features.iter().flat_map(|feature| &feature.tools)
    }

    /// Each built-in tool's name, and its group's, which may be empty.
    pub fn tool_groups(&self) -> impl Iterator<Item = (&str, &'static str)> {
        self.features.iter().flat_map(|feature| feature.tools.iter().map(|tool| (tool.names()[0], feature.group)))
    }

    fn tool_sources(&self) -> impl Iterator<Item = &dyn ToolSource> {
        self.features.iter().flat_map(|feature| &feature.tool_sources).map(Box::as_ref)
    }

    pub(crate) fn other_tools(&self) -> Vec<Arc<dyn AnyTool>> {
        self.tool_sources().flat_map(|source| source.tools(self)).collect()
    }

    pub fn absent_tools(&self) -> Vec<String> {
        self.tool_sources().flat_map(|source| source.absent(self)).collect()
    }
}

impl Context {
    /// The tools that neither the settings nor the agent's own list keep from the model.
    pub fn tools(&self) -> impl Iterator<Item = Arc<dyn AnyTool>> {
        let (visibility, policy) = (self.config().get::<ToolVisibility>(), self.policy());
        let own =
            self.features().flat_map(|feature| feature.tools.iter().map(|tool| (Arc::clone(tool), feature.group)));
        let all = own.chain(self.project().other_tools().into_iter().map(|tool| (tool, "")));
        all.filter_map(move |(tool, group)| {
            let names = tool.names();
            let is_allowed =
                visibility.shows(names[0], group) && policy.agents().all(|agent| agent.may_call(&names, group));
            is_allowed.then_some(tool)
        })
    }

    /// Case and underscores count only where two names differ in nothing else.
    pub fn tool(&self, name: &str) -> Option<Arc<dyn AnyTool>> {
        let exact = self.tools().find(|tool| tool.names().contains(&name));
        let is_alike = |known: &&str| known.replace('_', "").eq_ignore_ascii_case(&name.replace('_', ""));
        exact.or_else(|| self.tools().find(|tool| tool.names().iter().any(is_alike)))
    }

    /// Waits until the tools that have come are `enough`, or no more are on their way.
    pub async fn wait_for_tools(&self, patience: Duration, enough: impl Fn() -> bool) {
        self.wait_for_group(None, patience, enough).await;
    }

    pub(crate) async fn wait_for_tool(&self, name: &str) {
        self.wait_for_group(Some(name), PATIENCE_FOR_A_NAME, || self.tool(name).is_some()).await;
    }

    async fn wait_for_group(&self, name: Option<&str>, patience: Duration, enough: impl Fn() -> bool) {
        let coming = || self.project().tool_sources().flat_map(|source| source.coming(self.project(), name)).collect();
        let mut coming: Vec<_> = coming();
        let waiting = async {
            while !coming.is_empty() && !enough() {
                (_, _, coming) = select_all(coming).await;
            }
        };
        self.cancel().run_until_cancelled(tokio::time::timeout(patience, waiting)).await;
    }
}
