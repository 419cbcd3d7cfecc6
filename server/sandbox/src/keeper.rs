//! The process that holds a chat's jail. Its standard input is a socket to pairls, and it ends when that closes.

use std::{
    ffi::OsStr,
    io::{self, BufRead, BufReader, Write},
    process::ExitCode,
};

use anyhow::{Context, anyhow};
use pairls_os::{
    jail::{Abilities, Jail},
    process::{self, Ends, FORKS},
    socket::{BlockingStream, Descriptor, receive_descriptors, send_descriptors, standard_input},
};

use crate::{Witness, messages::line, supervisor::supervise};

/// The first argument that makes the pairls binary a keeper.
pub const KEEP: &str = "--keep-sandbox";
const ISOLATED: &str = "isolated";

/// pairls's hold on a keeper.
pub(crate) struct Keeper {
    socket: BlockingStream,
    pub(crate) abilities: Abilities,
}

impl Keeper {
    pub(crate) fn start(is_isolated: bool) -> anyhow::Result<Self> {
        let socket = process::start_helper(&[KEEP, if is_isolated { ISOLATED } else { "open" }])?;
        let mut greeting = String::new();
        BufReader::new(&socket).read_line(&mut greeting)?;
        let abilities: Result<_, String> = serde_json::from_str(&greeting).context("its keeper ended at once")?;
        Ok(Self { socket, abilities: abilities.map_err(|why| anyhow!(why))? })
    }

    /// Has a supervisor started, which reads its order from `control`.
    pub(crate) fn hand_over(&self, control: &Descriptor, ends: &Ends) -> io::Result<()> {
        send_descriptors(&self.socket, &[control, &ends.lifeline, &ends.output, &ends.errors])
    }
}

/// The keeper's whole life.
pub fn keep<W: Witness>(kind: &OsStr) -> ExitCode {
    serve::<W>(kind == ISOLATED).unwrap_or(ExitCode::FAILURE)
}

fn serve<W: Witness>(is_isolated: bool) -> anyhow::Result<ExitCode> {
    process::leave_terminal();
    let (mut socket, jail) = (standard_input()?, Jail::enter(is_isolated));
    socket.write_all(&line(&jail.as_ref().map(Jail::abilities).map_err(|error| format!("{error:#}")))?)?;
    let jail = jail?;
    while let Ok([control, lifeline, output, errors]) = <[_; 4]>::try_from(receive_descriptors(&socket)?) {
        if !FORKS || process::fork()? {
            return Ok(supervise::<W>(Box::leak(Box::new(jail)), control.into(), Ends { lifeline, output, errors }));
        }
    }
    Ok(ExitCode::SUCCESS)
}
