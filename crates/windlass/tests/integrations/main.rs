//! windlass inside other systems: GitHub Actions, Harbor and Slurm.

#![allow(clippy::expect_used, clippy::unwrap_used, reason = "a panic here is how a test fails")]

mod action;
mod harbor;
mod slurm;
mod trajectory;

use std::path::{Path, PathBuf};

use testkit::{Rig, Value};

fn rig() -> Rig {
    Rig::new(env!("CARGO_BIN_EXE_windlass"))
}

fn in_project(path: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path);
    assert!(path.exists(), "{path:?} is missing. Run scripts/test");
    path
}

fn read_json(rig: &Rig, path: impl AsRef<Path>) -> Value {
    serde_json::from_str(&rig.read(path)).unwrap()
}
