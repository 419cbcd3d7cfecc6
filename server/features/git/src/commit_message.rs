//! Writes a commit message for an editor's own commit box.

use anyhow::ensure;
use pairls_agent::{Agent, Engine, Feature};
use pairls_protocol::{Error, changes::WriteCommitMessage};

use crate::uncommitted::Work;

pub(crate) const INSTRUCTIONS: &str = include_str!("../../../../assets/prompts/commit.md");

pub(crate) fn feature() -> Feature {
    Feature::default().cancellable_request(write)
}

async fn write(engine: Engine, WriteCommitMessage { folder }: WriteCommitMessage) -> anyhow::Result<String> {
    let (context, models) = (engine.without_chat().await?, engine.models().await?);
    let folder = context.workspace().resolve(folder.unwrap_or_default());
    ensure!(
        context.policy().is_in_repository(&folder),
        Error::invalid(format!("{} is outside this project", folder.display()))
    );
    pairls_shell::mask_secret_files(&context).await?;
    let facts = move || {
        let work = Work::in_folder(&context, &folder)?;
        let change = work.describe(work.git(&["diff", "--staged", "--name-only"]).is_some())?;
        let earlier = work.git(&["log", "--max-count=10", "--format=%s"]).unwrap_or_default();
        anyhow::Ok(format!("The latest subjects:\n{earlier}\n\n{change}"))
    };
    let facts = tokio::task::spawn_blocking(facts).await??;
    let model = match models.for_helper(&Agent::default()).await? {
        Some(model) => model,
        None => models.find(None).await?.into(),
    };
    let answer = models.ask(model, INSTRUCTIONS, &facts).await?.text;
    let message = pairls_text::unfenced(&answer).trim();
    ensure!(!message.is_empty(), "the model wrote nothing");
    Ok(message.to_owned())
}
