//! `/webapi`: serves the engine of an editor or a terminal, with its buffers and its chats.

use pairls_agent::{Command, Usage, UserContext};
use pairls_config::TOKEN_VARIABLE;
use pairls_protocol::{ErrorKind, View, request::Sent};
use tokio_util::sync::DropGuard;

use crate::{Server, USUAL_HOST, USUAL_PORT};

const HELP: &str = "`/webapi enable [PORT]` serves these chats on this machine, as a web page and as an API, until \
                    `/webapi disable`. `/openapi.json` describes the API.";

/// The running server's address, and what stops it.
#[derive(Default)]
struct Serving(tokio::sync::Mutex<Option<(String, DropGuard)>>);

pub(crate) struct WebApi;

impl Command for WebApi {
    fn usage(&self) -> Usage {
        Usage {
            name: "webapi",
            arguments: "[enable [PORT] | disable]",
            description: "Serve these chats as a web page and an HTTP API",
        }
    }

    async fn run(&self, context: &UserContext, arguments: &str) -> anyhow::Result<Sent> {
        let (engine, state) = (context.engine(), context.engine().state::<Serving>());
        let mut serving = state.0.lock().await;
        match arguments.split_whitespace().collect::<Vec<_>>()[..] {
            [] | ["status" | "help"] => {}
            ["disable" | "off"] => *serving = None,
            ["enable" | "on", ..] if !engine.is_lasting() => {
                return Err(ErrorKind::Invalid.because("this process is about to end; use `pairls serve`").into());
            }
            ["enable" | "on", ..] if serving.is_some() => {}
            ["enable" | "on", ref port @ ..] => {
                let port = if port.is_empty() { Ok(USUAL_PORT) } else { port.join(" ").parse() };
                let port = port.map_err(|_| ErrorKind::Invalid.because("a port is a number up to 65535"))?;
                let (server, stop) = (Server::bind(engine, USUAL_HOST, port).await?, engine.stopping().child_token());
                *serving = Some((server.url(), stop.clone().drop_guard()));
                tokio::spawn(server.run(stop));
            }
            _ => {
                return Err(ErrorKind::Invalid
                    .because("/webapi takes `enable`, with a port or not, or `disable`")
                    .into());
            }
        }
        let answer = match &*serving {
            Some((url, _)) if url.contains('#') => {
                format!("Serving at <{url}>. Whoever has that token can act as you.")
            }
            Some((url, _)) => format!("Serving at <{url}>, with the token in `{TOKEN_VARIABLE}`."),
            None => format!("`/webapi` is off. {HELP}"),
        };
        Ok(View::markdown(answer).into())
    }
}
