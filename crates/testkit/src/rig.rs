//! One user's machine: a fresh home, a git workspace and a scripted model.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use rustix::process::{Signal, geteuid};
use tempfile::TempDir;
use toml::{Table, Value};

use crate::{Agent, Host, Model, Reply, Request, Run, Wire, processes};

pub const KEY_VARIABLE: &str = "SCRIPTED_API_KEY";
pub const API_KEY: &str = "sk-scripted-4f1c9a7e";
const LANDLOCK_CAP: &str = "WINDLASS_MAX_LANDLOCK_ABI";
/// Set it to run any suite with the executor behind a relay, as if on another machine.
const OVER_LINK: &str = "RIG_OVER_LINK";
const AGENT: &str = "RIG_AGENT";
const NOBODY: u32 = 65534;

/// `WINDLASS_BINARY` can name another, such as a release build.
pub fn binary_under_test(built: &str) -> OsString {
    std::env::var_os("WINDLASS_BINARY").unwrap_or(built.into())
}

pub struct Rig {
    pub model: Model,
    /// Holds the home and the workspace, and has room for what belongs in neither.
    pub root: PathBuf,
    pub home: PathBuf,
    /// The agent's own home, with its `config.toml`.
    pub state: PathBuf,
    pub workspace: PathBuf,
    pub binary: PathBuf,
    env: BTreeMap<String, OsString>,
    host: Host,
    user: Option<u32>,
    sleep: String,
    folder: TempDir,
}

/// Setting up.
impl Rig {
    pub fn new(binary: impl AsRef<Path>) -> Self {
        static RIGS: AtomicU32 = AtomicU32::new(0);
        // Not under /tmp, which sandboxes leave writable.
        let open = Permissions::from_mode(0o755);
        let folder = tempfile::Builder::new().prefix("rig-").permissions(open).tempdir_in("/var/tmp").unwrap();
        let root = folder.path().canonicalize().unwrap().join("machine");
        let (home, workspace) = (root.join("home"), root.join("workspace"));
        let rig = Self {
            model: Model::http(),
            state: home.join(".windlass"),
            binary: std::path::absolute(binary).unwrap(),
            env: BTreeMap::new(),
            host: Host::Native,
            user: None,
            sleep: format!("sleep 600.{:07}{}", std::process::id(), RIGS.fetch_add(1, Ordering::Relaxed)),
            root,
            home,
            workspace,
            folder,
        };
        rig.furnish()
    }

    fn furnish(self) -> Self {
        fs::create_dir_all(&self.workspace).unwrap();
        self.write(self.home.join(".gitconfig"), "[user]\nname = Tester\nemail = tester@example.com\n");
        self.write(self.state.join("config.toml"), "model = 'gpt-5.5'\nmodel_provider = 'scripted'\n");
        self.provider(&format!("name = 'scripted'\nbase_url = '{}'\nenv_key = '{KEY_VARIABLE}'", self.model.url));
        let (home, state) = (self.home.clone(), self.state.clone());
        let rig = self.wire(Wire::Responses).env("HOME", home).env("WINDLASS_HOME", state).env(KEY_VARIABLE, API_KEY);
        let rig = rig.env("PATH", "/usr/local/bin:/usr/bin:/bin").env("SHELL", "/bin/bash").env("LANG", "C.UTF-8");
        rig.git(&["init", "--quiet", "--initial-branch=main"]);
        if std::env::var_os(OVER_LINK).is_some() {
            let link = format!("exec bash -c 'echo Welcome; exec \"${AGENT}\" executor > >(exec cat)'");
            rig.configure(&format!("executor = {}", Value::from(link)));
        }
        rig
    }

    /// A rig for each host that can have a sandbox, as an ordinary user and, where the tests run as root, as root.
    pub fn on_every_host(binary: impl AsRef<Path>) -> impl Iterator<Item = Self> {
        [Host::Native, Host::Docker, Host::Ubuntu].into_iter().flat_map(move |host| {
            let rig = || Self::new(&binary).on(host);
            geteuid().is_root().then(rig).into_iter().chain([rig().unprivileged()])
        })
    }

    pub fn on(mut self, host: Host) -> Self {
        self.host = host;
        self
    }

    /// Makes a debug build act as on a kernel with no later Landlock than this.
    pub fn landlock_abi(self, abi: u8) -> Self {
        self.env(LANDLOCK_CAP, abi.to_string())
    }

    /// Runs programs as an ordinary user, even if the tests run as root. That user gets all of `root` at each start.
    pub fn unprivileged(mut self) -> Self {
        if geteuid().is_root() {
            let reachable = self.folder.path().join(self.binary.file_name().unwrap());
            if fs::hard_link(self.binary.canonicalize().unwrap(), &reachable).is_err() {
                // Were we to write it, a fork on another thread could hold it open, and it would not run.
                succeed(Command::new("cp").arg(&self.binary).arg(&reachable));
            }
            (self.binary, self.user) = (reachable, Some(NOBODY));
        }
        self
    }

    pub fn wire(self, wire: Wire) -> Self {
        self.provider(&format!("wire_api = '{}'", wire.name()));
        self
    }

