//! The process that stands beside one command, and answers the calls that the jail holds.

mod bridge;
mod connections;

use std::{
    io::{BufRead, BufReader, Write},
    net::{Ipv4Addr, TcpListener},
    process::ExitCode,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread,
};

use connections::Connections;
use pairls_os::{
    jail::{Access, Held, Interests, Jail, Refusal, Started, Walls},
    process::{Ends, Guardian},
    socket::{BlockingStream, send_descriptors},
};
use parking_lot::Mutex;

use crate::{
    Findings, Network, Order, Protected, Witness,
    messages::{Report, line},
    protected::Snapshot,
    proxy,
};

/// The way to pairls.
struct Reporter(Mutex<BlockingStream>);

struct Supervisor<W> {
    walls: Walls,
    protected: Protected,
    snapshot: Mutex<Snapshot>,
    findings: Mutex<Findings>,
    reporter: Arc<Reporter>,
    connections: Arc<Connections>,
    witness: Option<Mutex<W>>,
    /// Whether a thread is calling on the witness to settle.
    is_settling: AtomicBool,
}

pub(crate) fn supervise<W: Witness>(jail: &'static Jail, control: BlockingStream, ends: Ends) -> ExitCode {
    let guardian = Guardian::new(ends);
    let (supervisor, Started { child, calls, stand_ins }) = match Supervisor::<W>::start(jail, control, &guardian) {
        Ok(started) => started,
        Err(error) => return guardian.fail(&format!("{error:#}")),
    };
    if let Some(calls) = calls {
        let supervisor = Arc::clone(&supervisor);
        thread::spawn(move || calls.for_each(|call| supervisor.answer(call)));
    }
    let has_left_jobs =
        guardian.watch(&child, |has_left_jobs| supervisor.report(stand_ins.were_read(), !has_left_jobs));
    if has_left_jobs {
        supervisor.report(Vec::new(), true);
    }
    ExitCode::SUCCESS
}

impl<W: Witness> Supervisor<W> {
    fn start(
        jail: &'static Jail,
        control: BlockingStream,
        guardian: &Guardian,
    ) -> anyhow::Result<(Arc<Self>, Started)> {
        let (mut messages, mut text) = (BufReader::new(control.try_clone()?), String::new());
        messages.read_line(&mut text)?;
        let Order { mut program, walls, protected, network, witness } = serde_json::from_str(&text)?;
        let witness = witness.map(serde_json::from_value).transpose()?.map(Mutex::new);
        let mut interests = Interests { sockets: network != Network::Open, proxy_port: None };
        if network.has_proxy() {
            let listener = jail.in_network(|| TcpListener::bind((Ipv4Addr::LOCALHOST, 0)))?;
            proxy::announce(*interests.proxy_port.insert(listener.local_addr()?.port()), &mut program.environment);
            send_descriptors(&control, &[&listener.into()])?;
        }
        let snapshot = Snapshot::take(&protected, &walls, jail.abilities());
        let started =
            jail.start(&walls, interests, &program.command_line, |command| guardian.prepare(command, &program))?;
        let reporter = Arc::new(Reporter(control.into()));
        let connections = Connections::new(jail, network, interests.proxy_port, Arc::clone(&reporter), messages);
        let (snapshot, findings) = (snapshot.into(), Mutex::default());
        Ok((
            Arc::new(Self {
                walls,
                protected,
                snapshot,
                findings,
                reporter,
                connections,
                witness,
                is_settling: AtomicBool::new(false),
            }),
            started,
        ))
    }

    fn answer(self: &Arc<Self>, call: Held) {
        let looked_at = match &call.access {
            Access::Read(path) | Access::Link { original: Some(path), .. } => Some(&**path),
            Access::Connect(pairls_os::jail::Endpoint::File(path, _)) => Some(&**path),
            _ => None,
        };
        if let Some(hidden) =
            call.access.changed().into_iter().chain(looked_at).find_map(|path| self.walls.hiding(path))
        {
            // `mkdir -p` must hear that a folder is there already.
            if !matches!(&call.access, Access::MakeFolder(path) if self.walls.project.starts_with(path)) {
                Findings::add(&mut self.findings.lock().wanted, hidden);
                return call.refuse(Refusal::NotPermitted);
            }
        }
        if matches!(call.access, Access::Connect(_) | Access::Listen(_)) {
            return self.connections.answer(call);
        }
        let is_git = || call.program().is_some_and(|name| name.starts_with("git") || name == "jj");
        let objection = self.protected.objection(&call.access);
        if let Some(path) = objection.or_else(|| self.protected.history_lost_by(&call.access).filter(|_| !is_git())) {
            // Landlock would refuse it anyway, and nobody need hear of that twice.
            if self.walls.allows_writing(&path) {
                Findings::add(&mut self.findings.lock().refused, &path);
            }
            return call.refuse(Refusal::NotPermitted);
        }
        self.snapshot.lock().note(&call.access);
        match self.tell_witness(&call.access) {
            Ok(()) => call.allow(),
            Err(error) => {
                let name = call.access.changed().first().map(|path| path.display().to_string()).unwrap_or_default();
                let remark =
                    format!("a command was kept from changing {name}, since that could not be made undoable: {error}");
                self.findings.lock().remarks = vec![remark];
                call.refuse(Refusal::NoSpace);
            }
        }
    }

    fn tell_witness(self: &Arc<Self>, access: &Access) -> std::io::Result<()> {
        let Some(witness) = &self.witness else { return Ok(()) };
        if !access.changed().iter().all(|path| self.walls.allows_writing(path)) {
            return Ok(());
        }
        let mut witness = witness.lock();
        witness.before(access)?.into_iter().for_each(|warning| self.reporter.send(&Report::Notice(warning)));
        if !self.is_settling.swap(true, Ordering::Relaxed) {
            let this = Arc::clone(self);
            thread::spawn(move || this.keep_settling());
        }
        Ok(())
    }

    fn keep_settling(&self) {
        while let Some(witness) = &self.witness {
            thread::sleep(W::PAUSE);
            let mut witness = witness.lock();
            if !witness.settle(false) {
                return self.is_settling.store(false, Ordering::Relaxed);
            }
        }
    }

    fn report(&self, were_read: Vec<std::path::PathBuf>, is_over: bool) {
        self.witness.iter().for_each(|witness| _ = witness.lock().settle(is_over));
        let mut findings = std::mem::take(&mut *self.findings.lock());
        were_read.iter().for_each(|path| Findings::add(&mut findings.wanted, path));
        findings.went_direct = self.connections.went_direct();
        findings.remarks.extend(self.snapshot.lock().review());
        self.reporter.send(&Report::Found(findings));
    }
}

impl Reporter {
    /// If pairls has gone, the command is about to be ended anyway.
    fn send(&self, report: &Report) {
        let _ = line(report).map(|line| self.0.lock().write_all(&line));
    }
}
