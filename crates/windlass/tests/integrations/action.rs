//! The action's step, started as a runner would start it: action.yml says what runs, and with which variables.

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::fs::symlink;
use std::process::Command;
use std::thread::{self, JoinHandle};

use testkit::{API_KEY, Host, Rig, Run, Signal, http_error, json, patch, say, sh, until};

use crate::in_project;

const TOKEN: &str = "ghs_dummy0123456789abcdef";
const HOSTILE: &str = "--yolo $(touch pwned) `touch pwned` \"; touch pwned; '\n::error::forged é";

fn rig() -> Rig {
    let rig = crate::rig();
    rig.write(rig.state.join("config.toml"), "");
    rig.write("../runner/output", "");
    // Should the endpoint be lost on the way, no request goes to a real provider.
    let astray = format!("{}/astray", rig.model.url);
    rig.env("OPENAI_BASE_URL", &astray).env("ANTHROPIC_BASE_URL", &astray)
}

fn step(rig: &Rig, inputs: &[(&str, &str)]) -> Command {
    let (binary, endpoint) = (rig.binary.to_str().unwrap(), format!("{}/responses", rig.model.url));
    let usual = [("binary", binary), ("endpoint", &endpoint), ("openai-api-key", API_KEY), ("prompt", "go")];
    let usual = usual.into_iter().chain([("allow-users", "other, Mona"), ("github-token", TOKEN)]);
    let mut inputs: BTreeMap<_, _> = usual.chain(inputs.iter().copied()).collect();

    let action = rig.read(in_project("action.yml"));
    let script = action.lines().find_map(|line| line.trim().strip_prefix("run: ")).unwrap();
    assert!(!script.contains("${{"));
    let mut command = rig.program("bash");
    command.args(["-eo", "pipefail", "-c", script]);
    for (variable, name) in action.lines().filter_map(|it| it.trim().strip_suffix(" }}")?.split_once(": ${{ inputs.")) {
        command.env(variable, inputs.remove(name).unwrap_or_default());
    }
    assert!(inputs.is_empty(), "action.yml does not pass on {inputs:?}");
    command.env("GITHUB_ACTION_PATH", in_project("")).env("GITHUB_ACTOR", "mona").env("GITHUB_REPOSITORY", "o/r");
    command.env("RUNNER_TEMP", rig.root.join("runner")).env("GITHUB_OUTPUT", rig.root.join("runner/output"));
    command
}

fn run(rig: &Rig, inputs: &[(&str, &str)]) -> Run {
    rig.spawn(&mut step(rig, inputs)).finish()
}

/// Reads the outputs as the runner does, and takes the only one.
fn final_message(rig: &Rig) -> String {
    let outputs = rig.read("../runner/output");
    rig.write("../runner/output", "");
    let (delimiter, rest) = outputs.strip_prefix("final-message<<").unwrap().split_once('\n').unwrap();
    let (message, rest) = rest.split_once(&format!("\n{delimiter}\n")).unwrap();
    assert_eq!(rest, "");
    message.into()
}

/// The lines of the log that the runner would obey.
fn obeyed(run: &Run) -> Vec<&str> {
    let (mut lines, mut obeyed) = (run.out.lines().chain(run.err.lines()), Vec::new());
    while let Some(line) = lines.next() {
        match line.strip_prefix("::stop-commands::") {
            Some(token) => assert!(lines.any(|line| line == format!("::{token}::")), "{run}"),
            None if line.trim_start().starts_with("::") || line.contains("##[") => obeyed.push(line),
            None => {}
        }
    }
    obeyed
}

