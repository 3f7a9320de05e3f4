//! Which tools the model is shown, and how it finds the others.

use testkit::{Rig, Server, call, json, say};

use crate::{assert_has, called, demo, listed, rig, table, tool};

fn tools_sent(rig: &Rig) -> String {
    rig.model.latest().body()["tools"].to_string()
}

#[test]
fn many_tools_are_searched_for_and_do_not_swell_the_request() {
    let rig = demo(&[], "");
    rig.turn([say("done")]).exits(0);
    let size_without = rig.model.latest().text().len();
    rig.configure(&table(&rig, "big", &["--tools", "200"], ""));
    let search = |query: &str| call("search_mcp_tools", json!({"query": query}));
    let run = rig.turn([
        search("records of topic137x"),
        search("zebra"),
        call("call_mcp_tool", json!({"name": "mcp__big__record_137", "arguments": {"id": "7"}})),
        call("call_mcp_tool", json!({"name": "mcp__big__record_199", "arguments": "{\"id\": \"8\"}"})),
        call("call_mcp_tool", json!({"name": "mcp__big__write"})),
        say("done"),
    ]);
    assert!(rig.model.request(0).text().len() < size_without + 1000);
    assert_has(listed(&rig).join(" "), &["mcp__demo__echo", "search_mcp_tools call_mcp_tool"]);
    assert_has(rig.model.request(0).text(), &["big has 212 tools"]);
    let results = rig.results();
    assert_has(results[0].lines().nth(1).unwrap(), &["mcp__big__record_137", "The owner of the record"]);
    assert_has(&results[1], &["None matches", "mcp__big__echo"]);
    assert_has(&results[4], &["needs approval"]);
    assert_eq!(called(&rig), ["record-137", "record-199"]);
    assert_eq!(run.exits(0).items("mcp_tool_call")[0]["arguments"], json!({"id": "7"}));
}

#[test]
fn servers_with_long_and_like_names_are_told_apart() {
    let rig = rig();
    let names = ["a-b".to_owned(), "a_b".to_owned(), "long".repeat(20)];
    names.iter().for_each(|name| rig.configure(&table(&rig, name, &[], "enabled_tools = ['echo']")));
    rig.turn([say("done")]).exits(0);
    let functions: Vec<_> = listed(&rig).into_iter().filter(|name| name.starts_with("mcp__")).collect();
    assert!(functions.iter().all(|name| name.len() <= 64));
    let run = rig.turn(functions.iter().map(|name| call(name, "{}")).chain([say("done")])).exits(0);
    let mut reached: Vec<_> = run.items("mcp_tool_call").iter().map(|item| item["server"].to_string()).collect();
    reached.sort();
    assert_eq!(reached, names.map(|name| format!("{name:?}")));
}

#[test]
fn a_resumed_thread_keeps_its_tools_and_gains_new_ones() {
    let rig = demo(&[], "");
    let thread = rig.turn([tool("echo"), say("done")]).exits(0).thread();
    let first = tools_sent(&rig);
    let resume = |replies: Vec<_>| rig.turn_with(&["resume", &thread, "again"], replies).exits(0);
    assert_eq!(resume(vec![tool("echo"), say("done")]).item("mcp_tool_call")["status"], "completed");
    assert_eq!(tools_sent(&rig), first);

    rig.configure(&("[mcp_servers.demo]\nenabled = false\n".to_owned() + &table(&rig, "new", &[], "")));
    resume(vec![tool("echo"), call("mcp__new__append", "{}"), say("done")]);
    assert!(tools_sent(&rig).starts_with(first.trim_end_matches(']')));
    assert_has(&rig.results()[2], &["no MCP server has such a tool now"]);
    assert_eq!(called(&rig), ["echo", "echo", "append"]);
}

#[test]
fn a_tool_that_a_server_adds_is_listed_from_the_next_turn() {
    let rig = demo(&[], "");
    rig.model.play([tool("grow"), say("done"), tool("grown"), say("done")]);
    let mut client = Server::new(&rig);
    let thread = client.thread(json!({}));
    for is_listed in [false, true] {
        client.turn(&thread, "go");
        client.expect("turn/completed");
        assert_eq!(listed(&rig).contains(&"mcp__demo__grown".into()), is_listed);
    }
    assert_eq!(called(&rig), ["grow", "grown"]);
}
