//! When servers start, where, and what is said meanwhile.

use testkit::{json, say, until};

use crate::{assert_has, demo, received, rig, table, tool};

#[test]
fn a_server_that_holds_up_the_turn_is_named() {
    let rig = demo(&["--meet", "waiting", "go"], "");
    let mut agent = rig.begin([tool("echo"), say("done")]);
    until("the wait is explained", || agent.out().contains(r#"waiting for the MCP server \"demo\""#));
    rig.write("go", "");
    assert_eq!(agent.finish().exits(0).item("mcp_tool_call")["status"], "completed");
}

#[test]
fn a_review_starts_none() {
    let rig = demo(&[], "required = true");
    let report = json!({"findings": [], "overall_correctness": "patch is correct", "overall_explanation": "Fine."});
    rig.model.play([say(report.to_string())]);
    rig.run(&["review", "look"]).exits(0);
    assert!(received(&rig, "initialize").is_empty());
}

#[test]
fn its_paths_are_this_machines_although_the_workspace_is_remote() {
    let rig = rig();
    let home = rig.shell("mkdir ~/near; cd ~/near; pwd -P").exits(0).out;
    rig.configure(&format!("executor = 'exec {} executor'", rig.binary.display()));
    rig.configure(&table(&rig, "demo", &[], "cwd = '~/near'"));
    rig.turn([tool("env"), say("done")]).exits(0);
    assert_has(&rig.results()[0], &[&format!(r#""cwd": "{}""#, home.trim())]);
}
