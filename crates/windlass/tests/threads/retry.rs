//! `--thread-id`.

use testkit::*;

use crate::*;

const RETRY: [&str; 3] = ["--thread-id", ID, "the-task"];

#[test]
fn a_finished_thread_prints_its_result_again_without_a_request() {
    let rig = rig();
    let first = rig.turn_with(&RETRY, [sh("echo x >> count"), say("the-answer")]).exits(0);
    let saved = rig.read(journal(&rig, ID));
    let again = rig.turn_with(&RETRY, [say("wrong")]).exits(0);
    assert_eq!((first.thread().as_str(), &again.out), (ID, &first.out));
    let plain = rig.run(&[&["exec", "-o", "answer", "--summary", SUMMARY], &RETRY[..]].concat()).exits(0);
    assert_eq!((plain.out.as_str(), rig.read("answer").as_str()), ("the-answer\n", "the-answer"));
    assert_eq!((rig.requests().len(), rig.read("count").as_str()), (0, "x\n"));
    assert_eq!((&summary(&rig)["replayed"], rig.read(journal(&rig, ID))), (&json!(true), saved));
}

#[test]
fn an_unfinished_turn_goes_on_and_is_asked_once() {
    let rig = rig();
    rig.turn_with(&[&["--max-steps", "1"], &RETRY[..]].concat(), [sh("echo $((6*7))x")]).exits(124);
    rig.turn_with(&RETRY, [http_error(400, "bad", "no")]).exits(1);
    rig.turn_with(&RETRY, [say("the-answer")]).exits(0);
    assert!(rig.model.latest().text().matches("the-task").count() == 1 && rig.results()[0].contains("42x"));
    assert_eq!(rig.turn_with(&RETRY, [say("wrong")]).exits(0).item("agent_message")["text"], "the-answer");
}

#[test]
fn another_prompt_is_no_retry() {
    for first in [say("done"), http_error(400, "bad", "no")] {
        let rig = rig();
        rig.turn_with(&RETRY, [first]);
        let run = rig.turn_with(&["--thread-id", ID, "something else"], [say("wrong")]).exits(1);
        assert_has(&run.err, "another prompt");
        assert!(rig.requests().is_empty() && run.items("agent_message").is_empty());
    }
}

#[test]
fn a_prompt_that_holds_a_secret_is_known_again() {
    let rig = rig();
    let args = ["--thread-id", ID, API_KEY];
    rig.turn_with(&args, [say("done")]).exits(0);
    rig.turn_with(&args, [say("wrong")]).exits(0);
    assert!(rig.requests().is_empty() && !rig.read(journal(&rig, ID)).contains(API_KEY));
}

#[test]
fn a_retry_claims_no_success_that_the_first_try_did_not_earn() {
    let rig = rig();
    let with = |flags: &[&'static str]| [flags, &RETRY].concat();
    let escape = sh("true").arg("sandbox_permissions", "require_escalated").arg("justification", "please");
    rig.turn_with(&with(&["--fail-on-denial", "--verify", "true"]), [escape, say("done")]).exits(1);
    rig.turn_with(&with(&["--fail-on-denial"]), [say("wrong")]).exits(1);
    rig.turn_with(&with(&["--verify", "true"]), [say("wrong")]).exits(0);
    assert!(rig.requests().is_empty());
    rig.turn_with(&with(&["--verify", "false"]), [say("done")]).exits(1);
}

#[test]
fn tries_that_overlap_do_the_work_once() {
    let rig = rig();
    let tries: Vec<_> = (0..8).map(|_| rig.start(&[&["exec"], &RETRY[..]].concat())).collect();
    for run in tries.into_iter().map(Agent::finish) {
        assert!(run.out == "done\n" || (run.code == 1 && run.err.contains("active writer")), "{run}");
    }
    assert_eq!(rig.requests().len(), 1);
}

#[test]
fn a_review_does_not_pass_for_the_end_of_the_task() {
    let rig = rig();
    rig.turn_with(&RETRY, [http_error(400, "bad", "no")]).exits(1);
    let report = json!({"findings": [], "overall_correctness": "patch is correct", "overall_explanation": "Fine."});
    rig.model.play([say(report.to_string())]);
    let mut server = Server::new(&rig);
    server.request("thread/resume", json!({"threadId": ID}));
    server.request("review/start", json!({"threadId": ID, "target": {"type": "custom", "instructions": "all"}}));
    assert_eq!(server.expect("turn/completed")["params"]["turn"]["status"], "completed");
    server.close();
    assert_eq!(rig.turn_with(&RETRY, [say("the-answer")]).exits(0).item("agent_message")["text"], "the-answer");
}

#[test]
fn an_answer_is_repeated_only_if_it_fits_the_schema() {
    let rig = rig();
    rig.write("schema.json", r#"{"type": "array"}"#);
    rig.turn_with(&RETRY, [say("prose")]).exits(0);
    for answer in ["[1]", "[2]"] {
        let run = rig.turn_with(&[&["--output-schema", "schema.json"], &RETRY[..]].concat(), [say(answer)]);
        assert_eq!(run.exits(0).item("agent_message")["text"], "[1]");
    }
}
