//! What is tried again, and what is not.

use std::time::Duration;

use testkit::{Gate, PATIENCE, http_error, raw, say, sh};
use windlass_model::{ErrorKind, Wire};

use crate::{Talk, WIRES};

#[tokio::test]
async fn a_busy_provider_is_asked_again_when_it_says() {
    for wire in WIRES {
        let limited = http_error(429, "rate_limit_exceeded", "slow").header("retry-after", "0.05");
        let down = http_error(503, "server_error", "down").header("retry-after-ms", "20");
        let talk = Talk::new(wire, [limited, down, say("at last")]);
        let outcome = talk.ask().await;
        let retried: Vec<_> = outcome.retried.iter().map(|(error, after)| (error.kind, after.as_millis())).collect();
        assert_eq!(retried, [(ErrorKind::RateLimited, 50), (ErrorKind::Transient, 20)]);
        assert_eq!(outcome.text(), "at last");
        let requests = talk.scripted.requests();
        assert!(requests[1].at - requests[0].at >= Duration::from_millis(50), "it did not wait");
        assert_eq!(requests[0].text(), requests[2].text());
    }
}

#[tokio::test]
async fn retries_run_out() {
    let talk = Talk::new(Wire::Responses, [http_error(500, "server_error", "down").header("retry-after", "0")]);
    let message = talk.ask().await.end.unwrap_err().message;
    assert_eq!(message, format!("{}/responses answered 500: down (gave up after attempt 3)", talk.scripted.url));
    assert_eq!(talk.attempts(), 3);
}

#[tokio::test]
async fn what_cannot_succeed_fails_at_once() {
    let page = raw(["<html>a web site</html>"]).header("content-type", "text/html");
    let cases = [
        (http_error(401, "invalid_api_key", "wrong key"), ErrorKind::Unauthorized, "wrong key"),
        (http_error(429, "insufficient_quota", "no money"), ErrorKind::OutOfMoney, "no money"),
        (http_error(400, "context_length_exceeded", "too much"), ErrorKind::Overflow, "too much"),
        (http_error(404, "not_found", "no model"), ErrorKind::Permanent, "base_url"),
        (http_error(429, "rate_limit", "later").header("retry-after", "86400"), ErrorKind::RateLimited, "86400 s"),
        (http_error(200, "insufficient_quota", "no money"), ErrorKind::OutOfMoney, "no money"),
        (page, ErrorKind::Permanent, "base_url"),
        (sh("ls").failing("insufficient_quota", "no money"), ErrorKind::OutOfMoney, "no money"),
        (sh("ls").failing("invalid_request_error", "bad"), ErrorKind::Permanent, "bad"),
        (say("I will").refused(), ErrorKind::Refused, "refused"),
    ];
    for wire in WIRES {
        for (reply, kind, words) in cases.clone() {
            let talk = Talk::new(wire, [reply, say("asked again")]);
            let error = talk.ask().await.end.unwrap_err();
            assert_eq!((error.kind, talk.attempts()), (kind, 1), "{wire:?}: {error}");
            assert!(error.message.contains(words), "{wire:?}: {error}");
        }
    }
}

#[tokio::test]
async fn nothing_is_kept_of_a_reply_that_breaks_off() {
    let partial = say("partial").and(sh("ls"));
    let cases = [
        (partial.clone().cut(), "the connection to http://127.0.0.1:"),
        (partial.failing("overloaded_error", "busy"), "the provider reported an error: busy"),
        (raw([": no events\n\n"]), "the reply from http://127.0.0.1:"),
        (raw(["data: {\"type\":\n\n"]), "the reply holds a garbled event"),
    ];
    for wire in WIRES {
        for (broken, beginning) in cases.clone() {
            let outcome = Talk::new(wire, [broken, say("whole")]).ask().await;
            assert!(outcome.retried[0].0.message.starts_with(beginning), "{wire:?}: {:?}", outcome.retried);
            assert_eq!((outcome.text().as_str(), outcome.deltas.len()), ("whole", 1));
            assert_eq!(outcome.end.unwrap().message.calls().count(), 0);
        }
    }
}

#[tokio::test]
async fn silence_has_a_deadline_before_and_after_the_headers() {
    for wire in WIRES {
        for silent in [say("late").after(&Gate::default()), say("late").stall(PATIENCE)] {
            let mut talk = Talk::new(wire, [silent]);
            (talk.provider.request_retries, talk.provider.stream_retries) = (0, 0);
            talk.provider.idle_timeout = Duration::from_millis(100);
            let error = talk.ask().await.end.unwrap_err();
            assert_eq!(error.kind, ErrorKind::Transient);
            assert!(error.message.contains("was silent for 100ms (stream_idle_timeout_ms)"), "{wire:?}: {error}");
        }
    }
}

#[tokio::test]
async fn keep_alives_do_not_put_the_deadline_off_for_ever() {
    let pings = [": alive\n\n", "event: ping\ndata: {\"type\":\"ping\"}\n\n"].repeat(10_000);
    let mut talk = Talk::new(Wire::Messages, [raw(pings).pace(Duration::from_millis(5))]);
    (talk.provider.idle_timeout, talk.provider.stream_retries) = (Duration::from_millis(400), 0);
    let error = talk.ask().await.end.unwrap_err();
    assert!(error.message.contains("sent only keep-alives for 4s"), "{error}");
}
