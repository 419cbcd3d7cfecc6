//! Turns the system calls that seccomp holds into what they would do, and answers them.
//!
//! A program can change a path after we have read it, so a file call that is let through is bookkeeping and no
//! guard. A connection is made by us on the program's socket, to the address that we read, and so is a guard.

use std::{
    ffi::OsStr,
    fs::{self, File},
    io,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    os::{
        fd::{AsFd, AsRawFd, OwnedFd},
        unix::{ffi::OsStrExt, fs::MetadataExt},
    },
    path::{Path, PathBuf},
    sync::Arc,
};

use libc::{c_long, seccomp_notif};
use rustix::{
    event::{PollFd, PollFlags, poll},
    fs::{Mode, OFlags, open},
    io::Errno,
    net::{SocketAddrUnix, SocketType, connect, getsockname, sockopt::socket_type},
    process::{Pid, PidfdFlags, PidfdGetfdFlags, getpid, pidfd_getfd, pidfd_open},
};

use crate::{
    jail::{Access, Endpoint, Refusal},
    unchecked,
};

pub(super) const WRITING: u32 = (libc::O_WRONLY | libc::O_RDWR | libc::O_CREAT | libc::O_TRUNC) as u32;
/// It has this number on every architecture.
const FCHMODAT2: c_long = 452;

/// Each with the place of its flags among the arguments.
pub(super) const OPENS: &[(c_long, usize)] = &[
    (libc::SYS_openat, 2),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_open, 1),
];
pub(super) const FILE_CALLS: &[c_long] = &[
    libc::SYS_openat2,
    libc::SYS_truncate,
    libc::SYS_unlinkat,
    libc::SYS_renameat,
    libc::SYS_renameat2,
    libc::SYS_mkdirat,
    libc::SYS_mknodat,
    libc::SYS_symlinkat,
    libc::SYS_linkat,
    libc::SYS_fchmodat,
    FCHMODAT2,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_creat,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_unlink,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_rmdir,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_rename,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_mkdir,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_mknod,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_symlink,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_link,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_chmod,
];
pub(super) const SOCKET_CALLS: &[c_long] = &[libc::SYS_connect, libc::SYS_listen];

const HERE: u64 = libc::AT_FDCWD as u64;
const MAX_LINKS: usize = 40;
const MAX_ADDRESS_BYTES: usize = 128;

/// The calls of one program and of all that it starts.
pub struct Calls(Arc<OwnedFd>);

/// A call that waits for its answer. Dropping it is a refusal.
pub struct Held {
    pub access: Access,
    caller: u32,
    reply: Reply,
    connection: Option<Connection>,
}

struct Reply {
    listener: Arc<OwnedFd>,
    id: u64,
    outcome: Outcome,
}

#[derive(Clone, Copy)]
enum Outcome {
    GoOn,
    Done,
    Failed(Errno),
}

struct Connection {
    socket: OwnedFd,
    address: Vec<u8>,
    /// For a Unix socket: the file that the address named when we looked.
    file: Option<File>,
}

impl Calls {
    pub(super) fn new(listener: OwnedFd) -> Self {
        unchecked::wake_on_same_core(listener.as_fd());
        Self(Arc::new(listener))
    }
}

impl Iterator for Calls {
    type Item = Held;

    /// `None` once every process has ended.
    fn next(&mut self) -> Option<Held> {
        loop {
            let mut waited = [PollFd::new(&self.0, PollFlags::IN)];
            match poll(&mut waited, None) {
                Ok(_) if waited[0].revents().contains(PollFlags::IN) => {}
                Err(Errno::INTR) => continue,
                _ => return None,
            }
            // This fails if a signal has ended the call meanwhile.
            let Ok(call) = unchecked::receive_call(self.0.as_fd()) else { continue };
            let mut reply = Reply { listener: Arc::clone(&self.0), id: call.id, outcome: Outcome::Failed(Errno::PERM) };
            match Caller(call).decode() {
                Ok(Some((access, connection))) => return Some(Held { access, caller: call.pid, reply, connection }),
                Ok(None) => reply.outcome = Outcome::GoOn,
                // The call would have failed in the same way, or else we cannot tell what it does.
                Err(error) => reply.outcome = Outcome::Failed(errno(&error)),
            }
        }
    }
}

impl Held {
    /// The file name of the program that makes the call.
    pub fn program(&self) -> Option<String> {
        Some(fs::read_link(format!("/proc/{}/exe", self.caller)).ok()?.file_name()?.to_str()?.to_owned())
    }

