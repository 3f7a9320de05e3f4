//! A keeper runs one program, unconfined and on its own standard streams, and lets nothing of it outlive the caller.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::process::{Pid, Signal, set_parent_process_death_signal, setsid};

use crate::sys;
use crate::tree::{self, Brood};

/// From the end of its input to SIGTERM, and from there to SIGKILL.
const EXIT_GRACE: Duration = Duration::from_millis(150);
const TERM_GRACE: Duration = Duration::from_millis(850);

/// A command that runs this very program, even if an upgrade has replaced its file.
pub fn own_program() -> Command {
    let mut command = Command::new("/proc/self/exe");
    command.arg0("windlass");
    command
}

/// The whole of a keeper, which must have one thread. Its stdin and stderr are pipes, and the tree ends when the
/// caller closes either, as the kernel does for one that was killed. Returns the program's exit code.
pub fn keep(program: &OsString, arguments: &[OsString]) -> io::Result<u8> {
    // What kills the caller's process group must leave us to clean up.
    setsid()?;
    let brood = Brood::adopt()?;
    let leader = sys::fork(0, &[], || {
        let _ = set_parent_process_death_signal(Some(Signal::KILL));
        sys::reset_signals();
        let error = Command::new(program).args(arguments).exec();
        let _ = writeln!(io::stderr(), "cannot run {}: {error}", program.display());
        127
    })?;
    // The caller must see it when the program closes its output.
    let _ = File::options().write(true).open("/dev/null").map(rustix::stdio::dup2_stdout);

    let code = await_exit(leader, &brood, None).or_else(|| await_exit(leader, &brood, Some(EXIT_GRACE)));
    let code = code.or_else(|| {
        tree::signal(brood.descendants(), Signal::TERM);
        await_exit(leader, &brood, Some(TERM_GRACE))
    });
    brood.kill();
    Ok(code.unwrap_or(128 + libc::SIGKILL) as u8)
}

/// Gives up after `patience`, or without one, when the caller has gone.
fn await_exit(leader: Pid, brood: &Brood, patience: Option<Duration>) -> Option<i32> {
    let (began, stdin, stderr) = (Instant::now(), io::stdin(), io::stderr());
    loop {
        let mut code = None;
        brood.reap(|pid, status| code = code.or(tree::exit_code(status).filter(|_| pid == leader)));
        if code.is_some() {
            return code;
        }
        // Asking for no event reads nothing, and still reports a pipe whose other end is closed.
        let nothing = PollFlags::empty();
        let mut watched =
            [PollFd::new(brood, PollFlags::IN), PollFd::new(&stdin, nothing), PollFd::new(&stderr, nothing)];
        let heard = match patience {
            Some(patience) => {
                poll(&mut watched[..1], Some(&Timespec::try_from(patience.checked_sub(began.elapsed())?).ok()?))
            }
            None => poll(&mut watched, None),
        };
        if heard == Err(Errno::INVAL) || watched[1..].iter().any(|pipe| !pipe.revents().is_empty()) {
            return None;
        }
    }
}
