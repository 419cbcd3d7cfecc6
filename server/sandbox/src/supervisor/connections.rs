//! Decides which of a command's connections stay in the sandbox, and asks pairls about the others.

use std::{
    collections::{HashMap, HashSet},
    io::{BufRead, BufReader},
    net::SocketAddr,
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread,
    time::{Duration, SystemTime},
};

use pairls_os::{
    jail::{Access, Endpoint, Held, Jail, Refusal},
    socket::BlockingStream,
};
use parking_lot::Mutex;

use super::{Reporter, bridge::Bridges};
use crate::{
    Network,
    messages::{Place, Report, Verdict},
};

/// The C library asks these who a user is.
const DIRECTORY_SERVICES: [&str; 4] =
    ["/run/systemd/userdb", "/var/lib/sss/pipes/nss", "/run/nslcd", "/run/samba/winbindd"];
/// Programs try these by themselves, and do without. A lookup of a name could carry a secret out.
const NEEDLESS_SERVICES: [&str; 5] =
    ["/run/nscd", "/run/systemd/resolve", "/run/systemd/journal", "/run/avahi-daemon", "/dev/log"];
const DNS_PORT: u16 = 53;
/// The system picks ports from here on, for servers that did not care which they got.
const FIRST_PICKED_PORT: u16 = 32768;
/// How far a file system's clock can lag behind ours.
const CLOCK_LAG: Duration = Duration::from_millis(100);

pub(super) struct Connections {
    jail: &'static Jail,
    network: Network,
    reporter: Arc<Reporter>,
    started: SystemTime,
    /// Where it may connect without another question.
    known: Mutex<HashSet<Place>>,
    questions: Mutex<Questions>,
    bridges: Mutex<Bridges>,
    went_direct: AtomicBool,
}

struct Questions {
    /// Until the first question starts a thread to read them.
    verdicts: Option<BufReader<BlockingStream>>,
    open: HashMap<u64, (Place, Held)>,
    count: u64,
}

impl Connections {
    pub(super) fn new(
        jail: &'static Jail,
        network: Network,
        proxy_port: Option<u16>,
        reporter: Arc<Reporter>,
        verdicts: BufReader<BlockingStream>,
    ) -> Arc<Self> {
        Arc::new(Self {
            jail,
            network,
            reporter,
            started: SystemTime::now(),
            known: Mutex::new(proxy_port.map(Place::Port).into_iter().collect()),
            questions: Mutex::new(Questions { verdicts: Some(verdicts), open: HashMap::new(), count: 0 }),
            bridges: Bridges::new(jail).into(),
            went_direct: AtomicBool::new(false),
        })
    }

    pub(super) fn went_direct(&self) -> bool {
        self.went_direct.load(Ordering::Relaxed)
    }

    pub(super) fn answer(self: &Arc<Self>, call: Held) {
        let (is_isolated, is_walled_in) = (self.network.is_isolated(), self.jail.has_own_network());
        let is_among = |services: &[&str], path: &Path| services.iter().any(|service| path.starts_with(service));
        match call.access.clone() {
            Access::Listen(endpoint) => self.listens(endpoint, call),
            Access::Connect(Endpoint::Abstract(name)) if is_isolated && !is_walled_in => {
                self.ask(Place::Socket(format!("@{name}").into(), (0, 0)), call);
            }
            Access::Connect(Endpoint::Stream(address)) if is_local(address) => {
                self.ask(Place::Port(address.port()), call)
            }
            Access::Connect(Endpoint::Stream(address)) if !is_walled_in => self.ask(Place::Address(address), call),
            Access::Connect(Endpoint::Stream(address) | Endpoint::Datagram(address))
                if is_isolated && (!is_local(address) || address.port() == DNS_PORT) =>
            {
                self.went_direct.store(true, Ordering::Relaxed);
                call.refuse(Refusal::Unreachable);
            }
            Access::Connect(Endpoint::File(path, _)) if is_isolated && is_among(&NEEDLESS_SERVICES, &path) => {
                call.refuse(Refusal::Unreachable);
            }
            Access::Connect(Endpoint::File(path, id)) if is_isolated && !is_among(&DIRECTORY_SERVICES, &path) => {
                self.ask(Place::Socket(path, id), call);
            }
            _ => connect(call),
        }
    }

    fn listens(self: &Arc<Self>, endpoint: Endpoint, call: Held) {
        let place = match endpoint {
            Endpoint::Stream(address) => Place::Port(address.port()),
            // An older file is a service's, which has been moved to where the command's own was.
            Endpoint::File(path, id) if is_made_since(&path, self.started - CLOCK_LAG) => Place::Socket(path, id),
            _ => return call.allow(),
        };
        let is_new = self.known.lock().insert(place.clone());
        if is_new { self.put(Report::Listening, place, call) } else { call.allow() }
    }

    fn offer_outside(&self, port: u16) {
        let notice = match self.bridges.lock().offer_outside(port) {
            Ok(outside) if outside == port || port >= FIRST_PICKED_PORT => return,
            Ok(outside) => {
                format!("port {port} is taken on this machine, so a command's server is at localhost:{outside}")
            }
            Err(error) => format!("a command's server on port {port} cannot be reached from outside: {error}"),
        };
        self.reporter.send(&Report::Notice(notice));
    }

    fn ask(self: &Arc<Self>, place: Place, call: Held) {
        let is_known = self.known.lock().contains(&place);
        if is_known { connect(call) } else { self.put(Report::Wants, place, call) }
    }

    /// The call waits until pairls has answered.
    fn put(self: &Arc<Self>, report: fn(u64, Place) -> Report, place: Place, call: Held) {
        let mut questions = self.questions.lock();
        if let Some(verdicts) = questions.verdicts.take() {
            let this = Arc::clone(self);
            let verdicts = verdicts.lines().map_while(|line| serde_json::from_str(&line.ok()?).ok());
            thread::spawn(move || verdicts.for_each(|(number, verdict)| this.settle(number, verdict)));
        }
        questions.count += 1;
        let number = questions.count;
        questions.open.insert(number, (place.clone(), call));
        drop(questions);
        self.reporter.send(&report(number, place));
    }

    fn settle(&self, number: u64, verdict: Verdict) {
        let Some((place, call)) = self.questions.lock().open.remove(&number) else { return };
        match (verdict, &place) {
            (Verdict::Refused, _) => return call.refuse(Refusal::Unreachable),
            (Verdict::Allowed, &Place::Port(port)) if self.jail.has_own_network() => {
                self.bridges.lock().offer_inside(port)
            }
            (Verdict::Allowed, _) => drop(self.known.lock().insert(place)),
            (Verdict::Own, &Place::Port(port))
                if self.jail.has_own_network() && matches!(call.access, Access::Listen(_)) =>
            {
                self.offer_outside(port);
            }
            (Verdict::Own, _) => {}
        }
        connect(call);
    }
}

/// On a thread, since a server may take its time, and may itself be waiting for an answer from us.
fn connect(call: Held) {
    thread::spawn(|| call.allow());
}

fn is_local(address: SocketAddr) -> bool {
    address.ip().is_loopback() || address.ip().is_unspecified()
}

fn is_made_since(path: &Path, time: SystemTime) -> bool {
    path.symlink_metadata()
        .and_then(|found| found.created().or_else(|_| found.modified()))
        .is_ok_and(|made| made >= time)
}
