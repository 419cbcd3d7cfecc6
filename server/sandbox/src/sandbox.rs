//! pairls's side: starts commands, and answers their supervisors.

use std::{
    collections::HashMap,
    io,
    net::{Ipv4Addr, SocketAddr},
    sync::{Arc, LazyLock},
};

use anyhow::Context;
use pairls_os::{
    jail::{Abilities, is_listening},
    process::{Child, FORKS, Streams},
    socket::{self, Stream},
};
use parking_lot::Mutex;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::TcpListener,
    sync::oneshot,
    task::JoinSet,
};

use crate::{
    Confined, Destination, Findings, Gate, Network, Order,
    keeper::Keeper,
    messages::{Place, Report, Verdict, line},
    proxy,
};

/// What a keeper has found out about this system, and that keeper until a chat takes it.
static TRIAL: LazyLock<(Option<String>, Mutex<Option<Keeper>>)> = LazyLock::new(|| match Keeper::start(true) {
    Ok(keeper) => (keeper.abilities.shortfall.clone(), Mutex::new(Some(keeper))),
    Err(error) => (Some(format!("the sandbox cannot be started: {error:#}")), Mutex::default()),
});

/// Why this system cannot give the whole sandbox, if it cannot. The first call also readies one for the next chat.
pub fn shortfall() -> Option<&'static str> {
    TRIAL.0.as_deref()
}

/// One chat's. Nothing is started before its first command.
#[derive(Default)]
pub struct Sandbox {
    /// For commands with this machine's network, and for isolated ones.
    keepers: Mutex<[Option<Keeper>; 2]>,
    servers: Arc<Servers>,
}

/// Where the chat's commands listen, with how many of them say so.
type Servers = Mutex<HashMap<Place, usize>>;

impl Sandbox {
    pub fn abilities(&self, network: Network) -> anyhow::Result<Abilities> {
        Ok(started(&mut self.keepers.lock(), network)?.abilities.clone())
    }

    pub fn start(&self, order: Order, streams: Streams, gate: Arc<dyn Gate>) -> anyhow::Result<Confined> {
        let ((child, ends), (control, their_control)) = (Child::unstarted(streams)?, socket::pair()?);
        let (mut keepers, slot) = (self.keepers.lock(), usize::from(order.network.is_isolated()));
        // A command may have killed the keeper.
        if started(&mut keepers, order.network)?.hand_over(&their_control, &ends).is_err() {
            keepers[slot] = None;
            started(&mut keepers, order.network)?.hand_over(&their_control, &ends)?;
        }
        keepers[slot].take_if(|_| !FORKS);
        let (found, findings) = oneshot::channel();
        let mut attendant =
            Attendant { gate, servers: Arc::clone(&self.servers), listened: Vec::new(), found: Some(found) };
        tokio::spawn(async move {
            if let Err(error) = attendant.attend(order, control).await {
                tracing::debug!("a command's supervisor was lost: {error:#}");
            }
        });
        Ok(Confined { child, findings })
    }
}

fn started(keepers: &mut [Option<Keeper>; 2], network: Network) -> anyhow::Result<&Keeper> {
    let slot = &mut keepers[usize::from(network.is_isolated())];
    let spare = || network.is_isolated().then(|| TRIAL.1.lock().take())?;
    let keeper = slot.take().or_else(spare).map_or_else(|| Keeper::start(network.is_isolated()), Ok);
    Ok(slot.insert(keeper.context("cannot start the sandbox")?))
}

/// Serves one supervisor for as long as it lives.
struct Attendant {
    gate: Arc<dyn Gate>,
    servers: Arc<Servers>,
    listened: Vec<Place>,
    found: Option<oneshot::Sender<Findings>>,
}

impl Attendant {
    async fn attend(&mut self, order: Order, mut control: Stream) -> anyhow::Result<()> {
        control.write_all(&line(&order)?).await?;
        let mut tasks = JoinSet::new();
        if order.network.has_proxy() {
            let listener =
                socket::next_descriptors(&control).await?.pop().ok_or(io::Error::other("it gave no proxy"))?;
            let listener = std::net::TcpListener::from(listener);
            listener.set_nonblocking(true)?;
            let gate = Arc::clone(&self.gate);
            let connect = move |origin| async move { gate.open(&origin).await };
            tasks.spawn(proxy::serve_proxy(TcpListener::from_std(listener)?, connect));
        }
        let (reader, mut writer) = control.split();
        let (mut lines, mut verdicts) = (BufReader::new(reader).lines(), JoinSet::new());
        loop {
            tokio::select! {
                text = lines.next_line() => match text? {
                    Some(text) => self.hear(serde_json::from_str(&text)?, &mut verdicts).await,
                    None => return Ok(()),
                },
                Some(verdict) = verdicts.join_next() => writer.write_all(&line(&verdict?)?).await?,
            }
        }
    }

    async fn hear(&mut self, report: Report, verdicts: &mut JoinSet<(u64, Verdict)>) {
        match report {
            Report::Listening(number, place) => {
                *self.servers.lock().entry(place.clone()).or_default() += 1;
                self.listened.push(place);
                verdicts.spawn(std::future::ready((number, Verdict::Own)));
            }
            Report::Wants(number, place) => {
                let (servers, gate) = (Arc::clone(&self.servers), Arc::clone(&self.gate));
                verdicts.spawn(async move { (number, judge(place, &servers, &*gate).await) });
            }
            Report::Notice(text) => self.gate.notify(text).await,
            Report::Found(findings) => {
                for notice in findings.notices() {
                    self.gate.notify(notice).await;
                }
                self.found.take().map(|found| found.send(findings));
            }
        }
    }
}

impl Drop for Attendant {
    fn drop(&mut self) {
        let mut servers = self.servers.lock();
        for place in self.listened.drain(..) {
            servers.entry(place).and_modify(|count| *count -= 1);
        }
        servers.retain(|_, count| *count > 0);
    }
}

async fn judge(place: Place, servers: &Servers, gate: &dyn Gate) -> Verdict {
    let is_own = || servers.lock().contains_key(&place);
    let destination = match place.clone() {
        _ if is_own() => return Verdict::Own,
        // A script that waits for its own server to come up is no reason to ask.
        Place::Port(port) if !is_listening(port) => return Verdict::Refused,
        // That server may have come up, and been offered outside, while we looked.
        _ if is_own() => return Verdict::Own,
        Place::Port(port) => Destination::Address(SocketAddr::from((Ipv4Addr::LOCALHOST, port))),
        Place::Address(address) => Destination::Address(address),
        Place::Socket(path, _) => Destination::Socket(path),
    };
    if gate.admits(&destination).await { Verdict::Allowed } else { Verdict::Refused }
}
