//! Tools that are only known at run time, and may take a while to come.

use std::{sync::Arc, time::Duration};

use futures::future::{BoxFuture, select_all};

use crate::{AnyTool, Context, Engine};

const PATIENCE_FOR_A_NAME: Duration = Duration::from_secs(30);

pub trait ToolSource: Send + Sync {
    fn tools(&self, engine: &Engine) -> Vec<Arc<dyn AnyTool>>;

    /// For each group of tools that is on its way and whose names may start as `name` does: when it has come or failed.
    fn coming(&self, engine: &Engine, name: Option<&str>) -> Vec<BoxFuture<'static, ()>>;

    /// Why each group that is not there is not.
    fn absent(&self, engine: &Engine) -> Vec<String>;
}

impl Engine {
    fn tool_sources(&self) -> impl Iterator<Item = &dyn ToolSource> {
        self.0.features.iter().flat_map(|feature| &feature.tool_sources).map(Box::as_ref)
    }

    pub(crate) fn other_tools(&self) -> Vec<Arc<dyn AnyTool>> {
        self.tool_sources().flat_map(|source| source.tools(self)).collect()
    }

    pub fn absent_tools(&self) -> Vec<String> {
        self.tool_sources().flat_map(|source| source.absent(self)).collect()
    }
}

impl Context {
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
        let coming = || self.engine().tool_sources().flat_map(|source| source.coming(self.engine(), name)).collect();
        let mut coming: Vec<_> = coming();
        let waiting = async {
            while !coming.is_empty() && !enough() {
                (_, _, coming) = select_all(coming).await;
            }
        };
        self.cancel().run_until_cancelled(tokio::time::timeout(patience, waiting)).await;
    }
}
