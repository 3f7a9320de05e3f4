//! OpenAI's own SDK packages, which `scripts/test` installs under `target/`.

use std::ffi::OsStr;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use testkit::{Rig, Run, call, http_error, json, patch, say, sh, stream, then, write_stdin};

use crate::{FOR_EVER, rig};

const PYTHON: &str = "target/python-sdk/bin/python";

fn in_project(path: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path);
    assert!(path.exists(), "{path:?} is missing. Run scripts/test");
    path
}

fn run(rig: &Rig, interpreter: impl AsRef<OsStr>, script: &Path, argument: impl AsRef<OsStr>) -> Run {
    let path = std::env::join_paths(
        [rig.binary.parent().unwrap().into()].into_iter().chain(std::env::split_paths("/usr/local/bin:/usr/bin:/bin")),
    );
    rig.spawn(rig.program(interpreter).arg(script).arg(argument).env("PATH", path.unwrap())).finish().exits(0)
}

fn check_example(rig: &Rig, interpreter: impl AsRef<OsStr>, script: &Path) {
    rig.model.play([sh("echo hi"), patch(&["*** Add File: f", "+x"]), say("I added f."), say("One line.")]);
    let run = run(rig, interpreter, script, "Add a file");
    assert!(run.out.contains("echo hi") && run.out.ends_with("I added f.\nOne line.\n"), "{run}");
    assert_eq!((rig.read("f").as_str(), rig.results().len()), ("x\n", 2));
}

#[test]
fn the_python_example_works() {
    check_example(&rig(), in_project(PYTHON), &in_project("examples/sdk/python/example.py"));
}

#[test]
fn the_typescript_example_works() {
    let rig = rig();
    symlink(in_project("target/node-sdk/node_modules"), rig.root.join("node_modules")).unwrap();
    let script = rig.write(rig.root.join("example.mjs"), rig.read(in_project("examples/sdk/typescript/example.mjs")));
    check_example(&rig, "node", &script);
}

#[test]
fn all_that_is_sent_fits_the_python_sdks_types_and_our_schemas() {
    let rig = rig();
    rig.run(&["app-server", "generate-json-schema", "--experimental", "--out", "../schemas"]).exits(0);
    rig.configure("unknown_key = 1");
    let escalated = sh("true").arg("sandbox_permissions", "require_escalated").arg("justification", "needed");
    let edit = |name: &str| patch(&[&format!("*** Add File: {name}"), "+x"]);
    let outside = edit(&rig.home.join("outside").to_string_lossy());
    let tour = [
        call("update_plan", json!({"plan": [{"step": "s", "status": "pending"}]})).reasoning("hm", "seal"),
        say("broken off").cut(),
        edit("f"),
        patch(&["*** Update File: f", "*** Move to: g", "@@", "-x", "+y"]),
        sh("read line; echo $line").arg("tty", true),
        write_stdin("typed\n"),
        escalated.clone(),
        say(r#"{"outcome": "allow"}"#),
        outside.clone(),
        say(r#"{"outcome": "deny"}"#),
        stream(["tou", "red"]),
    ];
    let question = json!({"id": "q", "header": "h", "question": "?", "options": [{"label": "a"}]});
    let asking =
        [escalated, outside, call("lookup", "{}"), call("request_user_input", json!({"questions": [question]}))];
    let ends = [say("asked"), http_error(400, "bad", "no"), sh(rig.sleep()).arg("yield_time_ms", FOR_EVER)];
    let rest = then(|request| say(if request.body()["text"]["format"].is_null() { "done" } else { "{}" }));
    rig.model.play(tour.into_iter().chain(asking).chain(ends).chain([rest]));
    let schemas = std::env::var_os("CODEX_SCHEMAS").unwrap_or("../schemas".into());
    let run = run(&rig, in_project(PYTHON), &in_project("crates/windlass/tests/server/conformance.py"), schemas);
    assert_eq!(run.out, "conforms\n");
}
