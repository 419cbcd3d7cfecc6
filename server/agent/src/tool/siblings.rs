//! In a monorepo, a change to another package offers to add that package to the project.

use std::path::Path;

use pairls_config::Setting;
use pairls_protocol::{Question, request::Mode};

use crate::{
    engine::Context,
    permission::{Dirs, Effect},
};

const MANIFESTS: &str =
    "package.json Cargo.toml pyproject.toml go.mod pom.xml build.gradle build.gradle.kts composer.json";
const ADD: &str = "Add it to this project";
const KEEP: &str = "Keep it read-only";

impl Context {
    /// What the user declines is left for the rules to refuse.
    pub(super) async fn offer_siblings(&self, effects: &[Effect]) -> anyhow::Result<()> {
        for effect in effects {
            let (Effect::Write(path), policy) = (effect, self.policy()) else { continue };
            let is_gits = path.iter().any(|part| part.eq_ignore_ascii_case(".git"));
            if policy.is_inside(path) || !policy.is_in_repository(path) || is_gits {
                continue;
            } else if !self.is_attended() || policy.mode() == Mode::Plan || self.session().is_in_subagents_copy() {
                break;
            }
            let folder = package_of(path, self.workspace().root());
            let text = format!(
                "The agent wants to change {}, which is outside this project. May it change the files in {} from now on?",
                path.strip_prefix(folder).unwrap_or(path).display(),
                folder.display()
            );
            let answer =
                self.ask(Question { text, options: vec![ADD.into(), KEEP.into()], ..Question::default() }).await?;
            if !answer.is_some_and(|answer| answer == ADD || ["y", "yes"].contains(&&*answer.to_lowercase())) {
                break;
            }
            self.project().sources.add_personal(&[Dirs::KEY, "allow_write"], &folder.to_string_lossy().into())?;
            self.project().reconsider_rules();
        }
        Ok(())
    }
}

/// The nearest folder with a manifest, or else the first that is not above the project too.
fn package_of<'a>(file: &'a Path, project: &Path) -> &'a Path {
    let apart: Vec<_> = file.ancestors().skip(1).take_while(|folder| !project.starts_with(folder)).collect();
    let package = apart.iter().find(|folder| MANIFESTS.split(' ').any(|name| folder.join(name).is_file()));
    package.or(apart.last()).copied().or(file.parent()).unwrap_or(file)
}
