//! `AGENTS.md` and its kin. Those for the whole project are in the prompt, and the others arrive with their files.

mod places;
mod reader;

use std::path::{Path, PathBuf};

use pairls_agent::{Call, Command, Context, Effect, Feature, Interceptor, Output, Usage, UserContext};
use pairls_protocol::{
    View,
    operations::{Check, CheckState},
    request::Sent,
};
use places::{ExtraInstructions, Rule, When};
use reader::{Loaded, Reader};

/// `/instructions` looks no further for those in folders.
const MAX_WALKED: usize = 100_000;
const ON_REQUEST: &str = "Rules to read when they apply";
/// How our part of the prompt can begin.
const HEADINGS: [&str; 3] = [places::USERS, places::PROJECTS, ON_REQUEST];
const CHANGED: &str = "# The instruction files have changed. These replace those of the system prompt.";

pub(crate) fn feature() -> Feature {
    Feature::default()
        .setting::<ExtraInstructions>()
        .prompt_section(|context, _| Ok(Some(for_the_prompt(context)).filter(|text| !text.is_empty())))
        .variable("AGENTS_MD", for_the_prompt)
        .interceptor(Nested)
        .command(ListInstructions)
        .check(check)
}

async fn check(context: Context) -> Vec<Check> {
    let rules = places::rules(&context);
    let (reader, loaded) = at_start(&context, &rules.found);
    let found = loaded.iter().map(|loaded| CheckState::Ok.of("prompt", context.workspace().show(&loaded.file)));
    let problems = reader.problems.iter().chain(&rules.problems);
    found.chain(problems.map(|problem| CheckState::Warning.of("prompt", problem))).collect()
}

/// The reader has seen them, and will not repeat them.
fn at_start<'a>(context: &'a Context, rules: &[Rule]) -> (Reader<'a>, Vec<Loaded>) {
    let mut reader = Reader::new(context);
    let always = rules.iter().filter(|rule| matches!(rule.when, When::Always)).map(|rule| rule.place.clone());
    let loaded = places::at_start(context).into_iter().chain(always).filter_map(|place| reader.load(&place)).collect();
    (reader, loaded)
}

fn for_the_prompt(context: &Context) -> String {
    let rules = places::rules(context);
    let (reader, loaded) = at_start(context, &rules.found);
    reader.problems.into_iter().chain(rules.problems.clone()).for_each(|problem| context.project().warn(problem));
    let on_request: String = rules
        .found
        .iter()
        .filter_map(|rule| match &rule.when {
            When::Relevant(description) => {
                Some(format!("\n- {}: {description}", context.workspace().show(&rule.place.file)))
            }
            _ => None,
        })
        .collect();
    let on_request = (!on_request.is_empty()).then(|| format!("# {ON_REQUEST}{on_request}"));
    loaded.iter().map(Loaded::section).chain(on_request).collect::<Vec<_>>().join("\n\n")
}

/// The prompt stays as the chat began with it, for the provider's cache, so a change comes as a message.
async fn tell_of_changes(context: &Context) -> anyhow::Result<()> {
    let (session, prompt) = (context.session(), context.session().prompt().0);
    if prompt.is_empty() {
        return Ok(());
    }
    let mut sections = session.prompt_sections().into_iter();
    let bytes_then =
        sections.find(|(heading, _)| HEADINGS.iter().any(|ours| heading.starts_with(ours))).unwrap_or_default().1;
    let mut now = for_the_prompt(context);
    let is_as_long = now.strip_prefix("# ").unwrap_or_default().len() == bytes_then;
    context.secrets().mask(&mut now);
    if is_as_long && prompt.contains(&now) && session.told_under(CHANGED).is_empty() {
        return Ok(());
    }
    context.keep_model_told(format!("{CHANGED}\n{}", if now.is_empty() { "There are none." } else { &now })).await
}

struct Nested;

