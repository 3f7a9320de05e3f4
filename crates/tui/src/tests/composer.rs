use insta::assert_snapshot;

use super::*;
use crate::Opening;

fn paste(text: &str) -> String {
    format!("\x1b[200~{text}\x1b[201~")
}

#[track_caller]
fn sent(desk: &mut Desk) -> Value {
    desk.reply("turn/start", json!({"turn": turn("inProgress")}))["input"].take()
}

#[test]
fn keys_edit_as_in_readline() {
    for (keys, text) in [
        (&["one two\x17three"][..], "one three"),
        (&["world\x01hello \x05!"], "hello world!"),
        (&["a b\x1bb\x0b\x01\x19"], "ba "),
        (&["ab\x15c\x1f"], "ab"),
        (&["a👩‍👩‍👧e\u{301}\x7f\x7f"], "a"),
        (&["one\ntwo", UP, "!"], "one!\ntwo"),
        (&["one\\\rtwo\x1b\rthree\x1b[13;2u4"], "one\ntwo\nthree\n4"),
        (&["first\x03second\x03unsent", UP, UP, DOWN], "second"),
        (&["first\x03unsent", UP, DOWN], "unsent"),
        (&["fig one\x03other\x03fig two\x03\x12fig\x12\r"], "fig one"),
        (&["old\x03kept\x12ol", ESC], "kept"),
        (&["/etc/hosts is wrong"], "/etc/hosts is wrong"),
    ] {
        let mut desk = Desk::open(60);
        desk.keys(keys);
        desk.keys(&["\r"]);
        assert_eq!(sent(&mut desk)[0]["text"], text, "{keys:?}");
    }
}

#[test]
fn it_takes_keys_before_the_thread_has_opened() {
    let mut desk = Desk::launch(Launch { prompt: Some("first".into()), ..Launch::default() }, 60);
    desk.keys(&["second\rthi"]);
    assert_snapshot!(desk.seen());
    desk.reply("thread/start", opened(thread(THREAD, "", json!([]))));
    assert_eq!([&sent(&mut desk)[0]["text"], &sent(&mut desk)[0]["text"]], ["first", "second"]);
}

#[test]
fn a_prompt_from_the_command_line_is_never_a_command() {
    for prompt in ["![shot](a.png) $(true)", "/quit"] {
        let mut desk = Desk::launch(Launch { prompt: Some(prompt.into()), ..Launch::default() }, 60);
        desk.reply("thread/start", opened(thread(THREAD, "", json!([]))));
        assert_eq!(sent(&mut desk)[0]["text"], format!(" {prompt}"));
    }
}

#[test]
fn attachments_are_placeholders_that_come_back_on_resume() {
    let mut desk = Desk::launch(Launch { images: vec!["/shot.png".into()], ..Launch::default() }, 60);
    desk.reply("thread/start", opened(thread(THREAD, "", json!([]))));
    let long = "größe\n".repeat(20);
    desk.keys(&[&paste("x\r".repeat(30).as_str()), "\x7f", &paste(&long), " why?\r"]);
    let input = sent(&mut desk);
    assert_eq!(input[0]["text"], format!("[Image 1] {long} why?"));
    assert_eq!(
        input[0]["text_elements"][1],
        json!({"byteRange": {"start": 10, "end": 170}, "placeholder": "[Pasted 20 lines]"})
    );
    assert_eq!(input[1]["path"], "/shot.png");

    let opening = Opening::Resume(Some(client::Which::Called(THREAD.into())));
    let (mut desk, mut past) = (Desk::launch(Launch { opening, ..Launch::default() }, 60), turn("completed"));
    past["items"] = json!([{"id": "u", "type": "userMessage", "content": input}]);
    desk.reply("thread/resume", opened(thread(THREAD, "why?", json!([past]))));
    desk.keys(&[UP]);
    assert_snapshot!(desk.seen());
    desk.keys(&["\r"]);
    assert_eq!(sent(&mut desk), input);
}

#[test]
fn words_are_completed() {
    let mut desk = Desk::open(60);
    desk.keys(&["/"]);
    assert_snapshot!("commands", desk.seen());
    desk.keys(&["\x03read @lib"]);
    desk.reply("thread/files/list", json!({"data": ["docs/all in bulk.md", "lib/main.rs", "src/lib.rs", "README"]}));
    assert_snapshot!("files", desk.seen());
    desk.keys(&["\rwith $dep"]);
    let skill = json!({"name": "deploy", "description": "Ship it", "path": "/deploy/SKILL.md"});
    desk.reply("thread/extensions/list", json!({"skills": [skill], "plugins": []}));
    desk.keys(&["\t\r"]);
    let input = sent(&mut desk);
    assert_eq!(input[0]["text"], "read src/lib.rs with $deploy ");
    assert_eq!(input[1], json!({"type": "skill", "name": "deploy", "path": "/deploy/SKILL.md"}));
}

#[test]
fn a_prompt_that_the_model_never_got_comes_back() {
    let mut desk = Desk::working(60);
    desk.keys(&["refused\r"]);
    desk.refuse("turn/start", "no");
    desk.keys(&[" once\r"]);
    sent(&mut desk);
    desk.keys(&["newer", ESC]);
    desk.tell("turn/completed", json!({"turn": turn("interrupted")}));
    assert!(desk.seen().contains("▌ refused once\n▌ newer"), "{}", desk.seen());
}

#[test]
fn ctrl_c_clears_then_interrupts_then_leaves() {
    let mut desk = Desk::working(60);
    let is_leaving = |desk: &Desk| desk.app.effects.iter().any(|effect| matches!(effect, Effect::Leave));
    desk.keys(&["draft", "\x03"]);
    assert!(!desk.seen().contains("draft") && desk.request("turn/interrupt").is_none());
    desk.keys(&["\x03"]);
    assert!(desk.request("turn/interrupt").is_some() && !is_leaving(&desk));
    desk.keys(&["\x03"]);
    assert!(is_leaving(&desk));
}

#[test]
fn escape_waits_for_a_turn_that_has_not_started_yet() {
    let mut desk = Desk::open(60);
    desk.keys(&["go\r", ESC]);
    sent(&mut desk);
    desk.tell("turn/started", json!({"turn": turn("inProgress")}));
    assert!(desk.request("turn/interrupt").is_some());
}
