//! Whole trials of `harbor run`, which `scripts/test` installs under `target/`. A folder stands in for the container.

use std::path::PathBuf;
use std::process::Command;

use testkit::{API_KEY, Rig, Value, patch, say, sh};

use crate::trajectory::{steps, validated};
use crate::{in_project, read_json, rig};

const INSTRUCTION: &str = "--help $(touch /app/injected) 'it' \"said\" `id` \\ é\nWrite f.";

pub fn program(rig: &Rig, name: &str) -> Command {
    let mut command = rig.program(in_project("target/harbor/bin").join(name));
    let modules = ["integrations/harbor", "crates/windlass/tests/integrations"].map(in_project);
    command.env("PYTHONPATH", std::env::join_paths(modules).unwrap());
    // Without these two, Harbor and LiteLLM call their own servers.
    command.env("HARBOR_TELEMETRY", "off").env("LITELLM_LOCAL_MODEL_COST_MAP", "True");
    command
}

/// Returns the trial's folder and its result.
fn trial(rig: &Rig, model: &str, url: &str, settings: &str, check: &str) -> (PathBuf, Value) {
    rig.write("task/instruction.md", INSTRUCTION);
    rig.write("task/task.toml", settings);
    rig.write("task/environment/Dockerfile", "FROM scratch\n");
    rig.write("task/tests/test.sh", format!("#!/bin/bash\n{check}\necho $((!$?)) >/logs/verifier/reward.txt\n"));
    let mut command = program(rig, "harbor");
    command.args(["run", "--path", "task", "--env", "stand_in:StandIn", "--job-name", "job"]);
    command.args(["--agent", "windlass_harbor:Windlass", "--model", model, "--base-url", url]);
    command.arg("--ak").arg(format!("binary={}", rig.binary.display())).args(["--ak", "reasoning_effort=high"]);
    command.args(["--ak", "flags=-c 'developer_instructions=from the flags'"]);
    let run = rig.spawn(command.env("OPENAI_API_KEY", API_KEY).env("ANTHROPIC_API_KEY", API_KEY)).finish().exits(0);
    let folder = rig.path("jobs/job").read_dir().unwrap().map(|it| it.unwrap().path()).find(|it| it.is_dir());
    let folder = folder.unwrap_or_else(|| panic!("{run}"));
    assert_eq!(rig.shell(&format!("grep -rl {API_KEY} jobs container")).out, "");
    let result = read_json(rig, folder.join("result.json"));
    (folder, result)
}

#[test]
fn a_trial_is_rewarded_and_its_server_outlives_the_agent() {
    let rig = rig();
    rig.write("container/skills/knots/SKILL.md", "---\ndescription: Ties a bowline\n---\n");
    rig.write("container/server.py", rig.read(in_project("crates/windlass/tests/mcp/server.py")));
    let settings = "[environment]\nskills_dir = '/skills'\n\
                    mcp_servers = [{name = 'kit', transport = 'stdio', command = 'python3', args = ['/server.py']}]";
    let server = sh(format!("{} & echo $! >pid", rig.sleep())).usage(100, 0, 5);
    rig.model.play([server, patch(&["*** Add File: f", "+x"]).usage(200, 100, 5), say("Done.").usage(300, 200, 5)]);
    let check = "grep -qx x /app/f && grep -q sleep /proc/$(cat /app/pid)/cmdline && ! test -e /app/injected";
    let (folder, result) = trial(&rig, "openai/gpt-5.5", &rig.model.url, settings, check);

    assert!(result["exception_info"].is_null(), "{result:#}");
    assert_eq!(result["verifier_result"]["rewards"]["reward"], 1.0);
    assert_eq!(result["agent_info"]["version"], env!("CARGO_PKG_VERSION"));
    let counted = &result["agent_result"];
    assert_eq!(["n_input_tokens", "n_cache_tokens", "n_output_tokens"].map(|name| &counted[name]), [600, 300, 15]);
    assert!(counted["cost_usd"].as_f64().unwrap() > 0.0);
    let request = rig.model.latest();
    assert_eq!(request.header("authorization"), Some(format!("Bearer {API_KEY}").as_str()));
    assert_eq!([&request.body()["model"], &request.body()["reasoning"]["effort"]], ["gpt-5.5", "high"]);
    assert!(["Ties a bowline", "mcp__kit__echo", "from the flags"].iter().all(|it| request.text().contains(it)));
    assert_eq!(steps(&validated(&rig, &folder.join("agent/trajectory.json")), "user")[0]["message"], INSTRUCTION);
}

#[test]
fn a_trial_that_times_out_stops_the_agent_and_keeps_its_trajectory() {
    let rig = rig();
    rig.model.play([sh(rig.sleep()).arg("yield_time_ms", 600_000).usage(100, 0, 5)]);
    let url = rig.model.url.trim_end_matches("/v1");
    let (folder, result) = trial(&rig, "anthropic/claude-sonnet-5-6", url, "[agent]\ntimeout_sec = 10", "false");

    assert_eq!(result["exception_info"]["exception_type"], "AgentTimeoutError", "{result:#}");
    assert_eq!((rig.sleepers(), rig.model.latest().header("x-api-key")), (vec![], Some(API_KEY)));
    assert_eq!(result["agent_result"]["n_input_tokens"], 100);
    assert_eq!(validated(&rig, &folder.join("agent/trajectory.json"))["extra"]["turns"][0]["status"], "interrupted");
}
