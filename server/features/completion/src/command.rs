//! `/completion`: choosing the models, pausing, and how suggestions have fared.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context as _, bail};
use pairls_agent::{Command, Engine, Usage, UserContext, next_word};
use pairls_llm::{Fill, Model};
use pairls_protocol::{Choice, Error, Field, View, code_span, request::Sent};
use serde_json::{Value, json};

use crate::{
    cursor::Around,
    ghost::{Ghost, Question, choose_format, is_trained_to_fill},
    next::{Predictions, format_of},
    settings::{Format, Settings},
    setup::Snooze,
    tally::{Tallies, Tally},
};

const ARGUMENTS: &str = "[use MODEL [FORMAT] | edits MODEL | status | snooze [MINUTES] | on | manual | off]";
const SNOOZE_MINUTES: u32 = 15;
const TRIAL_PATIENCE: Duration = Duration::from_secs(60);

pub(crate) struct Completion;

impl Command for Completion {
    fn usage(&self) -> Usage {
        Usage {
            name: "completion",
            arguments: ARGUMENTS,
            description: "Set up ghost text and next edits, pause them, or see how they do",
        }
    }

    async fn run(&self, context: &UserContext, arguments: &str) -> anyhow::Result<Sent> {
        let engine = context.engine();
        let said = match next_word(arguments) {
            ("", _) => return Ok(menu(context).await?.into()),
            ("status", "") => return Ok(status(context).into()),
            (verb @ ("use" | "edits"), "") => {
                let fields = vec![Field { label: "provider/model".into(), value: String::new(), is_secret: false }];
                return Ok(View::Form {
                    title: "Name the model".into(),
                    command: format!("/completion {verb}"),
                    fields,
                }
                .into());
            }
            ("use", rest) => use_for_ghost_text(engine, next_word(rest)).await?,
            ("edits", name) => use_for_edits(engine, name).await?,
            ("snooze", minutes) => {
                let minutes = if minutes.is_empty() { Ok(SNOOZE_MINUTES) } else { minutes.parse() };
                let minutes =
                    minutes.map_err(|_| Error::invalid("say for how many minutes, as in `/completion snooze 30`"))?;
                *engine.state::<Snooze>().0.lock() = Some(Instant::now() + Duration::from_mins(minutes.into()));
                format!("Nothing is suggested for {minutes} minutes. `/completion on` ends that.")
            }
            ("on", "") => {
                *engine.state::<Snooze>().0.lock() = None;
                save(engine, json!({ "manual": false }))?;
                let has_model = context.config().get::<Settings>().model.is_some();
                format!(
                    "Suggestions come as you type.{}",
                    if has_model { "" } else { " For ghost text, `/completion` still needs a model." }
                )
            }
            ("manual", "") => save(engine, json!({ "manual": true }))
                .map(|()| "Ghost text now comes only when you ask for it with your editor's key.".to_owned())?,
            ("off", "") => save(engine, json!({ "model": null, "edit_model": null })).map(|()| {
                "Nothing is sent as you type. Repeated edits are still offered, since they need no model.".to_owned()
            })?,
            _ => bail!(Error::invalid(format!("/completion takes {ARGUMENTS}"))),
        };
        Ok(View::markdown(said).into())
    }
}

fn save(engine: &Engine, values: Value) -> anyhow::Result<()> {
    let Value::Object(values) = values else { return Ok(()) };
    for (name, value) in &values {
        engine.sources().save(&["completion", name], value)?;
    }
    let (ghost, now) = (engine.state::<Ghost>(), engine.config()?);
    ghost.cache.clear();
    ghost.line.reset();
    engine.state::<Predictions>().line.reset();
    let in_force = |name: &str| now.values().get("completion").map_or(&Value::Null, |all| &all[name]);
    match values.iter().find(|(name, value)| in_force(name) != *value) {
        Some((name, _)) => {
            bail!("that is saved, but the project's settings, the editor's or `--config` overrule `completion.{name}`")
        }
        None => Ok(()),
    }
}

/// The model is tried first, on a text of our own.
async fn use_for_ghost_text(engine: &Engine, (name, format): (&str, &str)) -> anyhow::Result<String> {
    let models = engine.models().await?;
    let model = Arc::new(models.find(Some(name)).await?);
    let format = Some(format).filter(|format| !format.is_empty());
    let named = serde_json::from_value::<Option<Format>>(json!(format)).map_err(Error::invalid)?;
    let around = Around { before: "def add(a, b):\n    return ".to_owned(), after: "\n".to_owned() };
    let question = Question { name: "add.py".to_owned(), files: Vec::new(), around };
    let took = trial(
        &model,
        question.put_to(&models, &model, named.unwrap_or_else(|| choose_format(&model)), |reply| reply.contains('\n')),
    )
    .await?;
    save(engine, json!({ "model": model.name(), "format": format }))?;
    Ok(format!("Ghost text now comes from {}. {took}", code_span(&model.name())))
}

async fn use_for_edits(engine: &Engine, name: &str) -> anyhow::Result<String> {
    let model = engine.models().await?.find(Some(name)).await?;
    engine.config()?.get::<Settings>().edit_format.map_or_else(|| format_of(&model), Ok)?;
    let fill = Fill::Raw { prompt: "def add(a, b):".to_owned(), stop: &["\n"] };
    let took = trial(&model, async { Ok(model.fill(&fill, 1, |_| true).await?) }).await?;
    save(engine, json!({ "edit_model": model.name() }))?;
    Ok(format!("Next edits now come from {} too. {took}", code_span(&model.name())))
}

