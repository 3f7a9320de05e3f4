//! One agent does one piece of work once, in a fresh home.

use std::cell::RefCell;
use std::ops::Deref;
use std::path::PathBuf;
use std::time::Duration;

use testkit::{Agent, Gate, Reply, Rig, Run, Server, peak_megabytes, say};

use crate::figure::{Readings, floor_key, median_ms};
use crate::isolation::processes;
use crate::work::WORK;

const PATIENCE: Duration = Duration::from_secs(600);
/// Keeps Codex from waiting for services that it cannot reach, and from asking questions at its start.
const PEER_SETTINGS: &str = "
check_for_update_on_startup = false
analytics.enabled = false
features = { plugins = false, apps = false }
notice.model_migrations = { 'gpt-5.5' = 'gpt-6-sol' }
";

#[derive(clap::Args)]
pub struct Trial {
    pub work: String,
    pub binary: PathBuf,
    pub scale: usize,
    #[arg(long)]
    pub is_peer: bool,
}

impl Trial {
    pub fn run(&self) -> Readings {
        let work = WORK.into_iter().find(|work| work.name == self.work).expect("the work exists");
        let rig = Rig::new(&self.binary).env("TERM", "xterm-256color");
        rig.configure(&format!("projects.'{}'.trust_level = 'trusted'", rig.workspace.display()));
        rig.model.forget_bodies();
        let state = rig.state.clone();
        let rig = if self.is_peer { rig.env("CODEX_HOME", state) } else { rig };
        if self.is_peer {
            rig.configure(PEER_SETTINGS);
        }
        let bench = Bench { rig, scale: self.scale, is_peer: self.is_peer, readings: RefCell::default() };
        // A first run may set its home up.
        bench.exec(&["go"], [say("warm")]);
        (work.run)(&bench);
        bench.readings.take()
    }
}

/// A rig that takes readings.
pub struct Bench {
    rig: Rig,
    /// 1 for the usual size.
    pub scale: usize,
    pub is_peer: bool,
    readings: RefCell<Readings>,
}

impl Deref for Bench {
    type Target = Rig;

    fn deref(&self) -> &Rig {
        &self.rig
    }
}

impl Bench {
    pub fn note(&self, key: &str, value: f64) {
        self.readings.borrow_mut().insert(key.into(), value);
    }

    /// Notes what the same work costs with no agent.
    pub fn floor(&self, key: &str, measure: impl FnOnce() -> f64) {
        if !self.is_peer {
            self.note(&floor_key(key), measure());
        }
    }

    /// One sandboxed turn, which has to succeed.
    pub fn exec(&self, args: &[&str], replies: impl IntoIterator<Item = Reply>) -> Run {
        succeed(self.begin_with(args, replies))
    }

    /// As [`Self::exec`], with a last reply that waits while the agent's peak memory is read.
    pub fn exec_for_peak(&self, args: &[&str], replies: Vec<Reply>) -> (Run, f64) {
        let (gate, last) = (Gate::default(), replies.len());
        let agent = self.begin_with(args, replies.into_iter().chain([say("done").after(&gate)]));
        self.model.request(last);
        let peak = peak_megabytes(&processes());
        gate.open();
        (succeed(agent), peak)
    }

    pub fn server(&self) -> Server {
        let mut server = Server::new(self);
        server.agent.patience = PATIENCE;
        server
    }

    /// The median time from one request to the next, leaving out the first `skipped`.
    pub fn step_ms(&self, skipped: usize) -> f64 {
        median_ms(self.requests()[skipped..].windows(2).map(|pair| pair[1].at - pair[0].at))
    }

    /// Commits so many small files, a hundred to a folder.
    pub fn commit_files(&self, count: usize) {
        for number in 0..count {
            self.write(format!("src/{}/{}.txt", number / 100, number % 100), format!("file {}\n", number % 100));
        }
        // Git reads a file again and again if it is as new as the index.
        self.shell("find src -type f -exec touch -d '1 hour ago' {} +").exits(0);
        self.git(&["add", "."]);
        self.git(&["-c", "gc.auto=0", "commit", "--quiet", "--message=Start"]);
    }
}

pub fn succeed(mut agent: Agent) -> Run {
    agent.patience = PATIENCE;
    agent.finish().exits(0)
}
