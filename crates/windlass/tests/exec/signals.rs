//! Signals, and readers that stall or leave.

use std::fs::File;
use std::io::{BufRead, BufReader, pipe};

use testkit::{Agent, Gate, Rig, Signal, say, sh, until};

use crate::{assert_has, failure, rig};

#[test]
fn a_signal_ends_the_command_and_then_the_turn() {
    for (signal, name, code) in [(Signal::INT, "SIGINT", 130), (Signal::TERM, "SIGTERM", 143)] {
        let rig = rig();
        let agent = rig.begin([sh(rig.sleep()).arg("yield_time_ms", 30_000)]);
        until("the command runs", || !rig.sleepers().is_empty());
        agent.signal(signal);
        let run = agent.finish().exits(code);
        assert_has(&failure(&run), name);
        assert!(run.item("command_execution")["exit_code"].is_i64(), "the server ended it: {run}");
        assert_eq!((rig.sleepers().len(), rig.requests().len()), (0, 1));
    }
}

#[test]
fn a_signal_ends_the_wait_for_a_silent_model() {
    let rig = rig();
    let agent = rig.begin([say("never").after(&Gate::default())]);
    rig.model.request(0);
    agent.signal(Signal::INT);
    assert_eq!(agent.finish().exits(130).kinds(), ["thread.started", "turn.started", "error", "turn.failed"]);
}

#[test]
fn a_second_signal_still_leaves_a_whole_stream_and_no_process() {
    let rig = rig();
    let agent = rig.begin([sh(format!("trap '' INT TERM HUP; {}", rig.sleep())).arg("yield_time_ms", 30_000)]);
    until("the command runs", || !rig.sleepers().is_empty());
    agent.signal(Signal::INT);
    agent.signal(Signal::TERM);
    let run = agent.finish();
    assert!(matches!(run.code, 130 | 143), "{run}");
    assert_has(&failure(&run), "interrupted");
    assert_eq!(run.item("command_execution")["status"], "failed");
    until("the command has gone", || rig.sleepers().is_empty());
}

/// Nobody reads its stdout, which is full by the time that it sleeps.
fn stalled(rig: &Rig) -> Agent {
    let agent = rig.begin([sh("seq 100000"), sh(rig.sleep()).arg("yield_time_ms", 30_000), say("done")]);
    until("the turn has gone on regardless", || !rig.sleepers().is_empty());
    agent
}

#[test]
fn a_stalled_reader_does_not_block_a_signal() {
    let rig = rig();
    let mut agent = stalled(&rig);
    agent.signal(Signal::TERM);
    until("it has left", || !agent.is_running());
    agent.finish().exits(143);
    until("the command has gone", || rig.sleepers().is_empty());
}

#[test]
fn a_slow_reader_loses_nothing_even_on_a_pipe_that_does_not_block() {
    let (rig, (reader, writer)) = (rig(), pipe().unwrap());
    rustix::io::ioctl_fionbio(&writer, true).unwrap();
    rig.model.play([sh("seq 100000"), sh("seq 100000"), say("done")]);
    let agent = rig.spawn(rig.command(&["exec", "--json", "go"]).stdout(writer));
    rig.model.request(2);
    let text = std::io::read_to_string(reader).unwrap();
    agent.finish().exits(0);
    assert_eq!(text.matches(r"\n99999\n100000\n").count(), 2);
    assert_has(text.lines().last().unwrap(), "turn.completed");
}

#[test]
fn a_closed_stdout_ends_the_turn() {
    let (rig, gate) = (rig(), Gate::default());
    let mut agent = rig.begin([sh(rig.sleep()).arg("yield_time_ms", 30_000).after(&gate)]);
    BufReader::new(agent.child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    gate.open();
    assert_has(&agent.finish().exits(1).err, "cannot write to stdout");
    assert_eq!(rig.sleepers().len(), 0);
}

#[test]
fn an_answer_that_is_not_delivered_is_a_failure_but_lost_progress_is_not() {
    let (rig, full) = (rig(), || File::create("/dev/full").unwrap());
    assert_has(&rig.spawn(rig.command(&["exec", "go"]).stdout(full())).finish().exits(1).err, "No space left");
    assert_eq!(rig.spawn(rig.command(&["exec", "go"]).stderr(full())).finish().exits(0).out, "done\n");
}
