use std::collections::BTreeMap;

use testkit::{Signal, http_error, until};

use super::*;

/// `BATCH_TASKS` sets how many.
#[test]
fn in_spite_of_kills_and_a_rival_each_task_finishes_once() {
    let count = std::env::var("BATCH_TASKS").map_or(30, |count| count.parse().unwrap());
    let (rig, mut random) = (rig(), fastrand::Rng::with_seed(1));
    write_tasks(&rig, (0..count).map(|id| task(id, &format!("echo {id} >> f"), json!({}))));
    let mut first_seen = BTreeMap::new();
    let mut look = || {
        for (id, result) in (0..count).filter_map(|id| Some((id, result(&rig, id)?))) {
            assert_eq!(*first_seen.entry(id).or_insert(result.clone()), result, "task {id} was run again");
        }
        first_seen.len()
    };
    while look() < count * 2 / 3 {
        let (batch, goal) = (start(&rig, &["-j", "6"]), rig.requests().len() + random.usize(1..count / 5 + 20));
        until("it is under way", || rig.requests().len() >= goal || look() == count);
        batch.signal(Signal::KILL);
        batch.finish();
    }
    [start(&rig, &[]), start(&rig, &[])].into_iter().for_each(|mut rival| {
        rival.patience *= 10;
        rival.finish();
    });
    let asked = rig.requests().len();
    start(&rig, &[]).finish().exits(0);
    assert_eq!((look(), rig.requests().len()), (count, asked));
    for id in 0..count {
        assert!(rig.read(folder(&rig, id).join("patch.diff")).ends_with(&format!(" 2\n+{id}\n")), "task {id}");
    }
}

#[test]
fn a_signal_leaves_its_tasks_unfinished_and_no_process() {
    let rig = rig();
    write_tasks(&rig, (0..4).map(|id| task(id, rig.sleep(), json!({}))));
    let batch = start(&rig, &["-j", "2"]);
    until("two tasks run", || rig.sleepers().len() == 2);
    batch.signal(Signal::TERM);
    let run = batch.finish().exits(143);
    assert!(run.out.contains("unfinished") && rig.sleepers().is_empty() && rig.requests().len() == 2, "{run}");
    assert!((0..4).all(|id| result(&rig, id).is_none()));
}

#[test]
fn a_wrong_key_stops_the_batch_and_spends_no_task() {
    let rig = rig();
    write_tasks(&rig, (0..9).map(|id| task(id, "true", json!({}))));
    rig.model.play([http_error(401, "invalid_api_key", "bad-key")]);
    assert!(start(&rig, &["-j", "2"]).finish().exits(1).err.contains("bad-key") && rig.requests().len() <= 2);
    rig.model.play([obedient()]);
    start(&rig, &[]).finish().exits(0);
}

#[test]
fn a_failure_stands_until_it_is_retried_and_an_id_keeps_its_task() {
    let rig = rig();
    write_tasks(&rig, [task("a", "true", json!({}))]);
    rig.model.play([http_error(400, "bad", "no"), obedient()]);
    start(&rig, &[]).finish().exits(1);
    start(&rig, &[]).finish().exits(1);
    start(&rig, &["--retry-failed"]).finish().exits(0);
    write_tasks(&rig, [task("a", "false", json!({}))]);
    assert!(start(&rig, &[]).finish().exits(1).err.contains("another task with this id"));
    assert_eq!(rig.requests().len(), 3);
}

#[test]
fn no_zombie_is_left_for_an_init_that_reaps_nothing() {
    let rig = rig();
    write_tasks(&rig, (0..6).map(|id| task(id, "true", json!({}))));
    // As a subreaper, this script gets what pid 1 would. The last task's executor may end after the batch does.
    let script = "import ctypes, os, subprocess, sys; ctypes.CDLL(None).prctl(36, 1); subprocess.run(sys.argv[1:], check=True)\n\
        print('adopted', len(open(f'/proc/self/task/{os.getpid()}/children').read().split()))";
    let mut parent = rig.program("python3");
    parent.args(["-c", script]).arg(&rig.binary).args(["batch", "../tasks.jsonl", "-j", "1"]);
    let out = rig.spawn(&mut parent).finish().exits(0).out;
    assert!(out.rsplit("adopted ").next().unwrap().trim().parse::<u32>().unwrap() < 4, "{out}");
}
