//! What an MCP server may send.

use testkit::{call, json};

use crate::*;

const SERVER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/mcp/server.py");

fn serve(rig: &Rig, extra_tools: usize) {
    let arguments = json!([SERVER, "--tools", extra_tools.to_string()]);
    rig.configure(&format!("[mcp_servers.demo]\ncommand = 'python3'\nargs = {arguments}"));
}

#[test]
fn a_server_with_too_many_tools_is_left_out_with_a_warning() {
    let rig = rig();
    for count in [10_000, 100_000] {
        serve(&rig, count);
        assert_has(&rig.turn([say("done")]).exits(0).out, "more than 10000 tools");
    }
}

#[test]
fn a_server_that_asks_too_many_questions_fails_its_call() {
    let rig = rig();
    serve(&rig, 0);
    for (times, result) in [(64, "decline"), (65, "more than 64 questions"), (1 << 30, "more than 64 questions")] {
        rig.turn([call("mcp__demo__ask", json!({"times": times})), say("done")]).exits(0);
        assert_has(&rig.model.latest().last(), result);
    }
}

#[test]
fn a_result_that_is_too_deep_or_has_too_many_values_fails_its_call() {
    let rig = rig();
    serve(&rig, 0);
    for (json, why) in [
        (nested(DEEPEST - 3), "done"),
        (nested(DEEPEST - 2), TOO_DEEP),
        (nested(124), TOO_DEEP),
        (nested(100_000), TOO_DEEP),
        (zeros(MOST_VALUES), TOO_MANY),
        (zeros(7 << 20), TOO_MANY),
    ] {
        let file = rig.write(
            "../result",
            format!(r#"{{"content":[{{"type":"text","text":"done"}}],"structuredContent":{{"a":{json}}}}}"#),
        );
        let run = rig.turn([call("mcp__demo__echo", json!({"verbatim": file})), say("done")]).exits(0);
        assert_has(&run.item("mcp_tool_call").to_string(), why);
        assert_resumes(&rig, &run.thread());
    }
}
