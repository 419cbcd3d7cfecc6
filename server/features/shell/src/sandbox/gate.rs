//! Decides, by the rules and by asking the user, what a command may connect to.

use std::{
    net::{IpAddr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context as _, anyhow, bail};
use async_trait::async_trait;
use pairls_agent::{Action, Context, Effect, REGISTRIES, is_registry};
use pairls_net::{Proxied, connect_by_proxy, is_public};
use pairls_protocol::Level;
use pairls_sandbox::{Destination, Network, Upstream};
use parking_lot::Mutex;
use tokio::{
    net::{TcpStream, lookup_host},
    sync::watch,
};
use url::Url;

/// What the user has allowed a chat's commands, which is not asked again in that chat.
#[derive(Default)]
pub(crate) struct Answers {
    allowed: Mutex<Vec<Effect>>,
    refused: Mutex<Vec<Effect>>,
    /// A package manager opens many connections at once, and one question is enough.
    asking: tokio::sync::Mutex<()>,
}

/// Counts a command's open questions, during which its time does not run out.
#[derive(Clone, Default)]
pub(crate) struct Patience(Arc<watch::Sender<usize>>);

#[derive(Clone)]
pub(crate) struct Gate {
    context: Context,
    network: Network,
    /// The command that the user is shown. Without one, nobody is asked.
    line: Option<String>,
    /// Whether the user has seen and allowed that very line, and so the hosts that it names.
    is_seen: bool,
    pub(crate) patience: Patience,
    /// Why each connection that was refused was.
    pub(crate) refusals: Arc<Mutex<Vec<(Effect, String)>>>,
}

impl Answers {
    pub(crate) fn of(context: &Context) -> Arc<Self> {
        context.session().chat().state()
    }

    pub(crate) fn allowed(&self, effect: &Effect) -> bool {
        self.allowed.lock().contains(effect)
    }

    pub(crate) fn allow(&self, effect: Effect) {
        self.allowed.lock().push(effect);
    }

    /// A refusal stands for the chat too, since programs try the same file or socket at each start.
    pub(crate) async fn ask_once(&self, context: &Context, effect: &Effect, line: &str) -> anyhow::Result<()> {
        let _asking = self.asking.lock().await;
        if self.allowed(effect) {
            return Ok(());
        }
        if self.refused.lock().contains(effect) && !context.policy().allows(effect) {
            bail!("denied: the user would not let you {}", effect.describe(context.workspace()));
        }
        let answer = context.authorize(std::slice::from_ref(effect), Some(line)).await;
        match &answer {
            Ok(pairls_agent::Consent::Answered) => self.allow(effect.clone()),
            Err(_) if context.is_attended() && !context.is_stopping() => self.refused.lock().push(effect.clone()),
            _ => {}
        }
        answer.map(drop)
    }

    /// Lets a host be asked about again, once the command that was refused it has ended.
    pub(crate) fn forget_refused_hosts(&self) {
        let is_host = |effect: &Effect| {
            matches!(effect, Effect::Connect(_))
                || matches!(effect, Effect::Private(place) if !place.starts_with(['/', '@']))
        };
        self.refused.lock().retain(|effect| !is_host(effect));
    }
}

impl Patience {
    pub(crate) async fn during<T>(&self, question: impl Future<Output = T>) -> T {
        struct Open<'a>(&'a Patience);

        impl Drop for Open<'_> {
            fn drop(&mut self) {
                self.0.0.send_modify(|count| *count -= 1);
            }
        }

        self.0.send_modify(|count| *count += 1);
        let _open = Open(self);
        question.await
    }

    /// Resolves once `timeout` has passed with no question open.
    pub(crate) async fn deadline(&self, timeout: Duration) {
        let mut open = self.0.subscribe();
        while tokio::time::timeout(timeout, open.wait_for(|count| *count > 0)).await.is_ok() {
            let _ = open.wait_for(|count| *count == 0).await;
        }
    }
}

impl Gate {
    pub(crate) fn new(context: &Context, network: Network, line: &str, is_seen: bool) -> Self {
        Self { line: Some(line.to_owned()), is_seen, ..Self::silent(context, network) }
    }

    pub(crate) fn silent(context: &Context, network: Network) -> Self {
        let (patience, refusals) = Default::default();
        Self { context: context.clone(), network, line: None, is_seen: false, patience, refusals }
    }

