//! `app-server` under load.

use std::time::Instant;

use testkit::{Gate, Server, Value, json, peak_megabytes, resident_megabytes, say, sh, then};

use super::tools::flood_replies;
use super::{LONG_YIELD, Work};
use crate::figure::Unit::{Megabytes, Milliseconds};
use crate::figure::{Figure, ms};
use crate::floor;
use crate::isolation::processes;
use crate::trial::Bench;

pub const STREAM: Work =
    Work::new("stream", stream, &[Figure::new("time", Milliseconds, "50,000 deltas to a client").times(10.0)]);
pub const THREADS: Work = Work::new(
    "threads",
    threads,
    &[
        Figure::new("time", Milliseconds, "50 threads at once").times(10.0),
        Figure::new("busy", Megabytes, "Memory, all in a turn"),
        Figure::new("resident", Megabytes, "Memory afterwards").times(4.0),
    ],
);
pub const STALL: Work = Work::new(
    "stall",
    stall,
    &[Figure::new("time", Milliseconds, "1 GiB that no client reads"), Figure::new("peak", Megabytes, "Peak memory")],
)
.without_peer()
.of_one_size();

fn stream(bench: &Bench) {
    const DELTA: &str = "item/agentMessage/delta";
    let words: Vec<_> = (0..50_000 * bench.scale).map(|number| format!("w{number} ")).collect();
    bench.model.play([testkit::stream(&words)]);
    let mut server = bench.server();
    let thread = server.thread(json!({}));
    server.turn(&thread, "go");
    server.expect(DELTA);
    let began = Instant::now();
    read_on(&mut server, 1, |it| it["method"] == "turn/completed");
    bench.note("time", ms(began.elapsed()));
    let text: String = server.params(DELTA).iter().filter_map(|params| params["delta"].as_str()).collect();
    assert!(text == words.concat(), "text was lost");
    bench.floor("time", || floor::receiving(bench, testkit::stream(&words)));
}

fn threads(bench: &Bench) {
    const COMMANDS: usize = 3;
    let (count, gate) = (50 * bench.scale, Gate::default());
    let last = say("done").after(&gate);
    bench.model.play([then(move |request| match request.text().matches(r#""function_call_output""#).count() {
        COMMANDS => last.clone(),
        _ => sh("echo $((6*7))x").arg("yield_time_ms", LONG_YIELD),
    })]);
    let (mut server, began) = (bench.server(), Instant::now());
    for _ in 0..count {
        let thread = server.thread(json!({}));
        server.turn(&thread, "go");
    }
    let seen = server.items("commandExecution").len();
    read_on(&mut server, count * COMMANDS - seen, |it| {
        it["method"] == "item/completed" && it["params"]["item"]["type"] == "commandExecution"
    });
    bench.model.request(count * (COMMANDS + 1) - 1);
    let working = began.elapsed();
    bench.note("busy", resident_megabytes(&processes()));
    let opened = Instant::now();
    gate.open();
    read_on(&mut server, count, |it| it["method"] == "turn/completed");
    bench.note("time", ms(working + opened.elapsed()));
    bench.note("resident", resident_megabytes(&processes()));
    assert!(server.params("turn/completed").iter().all(|params| params["turn"]["status"] == "completed"));
    let outputs = server.items("commandExecution").into_iter().filter_map(|item| item["aggregatedOutput"].as_str());
    assert_eq!(outputs.filter(|output| output.contains("42x")).count(), count * COMMANDS);
    let bare = format!("seq {} | xargs -P {count} -n 1 bash -c 'echo $((6*7))x'", count * COMMANDS);
    bench.floor("time", || floor::program(bench, 1, &["bash", "-c", &bare]));
}

fn read_on(server: &mut Server, count: usize, is_wanted: impl Fn(&Value) -> bool) {
    (0..count).for_each(|_| _ = server.wait(&is_wanted));
}

fn stall(bench: &Bench) {
    let gate = Gate::default();
    bench.model.play(flood_replies(bench, say("done").after(&gate)));
    let mut server = bench.server();
    let thread = server.thread(json!({}));
    server.stall();
    let params = json!({"threadId": thread, "input": [{"type": "text", "text": "go"}]});
    server.send(json!({"id": "go", "method": "turn/start", "params": params}));
    let last = (1..).map(|index| bench.model.request(index)).find(|it| it.text().contains("END42")).unwrap();
    bench.note("time", ms(last.at - bench.model.request(0).at));
    bench.note("peak", peak_megabytes(&processes()));
    gate.open();
    assert_eq!(server.expect("turn/completed")["params"]["turn"]["status"], "completed");
}
