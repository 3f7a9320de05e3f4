//! `windlass threads`.

use std::fs::File;
use std::time::{Duration, SystemTime};

use testkit::*;

use crate::*;

fn listed(rig: &Rig) -> Vec<String> {
    let run = rig.run(&["threads", "list", "--json"]).exits(0);
    run.events().iter().map(|thread| thread["id"].as_str().unwrap().into()).collect()
}

#[test]
fn a_list_has_one_inert_line_for_each_thread() {
    let rig = rig();
    assert_eq!(rig.run(&["threads", "list"]).exits(0).out, "");
    let older = rig.turn_with(&["--name", "fix", "a \x1b[2J task\nin two lines"], [say("done")]).thread();
    let newer = rig.turn([say("done")]).thread();
    assert_eq!(listed(&rig), [newer.clone(), older.clone()]);
    let out = rig.run(&["threads", "list"]).exits(0).out;
    assert!(out.starts_with(&newer) && out.lines().count() == 2 && !out.contains('\x1b'), "{out}");
    assert_has(&out, &format!("{}  [fix] a ", rig.workspace.display()));
    assert_eq!(rig.run(&["threads", "list", "-n", "1"]).out.lines().count(), 1);
}

#[test]
fn a_transcript_shows_each_turn() {
    let rig = rig();
    let work = sh("printf '4\\033[2J2x'").and(patch(&["*** Add File: a", "+the-line"]));
    let thread = rig.turn_with(&["the-task"], [work, say("the-answer")]).thread();
    resume(&rig, &thread, [http_error(400, "bad", "the-cause")]).exits(1);
    let out = rig.run(&["threads", "show"]).exits(0).out;
    let mut rest = out.as_str();
    for part in [&thread, "1: completed", "> the-task", "$ printf", "+the-line", "the-answer", "2: failed", "the-cause"]
    {
        rest = rest.split_once(part).unwrap_or_else(|| panic!("expected {part:?} in its place in:\n{out}")).1;
    }
    assert!(!out.contains('\x1b'));
    let shown = rig.run(&["threads", "show", &thread, "--json"]).exits(0).events().remove(0);
    assert_eq!([&shown["turns"][0]["items"][3]["text"], &shown["turns"][1]["status"]], ["the-answer", "failed"]);
}

#[test]
fn a_thread_is_renamed_and_removed() {
    let rig = rig();
    let [first, second] = [(); 2].map(|()| rig.turn_with(&["--name", "same", "go"], [say("done")]).thread());
    assert_has(&rig.run(&["threads", "rm", "same"]).exits(1).err, "several threads");
    assert_has(&rig.run(&["threads", "rename", &first, "a\nb"]).exits(1).err, "one line");
    rig.run(&["threads", "rename", &first, "own"]).exits(0);
    assert_has(&rig.run(&["threads", "rm", "own", "mistyped"]).exits(1).err, "mistyped");
    assert_eq!(rig.run(&["threads", "rm", "own", "--json"]).exits(0).events(), [json!({"id": first, "removed": true})]);
    assert_eq!(listed(&rig), [second]);
    assert_has(&rig.run(&["threads", "rm", &first]).exits(1).err, "thread not found");
    rig.run(&["threads", "rm"]).exits(2);
}

#[test]
fn old_threads_are_removed_by_their_last_use() {
    let rig = rig();
    let [old, recent] = [31, 29].map(|days| {
        let thread = rig.turn([say("done")]).thread();
        let time = SystemTime::now() - Duration::from_secs(days * 86_400);
        File::open(journal(&rig, &thread)).unwrap().set_modified(time).unwrap();
        thread
    });
    assert_eq!(rig.run(&["threads", "rm", "--older-than", "30d"]).exits(0).out, format!("removed {old}\n"));
    assert_eq!(listed(&rig), [recent]);
}
