//! seccomp's filters.

use std::collections::BTreeMap;
use std::io;
use std::os::fd::{FromRawFd, OwnedFd};

use libc::{c_int, c_long};
use seccompiler::SeccompCmpOp::{Eq, MaskedEq, Ne};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule, TargetArch, sock_filter,
};

/// Each call, with the cases in which the filter acts on it. With none, it always does.
type Calls = BTreeMap<c_long, Vec<SeccompRule>>;

/// The kernel's keyrings hold secrets, and io_uring makes calls that no filter sees.
const ALWAYS_REFUSED: [c_long; 4] =
    [libc::SYS_keyctl, libc::SYS_add_key, libc::SYS_request_key, libc::SYS_io_uring_setup];
const SOCKET_FAMILIES: [c_int; 4] = [libc::AF_UNIX, libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK];
/// The bits of a socket's type that are not flags.
const TYPE_MASK: u64 = 0xf;
/// On x86-64, each call has a second number with this bit set.
const X32_BIT: u32 = 0x4000_0000;

/// Returns the descriptor on which `connect` and `listen` wait for the host, if the kernel gives one.
pub fn restrict(has_namespaces: bool, landlock_covers_sockets: bool) -> io::Result<Option<OwnedFd>> {
    let refusal = || SeccompAction::Errno(libc::EPERM.cast_unsigned());
    let refused = refused_calls(has_namespaces, landlock_covers_sockets).map_err(io::Error::other)?;
    let mut program = refuse_x32();
    program.extend(compile(refused, refusal())?);
    seccompiler::apply_filter(&program).map_err(io::Error::other)?;

    let mut reported = Calls::from([(libc::SYS_connect, vec![])]);
    if !has_namespaces {
        reported.insert(libc::SYS_listen, vec![]);
    }
    // A process can have only one such descriptor, and a container may have taken it.
    let reports = report(reported.clone()).ok();
    if reports.is_none() && !has_namespaces {
        reported.remove(&libc::SYS_listen);
        seccompiler::apply_filter(&compile(reported, refusal())?).map_err(io::Error::other)?;
    }
    Ok(reports)
}

fn refused_calls(has_namespaces: bool, landlock_covers_sockets: bool) -> Result<Calls, BackendError> {
    let rule = |conditions: &[(u8, SeccompCmpOp, c_int)]| {
        let condition = |(argument, comparison, value): &(u8, SeccompCmpOp, c_int)| {
            SeccompCondition::new(*argument, SeccompCmpArgLen::Dword, comparison.clone(), value.cast_unsigned().into())
        };
        SeccompRule::new(conditions.iter().map(condition).collect::<Result<_, _>>()?)
    };
    let mut calls: Calls = ALWAYS_REFUSED.map(|call| (call, vec![])).into();
    let mut sockets = vec![rule(&SOCKET_FAMILIES.map(|family| (0, Ne, family)))?];
    if !has_namespaces {
        // The network is the user's, so nothing may be sent but on a TCP connection that the host has made.
        for family in [libc::AF_INET, libc::AF_INET6] {
            for kind in (0..=TYPE_MASK as c_int).filter(|&kind| kind != libc::SOCK_STREAM) {
                sockets.push(rule(&[(0, Eq, family), (1, MaskedEq(TYPE_MASK), kind)])?);
            }
            sockets.push(rule(&[(0, Eq, family), (2, Ne, 0), (2, Ne, libc::IPPROTO_TCP)])?);
        }
        for (call, flags) in [(libc::SYS_sendto, 3), (libc::SYS_sendmsg, 2), (libc::SYS_sendmmsg, 3)] {
            calls.insert(call, vec![rule(&[(flags, MaskedEq(libc::MSG_FASTOPEN as u64), libc::MSG_FASTOPEN)])?]);
        }
    }
    if !has_namespaces && !landlock_covers_sockets {
        sockets.push(rule(&[(0, Eq, libc::AF_UNIX)])?);
        // One of such a pair could send to any path.
        let datagrams = [libc::SOCK_DGRAM, libc::SOCK_RAW].map(|kind| rule(&[(1, MaskedEq(TYPE_MASK), kind)]));
        calls.insert(libc::SYS_socketpair, datagrams.into_iter().collect::<Result<_, _>>()?);
    }
    calls.insert(libc::SYS_socket, sockets);
    Ok(calls)
}

fn compile(calls: Calls, action: SeccompAction) -> io::Result<BpfProgram> {
    let architecture = if cfg!(target_arch = "aarch64") {
        TargetArch::aarch64
    } else if cfg!(target_arch = "riscv64") {
        TargetArch::riscv64
    } else {
        TargetArch::x86_64
    };
    SeccompFilter::new(calls, SeccompAction::Allow, action, architecture)
        .and_then(TryInto::try_into)
        .map_err(io::Error::other)
}

fn refuse_x32() -> BpfProgram {
    let step = |code: u32, jf, k| sock_filter { code: code as u16, jt: 0, jf, k };
    vec![
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        step(libc::BPF_JMP | libc::BPF_JGE | libc::BPF_K, 1, X32_BIT),
        step(libc::BPF_RET | libc::BPF_K, 0, libc::SECCOMP_RET_ERRNO | libc::ENOSYS.cast_unsigned()),
    ]
}

fn report(calls: Calls) -> io::Result<OwnedFd> {
    // seccompiler has no such action, so another stands in for it.
    let mut program = compile(calls, SeccompAction::Trace(0))?;
    for step in program.iter_mut().filter(|step| step.k == libc::SECCOMP_RET_TRACE) {
        step.k = libc::SECCOMP_RET_USER_NOTIF;
    }
    let filter = libc::sock_fprog { len: program.len() as u16, filter: program.as_mut_ptr().cast() };
    // The second flag, from Linux 5.19, keeps a signal from interrupting the wait.
    for flags in [libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, 0] {
        let flags = flags | libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
        // SAFETY: the filter points to the program, which has the kernel's layout and outlives the call.
        let descriptor = unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &filter) };
        if descriptor >= 0 {
            // SAFETY: the kernel has just made it, and nothing else owns it.
            return Ok(unsafe { OwnedFd::from_raw_fd(descriptor as c_int) });
        }
    }
    Err(io::Error::last_os_error())
}
