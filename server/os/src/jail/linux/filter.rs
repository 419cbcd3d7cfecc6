//! The seccomp filter, which picks the system calls that wait for the supervisor.

use std::{io, os::fd::OwnedFd};

use libc::{BPF_ABS, BPF_JEQ, BPF_JGE, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET, BPF_W, c_long, sock_filter};

use super::calls::{FILE_CALLS, OPENS, SOCKET_CALLS, WRITING};
use crate::unchecked;

/// As `AUDIT_ARCH_*` has it: the machine's number in ELF, marked as 64 bits and little-endian.
const ARCHITECTURE: u32 = 0xC000_0000 | if cfg!(target_arch = "aarch64") { 183 } else { 62 };
/// On x86, calls with this bit have other numbers.
const X32: u32 = 0x4000_0000;
/// A ring makes calls that no filter sees, and the kernel's keyring holds secrets. Programs do without both.
const ABSENT: [c_long; 4] = [libc::SYS_io_uring_setup, libc::SYS_keyctl, libc::SYS_add_key, libc::SYS_request_key];

const ALLOW: u32 = libc::SECCOMP_RET_ALLOW;
const REPORT: u32 = libc::SECCOMP_RET_USER_NOTIF;
const NO_SUCH_CALL: u32 = libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32;

/// What is reported besides changes to files.
#[derive(Clone, Copy, Default)]
pub(super) struct Reported {
    pub(super) sockets: bool,
    pub(super) reads: bool,
}

/// It binds the calling thread. A tree of processes can have one listener, and a container may have taken that.
pub(super) fn try_out() -> io::Result<()> {
    if std::fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").is_ok_and(|scope| scope.trim() == "3") {
        return Err(io::Error::other("no process may look into another"));
    }
    rustix::thread::set_no_new_privs(true)?;
    unchecked::filter_calls(&[give(ALLOW)], true).map(drop)
}

/// Returns the listener, if anything is `reported`.
pub(super) fn install(reported: Option<Reported>, is_isolated: bool) -> io::Result<Option<OwnedFd>> {
    // The offsets are those of `seccomp_data`.
    let (number, architecture, argument) = (load(0), load(4), |index: usize| load(16 + 8 * index as u32));
    // Another architecture's calls would go unseen.
    let mut program = vec![architecture, jump(BPF_JEQ, ARCHITECTURE, 1, 0), give(NO_SUCH_CALL)];
    program.extend([number, jump(BPF_JGE, X32, 0, 1), give(NO_SUCH_CALL)]);
    let mut on = |call: c_long, then: &[sock_filter]| {
        program.push(jump(BPF_JEQ, call as u32, 0, then.len() as u8));
        program.extend(then);
    };
    ABSENT.into_iter().for_each(|call| on(call, &[give(NO_SUCH_CALL)]));
    if is_isolated {
        // These reach a virtual machine's host from any network.
        on(
            libc::SYS_socket,
            &[argument(0), jump(BPF_JEQ, libc::AF_VSOCK as u32, 0, 1), give(NO_SUCH_CALL), give(ALLOW)],
        );
    }
    if let Some(Reported { sockets, reads }) = reported {
        if is_isolated {
            on(libc::SYS_kill, &[give(REPORT)]);
            // Programs then use `kill`.
            on(libc::SYS_pidfd_send_signal, &[give(NO_SUCH_CALL)]);
        }
        let otherwise = give(if reads { REPORT } else { ALLOW });
        for &(call, flags) in OPENS {
            on(call, &[argument(flags), jump(BPF_JSET, WRITING, 0, 1), give(REPORT), otherwise]);
        }
        FILE_CALLS.iter().chain(SOCKET_CALLS.iter().filter(|_| sockets)).for_each(|&call| on(call, &[give(REPORT)]));
    }
    program.push(give(ALLOW));
    unchecked::filter_calls(&program, reported.is_some())
}

fn load(offset: u32) -> sock_filter {
    sock_filter { code: (BPF_LD | BPF_W | BPF_ABS) as u16, jt: 0, jf: 0, k: offset }
}

/// Skips that many instructions.
fn jump(test: u32, value: u32, if_true: u8, if_false: u8) -> sock_filter {
    sock_filter { code: (BPF_JMP | test) as u16, jt: if_true, jf: if_false, k: value }
}

fn give(action: u32) -> sock_filter {
    sock_filter { code: BPF_RET as u16, jt: 0, jf: 0, k: action }
}
