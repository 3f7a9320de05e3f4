use super::*;

#[test]
fn an_error_names_the_line_and_what_the_key_takes() {
    assert_errors(&[
        ("model = 'x'\n\nmodel_provider = \n", 3, "Correct the TOML"),
        ("model = 'x'\nmodel = 'y'", 2, "duplicate key"),
        ("\nsandbox_mode = 'Read-Only'", 2, "`read-only`, `workspace-write`, `danger-full-access`"),
        ("[sandbox_workspace_write]\nnetwork_access = 'false'", 2, "true or false, without quotes"),
        ("allow_hosts = 'a.test'", 1, "a list in square brackets"),
        ("allow_hosts = [\n'a.test',\n1]", 3, "a string"),
        ("model_context_window = 0", 1, "above zero"),
        ("project_doc_max_bytes = -1", 1, "zero or more"),
        ("[model_providers.a]\n\nwire_api = 'grpc'", 3, "`responses`, `chat`, `messages`"),
        ("\nmodel_provider = 'absent'", 2, "Choose from anthropic, llamacpp"),
        ("\nmodel_instructions_file = 'absent.md'", 2, "home/.windlass/absent.md"),
        ("model_instructions_file = '/dev/null'", 1, "it is empty"),
        ("model_instructions_file = '$HOME/p.md'", 1, "not expanded"),
        ("[prices.new]\ninput = 1", 1, "needs `input` and `output`"),
        ("m\0o\0", 1, "Save the file as UTF-8"),
    ]);
}

#[test]
fn an_error_names_the_layer_that_holds_the_value() {
    let machine = Machine::new("# é\n\nmodel = 'x'").file(CODEX, "\nallow_git = 1").flag("model=y");
    assert!(machine.error().starts_with(&format!("{CODEX}:2: ")));
    for saved in as_windows_saves("# é\n\nallow_git = 2") {
        let error = Machine::new("").file(CODEX, "allow_git = true\n\n\n\n").file(OWN, saved).error();
        assert!(error.starts_with(&format!("{OWN}:3: ")), "{error}");
    }
}

#[test]
fn no_error_quotes_a_value() {
    for config in [
        "[model_providers.a]\nhttp_headers = 'sk-dummy'",
        "[model_providers.a]\nexperimental_bearer_token = sk-dummy",
        "[model_providers.a]\nwire_api = 'sk-dummy'",
    ] {
        let error = Machine::new(config).error();
        assert!(!error.contains("dummy"), "{error}");
    }
}

#[test]
fn an_unknown_key_gets_a_warning_with_the_nearest_match() {
    let mut machine = Machine::new(
        "modle = 'x'\nzzz = 1\n[model_providers.a]\nbase_ulr = ''\n[features]\nsandbox_mode = 'read-only'",
    );
    let expected = [
        "1: unknown key `modle`. Did you mean `model`?",
        "2: unknown key `zzz`. Remove it.",
        "4: unknown key `model_providers.a.base_ulr`. Did you mean `base_url`?",
        "6: unknown key `features.sandbox_mode`. It belongs at the top of the file, above the first [table].",
    ];
    assert_eq!(machine.warnings(), expected.map(|warning| format!("{OWN}:{warning}")));
    machine.sources.strict = true;
    assert_eq!(machine.error(), format!("{OWN}:{}", expected[0]));
}

#[test]
fn keys_of_codex_that_mean_nothing_here_pass_quietly() {
    let mut machine = Machine::new(
        "web_search = 'live'\nnotify = ['say']\ncheck_for_update_on_startup = false\nexperimental_x = 1
        [features]\nunified_exec = true\nhooks = true\n[tui]\ntheme = 'a'\n[tools]\nview_image = true
        [notice.model_migrations]\n'gpt-5.5' = 'gpt-6'\n[[skills.config]]\npath = 'a'\nenabled = false
        [model_providers.a]\nname = 'A'\nsupports_websockets = true
        [mcp_servers.off]\ncommand = 'a'\nenabled = false\ntools.b.approval_mode = 'auto'",
    );
    machine.sources.strict = true;
    assert_eq!(machine.warnings(), [""; 0]);
}

#[test]
fn a_restriction_that_would_be_dropped_is_an_error() {
    assert_errors(&[
        ("sandbox-mode = 'read-only'", 1, "write `sandbox_mode`"),
        ("[shell_environment_policy]\nexlude = ['A']", 2, "Did you mean `exclude`?"),
        ("approval_policy = { granular = { rules = true } }", 1, "sandbox_approval"),
        ("[features]\nshell_tool = false", 2, "cannot run without its shell tool"),
        ("[mcp_servers.a]\ncommand = 'a'\nurl = 'b'", 3, "Remove one"),
        ("\n[[hooks.PreToolUse]]\nmatcher = 'Bash'", 2, "the `PreToolUse` hook could not block"),
    ]);
}

#[test]
fn hooks_that_cannot_block_are_skipped_aloud() {
    const FILE: &str = "home/.codex/hooks.json";
    let machine = Machine::new("").file(FILE, r#"{"hooks": {"Stop": [{}], "PreToolUse": []}}"#);
    assert!(matches!(&machine.warnings()[..], [warning] if warning.contains("the `Stop` hook is skipped")));
    let machine = machine.file(FILE, "{\n,");
    assert!(machine.error().starts_with(&format!("{FILE}:2: ")));
    let machine = machine.file(FILE, r#"{"hooks": {"PermissionRequest": [{}]}}"#);
    assert!(machine.error().contains("the `PermissionRequest` hook could not block"));
    assert_eq!(machine.flag("features.hooks=false").warnings(), [""; 0]);
}

#[test]
fn a_file_that_cannot_be_read_whole_is_an_error() {
    let full = "#".repeat(4 << 20);
    assert_eq!(Machine::new(&full).warnings(), [""; 0]);
    for file in [OWN, "home/.codex/AGENTS.md", "home/.windlass/hooks.json"] {
        let error = Machine::new("").file(file, full.clone() + "#").error();
        assert_eq!(error, format!("cannot read {file}: it is larger than the limit of 4 MiB"));
    }
    assert!(Machine::new("model_instructions_file = '/dev/zero'").error().contains("limit of 4 MiB"));

    let machine = Machine::new("").within("home/.codex");
    std::os::unix::fs::symlink("gone", machine.path(CODEX)).unwrap();
    assert!(machine.error().starts_with(&format!("cannot read {CODEX}: ")));
}

#[test]
fn deep_nesting_is_an_error_and_no_crash() {
    for deep in [format!("a = {}", "[".repeat(100_000)), format!("{}b = 1", "a.".repeat(100_000))] {
        assert!(Machine::new(&deep).error().starts_with(&format!("{OWN}:1: ")));
    }
}
