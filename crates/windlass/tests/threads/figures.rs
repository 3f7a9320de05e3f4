//! Measurements, for `cargo test --release --test threads -- --ignored --nocapture`. `WINDLASS_TEST_BINARY` names
//! another build to measure.

#![allow(clippy::print_stdout, reason = "the figures are the point")]

use std::fs::File;
use std::io::Write;
use std::process::Stdio;

use testkit::*;

use crate::*;

fn measured_rig() -> Rig {
    std::env::var_os("WINDLASS_TEST_BINARY").map_or_else(rig, Rig::new)
}

#[test]
#[ignore = "a measurement"]
fn listing_10_000_threads() {
    let rig = measured_rig();
    let thread = rig.turn([sh("seq 1000"), say("done")]).thread();
    let text = rig.read(journal(&rig, &thread));
    for number in 1..10_000 {
        let id = format!("{}{number:04}", &ID[..32]);
        rig.write(journal(&rig, &id), text.replace(&thread, &id));
    }
    for (args, lines) in [(&[][..], 10_000), (&["--json"], 10_000), (&["-n", "25"], 25)] {
        let args = [&["threads", "list"], args].concat();
        let fastest = (0..9).map(|_| rig.run(&args).exits(0)).min_by_key(|run| run.elapsed).unwrap();
        assert_eq!(fastest.out.lines().count(), lines);
        // It holds all that it will print, and waits for room in the pipe.
        let mut waiting = rig.spawn(rig.command(&args).stdout(Stdio::piped()));
        std::io::Read::read_exact(waiting.child.stdout.as_mut().unwrap(), &mut [0]).unwrap();
        let peak = Some(peak_megabytes(&[waiting.pid()])).filter(|_| lines > 25);
        println!("{args:?}: {:.0?}, {peak:.0?} MB", fastest.elapsed);
    }
}

#[test]
#[ignore = "a measurement"]
fn resuming_a_journal_of_200_mb() {
    let rig = measured_rig();
    let work = (0..50).map(|step| sh(format!("seq {step} 3000")));
    let replies = work.chain([sh("true").usage(250_000, 0, 10), say("the-summary"), say("done")]);
    let thread = rig.turn(replies).exits(0).thread();
    let text = rig.read(journal(&rig, &thread));
    let mut file = File::options().append(true).open(journal(&rig, &thread)).unwrap();
    for copy in 0..200_000_000 / text.len() {
        file.write_all(text.replace("\"call_", &format!("\"call_{copy}_")).as_bytes()).unwrap();
    }
    let (gate, began) = (Gate::default(), std::time::Instant::now());
    let agent = rig.begin_with(&["resume", &thread, "go on"], [say("done").after(&gate)]);
    let time = rig.model.request(0).at - began;
    let size = file.metadata().unwrap().len() / 1_000_000;
    println!("{size} MB: {time:.0?} to the first request, {:.0} MB", peak_megabytes(&family(agent.pid())));
    gate.open();
    agent.finish().exits(0);
}
