//! Each trial has namespaces of its own. Nothing in it reaches a network, and nothing outlives it.

use std::io::stdout;
use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs, process};

use anyhow::{Context, Result, ensure};
use testkit::family;

use crate::figure::Readings;
use crate::trial::Trial;

const INIT: u32 = 1;

pub fn check() -> Result<()> {
    let remedy = "cannot make a network namespace. Install util-linux and iproute2, and run this as root";
    output(isolated().arg("true")).map(drop).context(remedy)
}

pub fn run(trial: &Trial) -> Result<Readings> {
    let mut command = isolated();
    command.arg(env::current_exe()?).args(["trial", &trial.work]).arg(&trial.binary).arg(trial.scale.to_string());
    command.args(trial.is_peer.then_some("--is-peer"));
    let printed = output(&mut command).with_context(|| format!("{} at {}×", trial.binary.display(), trial.scale))?;
    Ok(serde_json::from_str(&printed)?)
}

/// The other end of [`run`].
pub fn run_inside(trial: &Trial) -> Result<()> {
    let routes = |table| fs::read_to_string(format!("/proc/net/{table}")).unwrap_or_default();
    let is_offline = routes("route").lines().count() <= 1 && routes("ipv6_route").lines().all(|it| it.ends_with(" lo"));
    ensure!(is_offline, "a trial runs only where there is no network. Use scripts/bench");
    Ok(serde_json::to_writer(stdout(), &trial.run())?)
}

pub fn version(binary: &Path) -> Result<String> {
    let rig = testkit::Rig::new(binary);
    let mut command = isolated();
    command.arg(binary).arg("--version").env("HOME", &rig.home).env("CODEX_HOME", &rig.state);
    Ok(output(&mut command)?.trim().into())
}

/// Every process that the trial has started, with the daemons that those left behind.
pub fn processes() -> Vec<u32> {
    family(INIT).into_iter().filter(|&pid| pid != INIT && pid != process::id()).collect()
}

fn isolated() -> Command {
    let mut command = Command::new("unshare");
    if !rustix::process::geteuid().is_root() {
        command.args(["--map-current-user", "--keep-caps"]);
    }
    command.args(["--net", "--pid", "--mount-proc", "--kill-child"]);
    // The shell stays, as the init that reaps orphans.
    let script = r#"PATH=$PATH:/usr/sbin:/sbin ip link set lo up && setpriv --inh-caps=-all "$@"; exit"#;
    command.args(["bash", "-c", script, "-"]);
    command
}

fn output(command: &mut Command) -> Result<String> {
    let output = command.stderr(Stdio::inherit()).output().context("cannot run unshare")?;
    ensure!(output.status.success(), "{}", output.status);
    Ok(String::from_utf8(output.stdout)?)
}
