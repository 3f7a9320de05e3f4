//! One run: set the machine up, start the agent, bring on each fault at its moment, and judge what is left.

use std::fs;
use std::process::Stdio;
use std::thread::sleep;
use std::time::{Duration, Instant};

use rustix::process::Resource;
use testkit::{Agent, Host, Rig, Signal, binary_under_test};

use crate::client::{Client, Lapse, PROMPT};
use crate::disk::Disk;
use crate::plan::{Confinement, Fault, Front, Plan, Target};
use crate::watch::Watch;
use crate::{promises, script};

const BINARY: &str = env!("CARGO_BIN_EXE_windlass");
const FAULT_STEP: Duration = Duration::from_micros(500);
const LOOK_STEP: Duration = Duration::from_millis(10);

struct Trial<'a> {
    rig: &'a Rig,
    agent: Agent,
    client: Client,
    watch: Watch,
    disk: Option<Disk>,
    signalled: Option<Instant>,
}

/// Panics if a promise is broken, and otherwise returns the exit code. The `wrapper` goes before the agent's command.
pub fn run(plan: &Plan, wrapper: &[&str], patience: Duration) -> i32 {
    let host = if plan.confinement == Confinement::Landlock { Host::Docker } else { Host::Native };
    let rig = Rig::new(binary_under_test(BINARY)).wire(plan.wire).on(host);
    script::prepare(&rig, plan);
    let mut trial = Trial::start(&rig, plan, wrapper);
    trial.disturb(plan, patience);
    let lingered = trial.signalled.map(|at| at.elapsed()).unwrap_or_default();
    trial.await_the_rest(patience);

    let Trial { agent, client, watch, disk, .. } = trial;
    disk.into_iter().for_each(Disk::unmount);
    let mut run = agent.finish();
    run.out = client.finish();
    promises::check(&rig, plan, &run, lingered, watch.peak_megabytes);
    run.code
}

impl<'a> Trial<'a> {
    fn start(rig: &'a Rig, plan: &Plan, wrapper: &[&str]) -> Self {
        let disk = plan.has(|fault| matches!(fault, Fault::FullDisk(_))).then(|| Disk::mount(rig));
        let sandbox = if plan.confinement == Confinement::Nothing { "danger-full-access" } else { "workspace-write" };
        let mut words: Vec<_> = disk.iter().flat_map(|disk| &disk.entrance).map(String::as_str).collect();
        words.extend(wrapper.iter().chain([&rig.binary.to_str().unwrap()]));
        let exec = ["exec", "--sandbox", sandbox, "-o", promises::ANSWER_FILE, PROMPT];
        words.extend(match plan.front {
            Front::Plain => exec.to_vec(),
            Front::Json => [&exec[..], &["--json"]].concat(),
            Front::Events => [&exec[..], &["--events"]].concat(),
            Front::Server => vec!["app-server"],
        });
        let stdin = if plan.front == Front::Server { Stdio::piped() } else { Stdio::null() };
        let mut agent = rig.spawn(rig.program(words[0]).args(&words[1..]).stdin(stdin));
        let (watch, client) = (Watch::new(agent.pid(), plan.seed), Client::attach(&mut agent.child, sandbox));
        agent.err();
        Self { rig, agent, client, watch, disk, signalled: None }
    }

    /// Returns once the agent has exited.
    fn disturb(&mut self, plan: &Plan, patience: Duration) {
        let (began, mut pending) = (Instant::now(), plan.faults.clone());
        let mut looked = began;
        while self.agent.is_running() {
            assert!(began.elapsed() < patience, "it ends: it still runs: {}\n{}", self.left(), self.agent.err());
            let times: Vec<_> = [began].into_iter().chain(self.rig.requests().iter().map(|it| it.at)).collect();
            let due = pending.extract_if(.., |(moment, _)| {
                times.get(moment.requests).is_some_and(|time| time.elapsed() >= moment.delay)
            });
            due.for_each(|(_, fault)| self.inflict(fault));
            if looked.elapsed() >= LOOK_STEP {
                self.watch.look();
                looked = Instant::now();
            }
            sleep(if pending.is_empty() { LOOK_STEP } else { FAULT_STEP });
        }
    }

    fn inflict(&mut self, fault: Fault) {
        if let Fault::Signal(Target::Agent, _) = fault {
            self.signalled.get_or_insert_with(Instant::now);
        }
        match fault {
            Fault::Signal(target, signal) => self.watch.signal(target, signal),
            Fault::Descriptors(target, spare) => self.watch.starve(target, Resource::Nofile, spare),
            Fault::Memory(target, spare) => self.watch.starve(target, Resource::Data, spare),
            Fault::FileSize(target, bytes) => self.watch.starve(target, Resource::Fsize, bytes),
            Fault::FullDisk(pages_left) => self.disk.iter().for_each(|disk| disk.fill(pages_left)),
            Fault::ClientPauses(pause) => self.client.lapse(Lapse::Pause(pause)),
            Fault::ClientLeaves => self.client.lapse(Lapse::Leave),
            Fault::ClientFreezes => {
                self.client.lapse(Lapse::Freeze);
                sleep(LOOK_STEP * 10);
                self.watch.signal(Target::Agent, Signal::TERM);
            }
        }
    }

    fn await_the_rest(&mut self, patience: Duration) {
        let exited = Instant::now();
        while !self.left().is_empty() {
            assert!(exited.elapsed() < patience, "it ends: processes are left: {}", self.left());
            sleep(LOOK_STEP);
        }
    }

    /// A daemon can leave the family between two looks, so it is also sought by name.
    fn left(&mut self) -> String {
        let read = |pid: u32, file| fs::read_to_string(format!("/proc/{pid}/{file}")).unwrap_or_default();
        let describe = |pid| format!("\n{pid} {} in {}", read(pid, "cmdline").replace('\0', " "), read(pid, "wchan"));
        self.watch.look().into_iter().chain(self.rig.sleepers()).map(describe).collect()
    }
}
