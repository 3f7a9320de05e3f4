use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use testkit::{Rig, json, say, sh};

use crate::{COMMAND, asking, decide, rig, statuses};

/// A rig with an allowlist, and a command that fetches a page from a host that is not on it.
fn unlisted() -> (Rig, String) {
    let site = TcpListener::bind("127.0.0.3:0").unwrap();
    let fetch = format!("curl -fsS http://{}/", site.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in site.incoming().flatten() {
            BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
            let _ = stream.write_all(b"HTTP/1.0 200 OK\r\nContent-Length: 4\r\n\r\npage");
        }
    });
    let rig = rig();
    rig.configure("allow_hosts = ['127.0.0.2']");
    (rig, fetch)
}

#[test]
fn a_held_connection_goes_through_for_the_command_that_was_approved() {
    let (rig, fetch) = unlisted();
    let mut server =
        asking(&rig, json!({}), [sh(format!("{fetch} && {fetch}")), sh(format!("{fetch}; exit 0")), say("done")]);
    assert_eq!(
        decide(&mut server, COMMAND, "accept")["networkApprovalContext"],
        json!({"host": "127.0.0.3", "protocol": "http"})
    );
    decide(&mut server, COMMAND, "decline");
    assert_eq!(statuses(&mut server, "commandExecution"), ["completed", "failed"]);
    let items = server.items("commandExecution");
    assert_eq!((&items[0]["aggregatedOutput"], &items[1]["exitCode"]), (&json!("pagepage"), &json!(-1)));
}

#[test]
fn an_acceptance_for_the_thread_lasts_into_its_next_turn() {
    let (rig, fetch) = unlisted();
    let mut server = asking(&rig, json!({}), [sh(&fetch), say("done"), sh(&fetch), say("done")]);
    let thread = decide(&mut server, COMMAND, "acceptForSession")["threadId"].take();
    server.expect("turn/completed");
    server.turn(thread.as_str().unwrap(), "again");
    server.wait(|message| message["method"] == "turn/completed" || message["method"] == COMMAND);
    assert_eq!(server.params(COMMAND).len(), 1);
    assert_eq!(statuses(&mut server, "commandExecution"), ["completed", "completed"]);
}

#[test]
fn a_command_that_ends_takes_its_question_along() {
    let (rig, fetch) = unlisted();
    let mut server =
        asking(&rig, json!({}), [sh(format!("{fetch} & until [ -e go ]; do sleep 0.01; done")), say("done")]);
    let asked = server.expect(COMMAND);
    rig.write("go", "");
    assert_eq!(server.expect("serverRequest/resolved")["params"]["requestId"], asked["id"]);
    assert_eq!(statuses(&mut server, "commandExecution"), ["failed"]);
}
