//! The servers that are running. They start in the background at the first turn, and follow the settings from then on.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use anyhow::{Context as _, anyhow, bail};
use futures::{FutureExt, future::BoxFuture};
use pairls_agent::{AnyTool, Context, Engine, Interceptor, Project, ToolSource};
use pairls_config::Config;
use pairls_protocol::ErrorKind;
use parking_lot::Mutex;
use rmcp::ServiceError;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use crate::{
    connection::{Connection, Offers},
    elicitation::Handler,
    oauth::{self, SignIn},
    settings::{self, ServerSettings},
    tools,
};

/// A server may want one sign-in to list its tools, and another, with more rights, to run one.
const MAX_SIGN_INS: usize = 2;
/// For a program that has closed its streams to say why.
const LAST_WORDS: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(crate) struct Servers(Mutex<BTreeMap<String, Arc<Server>>>);

pub(crate) struct Server {
    pub(crate) settings: ServerSettings,
    handler: Handler,
    state: watch::Sender<State>,
    /// They outlast a failure, so that a call of one of its tools can start it again.
    pub(crate) last_offers: Mutex<Option<Arc<Offers>>>,
    task: Mutex<Option<AbortOnDropHandle<()>>>,
}

#[derive(Clone)]
pub(crate) enum State {
    Starting,
    Ready(Arc<Connection>, Arc<Offers>),
    Failed(String),
    /// With the server's challenge.
    SignedOut(String),
}

/// Ends the servers with the engine.
pub(crate) async fn keep(engine: Engine) {
    struct EndAll(Arc<Servers>);

    impl Drop for EndAll {
        fn drop(&mut self) {
            std::mem::take(&mut *self.0.0.lock()).values().for_each(|server| server.stop());
        }
    }

    let _servers = EndAll(engine.state());
    std::future::pending().await
}

/// Those that have been started.
pub(crate) fn running(project: &Project) -> Vec<Arc<Server>> {
    project.state::<Servers>().0.lock().values().cloned().collect()
}

/// Starts those that are new in the settings, and ends those that have gone or changed.
pub(crate) fn follow(project: &Arc<Project>, config: &Config) -> Vec<Arc<Server>> {
    let (wanted, servers) = (settings::enabled(config), project.state::<Servers>());
    let mut servers = servers.0.lock();
    servers.extract_if(.., |_, server| !wanted.contains(&server.settings)).for_each(|(_, server)| server.stop());
    for settings in wanted {
        servers.entry(settings.name.clone()).or_insert_with(|| Server::new(project, settings));
    }
    servers.values().cloned().collect()
}

pub(crate) fn named(context: &Context, name: &str) -> anyhow::Result<Arc<Server>> {
    let all = follow(context.project(), context.config());
    let names: Vec<_> = all.iter().map(|server| server.settings.name.as_str()).collect();
    let others = if names.is_empty() { "none is set up".to_owned() } else { format!("there are {}", names.join(", ")) };
    let found = all.iter().find(|server| server.settings.name == name).cloned();
    Ok(found.ok_or_else(|| ErrorKind::NotFound.because(format!("there is no MCP server `{name}`; {others}")))?)
}

impl Server {
    fn new(project: &Arc<Project>, settings: ServerSettings) -> Arc<Self> {
        let secrets = project.secrets();
        settings.env.iter().for_each(|(name, value)| secrets.learn(name, value));
        settings.headers.iter().for_each(|(name, value)| secrets.learn_header(&settings.name, name, value));
        let handler = Handler::new(&settings.name, project.workspace().roots());
        let server = Arc::new(Self {
            settings,
            handler,
            state: watch::Sender::new(State::Starting),
            last_offers: Mutex::default(),
            task: Mutex::default(),
        });
        server.start(project);
        server
    }

    pub(crate) fn start(self: &Arc<Self>, project: &Arc<Project>) {
        let (server, project, mut task) = (Arc::clone(self), project.clone(), self.task.lock());
        *task = None;
        self.state.send_replace(State::Starting);
        *task = Some(AbortOnDropHandle::new(tokio::spawn(async move {
            let Err(error) = server.serve(&project).await;
            let mut cause = described(&error);
            project.secrets().mask(&mut cause);
            let state = oauth::challenge_in(&error).map_or(State::Failed(cause), State::SignedOut);
            project.warn(server.describe(&state));
            server.state.send_replace(state);
        })));
    }

    fn stop(&self) {
        self.task.lock().take();
        self.state.send_replace(State::Failed("it has been stopped".to_owned()));
    }

    async fn serve(&self, project: &Arc<Project>) -> anyhow::Result<std::convert::Infallible> {
        let patience = self.settings.patience();
        let silent = |_| anyhow!("it did not answer within {} s", patience.as_secs());
        let opening = tokio::time::timeout(patience, Connection::open(project, &self.settings, &self.handler));
        let connection = Arc::new(opening.await.map_err(silent)??);
        let listing = async {
            loop {
                let offers = tokio::time::timeout(patience, connection.offers()).await.map_err(silent)??;
                offers
                    .faults
                    .iter()
                    .for_each(|fault| project.warn(format!("the MCP server {}: {fault}", self.settings.name)));
                let offers = Arc::clone(self.last_offers.lock().insert(Arc::new(offers)));
                self.state.send_replace(State::Ready(Arc::clone(&connection), offers));
                self.handler.until_offers_change().await;
            }
        };
        tokio::select! {
            biased;
            error = connection.ended() => Err(error),
            failed = listing => failed,
        }
    }

