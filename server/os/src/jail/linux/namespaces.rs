//! The right to mount, and a network with nothing in it.

use std::{
    fs::{self, File},
    io,
    os::fd::{AsFd, BorrowedFd, OwnedFd},
};

use rustix::{
    mount::{MountFlags, mount},
    net::{AddressFamily, SocketType, socket},
    process::{WaitOptions, getegid, geteuid, waitpid},
    thread::{
        CapabilitySet, LinkNameSpaceType, UnshareFlags, capabilities, move_into_link_name_space, set_capabilities,
        set_no_new_privs,
    },
};

use crate::unchecked;

/// What root needs for ordinary work. Each of the others is a way round some wall.
const KEPT_BY_ROOT: CapabilitySet = CapabilitySet::CHOWN
    .union(CapabilitySet::DAC_OVERRIDE)
    .union(CapabilitySet::FOWNER)
    .union(CapabilitySet::FSETID)
    .union(CapabilitySet::KILL)
    .union(CapabilitySet::SETGID)
    .union(CapabilitySet::SETUID)
    .union(CapabilitySet::NET_BIND_SERVICE);

/// In a child, since some systems let a process into a user namespace and then give it no rights there.
pub(super) fn try_out(with_network: bool) -> io::Result<()> {
    let Some(child) = unchecked::fork()? else {
        let trial = || {
            gain_rights()?;
            super::mounts::detach()?;
            mount("tmpfs", "/dev", "tmpfs", MountFlags::empty(), None)?;
            if with_network { new_network().map(drop) } else { Ok(()) }
        };
        std::process::exit(trial().is_err().into());
    };
    match waitpid(Some(child), WaitOptions::empty())? {
        Some((_, status)) if status.exit_status() == Some(0) => Ok(()),
        _ => Err(io::ErrorKind::PermissionDenied.into()),
    }
}

/// Root has them already, and in a user namespace would lose its access to other users' files.
pub(super) fn gain_rights() -> io::Result<()> {
    let needed = CapabilitySet::SYS_ADMIN | CapabilitySet::NET_ADMIN | CapabilitySet::SYS_PTRACE;
    if capabilities(None)?.effective.contains(needed) {
        return Ok(());
    }
    let (user, group) = (geteuid().as_raw(), getegid().as_raw());
    unchecked::unshare(UnshareFlags::NEWUSER)?;
    fs::write("/proc/self/setgroups", "deny")?;
    fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
    fs::write("/proc/self/gid_map", format!("{group} {group} 1"))
}

/// For this thread, and for good: no program that it starts can gain any.
pub(super) fn give_up_rights() -> io::Result<()> {
    set_no_new_privs(true)?;
    let mut sets = capabilities(None)?;
    let kept = if geteuid().is_root() { KEPT_BY_ROOT } else { CapabilitySet::empty() };
    (sets.effective, sets.permitted, sets.inheritable) =
        (sets.effective & kept, sets.permitted & kept, CapabilitySet::empty());
    Ok(set_capabilities(None, sets)?)
}

/// Moves this thread into it.
pub(super) fn new_network() -> io::Result<OwnedFd> {
    unchecked::unshare(UnshareFlags::NEWNET)?;
    unchecked::raise_loopback(socket(AddressFamily::INET, SocketType::DGRAM, None)?.as_fd())?;
    Ok(File::open("/proc/thread-self/ns/net")?.into())
}

pub(super) fn join_network(network: BorrowedFd) -> io::Result<()> {
    Ok(move_into_link_name_space(network, Some(LinkNameSpaceType::Network))?)
}
