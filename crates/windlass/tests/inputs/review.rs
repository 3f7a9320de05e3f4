use testkit::{Reply, Rig, Server, Value, call, json, patch, say, sh, then};

use crate::refusal;

/// On a branch that is one commit past `main`, with an edit and a new file on top.
fn rig() -> Rig {
    let rig = crate::rig();
    let history = "echo in-base >a; git add a; git commit -qm base; git branch 'odd;$(touch>made)'; git switch -qc work
        echo in-commit >b; git add b; git commit -qm work; git switch -q main; echo in-main >c; git add c
        git commit -qm later; git switch -q work; echo in-tree >>a; echo >untracked-name";
    rig.shell(history).exits(0);
    rig
}

fn report(priorities: &[u8]) -> Reply {
    let place = json!({"absolute_file_path": "/w/a", "line_range": {"start": 2, "end": 3}});
    let finding = |it| json!({"title": "Title", "body": "One.\nTwo.", "confidence_score": 0.5, "priority": it, "code_location": place});
    let findings: Vec<_> = priorities.iter().map(finding).collect();
    say(json!({"findings": findings, "overall_correctness": "patch is incorrect", "overall_explanation": "Why."})
        .to_string())
}

#[test]
fn each_target_shows_the_model_its_own_change() {
    let rig = rig();
    for (target, expected) in [
        (&["--uncommitted"][..], &["+in-tree", "untracked-name"][..]),
        (&["--base", "main"], &["+in-commit", "+in-tree"]),
        (&["--base", "odd;$(touch>made)"], &["+in-commit", "+in-tree"]),
        (&["--commit", "HEAD", "--title", "t"], &["+in-commit"]),
        (&["--commit", "HEAD~"], &["+in-base"]),
        (&["own-words"], &["own-words"]),
    ] {
        rig.model.play([report(&[])]);
        assert_eq!(rig.run(&[&["review"], target].concat()).exits(0).out, "Why.\n");
        let marks = ["+in-base", "+in-commit", "in-main", "+in-tree", "untracked-name", "own-words"];
        let seen: Vec<_> = marks.into_iter().filter(|mark| rig.model.latest().text().contains(mark)).collect();
        assert_eq!(seen, expected, "{target:?}");
    }
    assert!(!rig.path("made").exists());
}

#[test]
fn findings_are_printed_even_when_they_fail_the_run() {
    let rig = rig();
    rig.model.play([say("Looks fine."), report(&[2, 1])]);
    let text = "Why.\n\nFull review comments:\n\n- [P1] Title — /w/a:2-3\n  One.\n  Two.\n\n- [P2] Title — /w/a:2-3\n  One.\n  Two.";
    assert_eq!(rig.run(&["exec", "review", "--uncommitted", "--fail-on", "P0"]).exits(0).out, format!("{text}\n"));

    let run = rig.run(&["review", "--uncommitted", "--fail-on", "p1", "--format", "json", "-o", "report"]).exits(1);
    let printed: Value = serde_json::from_str(&run.out).unwrap();
    assert!(printed["findings"][0]["priority"] == 1 && rig.read("report") == run.out.trim(), "{run}");
    assert!(run.err.contains("1 finding at P1"));
    assert_eq!(rig.turn_with(&["review", "--uncommitted"], [report(&[1, 2])]).item("agent_message")["text"], text);

    rig.model.play([say("Looks fine.")]);
    assert_eq!(rig.run(&["review", "--uncommitted"]).exits(1).out, "");
}

#[test]
fn a_bad_target_or_an_empty_diff_costs_no_request() {
    let rig = rig();
    for (flag, name) in [("--base", "absent"), ("--commit", "0123abc"), ("--commit", "--output=made")] {
        let run = rig.run(&["review", &format!("{flag}={name}")]).exits(1);
        assert!(run.err.contains(&format!("`{name}` is no branch or commit")) && run.out.is_empty(), "{run}");
    }
    rig.run(&["review"]).exits(1);
    for line in ["review --uncommitted words", "review --uncommitted --base x", "review x -i a", "exec go --fail-on P1"]
    {
        rig.run(&line.split(' ').collect::<Vec<_>>()).exits(2);
    }
    rig.shell("git add .; git commit -qm all").exits(0);
    assert_eq!(rig.run(&["review", "--uncommitted", "--fail-on", "P3"]).exits(0).out, "There is nothing to review.\n");
    assert!(rig.requests().is_empty());
}

#[test]
fn a_repository_with_no_commit_can_be_reviewed_by_the_review_model() {
    let rig = crate::rig();
    rig.configure("review_model = 'critic'");
    rig.shell("echo first >a; git add a").exits(0);
    for (flags, model) in [(&[][..], "critic"), (&["-m", "chosen"], "chosen")] {
        rig.model.play([report(&[])]);
        rig.run(&[&["review", "--uncommitted"], flags].concat()).exits(0);
        assert!(rig.model.latest().body()["model"] == model && rig.model.latest().text().contains("+first"));
    }
}

