//! What a server asks of the user.

use testkit::{Rig, Server, json, say};

use crate::{ELICITATION, assert_has, demo, journals, statuses, tool};

fn begin(rig: &Rig) -> (Server, String, String) {
    let mut client = Server::new(rig);
    let thread = client.thread(json!({"approvalPolicy": "on-request"}));
    let turn = client.turn(&thread, "go");
    (client, thread, turn)
}

#[test]
fn an_answer_reaches_the_server_and_never_the_journal() {
    let rig = demo(&[], "");
    rig.model.play([tool("ask"), tool("ask").arg("repeat", true), say("done")]);
    let (mut client, ..) = begin(&rig);
    for _ in 0..2 {
        let asked = client.answer(ELICITATION, json!({"action": "accept", "content": {"word": "hunter\"2"}}));
        assert_eq!(asked["requestedSchema"], json!({"type": "object", "properties": {"word": {"type": "string"}}}));
    }
    client.expect("turn/completed");
    assert_eq!(client.items("mcpToolCall")[0]["result"]["content"][0]["text"], "accept");
    assert_has(&rig.results()[1], &["hunter"]);
    client.close().exits(0);
    assert!(!journals(&rig).contains("hunter"));
}

#[test]
fn the_time_that_a_person_takes_is_not_counted() {
    let rig = demo(&[], "tool_timeout_sec = 1");
    rig.model.play([tool("ask"), tool("hang"), say("done")]);
    let (mut client, ..) = begin(&rig);
    let asked = client.expect(ELICITATION);
    // A whole timeout passes in another thread.
    let other = client.thread(json!({}));
    client.turn(&other, "go");
    client.expect("turn/completed");
    client.send(json!({"id": asked["id"], "result": {"action": "accept", "content": {}}}));
    client.expect("turn/completed");
    assert_eq!(statuses(&client.items("mcpToolCall")), ["failed", "completed"]);
}

#[test]
fn an_interrupt_withdraws_the_question() {
    let rig = demo(&[], "");
    rig.model.play([tool("ask")]);
    let (mut client, thread, turn) = begin(&rig);
    let asked = client.expect(ELICITATION);
    client.request("turn/interrupt", json!({"threadId": thread, "turnId": turn}));
    client.expect("turn/completed");
    assert_eq!(client.params("serverRequest/resolved")[0]["requestId"], asked["id"]);
    assert_eq!(statuses(&client.items("mcpToolCall")), ["failed"]);
}

#[test]
fn exec_declines_in_sight() {
    let rig = demo(&[], "");
    rig.model.play([tool("ask"), say("done")]);
    let run = rig.run(&["exec", "go"]).exits(0);
    assert_eq!(rig.results(), ["decline"]);
    assert_has(run.err, &["refused: The MCP server demo asked", "Which word?", "1 action was refused"]);
}
