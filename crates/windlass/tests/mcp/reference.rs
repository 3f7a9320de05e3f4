//! `@modelcontextprotocol/server-everything`, which `scripts/test` installs under `target/`.

use std::path::Path;

use testkit::{Agent, Rig, Server, Signal, call, json, say, until};

use crate::{ELICITATION, assert_has, listed, listen, rig, statuses};

fn everything() -> String {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/mcp-reference/node_modules");
    let script = format!("{folder}/@modelcontextprotocol/server-everything/dist/index.js");
    assert!(Path::new(&script).exists(), "{script} is missing. Run scripts/test");
    script
}

fn over_http(rig: &Rig) -> Agent {
    let loopback = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/mcp/loopback.cjs");
    let (server, url) = listen(rig, rig.program("node").args(["--require", loopback, &everything(), "streamableHttp"]));
    rig.configure(&format!("[mcp_servers.all]\nurl = '{url}'\nrequired = true"));
    server
}

fn tour(rig: &Rig) {
    rig.configure("[mcp_servers.all]\ndefault_tools_approval_mode = 'approve'");
    rig.model.play([
        call("mcp__all__get_sum", json!({"a": 20, "b": 22})),
        call("mcp__all__get_sum", json!({"a": "twenty"})),
        call("mcp__all__get_structured_content", json!({"location": "Chicago"})),
        call("mcp__all__get_tiny_image", "{}"),
        call("list_mcp_resources", "{}"),
        call("list_mcp_resource_templates", json!({"server": "all"})),
        call("read_mcp_resource", json!({"server": "all", "uri": "demo://resource/dynamic/text/1"})),
        call("read_mcp_resource", json!({"server": "all", "uri": "demo://nothing"})),
        call("mcp__all__trigger_elicitation_request", "{}"),
        say("done"),
    ]);
    let mut client = Server::new(rig);
    let thread = client.thread(json!({"approvalPolicy": "on-request"}));
    client.turn(&thread, "go");
    let asked = client.answer(ELICITATION, json!({"action": "accept", "content": {"name": "Ada Lovelace"}}));
    assert_eq!(json!([asked["serverName"], asked["mode"], asked["threadId"]]), json!(["all", "form", thread]));
    assert_eq!(asked["requestedSchema"]["properties"]["name"]["type"], "string");
    client.expect("turn/completed");

    let (done, failed) = ("completed", "failed");
    assert_eq!(statuses(&client.items("mcpToolCall")), [done, failed, done, done, done, done, done, failed, done]);
    assert_eq!(client.items("mcpToolCall")[0]["tool"], "get-sum");
    assert!(client.items("mcpToolCall")[2]["result"]["structuredContent"]["humidity"].is_number());
    let results = rig.results();
    let wanted = ["is 42", "a", "humidity", "attached", "demo://", "uriTemplate", "Resource 1", "nothing", "Lovelace"];
    results.iter().zip(wanted).for_each(|(result, wanted)| assert_has(result, &[wanted]));
    assert_eq!(results[2].matches("humidity").count(), 1, "{}", results[2]);
    assert_has(rig.model.latest().text(), &["data:image/png;base64,iVBOR", "all says of itself"]);
    assert!(listed(rig).contains(&"mcp__all__echo".into()) && rig.model.latest().well_formed());

    let status = &client.request("mcpServerStatus/list", json!({"threadId": thread}))["data"][0];
    assert_eq!(json!([status["runtimeStatus"], status["tools"]["get-sum"]["name"]]), json!(["connected", "get-sum"]));
    client.close().exits(0);
}

#[test]
fn all_works_over_stdio() {
    let rig = rig();
    rig.configure(&format!("[mcp_servers.all]\ncommand = 'node'\nargs = ['{}']\nrequired = true", everything()));
    tour(&rig);
}

#[test]
fn all_works_over_http_and_the_session_is_ended() {
    let rig = rig();
    let mut server = over_http(&rig);
    tour(&rig);
    until("the session is ended", || server.out().contains("session termination request"));
}

#[test]
fn a_server_that_dies_in_a_stream_fails_the_call() {
    let rig = rig();
    let mut server = over_http(&rig);
    let slow = call("mcp__all__trigger_long_running_operation", json!({"duration": 600, "steps": 1}));
    let mut agent = rig.begin([slow, say("done")]);
    until("the call starts", || agent.out().contains("mcp_tool_call"));
    until("the call arrives", || server.out().matches("POST request").count() >= 4);
    server.signal(Signal::KILL);
    assert_eq!(agent.finish().exits(0).item("mcp_tool_call")["status"], "failed");
}
