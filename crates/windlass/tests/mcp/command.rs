//! `windlass mcp`.

use testkit::{Rig, Value, json, say};

use crate::{SERVER, assert_has, rig, tool};

fn get(rig: &Rig, name: &str) -> Value {
    serde_json::from_str(&rig.run(&["mcp", "get", name, "--json"]).exits(0).out).unwrap()
}

#[test]
fn a_server_is_added_used_and_removed_without_a_trace() {
    let rig = rig();
    let path = rig.state.join("config.toml");
    let before = format!("# mine\n{}# the end\n", rig.read(&path));
    for before in [before.clone(), format!("\u{feff}{}", before.replace('\n', "\r\n"))] {
        rig.write(&path, &before);
        rig.run(&["mcp", "add", "demo", "--env", "WORD=a=\"b\"", "--", "python3", SERVER, "--tools", "1"]).exits(0);
        assert!(rig.read(&path).starts_with(&before));
        rig.turn([tool("env"), say("done")]).exits(0);
        assert_has(&rig.results()[0], &[r#""WORD": "a=\"b\"""#]);
        assert_has(rig.run(&["mcp", "list"]).exits(0).out, &["demo  enabled   python3 ", "--tools 1"]);
        assert_has(rig.run(&["mcp", "get", "demo"]).exits(0).out, &["command: python3\n", r#"{"WORD":"*****"}"#]);
        rig.run(&["mcp", "remove", "demo"]).exits(0);
        assert_eq!(rig.read(&path), before);
    }
    assert_eq!(rig.run(&["mcp", "list", "--json"]).exits(0).out, "[]\n");
}

#[test]
fn adding_again_changes_only_how_it_is_reached() {
    let rig = rig();
    let file = "[mcp_servers.a] # first\ncommand = 'x'\nrequired = true # it matters\n[mcp_servers.a.env]\nA = 'b'\n";
    let path = rig.write(rig.state.join("config.toml"), file);
    let url = "http://me:pw@127.0.0.1:1/mcp?key=k";
    rig.run(&["mcp", "add", "a", "--url", url, "--bearer-token-env-var", "T"]).exits(0);
    assert_has(rig.read(path), &["# first", "required = true # it matters", url]);
    let transport = &get(&rig, "a")["transport"];
    let shown = "http://*****@127.0.0.1:1/mcp?*****";
    assert_eq!(json!([transport["url"], transport["bearer_token_env_var"]]), json!([shown, "T"]));
}

#[test]
fn a_server_is_removed_however_it_was_written() {
    let cases = [
        ("# top\n[mcp_servers.a]\ncommand = 'x'\n[mcp_servers.a.env]\nA = 'b'\n[tui]\n", "# top\n[tui]\n"),
        ("[mcp_servers]\na = {command = 'x'}\nb.command = 'y'\n", "[mcp_servers]\nb.command = 'y'\n"),
        ("model = 'm'\nmcp_servers.a.command = 'x'\n", "model = 'm'\n"),
        ("[tui]\n\n  [ mcp_servers . 'a' ]\n  command = 'x'", "[tui]\n"),
    ];
    let rig = rig();
    for (before, after) in cases {
        let path = rig.write(rig.state.join("config.toml"), before);
        rig.run(&["mcp", "remove", "a"]).exits(0);
        assert_eq!(rig.read(path), after);
    }
}

#[test]
fn a_wrong_request_changes_nothing() {
    let rig = rig();
    let codex = rig.write(rig.home.join(".codex/config.toml"), "[mcp_servers.theirs]\ncommand = 'x'\n");
    let before = rig.read(rig.state.join("config.toml"));
    let cases: [(&[&str], i32, &str); 8] = [
        (&["add", "a"], 2, "required"),
        (&["add", "a.b", "--", "x"], 2, "letters, digits"),
        (&["add", "a", "--url", "http://127.0.0.1:1", "--", "x"], 2, "cannot be used with"),
        (&["add", "a", "--env", "B", "--", "x"], 2, "NAME=VALUE"),
        (&["add", "a", "--url", "example"], 1, "http://"),
        (&["get", "a"], 1, "no MCP server named"),
        (&["remove", "a"], 1, "no MCP server named"),
        (&["remove", "theirs"], 1, "enabled = false"),
    ];
    for (arguments, code, why) in cases {
        assert_has(rig.run(&[&["mcp"], arguments].concat()).exits(code).err, &[why]);
    }
    assert_eq!(rig.read(rig.state.join("config.toml")), before);
    assert_has(rig.read(codex), &["theirs"]);

    let path = rig.write(rig.state.join("config.toml"), "model = 'unclosed");
    assert_has(rig.run(&["mcp", "add", "a", "--", "x"]).exits(1).err, &["without damage"]);
    assert_eq!(rig.read(path), "model = 'unclosed");
}
