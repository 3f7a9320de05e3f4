//! A shepherd starts one job, adopts every process that the job spawns, and outlives them all.

use std::fs::File;
use std::io::{Read, Seek};
use std::net::{Ipv4Addr, TcpListener};
use std::os::fd::{AsFd, OwnedFd};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, bail};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_process_group, setsid};

use crate::broker::Broker;
use crate::command::{self, Progress};
use crate::confine::mounts;
use crate::init::{Context, fail};
use crate::stdio::Streams;
use crate::tree::Brood;
use crate::{Channel, Job, Order, Program, Report, Tier, prompt, sys, tree};

/// Between SIGTERM and SIGKILL.
const COMMAND_GRACE: Duration = Duration::from_millis(300);
/// A call may be in the middle of changing files.
const CALL_GRACE: Duration = Duration::from_secs(5);
/// The kernel has no event for "blocked on the terminal", so we look, less and less often.
const FIRST_LOOK: Duration = Duration::from_micros(200);
const SLOWEST_LOOK: Duration = Duration::from_millis(50);

struct Shepherd<'a> {
    channel: &'a Channel,
    brood: Brood,
    leader: Pid,
    output: OwnedFd,
    terminal: Option<OwnedFd>,
    broker: Option<Broker>,
    grace: Duration,
    phase: Phase,
}

#[derive(Clone, Copy)]
enum Phase {
    Tending,
    Watching { watch: u64, pause: Duration },
    Ending { kill_at: Instant },
    Released { has_output: bool },
}

pub(crate) fn run(channel: &Channel, job: &File, context: &Context) -> i32 {
    match Shepherd::start(channel, job, context) {
        Ok(shepherd) => shepherd.tend(),
        Err(error) => {
            fail(channel, format!("{error:#}"));
            return 1;
        }
    }
    // Tearing down our mounts takes a moment, which nobody need wait for.
    channel.hang_up();
    0
}

impl<'a> Shepherd<'a> {
    fn start(channel: &'a Channel, mut file: &File, context: &Context) -> Result<Self> {
        let mut bytes = Vec::new();
        file.rewind().and_then(|()| file.read_to_end(&mut bytes))?;
        let job: Job = postcard::from_bytes(&bytes)?;
        let init = rustix::process::getppid().context("init has gone")?;
        setsid()?;
        let brood = Brood::adopt()?;
        if context.abilities.tier == Tier::Namespaces {
            mounts::apply(&job.rules)?;
        }
        let (grace, is_terminal, has_proxy) = match &job.program {
            Program::Exec { terminal, proxy_token, .. } => (COMMAND_GRACE, *terminal, proxy_token.is_some()),
            Program::Call(_) => (CALL_GRACE, false, false),
        };
        let streams = if is_terminal { Streams::terminal() } else { Streams::pipe() };
        let streams = streams.context("cannot create its standard streams")?;
        let proxy = has_proxy.then(|| TcpListener::bind((Ipv4Addr::LOCALHOST, 0))).transpose();
        let proxy = proxy.context("cannot listen for its network requests")?;
        let proxy_port = proxy.as_ref().map(TcpListener::local_addr).transpose()?.map(|address| address.port());

        let (progress, far_end) = Channel::pair()?;
        let become_command = || command::run(&job, &streams, proxy_port, context, &far_end);
        let keep = [far_end.as_fd(), streams.inner.as_fd()];
        let leader = match job.program {
            Program::Exec { .. } => sys::spawn(&keep, &become_command),
            Program::Call(_) => sys::fork(0, &keep, become_command),
        };
        let leader = leader.context("cannot create a process")?;
        drop(far_end);
        let mut broker = None;
        while let Some((step, mut descriptors)) = progress.receive()? {
            match (step, descriptors.pop()) {
                (Progress::Failed(why), _) => bail!(why),
                (Progress::Brokered, None) => bail!("no descriptor is left"),
                (Progress::Brokered, Some(listener)) => {
                    broker = Some(Broker::new(listener, channel, context, init, proxy_port)?);
                }
            }
        }
        let passed: Vec<_> = [streams.outer.as_fd()].into_iter().chain(proxy.as_ref().map(AsFd::as_fd)).collect();
        channel.send(&Report::Started, &passed)?;
        let (output, terminal) = (streams.outer, is_terminal.then_some(streams.inner));
        Ok(Self { channel, brood, leader, output, terminal, broker, grace, phase: Phase::Tending })
    }

