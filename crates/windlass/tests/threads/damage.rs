//! Kills, full disks, damaged journals, and journals of other versions.

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;

use testkit::*;

use crate::*;

/// Written by version 0.1.0. It is never to be written again: later releases have to open it as it is.
const VERSION_1: &str = include_str!("version-1.jsonl");

#[test]
fn a_journal_is_private_and_begins_with_its_version() {
    let rig = rig();
    let path = journal(&rig, &rig.turn([say("done")]).thread());
    let modes = [&path, path.parent().unwrap()].map(|it| it.metadata().unwrap().permissions().mode() & 0o777);
    assert!(modes == [0o600, 0o700] && rig.read(&path).starts_with("{\"format\":1}\n"));
}

#[test]
fn a_journal_of_version_1_opens() {
    let rig = rig();
    rig.write(journal(&rig, ID), VERSION_1);
    let shown = rig.run(&["threads", "show", ID]).exits(0).out;
    for part in ["> first-request", "$ echo old-output", "added notes.txt", "context compaction", "second-answer"] {
        assert_has(&shown, part);
    }
    let run = rig.run(&["exec", "--json", "-C", ".", "resume", ID, "go on"]).exits(0);
    let request = rig.model.latest();
    assert!(run.items("error").is_empty() && request.well_formed() && !request.text().contains("old-output"), "{run}");
    for part in ["first-request", "the-summary", "the-step", "the-seal", "Add File: notes.txt", "second-answer"] {
        assert_has(request.text(), part);
    }
}

#[test]
fn a_newer_format_is_refused_by_name_and_never_passed_over() {
    let rig = rig();
    let older = rig.turn([say("done")]).thread();
    let newer = VERSION_1.replacen("{\"format\":1}", "{\"format\":2}", 1);
    let path = rig.write(journal(&rig, ID), &newer);
    rig.model.play([say("wrong")]);
    for args in [
        &["exec", "resume", ID, "go"][..],
        &["exec", "fork", ID, "go"],
        &["exec", "--thread-id", ID, "go"],
        &["exec", "resume", "--last", "go"],
        &["threads", "show", ID],
    ] {
        assert_has(&rig.run(args).exits(1).err, &format!("{ID}.jsonl has format version 2"));
    }
    let list = rig.run(&["threads", "list"]).exits(0);
    assert!(list.out.contains(&older) && list.err.contains(&format!("{ID}.jsonl has format version 2")), "{list}");
    assert_eq!((rig.read(path), rig.requests().len()), (newer, 0));
}

#[test]
fn a_torn_or_garbled_line_anywhere_costs_only_itself() {
    let rig = rig();
    let thread = rig.turn([sh("echo $((6*7))x").and(sh("echo $((6*8))x")), say("first-answer")]).thread();
    let whole = rig.read(journal(&rig, &thread));
    let (lines, mut random) = (whole.lines().collect::<Vec<_>>(), fastrand::Rng::with_seed(1));
    for (place, line) in lines.iter().enumerate() {
        let torn = &line.as_bytes()[..random.usize(1..line.len())];
        let noise: Vec<_> = (0..200).map(|_| random.u8(..)).collect();
        for damage in [torn, if place % 2 == 0 { &noise } else { &[0; 512] }] {
            let mut damaged: Vec<_> = lines.iter().map(|line| line.as_bytes()).collect();
            damaged[place] = damage;
            rig.write(journal(&rig, &thread), damaged.join(&b'\n'));
            let run = resume(&rig, &thread, [say("second-answer")]).exits(0);
            let request = rig.model.latest();
            assert!(request.well_formed(), "{line}");
            for part in ["42x", "48x", "first-answer"] {
                assert!(request.text().contains(part) || line.contains(part), "{part} went with {line}");
            }
            assert!(damage != torn || place == 0 || run.out.contains("damaged line"), "{run}");
        }
        assert_has(&rig.run(&["threads", "show", &thread]).exits(0).out, "second-answer");
    }
}

#[test]
fn a_write_that_fails_stops_the_turn_with_the_cause() {
    let rig = rig();
    let mut has_failed_in_a_turn = false;
    // With less, the sandbox cannot start.
    for kilobytes in 4..24 {
        let id = format!("{}{kilobytes:02}", &ID[..34]);
        rig.model.play([then(|request| sh(format!("seq {} 400", request.index)))]);
        let run = rig.shell(&format!("ulimit -f {kilobytes}; exec {:?} exec --json --thread-id {id} go", rig.binary));
        assert_has(&run.exits(1).err, &format!("{id}.jsonl: File too large"));
        has_failed_in_a_turn |= rig.requests().len() > 1;
        rig.turn_with(&["--thread-id", &id, "go"], [say("done")]).exits(0);
        assert!(rig.model.latest().well_formed());
    }
    assert!(has_failed_in_a_turn);
}

