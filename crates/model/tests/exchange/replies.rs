//! Replies that arrive whole.

use std::time::Duration;

use futures_util::FutureExt;
use testkit::{call, nothing, patch, raw, say, sh, stream};
use windlass_model::{Block, Ending, Entry, Progress, Usage, Wire};

use crate::{Talk, WIRES};

#[tokio::test]
async fn deltas_name_the_blocks_that_they_build() {
    for wire in WIRES {
        let reply = stream(["grö", "ße 你好"]).reasoning("hmm", "seal").usage(100, 60, 7);
        let outcome = Talk::new(wire, [reply]).ask().await;
        let deltas: Vec<_> = outcome.deltas.iter().map(|d| (d.index, d.is_reasoning, d.text.as_str())).collect();
        assert_eq!(deltas, [(0, true, "hmm"), (1, false, "grö"), (1, false, "ße 你好")], "{wire:?}");
        let reply = outcome.end.unwrap();
        assert_eq!(reply.message.blocks, [Block::Reasoning("hmm".into()), Block::Text("größe 你好".into())]);
        assert_eq!(reply.usage, Usage { input: 100, cache_read: 60, output: 7, ..Usage::default() }, "{wire:?}");
        assert_eq!(reply.ending, Ending::Finished);
    }
}

#[tokio::test]
async fn calls_and_reasoning_go_back_with_the_results() {
    for wire in WIRES {
        let calls = sh("ls").and(patch(&["*** Delete File: a"])).and(call("exec_command", r#"{"cmd":"broke"#));
        let mut talk = Talk::new(wire, [say("looking").and(calls).reasoning("hmm", "c2Vh+/bA=="), say("done")]);
        let message = talk.ask().await.end.unwrap().message;

        let edit = match wire {
            Wire::Responses => ("*** Begin Patch\n*** Delete File: a\n*** End Patch\n", true),
            _ => (r#"{"input":"*** Begin Patch\n*** Delete File: a\n*** End Patch\n"}"#, false),
        };
        let inputs: Vec<_> = message.calls().map(|call| (call.input.as_str(), call.freeform)).collect();
        assert_eq!(inputs, [(r#"{"cmd":"ls"}"#, false), edit, (r#"{"cmd":"broke"#, false)]);

        talk.history.push(Entry::Assistant(message.clone()));
        talk.ask().await;
        assert!(!talk.scripted.latest().well_formed(), "{wire:?}: calls without results passed");
        for (call, text) in message.calls().zip(["session ID 7\n", "two", "three"]) {
            talk.history.push(Entry::result(call.id.clone(), text, false));
        }
        assert_eq!(talk.ask().await.text(), "done");

        let request = talk.scripted.latest();
        let sealed = match wire {
            Wire::Responses => r#""text":"hmm"}],"encrypted_content":"c2Vh+/bA==""#,
            Wire::Chat => r#""text":"hmm","signature":"c2Vh+/bA==""#,
            Wire::Messages => r#""thinking":"hmm","signature":"c2Vh+/bA==""#,
        };
        assert!(request.well_formed() && request.text().contains(sealed), "{}", request.text());
        assert!(!request.text().contains("broke"), "{}", request.text());
        assert_eq!(request.results(), ["session ID 7\n", "two", "three"]);
        assert_eq!((request.last().as_str(), request.process_id()), ("three", 7));
    }
}

#[tokio::test]
async fn a_reply_at_the_output_limit_is_marked_and_not_retried() {
    for wire in WIRES {
        let talk = Talk::new(wire, [say("half").too_long()]);
        let outcome = talk.ask().await;
        assert_eq!((outcome.text().as_str(), outcome.end.unwrap().ending, talk.attempts()), ("half", Ending::Cut, 1));
    }
}

#[tokio::test]
async fn an_empty_reply_is_an_answer_only_where_one_is_allowed() {
    for wire in WIRES {
        let mut talk = Talk::new(wire, [say(" \n"), nothing().reasoning("hmm", "seal")]);
        let error = talk.ask().await.end.unwrap_err();
        assert_eq!(error.message, "the model's reply was empty (gave up after attempt 2)");
        talk.may_be_empty = true;
        assert_eq!((talk.ask().await.text().as_str(), talk.attempts()), ("", 3));
    }
}

#[tokio::test]
async fn events_may_be_framed_in_any_legal_way_and_split_anywhere() {
    let body = "\u{feff}: comment\r\n\r\nid: 1\r\nretry: soon\r\nx-trace: 7\r\nevent: a\r\nevent: b\r\n\
                data:{\"choices\":[{\"delta\":\r\ndata: {\"content\":\"你好\"}}]}\r\n\r\n\
                data\n\ndata: {\"choices\":[{\"finish_reason\":\"stop\"}]}\r\rdata: [DONE]\n\n";
    for size in [1, 2, 3, 7, body.len()] {
        let outcome = Talk::new(Wire::Chat, [raw(body.as_bytes().chunks(size))]).ask().await;
        assert_eq!((outcome.text().as_str(), outcome.retried.len()), ("你好", 0), "in pieces of {size}");
    }
}

#[tokio::test]
async fn the_last_event_needs_no_blank_line() {
    let body = r#"data: {"choices":[{"delta":{"content":"hi"},"finish_reason":"stop"}]}"#;
    assert_eq!(Talk::new(Wire::Chat, [raw([body, "\n"])]).ask().await.text(), "hi");
}

#[tokio::test]
async fn a_wait_for_progress_can_be_given_up_and_taken_up_again() {
    let talk = Talk::new(Wire::Chat, [stream(["a", "b"]).pace(Duration::from_millis(10))]);
    let (mut exchange, mut text) = (talk.exchange(&talk.client()), String::new());
    let finishing = async {
        loop {
            match exchange.next().now_or_never().map(Result::unwrap) {
                Some(Progress::Delta(delta)) => text += &delta.text,
                Some(Progress::Done(_)) => break,
                _ => tokio::time::sleep(Duration::from_millis(1)).await,
            }
        }
    };
    tokio::time::timeout(testkit::PATIENCE, finishing).await.unwrap();
    assert_eq!((text.as_str(), talk.attempts()), ("ab", 1));
}
