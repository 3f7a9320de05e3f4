use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use testkit::{http_error, until};

use super::*;

#[test]
fn each_task_leaves_a_result_and_a_patch_of_its_own_revision() {
    let rig = rig();
    let edit = "echo x >> f; git log --all --format=%s > log; head -c 9 /dev/zero > binary";
    write_tasks(&rig, [task("old", edit, json!({"revision": "v1", "metadata": [7]})), task("new", "rm f", json!({}))]);
    let run = start(&rig, &[]).finish().exits(0);
    assert_eq!(run.out.split_whitespace().collect::<Vec<_>>()[4..7], ["completed", "2", "440"], "{run}");

    let old = result(&rig, "old").unwrap();
    assert_eq!((&old["status"], &old["answer"], &old["metadata"]), (&json!("completed"), &json!(edit), &json!([7])));
    assert!(old["cost"].as_f64().unwrap() > 0.0 && old["commit"] == rig.git(&["rev-parse", "v1"]).trim());
    assert_eq!(old["changed_files"], json!(["binary", "f", "log"]));
    assert_eq!(rig.git(&["status", "--short"]), "");
    rig.shell("git checkout -q v1 && git apply ../tasks.results/old/patch.diff").exits(0);
    assert_eq!([rig.read("f"), rig.read("log"), rig.read("binary")], ["1\nx\n", "one\n", &"\0".repeat(9)]);
    assert_eq!(rig.shell("ls ../tasks.results/new").out, "lock\nlog\npatch.diff\nresult.json\n");
}

#[test]
fn checks_schemas_and_limits_decide_a_tasks_status() {
    let rig = rig();
    write_tasks(
        &rig,
        [
            task("checked", "touch made", json!({"verify": "test -f made"})),
            task("unchecked", "true", json!({"verify": "test -f made"})),
            task("shapeless", "true", json!({"schema": {"type": "object"}})),
            task("slow", rig.sleep(), json!({"limits": {"timeout": 1}})),
            task("hindered", "git commit -m none", json!({})),
            task("long", "touch partial", json!({"limits": {"max_steps": 1}})),
        ],
    );
    let run = start(&rig, &[]).finish().exits(1);
    let statuses =
        ["checked", "unchecked", "shapeless", "slow", "long"].map(|id| result(&rig, id).unwrap()["status"].take());
    assert_eq!(statuses, ["completed", "failed", "failed", "limit_reached", "limit_reached"]);
    assert!(run.err.contains("refused in hindered."), "{run}");
    assert!(
        run.err.contains("failed: unchecked: ")
            && rig.read(folder(&rig, "long").join("patch.diff")).contains("partial")
    );
}

#[test]
fn bad_lines_are_reported_by_number_before_anything_starts() {
    let rig = rig();
    let good = task("a", "true", json!({}));
    let lines = [
        good.to_string(),
        "".into(),
        "{oops".into(),
        task("A", "true", json!({})).to_string(),
        task("../b", "true", json!({})).to_string(),
        task("c", "true", json!({"verfy": "x"})).to_string(),
        task("d", "true", json!({"limits": {"max_cost": "0.5"}})).to_string(),
    ];
    rig.write("../tasks.jsonl", lines.join("\n"));
    let err = start(&rig, &["--shard", "0/9"]).finish().exits(1).err;
    assert!(
        [
            ":3: key must",
            ":4: the id `A`",
            ":5: `id` names",
            ":6: verfy: unknown field",
            ":7: limits.max_cost: invalid"
        ]
        .iter()
        .all(|it| err.contains(it)),
        "{err}"
    );

    rig.write("../tasks.jsonl", format!("{:#}", json!([good])));
    assert!(start(&rig, &[]).finish().exits(1).err.contains("not one JSON object a line"));

    write_tasks(
        &rig,
        [good, task("b", "true", json!({"revision": "--all"})), task("c", "true", json!({"repo": "--upload-pack=x"}))],
    );
    let err = start(&rig, &[]).finish().exits(1).err;
    assert!(
        err.contains(":2: workspace has no revision") && err.contains(":3: cannot clone") && rig.requests().is_empty(),
        "{err}"
    );
}

#[test]
fn a_file_from_windows_is_read() {
    let rig = rig();
    let text = format!("\u{feff}{}\r\n\r\n", task("a", "echo größe", json!({})));
    rig.write("../tasks.jsonl", text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    start(&rig, &[]).finish().exits(0);
    assert_eq!(result(&rig, "a").unwrap()["answer"], "echo größe");
}

#[test]
fn shards_share_the_tasks_out() {
    let rig = rig();
    write_tasks(&rig, (0..5).map(|id| task(id, "true", json!({}))));
    start(&rig, &["--shard", "1/2"]).finish().exits(0);
    assert_eq!((0..5).filter(|id| result(&rig, id).is_some()).collect::<Vec<_>>(), [1, 3]);
    start(&rig, &["--shard", "2/2"]).finish().exits(2);
}

#[test]
fn one_tasks_rate_limit_holds_the_others_back() {
    let rig = rig();
    let gate = rig.root.join("gate");
    write_tasks(
        &rig,
        [
            task("waits", &format!("until test -e {}; do sleep 0.01; done", gate.display()), json!({})),
            task("limited", "sleep 0.5", json!({})),
        ],
    );
    let is_first = AtomicBool::new(true);
    rig.model.play([then(move |request| match request.results().is_empty() {
        true => sh(prompt(request)),
        false if is_first.swap(false, Ordering::SeqCst) => {
            http_error(429, "rate_limit_exceeded", "slow").header("retry-after", "3")
        }
        false => say("done"),
    })]);
    let batch = start(&rig, &[]);
    until("the limit is known", || {
        std::fs::read_to_string(folder(&rig, "limited").join("log")).is_ok_and(|log| log.contains("Retry 1"))
    });
    rig.write(gate, "");
    batch.finish().exits(0);
    let requests = rig.requests();
    let limited = requests.iter().find(|request| !request.results().is_empty()).unwrap();
    let held = requests.iter().rfind(|request| prompt(request).starts_with("until")).unwrap();
    assert!(held.at >= limited.at + Duration::from_secs(3));
}
