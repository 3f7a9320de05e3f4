//! Lines in, lines out, and the ways in which it all ends.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::Stdio;

use testkit::{Server, Signal, Value, json, resident_megabytes, say, sh, until};

use crate::{FOR_EVER, refusal, rig, run_turn, served};

const HELLO: &str = r#"{"id":"hi","method":"initialize","params":{"clientInfo":{"name":"t","version":"1"}}}"#;

fn next_error(server: &mut Server) -> (Value, String) {
    let reply = server.wait(|message| message["error"].is_object());
    (reply["id"].clone(), reply["error"]["message"].as_str().unwrap().into())
}

#[test]
fn the_handshake_comes_first_and_once() {
    let rig = rig();
    let mut server = Server::uninitialized(&rig);
    assert_eq!(refusal(&mut server, "thread/list", json!({})), "Not initialized");
    assert!(refusal(&mut server, "initialize", json!({})).contains("clientInfo"));
    let hello = json!({"clientInfo": {"name": "t", "version": "1"}});
    assert_eq!(server.request("initialize", hello.clone())["codexHome"], json!(rig.state));
    assert_eq!(refusal(&mut server, "initialize", hello), "Already initialized");
    server.close().exits(0);
}

#[test]
fn configuration_flags_add_up_and_only_stdio_is_served() {
    let rig = rig();
    let arguments =
        ["--config", "model=first", "-c", "modle=1", "app-server", "--listen", "stdio://", "-c", "model=last"];
    let run = rig.run_with_stdin(&arguments, format!("{HELLO}\n{}\n", json!({"id": 1, "method": "thread/start"})));
    let events = run.exits(0).events();
    assert!(events.iter().any(|it| it["result"]["model"] == "last"), "{events:?}");
    assert!(events.iter().any(|it| it["method"] == "configWarning" && it.to_string().contains("modle")));
    assert!(rig.run(&["app-server", "--listen", "ws://nowhere"]).exits(2).err.contains("stdio://"));
}

