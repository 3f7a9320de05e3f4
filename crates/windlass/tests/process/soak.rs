//! Mixed commands in one thread, with random kills and interrupts. `SOAK_COMMANDS` sets how many.

use std::fs;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::thread;
use std::time::Duration;

use fastrand::Rng;
use rustix::process::{Pid, kill_process};
use testkit::{Gate, Signal, call, family, heap_megabytes, json, then, until};

use super::*;

const USUAL_COUNT: usize = 300;
const CALLS_A_ROUND: usize = 20;

/// Every command that lasts ends when its sleeper is killed.
fn any_command(random: &mut Rng, sleep: &str) -> Reply {
    let command = match random.u8(..20) {
        0 => sh("true").arg("workdir", "nowhere"),
        1 => sh("kill -KILL $$"),
        2 => sh("seq 5000"),
        3 => sh(format!("setsid {sleep} & exit 2")),
        4 => sh(format!("(trap '' TERM INT; {sleep} &); echo left one")),
        5 => in_background(sleep),
        6..9 => in_terminal(format!("set -m; ({sleep}; kill -KILL $$) & read x; exit 4")),
        9 => sh("touch /refused"),
        10..13 => in_terminal("echo hello"),
        _ => sh(format!("echo out; echo err >&2; exit {}", random.u8(..3))),
    };
    command.arg("max_output_tokens", 10)
}

fn type_into_the_running(seed: u64) -> Reply {
    then(move |request| {
        let (results, mut random) = (request.results(), Rng::with_seed(seed));
        let id = |result: &String| result.split_once("session ID ")?.1.lines().next()?.parse::<u64>().ok();
        results.iter().rev().take(CALLS_A_ROUND).filter_map(id).fold(sh("true"), |calls, id| {
            let chars = random.choice(["\x03", "line\n", ""]).unwrap();
            calls.and(call("write_stdin", json!({"session_id": id, "chars": chars, "yield_time_ms": 250})))
        })
    })
}

/// Two replies: a batch of commands, and keys for those that are still running.
fn round(random: &mut Rng, sleep: &str) -> [Reply; 2] {
    let calls = (0..CALLS_A_ROUND).map(|_| any_command(random, sleep)).reduce(Reply::and).unwrap();
    [calls, type_into_the_running(random.u64(..))]
}

fn with_random_kills<T>(rig: &Rig, work: impl FnOnce() -> T) -> T {
    let ((working, done), mut random) = (channel::<()>(), Rng::with_seed(2));
    thread::scope(|scope| {
        scope.spawn(move || {
            while done.recv_timeout(Duration::from_millis(random.u64(..200))) == Err(RecvTimeoutError::Timeout) {
                for pid in rig.sleepers().into_iter().filter(|_| random.bool()) {
                    let _ = kill_process(Pid::from_raw(pid.cast_signed()).unwrap(), Signal::KILL);
                }
            }
        });
        let _working = working;
        work()
    })
}

#[derive(Debug)]
struct Holdings {
    processes: usize,
    descriptors: usize,
    /// The agent holds the thread's history, which has to grow.
    agent_megabytes: f64,
    executor_megabytes: f64,
}

fn holdings(agent: u32) -> Holdings {
    let pids = family(agent);
    let descriptors = pids.iter().map(|pid| fs::read_dir(format!("/proc/{pid}/fd")).map_or(0, Iterator::count)).sum();
    let [agent_megabytes, executor_megabytes] = [&pids[..1], &pids[1..]].map(heap_megabytes);
    Holdings { processes: pids.len(), descriptors, agent_megabytes, executor_megabytes }
}

#[test]
#[allow(clippy::print_stdout, reason = "the docs quote these figures")]
fn mixed_commands_all_end_once_and_leave_nothing() {
    let count = std::env::var("SOAK_COMMANDS").map_or(USUAL_COUNT, |count| count.parse().unwrap());
    let (rig, mut random, first, last) = (rig(), Rng::with_seed(1), Gate::default(), Gate::default());
    rig.configure("model_context_window = 1000000000");
    rig.model.forget_bodies();
    let mut replies = vec![sh("true").and(in_terminal("true")), sh("true").after(&first)];
    replies.extend((0..count.div_ceil(CALLS_A_ROUND)).flat_map(|_| round(&mut random, rig.sleep())));
    replies.push(say("done").after(&last));
    let requests = replies.len();

    let mut agent = rig.begin(replies);
    agent.out();
    rig.model.request(1);
    let before = holdings(agent.pid());
    first.open();
    let after = with_random_kills(&rig, || {
        (2..requests).for_each(|index| drop(rig.model.request(index)));
        until(&format!("no more is held than {before:?}"), || {
            let now = holdings(agent.pid());
            rig.sleepers().is_empty() && now.processes <= before.processes && now.descriptors <= before.descriptors
        });
        holdings(agent.pid())
    });
    last.open();
    let run = agent.finish().exits(0);

    assert_each_ends_once(&run);
    let items = run.items("command_execution");
    println!("{} starts and as many ends in {:?}\nbefore: {before:?}\nafter: {after:?}", items.len(), run.elapsed);
    println!("the last request had {} bytes", rig.model.latest().size);
    assert!(items.len() >= count);
    assert_eq!(items.iter().find(|item| item["exit_code"] == -1), None);
    assert!(after.executor_megabytes < before.executor_megabytes + 2.0);
    assert!(after.agent_megabytes < before.agent_megabytes + 6.0 + count as f64 * 0.004);
}

#[test]
fn an_interrupt_at_any_moment_ends_every_command_once() {
    let (rig, mut random, never) = (rig(), Rng::with_seed(3), Gate::default());
    for _ in 0..12 {
        let mut agent = rig.begin(round(&mut random, rig.sleep()).into_iter().chain([say("done").after(&never)]));
        let starts = random.usize(1..=CALLS_A_ROUND);
        until("enough have started", || agent.out().matches("item.started").count() >= starts);
        agent.signal(Signal::INT);
        assert_each_ends_once(&agent.finish().exits(130));
        assert_eq!(rig.sleepers(), [0; 0]);
    }
    never.open();
}