impl Interceptor for Nested {
    async fn at_start(&self, context: &Context, message: &str) -> anyhow::Result<()> {
        places::forget_rules(context);
        tell_of_changes(context).await?;
        // A file that the user mentions is attached, so no tool may ever touch it.
        let mentioned = reader::mentioned_in(message)
            .map(|name| context.workspace().resolve(name.split(':').next().unwrap_or(name)));
        let files: Vec<_> = mentioned.filter(|file| file.is_file()).collect();
        for loaded in files.iter().flat_map(|file| for_file(context, file)).collect::<Vec<_>>() {
            context.keep_model_told(loaded.section()).await?;
        }
        Ok(())
    }

    async fn after(&self, call: &Call, output: &mut Output) {
        let files = call.effects.iter().filter_map(Effect::path).filter(|path| !output.is_error && !path.is_dir());
        for loaded in files.flat_map(|file| for_file(call, file)).collect::<Vec<_>>() {
            if let Err(error) = call.keep_model_told(loaded.section()).await {
                call.project().warn(format!("{error:#}"));
            }
        }
    }
}

fn for_file(context: &Context, file: &Path) -> Vec<Loaded> {
    let rules = places::rules(context);
    let places = places::for_file(context, &rules.found, file);
    if places.is_empty() {
        return Vec::new();
    }
    let mut reader = at_start(context, &rules.found).0;
    let loaded = places.iter().filter_map(|place| reader.load(place)).collect();
    reader.problems.into_iter().for_each(|problem| context.project().warn(problem));
    loaded
}

struct ListInstructions;

impl Command for ListInstructions {
    fn usage(&self) -> Usage {
        Usage {
            name: "instructions",
            arguments: "",
            description: "List the instruction files, such as AGENTS.md, and which are loaded",
        }
    }

    async fn run(&self, context: &UserContext, _: &str) -> anyhow::Result<Sent> {
        let context = context.clone();
        Ok(tokio::task::spawn_blocking(move || listing(&context)).await?.into())
    }
}

fn listing(context: &Context) -> View {
    places::forget_rules(context);
    let (rules, workspace) = (places::rules(context), context.workspace());
    let prompt = context.session().told_under(CHANGED).pop().unwrap_or_else(|| context.session().prompt().0);
    let (mut reader, first) = at_start(context, &rules.found);
    let show = |file: &PathBuf| workspace.show(file);
    let row = |loaded: &Loaded, otherwise: &str| {
        let mut section = loaded.section();
        context.secrets().mask(&mut section);
        let is_sent = prompt.contains(&section) || !context.session().told_under(&loaded.heading).is_empty();
        let includes: Vec<_> = loaded.includes.iter().map(show).collect();
        let state = if is_sent { "sent" } else { otherwise };
        vec![show(&loaded.file), loaded.text.len().to_string(), state.to_owned(), includes.join(", ")]
    };
    let mut rows: Vec<_> = first.iter().map(|loaded| row(loaded, "with the next message")).collect();
    let entries = workspace.walk(workspace.root(), None).take(MAX_WALKED);
    let nested = entries.filter(|entry| entry.depth() > 1 && places::is_named_so(entry.path()));
    for place in nested.flat_map(|entry| places::for_file(context, &[], entry.path())) {
        rows.extend(reader.load(&place).map(|loaded| row(&loaded, "with the first file of its folder")));
    }
    for rule in &rules.found {
        let when = if matches!(rule.when, When::Matching { .. }) {
            "with the first file that matches"
        } else {
            "if the model reads it"
        };
        rows.extend(reader.load(&rule.place).map(|loaded| row(&loaded, when)));
    }
    let list = if rows.is_empty() {
        View::markdown("There are no instruction files. `/init` has the agent write an `AGENTS.md`.")
    } else {
        View::Table { columns: ["File", "Bytes", "Given to the model", "Includes"].map(String::from).into(), rows }
    };
    list.with_problems(reader.problems.into_iter().chain(rules.problems.clone()))
}
