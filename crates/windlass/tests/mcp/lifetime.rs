//! Starting servers, and leaving none behind.

use rustix::process::{Pid, kill_process_group};
use testkit::{Rig, Server, Signal, family, is_alive, json, say, until};

use crate::{assert_has, called, listed, received, rig, table, tool};

/// Its server ignores SIGTERM and the end of its input, and has left an orphan in another session.
fn stubborn() -> Rig {
    let rig = rig();
    rig.configure(&table(&rig, "demo", &["--child", rig.sleep()], ""));
    rig
}

#[test]
fn servers_start_side_by_side() {
    let rig = rig();
    rig.configure(&table(&rig, "one", &["--meet", "a", "b"], "required = true"));
    rig.configure(&table(&rig, "two", &["--meet", "b", "a"], "required = true"));
    rig.turn([say("done")]).exits(0);
    assert_has(listed(&rig).join(" "), &["mcp__one__echo", "mcp__two__echo"]);
}

#[test]
fn only_a_required_server_must_start() {
    let cases = [
        ("command = 'no-such-program'", "cannot run no-such-program"),
        ("command = 'sh'\nargs = ['-c', 'echo no licence >&2; exit 4']", "code 4. Its stderr ends with:\nno licence"),
        ("command = 'sh'\nargs = ['-c', 'read -r a; read -r b']\nstartup_timeout_sec = 0.2", "startup_timeout_sec"),
        ("command = 'sh'\ncwd = 'absent'", "is not a folder"),
        ("url = 'example'", "must start with http"),
        ("args = []", "neither a `command` nor a `url`"),
    ];
    for (keys, why) in cases {
        let rig = rig();
        rig.configure(&format!("[mcp_servers.broken]\n{keys}"));
        let warning = rig.turn([say("done")]).exits(0).item("error");
        assert_has(warning["message"].as_str().unwrap(), &["\"broken\" did not start", why]);
        rig.configure("[mcp_servers.broken]\nrequired = true");
        let run = rig.turn([say("done")]).exits(1);
        assert_has(&run.err, &["required MCP server \"broken\"", why.lines().next().unwrap()]);
        assert!(run.out.is_empty() && rig.requests().is_empty(), "{run}");
    }
}

#[test]
fn a_signal_does_not_wait_for_a_server_to_start() {
    for required in [true, false] {
        let rig = rig();
        let keys = format!("command = 'sh'\nargs = ['-c', '{}']\nrequired = {required}", rig.sleep());
        rig.configure(&format!("[mcp_servers.slow]\nstartup_timeout_sec = 600\n{keys}"));
        let agent = rig.begin([say("done")]);
        until("the server runs", || !rig.sleepers().is_empty());
        agent.signal(Signal::INT);
        agent.finish().exits(130);
        assert!(rig.sleepers().is_empty());
    }
}

#[test]
fn nothing_is_left_when_a_run_ends() {
    let rig = stubborn();
    rig.turn([tool("echo"), say("done")]).exits(0);
    let server = rig.results()[0].split([' ', ':']).nth(2).unwrap().parse().unwrap();
    assert!(!is_alive(server) && rig.sleepers().is_empty());
}

#[test]
fn nothing_is_left_when_the_agent_or_its_group_is_killed() {
    for is_whole_group in [false, true] {
        let rig = stubborn();
        rig.model.play([tool("hang")]);
        let agent = rig.start(&["exec", "go"]);
        until("the server hangs", || !called(&rig).is_empty() && !rig.sleepers().is_empty());
        let members = family(agent.pid());
        assert!(members.contains(&rig.sleepers()[0]));
        match is_whole_group {
            true => kill_process_group(Pid::from_child(&agent.child), Signal::KILL).unwrap(),
            false => agent.signal(Signal::KILL),
        }
        until("all have gone", || !members.iter().any(|pid| is_alive(*pid)));
    }
}

#[test]
fn a_crash_takes_the_servers_children_along() {
    let rig = stubborn();
    rig.model.play([tool("crash"), say("done")]);
    let mut client = Server::new(&rig);
    let thread = client.thread(json!({}));
    client.turn(&thread, "go");
    client.expect("turn/completed");
    assert!(called(&rig) == ["crash"] && rig.sleepers().is_empty());
}

#[test]
fn a_projects_servers_wait_for_trust() {
    let rig = rig();
    rig.write(".codex/config.toml", table(&rig, "demo", &[], ""));
    rig.turn([say("done")]).exits(0);
    assert!(received(&rig, "initialize").is_empty() && !rig.model.latest().text().contains("mcp"));
    rig.turn_with(&["--trust", "go"], [tool("echo"), say("done")]).exits(0);
    assert_eq!(called(&rig), ["echo"]);
}

#[test]
fn a_client_sees_the_state_of_each_server() {
    let rig = rig();
    rig.configure(&table(&rig, "demo", &["--meet", "a", "b"], "enabled_tools = ['crash']"));
    rig.configure("[mcp_servers.off]\ncommand = 'sh'\nenabled = false");
    rig.model.play([tool("crash"), say("done")]);
    let mut client = Server::new(&rig);
    let thread = client.thread(json!({}));
    let list = |client: &mut Server| client.request("mcpServerStatus/list", json!({"threadId": thread}))["data"].take();
    let servers = list(&mut client);
    assert_eq!([&servers[0]["runtimeStatus"], &servers[1]["runtimeStatus"]], ["starting", "disabled"]);
    rig.write("b", "");
    until("it is up", || list(&mut client)[0]["runtimeStatus"] == "connected");
    client.turn(&thread, "go");
    client.expect("turn/completed");
    let server = &list(&mut client)[0];
    assert_eq!(server["runtimeStatus"], "failed");
    assert_eq!(server["tools"].as_object().unwrap().keys().collect::<Vec<_>>(), ["crash"]);
    assert_has(&server["toolsError"], &["gearbox"]);
}
