//! Tokens, headers and failures over HTTP.

use testkit::{Agent, Rig, say, sh};

use crate::{SERVER, assert_has, journals, listen, rig, statuses, tool};

const TOKEN: &str = "bearer-0123456789abcdef";

fn guarded(rig: &Rig) -> Agent {
    let (server, url) = listen(rig, rig.program("python3").args([SERVER, "--http"]).env("TOKEN", TOKEN));
    rig.configure(&format!(
        "[mcp_servers.demo]\nurl = '{url}?api_key=query-0123456789abcdef'\nrequired = true\n\
         bearer_token_env_var = 'DEMO_LOGIN'\nhttp_headers.X-Team = 'team-0123456789abcdef'\n\
         env_http_headers = {{X-Seat = 'DEMO_SEAT', X-Unset = 'UNSET'}}"
    ));
    server
}

#[test]
fn tokens_and_headers_are_sent_and_kept_secret() {
    let rig = rig().env("DEMO_LOGIN", format!("{TOKEN}\n")).env("DEMO_SEAT", "seat-0123456789abcdef");
    let _server = guarded(&rig);
    let replies = [tool("env"), sh("echo \"<$DEMO_LOGIN$DEMO_SEAT>\""), tool("crash"), tool("echo"), say("done")];
    let run = rig.turn(replies).exits(0);
    assert_eq!(statuses(&run.items("mcp_tool_call")), ["completed", "failed", "failed"]);
    let results = rig.results();
    assert_has(&results[0], &["authorization: Bearer [secret]", "x-team: [secret]", "x-seat: [secret]"]);
    assert_has(&results[1], &["<>"]);
    assert_has(&results[3], &["did not start", "refused"]);
    for text in [run.out, run.err, journals(&rig), rig.model.latest().text().into()] {
        assert!(!text.contains("0123456789abcdef"), "{text}");
    }
}

#[test]
fn a_missing_or_wrong_token_is_named() {
    let rig = rig();
    let _server = guarded(&rig);
    assert_has(rig.turn([say("done")]).exits(1).err, &["Set the variable DEMO_LOGIN"]);
    let rig = rig.env("DEMO_LOGIN", "wrong");
    assert_has(rig.turn([say("done")]).exits(1).err, &["wants a valid token"]);
}
