//! When checkpoints are taken, and what they leave on the disk.

use testkit::{Rig, say, sh};

use crate::{assert_has, commit, rig, succeeded, work};

fn count(rig: &Rig, pattern: &str) -> usize {
    rig.shell(&format!("find $WINDLASS_HOME -path '*/checkpoints/{pattern}'")).exits(0).out.lines().count()
}

#[test]
fn none_is_taken_read_only_ephemeral_or_outside_git() {
    let rig = rig();
    for arguments in [&["--sandbox", "read-only", "go"][..], &["--ephemeral", "go"]] {
        succeeded(rig.turn_with(arguments, [sh("true"), say("done")]));
    }
    std::fs::remove_dir_all(rig.path(".git")).unwrap();
    succeeded(rig.turn_with(&["--skip-git-repo-check", "go"], [sh("touch made"), say("done")]));
    assert_eq!(count(&rig, "*"), 0);
    assert_has(&rig.run(&["undo"]).exits(1).err, "no checkpoint");
}

#[test]
fn a_turn_without_calls_does_not_wait_for_git() {
    let rig = rig();
    rig.write("../bin/git", format!("#!/bin/sh\ntest $3 = -c -a $5 = rev-parse && exec {}\n", rig.sleep()));
    rig.shell("chmod +x ../bin/git").exits(0);
    let (path, gate) = (format!("{}/bin:/usr/bin:/bin", rig.root.display()), testkit::Gate::default());
    let rig = rig.env("PATH", path);
    let agent = rig.begin([say("just words").after(&gate)]);
    testkit::until("the snapshot hangs", || !rig.sleepers().is_empty());
    gate.open();
    succeeded(agent.finish());
    testkit::until("git has been ended", || rig.sleepers().is_empty());
    assert_eq!(count(&rig, "*/turns/*"), 0);
}

#[test]
fn a_checkpoint_that_fails_is_a_warning() {
    let rig = rig();
    rig.write(".git/index", "garbled");
    let run = rig.turn([sh("touch made"), say("done")]).exits(0);
    assert_has(&format!("{}{}", run.out, run.err), "no checkpoint");
    assert!(rig.path("made").exists());
    assert_has(&rig.run(&["undo"]).exits(1).err, "no checkpoint");
}

#[test]
fn only_what_git_lacks_is_copied_and_only_while_it_is_needed() {
    let rig = rig();
    commit(&rig, "for n in 1 2 3; do echo $n > tracked-$n; done");
    rig.shell("touch tracked-1; echo 0 > untracked").exits(0);
    for _ in 0..3 {
        work(&rig, "echo more >> untracked");
        assert_eq!((count(&rig, "*/copies/*"), count(&rig, "*/opening")), (1, 0));
    }
}

#[test]
fn the_changed_files_include_those_of_commands() {
    let rig = rig();
    rig.turn_with(&["--summary", "../summary.json", "go"], [sh("touch made-by-command"), say("done")]).exits(0);
    assert_has(&rig.read("../summary.json"), "made-by-command");
}
