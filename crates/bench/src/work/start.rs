//! A turn without tools: bare, with skills, and with an MCP server.

use std::path::Path;
use std::{env, fs, io};

use testkit::{Value, json, say, then};

use super::Work;
use crate::figure::Unit::{Kilobytes, Megabytes, Milliseconds};
use crate::figure::{Figure, median_ms};
use crate::floor;
use crate::trial::Bench;

const RUNS: usize = 5;

pub const START: Work = Work::new(
    "start",
    start,
    &[
        Figure::new("first_request", Milliseconds, "Launch to first request").times(15.0),
        Figure::new("whole_turn", Milliseconds, "Launch to exit").times(15.0),
        Figure::new("peak", Megabytes, "Peak memory").times(8.0),
        Figure::new("request", Kilobytes, "First request").times(4.0),
        Figure::new("binary", Megabytes, "Binary").times(10.0),
    ],
)
.of_one_size();

const EXTENDED: &[Figure] = &[
    Figure::new("first_request", Milliseconds, "Launch to first request"),
    Figure::new("request", Kilobytes, "First request"),
];
pub const SKILLS: Work = Work::new("skills", skills, EXTENDED);
pub const MCP: Work = Work::new("mcp", mcp, EXTENDED);

fn start(bench: &Bench) {
    bench.note("binary", fs::metadata(&bench.binary).unwrap().len() as f64 / f64::from(1 << 20));
    bench.note("peak", bench.exec_for_peak(&["go"], vec![]).1);
    launch(bench, || ());
    bench.floor("first_request", || floor::bash(bench));
    bench.floor("whole_turn", || floor::bash(bench) + floor::sending(bench));
}

fn skills(bench: &Bench) {
    for number in 0..200 * bench.scale {
        let description = format!("Use it to fetch, check and file the records of the kind topic{number}.");
        let skill =
            format!("---\nname: records-{number}\ndescription: {description}\n---\n{}", "A step.\n".repeat(200));
        bench.write(format!(".agents/skills/records-{number}/SKILL.md"), skill);
    }
    launch(bench, || ());
    assert!(bench.model.latest().text().contains("records-"), "the model was told of no skill");
}

fn mcp(bench: &Bench) {
    let receipt = bench.root.join("listed");
    let (command, args) =
        (json!(env::current_exe().unwrap()), json!(["mcp-server", (200 * bench.scale).to_string(), receipt]));
    bench.configure(&format!("[mcp_servers.records]\ncommand = {command}\nargs = {args}\nrequired = true"));
    launch(bench, move || fs::remove_file(&receipt).expect("the tools were listed before the first request"));
}

fn launch(bench: &Bench, check: impl Fn() + Send + Sync + 'static) {
    let answer = then(move |_| {
        check();
        say("the-answer")
    });
    let times: Vec<_> = (0..RUNS)
        .map(|_| {
            let run = bench.exec(&["go"], [answer.clone()]);
            assert_eq!(run.item("agent_message")["text"], "the-answer");
            (bench.model.request(0).at - run.began, run.elapsed)
        })
        .collect();
    bench.note("first_request", median_ms(times.iter().map(|it| it.0)));
    bench.note("whole_turn", median_ms(times.iter().map(|it| it.1)));
    bench.note("request", bench.model.request(0).size as f64 / 1000.0);
}

/// An MCP server on stdio that costs next to nothing itself. It makes the receipt when it is asked for its tools.
pub fn serve_tools(count: usize, receipt: &Path) {
    for line in io::stdin().lines().map_while(Result::ok) {
        let request: Value = line.parse().unwrap();
        let Some(id) = request.get("id") else { continue };
        let outcome = match request["method"].as_str() {
            Some("initialize") => {
                let info = json!({"name": "records", "version": "1"});
                let result =
                    json!({"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": info});
                format!(r#""result":{result}"#)
            }
            Some("tools/list") => {
                fs::write(receipt, "").unwrap();
                let tool = tool().to_string();
                let tools: Vec<_> = (0..count).map(|number| tool.replace('#', &number.to_string())).collect();
                format!(r#""result":{{"tools":[{}]}}"#, tools.join(","))
            }
            _ => r#""error":{"code":-32601,"message":"no such method"}"#.into(),
        };
        println!(r#"{{"jsonrpc":"2.0","id":{id},{outcome}}}"#);
    }
}

fn tool() -> Value {
    let field = |name| json!({"type": "string", "description": format!("The {name} of the record")});
    let properties = json!({"id": field("id"), "owner": field("owner"), "state": field("state")});
    json!({
        "name": "record-#",
        "description": "Fetches a record of the kind topic#, with its history.",
        "inputSchema": {"type": "object", "properties": properties},
    })
}
