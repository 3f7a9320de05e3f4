//! When undo does nothing, or only a part.

use testkit::{Gate, Reply, Rig, Signal, patch, say, sh, until};

use crate::{assert_has, commit, rig, succeeded, tree, work};

#[track_caller]
fn assert_refused(rig: &Rig, arguments: &[&str], reason: &str) {
    let before = tree(rig);
    let run = rig.run(arguments).exits(1);
    assert_has(&run.err, reason);
    assert_eq!((run.out, tree(rig)), (String::new(), before));
}

fn add(name: &str) -> Reply {
    patch(&[&format!("*** Add File: {name}"), "+x"])
}

#[test]
fn a_file_that_has_changed_since_stops_it_all() {
    let rig = rig();
    commit(&rig, "echo 1 > first; echo 1 > second");
    work(&rig, "echo 2 > first; echo 2 > second");
    rig.write("second", "3\n");
    assert_refused(&rig, &["undo"], "second");
    assert_refused(&rig, &["undo", "--dry-run"], "second");
    assert_eq!(rig.run(&["undo", "first"]).exits(0).out, "changed first\n");
}

#[test]
fn a_link_in_the_place_of_a_folder_is_not_followed() {
    let rig = rig();
    commit(&rig, "mkdir folder other; echo 1 > folder/file");
    work(&rig, "rm folder/file");
    rig.shell("rmdir folder; ln -s other folder").exits(0);
    assert_refused(&rig, &["undo"], "folder");
}

#[test]
fn a_moved_head_stops_it() {
    let rig = rig();
    commit(&rig, "echo 1 > file");
    work(&rig, "echo 2 > file");
    commit(&rig, "true");
    assert_refused(&rig, &["undo"], "HEAD has moved");
    rig.git(&["reset", "--soft", "HEAD^"]);
    rig.run(&["undo"]).exits(0);
    assert_eq!(rig.read("file"), "1\n");
}

#[test]
fn a_running_turn_stops_it() {
    let (rig, gate) = (rig(), Gate::default());
    let thread = work(&rig, "touch made");
    let other = rig.begin([say("done").after(&gate)]);
    until("the other turn has asked", || !rig.requests().is_empty());
    // Its executor announces it beside the request, not before.
    until("the other turn is known", || rig.run(&["undo", "--dry-run", &thread]).code == 1);
    assert_refused(&rig, &["undo", &thread], "a turn is running");
    assert_refused(&rig, &["undo"], "a turn is running");
    gate.open();
    other.finish().exits(0);
    rig.run(&["undo", &thread]).exits(0);
}

#[test]
fn after_a_kill_only_patches_are_reverted() {
    let rig = rig();
    let agent = rig.begin([add("patched"), sh(format!("touch made; {}", rig.sleep()))]);
    until("the command runs", || !rig.sleepers().is_empty());
    let family = testkit::family(agent.pid());
    agent.signal(Signal::KILL);
    agent.finish();
    until("all of it has gone", || !family.iter().any(|pid| testkit::is_alive(*pid)));
    let run = rig.run(&["undo"]).exits(1);
    assert_eq!(run.out, "removed patched\nleft    made\n");
    assert_has(&run.err, "cut off");
    assert!(rig.path("made").exists() && !rig.path("patched").exists());
}

#[test]
fn an_interrupted_turn_is_undone_whole() {
    let rig = rig();
    let agent = rig.begin([sh(format!("touch made; {}", rig.sleep()))]);
    until("the command runs", || !rig.sleepers().is_empty());
    agent.signal(Signal::INT);
    agent.finish().exits(130);
    assert_eq!(rig.run(&["undo"]).exits(0).out, "removed made\n");
}

#[test]
fn of_threads_that_overlapped_only_patches_are_reverted() {
    let (rig, gate) = (rig(), Gate::default());
    let first = rig.begin([add("a-patched").and(sh("touch a-made")), say("done").after(&gate)]);
    until("the first waits for its answer", || rig.requests().len() == 2);
    let second = succeeded(rig.turn([add("b-patched"), sh("touch b-made"), say("done")]));
    gate.open();
    let first = succeeded(first.finish());

    let run = rig.run(&["undo", &first]).exits(1);
    assert_eq!(run.out, "removed a-patched\nleft    a-made\nleft    b-made\nleft    b-patched\n");
    assert_has(&run.err, "another thread");
    assert_eq!(rig.run(&["undo", &second]).exits(1).out, "removed b-patched\nleft    b-made\n");
    assert_eq!(rig.git(&["status", "--short"]), "?? a-made\n?? b-made\n");
}

#[test]
fn a_thread_in_another_folder_or_without_calls_is_no_overlap() {
    let (rig, gate) = (rig(), Gate::default());
    commit(&rig, "mkdir a b; touch a/file b/file");
    let first = rig.begin_with(&["-C", "a", "go"], [sh("touch made"), say("done").after(&gate)]);
    until("the first waits for its answer", || rig.requests().len() == 2);
    succeeded(rig.turn_with(&["-C", "b", "go"], [sh("touch made"), say("done")]));
    succeeded(rig.turn([say("just words")]));
    gate.open();
    assert_eq!(rig.run(&["undo", &succeeded(first.finish())]).exits(0).out, "removed a/made\n");
}

#[test]
fn what_is_not_there_is_an_error() {
    let rig = rig();
    assert_refused(&rig, &["undo"], "no thread");
    let thread = work(&rig, "touch made");
    assert_refused(&rig, &["undo", &thread, "other"], "no change to");
    assert_refused(&rig, &["undo", "0190c0de-0000-7000-8000-000000000000"], "0190c0de");
    std::fs::remove_dir_all(rig.state.join("checkpoints")).unwrap();
    assert_refused(&rig, &["undo"], "no checkpoint");
}

#[test]
fn a_change_that_was_approved_in_a_read_only_sandbox_is_not_passed_over() {
    let escalated = sh("echo >made").arg("sandbox_permissions", "require_escalated");
    for (change, kind) in [(patch(&["*** Add File: made", "+x"]), "fileChange"), (escalated, "commandExecution")] {
        let rig = rig();
        rig.model.play([change, say("done")]);
        let mut server = testkit::Server::new(&rig);
        let thread = server.thread(testkit::json!({"sandbox": "read-only", "approvalPolicy": "on-request"}));
        server.turn(&thread, "go");
        server.answer(&format!("item/{kind}/requestApproval"), testkit::json!({"decision": "accept"}));
        server.expect("turn/completed");
        server.close();
        assert!(rig.path("made").exists());
        assert_has(&rig.run(&["undo", &thread]).exits(1).err, "checkpoint");
    }
}
