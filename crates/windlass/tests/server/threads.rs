//! Finding, filing, forking and closing threads.

use testkit::{Gate, Server, Value, json, patch, say, sh, then};

use crate::{FOR_EVER, refusal, rig, run_turn, served, turns};

fn listed(server: &mut Server, params: Value) -> Vec<String> {
    let page = server.request("thread/list", params);
    page["data"].as_array().unwrap().iter().map(|it| it["id"].as_str().unwrap().into()).collect()
}

fn said(request: &testkit::Request) -> Vec<&'static str> {
    ["ask-1", "ask-2", "ask-3", "ask-4"].into_iter().filter(|word| request.text().contains(word)).collect()
}

#[test]
fn threads_are_listed_by_page_and_by_filter() {
    let rig = rig();
    let from_exec = rig.turn([say("done")]).exits(0).thread();
    let (mut server, _without_turns) = served(&rig, json!({}));
    let ids = ["alpha", "beta", "gamma"].map(|prompt| {
        let thread = server.thread(json!({}));
        run_turn(&mut server, &thread, prompt);
        thread
    });
    assert_eq!(listed(&mut server, json!({"sortDirection": "asc"})), ids);
    assert_eq!(listed(&mut server, json!({"limit": 2})), [&*ids[2], &*ids[1]]);
    let cursor = server.request("thread/list", json!({"limit": 2}))["nextCursor"].take();
    let rest = server.request("thread/list", json!({"limit": 2, "cursor": cursor}));
    assert_eq!((&rest["data"][0]["preview"], &rest["nextCursor"]), (&json!("alpha"), &Value::Null));
    assert_eq!(listed(&mut server, json!({"sourceKinds": ["exec"]})), [from_exec]);
    assert!(listed(&mut server, json!({"cwd": "/elsewhere"})).is_empty());

    server.request("thread/name/set", json!({"threadId": ids[0], "name": "Better"}));
    assert_eq!(server.expect("thread/name/updated")["params"]["threadName"], "Better");
    assert_eq!(listed(&mut server, json!({"searchTerm": "BET"})), [&*ids[1], &*ids[0]]);
    refusal(&mut server, "thread/name/set", json!({"threadId": ids[0], "name": "two\nlines"}));
}

#[test]
fn archiving_closes_a_running_thread_and_hides_it_until_it_is_brought_back() {
    let rig = rig();
    rig.model.play([sh(rig.sleep()).arg("yield_time_ms", FOR_EVER), say("done")]);
    let (mut server, thread) = served(&rig, json!({}));
    let about = json!({"threadId": thread});
    server.turn(&thread, "go");
    testkit::until("the command runs", || !rig.sleepers().is_empty());
    server.request("thread/archive", about.clone());
    server.expect("thread/archived");
    assert!(rig.sleepers().is_empty() && listed(&mut server, json!({})).is_empty());
    assert_eq!(listed(&mut server, json!({"archived": true})), [&*thread]);
    assert_eq!(turns(&mut server, &thread)[0]["status"], "interrupted");
    assert!(refusal(&mut server, "thread/resume", about.clone()).contains("archived"));

    server.request("thread/unarchive", about.clone());
    server.expect("thread/unarchived");
    server.request("thread/resume", about.clone());
    server.request("thread/delete", about.clone());
    refusal(&mut server, "thread/read", about);
}

