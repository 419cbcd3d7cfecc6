//! `ask_user`.

use anyhow::ensure;
use async_trait::async_trait;
use pairls_agent::{About, Call, Context, Effect, Offered, Output, Tool};
use pairls_protocol::CallKind;
use pairls_protocol::Question;
use schemars::JsonSchema;
use serde::Deserialize;

const MAX_OPTIONS: usize = 9;

pub(super) struct AskUser;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Arguments {
    question: String,
    /// Answers to pick from. The user can also write their own.
    #[serde(default)]
    options: Vec<String>,
}

#[async_trait]
impl Tool for AskUser {
    type Arguments = Arguments;

    const KIND: Option<CallKind> = Some(CallKind::Ask);
    const ABOUT: About = About {
        name: "ask_user",
        aliases: &["question"],
        description: "Ask the user a question, and wait for the answer. Never ask for a password or a key.",
        offered: Offered::UnlessSmall,
    };

    fn effects(&self, arguments: &Arguments, _: &Context) -> anyhow::Result<Vec<Effect>> {
        ensure!(!arguments.question.trim().is_empty(), "the question is empty");
        ensure!(arguments.options.len() <= MAX_OPTIONS, "give at most {MAX_OPTIONS} options");
        Ok(vec![Effect::Internal])
    }

    fn subject(&self, arguments: &Arguments) -> String {
        arguments.question.clone()
    }

    async fn run(&self, Arguments { question, options }: Arguments, call: &Call) -> anyhow::Result<Output> {
        Ok(Output::from(match call.ask(Question { text: question, options, is_secret: false }).await? {
            Some(answer) => format!("The user answers: {answer}"),
            None if call.is_attended() => "The user did not answer.".to_owned(),
            None => "Nobody is there to answer. Choose for yourself, and say what you assumed.".to_owned(),
        }))
    }
}
