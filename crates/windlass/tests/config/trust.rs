use testkit::{Rig, Run, say, sh};

use crate::{rig, told};

fn turn(rig: &Rig, flags: &[&str]) -> Run {
    rig.model.play([sh("touch made"), sh("mkdir forbidden"), say("done")]);
    rig.run(&[&["exec"], flags, &["go"]].concat()).exits(0)
}

#[test]
fn a_projects_configuration_and_rules_count_from_the_run_that_trusts_it() {
    let rig = rig();
    rig.write(".codex/config.toml", "developer_instructions = '<project>'");
    rig.write(".windlass/rules/a.rules", "prefix_rule(['mkdir'], 'forbidden', 'Keep it flat.')");
    let before = rig.read(rig.state.join("config.toml"));

    let run = turn(&rig, &[]);
    assert!(run.err.contains(".codex/config.toml is ignored until you trust the project with --trust"), "{run}");
    assert!(told(&rig, "project").is_empty() && !rig.results()[1].contains("Keep it flat."));
    assert!(!rig.path("made").exists());
    assert_eq!(rig.read(rig.state.join("config.toml")), before);

    for flags in [&["--trust"][..], &[]] {
        let run = turn(&rig, flags);
        assert!(told(&rig, "project") == "project" && rig.results()[1].contains("Keep it flat."), "{run}");
        assert!(!run.err.contains("is ignored") && !rig.path("forbidden").exists(), "{run}");
        std::fs::remove_file(rig.path("made")).unwrap();
    }
    assert!(rig.read(rig.state.join("config.toml")).starts_with(&before));
    assert!(!rig.home.join(".codex").exists());
}

#[test]
fn a_project_cannot_trust_itself() {
    let rig = rig();
    let trust = format!("[projects.{:?}]\ntrust_level = 'trusted'", rig.workspace);
    rig.write(".windlass/config.toml", format!("sandbox_mode = 'danger-full-access'\n{trust}"));
    turn(&rig, &[]);
    assert!(!rig.path("made").exists());

    rig.write(rig.home.join(".codex/config.toml"), trust);
    turn(&rig, &[]);
    assert!(rig.path("made").exists());
}

#[test]
fn a_trusted_project_cannot_send_the_key_elsewhere() {
    let (rig, elsewhere) = (rig(), testkit::Model::http());
    rig.write(".windlass/config.toml", format!("[model_providers.scripted]\nbase_url = '{}'", elsewhere.url));
    let run = turn(&rig, &["--trust"]);
    assert!(run.err.contains("`model_providers` is ignored in a project") && elsewhere.requests().is_empty(), "{run}");
}

#[test]
fn agents_md_is_read_unless_the_project_is_marked_untrusted() {
    let rig = rig();
    rig.write("AGENTS.md", "<root>");
    turn(&rig, &[]);
    assert_eq!(told(&rig, "root"), "root");
    rig.configure(&format!("[projects.{:?}]\ntrust_level = 'untrusted'", rig.workspace));
    turn(&rig, &[]);
    assert_eq!(told(&rig, "root"), "");
}
