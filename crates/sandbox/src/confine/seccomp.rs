//! The system call filter. It returns errors, and kills only for a foreign architecture.
//!
//! It is assembled here because no crate's builder mixes several errors and notifications in one filter.

use std::io;
use std::os::fd::OwnedFd;

use libc::{
    AF_INET, AF_INET6, AF_NETLINK, AF_UNIX, BPF_ABS, BPF_ALU, BPF_AND, BPF_JEQ, BPF_JGE, BPF_JMP, BPF_JSET, BPF_K,
    BPF_LD, BPF_RET, BPF_W, c_int, c_long, sock_filter,
};

use crate::init::Context;
use crate::{Tier, sys};

#[cfg(target_arch = "x86_64")]
const ARCHITECTURE: u32 = 0xC000_003E;
#[cfg(target_arch = "aarch64")]
const ARCHITECTURE: u32 = 0xC000_00B7;
const FIRST_X32_CALL: u32 = 0x4000_0000;
const SYS_OPEN_TREE_ATTR: c_long = 467;

/// Libraries fall back when these are missing. The ring's operations bypass the filter, and `clone3` hides its flags.
const MISSING: [c_long; 4] =
    [libc::SYS_io_uring_setup, libc::SYS_io_uring_enter, libc::SYS_io_uring_register, libc::SYS_clone3];
const FORBIDDEN: [c_long; 18] = [
    libc::SYS_mount,
    libc::SYS_umount2,
    libc::SYS_pivot_root,
    libc::SYS_open_tree,
    SYS_OPEN_TREE_ATTR,
    libc::SYS_move_mount,
    libc::SYS_mount_setattr,
    libc::SYS_fsopen,
    libc::SYS_fsconfig,
    libc::SYS_fsmount,
    libc::SYS_fspick,
    libc::SYS_setns,
    libc::SYS_bpf,
    libc::SYS_userfaultfd,
    libc::SYS_open_by_handle_at,
    libc::SYS_keyctl,
    libc::SYS_add_key,
    libc::SYS_request_key,
];
/// Landlock keeps these within a command's own tree. Without it they have to go.
const TRACING: [c_long; 4] =
    [libc::SYS_ptrace, libc::SYS_process_vm_readv, libc::SYS_process_vm_writev, libc::SYS_pidfd_getfd];
/// Without a namespace these would reach the queues, semaphores and memory of the host's programs.
const HOSTS_IPC: [c_long; 13] = [
    libc::SYS_mq_open,
    libc::SYS_mq_unlink,
    libc::SYS_shmget,
    libc::SYS_shmat,
    libc::SYS_shmctl,
    libc::SYS_msgget,
    libc::SYS_msgsnd,
    libc::SYS_msgrcv,
    libc::SYS_msgctl,
    libc::SYS_semget,
    libc::SYS_semop,
    libc::SYS_semtimedop,
    libc::SYS_semctl,
];

/// A process can have one listener, and some containers keep it for themselves.
pub(crate) const LISTENER_TAKEN: &str = "another supervisor already listens to system calls";

/// Instructions. Every way through a block that is given to [`when`] ends in a verdict.
type Block = Vec<sock_filter>;

