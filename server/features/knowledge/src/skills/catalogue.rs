//! Finds the skills: bundled ones, YAML packs, `SKILL.md` folders and commands. They are read afresh for each use.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use include_dir::{Dir, include_dir};
use pairls_agent::{Context, Role};
use pairls_config::{
    Config, Locations, Problem, Scope, Setting, Untrusted,
    agent_files::{self, List},
    plugins::{self, Plugin},
};
use pairls_protocol::{Error, ErrorKind};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::{custom_agents, opencode};

const PROJECT: &str = "project";
/// The fields that do something, or that only describe the file.
const USED: &str = "name description when_to_use trigger triggers argument-hint arguments context_files context-files tools \
                    allowed-tools agent model disable-model-invocation user-invocable license version metadata author";
static BUNDLED: Dir = include_dir!("$CARGO_MANIFEST_DIR/../../../assets/skills");

/// Slash commands of your own, by name.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(transparent)]
pub(super) struct Commands(BTreeMap<String, Template>);

#[derive(Deserialize, JsonSchema)]
struct Template {
    /// The message that it sends. `$ARGUMENTS` stands for what follows the command.
    template: String,
    #[serde(default)]
    description: String,
    /// The agent of its turn, which may do nothing that the chat's own may not.
    agent: Option<String>,
    /// The model of its turn, as `provider/model`.
    model: Option<String>,
}

impl Setting for Commands {
    const KEY: &str = "command";
    const UNTRUSTED: Untrusted = Untrusted::Only(|commands| {
        let commands = commands.as_object_mut().into_iter().flat_map(|all| all.values_mut());
        commands.filter_map(Value::as_object_mut).for_each(|command| drop(command.shift_remove("model")));
    });
}

pub(super) struct Skill {
    pub(super) name: String,
    pub(super) description: String,
    /// What its arguments are.
    pub(super) hint: String,
    pub(super) body: String,
    pub(super) scope: &'static str,
    pub(super) file: Option<PathBuf>,
    pub(super) context_files: Vec<String>,
    pub(super) tools: Vec<String>,
    /// For a turn that the user starts with it.
    pub(super) role: Role,
    /// Whether it comes from the project's files or settings.
    pub(super) is_projects: bool,
    pub(super) is_for_model: bool,
    pub(super) is_for_user: bool,
    /// The names of its arguments, in order.
    pub(super) argument_names: Vec<String>,
    /// Claude Code's `$0` is the first argument, and everyone else's `$1`.
    pub(super) counts_from_zero: bool,
    /// Its fields that pairls has no use for.
    pub(super) unused: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Fields {
    name: Option<String>,
    description: Option<String>,
    #[serde(alias = "when_to_use", alias = "trigger")]
    triggers: Option<List>,
    argument_hint: Option<String>,
    prompt: Option<String>,
    #[serde(alias = "context_files")]
    context_files: Option<List>,
    #[serde(alias = "allowed-tools")]
    tools: Option<List>,
    agent: Option<String>,
    /// Other programs also take a list.
    model: Value,
    disable_model_invocation: bool,
    user_invocable: Option<bool>,
    arguments: Value,
}

impl Skill {
    fn new(file: &Path, name: &str, scope: &'static str, fields: Fields) -> Result<Self, Problem> {
        let items = |list: Option<List>| list.map(List::items).unwrap_or_default();
        let body = fields.prompt.filter(|body| !body.trim().is_empty());
        let body = body.ok_or_else(|| agent_files::at(file, 1, 1, "it has no prompt"))?.trim().to_owned();
        let description = [fields.description.unwrap_or_default(), items(fields.triggers).join(", ")].join(" ");
        Ok(Self {
            name: agent_files::as_name(file, fields.name.as_deref().unwrap_or(name))?,
            description: description.split_whitespace().collect::<Vec<_>>().join(" "),
            hint: fields.argument_hint.unwrap_or_default(),
            body,
            scope,
            file: file.is_absolute().then(|| file.to_owned()),
            context_files: items(fields.context_files),
            tools: custom_agents::our_names(items(fields.tools)),
            role: Role {
                agent: fields.agent.filter(|name| !name.trim().is_empty()).map(custom_agents::our_agent),
                // Trust covers a project's settings and agents, so only those can send the chat elsewhere.
                model: fields.model.as_str().filter(|_| scope != PROJECT).and_then(opencode::our_model),
            },
            is_projects: scope == PROJECT,
            is_for_model: !fields.disable_model_invocation,
            is_for_user: fields.user_invocable != Some(false),
            argument_names: match &fields.arguments {
                Value::Array(names) => {
                    names.iter().filter_map(|name| name.as_str().or(name["name"].as_str())).map(str::to_owned).collect()
                }
                names => names
                    .as_str()
                    .unwrap_or_default()
                    .split([' ', ','])
                    .filter(|name| !name.is_empty())
                    .map(str::to_owned)
                    .collect(),
            },
            counts_from_zero: false,
            unused: Vec::new(),
        })
    }

