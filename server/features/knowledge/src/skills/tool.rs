//! `skill_manage`.

use std::collections::BTreeSet;

use anyhow::{Context as _, ensure};
use pairls_agent::{About, Call, Context, Effect, Offered, Output, Project, Tool};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;

use super::catalogue::{Catalogue, Skill};

#[derive(Default)]
struct LastScan(Mutex<BTreeSet<String>>);

/// Returns the names that there were before.
pub(super) fn note_scan(project: &Project, catalogue: &Catalogue) -> BTreeSet<String> {
    std::mem::replace(&mut project.state::<LastScan>().0.lock(), names(catalogue))
}

fn names(catalogue: &Catalogue) -> BTreeSet<String> {
    catalogue.skills.iter().map(|skill| skill.name.clone()).collect()
}

pub(super) struct SkillManage;

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    List,
    Read,
    Load,
    Reload,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Arguments {
    action: Action,
    name: Option<String>,
    /// What the skill is to be applied to.
    arguments: Option<String>,
    /// One of the skill's files, to read instead of its prompt.
    file: Option<String>,
    /// For `list`: only the `bundled`, `user` or `project` ones.
    scope: Option<String>,
    include_bodies: Option<bool>,
}

impl Tool for SkillManage {
    type Arguments = Arguments;

    const ABOUT: About = About {
        name: "skill_manage",
        aliases: &["skill"],
        description: "Load a skill's instructions, read its files, list the skills, or look for new ones.",
        offered: Offered::OnSearch,
    };

    fn effects(&self, arguments: &Arguments, _: &Context) -> anyhow::Result<Vec<Effect>> {
        Ok(arguments.name.iter().cloned().map(Effect::Skill).collect())
    }

    fn subject(&self, Arguments { action, name, file, .. }: &Arguments) -> String {
        let words: Vec<_> = name.iter().chain(file).map(String::as_str).collect();
        format!("{} {}", format!("{action:?}").to_lowercase(), words.join(" "))
    }

    async fn run(&self, arguments: Arguments, call: &Call) -> anyhow::Result<Output> {
        let catalogue = Catalogue::of(call);
        let mut output = Output::default();
        match arguments.action {
            Action::Read | Action::Load => {
                let skill = catalogue.named(arguments.name.as_deref().context("give the skill's `name`")?)?;
                ensure!(skill.is_for_model, "only the user can start `{}`", skill.name);
                return Ok(match &arguments.file {
                    Some(file) => skill.read_file(call, file).with_context(|| format!("cannot read {file}"))?,
                    None => skill.expanded(call, arguments.arguments.as_deref().unwrap_or_default()),
                }
                .into());
            }
            Action::List => {
                let is_wanted = |skill: &&Skill| arguments.scope.as_ref().is_none_or(|scope| scope == skill.scope);
                for skill in catalogue.skills.iter().filter(is_wanted) {
                    output.remark(&format!(
                        "{} ({}; for {}): {}",
                        skill.name,
                        skill.scope,
                        skill.users(),
                        skill.summary()
                    ));
                    let may_load = skill.is_for_model && call.policy().allows(&Effect::Skill(skill.name.clone()));
                    if arguments.include_bodies == Some(true) && may_load {
                        output.remark(&call.quoted(&skill.body));
                    }
                }
            }
            Action::Reload => {
                let (before, now) = (note_scan(call.project(), &catalogue), names(&catalogue));
                let bundled = catalogue.skills.iter().filter(|skill| skill.scope == "bundled").count();
                let (added, removed): (Vec<_>, Vec<_>) =
                    (now.difference(&before).collect(), before.difference(&now).collect());
                output.remark(&format!(
                    "There are {}, {bundled} of them bundled. Added: {added:?}. Removed: {removed:?}.",
                    now.len()
                ));
            }
        }
        catalogue.problems.iter().for_each(|problem| output.remark(&format!("Not loaded: {problem}")));
        Ok(output)
    }
}
