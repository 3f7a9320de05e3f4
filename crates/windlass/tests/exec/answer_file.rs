//! `-o` holds this run's answer or nothing, whatever commands do to it.

use std::fs::File;

use testkit::{Gate, Signal, http_error, say, sh};

use crate::{assert_has, failure, rig};

const ARGS: [&str; 3] = ["-o", "out/answer", "go"];

#[test]
fn it_is_never_stale() {
    let rig = rig();
    rig.write("out/answer", "an older and longer answer");
    rig.turn_with(&ARGS, [say("first").and(sh("true")), say("second")]).exits(0);
    assert_eq!(rig.read("out/answer"), "second");
    rig.turn_with(&ARGS, [say("first").and(sh("echo x > out/answer")), http_error(400, "bad", "no")]).exits(1);
    assert_eq!(rig.read("out/answer"), "");

    rig.write("out/answer", "older");
    let agent = rig.begin_with(&ARGS, [say("never").after(&Gate::default())]);
    rig.model.request(0);
    agent.signal(Signal::KILL);
    agent.finish().exits(-9);
    assert_eq!(rig.read("out/answer"), "");
}

#[test]
fn it_survives_commands_and_follows_no_link_of_theirs() {
    let rig = rig();
    let outside = rig.write(rig.root.join("answer"), "precious");
    rig.write("out/answer", "");
    for meddling in ["seq 100 > out/answer", "rm out/answer", "ln -sf ../../answer out/answer"] {
        rig.turn_with(&ARGS, [sh(meddling), say("done")]).exits(0);
        assert_eq!((rig.read("out/answer"), rig.read(&outside)), ("done".into(), "precious".into()), "{meddling}");
    }
    let run = rig.turn_with(&ARGS, [sh("mv out old && ln -s .. out"), say("done")]).exits(1);
    assert_has(&failure(&run), "cannot write the answer");
    assert_eq!(rig.read(&outside), "precious");
}

#[test]
fn a_full_disk_fails_the_run() {
    assert_has(&failure(&rig().turn_with(&["-o", "/dev/full", "go"], [say("done")]).exits(1)), "No space left");
}

#[test]
fn it_may_be_the_file_that_holds_the_prompt() {
    let rig = rig();
    let both = rig.write("both", "the-question");
    rig.spawn(rig.command(&["exec", "-o", "both"]).stdin(File::open(both).unwrap())).finish().exits(0);
    assert_has(rig.model.latest().text(), "the-question");
    assert_eq!(rig.read("both"), "done");
}