    async fn admit(&self, effect: Effect) -> anyhow::Result<()> {
        if let Some((_, why)) = self.refusals.lock().iter().find(|(refused, _)| *refused == effect) {
            bail!("{why}");
        }
        let ruling = self.context.policy().judge(&effect);
        let outcome = match (ruling.action, &self.line) {
            (Action::Deny, _) => {
                Err(anyhow!("denied: cannot {}, since {}", effect.describe(self.context.workspace()), ruling.reason))
            }
            (Action::Allow, _) => Ok(()),
            _ if self.network == Network::Filtered || self.is_named(&effect) => Ok(()),
            (Action::Ask, None) => Err(anyhow!("this program has no network")),
            (Action::Ask, Some(line)) => {
                let asked = match &effect {
                    Effect::Connect(host) if is_registry(host) => &Effect::Connect(REGISTRIES.to_owned()),
                    other => other,
                };
                self.patience.during(Answers::of(&self.context).ask_once(&self.context, asked, line)).await
            }
        };
        outcome.inspect_err(|error| self.refusals.lock().push((effect, error.to_string())))
    }

    fn is_named(&self, effect: &Effect) -> bool {
        let (Effect::Connect(place) | Effect::Private(place)) = effect else { return false };
        let words =
            self.line.iter().flat_map(|line| line.split(|char: char| !char.is_alphanumeric() && !".-:".contains(char)));
        let is_it = |word: &str| {
            word == place || word.replace("localhost", "127.0.0.1") == *place || word.split(':').next() == Some(place)
        };
        self.is_seen && words.into_iter().any(is_it)
    }

    /// Fails if a rule denies it under any name that leads there.
    async fn ensure_not_denied(&self, address: SocketAddr) -> anyhow::Result<()> {
        let policy = self.context.policy();
        let mut names = vec![address.ip().to_string()];
        for pattern in policy.denied_hosts() {
            let name = pattern.rsplit_once(':').map_or(pattern, |(name, _)| name).trim_start_matches("*.");
            let is_name = !name.contains(['*', '?', '/']) && name != REGISTRIES && name.parse::<IpAddr>().is_err();
            if is_name && lookup_host((name, 0)).await.into_iter().flatten().any(|found| found.ip() == address.ip()) {
                names.push(name.to_owned());
            }
        }
        let private = names
            .iter()
            .filter(|_| !is_public(address.ip()))
            .map(|name| Effect::Private(format!("{name}:{}", address.port())));
        let effects: Vec<_> = private.chain(names.iter().cloned().map(Effect::Connect)).collect();
        match effects.into_iter().find(|effect| policy.judge(effect).action == Action::Deny) {
            Some(denied) => self.admit(denied).await,
            None => Ok(()),
        }
    }

    async fn admit_address(&self, address: SocketAddr) -> anyhow::Result<()> {
        self.ensure_not_denied(address).await?;
        let effect = if is_public(address.ip()) {
            Effect::Connect(address.ip().to_string())
        } else {
            Effect::Private(address.to_string())
        };
        self.admit(effect).await
    }
}

#[async_trait]
impl pairls_sandbox::Gate for Gate {
    async fn open(&self, origin: &Url) -> anyhow::Result<Upstream> {
        let host = origin.host_str().unwrap_or_default().trim_end_matches('.');
        let port = origin.port_or_known_default().unwrap_or_default();
        let literal =
            host.trim_matches(['[', ']']).parse::<IpAddr>().ok().map(|address| SocketAddr::new(address, port));
        // Before the name is looked up, since that alone can carry a secret out.
        match literal {
            Some(address) => self.admit_address(address).await?,
            None => self.admit(Effect::Connect(host.to_owned())).await?,
        }
        if let Some(Proxied { stream, headers }) = connect_by_proxy(origin).await? {
            return Ok(Upstream { stream, proxy_headers: headers });
        }
        let addresses: Vec<_> = match literal {
            Some(address) => vec![address],
            None => lookup_host((host, port)).await.with_context(|| format!("cannot find {host}"))?.collect(),
        };
        // Where a registry's name leads inside, that is the network's own mirror.
        if literal.is_none() && !is_registry(host) && addresses.iter().any(|address| !is_public(address.ip())) {
            self.admit(Effect::Private(format!("{host}:{port}"))).await?;
        }
        let stream = TcpStream::connect(&addresses[..]).await.with_context(|| format!("cannot connect to {host}"))?;
        Ok(Upstream { stream, proxy_headers: None })
    }

    async fn admits(&self, destination: &Destination) -> bool {
        match destination {
            Destination::Address(address) => self.admit_address(*address).await.is_ok(),
            Destination::Socket(path) => self.admit(Effect::Private(path.display().to_string())).await.is_ok(),
        }
    }

    async fn notify(&self, text: String) {
        let shown = self.context.session().chat().notify(Level::Warning, text).await;
        shown.unwrap_or_else(|error| tracing::debug!("a notice about a command was not shown: {error:#}"));
    }
}
