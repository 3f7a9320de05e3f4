//! The terminal interface.

use std::fs;
use std::time::{Duration, Instant};

use testkit::{PATIENCE, resident_megabytes, say, sh, then};

use super::history::in_tens;
use super::{LONG_YIELD, Work};
use crate::figure::Unit::{Megabytes, Milliseconds};
use crate::figure::{Figure, median_ms, ms};
use crate::isolation::processes;
use crate::terminal::Terminal;
use crate::trial::{Bench, succeed};

/// How long an interface gets to finish what it does at its start, or after a turn.
const SETTLING: Duration = Duration::from_secs(1);
const IDLING: Duration = Duration::from_secs(2);

pub const TUI: Work = Work::new(
    "tui",
    tui,
    &[
        Figure::new("first_key", Milliseconds, "Launch to a key on screen").times(10.0),
        Figure::new("resident", Megabytes, "Memory after a turn").times(4.0),
        Figure::new("idle", Milliseconds, "CPU in an idle second").under(0.1),
        Figure::new("key", Milliseconds, "Key to screen").under(16.0),
        Figure::new("key_in_flood", Milliseconds, "Key to screen during a flood").under(16.0),
    ],
)
.of_one_size()
.once();
pub const TRANSCRIPT: Work = Work::new(
    "transcript",
    transcript,
    &[
        Figure::new("shown", Milliseconds, "500 items resumed and on screen"),
        Figure::new("key", Milliseconds, "Key to screen").under(16.0),
        Figure::new("resident", Megabytes, "Memory"),
    ],
)
.once();

fn tui(bench: &Bench) {
    let flood = sh("touch flooding; while [ -e flooding ]; do seq 1000000; done").arg("yield_time_ms", LONG_YIELD);
    let is_flood = |request: &testkit::Request| request.text().contains("flood-now") && request.results().is_empty();
    bench.model.play([then(move |request| if is_flood(request) { flood.clone() } else { say("the-answer") })]);
    let open = || Terminal::start(bench, bench.command(&[]));
    let mut terminal = open();
    // The model's name, in whichever letter case, shows that a thread is open.
    terminal.shows("-5.5");
    terminal.pause(SETTLING);
    terminal.submit("hello");
    terminal.shows("the-answer");
    terminal.pause(SETTLING);
    bench.note("resident", resident_megabytes(&processes()));
    let before = cpu_time();
    terminal.pause(IDLING);
    bench.note("idle", ms(cpu_time().saturating_sub(before)) / IDLING.as_secs_f64());
    bench.note("key", terminal.key_ms());

    terminal.submit("flood-now");
    let began = Instant::now();
    while !bench.path("flooding").exists() {
        assert!(began.elapsed() < PATIENCE, "the flood never began");
        terminal.pause(SETTLING / 4);
    }
    bench.note("key_in_flood", terminal.key_ms());
    fs::remove_file(bench.path("flooding")).unwrap();
    terminal.pause(SETTLING);
    terminal.close();

    let first_key = |_| {
        let mut terminal = open();
        let time = terminal.first_key();
        terminal.close();
        time
    };
    bench.note("first_key", median_ms((0..5).map(first_key)));
    bench.floor("key", || {
        let mut cat = bench.program("bash");
        cat.args(["-c", "stty raw -echo; exec cat"]);
        let mut terminal = Terminal::start(bench, cat);
        terminal.first_key();
        terminal.key_ms()
    });
}

fn transcript(bench: &Bench) {
    let items = 500 * bench.scale;
    bench.configure("model_context_window = 100000000\nallow_login_shell = false");
    bench.model.play(in_tens(items, |call| format!("echo {call}")).chain([say("the-last-answer")]));
    // Making the thread is not what is measured, and the peer does it far sooner without its sandbox.
    let making = bench.start(&["exec", "--json", "--sandbox", "danger-full-access", "go"]);
    let thread = succeed(making).thread();
    assert_eq!(bench.results().len(), items);

    let mut terminal = Terminal::start(bench, bench.command(&["resume", &thread]));
    terminal.shows("the-last-answer");
    bench.note("shown", ms(terminal.began.elapsed()));
    terminal.pause(SETTLING);
    bench.note("key", terminal.key_ms());
    bench.note("resident", resident_megabytes(&processes()));
}

/// What the living threads of the trial's processes have used.
fn cpu_time() -> Duration {
    let tasks = processes().into_iter().flat_map(|pid| fs::read_dir(format!("/proc/{pid}/task"))).flatten().flatten();
    let nanoseconds = |task: fs::DirEntry| -> Option<u64> {
        fs::read_to_string(task.path().join("schedstat")).ok()?.split(' ').next()?.parse().ok()
    };
    Duration::from_nanos(tasks.filter_map(nanoseconds).sum())
}
