//! Finding, signalling and reaping descendants.

use std::fs;
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitOptions, WaitStatus, getpid, kill_process, wait, waitpid};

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

pub(crate) fn children(parent: Pid) -> Vec<Pid> {
    if fs::exists("/proc/thread-self/children").unwrap_or(false) {
        let lists = entries(format!("/proc/{parent}/task")).flat_map(|task| fs::read_to_string(task.join("children")));
        return lists.flat_map(|list| list.split_whitespace().filter_map(pid).collect::<Vec<_>>()).collect();
    }
    // This kernel was built without those lists.
    let is_child = |folder: &PathBuf| stat(folder).is_some_and(|stat| stat.parent == Some(parent));
    entries("/proc".into()).filter(is_child).filter_map(|folder| pid(folder.file_name()?.to_str()?)).collect()
}

pub(crate) fn descendants(root: Pid) -> Vec<Pid> {
    let mut found = children(root);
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

/// Passes on each child that has exited or stopped, and returns whether any child is left.
pub(crate) fn reap(changes: &OwnedFd, mut changed: impl FnMut(Pid, WaitStatus)) -> bool {
    let _ = rustix::io::read(changes, &mut [0; 1024]);
    loop {
        match wait(WaitOptions::NOHANG | WaitOptions::UNTRACED | ALL) {
            Ok(Some((pid, status))) => changed(pid, status),
            Ok(None) => return true,
            Err(_) => return false,
        }
    }
}

/// None for a process that has only stopped. Death by signal is 128 + n.
pub(crate) fn exit_code(status: WaitStatus) -> Option<i32> {
    status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal))
}

/// Kills all that this subreaper has started or adopted, but for `spared` and their descendants.
pub fn kill_children(spared: &[Pid]) {
    loop {
        let doomed = children(getpid()).into_iter().filter(|pid| !spared.contains(pid));
        let killed: Vec<_> = doomed.filter(|pid| kill_process(*pid, Signal::KILL).is_ok()).collect();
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
