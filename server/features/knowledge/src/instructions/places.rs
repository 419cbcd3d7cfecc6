//! Which instruction files there are, and when each applies.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use globset::{Glob, GlobSet};
use pairls_agent::Context;
use pairls_config::{
    Problem, Scope, Setting, Untrusted,
    agent_files::{self, List},
};
use pairls_workspace::instruction_files::{AT_THE_TOP, IN_ANY_FOLDER};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;

pub(super) const USERS: &str = "The user's instructions";
pub(super) const PROJECTS: &str = "The project's instructions";
/// Each with whether a rule that names no files always applies.
const RULE_FOLDERS: [(&str, bool); 3] =
    [(".claude/rules", true), (".cursor/rules", false), (".github/instructions", false)];
/// What their authors ask of an agent is not what the user asks.
const OTHERS_CODE: [&str; 4] = ["node_modules", "site-packages", "vendor", "third_party"];
const MAX_EXTRA_FILES: usize = 100;

/// More instruction files for every chat: paths or globs, from the project's folder or from `~/`.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(transparent)]
pub(super) struct ExtraInstructions(Vec<String>);

impl Setting for ExtraInstructions {
    const KEY: &str = "instructions";
    const REBASE: fn(&mut serde_json::Value, &pairls_config::Above) =
        |patterns, above| above.rebase_all(Some(patterns));
    const UNTRUSTED: Untrusted = Untrusted::Only(|patterns| {
        if let Some(patterns) = patterns.as_array_mut() {
            patterns.retain(|pattern| !pattern.as_str().is_some_and(is_users));
        }
    });
}

fn is_users(pattern: &str) -> bool {
    pattern.starts_with(['/', '~'])
}

#[derive(Clone)]
pub(super) struct Place {
    pub(super) file: PathBuf,
    pub(super) scope: Scope,
    /// Includes cannot leave it.
    pub(super) bound: PathBuf,
    /// Whose instructions they are, as the model is told.
    pub(super) title: String,
}

impl Place {
    fn users(file: PathBuf) -> Self {
        let bound = file.parent().unwrap_or(&file).to_owned();
        Self { file, scope: Scope::User, bound, title: USERS.to_owned() }
    }

    fn projects(file: PathBuf, root: &Path) -> Self {
        Self {
            file,
            scope: Scope::Project,
            bound: agent_files::repository(root).to_owned(),
            title: PROJECTS.to_owned(),
        }
    }
}

pub(super) fn is_named_so(file: &Path) -> bool {
    IN_ANY_FOLDER.iter().any(|name| file.ends_with(name))
}

/// The most general first.
pub(super) fn at_start(context: &Context) -> Vec<Place> {
    let (locations, workspace) = (context.project().locations(), context.workspace());
    let homes =
        agent_files::homes(locations, Scope::User).into_iter().chain([locations.folders.data.with_file_name("ragent")]);
    let mut places: Vec<_> =
        homes.flat_map(|home| ["AGENTS.md", "CLAUDE.md"].map(|name| Place::users(home.join(name)))).collect();
    let rules = agent_files::files_in(&locations.claude_home().join("rules"), 4).into_iter();
    places.extend(rules.filter(|file| agent_files::has_extension(file, &["md"])).map(Place::users));
    for root in workspace.roots() {
        let in_folder = |folder| IN_ANY_FOLDER.iter().chain(&AT_THE_TOP).map(move |name| Path::join(folder, name));
        let files = agent_files::down_to(&root).flat_map(in_folder).filter(|file| workspace.exists(file));
        places.extend(files.map(|file| Place::projects(file, &root)));
    }
    for pattern in context.config().get::<ExtraInstructions>().0 {
        let (base, rest) = pattern
            .strip_prefix("~/")
            .map_or((workspace.root().to_owned(), &*pattern), |rest| (locations.home(), rest));
        let found = pairls_workspace::matching(&base, rest);
        let found = found.inspect_err(|error| context.project().warn(format!("`instructions`: {error}")));
        let files = found.into_iter().flatten().take(MAX_EXTRA_FILES);
        places.extend(
            files.map(
                |file| if is_users(&pattern) { Place::users(file) } else { Place::projects(file, workspace.root()) },
            ),
        );
    }
    places.retain(|place| workspace.exists(&place.file));
    places
}

