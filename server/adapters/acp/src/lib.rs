//! The Agent Client Protocol, for Zed, JetBrains editors and others that speak it.
//!
//! Only this crate knows ACP's types. It is a client of the engine, and lends it the editor's buffers.

mod agent;
mod buffers;
mod input;
mod lines;
mod options;
mod prompts;
mod updates;

use std::{path::PathBuf, sync::Arc};

use agent::Agent;
use agent_client_protocol::{
    Error, Lines, on_receive_notification, on_receive_request,
    v1::schema::{
        CancelNotification, InitializeRequest, ListSessionsRequest, LoadSessionRequest, NewSessionRequest,
        PromptRequest, SetSessionConfigOptionRequest, SetSessionModeRequest,
    },
};
use pairls_agent::{Engine, Feature};
use pairls_workspace::{Buffers, Editor};
use serde::de::DeserializeOwned;
use serde_json::Value;

/// The line to the editor.
type Peer = agent_client_protocol::v1::ConnectionTo<agent_client_protocol::Client>;

/// What an editor brings to the engine of one of its projects.
pub struct Project {
    pub root: PathBuf,
    pub buffers: Arc<Buffers>,
    pub editor: Arc<dyn Editor>,
    pub feature: Feature,
}

type Launch = Box<dyn Fn(Project) -> anyhow::Result<Engine> + Send + Sync>;

/// Serves one editor on the standard streams, until it goes away.
pub async fn serve(launch: impl Fn(Project) -> anyhow::Result<Engine> + Send + Sync + 'static) -> anyhow::Result<()> {
    let agent = Arc::new(Agent::new(Box::new(launch)));
    // A handler holds up all later messages, the answers to our own requests included, so each gets a task.
    macro_rules! answering {
        ($builder:expr, $($request:ty => $method:ident),*) => {
            $builder$(.on_receive_request({
                let agent = Arc::clone(&agent);
                async move |request: $request, responder, peer: Peer| {
                    let agent = Arc::clone(&agent);
                    let mut answering = Box::pin(async move {
                        let answer = agent.$method(request, peer).await.and_then(typed);
                        responder.respond_with_result(answer.map_err(|error| refusal(&error)))
                    });
                    // Starting it here keeps the order of arrival, so that a cancel cannot overtake its prompt.
                    if futures::FutureExt::now_or_never(&mut answering).is_none() {
                        tokio::spawn(answering);
                    }
                    Ok(())
                }
            }, on_receive_request!()))*
        };
    }
    let builder = answering!(
        agent_client_protocol::Agent.v1().name("pairls"),
        InitializeRequest => initialize,
        NewSessionRequest => new_session,
        LoadSessionRequest => load_session,
        ListSessionsRequest => list_sessions,
        SetSessionModeRequest => set_mode,
        SetSessionConfigOptionRequest => set_option,
        PromptRequest => prompt
    );
    let cancel = async |request: CancelNotification, _| {
        agent.cancel(&request).await;
        Ok(())
    };
    let streams = Lines::new(lines::to(tokio::io::stdout()), lines::from(tokio::io::stdin()));
    let until_closed = async |peer: Peer| {
        peer.incoming_closed().await;
        Ok(())
    };
    let served =
        builder.on_receive_notification(cancel, on_receive_notification!()).connect_with(streams, until_closed).await;
    agent.shutdown().await;
    Ok(served?)
}

/// Messages are written as JSON, which reads as ACP's specification does, and then checked by its types.
fn typed<Message: DeserializeOwned>(json: Value) -> anyhow::Result<Message> {
    Ok(serde_json::from_value(json)?)
}

fn refusal(error: &anyhow::Error) -> Error {
    let mut refusal = Error::internal_error();
    refusal.message = format!("{error:#}");
    refusal
}
