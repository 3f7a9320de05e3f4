use std::path::PathBuf;

use rustix::process::{Pid, kill_process};
use testkit::{API_KEY, Rig, Signal, patch, say, sh, until};

use crate::rig;

/// Configures a link to a machine with a home of its own, and returns the repository `project` in that home.
fn far(rig: &Rig) -> PathBuf {
    let (root, home) = (rig.root.display(), rig.root.join("far"));
    rig.git(&["init", "--quiet", home.join("project").to_str().unwrap()]);
    // Bash, so that the executor takes the script's place and what is sent to it is copied on the way.
    let script = format!(
        "echo $$ > {root}/executor.pid; env > {root}/link.env; cd {root}/far; printf 'Welcome, no newline'
        exec env -i PATH=$PATH HOME=$PWD {} executor < <(exec tee -a {root}/sent 2> /dev/null)",
        rig.binary.display()
    );
    rig.configure(&format!("executor = 'exec bash {}'", rig.write(rig.root.join("link"), script).display()));
    home.join("project")
}

#[test]
fn all_work_and_every_path_is_the_far_ones() {
    let rig = rig().env("LINK_TOKEN", "for-the-link-alone-7");
    let project = far(&rig);
    rig.write(project.join("AGENTS.md"), "far-rule");
    rig.write(project.join("../private"), "far-secret");
    rig.write(project.join("tests/t"), "x");
    rig.write("AGENTS.md", "near-rule");
    rig.configure(
        "default_permissions = 'p'\n[permissions.p]\nextends = ':workspace'\nfilesystem = { '~/private' = 'deny' }",
    );
    rig.model.play([
        patch(&["*** Add File: f", "+made"]),
        sh("pwd; cat f ~/private; touch ~/out; rm tests/t"),
        say("done"),
    ]);
    rig.run(&["exec", "-C", "project", "--protect", "tests", "go"]).exits(0);

    let (request, result) = (rig.model.latest(), &rig.results()[1]);
    assert!(request.text().contains("far-rule") && !request.text().contains("near-rule"));
    assert!(result.contains(&format!("{}\nmade\n", project.display())) && !result.contains("far-secret"), "{result}");
    assert!(!rig.path("f").exists() && !project.join("../out").exists() && project.join("tests/t").exists());
    let (environment, sent) = (rig.read(rig.root.join("link.env")), std::fs::read(rig.root.join("sent")).unwrap());
    assert!(environment.contains("LINK_TOKEN=for-the-link") && !environment.contains(API_KEY));
    assert!(![API_KEY, "for-the-link"].iter().any(|secret| String::from_utf8_lossy(&sent).contains(secret)));
}

#[test]
fn a_thread_stays_on_its_machine_for_resuming_and_undoing() {
    let rig = rig();
    let project = far(&rig);
    let thread = rig.turn_with(&["-C", "~/project", "go"], [sh("touch one"), say("done")]).exits(0).thread();
    rig.configure("executor = ''");
    rig.turn_with(&["resume", &thread, "more"], [sh("echo $HOME > two"), say("done")]).exits(0);
    assert!(rig.read(project.join("two")).ends_with("/far\n"));
    rig.run(&["undo", &thread]).exits(0);
    assert!(project.join("one").exists() && !project.join("two").exists());
}

#[test]
fn a_lost_link_fails_its_commands_once_and_the_next_call_reconnects() {
    let rig = rig();
    let project = far(&rig);
    let script = format!("echo x >> count; echo so-far; {}", rig.sleep());
    let replies = [
        sh(rig.sleep()).arg("yield_time_ms", 250),
        sh(script).arg("yield_time_ms", 300_000),
        sh("echo back"),
        say("done"),
    ];
    rig.model.play(replies);
    let mut agent = rig.start(&["exec", "--events", "-s", "workspace-write", "-C", "project", "go"]);
    until("output has come", || agent.out().contains(r#""delta":"so-far"#) && rig.sleepers().len() == 2);
    let executor = rig.read(rig.root.join("executor.pid")).trim().parse().unwrap();
    kill_process(Pid::from_raw(executor).unwrap(), Signal::KILL).unwrap();

    let events = agent.finish().exits(0).events();
    let ends = events.iter().filter(|event| event["method"] == "item/completed").map(|event| &event["params"]["item"]);
    let codes: Vec<_> = ends.filter_map(|item| item["exitCode"].as_i64()).collect();
    assert_eq!(codes, [-1, -1, 0]);
    assert!(rig.results()[1].contains("so-far") && rig.results()[1].contains("link"), "{:?}", rig.results());
    assert!(rig.read(project.join("count")) == "x\n" && rig.sleepers().is_empty());
}

#[test]
fn a_link_that_fails_is_explained_before_any_request() {
    let rig = rig();
    let faults = [
        ("seq 100000 >&2; echo no-route >&2; exit 255", "no-route"),
        ("no-such-program", "not found"),
        ("echo 'windlass executor 0.0.1'; cat > /dev/null", "windlass 0.0.1"),
    ];
    for (link, expected) in faults {
        let run = rig.run(&["exec", "--executor", link, "go"]).exits(1);
        assert!(run.err.contains(expected) && run.err.len() < 10_000 && rig.requests().is_empty(), "{run}");
    }
}

#[test]
fn the_git_check_is_made_over_there() {
    let rig = rig();
    far(&rig);
    assert!(rig.run(&["exec", "go"]).exits(1).err.contains("/far is not in a git repository"));
    assert!(rig.run(&["exec", "-C", "nowhere", "go"]).exits(1).err.contains("cannot work in nowhere"));
}

#[test]
fn a_project_cannot_name_an_executor() {
    let rig = rig();
    rig.write(".windlass/config.toml", "executor = 'touch ../home/ran'");
    let run = rig.run(&["exec", "--trust", "go"]).exits(0);
    assert!(run.err.contains("`executor` is ignored") && !rig.home.join("ran").exists(), "{run}");
}
