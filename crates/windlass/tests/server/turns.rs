//! Giving a thread input, steering it, and its processes.

use testkit::{Gate, Server, Value, family, json, say, sh, until};

use crate::{refusal, rig, run_turn, served, turns};

fn steer(thread: &str, turn: &str, text: &str) -> Value {
    json!({"threadId": thread, "expectedTurnId": turn, "input": [{"type": "text", "text": text}]})
}

#[test]
fn text_elements_survive_a_restart_and_must_fit_the_text() {
    let rig = rig();
    let (mut server, thread) = served(&rig, json!({}));
    let input = |start: i64, end: i64| {
        let element = json!({"byteRange": {"start": start, "end": end}, "placeholder": "for-the-client"});
        json!([{"type": "text", "text": " 你好 [img]\r\n", "text_elements": [element]}])
    };
    for (start, end) in [(2, 7), (1, 6), (8, 16), (7, 4), (-1, 4)] {
        let why = refusal(&mut server, "turn/start", json!({"threadId": thread, "input": input(start, end)}));
        assert!(why.contains("text_elements") || why.contains("input[0]"), "{why}");
    }
    server.request("turn/start", json!({"threadId": thread, "input": input(8, 13)}));
    server.expect("turn/completed");
    assert!(!rig.model.latest().text().contains("for-the-client"));
    server.close().exits(0);
    let resumed = Server::new(&rig).request("thread/resume", json!({"threadId": thread}));
    assert_eq!(resumed["thread"]["turns"][0]["items"][0]["content"], input(8, 13));
}

#[test]
fn input_during_the_last_reply_joins_the_turn() {
    let rig = rig();
    let gate = Gate::default();
    rig.model.play([say("first").after(&gate), say("second")]);
    let (mut server, thread) = served(&rig, json!({}));
    assert_eq!(refusal(&mut server, "turn/steer", steer(&thread, "t", "x")), "no active turn to steer");
    let turn = server.turn(&thread, "go");
    rig.model.request(0);
    assert!(refusal(&mut server, "turn/steer", steer(&thread, "t", "x")).starts_with("expected active turn id"));
    refusal(&mut server, "turn/interrupt", json!({"threadId": thread, "turnId": "t"}));
    assert_eq!(server.request("turn/steer", steer(&thread, &turn, "steered"))["turnId"], turn);
    assert_eq!(server.turn(&thread, "joined"), turn);
    gate.open();
    assert_eq!(server.expect("turn/completed")["params"]["turn"]["items"][4]["text"], "second");
    assert!(["steered", "joined"].iter().all(|word| rig.model.latest().text().contains(word)));
}

#[test]
fn a_steer_that_races_the_end_is_either_heard_or_refused() {
    let rig = rig();
    let (mut server, thread) = served(&rig, json!({}));
    for round in 0..20 {
        let turn = server.turn(&thread, "go");
        let cue = ["turn/started", "item/agentMessage/delta", "thread/tokenUsage/updated"][round % 3];
        server.wait(|message| message["method"] == cue);
        let word = format!("steer-{round}-");
        let is_accepted = server.ask("turn/steer", steer(&thread, &turn, &word))["error"].is_null();
        server.expect("turn/completed");
        assert_eq!(rig.model.latest().text().contains(&word), is_accepted);
    }
}

#[test]
fn a_turn_asked_for_behind_an_interrupt_is_a_new_one_and_no_input_is_lost() {
    let rig = rig();
    rig.model.play([say("never").after(&Gate::default()), say("done")]);
    let (mut server, thread) = served(&rig, json!({}));
    let first = server.turn(&thread, "go");
    rig.model.request(0);
    server.request("turn/steer", steer(&thread, &first, "steered"));
    server.send(json!({"id": 0, "method": "turn/interrupt", "params": {"threadId": thread, "turnId": first}}));
    assert_ne!(server.turn(&thread, "next"), first);
    let ends = [(); 2].map(|()| server.expect("turn/completed")["params"]["turn"]["status"].take());
    assert_eq!(ends, ["interrupted", "completed"]);
    assert!(rig.model.latest().text().contains("steered"));
}

