//! Reading and changing files.

mod edit;
mod read;
mod seen;
mod write;

use pairls_agent::{Context, Effect, Feature};

pub(crate) fn feature() -> Feature {
    Feature::default().tool(read::Read).tool(edit::Edit).tool(write::Write)
}

/// A change to a file's text reads it too, since a refusal quotes it.
fn changing(context: &Context, path: &str) -> Vec<Effect> {
    let workspace = context.workspace();
    let reading = workspace.exists(&workspace.resolve(path)).then(|| Effect::reading(workspace, path));
    [Effect::Write(workspace.resolve(path))].into_iter().chain(reading.into_iter().flatten()).collect()
}

/// Names a missing file, and the one beside it that was probably meant.
fn missing(context: &Context, path: &std::path::Path) -> anyhow::Error {
    let siblings = path.parent().and_then(|folder| folder.read_dir().ok()).into_iter().flatten().flatten();
    let names: Vec<_> = siblings.take(2_000).filter_map(|entry| entry.file_name().into_string().ok()).collect();
    let nearest = pairls_config::nearest(
        &path.file_name().unwrap_or_default().to_string_lossy(),
        names.iter().map(String::as_str),
    );
    let advice =
        nearest.map(|name| format!("; did you mean {}?", context.workspace().show(&path.with_file_name(name))));
    anyhow::anyhow!("there is no file {}{}", context.workspace().show(path), advice.unwrap_or_default())
}