    fn tend(mut self) {
        loop {
            let (has_input, broker_events) = self.wait();
            if broker_events.contains(PollFlags::IN) {
                self.broker.iter().for_each(Broker::serve_next);
            } else if !broker_events.is_empty() {
                self.broker = None;
            }
            let has_children = self.brood.reap(|pid, status| {
                if let Some(code) = tree::exit_code(status).filter(|_| pid == self.leader) {
                    self.report(&Report::Exited(code));
                }
            });
            if !has_children {
                return;
            }
            self.phase = self.advance(has_input);
        }
    }

    /// Returns whether the input of this phase is readable, and what happened to the broker.
    fn wait(&self) -> (bool, PollFlags) {
        let (input, timeout) = match self.phase {
            Phase::Tending => (Some(self.channel.as_fd()), None),
            Phase::Watching { pause, .. } => (Some(self.channel.as_fd()), Some(pause)),
            Phase::Ending { kill_at } => {
                (None, Some(kill_at.saturating_duration_since(Instant::now()).max(FIRST_LOOK)))
            }
            Phase::Released { has_output } => (has_output.then(|| self.output.as_fd()), None),
        };
        let wanted = [Some(self.brood.as_fd()), input, self.broker.as_ref().map(AsFd::as_fd)];
        let mut watched: Vec<_> = wanted.iter().flatten().map(|fd| PollFd::new(fd, PollFlags::IN)).collect();
        let timeout = timeout.and_then(|timeout| Timespec::try_from(timeout).ok());
        // Under a limit of fewer descriptors than these we would hear nothing any more.
        if poll(&mut watched, timeout.as_ref()) == Err(Errno::INVAL) {
            self.brood.kill();
        }
        let mut results = watched.iter().map(PollFd::revents);
        let [_, input, broker] = wanted.map(|fd| fd.and_then(|_| results.next()).unwrap_or(PollFlags::empty()));
        (!input.is_empty(), broker)
    }

    fn advance(&self, has_input: bool) -> Phase {
        match self.phase {
            Phase::Tending | Phase::Watching { .. } if has_input => self.obey(),
            Phase::Watching { watch, pause } => match self.is_waiting(pause) {
                Some(only_for_input) => {
                    self.report(&Report::Waiting { watch, only_for_input });
                    Phase::Tending
                }
                None => Phase::Watching { watch, pause: pause.mul_f32(1.25).min(SLOWEST_LOOK) },
            },
            // The children of those killed fall to us, and are killed in the next round.
            Phase::Ending { kill_at } if Instant::now() >= kill_at => {
                tree::signal(self.brood.children(), Signal::KILL);
                Phase::Ending { kill_at: Instant::now() + SLOWEST_LOOK / 10 }
            }
            Phase::Released { .. } if has_input => {
                Phase::Released { has_output: rustix::io::read(&self.output, &mut [0; 16 << 10]) != Ok(0) }
            }
            unchanged => unchanged,
        }
    }

    fn is_waiting(&self, pause: Duration) -> Option<bool> {
        // The pauses add up to a quarter of a second before they reach their longest.
        prompt::is_waiting(self.terminal.as_ref()?, pause < SLOWEST_LOOK)
    }

    fn obey(&self) -> Phase {
        match self.channel.receive() {
            Ok(Some((Order::Watch(watch), _))) => Phase::Watching { watch, pause: FIRST_LOOK },
            Ok(Some((Order::Interrupt, _))) => {
                // One that has been stopped would never take it.
                [Signal::INT, Signal::CONT].into_iter().for_each(|signal| _ = kill_process_group(self.leader, signal));
                self.phase
            }
            Ok(Some((Order::Release, _))) => {
                self.channel.hang_up();
                Phase::Released { has_output: true }
            }
            _ => {
                // An interactive shell ignores SIGTERM, but leaves when its terminal hangs up.
                let hang_up = self.terminal.as_ref().map(|_| Signal::HUP);
                let family = self.brood.descendants();
                for signal in [Some(Signal::TERM), hang_up, Some(Signal::CONT)].into_iter().flatten() {
                    tree::signal(family.iter().copied(), signal);
                }
                Phase::Ending { kill_at: Instant::now() + self.grace }
            }
        }
    }

    fn report(&self, report: &Report) {
        // If the caller has gone, the next read of the channel ends the tree.
        let _ = self.channel.send(report, &[]);
    }
}
