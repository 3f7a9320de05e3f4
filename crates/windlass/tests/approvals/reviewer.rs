use testkit::{http_error, json, nothing, patch, say};

use crate::{COMMAND, asking, escalated, rig, statuses};

const ALLOW: &str = r#"{"outcome": "allow", "rationale": "Asked for."}"#;

#[test]
fn the_reviewer_sees_the_task_and_the_action_and_its_tokens_count() {
    let rig = rig();
    rig.model.play([
        escalated("touch ~/yes"),
        say(ALLOW),
        patch(&["*** Add File: ../home/f", "+the-line"]),
        say(ALLOW),
        say("done"),
    ]);
    let run = rig.run(&["exec", "--json", "--approve-for-me", "the-task"]).exits(0);
    assert!(rig.home.join("yes").exists() && rig.home.join("f").exists());
    let (command, change) = (rig.model.request(1), rig.model.request(3));
    assert!(["the-task", "touch ~/yes", "the-reason"].iter().all(|part| command.text().contains(part)));
    assert!(change.text().contains("the-line") && !change.text().contains("exec_command"));
    assert_eq!(run.item("agent_message")["text"], "done");
    assert_eq!(run.events().last().unwrap()["usage"]["input_tokens"], 500);
}

#[test]
fn any_doubt_declines_and_the_client_is_never_asked() {
    let doubts = [
        say(r#"{"outcome": "deny", "rationale": "Not asked for."}"#),
        say(format!("I would not say {ALLOW}")),
        say(r#"{"outcome": "allow?"}"#),
        nothing(),
        http_error(400, "bad", "no"),
    ];
    for doubt in doubts {
        let rig = rig();
        let replies = [escalated("touch ~/no"), doubt, say("done")];
        let mut server = asking(&rig, json!({"approvalsReviewer": "auto_review"}), replies);
        assert_eq!(statuses(&mut server, "commandExecution"), ["declined"]);
        assert!(server.params(COMMAND).is_empty() && rig.results()[0].contains("reviewer"), "{:?}", rig.results());
    }
}
