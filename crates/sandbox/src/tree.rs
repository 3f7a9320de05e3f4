//! Finding, signalling and reaping descendants.

use std::fs::{self, File};
use std::io::{self, Seek};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitOptions, WaitStatus, getpid, kill_process, set_child_subreaper, wait, waitpid};

use crate::sys;

const OWN_LIST: &str = "/proc/thread-self/children";
/// Children of every kind, whatever signal they were created to send.
const ALL: WaitOptions = WaitOptions::from_bits_retain(libc::__WALL as _);

/// The start of `/proc/PID/stat`.
pub(crate) struct Stat {
    pub(crate) state: char,
    pub(crate) parent: Option<Pid>,
    pub(crate) group: Option<Pid>,
}

pub(crate) fn stat(folder: impl Into<PathBuf>) -> Option<Stat> {
    let bytes = fs::read(folder.into().join("stat")).ok()?;
    // The name before it can hold anything.
    let mut fields = str::from_utf8(bytes.rsplit(|byte| *byte == b')').next()?).ok()?.split_whitespace();
    Some(Stat { state: fields.next()?.chars().next()?, parent: pid(fields.next()?), group: pid(fields.next()?) })
}

fn pid(text: &str) -> Option<Pid> {
    Pid::from_raw(text.parse::<u32>().ok()?.try_into().ok()?)
}

/// The entries of a folder in `/proc`, or none if its process has gone.
pub(crate) fn entries(folder: String) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn has_lists() -> bool {
    fs::exists(OWN_LIST).unwrap_or(false)
}

fn pids(list: &str) -> Vec<Pid> {
    list.split_whitespace().filter_map(pid).collect()
}

pub(crate) fn children(parent: Pid) -> Vec<Pid> {
    if has_lists() {
        // One descriptor at a time.
        let tasks: Vec<_> = entries(format!("/proc/{parent}/task")).collect();
        return tasks
            .iter()
            .flat_map(|task| fs::read_to_string(task.join("children")))
            .flat_map(|it| pids(&it))
            .collect();
    }
    // This kernel was built without those lists.
    let is_child = |folder: &PathBuf| stat(folder).is_some_and(|stat| stat.parent == Some(parent));
    entries("/proc".into()).filter(is_child).filter_map(|folder| pid(folder.file_name()?.to_str()?)).collect()
}

pub(crate) fn descendants(root: Pid) -> Vec<Pid> {
    with_descendants(children(root))
}

fn with_descendants(mut found: Vec<Pid>) -> Vec<Pid> {
    let mut visited = 0;
    while let Some(&next) = found.get(visited) {
        found.extend(children(next));
        visited += 1;
    }
    found
}

/// Our parent, its parent, and so on.
pub fn ancestors() -> impl Iterator<Item = Pid> {
    std::iter::successors(rustix::process::getppid(), |pid| stat(format!("/proc/{pid}"))?.parent)
}

pub(crate) fn signal(processes: impl IntoIterator<Item = Pid>, signal: Signal) {
    for pid in processes {
        // It may have exited meanwhile.
        let _ = kill_process(pid, signal);
    }
}

/// All that a supervisor of one thread has started or adopted. It is readable once one of them has changed state.
pub(crate) struct Brood {
    changes: OwnedFd,
    /// Opened beforehand, so that they can be ended even when no descriptor is left.
    list: Option<File>,
}

impl Brood {
    /// From now on orphans fall to this process, and it takes no signal.
    pub(crate) fn adopt() -> io::Result<Self> {
        set_child_subreaper(Some(getpid()))?;
        let list = has_lists().then(|| File::open(OWN_LIST)).transpose()?;
        Ok(Self { changes: sys::watch_children()?, list })
    }

    pub(crate) fn children(&self) -> Vec<Pid> {
        let Some(mut list) = self.list.as_ref() else { return children(getpid()) };
        pids(&list.rewind().and_then(|()| io::read_to_string(list)).unwrap_or_default())
    }

    pub(crate) fn descendants(&self) -> Vec<Pid> {
        with_descendants(self.children())
    }

    /// Passes on each child that has exited or stopped, and returns whether any child is left.
    pub(crate) fn reap(&self, mut changed: impl FnMut(Pid, WaitStatus)) -> bool {
        let _ = rustix::io::read(&self.changes, &mut [0; 1024]);
        loop {
            match wait(WaitOptions::NOHANG | WaitOptions::UNTRACED | ALL) {
                Ok(Some((pid, status))) => changed(pid, status),
                Ok(None) => return true,
                Err(_) => return false,
            }
        }
    }

    pub(crate) fn kill(&self) {
        kill_until_none(|| self.children());
    }
}

impl AsFd for Brood {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.changes.as_fd()
    }
}

/// None for a process that has only stopped. Death by signal is 128 + n.
pub(crate) fn exit_code(status: WaitStatus) -> Option<i32> {
    status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal))
}

/// Kills all that this subreaper has started or adopted, but for `spared` and their descendants.
pub fn kill_children(spared: &[Pid]) {
    kill_until_none(|| children(getpid()).into_iter().filter(|pid| !spared.contains(pid)).collect());
}

/// The children of those killed fall to us, and are killed in the next round.
fn kill_until_none(doomed: impl Fn() -> Vec<Pid>) {
    loop {
        let killed: Vec<_> = doomed().into_iter().filter(|pid| kill_process(*pid, Signal::KILL).is_ok()).collect();
        if killed.into_iter().filter(|pid| waitpid(Some(*pid), ALL).is_ok()).count() == 0 {
            return;
        }
    }
}

/// Reaps the children that are about to end. Left to pid 1, they would pile up in a container that has no real init.
pub fn await_children(patience: Duration) {
    let deadline = Instant::now() + patience;
    while let Ok(ended) = wait(WaitOptions::NOHANG | ALL)
        && Instant::now() < deadline
    {
        if ended.is_none() {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}
