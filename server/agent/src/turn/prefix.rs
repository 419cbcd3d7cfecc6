//! Builds the start of every request: the system prompt and the tools.

use std::sync::Arc;

use pairls_llm::Model;
use pairls_protocol::Level;

use crate::{
    engine::{AnyTool, Context, Offered, PromptSize},
    log::Prefix,
    permission::is_named_by,
};

impl Prefix {
    pub(crate) fn suits(&self, context: &Context, model: &Model) -> bool {
        self.model == model.name() && self.is_compact == model.is_small && self.limited_to == tool_lists(context)
    }

    /// A section that fails is left out, and the user is told.
    pub(crate) async fn build(context: &Context, model: &Model) -> anyhow::Result<Self> {
        let (size, base) = if model.is_small {
            (PromptSize::Compact, include_str!("../../../../assets/prompts/system-compact.md"))
        } else {
            (PromptSize::Full, include_str!("../../../../assets/prompts/system.md"))
        };
        let (mut system, mut sections) = (base.trim_end().to_owned(), Vec::new());
        for section in context.project().features.iter().flat_map(|feature| &feature.prompt_sections) {
            match section(context, size) {
                Ok(None) => {}
                Ok(Some(text)) => {
                    system.extend(["\n\n", text.trim_end()]);
                    sections.extend(
                        text.strip_prefix("# ").and_then(|text| Some((text.lines().next()?.to_owned(), text.len()))),
                    );
                }
                Err(error) => context.session().notify(Level::Warning, format!("{error:#}")).await?,
            }
        }
        let limited_to = tool_lists(context);
        let is_listed = |names: &[&str]| {
            let group = context.project().tool_groups().find(|(name, _)| *name == names[0]).unwrap_or_default().1;
            limited_to.iter().flatten().any(|listed| is_named_by(listed, names, group))
        };
        // An agent with a list may have no way to search.
        let is_offered = |tool: &Arc<dyn AnyTool>| match tool.offered() {
            Offered::OnSearch => is_listed(&tool.names()),
            offered => offered.includes(model),
        };
        let tools = context.tools().filter(is_offered).map(|tool| tool.spec()).collect();
        Ok(Self { model: model.name(), is_compact: model.is_small, system, tools, sections, limited_to })
    }
}

fn tool_lists(context: &Context) -> Vec<Vec<String>> {
    context.policy().agents().filter_map(|agent| agent.tools.clone()).collect()
}
