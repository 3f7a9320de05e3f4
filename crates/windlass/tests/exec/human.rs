//! The output for people, when it is piped.

use testkit::{API_KEY, call, http_error, json, patch, say, sh};

use crate::{assert_has, rig};

#[test]
fn stdout_has_the_answer_and_stderr_the_work() {
    let rig = rig();
    rig.write("calc", "a - b\n");
    rig.model.play([
        call("update_plan", json!({"plan": [{"step": "fix", "status": "in_progress"}]})),
        say("looking").and(sh("echo $((6*7))x; exit 3")).usage(1700, 1500, 10),
        patch(&["*** Update File: calc", "@@", "-a - b", "+a + b"]),
        say("the answer"),
    ]);
    let run = rig.run(&["exec", "-s", "workspace-write", "go"]).exits(0);
    assert_eq!(run.out, "the answer\n");
    assert_has(&run.err, "model: gpt-5.5\nprovider: scripted\nsandbox: workspace-write\nsession id: ");
    assert_has(&run.err, "> go\n[>] fix\nlooking\n$ echo $((6*7))x; exit 3\n│ 42x\n└ exit 3 in ");
    assert_has(&run.err, "edited calc\n");
    assert_has(&run.err, "│ -a - b\n│ +a + b\ntokens: 2,000 in (75% cached), 40 out · ");
    assert!(!run.err.contains(['\x1b', '\r']), "{run}");
}

#[test]
fn a_failed_turn_has_no_answer() {
    let rig = rig();
    rig.model.play([say("looking").and(sh("true")), http_error(400, "invalid_request", "bad-request-here")]);
    let run = rig.run(&["exec", "go"]).exits(1);
    assert_eq!((run.out.as_str(), run.err.matches("bad-request-here").count()), ("", 1), "{run}");
    assert_has(&run.err, "\nERROR: ");
}

#[test]
fn foreign_text_drives_neither_a_terminal_nor_a_ci_runner() {
    let (rig, hostile) = (rig(), "\x1b]2;title\x07\n  ::error::x\n##[group]y ##vso[task.complete]\r\u{9b}2J");
    rig.write("hostile", hostile);
    rig.model.play([say(hostile).and(sh("cat hostile\n::set-output name=a::b")), say(hostile)]);
    let run = rig.run(&["exec", hostile]).exits(0);
    assert_eq!(run.out, format!("{hostile}\n"), "a pipe gets the answer as it is");
    assert!(!run.err.contains(|c: char| c.is_control() && c != '\n'), "{run}");
    assert!(!run.err.contains("##[") && !run.err.contains("##vso["), "{run}");
    assert!(!run.err.lines().any(|line| line.trim_start().starts_with("::")), "{run}");
}

#[test]
fn long_output_keeps_both_ends() {
    let rig = rig();
    rig.model.play([sh("seq 5000"), say("done")]);
    let run = rig.run(&["exec", "go"]).exits(0);
    assert_has(&run.err, "│ 66\n│ … 4800 more lines\n│ 4867\n");
    assert_has(&run.err, "│ 5000\n└ exit 0");
}

#[test]
fn a_refusal_is_shown_with_its_command_and_counted_last() {
    let rig = rig();
    rig.model.play([sh("touch made"), say("done")]);
    let run = rig.run(&["exec", "go"]).exits(0);
    assert_has(&run.err, "$ touch made\nrefused: ");
    assert_eq!(run.err.matches("$ touch made").count(), 1, "{run}");
    assert!(run.err.ends_with("\n1 action was refused. To allow it: --sandbox workspace-write\n"), "{run}");
}

#[test]
fn reasoning_can_be_hidden() {
    let rig = rig();
    rig.model.play([say("done").reasoning("pondering", "seal")]);
    assert_has(&rig.run(&["exec", "go"]).exits(0).err, "pondering");
    assert!(!rig.run(&["exec", "-c", "hide_agent_reasoning=true", "go"]).exits(0).err.contains("pondering"));
}

#[test]
fn colour_can_be_forced() {
    let run = rig().run(&["exec", "--color", "always", "go"]).exits(0);
    assert_has(&run.err, "\x1b[36m> go\x1b[0m\n");
    assert_eq!(run.out, "done\n");
}

#[test]
fn logs_name_the_thread_and_the_request_and_never_a_key() {
    let rig = rig().https().env("RUST_LOG", "trace,other[span{x=1}]=nonsense");
    rig.provider("query_params = { key = 'dummy-key-in-the-query' }");
    let run = rig.turn([sh("true"), say("done").header("x-request-id", "req-42")]).exits(0);
    let thread = run.thread();
    assert!(run.err.lines().any(|line| line.contains("req-42") && line.contains(&thread)), "{run}");
    assert!(!run.err.contains(API_KEY) && !run.err.contains("dummy-key-in-the-query"), "{run}");
}