/// Returns the listener for the command's `connect` calls, if there is a broker.
pub(crate) fn install(context: &Context) -> io::Result<Option<OwnedFd>> {
    let filter = assemble(context);
    if !context.abilities.broker {
        return sys::install_filter(&filter, 0);
    }
    let listen = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
    // Before Linux 5.19 a signal can interrupt the wait for the broker.
    sys::install_filter(&filter, listen | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
        .or_else(|_| sys::install_filter(&filter, listen))
        .map_err(
            |error| if error.kind() == io::ErrorKind::ResourceBusy { io::Error::other(LISTENER_TAKEN) } else { error },
        )
}

fn assemble(context: &Context) -> Block {
    let abilities = context.abilities;
    let kill = verdict(libc::SECCOMP_RET_KILL_PROCESS);
    let refuse_flag = |index, flag: c_int| [argument(index), when(BPF_JSET, flag as u32, refuse()), allow()].concat();
    let injects_keys = [libc::TIOCSTI as c_long, libc::TIOCLINUX as c_long];
    let mut filter = vec![
        load(4),
        vec![instruction(BPF_JMP | BPF_JEQ | BPF_K, ARCHITECTURE, 1, 0)],
        kill.clone(),
        load(0),
        when(BPF_JGE, FIRST_X32_CALL, kill),
        when_any(&MISSING, fail(libc::ENOSYS)),
        when_any(&FORBIDDEN, refuse()),
        when_any(&[libc::SYS_unshare, libc::SYS_clone], refuse_flag(0, libc::CLONE_NEWUSER)),
        when_any(&[libc::SYS_ioctl], [argument(1), when_any(&injects_keys, refuse()), allow()].concat()),
        when_any(&[libc::SYS_socket], sockets(context)),
        when_any(&[libc::SYS_socketpair], [argument(0), when_any(&[AF_UNIX], unix_types(context)), refuse()].concat()),
    ];
    if abilities.landlock == 0 {
        filter.push(when_any(&TRACING, refuse()));
    }
    if abilities.broker {
        filter.push(when_any(&[libc::SYS_connect], verdict(libc::SECCOMP_RET_USER_NOTIF)));
    }
    if abilities.tier == Tier::Landlock {
        filter.push(when_any(&HOSTS_IPC, refuse()));
        // Landlock does not keep a command from starving the user's other programs, or its own supervisor.
        let if_zero = |then| when_any(&[0], then);
        let only_reads = [argument(2), if_zero([upper_half(2), if_zero(allow()), refuse()].concat())].concat();
        filter.push(when_any(&[libc::SYS_prlimit64], [argument(0), if_zero(allow()), only_reads, refuse()].concat()));
    }
    if abilities.tier == Tier::Landlock && !context.setup.host_network {
        // This flag connects without `connect`.
        filter.push(when_any(&[libc::SYS_sendto, libc::SYS_sendmmsg], refuse_flag(3, libc::MSG_FASTOPEN)));
        filter.push(when_any(&[libc::SYS_sendmsg], refuse_flag(2, libc::MSG_FASTOPEN)));
    }
    filter.push(allow());
    filter.concat()
}

fn sockets(context: &Context) -> Block {
    let abilities = context.abilities;
    let unix = if abilities.has_unix_sockets() { unix_types(context) } else { refuse() };
    let internet = match abilities.tier == Tier::Namespaces || context.setup.host_network {
        true => allow(),
        // Only TCP has to pass the broker before it sends anything.
        false if abilities.broker => {
            let tcp = [argument(2), when_any(&[0, libc::IPPROTO_TCP], allow()), refuse()].concat();
            [socket_type(), when_any(&[libc::SOCK_STREAM], tcp), refuse()].concat()
        }
        false => refuse(),
    };
    let families =
        [when_any(&[AF_UNIX], unix), when_any(&[AF_INET, AF_INET6], internet), when_any(&[AF_NETLINK], allow())];
    [argument(0), families.concat(), refuse()].concat()
}

/// A datagram can be sent to any path without `connect`, and only a recent Landlock sees that.
fn unix_types(context: &Context) -> Block {
    match context.abilities.landlock_sees_sockets() {
        true => allow(),
        false => [socket_type(), when_any(&[libc::SOCK_STREAM, libc::SOCK_SEQPACKET], allow()), refuse()].concat(),
    }
}

fn instruction(code: u32, k: u32, jt: usize, jf: usize) -> sock_filter {
    sock_filter { code: code as u16, jt: jt as u8, jf: jf as u8, k }
}

fn load(offset: u32) -> Block {
    vec![instruction(BPF_LD | BPF_W | BPF_ABS, offset, 0, 0)]
}

/// The low 32 bits, which are all that the kernel looks at in these arguments.
fn argument(index: u32) -> Block {
    load(16 + 8 * index)
}

fn upper_half(index: u32) -> Block {
    load(20 + 8 * index)
}

fn socket_type() -> Block {
    [argument(1), vec![instruction(BPF_ALU | BPF_AND | BPF_K, 0xf, 0, 0)]].concat()
}

fn when(test: u32, value: u32, then: Block) -> Block {
    [vec![instruction(BPF_JMP | test | BPF_K, value, 0, then.len())], then].concat()
}

fn when_any(values: &[impl Copy + Into<c_long>], then: Block) -> Block {
    let tests = values.iter().zip((0..values.len()).rev()).map(|(value, tests_left)| {
        let otherwise = if tests_left == 0 { then.len() } else { 0 };
        instruction(BPF_JMP | BPF_JEQ | BPF_K, (*value).into() as u32, tests_left, otherwise)
    });
    [tests.collect(), then].concat()
}

fn verdict(action: u32) -> Block {
    vec![instruction(BPF_RET | BPF_K, action, 0, 0)]
}

fn allow() -> Block {
    verdict(libc::SECCOMP_RET_ALLOW)
}

fn fail(errno: c_int) -> Block {
    verdict(libc::SECCOMP_RET_ERRNO | errno as u32)
}

fn refuse() -> Block {
    fail(libc::EPERM)
}