async fn trial<T>(model: &Model, asking: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<String> {
    let started = Instant::now();
    let asked = tokio::time::timeout(TRIAL_PATIENCE, asking).await.context("it did not answer in a minute").flatten();
    asked.with_context(|| format!("nothing was changed, since a trial of {} failed", model.name()))?;
    let (took, provider) = (started.elapsed().as_millis(), code_span(&model.provider.name));
    Ok(format!(
        "A trial took {took} ms. As you type, the code around your cursor is sent to {provider}, with your latest edits and parts of related files."
    ))
}

async fn menu(context: &UserContext) -> anyhow::Result<View> {
    let (settings, engine) = (context.config().get::<Settings>(), context.engine());
    let choice = |label: &str, detail: &str, arguments: &str| Choice {
        label: label.to_owned(),
        detail: detail.to_owned(),
        command: format!("/completion {arguments}"),
    };
    let (mut choices, is_on) = (Vec::new(), settings.model.is_some() || settings.edit_model.is_some());
    choices.extend(is_on.then(|| choice("Show how it does", "Latency, cost and the share accepted", "status")));
    for model in local_models(context).await? {
        let (name, in_use) = (model.name(), [&settings.model, &settings.edit_model]);
        if in_use.contains(&&Some(name.clone())) {
            continue;
        } else if format_of(&model).is_ok() {
            choices.push(choice(
                &format!("Use {name} for next edits"),
                "It runs on your own server",
                &format!("edits {name}"),
            ));
        } else if is_trained_to_fill(&model) || choose_format(&model) != Format::Chat {
            choices.push(choice(
                &format!("Use {name} for ghost text"),
                "It runs on your own server",
                &format!("use {name}"),
            ));
        }
    }
    choices.push(choice(
        "Name a model for ghost text",
        "Such as ollama/qwen2.5-coder:1.5b or mistral/codestral-latest",
        "use",
    ));
    choices.push(choice("Name a model for next edits", "Zeta 2 or Sweep", "edits"));
    if Snooze::left(engine).is_some() || settings.manual {
        choices.push(choice("Suggest as I type", "", "on"));
    } else {
        choices.push(choice(&format!("Snooze for {SNOOZE_MINUTES} minutes"), "", "snooze"));
        choices.extend(is_on.then(|| choice("Show ghost text only when I ask", "", "manual")));
    }
    choices.extend(is_on.then(|| choice("Send nothing as I type", "", "off")));
    let title =
        settings.model.map_or("Ghost text needs a model".to_owned(), |model| format!("Ghost text comes from {model}"));
    Ok(View::Picker { title, choices })
}

/// Those of the servers that the user runs, such as Ollama.
async fn local_models(context: &UserContext) -> anyhow::Result<Vec<Model>> {
    let (models, mut found) = (context.engine().models().await?, Vec::new());
    for provider in context.providers().iter().filter(|provider| provider.is_self_hosted() && provider.is_in_use()) {
        for listed in provider.describe_models().await.unwrap_or_default() {
            found.extend(models.find(Some(&listed.name)).await.ok());
        }
    }
    Ok(found)
}

fn status(context: &UserContext) -> View {
    let (settings, engine) = (context.config().get::<Settings>(), context.engine());
    Tallies::notice_acceptance(engine);
    let tallies = engine.state::<Tallies>();
    let (ghost_text, edits) = (tallies.ghost_text.lock(), tallies.edits.lock());
    let row = |label: &str, cells: [String; 2]| [label.to_owned()].into_iter().chain(cells).collect::<Vec<_>>();
    let counted = |label, cell: fn(&Tally) -> Option<String>| {
        row(label, [&ghost_text, &edits].map(|tally| cell(tally).unwrap_or("-".into())))
    };
    let state = |failure: Option<String>, usual: &str| {
        let snoozed =
            Snooze::left(engine).map(|left| format!("snoozed for {} more minutes", left.as_secs().div_ceil(60)));
        snoozed.or(failure).unwrap_or(usual.to_owned())
    };
    let usual = if settings.model.is_none() {
        "off"
    } else if settings.manual {
        "when you ask"
    } else {
        "on"
    };
    let rows = vec![
        row(
            "State",
            [
                state(engine.state::<Ghost>().line.failure(), usual),
                state(engine.state::<Predictions>().line.failure(), "on"),
            ],
        ),
        row("Model", [settings.model, settings.edit_model].map(|model| model.unwrap_or("none".into()))),
        counted("Requests to it", |tally| Some(tally.requests.to_string())),
        counted("Median latency", |tally| Some(format!("{} ms", tally.latency(50)?.as_millis()))),
        counted("95th percentile", |tally| Some(format!("{} ms", tally.latency(95)?.as_millis()))),
        counted("Cost of its answers", |tally| Some(format!("${:.4}", tally.cost_usd?))),
        counted("Accepted", |tally| {
            Some(format!(
                "{} of {} ({}%)",
                tally.accepted,
                tally.offered,
                (100 * tally.accepted).checked_div(tally.offered)?
            ))
        }),
    ];
    View::Table { columns: ["Since pairls started", "Ghost text", "Next edits"].map(String::from).into(), rows }
}