    /// Replaces the model with one behind TLS, whose authority the agent trusts.
    pub fn https(mut self) -> Self {
        self.model = Model::https();
        self.provider(&format!("base_url = '{}'", self.model.url));
        let authority = self.model.authority().to_owned();
        self.env("SSL_CERT_FILE", authority)
    }

    pub fn env(mut self, name: &str, value: impl Into<OsString>) -> Self {
        self.env.insert(name.to_owned(), value.into());
        self
    }

    pub fn without_env(mut self, name: &str) -> Self {
        self.env.remove(name);
        self
    }

    /// Merges TOML into the agent's configuration.
    pub fn configure(&self, toml: &str) {
        let path = self.state.join("config.toml");
        let mut config = self.read(&path).parse().unwrap();
        merge(&mut config, toml.parse().unwrap());
        self.write(path, config.to_string());
    }

    /// Merges TOML into the scripted provider's table.
    pub fn provider(&self, toml: &str) {
        self.configure(&format!("[model_providers.scripted]\n{toml}"));
    }
}

/// Files and processes. A relative path starts at the workspace.
impl Rig {
    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.workspace.join(path)
    }

    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub fn read(&self, path: impl AsRef<Path>) -> String {
        let path = self.path(path);
        fs::read_to_string(&path).unwrap_or_else(|error| panic!("cannot read {path:?}: {error}"))
    }

    pub fn git(&self, args: &[&str]) -> String {
        succeed(self.program("git").args(args))
    }

    /// A command that sleeps for ten minutes, and that no other rig has.
    pub fn sleep(&self) -> &str {
        &self.sleep
    }

    /// The processes that are running [`Self::sleep`].
    pub fn sleepers(&self) -> Vec<u32> {
        processes::running(&self.sleep)
    }
}

/// Running.
impl Rig {
    /// Any program, as this rig's user on its host: in the workspace, with no stdin, and with piped output.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.env).env(AGENT, &self.binary).current_dir(&self.workspace);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        if let Some(user) = self.user {
            succeed(Command::new("chown").args(["-hR", &format!("{user}:{user}")]).arg(&self.root));
            command.uid(user).gid(user);
        }
        self.host.receive(&mut command);
        command
    }

    /// The agent's command, to be adjusted and given to [`Self::spawn`].
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(&self.binary);
        command.args(args);
        command
    }

    pub fn spawn(&self, command: &mut Command) -> Agent {
        Agent::spawn(command, self.model.faults())
    }

    pub fn start(&self, args: &[&str]) -> Agent {
        self.spawn(&mut self.command(args))
    }

    #[track_caller]
    pub fn run(&self, args: &[&str]) -> Run {
        self.start(args).finish()
    }

    #[track_caller]
    pub fn run_with_stdin(&self, args: &[&str], stdin: impl Into<Vec<u8>>) -> Run {
        let mut agent = self.spawn(self.command(args).stdin(Stdio::piped()));
        agent.feed(stdin);
        agent.finish()
    }

    /// Runs a line of bash with no agent: a fixture's set-up, or the control for a refusal.
    #[track_caller]
    pub fn shell(&self, line: &str) -> Run {
        self.spawn(self.program("bash").args(["-c", line])).finish()
    }

    /// Starts `exec --json --sandbox workspace-write ARGS`, to which the model plays these replies.
    pub fn begin_with(&self, args: &[&str], replies: impl IntoIterator<Item = Reply>) -> Agent {
        self.model.play(replies);
        self.start(&[&["exec", "--json", "--sandbox", "workspace-write"], args].concat())
    }

    pub fn begin(&self, replies: impl IntoIterator<Item = Reply>) -> Agent {
        self.begin_with(&["go"], replies)
    }

    #[track_caller]
    pub fn turn_with(&self, args: &[&str], replies: impl IntoIterator<Item = Reply>) -> Run {
        self.begin_with(args, replies).finish()
    }

    #[track_caller]
    pub fn turn(&self, replies: impl IntoIterator<Item = Reply>) -> Run {
        self.begin(replies).finish()
    }

    /// The tool results that the model saw in its latest request.
    #[track_caller]
    pub fn results(&self) -> Vec<String> {
        self.model.latest().results()
    }

    pub fn requests(&self) -> Vec<Arc<Request>> {
        self.model.requests()
    }
}

impl Drop for Rig {
    #[allow(clippy::print_stderr, reason = "a test that loops over rigs has to say which one failed")]
    fn drop(&mut self) {
        self.sleepers().into_iter().for_each(|pid| processes::signal(pid, Signal::KILL));
        if fs::remove_dir_all(&self.root).is_err() {
            // Some tests leave folders that their own user cannot enter.
            let _ = Command::new("chmod").args(["-fR", "u+rwx"]).arg(&self.root).status();
        }
        if std::thread::panicking() {
            let user = self.user.unwrap_or(geteuid().as_raw());
            eprintln!("rig: host {:?}, uid {user}, Landlock cap {:?}", self.host, self.env.get(LANDLOCK_CAP));
        }
    }
}

fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn merge(base: &mut Table, more: Table) {
    for (key, value) in more {
        match (base.get_mut(&key), value) {
            (Some(Value::Table(base)), Value::Table(more)) => merge(base, more),
            (_, value) => drop(base.insert(key, value)),
        }
    }
}