#[test]
fn no_flag_or_rule_lets_a_review_write() {
    let rig = rig();
    rig.write(rig.state.join("rules/a.rules"), r#"prefix_rule(pattern=["touch"], decision="allow")"#);
    let add = ["*** Add File: made", "+x"];
    let program = "apply_patch <<'E'\n*** Begin Patch\n*** Add File: made\n+x\n*** End Patch\nE";
    let escalated = || sh("echo >made").arg("sandbox_permissions", "require_escalated");
    let before = rig.git(&["status", "--short"]);
    for flag in ["--yolo", "--approve-for-me", "--allow-git"] {
        rig.model.play([
            sh("touch made").and(escalated()).and(patch(&add)).and(sh(program)).and(sh("git add .")),
            report(&[]),
        ]);
        rig.run(&["review", "--uncommitted", flag]).exits(0);
        assert_eq!((rig.git(&["status", "--short"]), rig.requests().len()), (before.clone(), 2), "{flag}");
    }
}

#[test]
fn a_review_has_none_of_the_threads_rights_and_leaves_it_only_the_report() {
    let rig = rig();
    rig.configure("review_model = 'critic'");
    let escalated = || sh("echo >>count").arg("sandbox_permissions", "require_escalated");
    let mut server = Server::new(&rig);
    let thread = server.thread(json!({"approvalPolicy": "on-request"}));
    rig.model.play([escalated().and(sh("bash").arg("tty", true)), say("said-before")]);
    server.turn(&thread, "go");
    server.answer("item/commandExecution/requestApproval", json!({"decision": "acceptForSession"}));
    server.expect("turn/completed");
    let (before, shell) = (rig.model.latest(), rig.model.latest().process_id());

    let typing = call("write_stdin", json!({"session_id": shell, "chars": "echo >>count\n"}));
    let gate = testkit::Gate::default();
    rig.model.play([escalated().and(typing).and(sh("echo said-aside")).after(&gate), report(&[1])]);
    let review = json!({"threadId": thread, "target": {"type": "uncommittedChanges"}});
    assert_eq!(server.request("review/start", review)["reviewThreadId"], thread);
    let widening = json!({"threadId": thread, "input": [{"type": "text", "text": "x"}], "sandboxPolicy": {"type": "dangerFullAccess"}});
    assert!(refusal(&mut server, "turn/start", widening).contains("a review is running"));
    gate.open();
    let turn = server.expect("turn/completed")["params"]["turn"].take();
    let kinds =
        turn["items"].as_array().unwrap().iter().map(|item| &item["type"]).filter(|it| *it != "commandExecution");
    assert_eq!(kinds.collect::<Vec<_>>(), ["enteredReviewMode", "exitedReviewMode", "agentMessage"]);
    assert!(rig.read("count") == "\n" && !rig.model.latest().text().contains("said-before"));

    rig.model.play([escalated(), say("fixed")]);
    server.turn(&thread, "fix it");
    server.expect("turn/completed");
    assert_eq!(rig.read("count"), "\n\n");
    server.close();
    rig.turn_with(&["resume", &thread, "more"], [say("done")]).exits(0);
    let after = rig.model.latest();
    assert!(["model", "instructions", "tools"].iter().all(|key| after.body()[key] == before.body()[key]));
    assert_eq!(["said-before", "[P1] Title", "said-aside"].map(|it| after.text().contains(it)), [true, true, false]);
}

#[test]
fn a_thread_that_was_killed_in_a_review_resumes_as_itself() {
    let rig = rig();
    let agent = rig.begin_with(&["review", "--uncommitted"], [sh(rig.sleep())]);
    testkit::until("the command runs", || !rig.sleepers().is_empty());
    agent.signal(testkit::Signal::KILL);
    agent.finish();
    let is_itself =
        |request: &testkit::Request| request.text().contains("coding agent") && !request.text().contains("in-tree");
    let run = rig.turn_with(&["resume", "--last", "go"], [then(move |request| say(is_itself(request).to_string()))]);
    assert_eq!(run.exits(0).item("agent_message")["text"], "true");
}

#[test]
fn an_exit_that_the_thread_has_not_seen_is_kept_from_a_review_and_told_after_it() {
    let rig = rig();
    let mut server = Server::new(&rig);
    let thread = server.thread(json!({}));
    rig.model.play([sh("until [ -e go ]; do sleep 0.01; done; echo late-$((6*7))").arg("yield_time_ms", 1), say("on")]);
    server.turn(&thread, "go");
    server.expect("turn/completed");
    rig.write("go", "");
    server.wait(|message| message["params"]["item"]["exitCode"] == 0);

    rig.model.play([report(&[]), say("done")]);
    server.request("review/start", json!({"threadId": thread, "target": {"type": "uncommittedChanges"}}));
    server.expect("turn/completed");
    server.turn(&thread, "more");
    server.expect("turn/completed");
    assert_eq!([0, 1].map(|index| rig.model.request(index).text().contains("late-42")), [false, true]);
}

#[test]
fn the_diff_leaves_out_what_is_hidden() {
    let rig = rig();
    rig.shell("echo hush > .env; echo 1 > open; git add -A; git commit -qm first; echo shown | tee open .env").exits(0);
    rig.configure("default_permissions = 'p'\n[permissions.p]\nextends = ':read-only'\nfilesystem.':workspace_roots'.'.env' = 'deny'");
    rig.model.play([say(r#"{"findings": [], "overall_correctness": "patch is correct", "overall_explanation": "-"}"#)]);
    rig.run(&["review", "--uncommitted"]).exits(0);
    let request = rig.model.request(0);
    assert!(request.text().contains("+shown") && !request.text().contains("hush"), "{}", request.text());
}