    pub(crate) fn state(&self) -> State {
        self.state.borrow().clone()
    }

    pub(crate) async fn settled(&self) -> State {
        let _ = self.state.subscribe().wait_for(|state| !matches!(state, State::Starting)).await;
        self.state()
    }

    pub(crate) fn describe(&self, state: &State) -> String {
        let name = &self.settings.name;
        match state {
            State::Starting => format!("the MCP server {name} is still starting"),
            State::Ready(..) => format!("the MCP server {name} is ready"),
            State::Failed(cause) => format!("the MCP server {name} has failed: {cause}"),
            State::SignedOut(_) => format!("the MCP server {name} needs the user to sign in, with `/mcp login {name}`"),
        }
    }

    /// One that has failed is started again. The request is repeated only after a refusal that signing in has lifted.
    pub(crate) async fn request<Answer, Asking>(
        self: &Arc<Self>,
        context: &Context,
        sign_in: SignIn,
        ask: impl Fn(Arc<Connection>, Arc<Offers>) -> Asking,
    ) -> anyhow::Result<Answer>
    where
        Asking: Future<Output = Result<Answer, ServiceError>>,
    {
        if matches!(self.state(), State::Failed(_)) {
            self.start(context.project());
        }
        let attempts = async {
            for sign_ins in 0.. {
                let challenge = match self.settled().await {
                    State::Ready(connection, offers) => {
                        match self.attempt(context, &connection, ask(Arc::clone(&connection), offers)).await {
                            Ok(answer) => return Ok(answer),
                            Err(error) => oauth::challenge_in(&error).ok_or_else(|| {
                                anyhow!("the MCP server {}: {}", self.settings.name, described(&error))
                            })?,
                        }
                    }
                    State::SignedOut(challenge) => challenge,
                    state => bail!(self.describe(&state)),
                };
                if sign_ins == MAX_SIGN_INS || !sign_in.is_granted(context, &self.settings.name).await? {
                    break;
                }
                oauth::sign_in(context, &self.settings, &challenge).await?;
                self.start(context.project());
            }
            bail!(self.describe(&State::SignedOut(String::new())))
        };
        context.cancel().run_until_cancelled(attempts).await.context("interrupted; the call may have taken effect")?
    }

    /// The time that the user takes to answer the server does not count.
    async fn attempt<Answer>(
        &self,
        context: &Context,
        connection: &Connection,
        asking: impl Future<Output = Result<Answer, ServiceError>>,
    ) -> anyhow::Result<Answer> {
        let _attending = self.handler.attend(context);
        tokio::select! {
            biased;
            answer = asking => match answer {
                Err(ServiceError::TransportClosed) => {
                    let cause = tokio::time::timeout(LAST_WORDS, connection.ended()).await.unwrap_or_else(|_| anyhow!("the connection is closed"));
                    self.state.send_replace(State::Failed(cause.to_string()));
                    Err(cause)
                }
                answer => Ok(answer?),
            },
            error = connection.ended() => Err(error),
            () = self.handler.until_idle_for(self.settings.patience()) => {
                bail!("it did not answer within {} s; the call may have taken effect", self.settings.patience().as_secs())
            }
        }
    }
}

/// The library's errors repeat their causes, with the names of its types and with addresses, which can hold keys.
fn described(error: &anyhow::Error) -> String {
    match error.downcast_ref() {
        Some(ServiceError::McpError(refusal)) => refusal.message.to_string(),
        _ => oauth::causes(error).last().map_or_else(|| error.to_string(), ToString::to_string),
    }
}

impl Interceptor for Servers {
    async fn at_start(&self, context: &Context, _: &str) -> anyhow::Result<()> {
        follow(context.project(), context.config());
        Ok(())
    }
}

impl ToolSource for Servers {
    fn tools(&self, project: &Project) -> Vec<Arc<dyn AnyTool>> {
        running(project).iter().flat_map(tools::of).collect()
    }

    fn coming(&self, project: &Project, name: Option<&str>) -> Vec<BoxFuture<'static, ()>> {
        let is_awaited = |server: &Arc<Server>| {
            matches!(server.state(), State::Starting)
                && name.is_none_or(|name| name.starts_with(&tools::prefix(&server.settings.name)))
        };
        running(project)
            .into_iter()
            .filter(is_awaited)
            .map(|server| async move { drop(server.settled().await) }.boxed())
            .collect()
    }

    fn absent(&self, project: &Project) -> Vec<String> {
        let states = running(project).into_iter().map(|server| (server.state(), server));
        states
            .filter(|(state, _)| !matches!(state, State::Ready(..)))
            .map(|(state, server)| format!("Note: {}.", server.describe(&state)))
            .collect()
    }
}
