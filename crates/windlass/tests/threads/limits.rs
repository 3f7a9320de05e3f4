//! Limits, repetition, `--verify` and `--summary`.

use std::process::Stdio;

use testkit::*;

use crate::*;

fn busy() -> Reply {
    then(|request| sh(format!("echo {}", request.index)))
}

#[test]
fn each_limit_ends_with_124_and_a_thread_that_resumes() {
    for (flag, value, requests) in [("--max-steps", "3", 3), ("--max-tokens", "200", 2), ("--max-cost", "$0.003", 4)] {
        let rig = rig();
        let run = rig.turn_with(&[flag, value, "--summary", SUMMARY, "go"], [busy()]).exits(124);
        assert_has(&failure(&run), flag);
        assert_eq!((rig.requests().len(), &summary(&rig)["status"]), (requests, &json!("limit_reached")));
        resume(&rig, &run.thread(), [say("done")]).exits(0);
        assert!(rig.model.latest().well_formed() && rig.results().len() == requests);
    }
}

#[test]
fn a_timeout_ends_a_command_a_request_and_a_check() {
    let rig = rig();
    let gate = Gate::default();
    for (reply, check) in [(endless(&rig), "true"), (say("late").after(&gate), "true"), (say("done"), rig.sleep())] {
        let run = rig.turn_with(&["--timeout", "2", "--verify", check, "go"], [reply]).exits(124);
        assert!(failure(&run).contains("--timeout") && rig.sleepers().is_empty(), "{run}");
        resume(&rig, &run.thread(), [say("done")]).exits(0);
        assert!(rig.model.latest().well_formed());
    }
    gate.open();
}

#[test]
fn a_timeout_bounds_start_up() {
    let rig = rig();
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    rig.configure(&format!("[model_providers.ollama]\nbase_url = 'http://{}/v1'", silent.local_addr().unwrap()));
    for args in [&["-"][..], &["--local-provider", "ollama", "resume", "--last", "go"]] {
        let mut command = rig.command(&[&["exec", "--timeout", "200ms", "--summary", SUMMARY], args].concat());
        assert_has(&rig.spawn(command.stdin(Stdio::piped())).finish().exits(124).err, "--timeout");
        assert_eq!(summary(&rig)["status"], "limit_reached");
    }
}

#[test]
fn values_are_read_as_people_write_them() {
    let rig = rig();
    for time in ["90", "90s", "10m", "1.5h", "1h30m", "1h 30m", "7d", "1e18"] {
        rig.run(&["exec", "--timeout", time, "go"]).exits(0);
    }
    let times = ["0", "-1", "m", "10x", "1m30", "nan", "inf", ""].map(|time| format!("--timeout={time}"));
    let others = ["--max-steps=0", "--max-cost=nan", "--max-cost=-1", "--verify= ", "--verify-retries=1"];
    for flag in times.iter().map(String::as_str).chain(others) {
        rig.run(&["exec", flag, "go"]).exits(2);
    }
}

#[test]
fn a_cost_needs_a_price_which_the_configuration_can_give() {
    let rig = rig();
    let args = ["exec", "-m", "own", "--max-cost", "5", "go"];
    assert!(rig.run(&args).exits(1).err.contains("needs a price") && rig.requests().is_empty());
    assert!(!rig.run(&["exec", "-m", "own", "go"]).exits(0).err.contains('$'));
    rig.configure("[prices.own]\ninput = 2\ncached_input = 1\noutput = 10");
    rig.model.play([say("done").usage(200_000, 100_000, 10_000)]);
    assert_has(rig.run(&args).exits(0).err.lines().last().unwrap(), " · $0.40 · ");
}

#[test]
fn a_limit_on_tokens_that_nobody_counts_is_an_error() {
    let run = rig().turn_with(&["--max-tokens", "5", "go"], [busy().usage(0, 0, 0)]).exits(1);
    assert_has(&failure(&run), "reports no usage");
}

