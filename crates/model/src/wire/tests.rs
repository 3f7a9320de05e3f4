//! Each fixture is the data of a stream's events, one to a line, in shapes that the providers document.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::{Block, Ending, Tool, Usage};

const RESPONSES: &str = include_str!("fixtures/responses.jsonl");
const CHAT: &str = include_str!("fixtures/chat.jsonl");
const MESSAGES: &str = include_str!("fixtures/messages.jsonl");
const FIXTURES: [(Wire, &str); 3] = [(Wire::Responses, RESPONSES), (Wire::Chat, CHAT), (Wire::Messages, MESSAGES)];

fn origin(wire: Wire, model: &str) -> Origin {
    Origin { provider: "p".into(), wire, model: model.into() }
}

fn assemble(wire: Wire, events: &str) -> Result<(Reply, Vec<Delta>), Error> {
    let (mut assembly, mut deltas, mut flow) = (assembler(wire), VecDeque::new(), Flow::Open);
    for event in events.lines() {
        flow = assembly.accept(event, &mut deltas)?;
    }
    if flow == Flow::Open {
        return Err(Error::transient("cut"));
    }
    Ok((assembly.finish(origin(wire, "m"))?, deltas.into()))
}

/// The request that follows a reply, as text.
fn next_request(wire: Wire, model: &Model, message: &Message) -> String {
    let results = message.calls().map(|call| Entry::result(call.id.clone(), "out", false));
    let user = |text: &str| Entry::user(text);
    let history: Vec<_> =
        [user("context"), user("task"), Entry::Assistant(message.clone())].into_iter().chain(results).collect();
    let tools = [Tool { name: "t".into(), description: "d".into(), parameters: json!({}), grammar: Some("g".into()) }];
    let request =
        Request { instructions: "system", tools: &tools, history: &history, cache_key: "key", ..Request::default() };
    let body = Encoder { model, request: &request, origin: &origin(wire, &model.name), freeform: false }.encode();
    String::from_utf8(body.unwrap()).unwrap()
}

fn named(name: &str) -> Model {
    Model { name: name.into(), ..Model::default() }
}