    fn parse(file: &Path, text: &str, name: &str, scope: &'static str) -> Result<Self, Problem> {
        if !agent_files::has_extension(file, &["md"]) {
            return Self::new(file, name, scope, agent_files::yaml(file, text)?);
        }
        let (fields, body) = agent_files::front_matter(file, text)?;
        let skill = Self::new(file, name, scope, Fields { prompt: Some(body), ..agent_files::yaml(file, &fields)? })?;
        Ok(Self {
            unused: crate::unused_fields(&agent_files::yaml(file, &fields).unwrap_or_default(), USED, ""),
            ..skill
        })
    }

    /// It is `/plugin:name`.
    fn of_plugin(plugin: &Plugin, file: &Path) -> Result<Self, Problem> {
        let skill = Self::parse(file, &plugin.filled(&agent_files::read(file)?), &name_by_place(file), "plugin")?;
        Ok(Self { name: format!("{}:{}", plugin.name, skill.name), counts_from_zero: true, ..skill })
    }

    /// A command is the user's to start, and says what it is by its first line if by nothing else.
    fn into_command(self) -> Self {
        let first_line = self.body.lines().next().unwrap_or_default().trim_start_matches(['#', ' ']).to_owned();
        let description = if self.description.is_empty() { first_line } else { self.description };
        Self { is_for_model: false, description, ..self }
    }

    pub(super) fn users(&self) -> &'static str {
        match (self.is_for_user, self.is_for_model) {
            (true, true) => "user and model",
            (true, false) => "user",
            (false, true) => "model",
            (false, false) => "nobody",
        }
    }
}

#[derive(Default)]
pub(super) struct Catalogue {
    /// The bundled ones first, and the project's last.
    pub(super) skills: Vec<Skill>,
    pub(super) problems: Vec<Problem>,
}

impl Catalogue {
    pub(super) fn of(context: &Context) -> Self {
        Self::read(context.project().locations(), context.config())
    }

    pub(super) fn read(locations: &Locations, config: &Config) -> Self {
        let mut catalogue = Self::default();
        for file in BUNDLED.files() {
            catalogue.add(Skill::parse(
                file.path(),
                file.contents_utf8().unwrap_or_default(),
                &agent_files::stem(file.path()),
                "bundled",
            ));
        }
        for (name, Template { template, description, agent, model }) in config.get::<Commands>().0 {
            let fields = Fields {
                prompt: Some(template),
                description: Some(description),
                agent,
                model: model.into(),
                ..Fields::default()
            };
            let is_projects = config.source_of(Commands::KEY, &name).is_some_and(|source| config.is_projects(source));
            let skill = Skill::new(Path::new(&format!("command.{name}")), &name, "settings", fields);
            catalogue.add(skill.map(|skill| Skill { is_projects, ..skill.into_command() }));
        }
        for plugin in plugins::all(locations).iter().flatten() {
            plugin
                .files("commands")
                .iter()
                .for_each(|file| catalogue.add(Skill::of_plugin(plugin, file).map(Skill::into_command)));
            plugin.files("skills").iter().for_each(|file| catalogue.add(Skill::of_plugin(plugin, file)));
        }
        for (scope, label) in [(Scope::User, "user"), (Scope::Project, PROJECT)] {
            for home in agent_files::homes(locations, scope) {
                let counts_from_zero = home.ends_with(".claude") || home == locations.claude_home();
                let read = |file: &Path, name: &str| {
                    agent_files::ensure_inside(&locations.project, scope, file)?;
                    Ok(Skill { counts_from_zero, ..Skill::parse(file, &agent_files::read(file)?, name, label)? })
                };
                let folders = if home == locations.codex_home() { &["prompts"][..] } else { &["command", "commands"] };
                for (file, name) in folders.iter().flat_map(|folder| commands_in(&home.join(folder))) {
                    catalogue.add(read(&file, &name).map(Skill::into_command));
                }
                for (file, name) in ["skill", "skills"].iter().flat_map(|folder| skills_in(&home.join(folder))) {
                    catalogue.add(read(&file, &name));
                }
            }
        }
        catalogue
    }

