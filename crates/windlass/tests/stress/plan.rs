//! All that a seed decides. Only the scheduling of processes differs from one replay to the next.

use std::time::Duration;

use fastrand::Rng;
use testkit::{Signal, Wire};

#[derive(Debug)]
pub struct Plan {
    pub seed: u64,
    pub wire: Wire,
    pub front: Front,
    pub confinement: Confinement,
    /// One reply each. The answer follows them.
    pub steps: Vec<(Action, Delivery)>,
    pub faults: Vec<(Moment, Fault)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Front {
    Plain,
    Json,
    Events,
    Server,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Confinement {
    Namespaces,
    Landlock,
    Nothing,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Command,
    Terminal,
    Daemon,
    Flood,
    Patch,
    PatchInCommand,
    Tool,
    CrashingTool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Delivery {
    Whole,
    Slow,
    Shredded,
    Noisy,
    Cut,
    Truncated,
    Garbled,
    Silent,
    TooLong,
    Overloaded,
    Overflow,
}

/// A while after the model has had so many requests.
#[derive(Clone, Copy, Debug)]
pub struct Moment {
    pub requests: usize,
    pub delay: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    Signal(Target, Signal),
    /// The target may open this many more.
    Descriptors(Target, u64),
    /// The target may take this many more bytes.
    Memory(Target, u64),
    FileSize(Target, u64),
    /// This many pages stay free.
    FullDisk(u64),
    ClientPauses(Duration),
    /// It reads no more, and then sends SIGTERM.
    ClientFreezes,
    ClientLeaves,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Target {
    Agent,
    Executor,
    McpServer,
    AnyDescendant,
}

impl Plan {
    pub fn new(seed: u64) -> Self {
        let random = &mut Rng::with_seed(seed);
        let front = pick(random, &[(1, Front::Plain), (2, Front::Json), (3, Front::Events), (4, Front::Server)]);
        let has_tools = random.u8(..8) == 0;
        let steps: Vec<_> = (0..random.usize(1..=4)).map(|_| (action(random, has_tools), delivery(random))).collect();
        let count = pick(random, &[(2, 0), (5, 1), (2, 2), (1, 3)]);
        let faults = (0..count).map(|_| (moment(random, steps.len()), fault(random, has_tools))).collect();
        let confinement =
            pick(random, &[(4, Confinement::Namespaces), (1, Confinement::Landlock), (1, Confinement::Nothing)]);
        let mut plan = Self { seed, wire: random.choice(Wire::ALL).unwrap(), front, confinement, steps, faults };
        // A host without namespaces cannot mount the small disk.
        if plan.confinement == Confinement::Landlock && plan.has(|fault| matches!(fault, Fault::FullDisk(_))) {
            plan.confinement = Confinement::Namespaces;
        }
        plan
    }

    pub fn has(&self, is_such: impl Fn(Fault) -> bool) -> bool {
        self.faults.iter().any(|(_, fault)| is_such(*fault))
    }

    /// Nothing happens that would excuse a failure.
    pub fn must_succeed(&self) -> bool {
        use Delivery::{Cut, Garbled, Overflow, Overloaded, Silent, Truncated};
        let count = |such: &[Delivery]| self.steps.iter().filter(|(_, delivery)| such.contains(delivery)).count();
        count(&[Cut, Truncated, Garbled, Overloaded]) <= crate::script::RETRIES
            && count(&[Silent, Overflow]) == 0
            && !self.has(|fault| !matches!(fault, Fault::ClientPauses(_) | Fault::Signal(Target::McpServer, _)))
    }
}

fn pick<T: Copy>(random: &mut Rng, weighted: &[(usize, T)]) -> T {
    let tickets: Vec<_> = weighted.iter().flat_map(|&(weight, it)| std::iter::repeat_n(it, weight)).collect();
    random.choice(tickets).unwrap()
}

fn action(random: &mut Rng, has_tools: bool) -> Action {
    use Action::*;
    let tools = if has_tools { 20 } else { 0 };
    let commands = [(12, Command), (4, Terminal), (6, Daemon), (1, Flood)];
    pick(random, &[&commands[..], &[(12, Patch), (3, PatchInCommand), (tools, Tool), (tools, CrashingTool)]].concat())
}

fn delivery(random: &mut Rng) -> Delivery {
    use Delivery::*;
    let harmless = [(26, Whole), (3, Slow), (2, Shredded), (2, Noisy)];
    let harmful = [(2, Cut), (2, Truncated), (2, Garbled), (1, Silent), (1, TooLong), (1, Overloaded), (1, Overflow)];
    pick(random, &[&harmless[..], &harmful].concat())
}

fn moment(random: &mut Rng, steps: usize) -> Moment {
    // From microseconds to 65 ms, so that a fast build and a slow one are both hit anywhere.
    let longest = 1 << random.u8(8..=16);
    Moment { requests: random.usize(..=steps + 1), delay: Duration::from_micros(random.u64(..longest)) }
}

fn fault(random: &mut Rng, has_tools: bool) -> Fault {
    use Target::*;
    let starved = pick(random, &[(3, Agent), (2, Executor), (1, AnyDescendant)]);
    let faults = [
        (6, Fault::Signal(Agent, Signal::INT)),
        (6, Fault::Signal(Agent, Signal::TERM)),
        (6, Fault::Signal(Agent, Signal::KILL)),
        (1, Fault::Signal(Agent, Signal::HUP)),
        (6, Fault::Signal(Executor, Signal::KILL)),
        (2, Fault::Signal(Executor, Signal::TERM)),
        (6, Fault::Signal(AnyDescendant, Signal::KILL)),
        (if has_tools { 30 } else { 0 }, Fault::Signal(McpServer, Signal::KILL)),
        (10, Fault::Descriptors(starved, random.u64(..12))),
        (8, Fault::Memory(starved, random.u64(..6 << 20))),
        (4, Fault::FileSize(starved, random.u64(..32 << 10))),
        (10, Fault::FullDisk(random.u64(..6))),
        (6, Fault::ClientPauses(Duration::from_millis(random.u64(..300)))),
        (1, Fault::ClientFreezes),
        (3, Fault::ClientLeaves),
    ];
    pick(random, &faults)
}
