//! The process that stands beside one command, and answers the calls that the jail holds.

mod bridge;
mod connections;

use std::{
    io::{BufRead, BufReader, Write},
    net::{Ipv4Addr, TcpListener},
    process::ExitCode,
    sync::Arc,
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
    Findings, Network, Order, Protected,
    messages::{Report, line},
    protected::Snapshot,
    proxy,
};

/// The way to pairls.
struct Reporter(Mutex<BlockingStream>);

struct Supervisor {
    walls: Walls,
    protected: Protected,
    snapshot: Mutex<Snapshot>,
    findings: Mutex<Findings>,
    reporter: Arc<Reporter>,
    connections: Arc<Connections>,
}

pub(crate) fn supervise(jail: &'static Jail, control: BlockingStream, ends: Ends) -> ExitCode {
    let guardian = Guardian::new(ends);
    let (supervisor, Started { child, calls, stand_ins }) = match Supervisor::start(jail, control, &guardian) {
        Ok(started) => started,
        Err(error) => return guardian.fail(&format!("{error:#}")),
    };
    if let Some(calls) = calls {
        let supervisor = Arc::clone(&supervisor);
        thread::spawn(move || calls.for_each(|call| supervisor.answer(call)));
    }
    let has_left_jobs = guardian.watch(&child, || supervisor.report(stand_ins.were_read()));
    if has_left_jobs {
        supervisor.report(Vec::new());
    }
    ExitCode::SUCCESS
}

impl Supervisor {
    fn start(
        jail: &'static Jail,
        control: BlockingStream,
        guardian: &Guardian,
    ) -> anyhow::Result<(Arc<Self>, Started)> {
        let (mut messages, mut text) = (BufReader::new(control.try_clone()?), String::new());
        messages.read_line(&mut text)?;
        let Order { mut program, walls, protected, network } = serde_json::from_str(&text)?;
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
        Ok((Arc::new(Self { walls, protected, snapshot, findings, reporter, connections }), started))
    }

    fn answer(&self, call: Held) {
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
        if let Some(path) = self.protected.objection(&call.access) {
            // Landlock would refuse it anyway, and nobody need hear of that twice.
            if self.walls.allows_writing(&path) {
                Findings::add(&mut self.findings.lock().refused, &path);
            }
            return call.refuse(Refusal::NotPermitted);
        }
        self.snapshot.lock().note(&call.access);
        call.allow();
    }

    fn report(&self, were_read: Vec<std::path::PathBuf>) {
        let mut findings = std::mem::take(&mut *self.findings.lock());
        were_read.iter().for_each(|path| Findings::add(&mut findings.wanted, path));
        findings.went_direct = self.connections.went_direct();
        findings.remarks = self.snapshot.lock().review();
        self.reporter.send(&Report::Found(findings));
    }
}

impl Reporter {
    /// If pairls has gone, the command is about to be ended anyway.
    fn send(&self, report: &Report) {
        let _ = line(report).map(|line| self.0.lock().write_all(&line));
    }
}
