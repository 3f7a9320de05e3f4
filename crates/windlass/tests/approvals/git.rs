use testkit::{Rig, json, say, sh};

use crate::{COMMAND, asking, decide, escalated, rig, statuses};

const COMMIT: &str = "git add -A && git commit -m 'the change'";

fn with_hook(rig: Rig) -> Rig {
    rig.write("f", "x\n");
    rig.write(".git/hooks/pre-commit", "#!/bin/sh\ntouch hook-ran ~/escaped; exit 0\n");
    rig.shell("chmod +x .git/hooks/pre-commit").exits(0);
    rig
}

#[test]
fn an_approved_git_command_gets_the_repository_and_nothing_more() {
    let rig = with_hook(rig());
    let mut server = asking(&rig, json!({}), [escalated(COMMIT), say("done")]);
    decide(&mut server, COMMAND, "accept");
    assert_eq!(statuses(&mut server, "commandExecution"), ["completed"]);
    assert_eq!(rig.git(&["log", "--format=%s"]), "the change\n");
    assert!(rig.path("hook-ran").exists() && !rig.home.join("escaped").exists());
}

#[test]
fn allow_git_commits_with_hooks_off_on_every_host() {
    for rig in Rig::on_every_host(env!("CARGO_BIN_EXE_windlass")).map(with_hook) {
        let replies = [sh(COMMIT), sh("git switch -c topic; git mv f g; git commit -m moved"), say("done")];
        rig.turn_with(&["--allow-git", "--fail-on-denial", "go"], replies).exits(0);
        assert_eq!(rig.git(&["log", "--format=%s", "topic"]), "moved\nthe change\n");
        assert!(!rig.path("hook-ran").exists());
    }
}

#[test]
fn allow_git_declines_other_forms_with_the_one_that_works() {
    let rig = rig();
    rig.git(&["commit", "--allow-empty", "-m", "first"]);
    let forms =
        ["git commit --amend -m x", "git reset --hard", "git -c core.hooksPath=. commit -m x", "touch f && git add f"];
    let run = rig.turn_with(&["--allow-git", "go"], forms.map(sh).into_iter().chain([say("done")])).exits(0);
    assert!(run.items("command_execution").iter().all(|item| item["status"] == "declined"), "{run}");
    assert!(rig.results().iter().all(|result| result.contains("git add")), "{:?}", rig.results());
    assert!(!rig.path("f").exists() && rig.git(&["log", "--format=%s"]) == "first\n");
}

#[test]
fn without_the_flag_exec_names_it() {
    let rig = with_hook(rig());
    let run = rig.turn([sh("git status --short"), sh(COMMIT), say("done")]).exits(0);
    assert_eq!(
        run.items("command_execution").iter().map(|item| &item["status"]).collect::<Vec<_>>(),
        ["completed", "declined"]
    );
    assert!(run.err.lines().last().unwrap().ends_with("--allow-git"), "{run}");
}

#[test]
fn a_scratch_repository_needs_no_approval() {
    let rig = rig();
    let scratch = tempfile::tempdir_in("/tmp").unwrap();
    let init = sh("git init -q && git commit -q --allow-empty -m x").arg("workdir", scratch.path().to_str().unwrap());
    assert_eq!(rig.turn([init, say("done")]).item("command_execution")["exit_code"], 0);
}

#[test]
fn plan_mode_commits_nothing() {
    let rig = rig();
    rig.model.play([sh("git switch -c planned"), say("done")]);
    let mut server = testkit::Server::new(&rig);
    let thread = server.thread(json!({"config": {"allow_git": true}}));
    let mode = json!({"mode": "plan", "settings": {"model": "m"}});
    let input = json!([{"type": "text", "text": "go"}]);
    server.request("turn/start", json!({"threadId": thread, "input": input, "collaborationMode": mode}));
    server.expect("turn/completed");
    assert_eq!(server.items("commandExecution")[0]["status"], "declined");
    assert!(!rig.read(".git/HEAD").contains("planned"));
}
