use testkit::{Reply, Rig, Run, Server, Value, Wire, http_error, json, nothing, say, sh};

use crate::{WIRES, refusal, rig};

const RIGHT: &str = r#"{"count": 3}"#;
const WRONG: &str = r#"{"count": "three"}"#;

fn schema() -> Value {
    json!({"type": "object", "properties": {"count": {"type": "integer"}}, "required": ["count"], "additionalProperties": false})
}

fn run(rig: &Rig, schema: impl ToString, replies: impl IntoIterator<Item = Reply>) -> Run {
    rig.write("schema.json", schema.to_string());
    rig.model.play(replies);
    rig.run(&["exec", "--output-schema", "schema.json", "-o", "answer", "go"])
}

#[test]
fn the_schema_is_sent_where_it_blocks_no_call_and_a_wrong_answer_goes_back() {
    for wire in WIRES {
        let rig = rig().wire(wire);
        let run = run(&rig, schema(), [sh("true"), say(WRONG), say(format!("```json\n{RIGHT}\n```"))]).exits(0);
        assert_eq!((run.out, rig.read("answer")), (format!("{RIGHT}\n"), RIGHT.into()));
        let (place, expected) = match wire {
            Wire::Responses => ("/text/format/schema", [true; 3]),
            Wire::Chat => ("/response_format/json_schema/schema", [false, false, true]),
            Wire::Messages => ("/output_config/format/schema", [true; 3]),
        };
        let sent: Vec<_> = rig.requests().iter().map(|it| it.body().pointer(place) == Some(&schema())).collect();
        assert_eq!(sent, expected, "{wire:?}");
        assert!(rig.model.request(0).text().contains("fits this JSON Schema"));
        assert!(rig.model.latest().text().contains("'/count': want integer"), "{}", rig.model.latest().text());
    }
}

#[test]
fn the_third_wrong_answer_fails_the_run_and_none_is_passed_on() {
    let rig = rig();
    let run = run(&rig, schema(), [sh("true"), nothing(), say("three"), say(WRONG), say(RIGHT)]).exits(1);
    assert_eq!((&*run.out, &*rig.read("answer"), rig.requests().len()), ("", "", 4));
    assert!(run.err.contains("want integer"), "{run}");

    let run = rig.turn_with(&["--output-schema", "schema.json", "go"], [say(WRONG), say(RIGHT)]).exits(0);
    assert_eq!(run.item("agent_message")["text"], RIGHT);
}

#[test]
fn strictness_is_asked_for_only_where_the_schema_allows_it() {
    let rig = rig();
    for (schema, answer, strict) in [
        (schema(), RIGHT, json!(true)),
        (json!({"type": "object"}), RIGHT, json!(false)),
        (json!({"type": "array"}), "[1]", json!(null)),
    ] {
        run(&rig, schema, [say(answer)]).exits(0);
        assert_eq!(rig.model.latest().body()["text"]["format"]["strict"], strict);
    }
}

#[test]
fn a_schema_that_the_provider_refuses_is_still_checked() {
    let rig = rig();
    let run = run(&rig, schema(), [http_error(400, "bad", "Invalid schema"), say(WRONG), say(RIGHT)]).exits(0);
    assert!(run.out.trim() == RIGHT && rig.model.latest().body()["text"].is_null());
}

#[test]
fn a_schema_that_is_broken_or_reaches_out_fails_before_any_request() {
    let rig = rig();
    let file = format!("file://{}", rig.write("other.json", "{}").display());
    for (schema, why) in [
        ("{".into(), "not JSON"),
        ("null".into(), "not a JSON object"),
        (RIGHT.into(), "keyword"),
        (json!({"type": "strin"}).to_string(), "/type"),
        (json!({"$ref": "#/$defs/absent"}).to_string(), "absent"),
        (json!({"$ref": "other.json"}).to_string(), "no other document"),
        (json!({"$ref": file}).to_string(), "no other document"),
        (json!({"$ref": rig.model.url}).to_string(), "no other document"),
    ] {
        let run = run(&rig, schema, [say("{}")]).exits(1);
        assert!(run.err.contains(why) && rig.requests().is_empty(), "{run}");
    }
}

#[test]
fn a_clients_schema_holds_for_one_turn() {
    let rig = rig();
    rig.model.play([say(WRONG), say(RIGHT), say("words")]);
    let mut server = Server::new(&rig);
    let thread = server.thread(json!({}));
    let turn = |schema| json!({"threadId": thread, "input": [{"type": "text", "text": "go"}], "outputSchema": schema});
    assert!(refusal(&mut server, "turn/start", turn(json!({"type": 7}))).contains("output schema"));
    for schema in [schema(), Value::Null] {
        server.request("turn/start", turn(schema));
        assert_eq!(server.expect("turn/completed")["params"]["turn"]["status"], "completed");
    }
    let answers = server.items("agentMessage").into_iter().filter(|item| item["phase"] == "final_answer");
    assert_eq!(answers.map(|item| &item["text"]).collect::<Vec<_>>(), [RIGHT, "words"]);
}
