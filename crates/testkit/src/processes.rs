//! What `/proc` says about processes. One that has gone counts as empty.

use std::fs;

use rustix::process::{Pid, Signal, kill_process};

/// A process and its descendants.
pub fn family(pid: u32) -> Vec<u32> {
    let mut members = vec![pid];
    for task in numbered_entries(&format!("/proc/{pid}/task")) {
        let children = read(pid, &format!("task/{task}/children"));
        members.extend(children.split_whitespace().flat_map(|child| family(child.parse().unwrap())));
    }
    members
}

/// A zombie is not.
pub fn is_alive(pid: u32) -> bool {
    read(pid, "stat").rsplit_once(") ").is_some_and(|(_, state)| !state.starts_with(['Z', 'X']))
}

/// The sum of the most memory that each has held.
pub fn peak_megabytes(pids: &[u32]) -> f64 {
    status_megabytes(pids, "VmHWM:")
}

/// What they hold now, less the program's own pages, whose count depends on what else is running.
pub fn heap_megabytes(pids: &[u32]) -> f64 {
    status_megabytes(pids, "RssAnon:")
}

pub fn status_megabytes(pids: &[u32], field: &str) -> f64 {
    megabytes(pids, "status", field)
}

/// The memory that they hold now, with each shared page counted once.
pub fn resident_megabytes(pids: &[u32]) -> f64 {
    megabytes(pids, "smaps_rollup", "Pss:")
}

/// The processes with exactly these arguments, none of which holds a space.
pub(crate) fn running(command: &str) -> Vec<u32> {
    let wanted = command.replace(' ', "\0") + "\0";
    numbered_entries("/proc").filter(|&pid| read(pid, "cmdline") == wanted).collect()
}

pub(crate) fn signal(pid: u32, signal: Signal) {
    // It may have ended by itself meanwhile.
    let _ = kill_process(Pid::from_raw(pid.cast_signed()).unwrap(), signal);
}

fn megabytes(pids: &[u32], file: &str, field: &str) -> f64 {
    let kilobytes = |&pid: &u32| read(pid, file).split_once(field)?.1.split_whitespace().next()?.parse::<f64>().ok();
    pids.iter().filter_map(kilobytes).sum::<f64>() / 1024.0
}

fn numbered_entries(folder: &str) -> impl Iterator<Item = u32> + use<> {
    fs::read_dir(folder).into_iter().flatten().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
}

fn read(pid: u32, file: &str) -> String {
    fs::read_to_string(format!("/proc/{pid}/{file}")).unwrap_or_default()
}
