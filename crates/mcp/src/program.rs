//! A server that is a program of this machine. It runs under a keeper, which ends it and all that it started.

use std::process::Stdio;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use protocol::McpProgram;
use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStderr, ChildStdin, Command};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use crate::Surroundings;
use crate::gauged::Gauged;

/// The first argument that makes this binary [`crate::keep`] the command line that follows.
pub const KEEPER_ROLE: &str = "mcp-keeper";

const BASIC_VARIABLES: [&str; 10] =
    ["HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "TZ", "USER"];
const STDERR_KEPT: usize = 2 << 10;
/// A keeper needs less than this to end its tree.
pub(crate) const EXIT_DEADLINE: Duration = Duration::from_millis(1500);

/// Closing the program's stdin ends it. So does dropping this, in case a write to stdin is stuck.
pub(crate) struct Process {
    remains: watch::Receiver<Remains>,
    /// Why we stopped reading its output, if we did.
    refusal: Arc<OnceLock<&'static str>>,
}

#[derive(Default)]
struct Remains {
    stderr: Vec<u8>,
    exit_code: Option<i32>,
}

pub(crate) fn start(
    program: &McpProgram,
    surroundings: &Surroundings,
) -> Result<(Process, (Gauged, ChildStdin)), String> {
    let passed = BASIC_VARIABLES.into_iter().chain(program.env_vars.iter().map(String::as_str));
    let mut command = Command::from(sandbox::own_program());
    command.arg(KEEPER_ROLE).arg(&program.command).args(&program.args);
    command.env_clear().envs(passed.filter_map(|name| surroundings.environment.get_key_value(name))).envs(&program.env);
    if let Some(cwd) = &program.cwd {
        if !cwd.is_dir() {
            return Err(format!("its `cwd`, {}, is not a folder", cwd.display()));
        }
        command.current_dir(cwd);
    }
    let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = child.map_err(|error| format!("cannot run {}: {error}", program.command))?;
    let (Some(stdin), Some(stdout), Some(stderr)) = (child.stdin.take(), child.stdout.take(), child.stderr.take())
    else {
        return Err(format!("cannot connect to {}", program.command));
    };
    let (remains, process) = watch::channel(Remains::default());
    tokio::spawn(tend(child, stderr, remains, surroundings.clone()));
    let stdout = Gauged::new(stdout);
    Ok((Process { remains: process, refusal: stdout.refusal.clone() }, (stdout, stdin)))
}

async fn tend(mut keeper: Child, mut stderr: ChildStderr, remains: watch::Sender<Remains>, around: Surroundings) {
    let keep = |bytes: Vec<u8>| {
        remains.send_modify(|Remains { stderr, .. }| {
            stderr.extend(bytes);
            stderr.drain(..stderr.len().saturating_sub(STDERR_KEPT));
        });
    };
    let listen = async {
        // Masked before it is cut, or half a secret would get through.
        let (mut masked, mut buffer) = (around.secrets.stream(), vec![0; 8 << 10]);
        while let Ok(count @ 1..) = stderr.read(&mut buffer).await {
            keep(masked.push(0, buffer[..count].to_vec()).1);
        }
        keep(masked.finish());
    };
    tokio::select! {
        () = listen => {}
        () = async { remains.closed().await; sleep(EXIT_DEADLINE).await } => {}
    }
    drop(stderr);
    let exit_code = keeper.wait().await.ok().and_then(|status| status.code());
    remains.send_modify(|remains| remains.exit_code = exit_code);
}

impl Process {
    /// Why the link to it has broken.
    pub(crate) async fn cause_of_death(&self) -> String {
        if let Some(why) = self.refusal.get() {
            return format!("it was stopped for a message in which {why}");
        }
        let mut remains = self.remains.clone();
        let exit = timeout(EXIT_DEADLINE, remains.wait_for(|remains| remains.exit_code.is_some())).await;
        match exit.ok().and_then(|remains| remains.ok()?.exit_code) {
            Some(code) => format!("it exited with code {code}"),
            None => "it closed its output".into(),
        }
    }

    /// `problem`, and what the program last said on stderr.
    pub(crate) fn with_stderr(&self, problem: String) -> String {
        match text::render(&String::from_utf8_lossy(&self.remains.borrow().stderr)).trim() {
            "" => problem,
            stderr => format!("{problem}. Its stderr ends with:\n{stderr}"),
        }
    }
}
