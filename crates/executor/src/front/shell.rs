//! The user's shell, and the variables that it sets at login. They are kept in memory only.

use std::cell::Cell;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::AsyncReadExt;
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::Front;
use crate::login;
use crate::variables::Variables;
use crate::wire::Report;

const LOGIN_TIMEOUT: Duration = Duration::from_secs(5);
const OUTPUT_LIMIT: u64 = 4 << 20;

fn of_user() -> Option<PathBuf> {
    let from_passwd = || {
        let (users, id) =
            (std::fs::read_to_string("/etc/passwd").ok()?, rustix::process::geteuid().as_raw().to_string());
        users.lines().find(|line| line.split(':').nth(2) == Some(&id))?.rsplit(':').next().map(PathBuf::from)
    };
    let is_usable = |shell: &PathBuf| shell.is_file() && !shell.ends_with("nologin") && !shell.ends_with("false");
    std::env::var_os("SHELL").map(PathBuf::from).filter(is_usable).or_else(|| from_passwd().filter(is_usable))
}

/// Models write for bash, so a shell with another language is passed over.
pub(super) fn for_commands() -> PathBuf {
    let users = of_user().filter(|shell| shell.ends_with("bash") || shell.ends_with("zsh"));
    users.or_else(|| Some(PathBuf::from("/bin/bash")).filter(|bash| bash.is_file())).unwrap_or("/bin/sh".into())
}

/// The executor's part in sharing one login shell with others.
#[derive(Default)]
pub(super) struct Login {
    pub(super) is_shared: Cell<bool>,
    waiting: Cell<Option<oneshot::Sender<Option<login::Outcome>>>>,
}

impl Login {
    pub(super) fn answer(&self, known: Option<login::Outcome>) {
        if let Some(waiting) = self.waiting.take() {
            let _ = waiting.send(known);
        }
    }
}

/// Adds what the login shell sets. What we were started with wins, for it may hold a virtual environment.
pub(super) async fn add_login_variables(variables: &mut Variables, front: &Front) -> Result<()> {
    for (name, value) in find_login(front).await.map_err(anyhow::Error::msg)? {
        let merged =
            variables.get(&name).map(|ours| if name == "PATH" { merge_paths(ours, &value) } else { ours.clone() });
        variables.insert(name, merged.unwrap_or(value));
    }
    Ok(())
}

async fn find_login(front: &Front) -> login::Outcome {
    let is_shared = front.login.is_shared.get();
    if is_shared {
        let (waiting, answer) = oneshot::channel();
        front.login.waiting.set(Some(waiting));
        front.report(Report::LoginWanted);
        if let Ok(Ok(Some(known))) = timeout(LOGIN_TIMEOUT + Duration::from_secs(1), answer).await {
            return known;
        }
    }
    let (shell, home) = (of_user().unwrap_or_else(for_commands), &front.workspace.policy.user_home);
    let found = timeout(LOGIN_TIMEOUT, run_login(&shell, home)).await.context("it took more than 5 s").flatten();
    let found = found.map_err(|why| format!("the login shell {} failed: {why:#}", shell.display()));
    if is_shared {
        front.report(Report::Login(found.clone()));
    }
    found
}

/// Asks a login shell that is given up on to end, so that the profile can release its locks.
struct Group(Option<Pid>);

impl Drop for Group {
    fn drop(&mut self) {
        if let Some(group) = self.0 {
            let _ = kill_process_group(group, Signal::TERM);
        }
    }
}

async fn run_login(shell: &Path, home: &Path) -> Result<Variables> {
    let marker = format!("{:032x}", fastrand::u128(..));
    let mut command = tokio::process::Command::new(shell);
    command.args(["-l", "-c", &format!("printf {marker}; env -0; printf {marker}")]).process_group(0);
    // At home, so that no file of the workspace is sourced.
    command.current_dir(if home.is_dir() { home } else { Path::new("/") });
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let mut group = Group(child.id().and_then(|id| Pid::from_raw(id as i32)));
    let mut output = child.stdout.take().context("it has no output")?.take(OUTPUT_LIMIT);
    let mut bytes = Vec::new();
    // Not to the end: a daemon that the profile starts may keep the pipe open.
    while output.read_buf(&mut bytes).await? > 0 {
        if let [start, end] = memchr::memmem::find_iter(&bytes, &marker).collect::<Vec<_>>()[..] {
            group.0 = None;
            let entries = bytes[start + marker.len()..end].split(|byte| *byte == 0);
            let split = |entry: &[u8]| {
                let (name, value) = entry.split_at(memchr::memchr(b'=', entry)?);
                Some((OsStr::from_bytes(name).into(), OsStr::from_bytes(&value[1..]).into()))
            };
            return Ok(entries.filter_map(split).collect());
        }
    }
    bail!("it ended without printing its variables")
}

/// The login's new folders go after those that the caller put first, and before the system's.
fn merge_paths(ours: &OsStr, login: &OsStr) -> OsString {
    let mut merged: Vec<_> = std::env::split_paths(ours).collect();
    let new: Vec<_> = std::env::split_paths(login).filter(|folder| !merged.contains(folder)).collect();
    let is_system = |folder: &PathBuf| ["/usr", "/bin", "/sbin"].iter().any(|system| folder.starts_with(system));
    let first_system = merged.iter().position(is_system).unwrap_or(merged.len());
    merged.splice(first_system..first_system, new);
    std::env::join_paths(merged).unwrap_or_else(|_| ours.into())
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_active_environment_stays_first() {
        let merged = super::merge_paths("/w/venv/bin:/usr/bin".as_ref(), "/h/.pyenv:/usr/bin:/h/bin".as_ref());
        assert_eq!(merged, "/w/venv/bin:/h/.pyenv:/h/bin:/usr/bin");
    }
}
