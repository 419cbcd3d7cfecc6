//! Skills and the user's own slash commands. The prompt lists them, and each one's text is loaded when it is used.

mod catalogue;
mod expansion;
mod tool;

use async_trait::async_trait;
use catalogue::{Catalogue, Commands, Skill};
use pairls_agent::{
    Action, Agent, Command, CommandSource, Context, Effect, Engine, Feature, PromptSize, Role, Usage, UserContext,
};
use pairls_config::Config;
use pairls_protocol::{
    Choice, ErrorKind, View,
    operations::{Check, CheckState},
    request::{Named, Sent},
};

/// Past this, the prompt has only the names of the rest.
const LISTED_BYTES: usize = 8_000;
const DESCRIPTION_BYTES: usize = 400;

pub(crate) fn feature() -> Feature {
    Feature::default()
        .setting::<Commands>()
        .prompt_section(for_the_prompt)
        .tool(tool::SkillManage)
        .command(UseSkill)
        .command(ListSkills)
        .command_source(ByName)
        .check(check)
}

async fn check(context: Context) -> Vec<Check> {
    let Catalogue { skills, problems, .. } = Catalogue::of(&context);
    let found =
        CheckState::Ok.of("skills", skills.iter().rev().map(|skill| &*skill.name).collect::<Vec<_>>().join(", "));
    let unused = skills.iter().filter(|skill| !skill.unused.is_empty()).filter_map(|skill| {
        Some(
            CheckState::Warning
                .of("not used", format!("{}: {}", skill.file.as_ref()?.display(), skill.unused.join(", "))),
        )
    });
    [found]
        .into_iter()
        .chain(problems.iter().map(|problem| CheckState::Warning.of("skills", problem)))
        .chain(unused)
        .collect()
}

fn for_the_prompt(context: &Context, size: PromptSize) -> anyhow::Result<Option<String>> {
    let catalogue = Catalogue::of(context);
    tool::note_scan(context.project(), &catalogue);
    catalogue.problems.iter().for_each(|problem| context.project().warn(problem.to_string()));
    if size == PromptSize::Compact || context.tool("skill_manage").is_none() {
        return Ok(None);
    }
    let mut text =
        "# Skills\nBefore a task that one fits, get it with tool_call: skill_manage {\"action\":\"load\",\"name\":…}."
            .to_owned();
    let is_allowed = |skill: &&Skill| context.policy().judge(&Effect::Skill(skill.name.clone())).action != Action::Deny;
    for skill in catalogue.skills.iter().rev().filter(|skill| skill.is_for_model).filter(is_allowed) {
        let description = if text.len() < LISTED_BYTES { skill.summary() } else { "" };
        text.extend(["\n- ", &skill.name, if description.is_empty() { "" } else { ": " }, description]);
    }
    Ok(Some(text))
}

impl Skill {
    fn summary(&self) -> &str {
        &self.description[..self.description.floor_char_boundary(DESCRIPTION_BYTES)]
    }

    /// Its agent's model counts only if the user wrote the skill or trusts the project, since that model gets the whole chat.
    fn role_in(&self, config: &Config) -> Role {
        let agent = self.role.agent.as_ref().and_then(|name| Agent::named(config, name).ok());
        let of_agent = agent.and_then(|agent| agent.model).filter(|_| !self.is_projects || config.is_trusted);
        Role { model: self.role.model.clone().or(of_agent), ..self.role.clone() }
    }

    async fn start(&self, context: &UserContext, typed: String, arguments: &str) -> anyhow::Result<Sent> {
        if !self.is_for_user {
            return Err(ErrorKind::Invalid.because(format!("the skill `{}` is only for the model", self.name)).into());
        }
        context
            .say_in_role(self.role_in(context.config()), typed.trim_end().to_owned(), self.expanded(context, arguments))
            .await
    }
}

struct ByName;

#[async_trait]
impl CommandSource for ByName {
    fn list(&self, engine: &Engine) -> Vec<Named> {
        let skills = Catalogue::read(engine.sources(), &engine.config().unwrap_or_default()).skills;
        let named =
            |skill: Skill| Named { description: skill.summary().to_owned(), name: skill.name, aliases: Vec::new() };
        skills.into_iter().filter(|skill| skill.is_for_user).map(named).collect()
    }

    async fn run(&self, context: &UserContext, name: &str, arguments: &str) -> anyhow::Result<Option<Sent>> {
        let catalogue = Catalogue::of(context);
        if !catalogue.knows(name) {
            return Ok(None);
        }
        catalogue.named(name)?.start(context, format!("/{name} {arguments}"), arguments).await.map(Some)
    }
}

struct UseSkill;

impl Command for UseSkill {
    fn usage(&self) -> Usage {
        Usage { name: "skill", arguments: "[NAME [ARGUMENTS]]", description: "Start a turn with a skill" }
    }

    async fn run(&self, context: &UserContext, words: &str) -> anyhow::Result<Sent> {
        let catalogue = Catalogue::of(context);
        if words.is_empty() {
            let choice = |skill: &Skill| Choice {
                label: skill.name.clone(),
                detail: skill.summary().to_owned(),
                command: format!("/skill {}", skill.name),
            };
            let choices = catalogue.skills.iter().rev().filter(|skill| skill.is_for_user).map(choice).collect();
            return Ok(View::Picker { title: "Skill".into(), choices }.into());
        }
        let (name, arguments) = words.split_once(char::is_whitespace).unwrap_or((words, ""));
        catalogue.named(name)?.start(context, format!("/skill {words}"), arguments.trim()).await
    }
}

struct ListSkills;

impl Command for ListSkills {
    fn usage(&self) -> Usage {
        Usage { name: "skills", arguments: "[NAME]", description: "List the skills and your own commands, or read one" }
    }

    async fn run(&self, context: &UserContext, name: &str) -> anyhow::Result<Sent> {
        let catalogue = Catalogue::of(context);
        if name.contains(char::is_whitespace) {
            return Err(ErrorKind::Invalid.because("/skills takes one name; `/skill NAME ARGUMENTS` uses it").into());
        } else if !name.is_empty() {
            return Ok(View::markdown(pairls_protocol::code_block("markdown", &catalogue.named(name)?.body)).into());
        }
        let row = |skill: &Skill| {
            let source = skill.file.as_ref().map_or(skill.scope.to_owned(), |file| context.workspace().show(file));
            // A built-in command keeps its name.
            let prefix = if context.project().has_command(&skill.name) { "skill " } else { "" };
            vec![
                format!("{prefix}{} {}", skill.name, skill.hint).trim_end().to_owned(),
                skill.summary().to_owned(),
                skill.users().to_owned(),
                source,
            ]
        };
        let columns = ["Skill", "What it is for", "Used by", "From"].map(String::from).into();
        let table = View::Table { columns, rows: catalogue.skills.iter().rev().map(row).collect() };
        Ok(table.with_problems(catalogue.problems.iter().map(ToString::to_string)).into())
    }
}
