//! Nothing outlives the agent, unless the user asks for that.

use std::fs;

use testkit::{Agent, Gate, Host, Signal, family, until};

use super::*;

const FULL_ACCESS: &str = "danger-full-access";

fn begin(rig: &Rig, args: &[&str], replies: impl IntoIterator<Item = Reply>) -> Agent {
    rig.model.play(replies);
    rig.start(&[&["exec", "--json"], args, &["go"]].concat())
}

/// Leaves six processes, by a pipe and a terminal: in a new session, forked twice and deaf to signals, and plain.
fn assert_nothing_outlives(rig: &Rig, mode: &str, signal: Option<Signal>) {
    let (sleep, gate) = (rig.sleep(), Gate::default());
    let escapes = format!("setsid nohup {sleep} >/dev/null 2>&1 & (trap '' TERM HUP INT; {sleep} &)");
    let calls = sh(format!("{escapes}; {sleep} &")).and(in_terminal(format!("set -m; {escapes}; {sleep} & read x")));
    let agent = begin(rig, &["--sandbox", mode], [calls, say("done").after(&gate)]);
    rig.model.request(1);
    until("all six run", || rig.sleepers().len() == 6);
    match signal {
        Some(signal) => agent.signal(signal),
        None => gate.open(),
    }
    let run = agent.finish();
    gate.open();
    if signal == Some(Signal::KILL) {
        return until(&format!("none is left in {mode}"), || rig.sleepers().is_empty());
    }
    assert_each_ends_once(&run);
    assert_eq!(rig.sleepers(), [0; 0], "{mode}, {signal:?}");
}

#[test]
fn nothing_outlives_the_agent_in_any_mode() {
    for mode in ["read-only", "workspace-write", FULL_ACCESS] {
        for signal in [None, Some(Signal::TERM), Some(Signal::KILL)] {
            assert_nothing_outlives(&rig(), mode, signal);
        }
    }
}

#[test]
fn nothing_outlives_the_agent_on_a_host_without_namespaces() {
    for (host, mode) in [(Host::Docker, "workspace-write"), (Host::Docker, FULL_ACCESS), (Host::Ubuntu, "read-only")] {
        for signal in [None, Some(Signal::KILL)] {
            assert_nothing_outlives(&rig().on(host).unprivileged(), mode, signal);
        }
    }
}

#[test]
fn supervisors_that_are_left_no_descriptor_still_end_everything() {
    for limit in [0, 3] {
        let (rig, gate) = (rig().on(Host::Docker), Gate::default());
        let daemon = sh(format!("setsid sh -c '{0} & {0}' >/dev/null 2>&1 &", rig.sleep()));
        let agent = begin(&rig, &["--sandbox", "workspace-write"], [daemon, say("done").after(&gate)]);
        rig.model.request(1);
        until("both run", || rig.sleepers().len() == 2);
        let is_supervisor = |pid: &u32| fs::read(format!("/proc/{pid}/comm")).is_ok_and(|it| it == b"windlass\n");
        let starve = |pid: &u32| rig.shell(&format!("prlimit --pid {pid} --nofile={limit}")).code == 0;
        let starved = family(agent.pid()).into_iter().skip(1).filter(is_supervisor).filter(starve).count();
        assert!(starved >= 3, "the executor, init and a shepherd are not among {starved}");
        agent.signal(Signal::KILL);
        gate.open();
        until(&format!("none is left under a limit of {limit}"), || rig.sleepers().is_empty());
    }
}

#[test]
fn a_background_job_delays_nothing_and_outlives_its_command() {
    let rig = rig();
    let (wait, _) = gate(&rig);
    let job = patient(sh(format!("({wait}; echo still printing; touch alive) & echo started")));
    let (_, [first, second]) = play(&rig, [job, patient(sh("touch open; until [ -e alive ]; do sleep 0.01; done"))]);
    assert_has(&first, &["exited with code 0", "started"]);
    assert_has(&second, &["exited with code 0"]);
}

#[test]
fn kept_processes_go_on_and_can_still_print() {
    let rig = rig();
    let (wait, file) = gate(&rig);
    let serve = |name| format!("{wait}; seq 100000 && touch {name} && exec {}", rig.sleep());
    let calls = in_background(serve("pipe")).and(in_background(serve("terminal")).arg("tty", true));
    let calls = calls.and(sh(format!("({}) &", serve("job"))));
    let run = begin(&rig, &["--sandbox", FULL_ACCESS, "--keep-processes"], [calls, say("done")]).finish();
    fs::write(file, "").unwrap();
    until("all three have printed", || rig.sleepers().len() == 3);

    let run = run.exits(0);
    assert_each_ends_once(&run);
    let items = run.items("command_execution");
    assert!(items.iter().all(|item| item["status"] == "completed"), "{run}");
    assert_eq!(items.iter().filter(|item| item["exit_code"].is_null()).count(), 2, "{run}");
}

#[test]
fn keeping_processes_needs_full_access() {
    let rig = rig();
    let run = rig.turn_with(&["--keep-processes", "go"], [say("done")]);
    assert!(run.code != 0 && run.err.contains(FULL_ACCESS) && rig.requests().is_empty(), "{run}");
}