    /// For a connection this takes as long as connecting does.
    pub fn allow(mut self) {
        self.reply.outcome = match &self.connection {
            None => Outcome::GoOn,
            Some(connection) => {
                connection.make().map_or_else(|error| Outcome::Failed(errno(&error)), |()| Outcome::Done)
            }
        };
    }

    pub fn refuse(mut self, refusal: Refusal) {
        self.reply.outcome = Outcome::Failed(match refusal {
            Refusal::NotPermitted => Errno::PERM,
            Refusal::NoSpace => Errno::NOSPC,
            Refusal::Unreachable => Errno::CONNREFUSED,
        });
    }
}

impl Drop for Reply {
    fn drop(&mut self) {
        let (error, flags) = match self.outcome {
            Outcome::GoOn => (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Outcome::Done => (0, 0),
            Outcome::Failed(errno) => (-errno.raw_os_error(), 0),
        };
        // This fails only if the caller has been killed.
        let _ = unchecked::answer_call(
            self.listener.as_fd(),
            libc::seccomp_notif_resp { id: self.id, val: 0, error, flags },
        );
    }
}

impl Connection {
    fn make(&self) -> io::Result<()> {
        match &self.file {
            Some(file) => Ok(connect(&self.socket, &SocketAddrUnix::new(own_link(file))?)?),
            None => unchecked::connect(self.socket.as_fd(), &self.address),
        }
    }
}

struct Caller(seccomp_notif);

impl Caller {
    /// `None` for a call that is of no interest after all.
    fn decode(&self) -> io::Result<Option<(Access, Option<Connection>)>> {
        let [a, b, c, ..] = self.0.data.args;
        match c_long::from(self.0.data.nr) {
            libc::SYS_connect => self.connection(a, b, c as usize).map(Some),
            libc::SYS_kill => {
                if may_signal(a as i32, b as i32) {
                    Ok(None)
                } else {
                    Err(Errno::PERM.into())
                }
            }
            libc::SYS_listen => Ok(self.listening(a)?.map(|endpoint| (Access::Listen(endpoint), None))),
            number => Ok(self.file_access(number)?.map(|access| (access, None))),
        }
    }

    fn file_access(&self, number: c_long) -> io::Result<Option<Access>> {
        let [a, b, c, d, e, _] = self.0.data.args;
        let rename =
            |from, to, flags: u64| Access::Rename { from, to, is_exchange: flags as u32 & libc::RENAME_EXCHANGE != 0 };
        let follows = |flags: u64| flags as i32 & libc::AT_SYMLINK_FOLLOW != 0;
        Ok(Some(match number {
            libc::SYS_openat => return self.opening(a, b, c),
            libc::SYS_openat2 => {
                let mut flags = [0; 8];
                unchecked::read_memory(self.0.pid, c, &mut flags)?;
                return self.opening(a, b, u64::from_ne_bytes(flags));
            }
            libc::SYS_truncate => Access::Write(self.target(HERE, a)?),
            libc::SYS_unlinkat => Access::Remove(self.entry(a, b)?),
            libc::SYS_renameat => rename(self.entry(a, b)?, self.entry(c, d)?, 0),
            libc::SYS_renameat2 => rename(self.entry(a, b)?, self.entry(c, d)?, e),
            libc::SYS_mkdirat => Access::MakeFolder(self.entry(a, b)?),
            libc::SYS_mknodat => Access::Write(self.entry(a, b)?),
            libc::SYS_symlinkat => Access::Link { path: self.entry(b, c)?, original: None },
            libc::SYS_linkat => {
                let original = if follows(e) { self.target(a, b) } else { self.entry(a, b) };
                Access::Link { path: self.entry(c, d)?, original: Some(original?) }
            }
            libc::SYS_fchmodat => Access::ChangeMode(self.target(a, b)?),
            FCHMODAT2 if d as i32 & libc::AT_SYMLINK_NOFOLLOW != 0 => Access::ChangeMode(self.entry(a, b)?),
            FCHMODAT2 => Access::ChangeMode(self.target(a, b)?),
            _ => return self.older_file_access(number),
        }))
    }

    /// Newer architectures have only the calls that take a folder.
    #[cfg(target_arch = "x86_64")]
    fn older_file_access(&self, number: c_long) -> io::Result<Option<Access>> {
        let [a, b, ..] = self.0.data.args;
        let entry = |name| self.entry(HERE, name);
        Ok(Some(match number {
            libc::SYS_open => return self.opening(HERE, a, b),
            libc::SYS_creat => Access::Write(self.target(HERE, a)?),
            libc::SYS_unlink | libc::SYS_rmdir => Access::Remove(entry(a)?),
            libc::SYS_rename => Access::Rename { from: entry(a)?, to: entry(b)?, is_exchange: false },
            libc::SYS_mkdir => Access::MakeFolder(entry(a)?),
            libc::SYS_mknod => Access::Write(entry(a)?),
            libc::SYS_symlink => Access::Link { path: entry(b)?, original: None },
            libc::SYS_link => Access::Link { path: entry(b)?, original: Some(entry(a)?) },
            libc::SYS_chmod => Access::ChangeMode(self.target(HERE, a)?),
            _ => return Ok(None),
        }))
    }

