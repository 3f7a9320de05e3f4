//! Follows an agent's processes, and does harm to them. It holds each by a descriptor, as a number can be reused.

use std::collections::BTreeMap;
use std::fs;
use std::os::fd::OwnedFd;

use fastrand::Rng;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, PidfdFlags, Resource, Rlimit, pidfd_open, pidfd_send_signal, prlimit};
use testkit::{Signal, family, heap_megabytes, status_megabytes};

use crate::plan::Target;

pub struct Watch {
    agent: u32,
    /// Those that were ever seen in the family and still live, whoever their parent now is.
    living: BTreeMap<u32, OwnedFd>,
    random: Rng,
    /// Of any one process.
    pub peak_megabytes: f64,
}

impl Watch {
    pub fn new(agent: u32, seed: u64) -> Self {
        let living = hold(agent).map(|handle| (agent, handle)).into_iter().collect();
        Self { agent, living, random: Rng::with_seed(seed), peak_megabytes: 0.0 }
    }

    /// Returns the processes that live.
    pub fn look(&mut self) -> Vec<u32> {
        self.forget_the_dead();
        for pid in if self.living.contains_key(&self.agent) { family(self.agent) } else { vec![] } {
            self.peak_megabytes = self.peak_megabytes.max(heap_megabytes(&[pid]));
            if !self.living.contains_key(&pid) {
                self.living.extend(hold(pid).map(|handle| (pid, handle)));
            }
        }
        self.living.keys().copied().collect()
    }

    pub fn signal(&mut self, target: Target, signal: Signal) {
        self.find(target).into_iter().for_each(|pid| _ = pidfd_send_signal(&self.living[&pid], signal));
    }

    /// Leaves the target only `spare` more than it has. What it starts from now on inherits the limit.
    pub fn starve(&mut self, target: Target, resource: Resource, spare: u64) {
        let Some(pid) = self.find(target) else { return };
        let used = match resource {
            Resource::Nofile => fs::read_dir(format!("/proc/{pid}/fd")).map_or(0, Iterator::count) as u64,
            Resource::Data => (status_megabytes(&[pid], "VmData:") * f64::from(1 << 20)) as u64,
            _ => 0,
        };
        for (resource, limit) in [(Resource::Core, 0), (resource, used + spare)] {
            let _ = prlimit(
                Pid::from_raw(pid.cast_signed()),
                resource,
                Rlimit { current: Some(limit), maximum: Some(limit) },
            );
        }
    }

    fn find(&mut self, target: Target) -> Option<u32> {
        let pids = self.look();
        let read = |pid: u32, file: &str| fs::read_to_string(format!("/proc/{pid}/{file}")).unwrap_or_default();
        let is_child = |pid| read(pid, "status").contains(&format!("PPid:\t{}\n", self.agent));
        let fits = |&pid: &u32| match target {
            Target::Agent => pid == self.agent,
            Target::Executor => is_child(pid) && read(pid, "cmdline").ends_with("\0executor\0"),
            Target::McpServer => read(pid, "cmdline").starts_with("python3\0"),
            Target::AnyDescendant => pid != self.agent,
        };
        self.random.choice(pids.into_iter().filter(fits).collect::<Vec<_>>())
    }

    fn forget_the_dead(&mut self) {
        let has_ended = |handle: &OwnedFd| poll(&mut [PollFd::new(handle, PollFlags::IN)], Some(&Timespec::default()));
        self.living.retain(|_, handle| has_ended(handle) != Ok(1));
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.living.values().for_each(|handle| _ = pidfd_send_signal(handle, Signal::KILL));
    }
}

fn hold(pid: u32) -> Option<OwnedFd> {
    pidfd_open(Pid::from_raw(pid.cast_signed())?, PidfdFlags::empty()).ok()
}
