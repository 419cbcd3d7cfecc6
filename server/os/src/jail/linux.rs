//! Landlock limits writes, namespaces hide files and the network, and seccomp reports what a program is about to do.
//!
//! All three bind a thread, not its process. So a program is started from a thread of its own, which then ends, and
//! its supervisor stays outside.

#[path = "linux/calls.rs"]
mod calls;
#[path = "linux/filter.rs"]
mod filter;
#[path = "linux/landlock.rs"]
mod landlock;
#[path = "linux/mounts.rs"]
mod mounts;
#[path = "linux/namespaces.rs"]
mod namespaces;

use std::{
    fs, io,
    os::fd::{AsFd, OwnedFd},
    process::Command,
    thread,
};

use anyhow::Context;
pub use calls::{Calls, Held};
pub use mounts::StandIns;
use rustix::process::{DumpableBehavior, set_dumpable_behavior};

use super::{Abilities, Interests, Started, Walls};

pub struct Jail {
    abilities: Abilities,
    network: Option<OwnedFd>,
    is_isolated: bool,
}

impl Jail {
    /// Moves this process, which must have one thread, into a new jail.
    ///
    /// Programs in an isolated one share a network with nothing else in it, and can signal only each other.
    pub fn enter(is_isolated: bool) -> anyhow::Result<Self> {
        let namespaces = namespaces::try_out(is_isolated);
        if namespaces.is_ok() {
            namespaces::gain_rights().context("cannot enter a user namespace")?;
        }
        let (landlock, reports) = (landlock::try_out(), on_own_thread(filter::try_out));
        let sockets = reports.is_ok() && calls::can_take_sockets();
        let network = (is_isolated && namespaces.is_ok() && sockets).then(|| on_own_thread(namespaces::new_network));
        let shortfall = match (&landlock, &namespaces, &reports) {
            (Err(_), ..) => Some("this kernel has no Landlock, which needs Linux 5.19 or later".to_owned()),
            (_, Err(_), _) => Some("this system does not let programs make user namespaces".to_owned()),
            (.., Err(error)) => Some(format!("this system does not let pairls follow system calls: {error}")),
            _ => (!sockets).then(|| "this system does not let pairls follow connections".to_owned()),
        };
        // Or a program could take over its supervisor, which has rights over the namespaces.
        set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
        let abilities = Abilities {
            limits_writes: landlock.is_ok(),
            covers_files: namespaces.is_ok(),
            reports_files: reports.is_ok(),
            screens_network: sockets,
            shortfall,
        };
        Ok(Self { abilities, network: network.transpose().context("cannot make a network")?, is_isolated })
    }

    pub fn abilities(&self) -> &Abilities {
        &self.abilities
    }

    pub fn has_own_network(&self) -> bool {
        self.network.is_some()
    }

    /// A socket stays in the network where it was made.
    pub fn in_network<T: Send>(&self, make_socket: impl FnOnce() -> io::Result<T> + Send) -> io::Result<T> {
        on_own_thread(|| self.join_network().and_then(|()| make_socket()))
    }

    fn join_network(&self) -> io::Result<()> {
        self.network.as_ref().map_or(Ok(()), |network| namespaces::join_network(network.as_fd()))
    }

    /// `finish` gives the command its streams, which must be open already.
    pub fn start(
        &self,
        walls: &Walls,
        interests: Interests,
        command_line: &[std::ffi::OsString],
        finish: impl FnOnce(&mut Command) -> io::Result<()> + Send,
    ) -> anyhow::Result<Started> {
        let (program, arguments) = command_line.split_first().context("the command line is empty")?;
        let Abilities { covers_files, reports_files, screens_network, .. } = self.abilities;
        let reported = filter::Reported {
            sockets: interests.sockets && screens_network,
            // Landlock only grants, so it cannot hide what lies in a writable folder.
            reads: !covers_files && walls.hidden_places().any(|place| walls.allows_writing(place)),
        };
        on_own_thread(|| {
            let mut command = Command::new(program);
            finish(command.args(arguments))?;
            self.join_network()?;
            let stand_ins = if covers_files { mounts::cover(walls)? } else { StandIns::default() };
            namespaces::give_up_rights()?;
            landlock::restrict(walls, !covers_files).context("Landlock failed")?;
            let listener = filter::install(reports_files.then_some(reported), self.is_isolated)?;
            let child = command.spawn().with_context(|| format!("cannot start {}", program.display()))?;
            Ok(Started { child, calls: listener.map(Calls::new), stand_ins })
        })
    }
}

fn on_own_thread<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    thread::scope(|scope| scope.spawn(work).join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
}

/// Whether a process may be in a jail that we are not in. It is, unless it can be shown not to be.
pub fn may_hold(pid: i32) -> bool {
    // A jail adds a filter, and no process can shed one.
    let filters = |pid: &str| {
        let status = fs::read(format!("/proc/{pid}/status")).ok()?;
        let status = String::from_utf8_lossy(&status);
        let field = |name| status.lines().find_map(|line| line.strip_prefix(name)?.trim().parse::<u32>().ok());
        Some((field("NoNewPrivs:")?, field("Seccomp_filters:").unwrap_or(0)))
    };
    match (filters(&pid.to_string()), filters("self")) {
        (Some((0, _)), _) => false,
        (Some(theirs), Some(ours)) => theirs > ours,
        _ => true,
    }
}

/// Whether a program in this thread's network takes connections on a TCP port.
pub fn is_listening(port: u16) -> bool {
    const LISTENING: &str = "0A";
    let ending = format!(":{port:04X}");
    let is_it = |row: &str| matches!(row.split_whitespace().collect::<Vec<_>>()[..], [_, own, _, LISTENING, ..] if own.ends_with(&ending));
    let tables =
        ["tcp", "tcp6"].into_iter().flat_map(|name| fs::read_to_string(format!("/proc/thread-self/net/{name}")));
    tables.into_iter().any(|table| table.lines().any(is_it))
}