/// Those of the folders above a file, the nearest last, and the rules that match it.
pub(super) fn for_file(context: &Context, rules: &[Rule], file: &Path) -> Vec<Place> {
    let workspace = context.workspace();
    let is_own = |relative: &&Path| !relative.iter().any(|part| OTHERS_CODE.iter().any(|name| part == *name));
    let Some(relative) = workspace.relative(file).filter(is_own) else { return Vec::new() };
    let folders: Vec<_> = file.ancestors().skip(1).take(relative.iter().count()).collect();
    let Some((root, folders)) = folders.split_last() else { return Vec::new() };
    let nested = folders.iter().rev().flat_map(|folder| {
        IN_ANY_FOLDER.map(|name| folder.join(name)).into_iter().filter(|file| workspace.exists(file)).map(move |file| {
            Place {
                title: format!("Instructions for the files under {}", workspace.show(folder)),
                ..Place::projects(file, root)
            }
        })
    });
    let matching = rules.iter().filter(|rule| {
        matches!(&rule.when, When::Matching { base, globs } if file.strip_prefix(base).is_ok_and(|rest| globs.is_match(rest)))
    });
    nested.chain(matching.map(|rule| rule.place.clone())).collect()
}

pub(super) struct Rule {
    pub(super) place: Place,
    pub(super) when: When,
}

pub(super) enum When {
    Always,
    Matching {
        base: PathBuf,
        globs: GlobSet,
    },
    /// The model judges by this description.
    Relevant(String),
    /// Only if the user mentions the file.
    Asked,
}

#[derive(Default)]
pub(super) struct Rules {
    pub(super) found: Vec<Rule>,
    pub(super) problems: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RuleFields {
    description: Option<String>,
    #[serde(alias = "applyTo", alias = "paths")]
    globs: Option<List>,
    always_apply: Option<bool>,
}

/// Every call that touches a file asks for the rules, so they are read once for each turn.
#[derive(Default)]
struct ReadRules(Mutex<Option<Arc<Rules>>>);

pub(super) fn forget_rules(context: &Context) {
    context.session().state::<ReadRules>().0.lock().take();
}

pub(super) fn rules(context: &Context) -> Arc<Rules> {
    let read_all = || {
        let mut rules = Rules::default();
        let bases = agent_files::down_to(context.workspace().root());
        for (base, (folder, is_always)) in bases.flat_map(|base| RULE_FOLDERS.map(|folder| (base, folder))) {
            let files = agent_files::files_in(&base.join(folder), 4);
            for file in files.into_iter().filter(|file| agent_files::has_extension(file, &["md", "mdc"])) {
                match read_rule(base, file, is_always) {
                    Ok(rule) => rules.found.push(rule),
                    Err(problem) => rules.problems.push(problem.to_string()),
                }
            }
        }
        Arc::new(rules)
    };
    Arc::clone(context.session().state::<ReadRules>().0.lock().get_or_insert_with(read_all))
}

fn read_rule(base: &Path, file: PathBuf, is_always: bool) -> Result<Rule, Problem> {
    agent_files::ensure_inside(base, Scope::Project, &file)?;
    let RuleFields { description, globs, always_apply } =
        agent_files::yaml(&file, &agent_files::front_matter(&file, &agent_files::read(&file)?)?.0)?;
    let (patterns, mut place) = (globs.map(List::items).unwrap_or_default(), Place::projects(file, base));
    let when = if always_apply == Some(true) || (patterns.is_empty() && is_always) || patterns == ["**"] {
        When::Always
    } else if patterns.is_empty() {
        description.filter(|text| !text.is_empty()).map_or(When::Asked, When::Relevant)
    } else {
        place.title = format!("Instructions for {}", patterns.join(", "));
        let globs = patterns.iter().map(|pattern| Glob::new(pattern)).collect::<Result<Vec<_>, _>>();
        let globs = globs.and_then(GlobSet::new).map_err(|error| Problem::in_file(&place.file, error))?;
        When::Matching { base: base.to_owned(), globs }
    };
    Ok(Rule { place, when })
}
