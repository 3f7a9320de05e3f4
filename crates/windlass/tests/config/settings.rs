use testkit::{API_KEY, KEY_VARIABLE, say};

use crate::rig;

#[test]
fn a_broken_file_stops_the_run_before_any_request() {
    for (file, text) in [
        (".windlass/config.toml", "\nmodel = "),
        (".codex/config.toml", "\n[[hooks.PreToolUse]]"),
        (".codex/rules/a.rules", "\nprefix_rule(['rm -r'], 'forbidden')"),
    ] {
        let rig = rig();
        rig.write(rig.home.join(file), text);
        let run = rig.run(&["exec", "--json", "go"]).exits(1);
        assert!(run.err.contains(&format!("{file}:2: ")) && run.out.is_empty() && rig.requests().is_empty(), "{run}");
    }
}

#[test]
fn an_unknown_key_warns_unless_the_run_is_strict() {
    let rig = rig();
    rig.configure("modle = 'x'");
    assert!(rig.run(&["exec", "--strict-config", "go"]).exits(1).err.contains("Did you mean `model`?"));
    rig.model.play([say("done")]);
    let run = rig.run(&["exec", "go"]).exits(0);
    assert_eq!(run.err.matches("Did you mean `model`?").count(), 1, "{run}");
}

#[test]
fn a_flag_outranks_an_override_and_that_a_profile() {
    let rig = rig();
    rig.write(rig.state.join("ci.config.toml"), "model = 'profile'");
    for (arguments, model) in [
        ("exec -p ci go", "profile"),
        ("-c model=early exec -p ci go", "early"),
        ("-c model=early exec -p ci -c model=late go", "late"),
        ("exec -m flag -p ci -c model=late go", "flag"),
    ] {
        rig.model.play([say("done")]);
        rig.run(&arguments.split(' ').collect::<Vec<_>>()).exits(0);
        assert_eq!(rig.model.latest().body()["model"], model);
    }
}

#[test]
fn headers_and_a_query_reach_the_provider() {
    let rig = rig();
    rig.provider(&format!(
        "env_key = ''\nenv_http_headers.api-key = '{KEY_VARIABLE}'
        http_headers.X-Title = 'mine'\nquery_params.api-version = 'a b'"
    ));
    rig.turn([say("done")]).exits(0);
    let request = rig.model.latest();
    assert!(request.path.ends_with("/responses?api-version=a+b"), "{}", request.path);
    let headers = ["api-key", "x-title", "authorization"].map(|name| request.header(name));
    assert_eq!(headers, [Some(API_KEY), Some("mine"), None]);
}