#[test]
fn a_turn_whose_end_cannot_be_recorded_has_failed() {
    let rig = rig();
    let answer = || [say("x".repeat(10_000))];
    let thread = rig.turn(answer()).exits(0).thread();
    let whole = rig.read(rig.state.join(format!("threads/{thread}.jsonl")));
    let last = whole.lines().last().unwrap();
    assert_has(last, "turn/completed");
    rig.model.play(answer());
    let limit = whole.len() - last.len() / 2;
    let run = rig.shell(&format!("exec prlimit --fsize={limit} {:?} exec --json -s workspace-write go", rig.binary));
    let run = run.exits(1);
    assert!(failure(&run).contains("File too large") && run.items("agent_message").len() == 1, "{run}");
}

#[test]
fn a_call_that_cannot_be_recorded_does_not_run() {
    let rig = rig();
    rig.model.play([sh(format!("touch made # {}", "x".repeat(40_000))), say("done")]);
    let run = rig.shell(&format!("ulimit -f 32; exec {:?} exec --json -s workspace-write go", rig.binary)).exits(1);
    assert!(failure(&run).contains("File too large") && !rig.path("made").exists(), "{run}");
}

#[test]
fn what_could_not_be_written_is_written_once_there_is_room() {
    let rig = rig();
    let mut server = Server::new(&rig);
    let (thread, pid) = (server.thread(json!({})), server.agent.pid());
    for (limit, answer, status) in [("30000", "x".repeat(40_000), "failed"), ("unlimited", "done".into(), "completed")]
    {
        rig.shell(&format!("prlimit --pid {pid} --fsize={limit}:")).exits(0);
        rig.model.play([say(answer)]);
        server.turn(&thread, "go");
        assert_eq!(server.expect("turn/completed")["params"]["turn"]["status"], status);
    }
    let events = server.request("thread/events", json!({"threadId": thread, "afterSeq": 0}))["data"].take();
    assert!(events.as_array().unwrap().iter().zip(1..).all(|(event, seq)| event["seq"] == seq));
    assert_has(&events.to_string(), &"x".repeat(40_000));
}

#[test]
fn a_call_without_a_result_is_closed_and_never_rerun() {
    let rig = rig();
    let agent = rig.begin([sh("echo x >> count").and(endless(&rig)).and(sh("echo y >> count"))]);
    until("the command runs", || !rig.sleepers().is_empty());
    agent.signal(Signal::KILL);
    let thread = agent.finish().thread();
    assert_has(&rig.run(&["threads", "show", &thread]).out, "turn 1: interrupted");
    let run = resume(&rig, &thread, [say("done")]).exits(0);
    let interrupted: Vec<_> = rig.results().iter().map(|result| result.starts_with("Interrupted")).collect();
    assert_eq!((interrupted, rig.read("count").as_str()), (vec![false, true, true], "x\n"));
    assert!(run.items("command_execution").is_empty());
}

/// `WINDLASS_TEST_KILLS` sets how many runs are killed.
#[test]
fn kills_at_random_moments_lose_nothing_that_was_seen() {
    let wanted = std::env::var("WINDLASS_TEST_KILLS").map_or(30, |count| count.parse().unwrap());
    let (mut random, mut kills, mut longest) = (fastrand::Rng::with_seed(1), 0, std::time::Duration::ZERO);
    while kills < wanted {
        let rig = rig().wire(WIRES[kills % 3]);
        let args = ["exec", "--events", "-s", "workspace-write", "--thread-id", ID, "go"];
        rig.model.play([then(|request| match request.results().len() {
            6.. => say("done"),
            step @ 2 => patch(&[&format!("*** Add File: file-{step}"), "+text"]),
            step => say("next").reasoning("hm", "seal").and(sh(format!("echo {step} >> steps; seq 3000"))),
        })]);
        let mut seen = Vec::new();
        // A run that is repairing what the one before it left is killed too.
        for _ in 0..if longest.is_zero() { 0 } else { 3 } {
            let mut agent = rig.start(&args);
            agent.out();
            std::thread::sleep(longest.mul_f64(random.f64() / 2.0));
            agent.signal(Signal::KILL);
            let run = agent.finish();
            assert!(run.code == 0 || run.code == -9, "{run}");
            kills += usize::from(run.code == -9);
            seen.extend(run.out.lines().filter_map(|line| line.parse::<Value>().ok()));
        }
        let last = rig.run(&args).exits(0);
        longest = if longest.is_zero() { last.elapsed } else { longest };

        let records = rig.read(journal(&rig, ID));
        let events: Vec<_> =
            records.lines().filter_map(|line| line.parse::<Value>().ok()?.get("event").cloned()).collect();
        assert!(events.iter().zip(1..).all(|(event, seq)| event["seq"] == seq));
        for event in &seen {
            let Some(seq) = event["seq"].as_u64() else { continue };
            // The journal does not repeat a turn's items at its end.
            let part = if event["method"] == "turn/completed" { "/params/turn/status" } else { "/params" };
            assert_eq!(events[seq as usize - 1].pointer(part), event.pointer(part));
        }
        let count = |method: &str| events.iter().filter(|event| event["method"] == method).count();
        assert_eq!((count("item/started"), count("turn/started")), (count("item/completed"), count("turn/completed")));
        let steps = fs::read_to_string(rig.path("steps")).unwrap_or_default();
        assert_eq!(steps.lines().count(), steps.lines().collect::<HashSet<_>>().len(), "a call ran twice");
        assert!(rig.requests().iter().all(|request| request.well_formed()));
    }
}
