use protocol::{ApprovalPolicy, Permissions};
use serde_json::json;

use super::*;

#[test]
fn with_no_files_the_defaults_are_safe() {
    let machine = Machine::new("");
    fs::remove_dir_all(machine.path("home")).unwrap();
    let config = machine.load();
    assert_eq!((config.permissions, config.approval_policy), (Permissions::default(), ApprovalPolicy::OnRequest));
    assert_eq!((config.trust, config.documents.max_bytes), (None, 32 << 10));
    assert!(config.plan_tool && config.environment.login_shell && !config.allow_git);
    assert!(config.files.is_empty() && config.warnings.is_empty());
}

#[test]
fn each_layer_outranks_those_before_it() {
    let files = [
        CODEX,
        OWN,
        "home/.codex/ci.config.toml",
        "home/.windlass/ci.config.toml",
        "project/.codex/config.toml",
        PROJECT,
        "project/sub/.codex/config.toml",
    ];
    for top in 0..files.len() {
        let mut machine = Machine::new("").within("project/sub");
        for (at, file) in files.iter().enumerate() {
            machine = machine.file(file, if at <= top { format!("model = '{file}'") } else { String::new() });
        }
        machine.sources.profile = Some("ci".into());
        let mut machine = machine.trusted();
        assert_eq!(machine.load().model.name, files[top]);
        assert_eq!(machine.names(machine.load().files), files);

        machine = machine.flag("model=first").flag("model=second");
        assert_eq!(machine.load().model.name, "second");
        machine.choices.config.insert("model".into(), json!("thread"));
        assert_eq!(machine.load().model.name, "thread");
    }
}

#[test]
fn tables_merge_and_only_the_lists_of_grants_grow() {
    let lower = "pass_env = ['A']\n[shell_environment_policy]\nexclude = ['X']\nset = { ONE = '1', TWO = '1' }";
    let higher = "pass_env = ['B']\n[shell_environment_policy]\nexclude = ['Y']\nset = { TWO = '2' }";
    let machine = Machine::new(higher).file(CODEX, lower);
    let environment = machine.load().environment;
    assert_eq!((environment.pass, environment.exclude), (vec!["A".into(), "B".into()], vec!["Y".into()]));
    assert_eq!(json!(environment.set), json!({"ONE": "1", "TWO": "2"}));
    assert!(machine.flag("pass_env=[]").load().environment.pass.is_empty());
}

#[test]
fn a_flag_is_toml_or_else_a_string() {
    for (written, meant) in [
        ("\"a\\nb\"", "a\nb"),
        ("two words", "two words"),
        ("a=b # c", "a=b # c"),
        ("x\nmodel = 'y'.", "x\nmodel = 'y'."),
    ] {
        let config = Machine::new("").flag(&format!("developer_instructions = {written}")).load();
        assert_eq!(config.developer_instructions.as_deref(), Some(meant));
        assert!(config.is_overridden("developer_instructions") && !config.is_overridden("model"));
    }
    let config = Machine::new("").flag("prices.\"m-1.5\"={input=1,output=2.5}").flag("tools.update_plan.enabled=false");
    assert_eq!(config.load().price("m-1.5").unwrap().output, 2.5);
    assert!(!config.load().plan_tool);
    assert!(Machine::new("").flag("model").error().starts_with("-c: expected KEY=VALUE"));
    assert!(Machine::new("").flag("allow_git=yes").error().starts_with("-c allow_git: `allow_git` must be true or"));
}

#[test]
fn a_thread_chooses_with_json() {
    let mut machine = Machine::new("model = 'kept'");
    let choices = json!({"model": null, "shell_environment_policy.set": {"A": "it's \"so\"\n"}, "pass_env": ["B"]});
    machine.choices.config = choices.as_object().unwrap().clone();
    let config = machine.load();
    assert_eq!((config.model.name.as_str(), config.environment.set["A"].as_str()), ("kept", "it's \"so\"\n"));
    assert_eq!(config.environment.pass, ["B"]);
}

