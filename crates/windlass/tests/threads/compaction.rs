//! A context that fills.

use testkit::*;

use crate::*;

fn full(command: &str) -> Reply {
    sh(command).usage(250_000, 0, 10)
}

#[test]
fn a_summary_replaces_the_work_and_the_requests_stay() {
    for wire in WIRES {
        let rig = rig().wire(wire);
        let thread = rig.turn_with(&["first-request"], [sh("echo $((6*7))x"), say("first-answer")]).thread();
        let before = rig.read(journal(&rig, &thread));
        let replies = [full("echo $((6*8))x"), say("the-summary"), say("done")];
        let run = rig.turn_with(&["resume", &thread, "second-request"], replies).exits(0);
        assert_eq!(run.item("agent_message")["text"], "done");
        assert!(["42x", "48x"].iter().all(|it| rig.model.request(1).text().contains(it)));
        let live = rig.model.latest();
        resume(&rig, &thread, [say("done")]).exits(0);
        for request in [live, rig.model.latest()] {
            for part in ["<earlier_request>\\nfirst-request", "<current_request>\\nsecond-request", "the-summary"] {
                assert_has(request.text(), part);
            }
            assert!(request.well_formed() && request.results().is_empty() && !request.text().contains("42x"));
        }
        let added = rig.read(journal(&rig, &thread)).strip_prefix(&before).unwrap().to_owned();
        assert!(!added.contains("first-request") && added.matches("the-summary").count() == 1);
    }
}

#[test]
fn the_plan_and_live_processes_carry_over() {
    let rig = rig();
    let plan = call("update_plan", json!({"plan": [{"step": "the-step", "status": "in_progress"}]}));
    let reader = sh("read line; echo got-$line").arg("tty", true);
    rig.turn([plan, reader, full("true"), say("the-summary"), write_stdin("x\n"), say("done")]).exits(0);
    assert_has(rig.model.request(4).text(), "the-step");
    assert_has(&rig.results()[0], "got-x");
}

/// Types into the process that the notes name.
fn write_stdin(chars: &'static str) -> Reply {
    then(move |request| {
        let (_, rest) = request.text().split_once("Still running, with session ID ").unwrap();
        call(
            "write_stdin",
            json!({"session_id": rest.split(':').next().unwrap().parse::<u64>().unwrap(), "chars": chars}),
        )
    })
}

#[test]
fn an_overflow_is_survived_in_each_spelling() {
    for (wire, refusal) in [
        (Wire::Responses, http_error(400, "context_length_exceeded", "no")),
        (Wire::Responses, nothing().failing("context_length_exceeded", "no")),
        (Wire::Messages, http_error(400, "invalid_request_error", "prompt is too long: 9 tokens > 8 maximum")),
        (
            Wire::Messages,
            http_error(400, "invalid_request_error", "input length and `max_tokens` exceed context limit"),
        ),
        (Wire::Messages, http_error(413, "request_too_large", "no")),
        (Wire::Chat, http_error(400, "bad", "This model's maximum context length is 8 tokens")),
        (Wire::Chat, http_error(500, "exceed_context_size_error", "no")),
        (Wire::Chat, http_error(400, "bad", "The input token count exceeds the maximum number of tokens allowed")),
        (Wire::Chat, http_error(400, "bad", "Input is too long for requested model.")),
        (Wire::Chat, http_error(429, "rate_limit_exceeded", "Request too large for this model")),
        (Wire::Chat, raw(["<html>"]).status(413)),
    ] {
        let rig = rig().wire(wire);
        rig.turn([sh("echo $((6*7))x"), refusal, say("the-summary"), say("done")]).exits(0);
        let last = rig.model.latest();
        assert!(last.index == 3 && last.text().contains("the-summary") && !last.text().contains("42x"), "{wire:?}");
    }
}

#[test]
fn the_request_for_a_summary_shrinks_until_it_fits() {
    let rig = rig();
    let overflow = || http_error(400, "context_length_exceeded", "no");
    let summary = then(move |request| match request.text().contains("the-summary") {
        true => say("done"),
        false if request.size > 8000 => overflow(),
        false => say("the-summary"),
    });
    let run = rig.turn([sh("seq 6000").and(sh("seq 7000")), overflow(), summary]).exits(0);
    assert!(run.item("agent_message")["text"] == "done" && rig.requests().len() > 4);
}

#[test]
fn an_overflow_that_no_summary_cures_ends_the_turn() {
    let rig = rig();
    let overflow = || http_error(400, "context_length_exceeded", "too long");
    assert_has(&failure(&rig.turn([overflow()]).exits(1)), "nothing to compact");
    assert_has(&failure(&rig.turn([sh("true"), overflow(), say("notes"), overflow()]).exits(1)), "nothing to compact");
    let run = rig.turn([sh("echo $((6*7))x; seq 5000"), overflow()]).exits(1);
    assert_has(&failure(&run), "too long");
    resume(&rig, &run.thread(), [say("done")]).exits(0);
    assert_has(&rig.results()[0], "42x");
}

#[test]
fn the_configuration_sets_when_and_how() {
    for (setting, tokens, requests) in [
        ("", 200_000, 2),
        ("model_context_window = 10000", 9100, 3),
        ("model_context_window = 10000", 8000, 2),
        ("model_auto_compact_token_limit = 5000", 5100, 3),
    ] {
        let rig = rig();
        rig.configure(&format!("compact_prompt = 'own-words'\n{setting}"));
        rig.turn([sh("true").usage(tokens, 0, 10), say("done")]).exits(0);
        assert_eq!(
            (rig.requests().len(), rig.model.request(1).text().contains("own-words")),
            (requests, requests == 3)
        );
    }
}

#[test]
fn the_turns_skill_and_schema_carry_over_and_a_secret_does_not() {
    let rig = rig();
    rig.write(".agents/skills/tidy/SKILL.md", "---\nname: tidy\ndescription: Tidies\n---\nthe-steps\n");
    rig.write("schema.json", r#"{"type": "array"}"#);
    let replies = [full("true"), say(format!("the-summary {API_KEY}")), say("[]")];
    rig.turn_with(&["--output-schema", "schema.json", "use $tidy"], replies).exits(0);
    for part in ["the-summary [secret]", "the-steps", "fits this JSON Schema"] {
        assert_has(rig.model.latest().text(), part);
    }
}