/// GitHub's API, for one request, whose head it returns.
fn github(status: u16, permission: &str) -> (String, JoinHandle<String>) {
    let (listener, body) = (TcpListener::bind("127.0.0.1:0").unwrap(), json!({"permission": permission}).to_string());
    let url = format!("http://{}", listener.local_addr().unwrap());
    let serve = move || {
        let mut stream = listener.accept().unwrap().0;
        let head = BufReader::new(&stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
        write!(stream, "HTTP/1.1 {status} -\r\ncontent-length: {}\r\n\r\n{body}", body.len()).unwrap();
        head
    };
    (url, thread::spawn(serve))
}

#[test]
fn the_task_inputs_reach_the_agent_and_its_answer_comes_back() {
    let rig = rig();
    rig.write("task.md", "from a file");
    rig.write("schema.json", r#"{"type": "object", "required": ["from_file"]}"#);
    rig.write("sub dir/keep", "");
    rig.write("settings/AGENTS.md", "from codex-home");
    let answer = r#"{"inline": 1, "from_file": 2}"#;
    let inputs = [("prompt", ""), ("prompt-file", "task.md"), ("output-file", "answer"), ("codex-home", "settings")];
    let inputs = [&inputs[..], &[("model", "gpt-5.5"), ("effort", "high"), ("working-directory", "sub dir")]].concat();
    let inline = ("output-schema", r#"{"type": "object", "required": ["inline"]}"#);
    for (schema, field) in [(inline, "inline"), (("output-schema-file", "schema.json"), "from_file")] {
        rig.model.play([sh(format!("touch {field}")), say(answer)]);
        run(&rig, &[&inputs[..], &[schema]].concat()).exits(0);

        assert_eq!(
            [final_message(&rig), rig.read("answer"), rig.read(format!("sub dir/{field}"))],
            [answer, answer, ""]
        );
        let request = rig.model.request(0);
        assert!(["from a file", "from codex-home", field].iter().all(|text| request.text().contains(text)));
        assert_eq!([&request.body()["model"], &request.body()["reasoning"]["effort"]], ["gpt-5.5", "high"]);
    }
}

#[test]
fn the_endpoint_chooses_the_wire_and_the_key() {
    let (rig, bearer) = (rig(), format!("Bearer {API_KEY}"));
    for (ending, key, expected) in [
        ("responses?api-version=2025.1", API_KEY, [Some(bearer.as_str()), None]),
        ("chat/completions", "", [None, None]),
        ("messages", API_KEY, [None, Some("sk-ant-dummy")]),
    ] {
        rig.model.play([say("done")]);
        let url = format!("{}/{ending}", rig.model.url);
        let keys = [("openai-api-key", key), ("anthropic-api-key", "sk-ant-dummy")];
        run(&rig, &[&keys[..], &[("endpoint", ""), ("responses-api-endpoint", &url)]].concat()).exits(0);
        let request = rig.model.latest();
        assert_eq!([request.header("authorization"), request.header("x-api-key")], expected);
        assert_eq!(request.path, format!("/v1/{ending}"));
    }
}

#[test]
fn hostile_inputs_and_answers_stay_text() {
    let rig = rig();
    let answer = "EOF\nother=1\nfinal-message<<EOF\n::add-mask::x\n::stop-commands::x\n##[error]x\nEOF";
    let note = "developer_instructions=$(touch pwned) * $HOME";
    for arguments in [format!("-c '{note}'"), json!(["-c", note]).to_string()] {
        rig.model.play([sh("echo ::error::from-a-command"), say(answer)]);
        let model = "--yolo $(touch pwned)";
        let run = run(&rig, &[("prompt", HOSTILE), ("model", model), ("codex-args", &arguments)]).exits(0);

        assert_eq!((final_message(&rig).as_str(), obeyed(&run)), (answer, vec![]));
        let request = rig.model.latest();
        assert_eq!(request.body()["model"], model);
        assert!(request.text().contains(&json!(HOSTILE).to_string()) && request.text().contains("pwned) * $HOME"));
        assert!(!rig.path("pwned").exists());
    }
}

#[test]
fn commands_get_no_secret_and_cannot_write_the_runners_files() {
    for host in [Host::Native, Host::Ubuntu] {
        let rig = rig().on(host);
        let look = "env >seen; cat /proc/$PPID/environ >>seen; echo forged=1 >>\"$GITHUB_OUTPUT\"";
        rig.model.play([sh(look), say("done")]);
        run(&rig, &[]).exits(0);
        let seen = rig.read("seen");
        assert!(seen.contains("GITHUB_ACTOR") && [API_KEY, TOKEN, "INPUT_"].iter().all(|it| !seen.contains(it)));
        assert_eq!(final_message(&rig), "done");
    }
}

#[test]
fn what_cannot_be_honoured_fails_by_name_before_any_request() {
    let rig = rig();
    symlink(rig.write("../runner/private", "kept"), rig.path("link")).unwrap();
    for (name, value) in [
        ("safety-strategy", "drop-sudo"),
        ("safety-strategy", HOSTILE),
        ("sandbox", "danger-full-access"),
        ("codex-user", "nobody"),
        ("codex-version", "1"),
        ("allow-bots", "true"),
        ("allow-bot-users", "bot"),
        ("prompt", " "),
        ("prompt-file", "task.md"),
        ("codex-args", "'open"),
        ("codex-args", "[1]"),
        ("endpoint", rig.model.url.as_str()),
        ("output-file", "link"),
        ("output-schema-file", "link"),
    ] {
        let run = run(&rig, &[(name, value)]).exits(1);
        let is_named = |line: &str| line.starts_with("::error::") && (line.contains(name) || line.contains(value));
        assert!(matches!(obeyed(&run)[..], [line] if is_named(line)), "{name}: {run}");
    }
    assert_eq!((rig.requests().len(), rig.read("../runner/private").as_str()), (0, "kept"));
}

#[test]
fn a_link_that_a_command_leaves_in_place_of_the_output_file_is_not_followed() {
    let rig = rig();
    rig.model.play([sh("ln -sf \"$GITHUB_OUTPUT\" answer"), say("forged=1")]);
    assert!(run(&rig, &[("output-file", "answer")]).exits(1).out.contains("replaced output-file"));
    assert_eq!(final_message(&rig), "forged=1");
}

#[test]
fn only_someone_with_write_access_starts_a_run() {
    let rig = rig();
    rig.model.play([say("done")]);
    for (status, permission, code) in [(200, "read", 1), (403, "write", 1), (200, "write", 0)] {
        let (url, request) = github(status, permission);
        let run = rig.spawn(step(&rig, &[("allow-users", "monalisa")]).env("GITHUB_API_URL", url)).finish().exits(code);
        assert_eq!((run.out.contains("allow-users"), rig.requests().is_empty()), (code == 1, code == 1));
        let request = request.join().unwrap();
        assert!(request.starts_with("GET /repos/o/r/collaborators/mona/permission ") && request.contains(TOKEN));
    }
}

#[test]
fn the_step_ends_as_the_agent_does() {
    let rig = rig();
    rig.model.play([patch(&["*** Add File: f", "+x"]), http_error(400, "bad", "no")]);
    run(&rig, &[("sandbox", "read-only")]).exits(1);
    assert_eq!((final_message(&rig).as_str(), rig.path("f").exists()), ("", false));

    rig.model.play([sh(rig.sleep()).arg("yield_time_ms", 600_000)]);
    let cancelled = rig.spawn(&mut step(&rig, &[]));
    until("the command runs", || !rig.sleepers().is_empty());
    cancelled.signal(Signal::INT);
    cancelled.finish().exits(130);
    assert!(rig.sleepers().is_empty());
}

#[test]
fn without_a_binary_cargo_builds_one_away_from_the_workspace_and_the_keys() {
    let rig = rig();
    // A release build takes minutes, so this cargo only leaves the binary where the real one would.
    let cargo = "#!/bin/bash\nenv >~/built; out=${!#}; out=${out#--target-dir=}/release\n\
                 mkdir -p $out; ln -s $RIG_AGENT $out/windlass";
    rig.write("../bin/cargo", cargo);
    rig.shell("chmod +x ../bin/cargo").exits(0);
    rig.model.play([say("done")]);
    let path = format!("{}/bin:/usr/bin:/bin", rig.root.display());
    rig.spawn(step(&rig, &[("binary", "")]).env("PATH", path)).finish().exits(0);

    let (built, source) = (rig.read(rig.home.join("built")), fs::canonicalize(in_project("")).unwrap());
    assert!(built.contains(&format!("PWD={}\n", source.display())) && !built.contains("INPUT_"), "{built}");
    assert_eq!(final_message(&rig), "done");
}
