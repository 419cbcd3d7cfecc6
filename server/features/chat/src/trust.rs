//! `/trust`: lets a project's own files start programs and loosen rules.

use pairls_agent::{Command, Engine, Feature, Usage, UserContext};
use pairls_protocol::{ErrorKind, Question, View, code_block, request::Sent};
use serde_json::{Map, Value};

const YES: &str = "Trust this project";

pub(crate) fn feature() -> Feature {
    Feature::default().command(Trust)
}

/// What trusting the project would turn on, as it is now.
pub struct TrustOffer(Map<String, Value>);

impl TrustOffer {
    pub fn of(engine: &Engine) -> anyhow::Result<Self> {
        let settings = engine.sources().needing_trust(engine.setting_sections());
        Ok(Self(settings.map_err(|problem| ErrorKind::Config.because(problem.to_string()))?))
    }

    pub fn describe(&self) -> String {
        let servers = "Trust lets pairls start this project's language servers, which run its code.";
        match self.0.is_empty() {
            true => servers.to_owned(),
            false => format!(
                "{servers}\nIt also applies these settings:\n{}",
                code_block("json", &format!("{:#}", Value::from(self.0.clone())))
            ),
        }
    }

    /// It covers the settings that were described, and no later change to them.
    pub fn accept(self, engine: &Engine) -> anyhow::Result<&'static str> {
        engine.sources().trust(&self.0).map_err(|error| anyhow::anyhow!("cannot record the trust: {error}"))?;
        engine.reconsider_rules();
        Ok("The project is trusted. If the settings that need trust change, you must trust it again.")
    }
}

struct Trust;

impl Command for Trust {
    fn usage(&self) -> Usage {
        Usage { name: "trust", arguments: "", description: "Trust this project, after seeing what that enables" }
    }

    async fn run(&self, context: &UserContext, _: &str) -> anyhow::Result<Sent> {
        let offer = TrustOffer::of(context.engine())?;
        if context.config().is_trusted {
            return Ok(View::markdown(format!("This project is trusted.\n\n{}", offer.describe())).into());
        }
        if !context.is_attended() {
            return Ok(
                View::markdown(format!("{}\n\nTo trust this project, run `pairls trust`.", offer.describe())).into()
            );
        }
        context
            .start_work("/trust".to_owned(), |context, _| async move {
                let text = format!("Trust this project?\n\n{}", offer.describe());
                let answer =
                    context.ask(Question { text, options: vec![YES.to_owned()], ..Question::default() }).await?;
                let is_agreed =
                    answer.is_some_and(|answer| answer == YES || ["y", "yes"].contains(&&*answer.to_lowercase()));
                Ok(if is_agreed { offer.accept(context.engine())? } else { "The project is not trusted." }.to_owned())
            })
            .await
    }
}
