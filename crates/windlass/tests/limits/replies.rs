//! What a provider may send.

use testkit::{Reply, Wire, call, nothing, raw, sh};

use crate::*;

const MOST_PARTS: usize = 2000;

#[track_caller]
fn assert_refused(rig: &Rig, reply: Reply, why: &str) {
    let run = rig.turn([reply]).exits(1);
    assert_has(&run.err, why);
    assert_eq!((run.kinds().pop().unwrap().as_str(), rig.requests().len()), ("turn.failed", 1));
    assert_resumes(rig, &run.thread());
}

fn times(count: usize, reply: &Reply) -> Reply {
    (0..count).fold(nothing(), |all, _| all.and(reply.clone()))
}

#[test]
fn a_reply_with_too_many_calls_runs_none() {
    for wire in Wire::ALL {
        let rig = rig().wire(wire);
        rig.turn([times(MOST_PARTS, &call("unknown", "{}")), say("done")]).exits(0);
        assert_eq!(rig.results().len(), MOST_PARTS);
        for count in [MOST_PARTS + 1, 100_000] {
            assert_refused(&rig, times(count, &sh("touch ran")), "more than 2,000 calls");
        }
        assert!(!rig.path("ran").exists());
    }
}

#[test]
fn too_many_calls_in_a_single_event_are_refused_too() {
    let list = |item: fn(usize) -> String| (0..100_000).map(item).collect::<Vec<_>>().join(",");
    let chat = format!(r#"{{"choices":[{{"delta":{{"tool_calls":[{}]}}}}]}}"#, list(|n| format!(r#"{{"index":{n}}}"#)));
    let output = list(|_| r#"{"type":"function_call"}"#.into());
    let responses = format!(r#"{{"type":"response.completed","response":{{"output":[{output}]}}}}"#);
    for (wire, event) in [(Wire::Chat, chat), (Wire::Responses, responses)] {
        assert_refused(&rig().wire(wire), raw([format!("data: {event}\n\n")]), "more than 2,000 calls");
    }
}

#[test]
fn an_event_that_never_ends_is_refused() {
    let rig = rig();
    let endless = |piece: String| raw(["data: "]).tamper(move |frames| frames.extend(vec![piece.clone().into(); 40]));
    assert_refused(&rig, endless("x".repeat(1 << 20)), "32 MiB");
    assert_refused(&rig, endless(format!("{}\ndata: ", "x".repeat(1 << 20))), "32 MiB");
}

#[test]
fn a_stream_that_never_ends_is_refused() {
    let comment = format!(": {}\n\n", "x".repeat(1 << 20));
    assert_refused(&rig(), raw([""]).tamper(move |frames| *frames = vec![comment.clone().into(); 257]), "256 MiB");
}

#[test]
fn an_event_that_is_too_deep_or_has_too_many_values_is_refused() {
    let rig = rig().wire(Wire::Chat);
    let event = |json: String| raw([format!("data: {{\"extra\":{json}}}\n\n")]);
    for (json, why) in [
        (nested(DEEPEST), TOO_DEEP),
        (nested(1 << 20), TOO_DEEP),
        (zeros(MOST_VALUES), TOO_MANY),
        (zeros(15 << 20), TOO_MANY),
    ] {
        assert_refused(&rig, event(json), why);
    }
}

#[test]
fn a_huge_error_is_cut() {
    let rig = rig();
    let run = rig.turn([raw(vec!["x".repeat(1 << 20); 64]).status(400)]).exits(1);
    assert!(run.err.contains("400") && run.err.len() < 3000, "{run}");
}

#[test]
fn the_largest_counts_of_tokens_overflow_nothing() {
    let rig = rig();
    let most = |reply: Reply| reply.usage(u64::MAX / 2, 1, u64::MAX / 2);
    rig.configure("model_context_window = 9223372036854775807");
    let run = rig.turn([most(sh("true")), most(say("notes")), most(sh("echo")), most(say("done"))]).exits(0);
    assert_resumes(&rig, &run.thread());
}
