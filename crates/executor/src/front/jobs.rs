//! The sandbox's blocking interface, made asynchronous.

use std::cell::RefCell;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};

use anyhow::{Context, Result, bail};
use rustix::process::Pid;
use sandbox::{Abilities, Channel, Job, Overlay, Program, Report, Rules, Sandbox};
use tokio::io::unix::AsyncFd;
use tokio::io::{AsyncReadExt, Interest};
use tokio::net::unix::pipe;

use crate::work::{self, Work};

pub(super) struct Jobs {
    confined: Option<Sandbox>,
    /// Started when it is first needed.
    unconfined: RefCell<Option<Sandbox>>,
}

/// A job's channel. Dropping it ends the job's whole tree.
pub(super) struct Shepherd(AsyncFd<Channel>);

pub(super) struct Started {
    pub(super) shepherd: Shepherd,
    /// It does not block.
    pub(super) output: OwnedFd,
    pub(super) proxy: Option<OwnedFd>,
}

impl Jobs {
    pub(super) fn new(confined: Option<Sandbox>) -> Self {
        Self { confined, unconfined: RefCell::new(None) }
    }

    pub(super) fn abilities(&self) -> Abilities {
        self.confined.as_ref().map_or(Abilities::UNCONFINED, |sandbox| sandbox.abilities)
    }

    pub(super) fn inits(&self) -> Vec<Pid> {
        self.confined.iter().chain(self.unconfined.borrow().iter()).map(Sandbox::init).collect()
    }

    pub(super) async fn start(&self, job: &Job, is_confined: bool) -> Result<Started> {
        let channel = match self.confined.as_ref().filter(|_| is_confined) {
            Some(sandbox) => sandbox.spawn(job).context("the sandbox has gone")?,
            None => self.spawn_unconfined(job)?,
        };
        let shepherd = Shepherd::new(channel)?;
        match shepherd.receive().await {
            Some((Report::Started, descriptors)) => {
                let mut descriptors = descriptors.into_iter();
                let output = descriptors.next().context("too many files are open")?;
                rustix::io::ioctl_fionbio(&output, true)?;
                Ok(Started { shepherd, output, proxy: descriptors.next() })
            }
            Some((Report::Failed(why), _)) => bail!(why),
            _ => bail!("its supervisor was killed"),
        }
    }

    /// Runs a job of our own to its end, and returns its exit code and all its output.
    pub(super) async fn run(&self, job: &Job) -> Result<(i32, Vec<u8>)> {
        let (shepherd, output) = self.output_of(job).await?;
        loop {
            if let Report::Exited(code) = shepherd.next().await.context("its supervisor was killed")? {
                return Ok((code, output));
            }
        }
    }

    pub(super) async fn call(&self, work: &Work, rules: Rules) -> work::Outcome {
        let input = postcard::to_stdvec(work).map_err(|error| error.to_string())?;
        let job = Job { program: Program::Call(input), cwd: "/".into(), rules };
        work::outcome(&self.output_of(&job).await.map_err(|error| format!("{error:#}"))?.1)
    }

    /// Which of them could be mounted.
    pub(super) async fn mount_overlays(&self, overlays: Vec<Overlay>) -> Vec<bool> {
        let channel = self.confined.as_ref().and_then(|sandbox| sandbox.mount_overlays(overlays).ok());
        let Some(init) = channel.and_then(|channel| Shepherd::new(channel).ok()) else { return Vec::new() };
        if let Some(Report::Mounted(mounted)) = init.next().await { mounted } else { Vec::new() }
    }

    async fn output_of(&self, job: &Job) -> Result<(Shepherd, Vec<u8>)> {
        let Started { shepherd, output, .. } = self.start(job, true).await?;
        let mut bytes = Vec::new();
        pipe::Receiver::from_owned_fd_unchecked(output)?.read_to_end(&mut bytes).await?;
        Ok((shepherd, bytes))
    }

    fn spawn_unconfined(&self, job: &Job) -> io::Result<Channel> {
        let mut slot = self.unconfined.borrow_mut();
        // A command with full access can kill its init.
        if let Some(Ok(channel)) = slot.as_ref().map(|sandbox| sandbox.spawn(job)) {
            return Ok(channel);
        }
        let mut init = crate::own_program();
        init.args(["executor", "--unconfined"]);
        slot.insert(Sandbox::unconfined(init)?).spawn(job)
    }
}

#[expect(deprecated, reason = "its replacement is unsafe, and it is sound for a value that owns its descriptor")]
pub(super) fn watch<T: AsRawFd>(owner: T, interest: Interest) -> io::Result<AsyncFd<T>> {
    AsyncFd::with_interest(owner, interest)
}

impl Shepherd {
    fn new(channel: Channel) -> io::Result<Self> {
        watch(channel, Interest::READABLE).map(Self)
    }

    /// None once the tree has gone.
    pub(super) async fn next(&self) -> Option<Report> {
        self.receive().await.map(|(report, _)| report)
    }

    pub(super) fn order(&self, order: &sandbox::Order) {
        // If it has gone, the next read says so.
        let _ = self.0.get_ref().send(order, &[]);
    }

    pub(super) fn end_tree(&self) {
        self.0.get_ref().hang_up();
    }

    async fn receive(&self) -> Option<(Report, Vec<OwnedFd>)> {
        self.0.async_io(Interest::READABLE, Channel::try_receive).await.ok().flatten()
    }
}
