//! GitHub and GitLab. Each tool is a row that describes one request and what of its answer is worth showing.

mod drafts;
mod github;
mod gitlab;
mod operation;
mod site;

use pairls_agent::Feature;
use site::{Forge, GithubBase, GitlabBase};

pub(crate) fn features() -> [Feature; 2] {
    let with_tools = |forge: Forge, rows: &[operation::Operation]| {
        rows.iter().fold(Feature::default().group(forge.name()), |feature, row| feature.any_tool(row.of(forge)))
    };
    let github =
        with_tools(Forge::GitHub, github::OPERATIONS).signs_in_to(Forge::GitHub.name()).setting::<GithubBase>();
    [
        github.command(drafts::Commit).command(drafts::Propose),
        with_tools(Forge::GitLab, gitlab::OPERATIONS).signs_in_to(Forge::GitLab.name()).setting::<GitlabBase>(),
    ]
}
