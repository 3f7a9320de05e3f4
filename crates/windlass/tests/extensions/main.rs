//! Skills, plugins, mentions and measurements, through the real binary.

#![allow(clippy::unwrap_used, reason = "a panic here is how a test fails")]

mod install;
mod marketplaces;
mod measurements;
mod mentions;
mod skills;

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use testkit::{Rig, Run, Value, json, say};

const BINARY: &str = env!("CARGO_BIN_EXE_windlass");

fn rig() -> Rig {
    Rig::new(BINARY)
}

fn skill(name: &str) -> String {
    format!("---\nname: {name}\ndescription: about-{name}\n---\nbody-{name}\n")
}

fn script(rig: &Rig, path: impl AsRef<Path>, lines: &str) -> PathBuf {
    let path = rig.write(path, format!("#!/bin/bash\n{lines}\n"));
    std::fs::set_permissions(&path, PermissionsExt::from_mode(0o755)).unwrap();
    path
}

/// Writes the marketplace `shop`, with the plugin `kit` and its skill `ship`. Returns the plugin's folder.
fn shop(rig: &Rig) -> PathBuf {
    offer(rig, json!({"source": "local", "path": "./kit"}));
    let kit = rig.root.join("shop/kit");
    manifest(rig, json!({}));
    rig.write(kit.join("skills/ship/SKILL.md"), skill("ship"));
    kit
}

fn offer(rig: &Rig, source: Value) {
    let marketplace = json!({"name": "shop", "plugins": [{"name": "kit", "source": source}]});
    rig.write(rig.root.join("shop/.agents/plugins/marketplace.json"), marketplace.to_string());
}

fn manifest(rig: &Rig, more: Value) {
    let mut manifest = json!({"name": "kit", "version": "1.0.0", "description": "about-kit"});
    manifest.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap());
    rig.write(rig.root.join("shop/kit/.codex-plugin/plugin.json"), manifest.to_string());
}

fn try_install(rig: &Rig) -> Run {
    rig.run(&["plugin", "marketplace", "add", "../shop"]).exits(0);
    rig.run(&["plugin", "add", "kit@shop", "--json"])
}

/// Returns the folder of the installed copy.
fn install(rig: &Rig) -> PathBuf {
    try_install(rig).exits(0).events()[0]["installedPath"].as_str().unwrap().into()
}

/// The request that a prompt leads to, and all that the run printed.
fn ask(rig: &Rig, prompt: &str) -> (String, String) {
    let run = rig.turn_with(&[prompt], [say("done")]).exits(0);
    (rig.model.latest().text().to_owned(), run.out + &run.err)
}
