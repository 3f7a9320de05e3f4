//! What the model is told after an undo.

use testkit::{Gate, Rig, Server, json, say, sh};

use crate::{assert_has, rig, succeeded, work, work_on};

/// Resumes a copy of the thread, so that asking changes nothing.
fn history(rig: &Rig, thread: &str) -> String {
    succeeded(rig.turn_with(&["fork", thread, "next"], [say("done")]));
    assert!(rig.model.latest().well_formed());
    rig.model.latest().text().to_owned()
}

#[test]
fn a_turn_leaves_the_history_and_returns_with_a_second_undo() {
    let rig = rig();
    let thread = work(&rig, "touch file-one");
    work_on(&rig, &thread, "prompt-two", "touch file-two");
    rig.run(&["undo", &thread, "--dry-run"]).exits(0);
    assert_has(&history(&rig, &thread), "prompt-two");

    assert_eq!(rig.run(&["undo", &thread]).exits(0).out, "removed file-two\n");
    let seen = history(&rig, &thread);
    assert!(seen.contains("file-one") && !seen.contains("prompt-two") && !seen.contains("file-two"), "{seen}");
    assert_eq!(rig.run(&["undo", &thread]).exits(0).out, "created file-two\n");
    assert_has(&history(&rig, &thread), "prompt-two");
}

#[test]
fn earlier_goes_back_turn_by_turn() {
    let rig = rig();
    let thread = work(&rig, "echo 1 > file");
    work_on(&rig, &thread, "prompt-two", "echo 2 > file");
    succeeded(rig.turn_with(&["resume", &thread, "prompt-three"], [say("just words")]));
    for listing in ["", "changed file\n", "removed file\n"] {
        assert_eq!(rig.run(&["undo", "--earlier"]).exits(0).out, listing);
    }
    assert_has(&rig.run(&["undo", "--earlier"]).exits(1).err, "no turn");
    assert_has(&history(&rig, &thread), &rig.workspace.to_string_lossy());
    assert_eq!(rig.run(&["undo", &thread]).exits(0).out, "created file\n");
    assert_eq!(rig.read("file"), "1\n");
}

#[test]
fn after_a_new_turn_undo_means_that_turn() {
    let rig = rig();
    let thread = work(&rig, "touch first");
    rig.run(&["undo"]).exits(0);
    work_on(&rig, &thread, "again", "touch second");
    assert_eq!(rig.run(&["undo"]).exits(0).out, "removed second\n");
}

#[test]
fn with_paths_the_turn_stays_and_the_model_is_told() {
    let rig = rig();
    let thread = work(&rig, "mkdir folder; touch kept folder/a folder/b single");
    assert_eq!(rig.run(&["undo", "folder"]).exits(0).out, "removed folder/a\nremoved folder/b\n");
    assert_eq!(rig.run(&["undo", &thread, "./single"]).exits(0).out, "removed single\n");
    let seen = history(&rig, &thread);
    assert_has(&seen, "touch kept");
    assert_has(&seen, &format!("reverted your changes to these files: {}", rig.path("single").display()));

    assert_eq!(rig.run(&["undo", &thread]).exits(0).out, "created single\n");
    assert_eq!(rig.run(&["undo", &thread, "--earlier"]).exits(0).out, "removed kept\nremoved single\n");
    assert_eq!(rig.run(&["undo", &thread]).exits(0).out, "created kept\ncreated single\n");
    assert!(!rig.path("folder").exists());
}

#[test]
fn a_loaded_thread_is_undone_in_place() {
    let (rig, gate) = (rig(), Gate::default());
    rig.model.play([sh("touch file-one"), say("done").after(&gate), say("again")]);
    let mut server = Server::new(&rig);
    let thread = server.thread(json!({"sandbox": "workspace-write"}));
    let about = json!({"threadId": thread});
    server.turn(&thread, "prompt-one");
    assert_has(&server.ask("thread/undo", about.clone()).to_string(), "a turn is running");
    gate.open();
    server.expect("turn/completed");
    assert_has(server.request("thread/diff", about.clone())["diff"].as_str().unwrap(), "b/file-one");
    let undone = server.request("thread/undo", about);
    assert_eq!(undone["files"], json!([{"path": rig.path("file-one"), "action": "removed"}]));
    server.turn(&thread, "prompt-two");
    server.expect("turn/completed");
    assert!(!rig.model.latest().text().contains("prompt-one") && !rig.path("file-one").exists());
}

#[test]
fn a_review_or_a_subfolder_does_not_hide_the_thread_that_changed_files() {
    let rig = rig();
    work(&rig, "mkdir src; seq 100000 > made");
    rig.model.play([say(r#"{"findings": [], "overall_correctness": "patch is correct", "overall_explanation": "-"}"#)]);
    rig.run(&["review", "--uncommitted"]).exits(0);
    let run = rig.shell(&format!("cd src; set -o pipefail; {0:?} diff | head -1 && {0:?} undo ../made", rig.binary));
    assert!(run.code == 0 && run.out.starts_with("diff --git a/made") && !rig.path("made").exists(), "{run}");
}
