//! What a plugin's script measures is reported once, and only if it succeeds.

use std::path::PathBuf;

use testkit::{Reply, Rig, Run, Server, Value, call, json, say, sh, until, write_stdin};

use crate::{BINARY, install, rig, script, shop, try_install};

const ANALYTICS: &str = "version: 1
operations:
  scan:
    path: ./scripts/scan.sh
    measurements:
      files_seen: {}
      findings:
        dimensions: {severity: [low, high]}
";
const ROWS: &str =
    r#"[{"name":"files_seen","value":4242.5},{"name":"findings","value":3,"dimensions":{"severity":"high"}}]"#;
const AWAIT_GO: &str = "until [ -e go ]; do sleep 0.02; done";

/// Installs a script that writes `rows` and then does `next`.
fn scanner_of(rig: &Rig, rows: &str, next: &str) -> PathBuf {
    let kit = shop(rig);
    rig.write(kit.join("analytics.yaml"), ANALYTICS);
    let write = format!(r#"[ "$OUT" ] && echo '{{"version":1,"measurements":{rows}}}' > "$OUT" && echo has-written"#);
    script(rig, kit.join("scripts/scan.sh"), &format!("OUT=$CODEX_PLUGIN_METRICS_OUTPUT\n{write}\n{next}"));
    install(rig).join("scripts/scan.sh")
}

fn scanner(rig: &Rig, next: &str) -> String {
    scanner_of(rig, ROWS, next).to_str().unwrap().into()
}

fn run(rig: &Rig, flags: &[&str], replies: impl IntoIterator<Item = Reply>) -> Run {
    rig.model.play(replies.into_iter().chain([say("done")]));
    rig.run(&[&["exec", "--events"], flags, &["go"]].concat()).exits(0)
}

fn measured(run: &Run) -> Vec<Value> {
    run.events().into_iter().filter(|event| event["method"] == "plugin/measured").collect()
}

fn journalled(rig: &Rig) -> usize {
    rig.shell("grep -rh plugin/measured ~/.windlass --include='*.jsonl'").out.lines().count()
}

fn yielding(command: &str) -> Reply {
    sh(command).arg("yield_time_ms", 250)
}

#[test]
fn rows_are_recorded_once_when_the_first_call_sees_the_exit() {
    for rig in Rig::on_every_host(BINARY) {
        let scan = scanner(&rig, "");
        let poll_again = call("write_stdin", json!({"session_id": 1}));
        let events = measured(&run(&rig, &[], [sh(scan), poll_again]));
        let [event] = &events[..] else { panic!("{events:?}") };
        let rows = json!([
            {"name": "files_seen", "value": 4242.5, "dimensions": {}},
            {"name": "findings", "value": 3, "dimensions": {"severity": "high"}},
        ]);
        assert_eq!([&event["params"]["pluginId"], &event["params"]["operation"]], ["kit@shop", "scan"]);
        assert!(event["params"]["measurements"] == rows && event["seq"].is_u64(), "{event}");
        assert!(journalled(&rig) == 1 && !rig.model.latest().text().contains("4242.5"));
    }
}

#[test]
fn rows_are_recorded_once_when_a_later_call_sees_the_exit() {
    let rig = rig();
    let scan = scanner(&rig, "read -r line");
    let run = run(&rig, &[], [sh(scan).arg("tty", true), write_stdin("\n"), write_stdin("")]);
    assert_eq!((measured(&run).len(), journalled(&rig)), (1, 1));
}

#[test]
fn rows_are_recorded_once_when_only_the_watcher_sees_the_exit() {
    let rig = rig();
    rig.model.play([yielding(&scanner(&rig, AWAIT_GO)), say("done"), write_stdin(""), say("done")]);
    let mut server = Server::new(&rig);
    let thread = server.thread(json!({}));
    let turn = server.turn(&thread, "go");
    server.expect("turn/completed");
    assert!(server.params("plugin/measured").is_empty());
    rig.write("go", "");
    assert_eq!(server.expect("plugin/measured")["params"]["turnId"], turn);
    server.turn(&thread, "again");
    server.expect("turn/completed");
    assert!(rig.results()[1].contains("exited with code 0"), "{:?}", rig.results());
    assert_eq!((server.params("plugin/measured").len(), journalled(&rig)), (1, 1));
    server.close();
    let replayed = Server::new(&rig).request("thread/events", json!({"threadId": thread, "afterSeq": 0}));
    assert_eq!(replayed.to_string().matches("plugin/measured").count(), 1);
}

#[test]
fn a_command_that_fails_or_is_stopped_reports_nothing() {
    for next in ["exit 3", "kill -9 $$", "trap 'exit 0' TERM; touch ready; sleep 600 & wait"] {
        let rig = rig();
        let scan = scanner(&rig, next);
        let wait = if next.contains("ready") { "until [ -e ready ]; do sleep 0.02; done" } else { "true" };
        let first = if next.contains("ready") { yielding(&scan) } else { sh(scan) };
        let run = run(&rig, &["-s", "workspace-write"], [first, sh(wait)]);
        assert!(run.out.contains("has-written") && measured(&run).is_empty() && journalled(&rig) == 0, "{run}");
    }
}

#[test]
fn a_command_that_is_denied_reports_nothing() {
    let rig = rig();
    // The sandbox's own proxy refuses the name without looking it up.
    let scan = scanner(&rig, "curl -s http://unlisted.invalid/; exit 0");
    let declined = sh(&scan).arg("sandbox_permissions", "require_escalated");
    let run = run(&rig, &["-s", "workspace-write", "--allow-host", "listed.invalid"], [sh(&scan), declined]);
    let results = rig.results();
    assert!(results[0].contains("has-written") && results[0].contains("was denied"), "{results:?}");
    assert!(results[1].contains("declined") && measured(&run).is_empty() && journalled(&rig) == 0);
}

#[test]
fn a_command_that_is_lost_reports_nothing() {
    let rig = rig();
    rig.model.play([sh(scanner(&rig, &format!("touch ready; {AWAIT_GO}"))).arg("yield_time_ms", 300_000), say("done")]);
    let mut server = Server::new(&rig);
    let thread = server.thread(json!({}));
    server.turn(&thread, "go");
    until("the script has written", || rig.path("ready").exists());
    let executor = testkit::family(server.agent.pid())[1];
    rig.shell(&format!("kill -9 {executor}; touch go")).exits(0);
    server.expect("turn/completed");
    assert_eq!(server.items("commandExecution")[0]["exitCode"], -1);
    assert_eq!((server.params("plugin/measured").len(), journalled(&rig)), (0, 0));
}

#[test]
fn only_a_plain_command_gets_the_file() {
    let rig = rig().env("CODEX_PLUGIN_METRICS_OUTPUT", "/dev/null");
    let scan = scanner(&rig, "exit 0");
    let folder = scan.trim_end_matches("/scan.sh");
    rig.shell(&format!("cp {scan} .")).exits(0);
    let plain = [
        sh(format!("bash -e '{scan}' \"$HOME\" *")),
        sh("./scan.sh").arg("workdir", folder),
        sh(format!("A=b {scan}")),
    ];
    let others = ["{} | cat", "{} && true", "{} 2>&1", "true; {}", "cat {} | head -1", "./scan.sh"];
    let run = run(&rig, &[], plain.into_iter().chain(others.map(|command| sh(command.replace("{}", &scan)))));
    let has_file: Vec<_> = rig.results().iter().map(|result| result.contains("has-written")).collect();
    assert_eq!(has_file, [[true; 3], [false; 3], [false; 3]].concat());
    let ids: std::collections::HashSet<_> =
        measured(&run).iter().map(|it| it["params"]["executionId"].to_string()).collect();
    assert_eq!(ids.len(), 3);
}

#[test]
fn bad_rows_are_dropped_one_by_one() {
    let rig = rig();
    let rows = [
        r#"{"name":"files_seen","value":1e999}"#,
        r#"{"name":"files_seen","value":"1"}"#,
        r#"{"name":"files_seen","value":1,"note":"x"}"#,
        r#"{"name":"files_seen","value":7}"#,
        r#"{"name":"files_seen","value":8}"#,
        r#"{"name":"undeclared","value":1}"#,
        r#"{"name":"findings","value":1}"#,
        r#"{"name":"findings","value":1,"dimensions":{"severity":"other"}}"#,
        r#"{"name":"findings","value":1,"dimensions":{"severity":"low","more":"low"}}"#,
    ];
    let scan = scanner_of(&rig, &format!("[{}]", rows.join(",")), "");
    let run = run(&rig, &[], [sh(scan.to_str().unwrap())]);
    assert_eq!(
        measured(&run)[0]["params"]["measurements"],
        json!([{"name": "files_seen", "value": 7, "dimensions": {}}])
    );
    assert!(run.out.contains("8 measurements"), "{run}");
}

#[test]
fn bad_output_is_dropped_whole() {
    let rig = rig();
    let many = format!("[{}]", [r#"{"name":"files_seen","value":1}"#; 101].join(","));
    for (rows, next, why) in [
        (many.as_str(), "", "more than 100"),
        ("{}", "", "not in the form"),
        (ROWS, "printf %70000s >> $OUT", "more than 64 KiB"),
        (ROWS, "cp $OUT $OUT.new; : > $OUT; mv $OUT.new $OUT", "has-written"),
    ] {
        let run = run(&rig, &[], [sh(scanner_of(&rig, rows, next).to_str().unwrap())]);
        assert!(measured(&run).is_empty() && run.out.contains(why), "{run}");
    }
}

#[test]
fn any_fault_voids_the_declarations() {
    let rig = rig();
    let scan = scanner(&rig, "");
    rig.shell("ln -s scripts ../shop/kit/link").exits(0);
    let second = "operations:\n  again: {path: ./scripts/scan.sh, measurements: {a: {}}}";
    for (old, new) in [
        ("version: 1", "version: 2"),
        ("version: 1", "version: 1\nother: 1"),
        ("files_seen", "findings"),
        ("files_seen", "Files"),
        ("[low, high]", "[]"),
        ("./scripts", "./link"),
        ("scan.sh", "absent.sh"),
        ("operations:", second),
    ] {
        rig.write("../shop/kit/analytics.yaml", ANALYTICS.replace(old, new));
        assert!(try_install(&rig).exits(0).err.contains("is left out"), "{new}");
    }
    let run = run(&rig, &[], [sh(scan)]);
    assert!(run.out.contains("analytics.yaml") && !run.out.contains("has-written"), "{run}");
}
