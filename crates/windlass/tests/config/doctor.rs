use testkit::{API_KEY, Host, KEY_VARIABLE, Run};

use crate::rig;

/// Asserts that the report has a line of this grade and topic that holds all the words.
#[track_caller]
fn assert_finds(run: &Run, grade: &str, topic: &str, words: &[&str]) {
    let fits =
        |line: &str| line.split_whitespace().take(2).eq([grade, topic]) && words.iter().all(|word| line.contains(word));
    assert!(run.out.lines().any(fits), "no `{grade} {topic}` with {words:?}: {run}");
}

#[test]
fn a_sound_machine_is_described_without_a_request() {
    let rig = rig();
    rig.write(rig.home.join(".codex/config.toml"), "allow_hosts = ['a.test']");
    rig.write(rig.state.join("rules/mine.rules"), "prefix_rule(['rm'], 'forbidden')");
    rig.write("AGENTS.md", "Be brief.");
    let run = rig.run(&["-c", "model=early", "doctor", "-s", "workspace-write", "--allow-host", "b.test"]).exits(0);
    assert_finds(&run, "ok", "config", &[".codex/config.toml, ", ".windlass/config.toml"]);
    assert_finds(&run, "ok", "rules", &["mine.rules"]);
    assert_finds(&run, "ok", "provider", &["scripted (responses wire)", &rig.model.url]);
    assert_finds(&run, "ok", "model", &["early"]);
    assert_finds(&run, "ok", "key", &[KEY_VARIABLE]);
    assert_finds(&run, "ok", "AGENTS.md", &["workspace/AGENTS.md"]);
    assert_finds(&run, "ok", "writable", &[rig.workspace.to_str().unwrap()]);
    assert_finds(&run, "ok", "network", &["only a.test, b.test"]);
    assert!(rig.requests().is_empty());
    assert_eq!(rig.git(&["status", "--short", "--ignored"]), "?? AGENTS.md\n");
    assert_finds(&rig.run(&["doctor", "-m", "another"]).exits(0), "ok", "model", &["another"]);
}

#[test]
fn no_key_is_shown_wherever_it_is_written() {
    let rig = rig();
    let url = rig.model.url.replace("://", "://me:dummy-1@");
    rig.provider(&format!("base_url = '{url}?key=dummy-2'\nhttp_headers.a = 'dummy-3'\nquery_params.b = 'dummy-4'"));
    let sound = rig.run(&["doctor"]).exits(0).to_string();
    rig.provider("http_headers.a = \"dummy\\n5\"");
    let broken = rig.run(&["doctor"]).exits(1).to_string();
    assert!(
        [&sound, &broken].iter().all(|shown| !shown.contains("dummy") && !shown.contains(API_KEY)),
        "{sound}{broken}"
    );
}

#[test]
fn every_problem_is_listed_with_its_fix() {
    let rig = rig().without_env(KEY_VARIABLE);
    rig.write(rig.state.join("rules/mine.rules"), "\nprefix_rule(");
    let run = rig.run(&["doctor", "-s", "workspace-write", "--add-dir", "absent"]).exits(1);
    assert_finds(&run, "problem", "rules", &["mine.rules:2", "--ignore-rules"]);
    assert_finds(&run, "problem", "provider", &[&format!("Set {KEY_VARIABLE}")]);
    assert_finds(&run, "problem", "sandbox", &["workspace/absent"]);
}

#[test]
fn a_broken_configuration_still_gets_its_sandbox_checked() {
    let rig = rig().on(Host::Docker);
    rig.write(rig.state.join("config.toml"), "\nmodel = ");
    let run = rig.run(&["doctor"]).exits(1);
    assert_finds(&run, "problem", "config", &["config.toml:2"]);
    assert_finds(&run, "warning", "sandbox", &["tier B"]);
}

#[test]
fn a_home_that_cannot_be_made_is_a_problem() {
    let rig = rig();
    let home = rig.write("file", "").join("home");
    assert_finds(&rig.env("WINDLASS_HOME", home).run(&["doctor"]).exits(1), "problem", "home", &["Set WINDLASS_HOME"]);
}

#[test]
fn each_host_gets_its_tier_and_the_way_to_a_better_one() {
    assert_finds(&rig().run(&["doctor"]).exits(0), "ok", "sandbox", &["tier A"]);
    for host in [Host::Docker, Host::Ubuntu] {
        let rig = rig().on(host);
        assert_finds(&rig.run(&["doctor"]).exits(0), "warning", "sandbox", &["tier B", "Docker", "Ubuntu"]);
        assert_finds(
            &rig.run(&["doctor", "-c", "require_namespaces=true"]).exits(1),
            "problem",
            "sandbox",
            &["Docker"],
        );
    }
    let bare = rig().on(Host::Bare);
    assert_finds(&bare.run(&["doctor"]).exits(1), "problem", "sandbox", &["danger-full-access"]);
    assert_finds(&bare.run(&["doctor", "--yolo"]).exits(0), "warning", "sandbox", &["off"]);
}

#[test]
fn warnings_leave_the_exit_code_alone() {
    let rig = rig();
    rig.configure("modle = 'x'");
    let run = rig.run(&["doctor", "-C", rig.home.to_str().unwrap()]).exits(0);
    assert_finds(&run, "warning", "config", &["Did you mean `model`?"]);
    assert_finds(&run, "warning", "git", &["--skip-git-repo-check"]);
}