#[test]
fn every_wire_gives_the_same_reply() {
    for (wire, events) in FIXTURES {
        let (reply, deltas) = assemble(wire, events).unwrap();
        let call =
            |id: &str, input: &str| Call { id: id.into(), name: "run".into(), input: input.into(), freeform: false };
        let calls: Vec<_> = reply.message.calls().cloned().collect();
        assert_eq!(calls, [call("call_a", r#"{"cmd":"ls"}"#), call("call_b", r#"{"cmd":"cu"#)], "{wire:?}");
        assert_eq!(reply.message.blocks[0], Block::Reasoning("First\nSecond".into()), "{wire:?}");
        assert_eq!(reply.message.texts().collect::<Vec<_>>(), ["Looking."]);
        assert_eq!(reply.usage, Usage { input: 100, cache_read: 60, cache_write: 30, output: 20, reasoning: 5 });
        for (index, block) in reply.message.blocks.iter().enumerate() {
            let shown: String = deltas.iter().filter(|d| d.index == index).map(|d| d.text.as_str()).collect();
            if let Block::Text(text) | Block::Reasoning(text) = block {
                assert_eq!(&shown, text, "{wire:?}");
            }
        }
    }
}

#[test]
fn opaque_parts_go_back_verbatim_and_only_to_their_origin() {
    let kept = [
        &[r#"{"id":"rs_1", "type":"reasoning","encrypted_content":"OPAQUE\u003d","#, r#""phase":"commentary""#][..],
        &[
            r#""reasoning":"First\nSecond""#,
            r#"[{"type":"reasoning.text","index":0,"text":"First\nSecond","signature":"OPAQUE"}]"#,
            r#""extra_content":{"google":{"thought_signature":"OPAQUE"}}"#,
        ],
        &[
            r#"{"type":"thinking","thinking":"First\nSecond","signature":"OPAQUE"}"#,
            r#"{"type":"redacted_thinking","data":"OPAQUE"}"#,
        ],
    ];
    for ((wire, events), kept) in FIXTURES.into_iter().zip(kept) {
        let message = assemble(wire, events).unwrap().0.message;
        let stored: Message = serde_json::from_str(&serde_json::to_string(&message).unwrap()).unwrap();
        let same = next_request(wire, &named("m"), &stored);
        assert!(kept.iter().all(|part| same.contains(part)), "{same}");
        assert_eq!(same.matches("call_b").count(), 2);
        for (other_wire, _) in FIXTURES {
            let other = next_request(other_wire, &named("other"), &stored);
            assert!(!other.contains("OPAQUE") && other.contains("Looking."), "{other}");
            assert_eq!(other.matches("c00000003").count(), 2, "{other}");
            assert!(![&same, &other].iter().any(|body| body.contains(r#"\"cu"#)), "broken arguments went back");
        }
    }
}

#[test]
fn each_wire_asks_for_caching_in_its_own_way() {
    let message = assemble(Wire::Messages, MESSAGES).unwrap().0.message;
    let body = |wire, model| serde_json::from_str::<Value>(&next_request(wire, &named(model), &message)).unwrap();
    assert_eq!(body(Wire::Responses, "m")["prompt_cache_key"], "key");

    let messages = body(Wire::Messages, "m");
    let marked =
        [&messages["system"][0], &messages["messages"][0]["content"][1], &messages["messages"][2]["content"][1]];
    assert!(marked.iter().all(|block| block["cache_control"]["type"] == "ephemeral"));
    assert_eq!(messages.to_string().matches("cache_control").count(), 3);

    assert_eq!(body(Wire::Chat, "anthropic/claude-x").to_string().matches("cache_control").count(), 2);
    assert_eq!(body(Wire::Chat, "m")["messages"][1], json!({"role": "user", "content": "context\n\ntask"}));
}

#[test]
fn unset_settings_are_left_out() {
    let message = Message { blocks: vec![], verbatim: None };
    let keys = |wire| {
        parse::<Value>(&next_request(wire, &named("m"), &message))
            .unwrap()
            .as_object()
            .unwrap()
            .keys()
            .cloned()
            .collect::<Vec<_>>()
    };
    assert_eq!(keys(Wire::Chat), ["model", "stream", "stream_options", "tools", "messages"]);
    assert_eq!(keys(Wire::Messages), ["model", "stream", "max_tokens", "tools", "system", "messages"]);

    let thinking = |name| {
        let model = Model { reasoning_effort: Some("medium".into()), ..named(name) };
        parse::<Value>(&next_request(Wire::Messages, &model, &message)).unwrap()["thinking"]["type"].clone()
    };
    assert_eq!([thinking("claude-haiku-4-5"), thinking("claude-opus-5-6")], ["enabled", "adaptive"]);
}

#[test]
fn endings_and_errors_inside_a_stream_are_told_apart() {
    use ErrorKind::*;
    let incomplete = |reason| {
        json!({"type": "response.incomplete", "response": {"incomplete_details": {"reason": reason}}}).to_string()
    };
    let finish = |reason| json!({"choices": [{"delta": {}, "finish_reason": reason}]}).to_string();
    let stop = |reason| {
        format!("{}\n{{\"type\":\"message_stop\"}}", json!({"type": "message_delta", "delta": {"stop_reason": reason}}))
    };
    let refusal = r#"{"type":"response.completed","response":{"output":[{"type":"message","content":[{"type":"refusal","refusal":"no"}]}]}}"#;
    for (wire, events, expected) in [
        (Wire::Responses, incomplete("max_output_tokens"), Ok(Ending::Cut)),
        (Wire::Responses, incomplete("content_filter"), Err(Refused)),
        (Wire::Responses, incomplete("steered"), Err(Permanent)),
        (Wire::Responses, refusal.into(), Err(Refused)),
        (Wire::Responses, r#"{"type":"response.completed","response":{"end_turn":false}}"#.into(), Ok(Ending::Paused)),
        (
            Wire::Responses,
            r#"{"type":"response.failed","response":{"error":{"code":"context_length_exceeded"}}}"#.into(),
            Err(Overflow),
        ),
        (Wire::Responses, r#"{"type":"error","code":"insufficient_quota","message":"m"}"#.into(), Err(OutOfMoney)),
        (Wire::Responses, r#"{"type":"error","error":{"code":"server_error"}}"#.into(), Err(Transient)),
        (Wire::Chat, finish("length"), Ok(Ending::Cut)),
        (Wire::Chat, finish("content_filter"), Err(Refused)),
        (Wire::Chat, finish("error"), Err(Transient)),
        (Wire::Chat, r#"{"choices":[{"delta":{"refusal":"no"},"finish_reason":"stop"}]}"#.into(), Err(Refused)),
        (Wire::Chat, r#"{"error":{"code":429,"message":"m"}}"#.into(), Err(RateLimited)),
        (Wire::Chat, "[DONE]".into(), Err(Transient)),
        (Wire::Messages, stop("max_tokens"), Ok(Ending::Cut)),
        (Wire::Messages, stop("pause_turn"), Ok(Ending::Paused)),
        (Wire::Messages, stop("refusal"), Err(Refused)),
        (Wire::Messages, stop("model_context_window_exceeded"), Err(Overflow)),
        (Wire::Messages, stop("brand_new"), Err(Permanent)),
        (Wire::Messages, r#"{"type":"error","error":{"type":"overloaded_error"}}"#.into(), Err(Transient)),
        (Wire::Messages, r#"{"type":"error","error":{"type":"invalid_request_error"}}"#.into(), Err(Permanent)),
    ] {
        let outcome = assemble(wire, &events).map(|(reply, _)| reply.ending).map_err(|error| error.kind);
        assert_eq!(outcome, expected, "{events}");
    }
}

#[test]
fn chat_calls_are_kept_apart_without_help_from_their_index() {
    let whole = |head: &str| {
        format!(
            r#"{{"choices":[{{"delta":{{"tool_calls":[{{{head}"function":{{"name":"run","arguments":"{{}}"}}}}]}}}}]}}"#
        )
    };
    for heads in [[r#""index":0,"id":"a","#, r#""index":0,"id":"b","#], [r#""id":"a","#, r#""id":"b","#], ["", ""]] {
        let events =
            format!("{}\n{}\n{}", whole(heads[0]), whole(heads[1]), r#"{"choices":[{"finish_reason":"stop"}]}"#);
        let message = assemble(Wire::Chat, &events).unwrap().0.message;
        let calls: Vec<_> = message.calls().collect();
        assert!(
            calls.len() == 2 && calls[0].id != calls[1].id && calls.iter().all(|call| call.input == "{}"),
            "{calls:?}"
        );
    }
}

/// Replaces the `n`th value of a document, counting depth first.
fn replace(value: &mut Value, n: &mut usize, with: &Value) {
    *n = n.wrapping_sub(1);
    match value {
        _ if *n == usize::MAX => *value = with.clone(),
        Value::Array(items) => items.iter_mut().for_each(|item| replace(item, n, with)),
        Value::Object(fields) => fields.values_mut().for_each(|field| replace(field, n, with)),
        _ => {}
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..ProptestConfig::default() })]

    #[test]
    fn a_stream_of_wrong_shapes_fails_or_gives_a_valid_next_request(
        (wire, events) in prop::sample::select(&FIXTURES),
        mut n in 0..160usize,
        with in prop::sample::select(vec![json!(null), json!(7), json!("x"), json!([]), json!({}), json!([1])]),
    ) {
        let mut events: Value = events.lines().filter_map(|line| parse::<Value>(line).ok()).collect();
        replace(&mut events, &mut n, &with);
        let events: Vec<String> = events.as_array().into_iter().flatten().map(Value::to_string).collect();
        if let Ok((reply, _)) = assemble(wire, &events.join("\n")) {
            let body = next_request(wire, &named("m"), &reply.message);
            prop_assert!(is_object(&body));
            prop_assert!(reply.message.calls().all(|call| !call.id.is_empty() && body.contains(&call.id)));
        }
    }
}

#[test]
fn fuzzed_streams_fail_or_give_a_valid_next_request_however_they_are_split() {
    for (wire, events) in FIXTURES {
        testkit::fuzz(&[events], |input| {
            let lines = input.split(|byte| *byte == b'\n');
            let stream: Vec<u8> = lines.flat_map(|line| [b"data: ", line, b"\r\n\r\n"].concat()).collect();
            let decode = |size| {
                let mut decoder = crate::sse::Decoder::default();
                stream.chunks(size).flat_map(|chunk| decoder.feed(chunk)).collect::<Vec<_>>()
            };
            let events = decode(stream.len());
            assert_eq!(events, decode(1 + input.len() % 9));
            let Ok((reply, _)) = assemble(wire, &events.join("\n")) else { return false };
            let line = serde_json::to_string(&reply.message).unwrap();
            assert!(!line.contains('\n') && reply.message.calls().all(|call| !call.id.is_empty()));
            let stored = serde_json::from_str(&line).unwrap();
            assert!(FIXTURES.iter().all(|(next, _)| is_object(&next_request(*next, &named("m"), &stored))));
            true
        });
    }
}
