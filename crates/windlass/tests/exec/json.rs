//! `--json` has exactly Codex's events and fields, and `--events` has the protocol's.

use testkit::{call, http_error, json, patch, say, sh, stream};

use crate::{assert_has, failure, rig};

#[test]
fn a_turn_with_every_kind_of_item() {
    let rig = rig();
    rig.write("old", "a\n");
    let plan = |status| call("update_plan", json!({"plan": [{"step": "fix", "status": status}]}));
    let run = rig.turn([
        plan("in_progress").reasoning("thinking", "seal"),
        sh("echo hi; exit 3").usage(1000, 600, 20),
        patch(&["*** Update File: old", "*** Move to: new", "@@", "-a", "+b", "*** Add File: added", "+c"]),
        plan("completed"),
        stream(["do", "ne"]),
    ]);
    let shown = run.item("command_execution")["command"].clone();
    assert!(shown.as_str().unwrap().ends_with("c 'echo hi; exit 3'"), "{shown}");

    let item = |event: &str, item| json!({"type": format!("item.{event}"), "item": item});
    let todo = |done| json!({"id": "item_1", "type": "todo_list", "items": [{"text": "fix", "completed": done}]});
    let command = |output, code, status| {
        json!({
            "id": "item_2", "type": "command_execution", "command": shown, "aggregated_output": output,
            "exit_code": code, "status": status,
        })
    };
    let changes = json!([{"path": rig.path("added"), "kind": "add"}, {"path": rig.path("old"), "kind": "update"}]);
    let change = |status| json!({"id": "item_3", "type": "file_change", "changes": changes, "status": status});
    let usage = json!({
        "input_tokens": 1400, "cached_input_tokens": 600, "cache_write_input_tokens": 0, "output_tokens": 60,
        "reasoning_output_tokens": 0,
    });
    let expected = [
        json!({"type": "thread.started", "thread_id": run.thread()}),
        json!({"type": "turn.started"}),
        item("completed", json!({"id": "item_0", "type": "reasoning", "text": "thinking"})),
        item("started", todo(false)),
        item("started", command("", None, "in_progress")),
        item("completed", command("hi\n", Some(3), "failed")),
        item("started", change("in_progress")),
        item("completed", change("completed")),
        item("updated", todo(true)),
        item("completed", json!({"id": "item_4", "type": "agent_message", "text": "done"})),
        item("completed", todo(true)),
        json!({"type": "turn.completed", "usage": usage}),
    ];
    let run = run.exits(0);
    assert_eq!(run.events(), expected, "{run}");
    assert_eq!(run.err, "");
}

#[test]
fn a_failure_is_an_error_and_then_the_last_line() {
    let run = rig().turn([http_error(400, "invalid_request", "bad-request-here")]).exits(1);
    assert_eq!(run.kinds(), ["thread.started", "turn.started", "error", "turn.failed"]);
    assert_eq!(run.events()[2]["message"], failure(&run));
    assert_has(&run.err, "bad-request-here");
}

#[test]
fn a_warning_is_an_item_after_the_first_line() {
    let run = rig().turn_with(&["-c", "modle=x", "go"], [say("done")]).exits(0);
    assert_eq!(run.kinds()[0], "thread.started");
    assert_has(run.item("error")["message"].as_str().unwrap(), "modle");
}

#[test]
fn a_command_that_still_runs_ends_before_the_last_line() {
    let rig = rig();
    let run = rig.turn([sh(rig.sleep()).arg("yield_time_ms", 250), say("done")]).exits(0);
    assert_eq!(run.item("command_execution")["status"], "failed");
    assert_eq!(run.kinds().last().unwrap(), "turn.completed");
    assert_eq!(rig.sleepers().len(), 0);
}

#[test]
fn no_line_splitter_breaks_an_event() {
    let (rig, text) = (rig(), "a\u{2028}b\u{2029}c\u{85}d\r\x1c");
    rig.model.play([say(text)]);
    for flag in ["--events", "--json"] {
        let run = rig.run(&["exec", flag, "go"]).exits(0);
        assert!(!run.out.contains(['\u{2028}', '\u{2029}', '\u{85}', '\r', '\x1c']), "{run}");
        assert!(run.events().iter().any(|event| event["item"]["text"] == text || event["params"]["delta"] == text));
    }
}

#[test]
fn the_protocol_stream_has_deltas_and_rising_numbers() {
    let rig = rig();
    rig.model.play([sh("echo hi"), say("done")]);
    let events = rig.run(&["exec", "--events", "go"]).exits(0).events();
    let methods: Vec<_> = events.iter().map(|event| event["method"].as_str().unwrap()).collect();
    for method in ["thread/started", "item/commandExecution/outputDelta", "item/agentMessage/delta", "turn/completed"] {
        assert!(methods.contains(&method), "no {method} in {methods:?}");
    }
    let numbers: Vec<_> = events.iter().filter_map(|event| event["seq"].as_u64()).collect();
    assert!(numbers.len() > 6 && numbers.is_sorted_by(|a, b| a < b), "{numbers:?}");
}
