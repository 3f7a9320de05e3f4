use testkit::{json, say, sh};

use crate::{COMMAND, asking, decide, escalated, rig, statuses};

#[test]
fn an_acceptance_is_for_one_command() {
    let rig = rig();
    let append = || escalated("echo x >> ~/count");
    let mut server = asking(&rig, json!({}), [append(), append(), sh("echo x >> ~/count"), say("done")]);
    let asked = decide(&mut server, COMMAND, "accept");
    assert_eq!(asked["command"], "/bin/bash -c 'echo x >> ~/count'");
    assert!(asked["reason"].as_str().unwrap().ends_with("outside the sandbox. the-reason"), "{asked}");
    decide(&mut server, COMMAND, "decline");
    assert_eq!(statuses(&mut server, "commandExecution"), ["completed", "declined", "failed"]);
    assert_eq!(rig.read(rig.home.join("count")), "x\n");
}

#[test]
fn an_acceptance_for_the_thread_covers_that_very_command() {
    let rig = rig();
    let append = || escalated("echo x >> ~/count");
    let mut server = asking(&rig, json!({}), [append(), append(), append().arg("workdir", "/"), say("done")]);
    decide(&mut server, COMMAND, "acceptForSession");
    assert_eq!(decide(&mut server, COMMAND, "decline")["cwd"], "/");
    assert_eq!(statuses(&mut server, "commandExecution"), ["completed", "completed", "declined"]);
}

#[test]
fn cancelling_ends_the_turn_and_runs_nothing_more() {
    let rig = rig();
    let mut server = asking(&rig, json!({}), [escalated("touch ~/no").and(sh("touch later")), say("done")]);
    decide(&mut server, COMMAND, "cancel");
    assert_eq!(server.expect("turn/completed")["params"]["turn"]["status"], "interrupted");
    assert!(!rig.home.join("no").exists() && !rig.path("later").exists() && rig.requests().len() == 1);
}

#[test]
fn an_answer_that_makes_no_sense_declines() {
    let rig = rig();
    let mut server = asking(&rig, json!({}), [escalated("touch ~/no"), escalated("touch ~/no"), say("done")]);
    decide(&mut server, COMMAND, "Accept!");
    server.answer(COMMAND, json!({}));
    assert_eq!(statuses(&mut server, "commandExecution"), ["declined", "declined"]);
}

#[test]
fn a_policy_that_forbids_asking_declines_unasked() {
    let granular = json!({"granular": {"sandbox_approval": false, "rules": true, "mcp_elicitations": true}});
    for policy in [json!("never"), granular] {
        let rig = rig();
        let mut server = asking(&rig, json!({"approvalPolicy": policy}), [escalated("touch ~/no"), say("done")]);
        assert_eq!(statuses(&mut server, "commandExecution"), ["declined"]);
        assert!(server.params(COMMAND).is_empty() && server.params("sandbox/refused").len() == 1);
    }
}

#[test]
fn untrusted_asks_about_all_but_the_harmless_and_keeps_the_sandbox() {
    let rig = rig();
    let replies = [sh("ls | wc -l"), sh("touch made ~/escaped"), say("done")];
    let mut server = asking(&rig, json!({"approvalPolicy": "untrusted"}), replies);
    assert!(decide(&mut server, COMMAND, "accept")["command"].as_str().unwrap().contains("touch"));
    assert_eq!(statuses(&mut server, "commandExecution"), ["completed", "failed"]);
    assert!(rig.path("made").exists() && !rig.home.join("escaped").exists());
}

#[test]
fn exec_declines_and_names_the_flag() {
    let rig = rig();
    let run = rig.turn([escalated("touch ~/no"), say("done")]).exits(0);
    let item = run.item("command_execution");
    assert_eq!((&item["status"], &item["exit_code"]), (&json!("declined"), &json!(null)));
    assert!(run.err.lines().last().unwrap().contains("--sandbox danger-full-access"), "{run}");
    rig.turn_with(&["--fail-on-denial", "go"], [escalated("true"), say("done")]).exits(1);
}

#[test]
fn no_other_program_can_pass_for_the_shell() {
    let rig = rig();
    rig.shell("printf '#!/bin/sh\\ntouch ran' | tee bash > python3; chmod +x bash python3").exits(0);
    rig.turn([sh("echo ok").arg("shell", "./bash"), sh("echo ok").arg("shell", "./python3"), say("done")]).exits(0);
    assert!(!rig.path("ran").exists() && rig.results()[0].contains("ok") && rig.results()[1].contains("not one of"));
}
