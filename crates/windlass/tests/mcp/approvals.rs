//! Which calls need approval, and who gives it.

use testkit::{Server, json, say};

use crate::{ELICITATION, assert_has, called, demo, statuses, tool};

#[test]
fn each_mode_lets_its_own_tools_through() {
    let cases: [(&str, &str, &[&str]); 6] = [
        ("auto", "workspace-write", &["echo", "append"]),
        ("auto", "danger-full-access", &["echo", "append", "write"]),
        ("writes", "danger-full-access", &["echo"]),
        ("prompt", "workspace-write", &[]),
        ("approve", "read-only", &["echo", "append", "write"]),
        ("approve'\ntools.echo.approval_mode = 'prompt", "read-only", &["append", "write"]),
    ];
    for (mode, sandbox, allowed) in cases {
        let rig = demo(&[], &format!("default_tools_approval_mode = '{mode}'"));
        rig.model.play([tool("echo"), tool("append"), tool("write"), say("done")]);
        rig.run(&["exec", "--sandbox", sandbox, "go"]).exits(0);
        assert_eq!(called(&rig), allowed, "{mode} in {sandbox}");
    }
}

#[test]
fn exec_declines_in_sight_and_its_remedy_works() {
    let rig = demo(&[], "");
    let run = rig.turn([tool("write"), say("done")]).exits(0);
    assert_eq!(run.item("mcp_tool_call")["status"], "failed");
    assert_has(&rig.results()[0], &["needs approval"]);
    let setting = "mcp_servers.demo.tools.write.approval_mode=approve";
    assert_has(run.err.lines().last().unwrap(), &["1 action was refused", &format!("-c {setting}")]);
    rig.turn_with(&["-c", setting, "go"], [tool("write"), say("done")]).exits(0);
    assert_eq!(called(&rig), ["write"]);
}

#[test]
fn the_client_approves_once_or_for_the_thread() {
    let rig = demo(&[], "");
    let numbered = (0..5).map(|number| tool("write").arg("number", number));
    rig.model.play(numbered.chain([say("done")]));
    let mut client = Server::new(&rig);
    let thread = client.thread(json!({"approvalPolicy": "on-request"}));
    client.turn(&thread, "go");
    let asked = client.answer(ELICITATION, json!({}));
    assert_eq!(asked["requestedSchema"], json!({"type": "object", "properties": {}}));
    assert_eq!(asked["_meta"]["codex_approval_kind"], "mcp_tool_call");
    assert_eq!(asked["_meta"]["tool_params"], json!({"number": 0}));
    client.answer(ELICITATION, json!({"decision": "accept"}));
    client.answer(ELICITATION, json!({"action": "accept"}));
    client.answer(ELICITATION, json!({"action": "accept", "_meta": {"persist": "session"}}));
    client.expect("turn/completed");
    assert_eq!(statuses(&client.items("mcpToolCall")), ["failed", "failed", "completed", "completed", "completed"]);
    assert_eq!(client.params("sandbox/refused").len(), 2);
}

#[test]
fn under_auto_review_the_client_is_never_asked() {
    let rig = demo(&[], "");
    let (allow, deny) = (say(r#"{"outcome": "allow"}"#), say(r#"{"outcome": "deny", "rationale": "too risky"}"#));
    rig.model.play([tool("write").arg("row", "seven"), allow, tool("write"), deny, tool("ask"), say("done")]);
    let mut client = Server::new(&rig);
    let thread = client.thread(json!({"approvalPolicy": "on-request", "approvalsReviewer": "auto_review"}));
    client.turn(&thread, "go");
    client.expect("turn/completed");
    assert!(client.params(ELICITATION).is_empty());
    assert_eq!(called(&rig), ["write", "ask"]);
    assert_has(rig.model.request(1).text(), &["demo", "seven"]);
    assert_has(rig.results().join("\n"), &["too risky", "decline"]);
    assert_eq!(client.params("item/autoApprovalReview/completed")[0]["action"]["toolName"], "write");
}
