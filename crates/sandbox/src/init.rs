//! Init forks a shepherd for each job, and kills whatever a dead shepherd leaves behind.

use std::collections::HashSet;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};

use anyhow::{Context as _, Result};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{DumpableBehavior, Pid, Signal, kill_process};
use serde::{Deserialize, Serialize};

use crate::confine::{landlock, namespace, privileges};
use crate::tree::Brood;
use crate::{Abilities, Channel, Hooks, Overlay, Report, Setup, Tier, shepherd, sys, tree};

/// What init and everything below it know.
#[derive(Clone)]
pub(crate) struct Context {
    pub(crate) setup: Setup,
    pub(crate) hooks: Hooks,
    pub(crate) abilities: Abilities,
}

impl Context {
    pub(crate) fn shares_network(&self) -> bool {
        self.setup.host_network || self.abilities.tier != Tier::Namespaces
    }
}

/// Each comes with the channel for its reports.
#[derive(Serialize, Deserialize)]
pub(crate) enum Request {
    /// And with a file that holds the job.
    Shepherd,
    Overlays(Vec<Overlay>),
}

/// The whole of the program that [`crate::Sandbox::unconfined`] starts.
pub fn serve_unconfined(hooks: Hooks) -> io::Result<()> {
    let link = Channel(io::stdin().as_fd().try_clone_to_owned()?);
    close_standard_streams()?;
    serve(&link, &Context { setup: Setup::default(), hooks, abilities: Abilities::UNCONFINED })
}

pub(crate) fn confined(link: &Channel, context: Context) -> i32 {
    // The first job comes once our ids are mapped.
    let _ = poll(&mut [PollFd::new(link, PollFlags::IN)], None);
    if let Err(error) = confine(&context) {
        if let Ok(Some((Request::Shepherd, descriptors))) = link.receive() {
            descriptors.into_iter().take(1).for_each(|channel| fail(&Channel(channel), format!("{error:#}")));
        }
        return 1;
    }
    serve(link, &context).is_err().into()
}

fn confine(context: &Context) -> Result<()> {
    close_standard_streams()?;
    // Commands run as the same user, and must not read our memory or environment.
    rustix::process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    privileges::bound().context("cannot drop privileges")?;
    match context.abilities.tier {
        Tier::Namespaces => namespace::furnish(&context.setup),
        _ => landlock::enter_shared_layer(context).context("cannot enter Landlock"),
    }
}

/// They may be the link to the agent, which must see it close when our caller exits.
fn close_standard_streams() -> io::Result<()> {
    let null = File::options().read(true).write(true).open("/dev/null")?;
    rustix::stdio::dup2_stdin(&null)?;
    rustix::stdio::dup2_stdout(&null)?;
    Ok(rustix::stdio::dup2_stderr(&null)?)
}

/// Returns once the link is closed and no child is left. Shepherds end their trees when their own channels close.
fn serve(link: &Channel, context: &Context) -> io::Result<()> {
    let brood = Brood::adopt()?;
    let mut shepherds = HashSet::new();
    let mut is_linked = true;
    loop {
        let mut watched = [PollFd::new(&brood, PollFlags::IN), PollFd::new(link, PollFlags::IN)];
        rustix::io::retry_on_intr(|| poll(&mut watched[..1 + usize::from(is_linked)], None))?;
        if !watched[1].revents().is_empty() {
            match link.receive() {
                Ok(Some((request, descriptors))) => shepherds.extend(handle(request, descriptors, context)),
                _ => is_linked = false,
            }
        }
        let mut has_strays = false;
        let has_children = brood.reap(|pid, status| {
            if status.stopped() {
                let _ = kill_process(pid, Signal::KILL);
            } else {
                has_strays |= !shepherds.remove(&pid) || status.exit_status() != Some(0);
            }
        });
        if has_strays {
            tree::signal(brood.children().into_iter().filter(|pid| !shepherds.contains(pid)), Signal::KILL);
        }
        if !is_linked && !has_children {
            return Ok(());
        }
    }
}

/// Returns the new shepherd, if there is one.
fn handle(request: Request, descriptors: Vec<OwnedFd>, context: &Context) -> Option<Pid> {
    let mut descriptors = descriptors.into_iter();
    let channel = Channel(descriptors.next()?);
    match request {
        Request::Overlays(overlays) => {
            let mounted = overlays.iter().map(|overlay| namespace::mount_overlay(overlay).is_ok()).collect();
            let _ = channel.send(&Report::Mounted(mounted), &[]);
            None
        }
        Request::Shepherd => {
            let job = File::from(descriptors.next()?);
            let shepherd = sys::fork(0, &[channel.as_fd(), job.as_fd()], || shepherd::run(&channel, &job, context));
            shepherd.map_err(|error| fail(&channel, format!("cannot create a process: {error}"))).ok()
        }
    }
}

pub(crate) fn fail(channel: &Channel, why: String) {
    // Nobody may be listening any more.
    let _ = channel.send(&Report::Failed(why.chars().take(8000).collect()), &[]);
}