    fn add(&mut self, found: Result<Skill, Problem>) {
        match found {
            Ok(skill) => {
                self.skills.retain(|earlier| earlier.name != skill.name);
                self.skills.push(skill);
            }
            Err(problem) => self.problems.push(problem),
        }
    }

    /// Even if its file is broken.
    pub(super) fn knows(&self, name: &str) -> bool {
        self.find(name).is_some() || self.problem_of(name).is_some()
    }

    /// A plugin's may go without the plugin's name.
    fn find(&self, name: &str) -> Option<&Skill> {
        let is_short_for =
            |skill: &&Skill| skill.scope == "plugin" && skill.name.split_once(':').is_some_and(|(_, own)| own == name);
        self.skills.iter().find(|skill| skill.name == name).or_else(|| self.skills.iter().find(is_short_for))
    }

    fn problem_of(&self, name: &str) -> Option<&Problem> {
        self.problems.iter().find(|problem| name_by_place(Path::new(&problem.source)) == name)
    }

    pub(super) fn named(&self, name: &str) -> Result<&Skill, Error> {
        self.find(name).ok_or_else(|| {
            let nearest = pairls_config::nearest(name, self.skills.iter().map(|skill| skill.name.as_str()));
            let advice = nearest.map(|right| format!("; did you mean `{right}`?")).unwrap_or_default();
            ErrorKind::Invalid.because(
                self.problem_of(name).map_or_else(|| format!("there is no skill `{name}`{advice}"), Problem::to_string),
            )
        })
    }
}

pub(super) fn is_in_own_folder(file: &Path) -> bool {
    agent_files::stem(file).eq_ignore_ascii_case("skill")
}

fn name_by_place(file: &Path) -> String {
    match file.parent().and_then(Path::file_name).filter(|_| is_in_own_folder(file)) {
        Some(folder) => folder.to_string_lossy().into_owned(),
        None => agent_files::stem(file),
    }
}

/// One in a folder is `/folder:name`.
fn commands_in(folder: &Path) -> Vec<(PathBuf, String)> {
    let files = agent_files::files_in(folder, 3).into_iter();
    let name = |file: &Path| {
        file.strip_prefix(folder)
            .unwrap_or(file)
            .with_extension("")
            .to_string_lossy()
            .replace(std::path::is_separator, ":")
    };
    files
        .filter(|file| agent_files::has_extension(file, &["md"]) && agent_files::stem(file) != "README")
        .map(|file| (file.clone(), name(&file)))
        .collect()
}

fn skills_in(folder: &Path) -> Vec<(PathBuf, String)> {
    let is_skill = |file: &PathBuf| {
        let is_placed =
            is_in_own_folder(file) || (file.parent() == Some(folder) && agent_files::stem(file) != "README");
        is_placed && agent_files::has_extension(file, &["md", "yaml", "yml"])
    };
    agent_files::files_in(folder, 2)
        .into_iter()
        .filter(is_skill)
        .map(|file| (file.clone(), name_by_place(&file)))
        .collect()
}
