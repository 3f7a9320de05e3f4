use testkit::{Reply, Rig, Value, Wire, json, raw, say};

use crate::{WIRES, rig};

fn events(events: Vec<Value>) -> Reply {
    raw(events.into_iter().map(|event| format!("data: {event}\n\n")))
}

fn search_tool(rig: &Rig) -> Option<Value> {
    let request = rig.model.latest();
    request.body()["tools"].as_array().unwrap().iter().find(|tool| tool.to_string().contains("web_search")).cloned()
}

#[test]
fn search_is_offered_only_as_far_as_it_is_configured() {
    for wire in WIRES {
        let rig = rig().wire(wire);
        rig.configure("[tools.web_search]\nallowed_domains = ['docs.test']");
        rig.turn([say("done")]).exits(0);
        assert_eq!(search_tool(&rig), None);
        for (mode, is_live) in [("cached", false), ("live", true)] {
            let run = rig.turn_with(&["-c", &format!("web_search={mode}"), "go"], [say("done")]).exits(0);
            let limit = json!({"allowed_domains": ["docs.test"]});
            let expected = match wire {
                Wire::Responses => {
                    Some(json!({"type": "web_search", "external_web_access": is_live, "filters": limit}))
                }
                Wire::Messages if is_live => {
                    Some(json!({"type": "web_search_20250305", "name": "web_search", "allowed_domains": ["docs.test"]}))
                }
                Wire::Messages | Wire::Chat => None,
            };
            assert_eq!(run.items("error").len(), usize::from(expected.is_none()), "{run}");
            assert_eq!(search_tool(&rig), expected);
        }
    }
}

#[test]
fn a_search_is_an_item_and_goes_back_to_the_provider_whole() {
    let searched = json!({"type": "web_search_call", "id": "ws_1", "action": {"type": "search", "query": "tides"}});
    let said =
        json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "High at six."}]});
    let responses = vec![json!({"type": "response.completed", "response": {"output": [searched, said]}})];

    let start = |index, block| json!({"type": "content_block_start", "index": index, "content_block": block});
    let grow = |index, delta| json!({"type": "content_block_delta", "index": index, "delta": delta});
    let messages = vec![
        start(0, json!({"type": "server_tool_use", "id": "ws_1", "name": "web_search", "input": {}})),
        grow(0, json!({"type": "input_json_delta", "partial_json": r#"{"query": "tides"}"#})),
        start(1, json!({"type": "web_search_tool_result", "tool_use_id": "ws_1", "content": []})),
        start(2, json!({"type": "text", "text": ""})),
        grow(2, json!({"type": "text_delta", "text": "High at "})),
        start(3, json!({"type": "text", "text": ""})),
        grow(3, json!({"type": "citations_delta", "citation": {"encrypted_index": "OPAQUE"}})),
        grow(3, json!({"type": "text_delta", "text": "six."})),
        json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}}),
        json!({"type": "message_stop"}),
    ];
    for (wire, reply, kept) in [(Wire::Responses, responses, "ws_1"), (Wire::Messages, messages, "OPAQUE")] {
        let rig = rig().wire(wire);
        rig.configure("web_search = 'live'");
        let run = rig.turn([events(reply)]).exits(0);
        assert_eq!(run.item("web_search")["action"], json!({"type": "search", "query": "tides"}));
        assert_eq!(run.item("agent_message")["text"], "High at six.");
        assert_eq!(run.kinds()[2..4], ["item.started", "item.completed"]);

        rig.turn_with(&["resume", &run.thread(), "more"], [say("done")]).exits(0);
        assert!([kept, r#""query":"tides""#].iter().all(|part| rig.model.latest().text().contains(part)), "{wire:?}");
    }
}
