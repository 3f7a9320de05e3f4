//! A small disk that can really fill up. It lies over the rig's machine, in a mount namespace of its own.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::process::Stdio;

use testkit::{Agent, Rig, until};

const PAGE: u64 = 4096;
/// Its working directory stays on the real disk, below the mount.
const HOLDER: &str = r#"set -e; cd "$1"; mount -t tmpfs -o size=4m disk "$1"; cp -a . "$1"; echo ready; cat
    rm -f "$1/ballast"; find . -mindepth 1 -delete; cp -a "$1/." ."#;

pub struct Disk {
    holder: Agent,
    ballast: PathBuf,
    /// Put before a command, it runs that on this disk.
    pub entrance: Vec<String>,
}

impl Disk {
    pub fn mount(rig: &Rig) -> Self {
        let mut command = rig.program("unshare");
        command.args(["--map-current-user", "--keep-caps", "--mount", "sh", "-c", HOLDER, "-"]).arg(&rig.root);
        let mut holder = rig.spawn(command.stdin(Stdio::piped()));
        until("the disk is mounted", || !holder.out().is_empty() || !holder.is_running());
        assert!(holder.is_running(), "cannot mount a disk: {}", holder.finish());
        let pid = holder.pid();
        let inside = |path: PathBuf| format!("/proc/{pid}/root{}", path.display());
        let (target, folder) = (format!("--target={pid}"), format!("--wd={}", inside(rig.workspace.clone())));
        let entrance = ["nsenter", &target, "--user", "--mount", "--preserve-credentials", &folder].map(String::from);
        Self { holder, ballast: inside(rig.root.join("ballast")).into(), entrance: entrance.into() }
    }

    pub fn fill(&self, pages_left: u64) {
        let Ok(mut ballast) = File::options().create(true).append(true).open(&self.ballast) else { return };
        while ballast.write_all(&[0; 64 << 10]).is_ok() {}
        ballast.set_len(ballast.metadata().unwrap().len().saturating_sub(pages_left * PAGE)).unwrap();
    }

    /// Moves what it holds to the real disk, where there is room again.
    pub fn unmount(mut self) {
        drop(self.holder.child.stdin.take());
        self.holder.finish().exits(0);
    }
}