    #[cfg(not(target_arch = "x86_64"))]
    fn older_file_access(&self, _: c_long) -> io::Result<Option<Access>> {
        Ok(None)
    }

    fn opening(&self, folder: u64, name: u64, flags: u64) -> io::Result<Option<Access>> {
        let has = |flag: i32| flags as i32 & flag == flag;
        if has(libc::O_TMPFILE) || has(libc::O_PATH) {
            return Ok(None);
        }
        let is_exact = has(libc::O_NOFOLLOW) || has(libc::O_CREAT | libc::O_EXCL);
        let path = if is_exact { self.entry(folder, name) } else { self.target(folder, name) }?;
        Ok(Some(if flags as u32 & WRITING == 0 { Access::Read(path) } else { Access::Write(path) }))
    }

    fn connection(&self, socket: u64, pointer: u64, length: usize) -> io::Result<(Access, Option<Connection>)> {
        let (socket, mut address) =
            (self.descriptor(socket)?, vec![0; (length as u32 as usize).min(MAX_ADDRESS_BYTES)]);
        unchecked::read_memory(self.0.pid, pointer, &mut address)?;
        let family = address.first_chunk().map(|&bytes| i32::from(u16::from_ne_bytes(bytes)));
        let mut file = None;
        let endpoint = match (family, address.get(2..).unwrap_or_default()) {
            (Some(libc::AF_UNIX), name @ [1..=255, ..]) => {
                let name = name.split(|&byte| byte == 0).next().unwrap_or_default();
                socket_file(file.insert(pin(&self.reach(HERE, Path::new(OsStr::from_bytes(name))))?))?
            }
            (Some(libc::AF_UNIX), [0, name @ ..]) => Endpoint::Abstract(name.escape_ascii().to_string()),
            (Some(family @ (libc::AF_INET | libc::AF_INET6)), rest) => {
                let address = inet_address(family, rest).ok_or(Errno::INVAL)?;
                let is_datagram = socket_type(&socket)? == SocketType::DGRAM;
                if is_datagram { Endpoint::Datagram(address) } else { Endpoint::Stream(address) }
            }
            _ => Endpoint::Other,
        };
        Ok((Access::Connect(endpoint), Some(Connection { socket, address, file })))
    }

    fn listening(&self, socket: u64) -> io::Result<Option<Endpoint>> {
        let socket = self.descriptor(socket)?;
        // One that is not bound yet gets its port from listening, which may be done twice.
        if getsockname(&socket).ok().and_then(|own| SocketAddr::try_from(own).ok()).is_some_and(|own| own.port() == 0) {
            rustix::net::listen(&socket, 1)?;
        }
        let own = getsockname(&socket)?;
        if let Ok(address) = SocketAddr::try_from(own.clone()) {
            return Ok(Some(Endpoint::Stream(address)));
        }
        let own = SocketAddrUnix::try_from(own).ok();
        let name = own.as_ref().and_then(SocketAddrUnix::path_bytes).map(|name| Path::new(OsStr::from_bytes(name)));
        Ok(name.and_then(|name| socket_file(&pin(&self.reach(HERE, name)).ok()?).ok()))
    }

    /// A copy of one of the caller's descriptors.
    fn descriptor(&self, number: u64) -> io::Result<OwnedFd> {
        let open = |pid: i32| pidfd_open(Pid::from_raw(pid).ok_or(Errno::SRCH)?, PidfdFlags::empty());
        // Only a process's first thread can be opened so.
        let process = open(self.0.pid as i32).or_else(|_| {
            let status = fs::read(format!("/proc/{}/status", self.0.pid)).map_err(|_| Errno::SRCH)?;
            let status = String::from_utf8_lossy(&status);
            open(status.lines().find_map(|line| line.strip_prefix("Tgid:")?.trim().parse().ok()).ok_or(Errno::SRCH)?)
        })?;
        Ok(pidfd_getfd(process, number as i32, PidfdGetfdFlags::empty())?)
    }

    /// The entry that a name stands for, even if it is a link.
    fn entry(&self, folder: u64, name: u64) -> io::Result<PathBuf> {
        entry_at(&self.reach(folder, &self.name(name)?))
    }

