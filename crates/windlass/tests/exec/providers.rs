//! Whole turns over each wire, and what a provider's faults do to the result.

use std::time::Duration;

use testkit::{API_KEY, Rig, Wire, http_error, nothing, patch, say, sh, stream};

use crate::{assert_has, dead_url, failure, rig};

fn on_every_wire() -> impl Iterator<Item = Rig> {
    Wire::ALL.into_iter().map(|wire| {
        let rig = rig().wire(wire);
        rig.provider("request_max_retries = 1\nstream_max_retries = 1");
        rig
    })
}

#[test]
fn a_bug_is_fixed_over_every_wire_and_https() {
    for wire in Wire::ALL {
        let rig = rig().wire(wire).https();
        rig.write("sum.sh", "echo sum $((20 - 22))\n");
        let fix = patch(&["*** Update File: sum.sh", "@@", "-echo sum $((20 - 22))", "+echo sum $((20 + 22))"]);
        let check = || sh("sh sum.sh");
        let run =
            rig.turn([check().reasoning("let me see", "sealed-42"), fix, check(), stream(["fi", "xed"])]).exits(0);
        assert_eq!(run.item("agent_message")["text"], "fixed");
        assert_eq!(run.item("reasoning")["text"], "let me see");
        assert_has(&rig.results()[0], "sum -2");
        assert_has(&rig.results()[2], "sum 42");
        assert_has(rig.model.latest().text(), "sealed-42");
        assert!(
            rig.requests()
                .iter()
                .all(|request| request.well_formed() && request.connection == rig.model.latest().connection)
        );
    }
}

#[test]
fn a_certificate_from_a_stranger_gets_no_key() {
    let rig = rig().https().without_env("SSL_CERT_FILE");
    assert_has(&failure(&rig.turn([say("done")]).exits(1)), "certificate");
    assert_eq!(rig.requests().len(), 0);
}

#[test]
fn a_retried_error_is_shown_and_forgiven() {
    for rig in on_every_wire() {
        let run = rig.turn([http_error(503, "overloaded", "busy-now"), say("done")]).exits(0);
        assert_eq!(run.kinds(), ["thread.started", "turn.started", "error", "item.completed", "turn.completed"]);
        assert_has(run.events()[2]["message"].as_str().unwrap(), "busy-now");
    }
}

#[test]
fn a_wrong_key_fails_at_once_and_is_not_repeated() {
    for rig in on_every_wire() {
        let run = rig.turn([http_error(401, "invalid_api_key", &format!("wrong-key {API_KEY}"))]).exits(1);
        assert_has(&failure(&run), "wrong-key");
        assert!(rig.requests().len() == 1 && !run.out.contains(API_KEY) && !run.err.contains(API_KEY), "{run}");
    }
}

#[test]
fn a_reply_that_breaks_off_runs_nothing_and_is_no_answer() {
    for rig in on_every_wire() {
        let run = rig.turn([say("half").and(sh("touch ran")).cut(), say("whole")]).exits(0);
        assert_eq!(run.item("agent_message")["text"], "whole");
        assert!(!rig.path("ran").exists());

        rig.model.play([say("half").cut()]);
        assert_eq!(rig.run(&["exec", "go"]).exits(1).out, "");
    }
}

#[test]
fn a_reply_that_is_empty_or_ends_badly_is_no_success() {
    for rig in on_every_wire() {
        for reply in
            [nothing(), say("half").failing("server_error", "in-stream"), say("no").refused(), say("half").too_long()]
        {
            assert!(!failure(&rig.turn([reply]).exits(1)).is_empty());
        }
    }
}

#[test]
fn a_stream_that_falls_silent_is_asked_again() {
    let rig = rig();
    rig.provider("stream_idle_timeout_ms = 1000");
    let run = rig.turn([say("never").stall(Duration::from_secs(600)), say("done")]).exits(0);
    assert_eq!(run.item("agent_message")["text"], "done");
}

#[test]
fn an_unreachable_provider_is_named() {
    let (rig, (url, _reserved)) = (rig(), dead_url());
    rig.provider(&format!("base_url = '{url}'\nrequest_max_retries = 1"));
    assert_has(&failure(&rig.run(&["exec", "--json", "go"]).exits(1)), &url);
}
