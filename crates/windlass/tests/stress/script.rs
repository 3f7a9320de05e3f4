//! What the model says in a run, and the files that its calls work on. Each step leaves traces of its own.

use std::fs;
use std::time::Duration;

use fastrand::Rng;
use testkit::{Reply, Rig, call, http_error, json, patch, say, sh, stream};

use crate::plan::{Action, Delivery, Plan};

pub const ANSWER: &str = "the whole answer";
pub const RETRIES: usize = 2;
/// The agent is never asked to touch it.
pub const BYSTANDER: (&str, &[u8]) = ("bystander", b"\xef\xbb\xbfone\r\ntwo \xff");
/// Each command adds its step's number.
pub const LEDGER: &str = "ran";
const MCP_SERVER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/mcp/server.py");
const IDLE_TIMEOUT: Duration = Duration::from_millis(400);

/// A file of a patch. `None` is its absence.
pub struct Edit {
    pub path: String,
    pub before: Option<String>,
    pub after: Option<String>,
}

pub fn edits(step: usize) -> [Edit; 3] {
    // Several pages, so that a disk can fill up part of the way.
    let long = |first: &str| Some(format!("{first}\r\n{}", "an untouched line\n".repeat(500)));
    [
        Edit { path: format!("changed-{step}"), before: long("old"), after: long("new") },
        Edit { path: format!("new-{step}/added"), before: None, after: Some("added\n".into()) },
        Edit { path: format!("removed-{step}"), before: Some("doomed\n".into()), after: None },
    ]
}

pub fn prepare(rig: &Rig, plan: &Plan) {
    rig.write(BYSTANDER.0, BYSTANDER.1);
    rig.provider(&format!("request_max_retries = {RETRIES}\nstream_max_retries = {RETRIES}"));
    let (mut random, mut replies) = (Rng::with_seed(plan.seed), Vec::new());
    for (step, &(action, delivery)) in plan.steps.iter().enumerate() {
        match action {
            Action::Patch | Action::PatchInCommand => {
                edits(step).into_iter().for_each(|edit| drop(edit.before.map(|text| rig.write(edit.path, text))));
            }
            Action::Tool | Action::CrashingTool => {
                rig.configure(&format!("mcp_servers.demo = {{ command = 'python3', args = ['-S', {MCP_SERVER:?}] }}"));
            }
            _ => {}
        }
        if delivery == Delivery::Silent {
            rig.provider(&format!("stream_idle_timeout_ms = {}", IDLE_TIMEOUT.as_millis()));
        }
        let reply = stream(["step ", "é"]).reasoning("thinking", "seal").and(act(rig, action, step));
        replies.push(deliver(reply, delivery, random.u64(..)));
    }
    rig.model.play(replies.into_iter().chain([stream(ANSWER.split_inclusive(' '))]));
}

/// Takes away what would slow down or fail the run that resumes the thread.
pub fn calm(rig: &Rig) {
    let config = rig.state.join("config.toml");
    let text = rig.read(&config);
    fs::write(config, text.replace("command = \"python3\"", "command = \"python3\"\nenabled = false")).unwrap();
    rig.provider("stream_idle_timeout_ms = 60000");
    rig.model.play([say(ANSWER)]);
}

fn act(rig: &Rig, action: Action, step: usize) -> Reply {
    let command = |rest: &str| sh(format!("echo {step} >> {LEDGER}; {rest}")).arg("yield_time_ms", 30_000);
    let [changed, added, removed] = edits(step).map(|edit| edit.path);
    let body =
        format!("*** Update File: {changed}\n-old\n+new\n*** Add File: {added}\n+added\n*** Delete File: {removed}");
    match action {
        Action::Command => command("seq 2000; exit 3"),
        Action::Terminal => command("read -p 'well? ' x").arg("tty", true),
        Action::Daemon => command(&format!("(trap '' HUP; setsid {} &)", rig.sleep())),
        Action::Flood => command("yes 'a line of a flood of output' | head -c 80M"),
        Action::Patch => patch(&[&body]),
        Action::PatchInCommand => command(&format!("apply_patch <<'E'\n*** Begin Patch\n{body}\n*** End Patch\nE")),
        Action::Tool => call("mcp__demo__echo", json!({"step": step})),
        Action::CrashingTool => call("mcp__demo__crash", json!({"step": step})),
    }
}

fn deliver(reply: Reply, delivery: Delivery, seed: u64) -> Reply {
    let damage = |harm: fn(&mut Vec<Vec<u8>>, &mut Rng)| {
        reply.clone().tamper(move |frames| harm(frames, &mut Rng::with_seed(seed)))
    };
    match delivery {
        Delivery::Whole => reply,
        Delivery::Slow => reply.pace(Duration::from_millis(seed % 8)),
        Delivery::Shredded => damage(|frames, random| {
            *frames = frames.concat().chunks(random.usize(5..60)).map(<[u8]>::to_vec).collect();
        }),
        Delivery::Noisy => damage(|frames, random| {
            let noise = [&b": \xff\0\n\n"[..], b"event: ping\ndata: {\n\n", b"retry: x\r\r", b"data:\n\n"];
            noise.into_iter().for_each(|noise| frames.insert(random.usize(..frames.len()), noise.into()));
        }),
        Delivery::Cut => reply.cut(),
        Delivery::Truncated => damage(|frames, random| {
            let whole = frames.concat();
            *frames = vec![whole[..random.usize(..whole.len())].into()];
        }),
        Delivery::Garbled => damage(|frames, random| {
            // The second can be a ping, which nobody parses.
            let at = Some(random.usize(..frames.len() / 2)).filter(|at| *at != 1).unwrap_or(0);
            let json = frames[at].iter().position(|byte| *byte == b'{').unwrap();
            let end = random.usize(json + 1..frames[at].len() - 3);
            frames[at].splice(end.., *b"\xff\n\n");
        }),
        Delivery::Silent => reply.stall(IDLE_TIMEOUT * 10),
        Delivery::TooLong => reply.too_long(),
        Delivery::Overloaded => http_error(503, "overloaded_error", "busy").header("retry-after", "0"),
        Delivery::Overflow => http_error(400, "context_length_exceeded", "prompt is too long"),
    }
}
