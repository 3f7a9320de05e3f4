//! Tools on each wire, and schemas that a provider would reject.

use testkit::{Rig, Value, Wire, call, http_error, json, say};

use crate::{assert_has, called, rig, table, tool};

const WIRES: [Wire; 3] = [Wire::Responses, Wire::Chat, Wire::Messages];

/// The server has one more tool, `odd`, with these properties.
fn with_odd(wire: Wire, properties: Value) -> Rig {
    let rig = rig().wire(wire);
    rig.configure(&table(&rig, "demo", &["--odd", &properties.to_string()], ""));
    rig
}

fn tools_sent(rig: &Rig) -> String {
    rig.model.latest().body()["tools"].to_string()
}

fn call_found(name: &str, arguments: Value) -> testkit::Reply {
    call("call_mcp_tool", json!({"name": name, "arguments": arguments}))
}

#[test]
fn a_tool_is_listed_mended_and_called_on_every_wire() {
    for wire in WIRES {
        let rig = with_odd(wire, json!({"url": {"type": "string", "pattern": "://"}}));
        rig.turn([tool("odd"), tool("fail"), say("done")]).exits(0);
        assert_has(tools_sent(&rig), &["mcp__demo__odd", r#"{"type":"string","description":"{\"pattern\":\"://\"}"}"#]);
        assert_has(rig.results().join("\n"), &["odd in ", "no such record"]);
    }
}

#[test]
fn a_tool_with_a_name_that_anthropic_forbids_is_left_to_a_search() {
    let rig = with_odd(Wire::Messages, json!({"$top": {"type": "integer"}}));
    let search = call("search_mcp_tools", json!({"query": "odd"}));
    rig.turn([search, call_found("mcp__demo__odd", json!({"$top": 1})), say("done")]).exits(0);
    assert!(tools_sent(&rig).contains("mcp__demo__echo") && !tools_sent(&rig).contains("$top"));
    assert!(rig.results().iter().all(|result| result.contains("$top")));
    assert_eq!(called(&rig), ["odd"]);
}

#[test]
fn a_schema_that_the_provider_rejects_does_not_end_the_thread() {
    for (wire, complaint) in WIRES.into_iter().zip([
        "Invalid schema for function 'mcp__demo__odd'",
        "JSON schema conversion failed",
        "tools.9.custom.input_schema: JSON schema is invalid",
    ]) {
        let rig = with_odd(wire, json!({}));
        let rejection = || http_error(400, "invalid_request_error", complaint);
        let run = rig.turn([rejection(), call_found("mcp__demo__echo", json!({})), say("done")]).exits(0);
        assert_has(&run.item("error")["message"], &["search for its MCP tools", complaint]);
        assert!(!tools_sent(&rig).contains("mcp__demo") && tools_sent(&rig).contains("search_mcp_tools"));
        assert_eq!(called(&rig), ["echo"]);

        rig.turn([rejection(), rejection()]).exits(1);
    }
}
