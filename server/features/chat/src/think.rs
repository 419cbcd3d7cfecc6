//! `think`: the call itself is the note, since it stays in the chat.

use pairls_agent::{About, Call, Context, Effect, Offered, Output, Tool};
use pairls_protocol::CallKind;
use schemars::JsonSchema;
use serde::Deserialize;

pub(super) struct Think;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Arguments {
    #[schemars(extend("aliases" = ["note", "text"]))]
    thought: String,
}

impl Tool for Think {
    type Arguments = Arguments;

    const KIND: Option<CallKind> = Some(CallKind::Think);
    const ABOUT: About = About {
        name: "think",
        aliases: &[],
        description: "Write down a note of your reasoning. It changes nothing.",
        offered: Offered::OnSearch,
    };

    fn effects(&self, _: &Arguments, _: &Context) -> anyhow::Result<Vec<Effect>> {
        Ok(Vec::new())
    }

    fn subject(&self, arguments: &Arguments) -> String {
        arguments.thought.clone()
    }

    async fn run(&self, _: Arguments, _: &Call) -> anyhow::Result<Output> {
        Ok("Noted.".to_owned().into())
    }
}