#[test]
fn limits_and_verify_are_parameters_of_a_turn() {
    let rig = rig();
    let (mut server, thread) = served(&rig, json!({}));
    let input = json!([{"type": "text", "text": "go"}]);
    rig.model.play([say("early"), sh("touch made"), say("done")]);
    server.request("turn/start", json!({"threadId": thread, "input": input, "verify": {"command": "test -e made"}}));
    assert_eq!(server.expect("turn/completed")["params"]["turn"]["status"], "completed");
    assert_eq!(rig.requests().len(), 3);

    rig.model.play([sh("true")]);
    refusal(&mut server, "turn/start", json!({"threadId": thread, "input": input, "limits": {"maxStep": 1}}));
    server.request("turn/start", json!({"threadId": thread, "input": input, "limits": {"maxSteps": 1}}));
    assert_eq!(server.expect("turn/completed")["params"]["turn"]["error"]["codexErrorInfo"], "sessionBudgetExceeded");
}

#[test]
fn compaction_is_a_turn_of_its_own() {
    let rig = rig();
    rig.model.play([say("long-answer"), say("the-summary"), say("done")]);
    let (mut server, thread) = served(&rig, json!({}));
    run_turn(&mut server, &thread, "go");
    server.request("thread/compact/start", json!({"threadId": thread}));
    assert_eq!(server.expect("turn/completed")["params"]["turn"]["items"][0]["type"], "contextCompaction");
    run_turn(&mut server, &thread, "go on");
    let request = rig.model.latest();
    assert!(request.text().contains("the-summary") && !request.text().contains("long-answer"));
}

#[test]
fn processes_outlive_their_turn_and_an_idle_thread_without_any_gives_up_its_executor() {
    let rig = rig();
    let sleep = || sh(rig.sleep()).arg("yield_time_ms", 250);
    rig.model.play([sleep().and(sleep()), say("done"), sh("echo again"), say("done")]);
    let (mut server, thread) = served(&rig, json!({}));
    run_turn(&mut server, &thread, "go");
    until("both run", || rig.sleepers().len() == 2);
    let about = json!({"threadId": thread});
    let running = server.request("thread/processes/list", about.clone())["data"].take();
    assert_eq!((running.as_array().unwrap().len(), &running[0]["command"]), (2, &json!(rig.sleep())));

    let first = json!({"threadId": thread, "processId": running[0]["processId"]});
    server.request("thread/processes/stop", first.clone());
    assert_eq!((rig.sleepers().len(), &server.items("commandExecution")[0]["id"]), (1, &running[0]["itemId"]));
    refusal(&mut server, "thread/processes/stop", first);
    server.request("thread/processes/stop", about.clone());
    assert_eq!(server.request("thread/processes/list", about)["data"], json!([]));
    until("the server has no children", || family(server.agent.pid()).len() == 1);

    assert_eq!(run_turn(&mut server, &thread, "go on")["items"][1]["aggregatedOutput"], "again\n");
}

#[test]
fn a_users_command_runs_in_the_sandbox_unless_it_says_otherwise_and_the_model_sees_it() {
    let rig = rig();
    let (mut server, thread) = served(&rig, json!({"sandbox": "read-only"}));
    for unconfined in [false, true] {
        let command = "echo $((6*7))x; touch made";
        server.request("thread/command/run", json!({"threadId": thread, "command": command, "unconfined": unconfined}));
        let item = server.expect("turn/completed")["params"]["turn"]["items"][0].take();
        assert_eq!((item["exitCode"] == 0, rig.path("made").exists()), (unconfined, unconfined), "{item}");
    }
    server.request("thread/command/run", json!({"threadId": thread, "command": rig.sleep(), "timeoutMs": 100}));
    assert_eq!(server.expect("turn/completed")["params"]["turn"]["items"][0]["status"], "failed");
    assert!(rig.requests().is_empty() && rig.sleepers().is_empty());
    run_turn(&mut server, &thread, "go");
    assert!(rig.model.latest().text().contains("42x"));
    assert_eq!(turns(&mut server, &thread).len(), 4);
}
