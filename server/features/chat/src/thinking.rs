//! `/thinking`: how much the chat's model reasons.

use pairls_agent::{Command, Feature, Usage, UserContext};
use pairls_llm::{Level, Model};
use pairls_protocol::{Choice, ErrorKind, View, code_span, request::Sent};
use serde_json::json;

pub(crate) fn feature() -> Feature {
    Feature::default().command(ChooseThinking)
}

struct ChooseThinking;

impl Command for ChooseThinking {
    fn usage(&self) -> Usage {
        Usage {
            name: "thinking",
            arguments: "[auto|off|low|medium|high]",
            description: "Set how much this model reasons before it answers",
        }
    }

    async fn run(&self, context: &UserContext, name: &str) -> anyhow::Result<Sent> {
        let model = context.model().await?;
        let shown = code_span(&model.name());
        if model.levels.as_ref().is_some_and(Vec::is_empty) {
            return Ok(View::markdown(format!("{shown} does not reason, so it has no levels.")).into());
        }
        if name.is_empty() {
            return Ok(picker(&model).into());
        }
        let level = Level::ALL.into_iter().find(|level| level.name() == name);
        let level = level
            .ok_or_else(|| ErrorKind::Invalid.because("the levels are `auto`, `off`, `low`, `medium` and `high`"))?;
        let key = ["provider", &model.provider.name, "models", &model.alias, "thinking"];
        context.engine().sources().save(&key, &json!({ "level": level.name() }))?;
        let now = context.reloaded().await?.model().await?;
        Ok(View::markdown(match now.level() {
            taken if taken == level => format!("Thinking is now `{name}` for {shown}."),
            _ if now.thinking.level != level => {
                "The setting is saved, but the project's settings, the editor's options or `--config` override it."
                    .to_owned()
            }
            taken => format!("{shown} has no `{name}`, so it gets the nearest level, `{}`.", taken.name()),
        })
        .into())
    }
}

fn picker(model: &Model) -> View {
    let is_taken =
        |level: &Level| *level == Level::Auto || model.levels.as_ref().is_none_or(|levels| levels.contains(level));
    let choice = |level: Level| Choice {
        label: level.name().to_owned(),
        detail: if level == model.level() { "in use" } else { "" }.to_owned(),
        command: format!("/thinking {}", level.name()),
    };
    View::Picker { title: "Thinking".into(), choices: Level::ALL.into_iter().filter(is_taken).map(choice).collect() }
}
