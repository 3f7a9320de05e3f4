use insta::assert_snapshot;

use super::*;
use crate::Opening;

const APPROVAL: &str = "item/commandExecution/requestApproval";

fn approval(script: &str) -> Value {
    json!({"itemId": "c", "command": script, "cwd": "/home/ada/app", "reason": "It needs the network.", "commandActions": []})
}

#[test]
fn approvals_show_what_is_asked() {
    let mut host = approval("curl https://example.com");
    host["networkApprovalContext"] = json!({"host": "example.com", "protocol": "https"});
    for (name, method, params, key, decision) in [
        ("command", APPROVAL, approval("git push \\\n  origin\x1b[2K main"), "y", "accept"),
        ("host", APPROVAL, host, "a", "acceptForSession"),
        (
            "patch",
            "item/fileChange/requestApproval",
            json!({"itemId": "edit", "reason": "It is read-only."}),
            "n",
            "decline",
        ),
        ("long_command", APPROVAL, approval(&format!("rm -r ~{}true", "\n".repeat(20))), ESC, "cancel"),
    ] {
        let mut desk = Desk::working(40);
        desk.tell("item/started", json!({"item": edit("inProgress")}));
        desk.ask(method, params);
        desk.wait(1000);
        assert_snapshot!(name, desk.seen());
        desk.keys(&[key]);
        assert_eq!(desk.answer(), Some(json!({"decision": decision})));
    }
}

#[test]
fn a_key_typed_ahead_answers_nothing_and_is_not_lost() {
    let mut desk = Desk::working(60);
    desk.ask(APPROVAL, approval("true"));
    for key in ["t", "r", "y", "\r", " ", "a", "n", "y"] {
        desk.wait(400);
        desk.keys(&[key]);
    }
    desk.wait(1000);
    desk.keys(&["\r", "\x1b[200~y\x1b[201~"]);
    assert_eq!(desk.answer(), None);
    desk.tell("serverRequest/resolved", json!({"requestId": "asked"}));
    assert!(desk.seen().contains("▌ try anyy"), "{}", desk.seen());
}

#[test]
fn the_second_of_two_approvals_is_guarded_too() {
    let mut desk = Desk::working(60);
    desk.ask(APPROVAL, approval("one"));
    desk.ask(APPROVAL, approval("two"));
    desk.wait(1000);
    desk.keys(&["yy", "y"]);
    assert!(desk.answer().is_some() && desk.seen().contains("$ two"));
}

#[test]
fn questions_take_a_choice_or_a_secret() {
    let mut desk = Desk::working(60);
    let options = json!([{"label": "SQLite", "description": "One file"}, {"label": "Postgres", "description": "A server, which has to be set up and kept running by someone"}]);
    let questions = json!([
        {"id": "db", "question": "Which database?", "options": options, "isOther": true},
        {"id": "key", "question": "Its password?", "isSecret": true},
    ]);
    desk.ask("item/tool/requestUserInput", json!({"itemId": "q", "isBlocking": true, "questions": questions}));
    desk.wait(1000);
    desk.keys(&[DOWN, DOWN]);
    assert_snapshot!(desk.seen());
    desk.keys(&["\r", "hunter2", "\r"]);
    assert_eq!(
        desk.answer().unwrap()["answers"],
        json!({"db": {"answers": ["Postgres"]}, "key": {"answers": ["hunter2"]}})
    );
    assert!(!desk.codes.contains("hunter2"));
}

#[test]
fn a_form_is_filled_in_with_values_of_the_right_type() {
    let mut desk = Desk::working(60);
    let fields = json!({
        "count": {"type": "integer", "description": "How many replicas"}, "note": {"type": "string"},
        "zone": {"type": "string", "enum": ["eu", "us"], "default": "us"}, "sure": {"type": "boolean"},
    });
    let schema = json!({"properties": fields, "required": ["count", "zone", "sure"]});
    desk.ask(
        "mcpServer/elicitation/request",
        json!({"serverName": "ops", "message": "Deploy?", "mode": "form", "requestedSchema": schema}),
    );
    desk.wait(1000);
    assert_snapshot!("form", desk.seen());
    desk.keys(&["y", "many\r"]);
    assert_snapshot!("form_field", desk.seen());
    desk.keys(&["3\r", "\r", "\r", "\r"]);
    assert_eq!(desk.answer().unwrap()["content"], json!({"count": 3, "zone": "us", "sure": true}));
}

#[test]
fn trust_is_asked_before_a_thread_opens() {
    let mut desk =
        Desk::launch(Launch { trust: Some(Box::new(|| Err("cannot write".into()))), ..Launch::default() }, 60);
    desk.wait(1000);
    assert_snapshot!(desk.seen());
    assert!(desk.request("thread/start").is_none());
    desk.keys(&["y"]);
    assert!(desk.seen().contains("cannot write") && desk.request("thread/start").is_some());
}

#[test]
fn the_picker_filters_saved_threads() {
    let mut desk = Desk::launch(Launch { opening: Opening::Resume(None), ..Launch::default() }, 60);
    let mut elsewhere = thread("b", "Port the parser to Rust, and keep every one of its error messages", json!([]));
    elsewhere["cwd"] = "/home/ada/other".into();
    let threads = [elsewhere, thread("c", "Write docs", json!([])), thread(THREAD, "Fix the parser", json!([]))];
    desk.reply("thread/list", json!({"data": threads}));
    desk.keys(&["PARS"]);
    assert_snapshot!(desk.seen());
    desk.keys(&["\r"]);
    assert_eq!(desk.request("thread/resume").unwrap().1["threadId"], THREAD);
}

#[test]
fn undo_shows_its_paths_and_asks_first() {
    let mut desk = Desk::open(60);
    desk.keys(&["/undo\r"]);
    let files =
        json!([{"path": "/home/ada/app/a.rs", "action": "changed"}, {"path": "/home/ada/app/b", "action": "removed"}]);
    let plan = json!({"turnId": "turn", "restored": false, "files": files, "gaps": {"reasons": [], "paths": []}});
    assert_eq!(desk.reply("thread/undo", plan.clone())["dryRun"], true);
    desk.wait(1000);
    assert_snapshot!(desk.seen());
    desk.keys(&["y"]);
    assert_eq!(desk.reply("thread/undo", plan)["dryRun"], false);
}

#[test]
fn menus() {
    let mut desk = Desk::open(70);
    desk.keys(&["/perm\r"]);
    assert_snapshot!("permissions", desk.seen());
    desk.keys(&[ESC, "/ps\r"]);
    let process =
        |id, command| json!({"processId": id, "itemId": id, "command": command, "cwd": "/", "hasEnded": false});
    desk.reply("thread/processes/list", json!({"data": [process("1", "npm start"), process("2", "tail -f log")]}));
    assert_snapshot!("processes", desk.seen());
    desk.keys(&["\r", DOWN, DOWN, "\r"]);
    assert_eq!(desk.request("thread/processes/stop").unwrap().1["processId"], "2");
    desk.keys(&["/review\r", DOWN]);
    assert_snapshot!("review", desk.seen());
    desk.keys(&["\r", "main\r"]);
    assert_eq!(desk.request("review/start").unwrap().1["target"], json!({"type": "baseBranch", "branch": "main"}));
}
