//! Every `unsafe` call of the project, each behind a safe function.

use std::io;
use std::mem::{size_of, zeroed};
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::{null, null_mut};

use libc::{c_int, c_long, c_uint, c_void};
use rustix::process::Pid;

fn checked(result: impl Into<c_long>) -> io::Result<c_long> {
    match result.into() {
        -1 => Err(io::Error::last_os_error()),
        value => Ok(value),
    }
}

/// # Safety
/// `result` must come from a call that returns a new descriptor.
unsafe fn descriptor(result: impl Into<c_long>) -> io::Result<OwnedFd> {
    // SAFETY: the descriptor is new, so nothing else owns it.
    checked(result).map(|fd| unsafe { OwnedFd::from_raw_fd(fd as RawFd) })
}

/// Runs `child` in a copy of this process, in new `namespaces` if any. The copy has just the descriptors in `keep`
/// beside the standard three, and exits with what `child` returns. The caller must have one thread.
pub(crate) fn fork(namespaces: c_int, keep: &[BorrowedFd], child: impl FnOnce() -> i32) -> io::Result<Pid> {
    // SAFETY: no other thread can hold a lock, and with no new stack `clone` returns twice just as `fork` does.
    let pid = checked(unsafe {
        match namespaces {
            0 => libc::fork().into(),
            _ => libc::syscall(libc::SYS_clone, c_long::from(namespaces | libc::SIGCHLD), 0, 0, 0, 0),
        }
    })?;
    if let Some(pid) = Pid::from_raw(pid as i32) {
        return Ok(pid);
    }
    live_as_child(keep, child)
}

/// As [`fork`], for a `child` that soon calls `exec`. It borrows our memory until then, while we stand still, which
/// saves copying that memory and tearing the copy down. Signals must be blocked, and the environment not used again.
pub(crate) fn spawn(keep: &[BorrowedFd], child: &dyn Fn() -> i32) -> io::Result<Pid> {
    const STACK_WORDS: usize = 32 << 10;
    type Start<'a> = (&'a [BorrowedFd<'a>], &'a dyn Fn() -> i32);
    extern "C" fn enter(start: *mut c_void) -> c_int {
        // SAFETY: it points to `start` below, whose frame stands still for as long as we use this memory.
        let (keep, child) = unsafe { *start.cast::<Start>() };
        live_as_child(keep, child)
    }
    let (mut stack, mut start): (Vec<u128>, Start) = (Vec::with_capacity(STACK_WORDS), (keep, child));
    let (top, how) = (stack.spare_capacity_mut().as_mut_ptr_range().end, libc::CLONE_VM | libc::CLONE_VFORK);
    // SAFETY: the child has a stack of its own, and only one of us runs at a time. It owns nothing of ours, and what
    // it leaves allocated or locked at `exec` is the environment alone.
    let pid = checked(unsafe { libc::clone(enter, top.cast(), how | libc::SIGCHLD, (&raw mut start).cast()) })?;
    Pid::from_raw(pid as i32).ok_or(io::ErrorKind::InvalidData.into())
}

fn live_as_child(keep: &[BorrowedFd], child: impl FnOnce() -> i32) -> ! {
    let mut keep: Vec<c_uint> = keep.iter().map(|fd| fd.as_raw_fd() as c_uint).chain([2, c_uint::MAX]).collect();
    keep.sort_unstable();
    for gap in keep.windows(2).filter(|gap| gap[0] >= 2 && gap[1] - gap[0] > 1) {
        // SAFETY: the owners of these descriptors are in frames that this process never returns to.
        unsafe { libc::syscall(libc::SYS_close_range, gap[0] + 1, gap[1] - 1, 0) };
    }
    let code = catch_unwind(AssertUnwindSafe(child)).unwrap_or(101);
    // SAFETY: it has no precondition, and runs none of the parent's destructors.
    unsafe { libc::_exit(code) }
}

/// Closes a descriptor that [`fork`] kept, although its owner is in the parent's frames.
pub(crate) fn close_inherited(fd: BorrowedFd) {
    // SAFETY: the child of `fork` never returns to the owner, and its caller uses the descriptor no more.
    unsafe { libc::close(fd.as_raw_fd()) };
}

pub(crate) fn unshare_mounts() -> io::Result<()> {
    // SAFETY: only unsharing the table of descriptors can invalidate one.
    checked(unsafe { libc::unshare(libc::CLONE_NEWNS) }).map(drop)
}

