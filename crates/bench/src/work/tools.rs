//! One turn of many tool calls.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::sync::{Arc, OnceLock};

use testkit::{Reply, json, patch, peak_megabytes, say, sh, then, write_stdin};

use super::{LONG_YIELD, Work};
use crate::figure::Unit::{Megabytes, Milliseconds};
use crate::figure::{Figure, ms};
use crate::floor;
use crate::isolation::processes;
use crate::trial::Bench;

pub const COMMANDS: Work =
    Work::new("commands", commands, &[Figure::new("each", Milliseconds, "One sandboxed command").times(15.0)]);
pub const REMOTE: Work = Work::new("remote", remote, &[Figure::new("each", Milliseconds, "One command over a link")]);
pub const PATCHES: Work = Work::new("patches", patches, &[Figure::new("each", Milliseconds, "One edit").times(10.0)]);
pub const FLOOD: Work = Work::new(
    "flood",
    flood,
    &[
        Figure::new("time", Milliseconds, "1 GiB of output").times(1.2),
        Figure::new("peak", Megabytes, "Peak memory").times(8.0),
    ],
);
pub const REPL: Work =
    Work::new("repl", repl, &[Figure::new("each", Milliseconds, "One exchange with Python").times(10.0)]);

fn commands(bench: &Bench) {
    add_up(bench, "7000");
}

fn remote(bench: &Bench) {
    let link = format!("OVER_THERE=7000 exec '{}'", bench.binary.display());
    if bench.is_peer {
        let args = json!(["-c", format!("{link} exec-server --listen stdio")]);
        let environments = format!(
            "default = 'far'\ninclude_local = false\n[[environments]]\nid = 'far'\nprogram = '/bin/sh'\nargs = {args}"
        );
        bench.write(bench.state.join("environments.toml"), environments);
    } else {
        bench.configure(&format!("executor = {}", json!(format!("{link} executor"))));
    }
    add_up(bench, "OVER_THERE");
}

/// Runs commands that add to a term which the shell must find to be 7000.
fn add_up(bench: &Bench, term: &str) {
    let steps = 40 * bench.scale;
    bench.exec(&["go"], (0..steps).map(|step| sh(format!("echo =$(({step} + {term}))"))).chain([say("done")]));
    assert_sums(&bench.results(), steps);
    bench.note("each", bench.step_ms(0));
    bench.floor("each", || floor::bash(bench));
}

fn assert_sums(results: &[String], steps: usize) {
    assert_eq!(results.len(), steps);
    for (step, result) in results.iter().enumerate() {
        assert!(result.contains(&format!("={}", step + 7000)), "step {step} got {result:?}");
    }
}

fn patches(bench: &Bench) {
    let steps = 30 * bench.scale;
    let file = bench.write("big.txt", (0..5000 * bench.scale).map(|it| format!("line {it}\n")).collect::<String>());
    let edit =
        |step| patch(&["*** Update File: big.txt", "@@", &format!("-line {step}00"), &format!("+edit {step}00")]);
    bench.exec(&["go"], (1..=steps).map(edit).chain([say("done")]));
    assert_eq!(bench.read(&file).matches("edit").count(), steps);
    bench.note("each", bench.step_ms(0));
    bench.floor("each", || floor::repeated(21, || fs::write(&file, fs::read(&file).unwrap()).unwrap()));
}

pub fn flood_command(bench: &Bench) -> String {
    format!("yes 'compiling one more crate, nothing to see here' | head -c {}G; echo; echo END$((6*7))", bench.scale)
}

/// Runs the flood, polls it to its end, and then lets `last` answer.
pub fn flood_replies(bench: &Bench, last: Reply) -> [Reply; 2] {
    let poll = then(move |request| match request.last() {
        result if result.contains("session ID") => write_stdin("").arg("yield_time_ms", LONG_YIELD),
        result if result.contains("END42") => last.clone(),
        result => panic!("the end of the output was lost: {result}"),
    });
    [sh(flood_command(bench)).arg("yield_time_ms", LONG_YIELD), poll]
}

fn flood(bench: &Bench) {
    let peak = Arc::new(OnceLock::new());
    let noted = peak.clone();
    let last = then(move |_| {
        noted.get_or_init(|| peak_megabytes(&processes()));
        say("done")
    });
    bench.exec(&["go"], flood_replies(bench, last));
    bench.note("time", ms(bench.model.latest().at - bench.model.request(0).at));
    bench.note("peak", *peak.get().expect("the flood ended"));
    let pipe = format!("({}) | cat >/dev/null", flood_command(bench));
    bench.floor("time", || floor::program(bench, 1, &["bash", "-c", &pipe]));
}

fn repl(bench: &Bench) {
    let steps = 10 * bench.scale;
    let python = sh("python3 -q").arg("tty", true).arg("yield_time_ms", 1000);
    let questions = (0..steps).map(|step| write_stdin(&format!("f'={{{step} + 7000}}'\n")));
    bench.exec(&["go"], [python].into_iter().chain(questions).chain([say("done")]));
    assert_sums(&bench.results()[1..], steps);
    bench.note("each", bench.step_ms(1));
    bench.floor("each", || {
        let mut python = bench.spawn(bench.program("python3").arg("-qiu").stdin(Stdio::piped()));
        let mut answers = BufReader::new(python.child.stdout.take().unwrap()).lines();
        floor::repeated(21, || {
            python.child.stdin.as_ref().unwrap().write_all(b"6 * 7\n").unwrap();
            assert_eq!(answers.next().unwrap().unwrap(), "42");
        })
    });
}
