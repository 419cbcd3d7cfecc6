//! Linux's namespaces, seccomp and leases.

use std::{
    io,
    os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd},
};

use rustix::{process::Pid, thread::UnshareFlags};

fn checked<T: Copy + TryInto<usize>>(result: T) -> io::Result<usize> {
    result.try_into().map_err(|_| io::Error::last_os_error())
}

/// Returns the child's id, or `None` in the child. It costs a tenth of starting the binary again.
pub(crate) fn fork() -> io::Result<Option<Pid>> {
    // A thread that has been joined is listed for a moment longer.
    let is_alone = || rustix::fs::stat("/proc/self/task").is_ok_and(|tasks| tasks.st_nlink <= 3);
    if !(0..1000).any(|_| is_alone() || (std::thread::sleep(std::time::Duration::from_micros(100)), false).1) {
        return Err(io::Error::other("a process with several threads cannot fork"));
    }
    // SAFETY: This is the only thread, so the child inherits no lock that another holds.
    Ok(Pid::from_raw(checked(unsafe { libc::fork() })? as i32))
}

pub(crate) fn unshare(flags: UnshareFlags) -> io::Result<()> {
    assert!(!flags.contains(UnshareFlags::FILES));
    // SAFETY: Only a table of descriptors of its own could make another thread's descriptors invalid here.
    Ok(unsafe { rustix::thread::unshare_unsafe(flags) }?)
}

/// In the network that `socket` belongs to.
pub(crate) fn raise_loopback(socket: BorrowedFd) -> io::Result<()> {
    let mut request = libc::ifreq {
        ifr_name: [0; libc::IFNAMSIZ],
        ifr_ifru: libc::__c_anonymous_ifr_ifru { ifru_flags: libc::IFF_UP as _ },
    };
    request.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
    // SAFETY: The request has the type that this ioctl reads, and outlives it.
    checked(unsafe { libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request) }).map(drop)
}

/// For this thread and what it starts. Returns the listener, if one is wanted.
pub(crate) fn filter_calls(filter: &[libc::sock_filter], wants_listener: bool) -> io::Result<Option<OwnedFd>> {
    let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_ptr().cast_mut() };
    // Once we have a call, no signal may interrupt it, or we would act on it twice.
    let listening = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    let flags = libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW | if wants_listener { listening } else { 0 };
    // SAFETY: The kernel copies the program, which points to `len` instructions.
    let result = checked(unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program) })?;
    // SAFETY: With that flag the result is a new descriptor, which nothing else owns.
    Ok(wants_listener.then(|| unsafe { OwnedFd::from_raw_fd(result as i32) }))
}

/// Makes each report several times cheaper, from Linux 6.6 on.
pub(crate) fn wake_on_same_core(listener: BorrowedFd) {
    const SYNC_WAKE_UP: libc::c_ulong = 1;
    // SAFETY: This ioctl takes its argument by value.
    unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, SYNC_WAKE_UP) };
}

pub(crate) fn receive_call(listener: BorrowedFd) -> io::Result<libc::seccomp_notif> {
    let data = libc::seccomp_data { nr: 0, arch: 0, instruction_pointer: 0, args: [0; 6] };
    let mut call = libc::seccomp_notif { id: 0, pid: 0, flags: 0, data };
    // SAFETY: The ioctl's number includes the size of the type that it writes.
    checked(unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call) }).map(|_| call)
}

pub(crate) fn answer_call(listener: BorrowedFd, answer: libc::seccomp_notif_resp) -> io::Result<()> {
    // SAFETY: The ioctl's number includes the size of the type that it reads.
    checked(unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &answer) }).map(drop)
}

/// Fills `bytes` from another process.
pub(crate) fn read_memory(pid: u32, address: u64, bytes: &mut [u8]) -> io::Result<()> {
    let ours = libc::iovec { iov_base: bytes.as_mut_ptr().cast(), iov_len: bytes.len() };
    let theirs = libc::iovec { iov_base: std::ptr::without_provenance_mut(address as usize), ..ours };
    // SAFETY: Only `bytes` is written, and the kernel checks the other address.
    let length = checked(unsafe { libc::process_vm_readv(pid as i32, &ours, 1, &theirs, 1, 0) })?;
    if length == bytes.len() { Ok(()) } else { Err(rustix::io::Errno::FAULT.into()) }
}

/// Whether the kernel would lease the file to a reader, which it does only if nobody has it open for writing.
pub(crate) fn can_lease(file: BorrowedFd) -> bool {
    const F_SETSIG: i32 = 10;
    // SAFETY: These commands take their argument by value.
    let control = |command, argument: i32| unsafe { libc::fcntl(file.as_raw_fd(), command, argument) } == 0;
    // The usual signal for a lease that is contested would end this process.
    control(F_SETSIG, libc::SIGURG)
        && control(libc::F_SETLEASE, libc::F_RDLCK)
        && control(libc::F_SETLEASE, libc::F_UNLCK)
}

/// To an address of any family, as the kernel takes it.
pub(crate) fn connect(socket: BorrowedFd, address: &[u8]) -> io::Result<()> {
    // SAFETY: The kernel copies that many bytes, and checks them.
    checked(unsafe { libc::connect(socket.as_raw_fd(), address.as_ptr().cast(), address.len() as _) }).map(drop)
}
