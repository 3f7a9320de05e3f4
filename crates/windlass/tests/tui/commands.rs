//! Slash commands and `!`.

use testkit::{patch, say, sh, until};

use crate::terminal::Terminal;
use crate::{assert_has, rig};

#[test]
fn a_change_is_shown_and_undone() {
    let rig = rig();
    rig.model.play([sh("echo by-command > made"), say("the-answer")]);
    let mut terminal = Terminal::start(&rig, &["go"]);
    terminal.ends_with("the-answer").keys("/diff\r").shows("1 + by-command").keys("/undo\r").shows("remove  made");
    assert!(rig.path("made").exists());
    terminal.answer("y").shows("Reverted 1 file");
    assert!(!rig.path("made").exists());
}

#[test]
fn the_model_and_the_permissions_change_for_this_thread_and_the_next() {
    let rig = rig();
    rig.model.play([say("the-answer"), patch(&["*** Add File: new", "+line"])]);
    let mut terminal = Terminal::open(&rig, &[]);
    let listed = terminal.keys("/model\r").shows("Which model?").seen();
    assert!(listed.contains("gpt-6") && !listed.contains("claude"), "{listed}");
    terminal.keys("\r").shows("How hard").keys("\x1b[A\r").shows("gpt-5.5 (high) · ");
    terminal.keys("/model other\r").shows("other (high) · ").keys("/permissions\r\x1b[A\r").shows("· read-only");
    terminal.keys("go\r").ends_with("the-answer").keys("/new\ragain\r").shows("Make these changes?");
    for request in rig.requests() {
        assert_eq!([&request.body()["model"], &request.body()["reasoning"]["effort"]], ["other", "high"]);
    }
    assert!(!rig.model.latest().text().contains("the-answer"));
}

#[test]
fn background_processes_are_listed_and_stopped() {
    let rig = rig();
    let server = || sh(rig.sleep()).arg("yield_time_ms", 1);
    rig.model.play([server(), say("one"), server(), say("two")]);
    let mut terminal = Terminal::start(&rig, &["go"]);
    terminal.ends_with("still running").shows("1 running");
    until("it runs", || !rig.sleepers().is_empty());
    terminal.keys("/ps\r").shows("Stop a process?").keys("\x1b[B\r").shows("• Stopped.");
    assert!(rig.sleepers().is_empty());
    terminal.keys("again\r").ends_with("two");
    until("it runs", || !rig.sleepers().is_empty());
    terminal.keys("/new\r");
    until("it ends with its thread", || rig.sleepers().is_empty());
}

#[test]
fn the_users_own_command_is_unconfined_and_the_model_sees_it() {
    let rig = rig();
    rig.model.play([say("the-answer"), say("the-summary"), say("in-the-fork")]);
    let mut terminal = Terminal::open(&rig, &[]);
    terminal.keys("!touch ~/mine; seq 40 49\r").ends_with("│ 49").keys("\x0f").shows("41\n42").keys("q");
    assert!(rig.home.join("mine").exists());
    terminal.keys("go\r").ends_with("the-answer").keys("/copy\r/compact\r").ends_with("was summarised");
    assert_has(rig.model.request(0).text(), "48");
    assert_has(&terminal.codes, "\x1b]52;c;dGhlLWFuc3dlcg==");
    terminal.keys("/fork\rmore\r").shows("in-the-fork").keys("/mcp\r").shows("There is no MCP server");
    assert_has(rig.model.latest().text(), "the-summary");
}

#[test]
fn a_review_gives_its_report() {
    let rig = rig();
    rig.write("new.rs", "fn main() {}\n");
    rig.model.play([say(
        r#"{"findings": [], "overall_correctness": "patch is correct", "overall_explanation": "all-is-well"}"#,
    )]);
    let seen = Terminal::open(&rig, &[]).keys("/review\r\r").ends_with("all-is-well").seen();
    assert!(seen.matches("all-is-well").count() == 1 && !seen.contains("findings\""), "{seen}");
}
