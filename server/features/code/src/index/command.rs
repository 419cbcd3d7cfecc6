//! `/codeindex`: the index's switches, and its tools for the user's own hands.

use std::time::Duration;

use pairls_agent::{Command, Context, Usage, UserContext};
use pairls_config::Setting;
use pairls_index::Language;
use pairls_protocol::{Choice, ErrorKind, View, code_block, request::Sent};
use serde_json::Value;

use super::{
    Handle, Settings, language,
    questions::{self, Calls, Dependencies, Map, Outline, Question, References, Scope, Search, Source, Symbols, Way},
};

/// After this, a rebuild goes on in the background.
const REBUILD_PATIENCE: Duration = Duration::from_secs(3);
const FORMS: &str = "/codeindex takes `status`, `on`, `off`, `reindex`, `lang [NAMES|all]`, `search TEXT`, `map [TOPIC]`; \
                     `symbols`, `source`, `references`, `callers` or `callees` and a name; or `outline` or `dependencies` and a file";

pub(super) struct CodeIndex;

impl Command for CodeIndex {
    fn usage(&self) -> Usage {
        Usage {
            name: "codeindex",
            arguments: "[on|off|reindex|lang|search TEXT|symbols NAME|…]",
            description: "Query the code index, show its status, or turn it on or off",
        }
    }

    async fn run(&self, context: &UserContext, arguments: &str) -> anyhow::Result<Sent> {
        let (context, arguments) = (context.clone(), arguments.to_owned());
        Ok(tokio::task::spawn_blocking(move || answer(&context, &arguments)).await??.into())
    }
}

fn answer(context: &UserContext, arguments: &str) -> anyhow::Result<View> {
    let (verb, rest) = arguments.split_once(char::is_whitespace).unwrap_or((arguments, ""));
    let text = rest.trim().to_owned();
    let calls = |name, direction| Calls { name, direction, depth: Some(2), scope: Scope::default() };
    match (verb, text.is_empty()) {
        ("" | "status", true) => Ok(View::markdown(format!("{}\n\n{FORMS}.", questions::status(context, None)?))),
        ("reindex", true) => questions::status(context, Some(REBUILD_PATIENCE)).map(View::markdown),
        ("on" | "off", true) => switch(context, verb == "on"),
        ("lang", true) => Ok(language_picker(context)),
        ("lang", false) => choose_languages(context, &text),
        ("map", _) => shown(context, &Map { focus: Some(text), ..Map::default() }),
        ("search", false) => shown(context, &Search { query: text, ..Search::default() }),
        ("symbols", false) => shown(context, &Symbols { name: text, ..Symbols::default() }),
        ("source", false) => shown(context, &Source { name: text, ..Source::default() }),
        ("references", false) => shown(context, &References { name: text, ..References::default() }),
        ("callers", false) => shown(context, &calls(text, Way::Callers)),
        ("callees", false) => shown(context, &calls(text, Way::Callees)),
        ("outline", false) => shown(context, &Outline { path: text.trim_start_matches('@').to_owned() }),
        ("dependencies", false) => shown(context, &Dependencies { path: text.trim_start_matches('@').to_owned() }),
        _ => Err(ErrorKind::Invalid.because(FORMS).into()),
    }
}

fn shown(context: &Context, question: &impl Question) -> anyhow::Result<View> {
    let (mut answer, notices) = questions::ask(context, question)?;
    context.secrets().mask(&mut answer);
    Ok(View::markdown([vec![code_block("", &answer)], notices].concat().join("\n\n")))
}

fn save(context: &UserContext, key: &str, value: &Value) -> anyhow::Result<Settings> {
    context.engine().sources().save_personal(&[Settings::KEY, key], value)?;
    Ok(context.project().config()?.get())
}

fn switch(context: &UserContext, is_on: bool) -> anyhow::Result<View> {
    let is_in_force = save(context, "enabled", &is_on.into())?.enabled == is_on;
    // Asking for the index starts or stops its upkeep.
    if let Err(error) = Handle::of_engine(context.engine()) {
        tracing::debug!("the index was not opened: {error:#}");
    }
    Ok(View::markdown(match (is_in_force, is_on) {
        (true, true) => "The code index is on.",
        (true, false) => "The code index is off for this project, until `/codeindex on`.",
        (false, _) => "The setting is saved, but `--config` or the editor's options override it.",
    }))
}

fn language_picker(context: &Context) -> View {
    let chosen = context.config().get::<Settings>().languages;
    let choice = |name: &str| Choice {
        label: name.to_owned(),
        detail: if chosen.iter().any(|chosen| chosen == name) || (chosen.is_empty() && name == "all") {
            "in use"
        } else {
            ""
        }
        .to_owned(),
        command: format!("/codeindex lang {name}"),
    };
    let names = ["all"].into_iter().chain(Language::all().iter().map(|language| language.name));
    View::Picker { title: "Language of the index's answers".into(), choices: names.map(choice).collect() }
}

fn choose_languages(context: &UserContext, text: &str) -> anyhow::Result<View> {
    let names = text.split([' ', ',']).filter(|name| !name.is_empty() && *name != "all");
    let names = names.map(|name| Ok(language(name)?.name)).collect::<anyhow::Result<Vec<_>>>()?;
    let chosen = save(context, "languages", &names.into())?.languages;
    Ok(View::markdown(match chosen.is_empty() {
        true => "The index answers from all files.".to_owned(),
        false => format!("The index answers only from {} files, until `/codeindex lang all`.", chosen.join(", ")),
    }))
}