#[test]
fn a_profile_must_be_a_file() {
    let mut machine = Machine::new("[profiles.ci]\nsandbox_mode = 'read-only'");
    machine.sources.profile = Some("ci".into());
    assert!(machine.error().starts_with("there is no profile \"ci\" at home/.windlass/ci.config.toml."));
    assert_errors(&[("\nprofile = 'ci'", 2, "pass -p NAME")]);
}

#[test]
fn the_home_of_codex_counts_unless_it_is_turned_off() {
    let machine = Machine::new("").file(CODEX, "model = 'codex'").file("home/.codex/AGENTS.md", "Be brief.");
    let machine = machine.file("home/.codex/rules/a.rules", "").file("home/.codex/rules/notes.txt", "");
    let config = machine.load();
    assert_eq!((config.model.name.as_str(), config.home_instructions.unwrap().1.as_str()), ("codex", "Be brief."));
    assert_eq!(config.rule_files, [(machine.path("home/.codex/rules/a.rules"), true)]);

    let config = machine.file(OWN, "inherit_codex = false").file(CODEX, "broken").load();
    assert!(config.model.name.is_empty() && config.home_instructions.is_none() && config.rule_files.is_empty());
}

#[test]
fn one_folder_that_is_both_homes_is_read_once() {
    let mut machine = Machine::new("pass_env = ['A']");
    std::os::unix::fs::symlink(&machine.sources.home, &machine.sources.codex_home).unwrap();
    assert_eq!(machine.load().environment.pass, ["A"]);
    machine = machine.within("home");
    assert_eq!(machine.warnings(), [""; 0]);
}

#[test]
fn the_configuration_and_the_rules_can_each_be_ignored() {
    let mut machine = Machine::new("broken").file(CODEX, "broken").file("home/.windlass/rules/a.rules", "");
    machine.sources.ignore_user_config = true;
    assert_eq!(machine.load().rule_files.len(), 1);
    machine.sources.ignore_rules = true;
    assert!(machine.load().rule_files.is_empty());
}

#[test]
fn the_highest_agents_md_with_words_in_it_is_the_users() {
    let mut machine = Machine::new("");
    for file in ["home/.codex/AGENTS.MD", "home/.windlass/AGENTS.md", "home/.windlass/AGENTS.override.md"] {
        machine = machine.file(file, file);
        assert_eq!(machine.load().home_instructions.unwrap().1, file);
    }
    let machine = machine.file("home/.windlass/AGENTS.override.md", " \n");
    assert_eq!(machine.load().home_instructions.unwrap().1, "home/.windlass/AGENTS.md");
}

#[test]
fn a_relative_path_starts_beside_the_file_that_names_it() {
    let mut machine = Machine::new("").file(CODEX, "model_instructions_file = 'p.md'");
    for folder in ["home", "home/.codex", "project"] {
        machine = machine.file(&format!("{folder}/p.md"), folder);
    }
    assert_eq!(machine.load().instructions.unwrap(), "home/.codex");
    let machine = machine.flag("model_instructions_file=p.md");
    assert_eq!(machine.load().instructions.unwrap(), "project");
    assert_eq!(machine.flag("model_instructions_file=~/p.md").load().instructions.unwrap(), "home");
}

#[test]
fn files_read_the_same_however_they_were_saved() {
    let config = as_windows_saves("model_instructions_file = 'ü.md'\ndeveloper_instructions = '''\nä\nb'''\n");
    for (config, prose) in config.into_iter().zip(as_windows_saves("é\nc")) {
        let machine = Machine::new("").file(OWN, config).file("home/.windlass/ü.md", &prose);
        let config = machine.file("home/.windlass/AGENTS.md", prose).load();
        let texts = [config.developer_instructions, config.instructions, config.home_instructions.map(|file| file.1)];
        assert_eq!(texts.map(Option::unwrap), ["ä\nb", "é\nc", "é\nc"]);
    }
}
