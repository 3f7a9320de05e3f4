//! Rigs that know which guarantees their host can give.

use std::io::Write;
use std::ops::Deref;
use std::process::Command;
use std::sync::LazyLock;

use testkit::{Host, Rig, Run};

pub const BINARY: &str = env!("CARGO_BIN_EXE_windlass");
pub const WRITE: [&str; 2] = ["--sandbox", "workspace-write"];

/// Asked of another program, so that a fault of ours cannot turn tests off.
static HAS_NAMESPACES: LazyLock<bool> = LazyLock::new(|| {
    let probe = Command::new("unshare").args(["-rmpfn", "--mount-proc", "true"]).output();
    let works = probe.is_ok_and(|probe| probe.status.success());
    if !works {
        // Past the capture of output, so that it shows in a passing run.
        std::io::stderr().write_all(b"SKIPPED: there are no user namespaces here, so tier A is not tested\n").unwrap();
    }
    works
});

pub struct Machine {
    pub rig: Rig,
    pub has_namespaces: bool,
    /// Commands can open sockets, because their connections can be checked.
    pub has_broker: bool,
    pub landlock_cap: u8,
}

impl Deref for Machine {
    type Target = Rig;

    fn deref(&self) -> &Rig {
        &self.rig
    }
}

fn hosts() -> impl Iterator<Item = Host> {
    let all = [Host::Docker, Host::Native, Host::Ubuntu];
    all.into_iter().take(if *HAS_NAMESPACES { all.len() } else { 1 })
}

/// Each host that can have a sandbox, as an ordinary user and, where the tests run as root, as root.
pub fn every_host() -> impl Iterator<Item = Machine> {
    hosts().flat_map(|host| {
        let root = rustix::process::geteuid().is_root().then(|| Rig::new(BINARY));
        let rigs = root.into_iter().chain(std::iter::once_with(|| Rig::new(BINARY).unprivileged()));
        rigs.map(move |rig| Machine::new(host, rig, u8::MAX))
    })
}

/// Those, and each of them on older kernels, down to namespaces with no usable Landlock.
pub fn every_kernel() -> impl Iterator<Item = Machine> {
    let older = hosts().flat_map(|host| [1, 3, 6, 9].map(|cap| (host, cap)));
    let older = older.filter(|(host, cap)| *cap > 1 || *host == Host::Native);
    let machine = |(host, cap)| Machine::new(host, Rig::new(BINARY).unprivileged().landlock_abi(cap), cap);
    every_host().chain(older.map(machine))
}

/// For what is the same on every host.
pub fn best_host() -> Machine {
    Machine::new(if *HAS_NAMESPACES { Host::Native } else { Host::Docker }, Rig::new(BINARY), u8::MAX)
}

impl Machine {
    fn new(host: Host, rig: Rig, landlock_cap: u8) -> Self {
        Self { rig: rig.on(host), has_namespaces: host == Host::Native, has_broker: host != Host::Docker, landlock_cap }
    }

    pub fn env(self, name: &str, value: &str) -> Self {
        Self { rig: self.rig.env(name, value), ..self }
    }

    #[track_caller]
    pub fn confined_with(&self, flags: &[&str], script: &str) -> Run {
        self.run(&[&["sandbox"], flags, &["--", "bash", "-c", script]].concat())
    }

    #[track_caller]
    pub fn confined(&self, script: &str) -> Run {
        self.confined_with(&WRITE, script)
    }

    /// Each attempt fails in the sandbox, and then succeeds outside it.
    #[track_caller]
    pub fn refuses_with(&self, flags: &[&str], attempts: &[&str]) {
        let script = script_of(attempts);
        expect_all("refused", attempts, &self.confined_with(flags, &script));
        expect_all("allowed", attempts, &self.shell(&script));
    }

    #[track_caller]
    pub fn refuses(&self, attempts: &[&str]) {
        self.refuses_with(&WRITE, attempts);
    }

    #[track_caller]
    pub fn allows_with(&self, flags: &[&str], attempts: &[&str]) {
        expect_all("allowed", attempts, &self.confined_with(flags, &script_of(attempts)).exits(0));
    }

    #[track_caller]
    pub fn allows(&self, attempts: &[&str]) {
        self.allows_with(&WRITE, attempts);
    }

    /// Makes a permission profile the default, with these lines in its `filesystem` table.
    pub fn restrict(&self, filesystem: &str) {
        let profile = "default_permissions = 'p'\n[permissions.p]\nextends = ':workspace'";
        self.configure(&format!("{profile}\n[permissions.p.filesystem]\n{filesystem}"));
    }
}

fn script_of(attempts: &[impl AsRef<str>]) -> String {
    let line = |(index, attempt): (_, &_)| {
        format!("(\n{}\n) && echo '<{index} allowed>' || echo '<{index} refused>'\n", AsRef::<str>::as_ref(attempt))
    };
    attempts.iter().enumerate().map(line).collect()
}

#[track_caller]
fn expect_all(verdict: &str, attempts: &[&str], run: &Run) {
    for (index, attempt) in attempts.iter().enumerate() {
        assert!(run.out.contains(&format!("<{index} {verdict}>")), "not {verdict}: {attempt}\n{run}");
    }
}
