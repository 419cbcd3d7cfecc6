//! Seatbelt gives the walls. It reports nothing, and has no network of its own to give.

use std::{
    convert::Infallible,
    ffi::OsString,
    io,
    net::{Ipv4Addr, TcpStream},
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::Context;

use super::{Abilities, Access, Interests, Refusal, Started, Walls, seatbelt};

pub struct Jail {
    abilities: Abilities,
    is_isolated: bool,
}

pub struct Calls(Infallible);

pub struct Held {
    pub access: Access,
}

#[derive(Default)]
pub struct StandIns;

impl Jail {
    pub fn enter(is_isolated: bool) -> anyhow::Result<Self> {
        let has_one = Path::new(seatbelt::PROGRAM).exists();
        let shortfall = (!has_one).then(|| "this system has no sandbox".to_owned());
        let abilities = Abilities {
            limits_writes: has_one,
            covers_files: has_one,
            reports_files: false,
            screens_network: has_one,
            shortfall,
        };
        Ok(Self { abilities, is_isolated })
    }

    pub fn abilities(&self) -> &Abilities {
        &self.abilities
    }

    pub fn has_own_network(&self) -> bool {
        false
    }

    pub fn in_network<T: Send>(&self, make_socket: impl FnOnce() -> io::Result<T> + Send) -> io::Result<T> {
        make_socket()
    }

    pub fn start(
        &self,
        walls: &Walls,
        interests: Interests,
        command_line: &[OsString],
        finish: impl FnOnce(&mut Command) -> io::Result<()> + Send,
    ) -> anyhow::Result<Started> {
        let mut command = Command::new(seatbelt::PROGRAM);
        finish(command.args(seatbelt::arguments(walls, self.is_isolated, interests.proxy_port)).args(command_line))?;
        Ok(Started { child: command.spawn().context("cannot start the sandbox")?, calls: None, stand_ins: StandIns })
    }
}

impl Iterator for Calls {
    type Item = Held;

    fn next(&mut self) -> Option<Held> {
        match self.0 {}
    }
}

impl Held {
    pub fn program(&self) -> Option<String> {
        None
    }

    pub fn allow(self) {}

    pub fn refuse(self, _: Refusal) {}
}

impl StandIns {
    pub fn were_read(&self) -> Vec<PathBuf> {
        Vec::new()
    }
}

/// The profile itself keeps a program from our socket.
pub fn may_hold(_: i32) -> bool {
    false
}

pub fn is_listening(port: u16) -> bool {
    TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_ok()
}
