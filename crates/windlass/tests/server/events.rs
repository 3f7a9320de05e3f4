//! What a client is told, however slowly it reads, and what it can have told again.

use std::fs;
use std::io::Write;

use testkit::{Server, Value, call, http_error, json, patch, say, sh, stream, until};

use crate::{FOR_EVER, rig, run_turn, served};

fn durable(server: &Server) -> Vec<Value> {
    server.seen.iter().filter(|message| message["seq"].is_u64()).cloned().collect()
}

fn pages(server: &mut Server, thread: &str, mut after: Value) -> Vec<Vec<Value>> {
    let next = || {
        let page = server.request("thread/events", json!({"threadId": thread, "afterSeq": after}));
        after = page["nextSeq"].clone();
        page["data"].as_array().cloned().filter(|data| !data.is_empty())
    };
    std::iter::from_fn(next).collect()
}

fn joined(server: &Server, method: &str) -> String {
    server.params(method).iter().map(|it| it["delta"].as_str().unwrap()).collect()
}

#[test]
fn a_turn_is_told_in_order_and_its_end_carries_its_items() {
    let rig = rig();
    rig.model.play([sh("echo hi"), stream(["a", "b"])]);
    let (mut server, thread) = served(&rig, json!({}));
    let turn = run_turn(&mut server, &thread, "go");
    let name = |it: &Value| format!("{} {}", it["method"], it["params"]["item"]["type"]).replace("null", "");
    let mut names: Vec<_> = server.seen.iter().map(|it| name(it).replace('"', "").trim().to_owned()).collect();
    names.dedup();
    let expected = "thread/started, thread/status/changed, turn/started, item/started userMessage, \
        item/completed userMessage, thread/tokenUsage/updated, item/started commandExecution, \
        item/commandExecution/outputDelta, item/completed commandExecution, item/started agentMessage, \
        item/agentMessage/delta, item/completed agentMessage, thread/tokenUsage/updated, thread/status/changed, \
        turn/completed";
    assert_eq!(names.join(", "), expected);
    assert_eq!(turn["items"], json!(server.params("item/completed").iter().map(|it| &it["item"]).collect::<Vec<_>>()));
}

#[test]
fn a_replay_equals_what_was_told_from_any_cursor_and_after_a_kill() {
    let rig = rig();
    let plan = call("update_plan", json!({"plan": [{"step": "s", "status": "in_progress"}]}));
    let work = [plan.reasoning("hm", "seal"), patch(&["*** Add File: f", "+x"]), sh("echo é"), say("done")];
    rig.model.play(work.into_iter().chain([http_error(400, "bad", "no")]));
    let (mut server, thread) = served(&rig, json!({}));
    assert_eq!(run_turn(&mut server, &thread, "one")["status"], "completed");
    assert_eq!(run_turn(&mut server, &thread, "two")["status"], "failed");
    assert_eq!(server.params("thread/status/changed").last().unwrap()["status"]["type"], "systemError");
    let live = durable(&server);
    assert!(live.iter().zip(1..).all(|(event, seq)| event["seq"] == seq));
    assert_eq!(pages(&mut server, &thread, json!(0)).concat(), live);
    drop(server);
    let mut server = Server::new(&rig);
    for after in 0..=live.len() {
        assert_eq!(pages(&mut server, &thread, json!(after)).concat(), live[after..]);
    }
}

#[test]
fn a_stalled_client_holds_up_no_turn_and_misses_only_command_output() {
    let rig = rig();
    let spill = rig.root.join("spill");
    fs::create_dir(&spill).unwrap();
    let rig = rig.env("TMPDIR", &spill);
    let words: Vec<_> = (0..5000).map(|n| format!("w{n} ")).collect();
    let flood = |n| sh(format!("echo {n}; yes {} | head -c 1000000", "x".repeat(999))).arg("yield_time_ms", FOR_EVER);
    rig.model.play((0..12).map(flood).chain([stream(&words).and(sh("true")), say(".")]));
    let (mut server, thread) = served(&rig, json!({}));
    server.stall();
    let input = json!([{"type": "text", "text": "go"}]);
    server.send(json!({"id": "go", "method": "turn/start", "params": {"threadId": thread, "input": input}}));
    rig.model.request(13);
    let descriptors = format!("/proc/{}/fd", server.agent.pid());
    let targets = || fs::read_dir(&descriptors).unwrap().filter_map(|it| fs::read_link(it.ok()?.path()).ok());
    assert!(targets().any(|file| file.starts_with(&spill)));

    let end = server.expect("turn/completed");
    assert!(!targets().any(|file| file.starts_with(&spill)));
    assert_eq!(end["params"]["turn"]["itemsView"], "summary");
    assert_eq!(joined(&server, "item/agentMessage/delta"), words.concat() + ".");
    assert!(server.params("item/agentMessage/delta").len() < 10);
    assert!(server.params("lagged")[0]["skipped"].as_u64().unwrap() > 0);
    assert!(joined(&server, "item/commandExecution/outputDelta").len() < 3_000_000);
    assert!(
        server.items("commandExecution")[..12].iter().all(|it| it["aggregatedOutput"].to_string().len() > 1_000_000)
    );

    let (live, pages) = (durable(&server), pages(&mut server, &thread, json!(0)));
    assert!(pages.len() > 1 && pages.concat() == live);
}

#[test]
fn without_room_for_what_is_unread_it_fails_rather_than_drop_it() {
    let rig = rig();
    let missing = rig.root.join("missing");
    let rig = rig.env("TMPDIR", missing);
    let mut server = Server::new(&rig);
    server.stall();
    let request = format!("{}\n", json!({"id": 0, "method": "x".repeat(1 << 20)}));
    (0..12).for_each(|_| drop(server.agent.child.stdin.as_ref().unwrap().write_all(request.as_bytes())));
    until("it has exited", || !server.agent.is_running());
    assert!(server.close().exits(1).err.contains("cannot store what the client has not read"));
}

#[test]
fn a_client_can_opt_out_of_notifications() {
    let rig = rig();
    let mut server = Server::uninitialized(&rig);
    let capabilities = json!({"optOutNotificationMethods": ["item/agentMessage/delta", "thread/started"]});
    server.request("initialize", json!({"clientInfo": {"name": "t", "version": "1"}, "capabilities": capabilities}));
    let thread = server.thread(json!({}));
    run_turn(&mut server, &thread, "go");
    assert!(server.params("item/agentMessage/delta").is_empty() && server.params("thread/started").is_empty());
    assert_eq!(server.items("agentMessage")[0]["text"], "done");
}
