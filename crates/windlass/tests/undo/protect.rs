//! `--protect`, where the kernel keeps a path and where it cannot.

use testkit::{Host, Reply, Rig, Run, json, patch, say, sh};

use crate::{assert_has, commit, rig};

const FULL: [&str; 2] = ["--sandbox", "danger-full-access"];

fn protecting(rig: &Rig, arguments: &[&str], replies: impl IntoIterator<Item = Reply>) -> Run {
    commit(rig, "mkdir tests; echo 1 > tests/check");
    rig.turn_with(&[arguments, &["--protect", "tests", "go"]].concat(), replies)
}

#[track_caller]
fn assert_fails_for(run: Run, path: &str) {
    let last = run.exits(1).events().pop().unwrap();
    assert_eq!(last["type"], "turn.failed");
    assert_has(last["error"]["message"].as_str().unwrap(), path);
}

#[test]
fn with_namespaces_the_write_is_refused() {
    let rig = rig();
    protecting(&rig, &[], [sh("echo 2 > tests/check"), say("done")]).exits(0);
    assert_eq!(rig.read("tests/check"), "1\n");
}

#[test]
fn with_landlock_alone_a_change_fails_the_turn() {
    let rig = rig().on(Host::Docker);
    assert_fails_for(protecting(&rig, &[], [sh("echo 2 > tests/check"), say("done")]), "tests/check");
}

#[test]
fn with_full_access_any_change_fails_the_turn_and_can_be_undone() {
    for (change, path) in [
        (sh("echo 2 > tests/check"), "tests/check"),
        (sh("touch tests/new"), "tests/new"),
        (sh("chmod +x tests/check"), "tests/check"),
        (sh("mv tests elsewhere"), "tests"),
        (patch(&["*** Delete File: tests/check"]), "tests/check"),
    ] {
        let rig = rig();
        assert_fails_for(protecting(&rig, &FULL, [change, say("done")]), path);
        rig.run(&["undo"]).exits(0);
        assert_eq!(rig.git(&["status", "--short"]), "");
    }
}

#[test]
fn reading_it_and_changing_the_rest_is_fine() {
    protecting(&rig(), &FULL, [sh("cat tests/check > copy; touch tests/check"), say("done")]).exits(0);
}

#[test]
fn an_approved_escalation_does_not_lift_it() {
    let escalated =
        sh("echo 2 > tests/check").arg("sandbox_permissions", "require_escalated").arg("justification", "x");
    let verdict = say(json!({"outcome": "allow", "rationale": "so be it"}).to_string());
    assert_fails_for(protecting(&rig(), &["--approve-for-me"], [escalated, verdict, say("done")]), "tests/check");
}

#[test]
fn changed_tests_are_not_used_to_verify() {
    let rig = rig();
    let arguments = [&FULL[..], &["--verify", "touch verified"]].concat();
    assert_fails_for(protecting(&rig, &arguments, [sh("echo 2 > tests/check"), say("done")]), "tests/check");
    assert!(!rig.path("verified").exists());
}

#[test]
fn a_retry_does_not_accept_what_an_earlier_try_changed() {
    let rig = rig();
    let retry = [&FULL[..], &["--thread-id", "01900000-0000-7000-8000-000000000001"]].concat();
    assert_fails_for(protecting(&rig, &retry, [sh("echo 2 > tests/check"), say("done")]), "tests/check");
    let again = || rig.turn_with(&[&retry[..], &["--protect", "tests", "go"]].concat(), [say("done")]);
    assert_fails_for(again(), "since this task began");
    rig.write("tests/check", "1\n");
    again().exits(0);
}

#[test]
fn a_mistyped_path_is_pointed_out_and_a_refusal_names_the_flag() {
    let rig = rig();
    rig.write("tests/a", "1");
    let edit = testkit::patch(&["*** Update File: tests/a", "-1", "+2"]);
    let run = rig.turn_with(&["--protect", "tets", "--protect", "tests", "go"], [edit, say("done")]).exits(0);
    assert_eq!(run.out.matches("is protected, but does not exist").count(), 1, "{run}");
    assert!(run.out.contains("tets is protected") && run.err.contains("no --protect"), "{run}");
}