    /// What a name leads to, even if that does not exist yet.
    fn target(&self, folder: u64, name: u64) -> io::Result<PathBuf> {
        let mut path = self.reach(folder, &self.name(name)?);
        for _ in 0..MAX_LINKS {
            match (pin(&path), path.read_link()) {
                (Ok(file), _) => return fs::read_link(own_link(&file)),
                (Err(_), Ok(target)) => path.set_file_name(target),
                (Err(_), Err(_)) => return entry_at(&path),
            }
        }
        Err(Errno::LOOP.into())
    }

    /// A path by which we reach what the caller reaches by `name`.
    fn reach(&self, folder: u64, name: &Path) -> PathBuf {
        let process = PathBuf::from(format!("/proc/{}", self.0.pid));
        // These would otherwise lead to our own descriptors.
        let own = [("/proc/self", ""), ("/proc/thread-self", ""), ("/dev/fd", "fd")]
            .into_iter()
            .chain([("/dev/stdin", "fd/0"), ("/dev/stdout", "fd/1"), ("/dev/stderr", "fd/2")])
            .find_map(|(alias, part)| Some((part.to_owned(), name.strip_prefix(alias).ok()?)));
        let (start, rest) = own.unwrap_or_else(|| match (name.strip_prefix("/"), folder as i32) {
            (Ok(rest), _) => ("root".to_owned(), rest),
            (_, libc::AT_FDCWD) => ("cwd".to_owned(), name),
            (_, folder) => (format!("fd/{folder}"), name),
        });
        let mut path = process.join(start);
        path.extend(rest.components());
        path
    }

    fn name(&self, pointer: u64) -> io::Result<PathBuf> {
        // A read that crosses into a page that is not there fails as a whole.
        const CHUNK: u64 = 256;
        let mut bytes = Vec::new();
        while bytes.len() < libc::PATH_MAX as usize {
            let (start, at) = (bytes.len(), pointer.wrapping_add(bytes.len() as u64));
            bytes.resize(start + (CHUNK - at % CHUNK) as usize, 0);
            unchecked::read_memory(self.0.pid, at, &mut bytes[start..])?;
            if let Some(end) = bytes[start..].iter().position(|&byte| byte == 0) {
                return Ok(OsStr::from_bytes(&bytes[..start + end]).into());
            }
        }
        Err(Errno::NAMETOOLONG.into())
    }
}

/// A `pkill node` must not end the user's own programs. A negative id is a group's, and -1 is everyone.
fn may_signal(id: i32, signal: i32) -> bool {
    signal == 0 || id == 0 || (id != -1 && super::may_hold(id.saturating_abs()))
}

/// Containers often forbid the call.
pub(super) fn can_take_sockets() -> bool {
    pidfd_open(getpid(), PidfdFlags::empty()).and_then(|own| pidfd_getfd(own, 0, PidfdGetfdFlags::empty())).is_ok()
}

fn entry_at(path: &Path) -> io::Result<PathBuf> {
    // After `/proc/PID/cwd` or its like, there is no name left.
    let is_start = path.starts_with("/proc")
        && path.components().count() == if path.parent().is_some_and(|folder| folder.ends_with("fd")) { 5 } else { 4 };
    match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) if !is_start => Ok(fs::read_link(own_link(&pin(folder)?))?.join(name)),
        _ => fs::read_link(own_link(&pin(path)?)),
    }
}

/// Holds on to a file without opening it.
fn pin(path: &Path) -> io::Result<File> {
    Ok(open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?.into())
}

fn own_link(file: &File) -> String {
    format!("/proc/self/fd/{}", file.as_raw_fd())
}

fn socket_file(file: &File) -> io::Result<Endpoint> {
    let found = file.metadata()?;
    Ok(Endpoint::File(fs::read_link(own_link(file))?, (found.dev(), found.ino())))
}

/// From what follows the family in a `sockaddr_in` or `sockaddr_in6`.
fn inet_address(family: i32, rest: &[u8]) -> Option<SocketAddr> {
    let (port, rest) = rest.split_first_chunk()?;
    let host = match family {
        libc::AF_INET => Ipv4Addr::from(*rest.first_chunk::<4>()?).into(),
        _ => Ipv6Addr::from(*rest.get(4..)?.first_chunk::<16>()?).to_canonical(),
    };
    Some(SocketAddr::new(host, u16::from_be_bytes(*port)))
}

fn errno(error: &io::Error) -> Errno {
    Errno::from_io_error(error).unwrap_or(Errno::PERM)
}
