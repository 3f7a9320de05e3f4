//! The kinds of repository, and of access to it.

use testkit::{patch, say, sh};

use crate::{assert_has, assert_round_trip, commit, rig, succeeded, work};

#[test]
fn a_repository_without_commits() {
    let rig = rig();
    rig.shell("echo 1 > staged; git add staged; echo 1 > untracked").exits(0);
    assert_round_trip(&rig, || work(&rig, "rm staged untracked"));
}

#[test]
fn a_linked_worktree() {
    let rig = rig();
    commit(&rig, "echo 1 > file");
    rig.shell("mv $PWD ../main && git -C ../main worktree add -q $PWD").exits(0);
    assert_round_trip(&rig, || work(&rig, "echo 2 > file; touch new"));
}

#[test]
fn sha256_and_a_split_index() {
    let rig = rig();
    commit(&rig, "rm -rf .git; git init -q --object-format=sha256; git config core.splitIndex true; echo 1 > file");
    assert_round_trip(&rig, || work(&rig, "echo 2 > file"));
}

#[test]
fn full_access_from_a_subfolder() {
    let rig = rig();
    commit(&rig, "mkdir sub; echo 1 > sub/file; echo 1 > above");
    let arguments = ["--sandbox", "danger-full-access", "-C", "sub", "go"];
    assert_round_trip(&rig, || succeeded(rig.turn_with(&arguments, [sh("rm file ../above"), say("done")])));
}

#[test]
fn a_patch_in_an_added_folder() {
    let rig = rig();
    let file = rig.write("../added/file", "1\n");
    let edit = patch(&[&format!("*** Update File: {}", file.display()), "@@", "-1", "+2"]);
    succeeded(rig.turn_with(&["--add-dir", "../added", "go"], [edit, say("done")]));
    rig.run(&["undo"]).exits(0);
    assert_eq!(rig.read(file), "1\n");
}

#[test]
fn no_program_that_the_repository_names_is_run() {
    let rig = rig();
    commit(&rig, "echo '* filter=spy diff=spy' > .gitattributes; echo 1 > file");
    for key in ["core.fsmonitor", "filter.spy.clean", "filter.spy.smudge", "diff.spy.textconv", "diff.external"] {
        rig.git(&["config", key, &format!("touch {}/ran #", rig.root.display())]);
    }
    succeeded(rig.turn_with(&["--sandbox", "danger-full-access", "go"], [sh("echo 2 > file"), say("done")]));
    assert_has(&rig.run(&["diff"]).exits(0).out, "-1\n+2\n");
    rig.run(&["undo"]).exits(0);
    assert!(!rig.root.join("ran").exists());
}