#[test]
fn repetition_gets_a_warning_at_5_and_fails_at_20() {
    let rig = rig();
    let run = rig.turn([sh("echo same")]).exits(1);
    let first_warned = rig.requests().iter().position(|request| request.text().contains("5 times in a row"));
    assert_eq!((first_warned, rig.requests().len()), (Some(5), 20));
    assert!(failure(&run).contains("20 times") && run.items("error").len() == 1, "{run}");
}

#[test]
fn new_output_and_waiting_are_no_repetition() {
    let rig = rig();
    let wait = write_stdin("").arg("yield_time_ms", 1);
    for (first, again) in [(sh("true"), sh("echo >> n; wc -l n")), (sh(rig.sleep()).arg("yield_time_ms", 1), wait)] {
        let run = rig.turn([first].into_iter().chain(vec![again; 6]).chain([say("done")])).exits(0);
        assert!(run.items("error").is_empty(), "{run}");
    }
}

#[test]
fn a_failed_check_goes_back_to_the_model() {
    let rig = rig();
    let check = "test -f made || { echo $((6*7))missing; exit 3; }";
    let run = rig.turn_with(&["--verify", check, "go"], [say("done"), sh("touch made"), say("really")]).exits(0);
    assert_has(rig.model.request(1).text(), "42missing");
    let codes: Vec<_> = run.items("command_execution").iter().map(|item| item["exit_code"].clone()).collect();
    assert_eq!(codes, [3, 0, 0]);
}

#[test]
fn a_check_that_never_passes_fails_the_run() {
    let rig = rig();
    let outside = format!("touch {:?}", rig.root.join("made"));
    for (args, requests) in [
        (&["--verify", "false"][..], 4),
        (&["--verify", &outside, "--verify-retries", "0"], 1),
        (&["--verify", rig.sleep(), "--verify-timeout", "100ms", "--verify-retries", "1"], 2),
    ] {
        let run = rig.turn_with(&[args, &["-o", "answer", "go"]].concat(), [say("done")]).exits(1);
        assert!(failure(&run).contains("--verify") && rig.sleepers().is_empty() && rig.read("answer").is_empty());
        assert_eq!((rig.requests().len(), run.items("command_execution").len()), (requests, requests));
    }
}

#[test]
fn a_summary_says_what_was_done() {
    let rig = rig();
    let run = rig.turn_with(&["--summary", SUMMARY, "go"], [patch(&["*** Add File: a", "+b"]), say("done")]).exits(0);
    let expected = json!({
        "status": "completed", "cause": null, "exit_code": 0, "thread_id": run.thread(),
        "usage": run.events().pop().unwrap()["usage"], "cost": 0.0016, "changed_files": [rig.path("a")],
        "refusals": 0, "replayed": false,
    });
    assert_eq!(summary(&rig), expected);
}

#[test]
fn a_summary_is_written_however_the_run_ends() {
    let rig = rig();
    rig.model.play([http_error(400, "bad", "the-cause")]);
    for (args, cause) in [
        (&["go"][..], "the-cause"),
        (&[], "no prompt"),
        (&["-C", "nowhere", "go"], "nowhere"),
        (&["-o", "no/where", "go"], "no/where"),
        (&["-c", "sandbox_mode=7", "go"], "sandbox_mode"),
        (&["resume", ID, "go"], ID),
    ] {
        rig.run(&[&["exec", "--summary", SUMMARY], args].concat()).exits(1);
        let summary = summary(&rig);
        assert_eq!((&summary["status"], &summary["exit_code"]), (&json!("failed"), &json!(1)));
        assert_has(summary["cause"].as_str().unwrap(), cause);
    }
    let agent = rig.begin_with(&["--summary", SUMMARY, "go"], [endless(&rig)]);
    until("the command runs", || !rig.sleepers().is_empty());
    agent.signal(Signal::TERM);
    let (thread, summary) = (agent.finish().exits(143).thread(), summary(&rig));
    assert_eq!([&summary["status"], &summary["thread_id"]], ["interrupted", &thread]);

    rig.model.play([say("done")]);
    for path in ["no/where", "/dev/full"] {
        assert_has(&rig.run(&["exec", "--summary", path, "go"]).exits(1).err, "Check --summary");
    }
}