/// Blocks every signal, and returns a descriptor that is readable once a child has changed state.
pub(crate) fn watch_children() -> io::Result<OwnedFd> {
    // SAFETY: each set is initialised before it is read, and `signalfd` returns a new descriptor.
    unsafe {
        let mut signals: libc::sigset_t = zeroed();
        libc::sigfillset(&mut signals);
        libc::sigprocmask(libc::SIG_SETMASK, &signals, null_mut());
        // If our parent ignored it, children would be reaped before we learn their exit codes.
        libc::signal(libc::SIGCHLD, libc::SIG_DFL);
        libc::sigemptyset(&mut signals);
        libc::sigaddset(&mut signals, libc::SIGCHLD);
        descriptor(libc::signalfd(-1, &signals, libc::SFD_CLOEXEC | libc::SFD_NONBLOCK))
    }
}

/// Undoes whatever we or our ancestors blocked or ignored, since `exec` keeps both.
pub(crate) fn reset_signals() {
    // SAFETY: the default action is valid for any signal, and the set is initialised before it is read.
    unsafe {
        for signal in 1..32 {
            libc::signal(signal, libc::SIG_DFL);
        }
        let mut none: libc::sigset_t = zeroed();
        libc::sigemptyset(&mut none);
        libc::sigprocmask(libc::SIG_SETMASK, &none, null_mut());
    }
}

/// Sets `MOUNT_ATTR_*` flags on the mount at `tree` and on all below it.
pub(crate) fn restrict_mounts(tree: BorrowedFd, flags: u64) -> io::Result<()> {
    let attributes: [u64; 4] = [flags, 0, 0, 0];
    let how = libc::AT_EMPTY_PATH | libc::AT_RECURSIVE;
    // SAFETY: the array has the layout of `mount_attr`, and its size is passed with it.
    checked(unsafe {
        libc::syscall(libc::SYS_mount_setattr, tree.as_raw_fd(), c"".as_ptr(), how, &attributes, size_of::<[u64; 4]>())
    })
    .map(drop)
}

pub(crate) fn raise_loopback(socket: BorrowedFd) -> io::Result<()> {
    // SAFETY: zeroes are a valid `ifreq`, which is what this request reads.
    checked(unsafe {
        let mut request: libc::ifreq = zeroed();
        request.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
        request.ifr_ifru.ifru_flags = libc::IFF_UP as _;
        libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request)
    })
    .map(drop)
}

/// 0 where there is no Landlock.
pub(crate) fn landlock_version() -> u8 {
    // SAFETY: with the version flag, 1, the call reads no memory.
    let version = unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, null::<u8>(), 0usize, 1u32) };
    version.clamp(0, 255) as u8
}

/// Returns the listener for notifications, if `flags` asks for one.
pub(crate) fn install_filter(filter: &[libc::sock_filter], flags: libc::c_ulong) -> io::Result<Option<OwnedFd>> {
    let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_ptr().cast_mut() };
    // SAFETY: the kernel only reads the program, and returns a new descriptor just when a listener is asked for.
    unsafe {
        let result = libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program);
        match flags & libc::SECCOMP_FILTER_FLAG_NEW_LISTENER {
            0 => checked(result).map(|_| None),
            _ => descriptor(result).map(Some),
        }
    }
}

pub(crate) fn next_notification(listener: BorrowedFd) -> io::Result<libc::seccomp_notif> {
    // SAFETY: this request fills in a zeroed `seccomp_notif`.
    unsafe {
        let mut notification: libc::seccomp_notif = zeroed();
        checked(libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &mut notification))?;
        Ok(notification)
    }
}

/// Whether the caller still waits, which proves that its process id has meant no other meanwhile.
pub(crate) fn is_still_waiting(listener: BorrowedFd, id: u64) -> bool {
    // SAFETY: this request reads one `u64`.
    unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &id) == 0 }
}

/// Makes the waiting system call return `errno`, or succeed if that is 0. A caller that has died needs no answer.
pub(crate) fn answer_notification(listener: BorrowedFd, id: u64, errno: i32) {
    let response = libc::seccomp_notif_resp { id, val: 0, error: -errno, flags: 0 };
    // SAFETY: this request reads one `seccomp_notif_resp`.
    unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &response) };
}

/// `connect`, with an address of any family just as a command gave it.
pub(crate) fn connect(socket: BorrowedFd, address: &[u8]) -> io::Result<()> {
    // SAFETY: the kernel copies exactly the bytes of the slice, and needs no alignment.
    checked(unsafe { libc::connect(socket.as_raw_fd(), address.as_ptr().cast(), address.len() as _) }).map(drop)
}
