//! Calls, and each way in which one can fail.

use testkit::{API_KEY, Server, call, json, say, until};

use crate::{assert_has, called, demo, journals, received, statuses, tool};

#[test]
fn a_call_is_an_item_with_codexs_fields() {
    let rig = demo(&[], "");
    let replies = [call("mcp__demo__echo", json!({"a": 1})), tool("fail"), tool("reject"), say("done")];
    let run = rig.turn(replies).exits(0);
    let started = run.events().into_iter().find(|event| event["type"] == "item.started").unwrap();
    let item = json!({"id": "item_0", "type": "mcp_tool_call", "server": "demo", "tool": "echo",
        "arguments": {"a": 1}, "result": null, "error": null, "status": "in_progress"});
    assert_eq!(started["item"], item);
    let items = run.items("mcp_tool_call");
    assert_eq!(statuses(&items), ["completed", "failed", "failed"]);
    let result = json!({"content": [{"type": "text", "text": "no such record"}], "structured_content": null});
    assert_eq!(json!([items[1]["result"], items[1]["error"], items[2]["result"]]), json!([result, null, null]));
    assert_has(&items[2]["error"]["message"], &["bad arguments"]);
    assert_has(rig.results().join("\n"), &[r#"{"a": 1}"#, "no such record", "bad arguments"]);

    rig.model.play([tool("fail"), say("done")]);
    assert_has(rig.run(&["exec", "go"]).exits(0).err, &["mcp: demo.fail {}\n│ no such record\n└ failed"]);
}

#[test]
fn a_wrong_call_never_reaches_the_server() {
    let rig = demo(&[], "disabled_tools = ['crash', 'Hang']");
    let run = rig.turn([tool("crash"), call("mcp__demo__echo", "[1]"), call("mcp__demo__echo", "{"), say("done")]);
    assert_has(run.exits(0).item("error"), &["lacks tools that its settings name: Hang."]);
    assert_has(rig.results().join("\n"), &["no MCP server has such a tool", "its arguments are wrong"]);
    assert!(called(&rig).is_empty());
}

#[test]
fn a_crash_fails_one_call_and_the_next_starts_the_server_again() {
    let rig = demo(&[], "env.GEAR_TOKEN = 'gear-0123456789abcdef'");
    let run = rig.turn([tool("crash"), tool("echo"), say("done")]).exits(0);
    assert_eq!(statuses(&run.items("mcp_tool_call")), ["failed", "completed"]);
    assert_eq!(called(&rig), ["crash", "echo"]);
    assert_has(&rig.results()[0], &["exited with code 3", "the gearbox broke [secret]"]);
    assert!(rig.results()[0].len() < 3000);
}

#[test]
fn a_late_server_is_told_to_stop_and_a_stuck_one_is_replaced() {
    let rig = demo(&[], "tool_timeout_sec = 1.5");
    let run = rig.turn([tool("ignore"), tool("echo"), tool("hang"), tool("echo"), say("done")]).exits(0);
    assert_eq!(statuses(&run.items("mcp_tool_call")), ["failed", "completed", "failed", "completed"]);
    assert_has(&rig.results()[0], &["did not answer in 1.5 s", "tool_timeout_sec"]);
    assert_eq!([received(&rig, "notifications/cancelled").len(), received(&rig, "initialize").len()], [1, 2]);
}

#[test]
fn an_interrupt_cancels_a_call() {
    let rig = demo(&[], "");
    rig.model.play([tool("ignore"), tool("echo"), say("done")]);
    let mut client = Server::new(&rig);
    let thread = client.thread(json!({}));
    let turn = client.turn(&thread, "go");
    until("the call arrives", || !called(&rig).is_empty());
    client.request("turn/interrupt", json!({"threadId": thread, "turnId": turn}));
    assert_eq!(client.expect("turn/completed")["params"]["turn"]["status"], "interrupted");
    until("the server is told", || !received(&rig, "notifications/cancelled").is_empty());
    client.turn(&thread, "again");
    client.expect("turn/completed");
    assert_eq!(statuses(&client.items("mcpToolCall")), ["failed", "completed"]);
    assert_eq!(received(&rig, "initialize").len(), 1);
}

#[test]
fn a_large_result_is_cut_and_a_false_image_left_out() {
    let rig = demo(&[], "");
    rig.configure("tool_output_token_limit = 100");
    let flood = |bytes: u32| call("mcp__demo__flood", json!({"bytes": bytes}));
    let image = call("mcp__demo__echo", json!({"image": "plain text"}));
    let run = rig.turn([flood(2 << 20), flood(17 << 20), image, say("done")]).exits(0);
    assert_eq!(statuses(&run.items("mcp_tool_call")), ["completed", "failed", "completed"]);
    assert_has(&rig.results()[0], &["start x", "bytes omitted", "x end"]);
    assert_has(&rig.results()[2], &["left out"]);
    assert!(rig.results()[0].len() < 500 && run.out.len() < 10_000);
}

#[test]
fn a_server_gets_few_variables_and_its_secrets_are_masked() {
    let keys = "env_vars = ['DEPLOY_TOKEN', 'UNSET']\nenv.COLOUR = 'teal'\ncwd = 'inner'";
    let rig = demo(&[], keys).env("DEPLOY_TOKEN", "deploy-0123456789abcdef").env("OTHER", "x");
    rig.write("inner/file", "");
    let run = rig.turn([tool("env"), say("done")]).exits(0);
    let seen: testkit::Value = serde_json::from_str(&rig.results()[0]).unwrap();
    let mut names: Vec<_> = seen.as_object().unwrap().keys().map(String::as_str).collect();
    names.sort_unstable();
    assert_eq!(names, ["COLOUR", "DEPLOY_TOKEN", "HOME", "LANG", "LOG", "PATH", "SHELL", "cwd"]);
    assert_eq!(seen["cwd"], json!(rig.path("inner")));
    for text in [run.out, journals(&rig), rig.model.latest().text().into()] {
        assert!(text.contains("[secret]") && !text.contains("deploy-0123") && !text.contains(API_KEY));
    }
}