#[test]
fn a_revert_drops_turns_for_good_and_leaves_files_alone() {
    let rig = rig();
    rig.model.play([say("one"), patch(&["*** Add File: f", "+x"]), say("done")]);
    let (mut server, thread) = served(&rig, json!({}));
    let [_, second, _] = ["ask-1", "ask-2", "ask-3"].map(|prompt| run_turn(&mut server, &thread, prompt)["id"].take());
    let revert = json!({"threadId": thread, "beforeTurnId": second});
    server.request("thread/revert", revert.clone());
    server.expect("thread/reverted");
    assert!(refusal(&mut server, "thread/revert", revert).contains("has no turn"));
    server.close().exits(0);

    let mut server = Server::new(&rig);
    let resumed = server.request("thread/resume", json!({"threadId": thread}));
    assert_eq!(resumed["thread"]["turns"].as_array().unwrap().len(), 1);
    let gate = Gate::default();
    rig.model.play([say("done").after(&gate)]);
    let running = server.turn(&thread, "ask-4");
    assert_eq!((said(&rig.model.request(0)), &*rig.read("f")), (vec!["ask-1", "ask-4"], "x\n"));
    assert!(
        refusal(&mut server, "thread/revert", json!({"threadId": thread, "beforeTurnId": running})).contains("running")
    );
}

#[test]
fn a_fork_takes_the_past_up_to_a_turn_and_goes_its_own_way() {
    for ephemeral in [false, true] {
        let rig = rig();
        let (mut server, parent) = served(&rig, json!({"ephemeral": ephemeral}));
        let [first, _] = ["ask-1", "ask-2"].map(|prompt| run_turn(&mut server, &parent, prompt)["id"].take());
        refusal(&mut server, "thread/fork", json!({"threadId": parent, "lastTurnId": "none"}));
        let fork = server.request("thread/fork", json!({"threadId": parent, "lastTurnId": first}))["thread"].take();
        assert_eq!((&fork["forkedFromId"], fork["turns"].as_array().unwrap().len()), (&json!(parent), 1));
        run_turn(&mut server, fork["id"].as_str().unwrap(), "ask-3");
        assert_eq!(said(&rig.model.latest()), ["ask-1", "ask-3"]);
        run_turn(&mut server, &parent, "ask-4");
        assert_eq!(said(&rig.model.latest()), ["ask-1", "ask-2", "ask-4"]);
        assert_eq!(listed(&mut server, json!({"includeEmpty": true})).len(), if ephemeral { 1 } else { 2 });
    }
}

#[test]
fn a_thread_has_one_writer_until_that_unsubscribes() {
    let rig = rig();
    let ((mut first, thread), mut second) = (served(&rig, json!({})), Server::new(&rig));
    let about = json!({"threadId": thread});
    assert!(refusal(&mut second, "thread/resume", about.clone()).contains("active writer"));
    assert_eq!(second.request("thread/unsubscribe", about.clone())["status"], "notLoaded");
    for _ in 0..10 {
        first.send(json!({"id": 0, "method": "thread/unsubscribe", "params": about}));
        first.request("thread/resume", about.clone());
        assert_eq!(run_turn(&mut first, &thread, "go")["status"], "completed");
    }
    assert_eq!(first.request("thread/unsubscribe", about.clone())["status"], "unsubscribed");
    first.wait(|message| message["method"] == "thread/closed");
    assert_eq!(second.request("thread/resume", about)["thread"]["turns"].as_array().unwrap().len(), 10);
}

#[test]
fn many_threads_run_at_once_and_each_gets_its_own_events() {
    let rig = rig();
    let gate = Gate::default();
    let held = gate.clone();
    rig.model.play([then(move |request| match request.results().pop() {
        Some(result) => say(result),
        None => sh(format!("echo own-{}", request.text().split("task-").nth(1).map_or("", |it| &it[..2]))).after(&held),
    })]);
    let mut server = Server::new(&rig);
    let threads: Vec<_> = (10..30).map(|number| (number, server.thread(json!({})))).collect();
    threads.iter().for_each(|(number, thread)| drop(server.turn(thread, &format!("task-{number}"))));
    rig.model.request(threads.len() - 1);
    gate.open();
    for _ in &threads {
        let end = server.expect("turn/completed")["params"].take();
        let (number, _) = threads.iter().find(|(_, thread)| end["threadId"] == **thread).unwrap();
        assert!(end["turn"]["items"][2]["text"].as_str().unwrap().contains(&format!("own-{number}")), "{end}");
    }
}