#[test]
fn a_broken_line_gets_an_error_under_its_id_if_it_has_one() {
    let rig = rig();
    let mut server = Server::new(&rig);
    let deep = format!(r#"{{"id":6,"method":"thread/list","params":{}"#, "[".repeat(100_000));
    for (line, id) in [
        (&b"{not json \xff"[..], json!(null)),
        (b"[1]", json!(null)),
        (br#"{"id":1.5,"method":"thread/list"}"#, json!(null)),
        (br#"{"id":99,"result":{}}"#, json!(null)),
        (br#"{"id":1}"#, json!(1)),
        (br#"{"id":2,"method":7}"#, json!(2)),
        (br#"{"id":"3","method":"thread/list","params":{"searchTerm":"\ud800"}}"#, json!("3")),
        (br#"{"id":4,"method":"thread/list","params":{"limit":"many"}}"#, json!(4)),
        (br#"{"id":5,"method":"thread/list"} and more"#, json!(5)),
        (deep.as_bytes(), json!(6)),
    ] {
        server.agent.child.stdin.as_ref().unwrap().write_all(&[line, b"\n"].concat()).unwrap();
        assert_eq!(next_error(&mut server).0, id, "{}", String::from_utf8_lossy(line));
    }
    server.send("\n \r\n\u{feff}{\"jsonrpc\":\"2.0\",\"id\":8,\"method\":\"thread/list\",\"params\":null}\r");
    assert_eq!(server.wait(|_| true), json!({"id": 8, "result": {"data": [], "nextCursor": null}}));
}

#[test]
fn what_is_unknown_or_not_offered_is_an_error() {
    let rig = rig();
    let mut server = Server::new(&rig);
    assert_eq!(server.ask("account/logout", json!({}))["error"]["code"], -32601);
    let input = json!([{"type": "text", "text": "go"}]);
    for id in ["../../x", "", "01900000-0000-7000-8000-000000000000"] {
        let params = json!({"threadId": id, "input": input, "name": "n", "turnId": "t"});
        for method in
            ["resume", "fork", "read", "events", "archive", "unarchive", "delete", "name/set", "compact/start"]
        {
            refusal(&mut server, &format!("thread/{method}"), params.clone());
        }
        assert!(refusal(&mut server, "turn/start", params).starts_with("thread not found"));
    }
}

#[test]
fn a_field_that_restricts_is_never_ignored() {
    let rig = rig();
    let (mut server, thread) = served(&rig, json!({"permissions": null, "personality": "friendly", "novel": 1}));
    let turn = |more: Value| {
        let mut params = json!({"threadId": thread, "input": [{"type": "text", "text": "go"}]});
        params.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap());
        params
    };
    for (method, params, field) in [
        ("thread/start", json!({"permissions": "strict"}), "permissions"),
        ("thread/start", json!({"environments": []}), "environments"),
        ("thread/start", json!({"sandboxPolicy": {"type": "readOnly"}}), "sandboxPolicy"),
        ("thread/resume", json!({"threadId": thread, "runtimeWorkspaceRoots": []}), "runtimeWorkspaceRoots"),
        ("thread/fork", json!({"threadId": thread, "beforeTurnId": "t"}), "beforeTurnId"),
        ("thread/list", json!({"projectId": "p"}), "projectId"),
        ("turn/start", turn(json!({"permissions": "strict"})), "permissions"),
        ("turn/start", turn(json!({"sandbox": "read-only"})), "sandbox"),
        ("turn/start", turn(json!({"sandboxPolicy": {"type": "readOnly", "access": {}}})), "sandboxPolicy.access"),
    ] {
        assert!(refusal(&mut server, method, params).contains(&format!("`{field}`")));
    }
    assert!(rig.requests().is_empty());
}

#[test]
fn a_line_over_64_mib_is_refused_and_not_kept() {
    let rig = rig();
    let mut server = Server::new(&rig);
    let mut stdin = server.agent.child.stdin.as_ref().unwrap();
    stdin.write_all(br#"{"id":1,"method":"thread/list","params":{"searchTerm":""#).unwrap();
    (0..200).for_each(|_| stdin.write_all(&vec![b'x'; 1 << 20]).unwrap());
    assert!(resident_megabytes(&[server.agent.pid()]) < 50.0);
    server.send(r#""}}"#);
    assert_eq!(next_error(&mut server), (json!(1), "Invalid request: the line is over 64 MiB".into()));
    server.request("thread/list", json!({"padding": "x".repeat(63 << 20)}));
}

#[test]
fn each_request_of_a_burst_from_a_file_gets_one_reply_in_a_file() {
    let rig = rig();
    let methods = ["thread/list", "thread/read", "turn/start", "nothing", "account/read", "thread/resume"];
    let request = |id: usize| json!({"id": id, "method": methods[id % 6], "params": {"threadId": "x", "input": []}});
    let requests: String = (0..3000).map(|id| format!("\n{}", request(id))).collect();
    let input = File::open(rig.write("in", format!("{HELLO}{requests}"))).unwrap();
    let output = File::create(rig.path("out")).unwrap();
    rig.spawn(rig.command(&["app-server"]).stdin(input).stdout(output)).finish().exits(0);
    let mut ids: Vec<_> =
        rig.read("out").lines().filter_map(|it| it.parse::<Value>().unwrap()["id"].as_u64()).collect();
    ids.sort();
    assert_eq!(ids, (0..3000).collect::<Vec<_>>());
}

#[test]
fn a_non_blocking_socket_serves_as_both_ends_and_line_separators_are_escaped() {
    let rig = rig();
    let (mut ours, theirs) = UnixStream::pair().unwrap();
    theirs.set_nonblocking(true).unwrap();
    let (input, output) = (OwnedFd::from(theirs.try_clone().unwrap()), OwnedFd::from(theirs));
    let agent = rig.spawn(rig.command(&["app-server"]).stdin(input).stdout(output));
    let method = "\u{85}\u{2028}\u{2029}é".repeat(100_000);
    writeln!(ours, "{HELLO}\n{}", json!({"id": 1, "method": method})).unwrap();
    let reply = BufReader::new(&ours).lines().nth(1).unwrap().unwrap();
    assert!(reply.contains(&r"\u0085\u2028\u2029é".repeat(100_000)));
    drop(ours);
    agent.finish().exits(0);
}

#[test]
fn it_closes_in_order_even_if_the_client_no_longer_reads() {
    for (signal, code) in [(None, 0), (Some(Signal::TERM), 143), (Some(Signal::INT), 130)] {
        let rig = rig();
        rig.model.play([sh(rig.sleep()).arg("yield_time_ms", FOR_EVER)]);
        let (mut server, thread) = served(&rig, json!({}));
        server.turn(&thread, "go");
        until("the command runs", || !rig.sleepers().is_empty());
        server.stall();
        match signal {
            Some(signal) => server.agent.signal(signal),
            None => drop(server.agent.child.stdin.take()),
        }
        until("it has exited", || !server.agent.is_running());
        assert!(rig.sleepers().is_empty());
        server.close().exits(code);

        let events = Server::new(&rig).request("thread/events", json!({"threadId": thread}));
        assert_eq!(events["data"].as_array().unwrap().last().unwrap()["params"]["turn"]["status"], "interrupted");
    }
}

#[test]
fn a_client_that_still_reads_after_hanging_up_hears_the_end() {
    let rig = rig();
    rig.model.play([say("one"), sh(rig.sleep()).arg("yield_time_ms", FOR_EVER)]);
    let (mut server, thread) = served(&rig, json!({}));
    run_turn(&mut server, &thread, "first");
    server.turn(&thread, "second");
    until("the command runs", || !rig.sleepers().is_empty());
    drop(server.agent.child.stdin.take());
    server.expect("thread/closed");
    assert_eq!(server.params("turn/completed")[1]["turn"]["status"], "interrupted");
    assert_eq!(server.items("commandExecution")[0]["status"], "failed");
}

#[test]
fn a_closed_stdout_ends_it_quietly_and_a_full_one_with_an_error() {
    let rig = rig();
    let mut agent = rig.spawn(rig.command(&["app-server"]).stdin(Stdio::piped()));
    drop(agent.child.stdout.take());
    until("it has exited", || {
        let _ = writeln!(agent.child.stdin.as_ref().unwrap(), "{HELLO}");
        !agent.is_running()
    });
    assert_eq!(agent.finish().exits(0).err, "");

    let full = File::options().write(true).open("/dev/full").unwrap();
    let mut agent = rig.spawn(rig.command(&["app-server"]).stdin(Stdio::piped()).stdout(full));
    agent.feed(HELLO);
    assert!(agent.finish().exits(1).err.contains("cannot write to stdout"));
}

#[test]
fn a_low_soft_limit_on_open_files_does_not_limit_threads() {
    let rig = rig();
    let starts: String = (0..20).map(|id| format!("\n{}", json!({"id": id, "method": "thread/start"}))).collect();
    rig.write("in", format!("{HELLO}{starts}"));
    let events = rig.shell(&format!("ulimit -Sn 32; {:?} app-server <in", rig.binary)).exits(0).events();
    assert_eq!(events.iter().filter(|it| it["method"] == "thread/started").count(), 20, "{events:?}");
}
