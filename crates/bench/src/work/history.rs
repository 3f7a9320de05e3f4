//! Long threads, and many of them.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;

use testkit::{Reply, nothing, say, sh};

use super::Work;
use crate::figure::Unit::{Megabytes, Milliseconds};
use crate::figure::{Figure, median_ms, ms};
use crate::floor;
use crate::trial::Bench;

pub const RESUME: Work = Work::new(
    "resume",
    resume,
    &[
        Figure::new("first_request", Milliseconds, "100 results of 4 kB, to first request").times(10.0),
        Figure::new("step", Milliseconds, "One more command in that thread"),
    ],
);
pub const JOURNAL: Work = Work::new(
    "journal",
    long_journal,
    &[
        Figure::new("first_request", Milliseconds, "20 MB resumed, to first request"),
        Figure::new("peak", Megabytes, "Peak memory").under(64.0),
    ],
)
.without_peer();
pub const LIST: Work = Work::new(
    "list",
    list,
    &[
        Figure::new("newest", Milliseconds, "The newest 25 of 1,000 threads").under(100.0),
        Figure::new("all", Milliseconds, "All of them"),
    ],
)
.without_peer();

/// Replies that each make ten calls.
pub fn in_tens(calls: usize, command: impl Fn(usize) -> String) -> impl Iterator<Item = Reply> {
    (0..calls)
        .step_by(10)
        .map(move |first| (first..first + 10).map(|call| sh(command(call))).fold(nothing(), Reply::and))
}

fn journal(bench: &Bench, thread: &str) -> PathBuf {
    bench.state.join(format!("threads/{thread}.jsonl"))
}

fn resume(bench: &Bench) {
    const STEPS: usize = 10;
    let results = 100 * bench.scale;
    // So that nothing is compacted, and the whole history is sent.
    bench.configure("model_context_window = 100000000");
    let thread =
        bench.exec(&["go"], in_tens(results, |call| format!("seq 1000; echo {call}")).chain([say("done")])).thread();
    let steps = (0..STEPS).map(|_| sh("echo $((6*7))x"));
    let run = bench.exec(&["resume", &thread, "go on"], steps.chain([say("done")]));
    let seen = bench.results();
    assert!(seen.len() == results + STEPS && seen[0].contains("\n500\n") && seen[results].contains("42x"));
    bench.note("first_request", ms(bench.model.request(0).at - run.began));
    bench.note("step", bench.step_ms(0));
    for key in ["first_request", "step"] {
        bench.floor(key, || floor::sending(bench) + floor::bash(bench));
    }
}

fn long_journal(bench: &Bench) {
    let work = (0..50).map(|step| sh(format!("seq {step} 3000")));
    // The usage calls for a compaction, as a thread of this length would have had many times.
    let replies = work.chain([sh("true").usage(250_000, 0, 10), say("the-summary"), say("done")]);
    let thread = bench.exec(&["go"], replies).thread();
    let path = journal(bench, &thread);
    let (text, mut file) = (bench.read(&path), File::options().append(true).open(&path).unwrap());
    for copy in 0..20_000_000 * bench.scale / text.len() {
        file.write_all(text.replace("\"call_", &format!("\"call_{copy}_")).as_bytes()).unwrap();
    }
    let (run, peak) = bench.exec_for_peak(&["resume", &thread, "go on"], vec![]);
    let request = bench.model.request(0);
    assert!(request.text().contains("the-summary"));
    bench.note("first_request", ms(request.at - run.began));
    bench.note("peak", peak);
    let read = || _ = io::copy(&mut File::open(&path).unwrap(), &mut io::sink()).unwrap();
    bench.floor("first_request", || floor::repeated(3, read));
}

fn list(bench: &Bench) {
    let (count, folder) = (1000 * bench.scale, bench.state.join("threads"));
    let thread = bench.exec(&["go"], [sh("seq 1000"), say("done")]).thread();
    let text = bench.read(journal(bench, &thread));
    fs::remove_dir_all(&folder).unwrap();
    for number in 0..count {
        let id = format!("01900000-0000-7000-8000-{number:012}");
        bench.write(journal(bench, &id), text.replace(&thread, &id));
    }
    for (key, flags, lines) in [("newest", &["-n", "25"][..], 25), ("all", &[], count)] {
        let runs = (0..5).map(|_| bench.run(&[&["threads", "list"], flags].concat()).exits(0));
        let runs = runs.inspect(|run| assert_eq!(run.out.lines().count(), lines));
        bench.note(key, median_ms(runs.map(|run| run.elapsed)));
    }
    let entries = || fs::read_dir(&folder).unwrap().flatten();
    bench.floor("newest", || floor::repeated(3, || entries().for_each(|it| _ = it.metadata().unwrap())));
    bench.floor("all", || floor::repeated(3, || entries().for_each(|it| _ = fs::read(it.path()).unwrap())));
}
