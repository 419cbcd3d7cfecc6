//! `get_env`.

use pairls_agent::{About, Call, Context, Effect, Offered, Output, Secrets, Tool};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::bash::ShellState;

pub(super) struct GetEnv;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Arguments {
    /// Without it, the names of all are listed.
    name: Option<String>,
}

impl Tool for GetEnv {
    type Arguments = Arguments;

    const ABOUT: About = About {
        name: "get_env",
        aliases: &[],
        description: "Read an environment variable of the shell, unless it may hold a secret.",
        offered: Offered::OnSearch,
    };

    fn effects(&self, _: &Arguments, _: &Context) -> anyhow::Result<Vec<Effect>> {
        Ok(Vec::new())
    }

    fn subject(&self, arguments: &Arguments) -> String {
        arguments.name.clone().unwrap_or_default()
    }

    async fn run(&self, Arguments { name }: Arguments, call: &Call) -> anyhow::Result<Output> {
        let variables = ShellState::of(call).environment;
        let Some(name) = name else {
            return Ok(variables.keys().map(|name| name.to_string_lossy()).collect::<Vec<_>>().join("\n").into());
        };
        Ok(Output::from(match variables.get(std::ffi::OsStr::new(&name)) {
            None => format!("{name} is not set."),
            Some(_) if Secrets::is_named_so(&name) => {
                format!("{name} is set. Its value is hidden, since it may be a secret.")
            }
            Some(value) => format!("{name}={}", value.display()),
        }))
    }
}
