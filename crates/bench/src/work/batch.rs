//! Many tasks, each in its own checkout: `windlass batch`, or `xargs -P` over the peer.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use testkit::{Agent, json, patch, resident_megabytes, say, sh, then};

use super::{LONG_YIELD, Work};
use crate::figure::Figure;
use crate::figure::Unit::{Megabytes, PerSecond};
use crate::isolation::processes;
use crate::trial::{Bench, succeed};

const JOBS: usize = 8;
const RESULTS: &str = "../tasks.results";

pub const BATCH: Work = Work::new(
    "batch",
    batch,
    &[
        Figure::new("rate", PerSecond, "Tasks a second, 8 at a time").times(10.0),
        Figure::new("peak", Megabytes, "Peak memory").times(10.0),
    ],
);

fn batch(bench: &Bench) {
    bench.commit_files(200);
    bench.model.play([then(|request| match request.text().matches(r#"_call_output""#).count() {
        0 => sh("echo $((6*7))x > answer.txt").arg("yield_time_ms", LONG_YIELD),
        1 => patch(&["*** Update File: src/0/0.txt", "@@", "-file 0", "+edited"]),
        _ => say("done"),
    })]);
    let tasks = 2 * JOBS * bench.scale;
    bench.note("rate", rate(bench, tasks, start(bench, tasks)));
    // Reading the memory takes time, so it has a run of its own.
    bench.note("peak", peak_during(|| _ = rate(bench, tasks / 2, start(bench, tasks / 2))));
    let bare = "echo 42x > answer.txt && echo edited > src/0/0.txt";
    bench.floor("rate", || rate(bench, tasks, over_xargs(bench, tasks, bare)));
}

fn start(bench: &Bench, tasks: usize) -> Agent {
    if bench.is_peer {
        let exec = format!("\"{}\" exec --json --sandbox workspace-write go > ../log", bench.binary.display());
        return over_xargs(bench, tasks, &exec);
    }
    let line = |id: usize| format!("{}\n", json!({"id": id.to_string(), "prompt": "go", "repo": "workspace"}));
    bench.write("../tasks.jsonl", (1..=tasks).map(line).collect::<String>());
    bench.start(&["batch", "../tasks.jsonl", "-j", &JOBS.to_string()])
}

/// Does for each task what `batch` does: a checkout, the work, a patch, and no checkout left.
fn over_xargs(bench: &Bench, tasks: usize, work: &str) -> Agent {
    let task = format!(
        "git clone -q . {RESULTS}/$0/checkout && cd {RESULTS}/$0/checkout && {work} && \
         git add -A && git diff --cached --binary > ../patch.diff && cd .. && rm -rf checkout"
    );
    bench.spawn(bench.program("bash").args(["-c", &format!("seq {tasks} | xargs -P {JOBS} -n 1 bash -c '{task}'")]))
}

fn rate(bench: &Bench, tasks: usize, agent: Agent) -> f64 {
    let run = succeed(agent);
    for id in 1..=tasks {
        let patch = bench.read(format!("{RESULTS}/{id}/patch.diff"));
        assert!(patch.contains("+42x") && patch.contains("+edited"), "task {id} left {patch:?}");
    }
    fs::remove_dir_all(bench.path(RESULTS)).unwrap();
    tasks as f64 / run.elapsed.as_secs_f64()
}

fn peak_during(work: impl FnOnce()) -> f64 {
    static IS_OVER: AtomicBool = AtomicBool::new(false);
    let watcher = thread::spawn(|| {
        let mut peak = 0.0;
        while !IS_OVER.load(Ordering::Relaxed) {
            peak = resident_megabytes(&processes()).max(peak);
            thread::sleep(Duration::from_millis(10));
        }
        peak
    });
    work();
    IS_OVER.store(true, Ordering::Relaxed);
    watcher.join().unwrap()
}
