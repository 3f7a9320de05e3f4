//! Checkpoints and undo in a large repository.

use std::time::Instant;

use testkit::json;

use super::Work;
use crate::figure::Unit::Milliseconds;
use crate::figure::{Figure, median_ms, ms};
use crate::floor;
use crate::trial::Bench;

const FILE: &str = "src/0/0.txt";

pub const CHECKPOINT: Work = Work::new(
    "checkpoint",
    checkpoint,
    &[
        Figure::new("first", Milliseconds, "The first, of 5,000 files"),
        Figure::new("later", Milliseconds, "A later one").under(300.0),
        Figure::new("undo", Milliseconds, "Undoing a turn"),
    ],
)
.without_peer();

fn checkpoint(bench: &Bench) {
    bench.commit_files(5000 * bench.scale);
    let (mut server, before) = (bench.server(), bench.read(FILE));
    let (mut checkpoints, mut undos) = (Vec::new(), Vec::new());
    for _ in 0..6 {
        let thread = server.thread(json!({}));
        // A turn with no model, so that no request hides the checkpoint. Its command starts once that is taken.
        let began = Instant::now();
        server.request("thread/command/run", json!({"threadId": thread, "command": format!("echo more >> {FILE}")}));
        server.expect("item/completed");
        checkpoints.push(began.elapsed());
        server.expect("turn/completed");
        assert_ne!(bench.read(FILE), before);
        let began = Instant::now();
        server.request("thread/undo", json!({"threadId": thread}));
        undos.push(began.elapsed());
        assert_eq!(bench.read(FILE), before);
    }
    bench.note("first", ms(checkpoints.remove(0)));
    bench.note("later", median_ms(checkpoints));
    bench.note("undo", median_ms(undos));
    bench.floor("later", || floor::program(bench, 5, &["git", "status", "--porcelain"]));
}
