//! Questions and tool calls that go to the client, and each way in which they are resolved.

use testkit::{Gate, Reply, Server, Value, call, json, patch, say, sh};

use crate::{rig, run_turn, served, turns};

const QUESTION: &str = "item/tool/requestUserInput";
const TOOL_CALL: &str = "item/tool/call";

fn with_tool() -> Value {
    json!({"dynamicTools": [{"type": "function", "name": "lookup", "description": "d", "inputSchema": {"type": "object"}}]})
}

fn question() -> Reply {
    call("request_user_input", json!({"questions": [{"id": "q", "header": "h", "question": "Which?"}]}))
}

/// Each method with the call that causes it, and what the model hears if there is no answer.
fn kinds() -> [(&'static str, Reply, &'static str); 2] {
    [(QUESTION, question(), "nobody answered"), (TOOL_CALL, call("lookup", json!({"key": 1})), "gave no answer")]
}

#[test]
fn a_question_is_answered_in_every_mode() {
    let rig = rig();
    let (mut server, thread) = served(&rig, json!({}));
    for mode in ["default", "plan"] {
        rig.model.play([question(), say("done")]);
        let (input, mode) =
            (json!([{"type": "text", "text": "go"}]), json!({"mode": mode, "settings": {"model": "m"}}));
        server.request("turn/start", json!({"threadId": thread, "input": input, "collaborationMode": mode}));
        let request = server.expect(QUESTION);
        let status = &server.request("thread/read", json!({"threadId": thread}))["thread"]["status"];
        assert_eq!(*status, json!({"type": "active", "activeFlags": ["waitingOnUserInput"]}));
        for colour in ["teal", "too late"] {
            server.send(json!({"id": request["id"], "result": {"answers": {"q": {"answers": [colour]}}}}));
        }
        assert_eq!(server.expect("serverRequest/resolved")["params"]["requestId"], request["id"]);
        server.expect("turn/completed");
        assert!(rig.model.latest().last().contains("teal"));
    }
}

#[test]
fn a_tool_call_takes_each_form_of_result() {
    let rig = rig();
    let (mut server, thread) = served(&rig, with_tool());
    for (result, heard, status) in [
        (json!({"success": true, "contentItems": [{"type": "inputText", "text": "value"}]}), "value", "completed"),
        (json!({"success": true, "structuredContent": {"a": 1}}), r#"{"a":1}"#, "completed"),
        (json!({"success": false, "errorMessage": "broken"}), "broken", "failed"),
    ] {
        rig.model.play([call("lookup", json!({"key": 1})), say("done")]);
        server.turn(&thread, "go");
        assert_eq!(server.answer(TOOL_CALL, result)["arguments"], json!({"key": 1}));
        server.expect("turn/completed");
        assert!(rig.model.latest().last().contains(heard));
        assert_eq!(server.items("dynamicToolCall").last().unwrap()["status"], status);
    }
}

#[test]
fn anything_but_an_answer_refuses_and_the_turn_goes_on() {
    let rig = rig();
    let (mut server, thread) = served(&rig, with_tool());
    for (method, cause, heard) in kinds() {
        for rest in [r#""error":{"code":1,"message":"no"}}"#, r#""error":"no"}"#, r#""result":{}}"#, r#""result":{"#] {
            rig.model.play([cause.clone(), say("done")]);
            server.turn(&thread, "go");
            let id = &server.expect(method)["id"];
            server.send(format!(r#"{{"id":{id},{rest}"#));
            assert_eq!(server.expect("turn/completed")["params"]["turn"]["status"], "completed");
            assert!(rig.model.latest().last().contains(heard), "{method} {rest}");
        }
    }
}

#[test]
fn an_interrupt_or_the_clients_leaving_withdraws_a_request() {
    for ((method, cause, _), leaves) in kinds().into_iter().flat_map(|kind| [(kind.clone(), false), (kind, true)]) {
        let rig = rig();
        rig.model.play([cause, say("done")]);
        let (mut server, thread) = served(&rig, with_tool());
        let turn = server.turn(&thread, "go");
        server.expect(method);
        match leaves {
            true => drop(server.agent.child.stdin.take()),
            false => drop(server.request("turn/interrupt", json!({"threadId": thread, "turnId": turn}))),
        }
        assert_eq!(server.expect("turn/completed")["params"]["turn"]["status"], "interrupted");
        assert_eq!(server.params("serverRequest/resolved").len(), usize::from(method == QUESTION));
        assert_eq!(server.params("item/started").len(), server.params("item/completed").len());
        server.close().exits(0);

        let mut server = Server::new(&rig);
        server.request("thread/resume", json!({"threadId": thread}));
        run_turn(&mut server, &thread, "go on");
        assert!(rig.model.latest().well_formed());
    }
}

#[test]
fn unsubscribing_refuses_open_and_later_requests() {
    for (method, cause, heard) in kinds() {
        let rig = rig();
        rig.model.play([cause.clone(), cause, say("done")]);
        let (mut server, thread) = served(&rig, with_tool());
        server.turn(&thread, "go");
        server.expect(method);
        server.request("thread/unsubscribe", json!({"threadId": thread}));
        server.expect("thread/closed");
        assert_eq!(rig.results().iter().filter(|result| result.contains(heard)).count(), 2);
        assert_eq!((server.params(method).len(), &turns(&mut server, &thread)[0]["status"]), (1, &json!("completed")));
    }
}

#[test]
fn exec_answers_a_question_without_a_person() {
    let rig = rig();
    rig.turn([question(), say("done")]).exits(0);
    assert!(rig.results()[0].contains("nobody answered"));
}

#[test]
fn an_automatic_review_is_reported_from_start_to_end() {
    let rig = rig();
    let escalated = sh("true").arg("sandbox_permissions", "require_escalated").arg("justification", "needed");
    let verdict = |outcome| say(json!({"outcome": outcome, "rationale": "because"}).to_string());
    let edit = patch(&["*** Add File: f", "+x"]);
    let never = verdict("allow").after(&Gate::default());
    rig.model.play([escalated.clone(), verdict("allow"), edit, verdict("deny"), escalated, never]);
    let settings = json!({"sandbox": "read-only", "approvalPolicy": "on-request", "approvalsReviewer": "auto_review"});
    let (mut server, thread) = served(&rig, settings);
    let turn = server.turn(&thread, "go");
    rig.model.request(5);
    server.request("turn/interrupt", json!({"threadId": thread, "turnId": turn}));
    server.expect("turn/completed");

    let [started, ended] = ["started", "completed"].map(|it| server.params(&format!("item/autoApprovalReview/{it}")));
    assert!(started.iter().map(|it| &it["reviewId"]).eq(ended.iter().map(|it| &it["reviewId"])));
    assert_eq!(ended.iter().map(|it| &it["review"]["status"]).collect::<Vec<_>>(), ["approved", "denied", "aborted"]);
    assert_eq!(ended[1]["action"]["files"], json!([rig.path("f")]));
    assert_eq!(ended[1]["targetItemId"], server.items("fileChange")[0]["id"]);
    assert!(server.seen.iter().all(|message| message["id"].is_null()), "the client was asked");
}
