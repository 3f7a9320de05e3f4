//! Asks the kernel whether the program in a terminal has read all its input and waits for more.

use std::fs::{self, File};
use std::os::fd::OwnedFd;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;
use std::time::Duration;

use libc::{c_long, makedev};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::getpid;

use crate::tree;

/// A program that watches more descriptors than this is no prompt.
const MOST_WATCHED: u64 = 1024;
/// An editor waits about this long for the rest of an escape sequence, and only then redraws.
const BRIEF: Duration = Duration::from_millis(200);

/// What a sleeping thread waits for.
enum Wait {
    Readable { descriptors: Vec<u64>, timeout: Option<Duration> },
    Clock,
    Other,
}

/// None if it is busy or that cannot be known. Otherwise, whether nothing but input can wake it.
///
/// While the watch `is_young`, a wait with a brief timeout counts as busy. Later it is the tick of an idle program.
pub(crate) fn is_waiting(terminal: &OwnedFd, is_young: bool) -> Option<bool> {
    // This also makes the kernel deliver what was just written, so it has to come first.
    if poll(&mut [PollFd::new(terminal, PollFlags::IN)], Some(&Timespec::default())) != Ok(0) {
        return None;
    }
    let foreground = rustix::termios::tcgetpgrp(terminal).ok()?;
    let device = rustix::fs::fstat(terminal).ok()?.st_rdev;
    let mut verdict = None;
    for pid in tree::descendants(getpid()) {
        for task in tree::entries(format!("/proc/{pid}/task")) {
            let stat = tree::stat(&task)?;
            if stat.group != Some(foreground) {
                break;
            }
            let is_main = task.ends_with(pid.to_string());
            match stat.state {
                'Z' => {}
                'S' => match wait_of(&task)? {
                    Wait::Clock if is_main => return None,
                    Wait::Readable { descriptors, timeout } if is_prompt(&task, &descriptors, device) => {
                        if is_young && timeout.is_some_and(|timeout| timeout <= BRIEF) {
                            return None;
                        }
                        verdict = verdict.max(Some(is_main && descriptors.len() == 1 && timeout.is_none()));
                    }
                    _ => {}
                },
                _ => return None,
            }
        }
    }
    verdict
}

/// The terminal is among the descriptors, and no network socket or other terminal: a server that also takes keys,
/// or a relay such as `ssh`, watches its input while it works.
fn is_prompt(task: &Path, descriptors: &[u64], terminal: u64) -> bool {
    let mut has_terminal = false;
    for link in descriptors.iter().map(|fd| task.join(format!("fd/{fd}"))) {
        let device = fs::metadata(&link).map_or(0, |metadata| metadata.rdev());
        let mut protocol = [0; 16];
        let _ = rustix::fs::getxattr(&link, "system.sockprotoname", &mut protocol);
        if protocol.starts_with(b"TCP") || device == makedev(5, 2) {
            return false;
        }
        has_terminal |= device == terminal || device == makedev(5, 0);
    }
    has_terminal
}

fn wait_of(task: &Path) -> Option<Wait> {
    let call = fs::read_to_string(task.join("syscall")).ok()?;
    let mut fields = call.split_whitespace();
    let number: c_long = fields.next()?.parse().ok()?;
    let arguments: Vec<u64> = fields.filter_map(|field| u64::from_str_radix(field.get(2..)?, 16).ok()).collect();
    let [first, second, third, fourth, fifth, ..] = arguments[..] else { return Some(Wait::Other) };
    let readable = |descriptors: Option<_>, timeout| {
        descriptors.map_or(Wait::Other, |descriptors| Wait::Readable { descriptors, timeout })
    };
    let milliseconds = |count: u64| u64::try_from(count as i32).ok().map(Duration::from_millis);
    // An event loop can always be woken by a timer of its own.
    let of_event_loop = |timeout: Option<_>| timeout.or(Some(Duration::MAX));
    Some(match number {
        libc::SYS_read | libc::SYS_readv | libc::SYS_splice => readable(Some(vec![first]), None),
        libc::SYS_pselect6 => readable(selected(task, first, second), span(task, fifth, 1)),
        libc::SYS_ppoll => readable(polled(task, first, second), span(task, third, 1)),
        libc::SYS_epoll_pwait => readable(registered(task, first), of_event_loop(milliseconds(fourth))),
        libc::SYS_epoll_pwait2 => readable(registered(task, first), of_event_loop(span(task, fourth, 1))),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_select => readable(selected(task, first, second), span(task, fifth, 1000)),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_poll => readable(polled(task, first, second), milliseconds(third)),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_epoll_wait => readable(registered(task, first), of_event_loop(milliseconds(fourth))),
        libc::SYS_nanosleep | libc::SYS_clock_nanosleep => Wait::Clock,
        _ => Wait::Other,
    })
}

fn memory(task: &Path, address: u64, length: u64) -> Option<Vec<u8>> {
    let mut bytes = vec![0; length as usize];
    File::open(task.join("mem")).ok()?.read_exact_at(&mut bytes, address).ok()?;
    Some(bytes)
}

/// A `timespec` or `timeval`, whose second field counts units of so many nanoseconds. A null pointer is no timeout.
fn span(task: &Path, address: u64, unit: u64) -> Option<Duration> {
    let field = |offset| Some(u64::from_ne_bytes(memory(task, address.checked_add(offset)?, 8)?.try_into().ok()?));
    let read = || Duration::from_secs(field(0)?).checked_add(Duration::from_nanos(field(8)?.checked_mul(unit)?));
    (address != 0).then(|| read().unwrap_or(Duration::MAX))
}

fn selected(task: &Path, count: u64, set: u64) -> Option<Vec<u64>> {
    let count = count.min(MOST_WATCHED);
    let bits = memory(task, set, count.div_ceil(8))?;
    Some((0..count).filter(|fd| bits[*fd as usize / 8] & (1 << (fd % 8)) != 0).collect())
}

fn polled(task: &Path, array: u64, count: u64) -> Option<Vec<u64>> {
    let bytes = memory(task, array, count.min(MOST_WATCHED) * 8)?;
    let reads = |&[a, b, c, d, events, ..]: &[u8; 8]| {
        u64::try_from(i32::from_ne_bytes([a, b, c, d])).ok().filter(|_| i16::from(events) & libc::POLLIN != 0)
    };
    Some(bytes.as_chunks().0.iter().filter_map(reads).collect())
}

fn registered(task: &Path, epoll: u64) -> Option<Vec<u64>> {
    let info = fs::read_to_string(task.join(format!("fdinfo/{epoll}"))).ok()?;
    let reads = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        ["tfd:", fd, "events:", events, ..] if u32::from_str_radix(events, 16).ok()? & libc::EPOLLIN as u32 != 0 => {
            fd.parse().ok()
        }
        _ => None,
    };
    Some(info.lines().filter_map(reads).take(MOST_WATCHED as usize).collect())
}
