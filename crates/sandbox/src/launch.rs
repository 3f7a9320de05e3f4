//! The caller's side: starts an init of the best tier that works, and hands it jobs.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use rustix::fs::{MemfdFlags, memfd_create};
use rustix::process::{Pid, Signal, WaitOptions, getegid, geteuid, kill_process, waitpid};

use crate::confine::seccomp::LISTENER_TAKEN;
use crate::init::{self, Context, Request};
use crate::{Abilities, Channel, Hooks, Job, Overlay, Report, Tier, sys};

/// What is fixed for as long as a sandbox lives.
#[derive(Clone, Debug, Default)]
pub struct Setup {
    pub host_network: bool,
    pub require_namespaces: bool,
    /// Paths under the host's `/dev` that commands see beside the harmless devices.
    pub devices: Vec<PathBuf>,
    /// Sockets of the host that commands may connect to.
    pub unix_sockets: Vec<PathBuf>,
    /// A folder that only this sandbox's commands use.
    pub runtime_directory: PathBuf,
}

/// Once this is dropped and every job's channel is closed, init and all below it go away.
pub struct Sandbox {
    link: Channel,
    init: Pid,
    pub abilities: Abilities,
}

impl Sandbox {
    /// Proves a tier by running `proof` in it, and returns that job's output. The process must have one thread.
    pub fn start(setup: &Setup, hooks: Hooks, proof: &Job) -> Result<(Self, Vec<u8>)> {
        let attempt = |tier| {
            let abilities = Abilities::probe(tier);
            let prove = |broker| {
                let abilities = Abilities { broker, ..abilities };
                Self::prove(Context { setup: setup.clone(), hooks, abilities }, proof)
            };
            prove(abilities.broker).or_else(|error| match error.to_string().contains(LISTENER_TAKEN) {
                true => prove(false),
                false => Err(error),
            })
        };
        attempt(Tier::Namespaces).or_else(|first| {
            let remedy = Tier::REMEDY;
            if setup.require_namespaces {
                bail!("`require_namespaces` is set, and the sandbox cannot start with them: {first:#}. {remedy}");
            }
            attempt(Tier::Landlock).map_err(|second| {
                anyhow!(
                    "the sandbox cannot start, so no command can run. With namespaces: {first:#}. With Landlock \
                     alone: {second:#}. {remedy}, or use Linux 6.2 or later with Landlock enabled. If this machine \
                     is itself a sandbox, pass `--sandbox danger-full-access`"
                )
            })
        })
    }

    /// `command` must call [`crate::serve_unconfined`]. Unlike a fork, this is safe from any thread at any time.
    pub fn unconfined(mut command: Command) -> io::Result<Self> {
        let (link, far_end) = Channel::pair()?;
        let child = command.stdin(far_end.0).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0).spawn()?;
        Ok(Self { link, init: Pid::from_child(&child), abilities: Abilities::UNCONFINED })
    }

    pub fn init(&self) -> Pid {
        self.init
    }

    /// The channel carries [`crate::Order`]s and [`Report`]s.
    pub fn spawn(&self, job: &Job) -> io::Result<Channel> {
        let mut file = File::from(memfd_create("job", MemfdFlags::CLOEXEC)?);
        file.write_all(&postcard::to_stdvec(job).map_err(io::Error::other)?)?;
        let (channel, far_end) = Channel::pair()?;
        self.link.send(&Request::Shepherd, &[far_end.as_fd(), file.as_fd()])?;
        Ok(channel)
    }

    /// Later jobs see those of the overlays that the channel reports as mounted.
    pub fn mount_overlays(&self, overlays: Vec<Overlay>) -> io::Result<Channel> {
        let (channel, far_end) = Channel::pair()?;
        self.link.send(&Request::Overlays(overlays), &[far_end.as_fd()])?;
        Ok(channel)
    }

    fn prove(context: Context, proof: &Job) -> Result<(Self, Vec<u8>)> {
        let Context { abilities, .. } = context;
        let namespaces = match abilities.tier {
            Tier::Namespaces => {
                let network = if context.setup.host_network { 0 } else { libc::CLONE_NEWNET };
                libc::CLONE_NEWUSER | libc::CLONE_NEWNS | libc::CLONE_NEWPID | libc::CLONE_NEWIPC | network
            }
            _ => {
                ensure!(abilities.landlock >= 3, "this kernel has no Landlock of ABI 3 or later");
                0
            }
        };
        let (link, far_end) = Channel::pair()?;
        let init = sys::fork(namespaces, &[far_end.as_fd()], || init::confined(&far_end, context));
        drop(far_end);
        let sandbox = Self { link, init: init.context("cannot create the namespaces")?, abilities };
        let ready = if namespaces == 0 { Ok(()) } else { map_ids(sandbox.init).context("cannot map user ids") };
        match ready.and_then(|()| sandbox.run_first(proof)) {
            Ok(output) => Ok((sandbox, output)),
            Err(error) => {
                let _ = kill_process(sandbox.init, Signal::KILL);
                let _ = waitpid(Some(sandbox.init), WaitOptions::empty());
                Err(error)
            }
        }
    }

    /// Init sets itself up when its first job arrives, and reports a failure as that job's.
    fn run_first(&self, job: &Job) -> Result<Vec<u8>> {
        let channel = self.spawn(job)?;
        let mut output = Vec::new();
        match channel.receive()? {
            Some((Report::Started, descriptors)) => {
                File::from(descriptors.into_iter().next().context("no descriptor is left")?).read_to_end(&mut output)?
            }
            Some((Report::Failed(why), _)) => bail!(why),
            _ => bail!("its first process was killed"),
        };
        ensure!(!output.is_empty(), "its first command was killed");
        Ok(output)
    }
}

/// Maps ids to themselves: one's own, or for root all that it has, so that it can still write others' files.
fn map_ids(init: Pid) -> io::Result<()> {
    fs::write(format!("/proc/{init}/setgroups"), "deny")?;
    for (file, own) in [("uid_map", geteuid().as_raw()), ("gid_map", getegid().as_raw())] {
        let target = format!("/proc/{init}/{file}");
        let whole_range = || {
            let ours = fs::read_to_string(format!("/proc/self/{file}"))?;
            let ranges = ours.lines().filter_map(|line| match line.split_whitespace().collect::<Vec<_>>()[..] {
                [first, _, count] => Some(format!("{first} {first} {count}\n")),
                _ => None,
            });
            fs::write(&target, ranges.collect::<String>())
        };
        if !geteuid().is_root() || whole_range().is_err() {
            fs::write(&target, format!("{own} {own} 1"))?;
        }
    }
    Ok(())
}
