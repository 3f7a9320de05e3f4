//! How a command starts, takes input and ends.

use std::fs;

use rustix::process::{Pid, kill_process};
use testkit::{Signal, call, family, json, then, until, write_stdin};

use super::*;

#[test]
fn a_command_that_cannot_start_has_no_exit_code() {
    let (run, [result]) = play(&rig(), [sh("true").arg("workdir", "nowhere")]);
    assert_has(&result, &["exec_command failed: ", "nowhere", "`workdir`"]);
    assert!(!result.contains("exited with code"));
    let item = run.item("command_execution");
    assert_eq!((&item["status"], &item["exit_code"]), (&json!("failed"), &json!(null)));
}

#[test]
fn exit_codes_and_signals_reach_the_model_and_the_item() {
    let (run, results) = play(&rig(), ["true", "exit 255", "kill -KILL $$", "no-such-program"].map(sh));
    for ((result, item), code) in results.iter().zip(run.items("command_execution")).zip([0, 255, 137, 127]) {
        assert_has(result, &[&format!("\nProcess exited with code {code}\n")]);
        assert_eq!((&item["exit_code"], item["status"] == "completed"), (&json!(code), code == 0));
    }
}

#[test]
fn a_pipe_refuses_input_takes_ctrl_c_and_then_keeps_its_exit_code() {
    let rig = rig();
    let interrupt = patient(write_stdin("\x03"));
    let unknown = call("write_stdin", json!({"session_id": 4242}));
    let (_, [_, refused, interrupted, late, unknown]) =
        play(&rig, [in_background(rig.sleep()), write_stdin("y\n"), interrupt, write_stdin("y\n"), unknown]);
    assert_has(&refused, &["write_stdin failed: stdin is closed"]);
    assert_has(&interrupted, &["exited with code 130"]);
    assert_has(&late, &["exited with code 130"]);
    assert_has(&unknown, &["write_stdin failed: Unknown process id 4242"]);
}

#[test]
fn ctrl_c_ends_a_command_that_has_been_stopped() {
    let rig = rig();
    let interrupt = patient(write_stdin("\x03"));
    let (_, [_, interrupted]) =
        play(&rig, [sh(format!("kill -STOP $$; {}", rig.sleep())).arg("yield_time_ms", 500), interrupt]);
    assert_has(&interrupted, &["exited with code 130"]);
}

#[test]
fn one_poll_waits_for_the_exit() {
    let rig = rig();
    let (wait, file) = gate(&rig);
    let poll = then(move |_| {
        fs::write(&file, "").unwrap();
        write_stdin("")
    });
    let (_, [first, last]) = play(&rig, [in_background(format!("{wait}; echo late; exit 3")), poll]);
    assert_has(&first, &["Process running with session ID"]);
    assert_has(&last, &["exited with code 3", "Output:\nlate\n"]);
}

#[test]
fn an_exit_that_no_call_saw_is_told_once() {
    let rig = rig();
    let (wait, _) = gate(&rig);
    let go_on_until_told = then(|request| match request.text().matches("42x").count() {
        0 => sh("touch open"),
        _ if request.last().contains("the-end") => say("done"),
        _ => sh("echo the-end"),
    });
    let run = rig.turn([in_background(format!("{wait}; echo $((6*7))x; exit 9")), go_on_until_told]).exits(0);
    assert_each_ends_once(&run);
    let request = rig.model.latest();
    assert_eq!(["42x", "exited with code 9"].map(|part| request.text().matches(part).count()), [1, 1]);
}

#[test]
fn a_command_that_outlasts_the_run_ends_before_the_last_line() {
    let rig = rig();
    let (run, _) = play(&rig, [in_background(rig.sleep())]);
    let item = run.item("command_execution");
    assert_eq!((&item["status"], &item["exit_code"]), (&json!("failed"), &json!(143)));
    assert_eq!(run.kinds().last().unwrap(), "turn.completed");
}

#[test]
fn a_signal_ends_the_command_that_the_turn_waits_for() {
    for (signal, code) in [(Signal::INT, 130), (Signal::TERM, 143)] {
        let rig = rig();
        let agent = rig.begin([patient(sh(format!("echo so far; {}", rig.sleep())))]);
        until("it sleeps", || !rig.sleepers().is_empty());
        agent.signal(signal);
        let run = agent.finish().exits(code);
        assert_each_ends_once(&run);
        assert!(run.item("command_execution")["aggregated_output"].as_str().unwrap().starts_with("so far\n"));
        assert!(rig.sleepers().is_empty());
    }
}

#[test]
fn a_killed_executor_fails_its_command_and_leaves_nothing() {
    let rig = rig();
    let agent = rig.begin([patient(sh(rig.sleep())), say("done")]);
    until("it sleeps", || !rig.sleepers().is_empty());
    kill_process(Pid::from_raw(family(agent.pid())[1].cast_signed()).unwrap(), Signal::KILL).unwrap();
    let run = agent.finish();
    assert_each_ends_once(&run);
    let item = run.item("command_execution");
    assert_eq!(item["exit_code"], -1);
    assert_has(item["aggregated_output"].as_str().unwrap(), &["The command was lost"]);
    until("nothing is left", || rig.sleepers().is_empty());
}

#[test]
fn a_full_table_refuses_the_next_command_and_lists_the_others() {
    let rig = rig();
    let calls = (0..64).fold(in_terminal("read x"), |calls, _| calls.and(in_terminal("read x")));
    let run = rig.turn([calls, write_stdin("\n"), sh("echo room"), say("done")]).exits(0);
    assert_each_ends_once(&run);
    let results = rig.results();
    assert!(results[..64].iter().all(|result| result.contains("Process running")));
    assert_eq!(results[64].matches(": read x").count(), 64, "{}", results[64]);
    assert_eq!(output(&results[66]), "room\n");
}
