//! Prompts, answers and approvals.

use testkit::{Gate, call, patch, say, sh, stream, until};

use crate::terminal::Terminal;
use crate::{assert_has, rig, unknown_folder};

#[test]
fn a_prompt_on_the_command_line_is_answered_and_the_thread_goes_on_later() {
    let rig = rig();
    rig.model.play([sh("echo $((6*7))x"), stream(["a **bo", "ld** answer"])]);
    let mut terminal = Terminal::start(&rig, &["größe 你好"]);
    terminal.shows("│ 42x").ends_with("• a bold answer").keys("\x1b[A").shows("▌ größe 你好").keys("\x15\x04");
    let left = terminal.exits(0);
    assert!(!left.contains('▌'), "{left}");
    assert_has(rig.model.latest().text(), "größe 你好");

    let id = left.split("windlass resume ").nth(1).unwrap().trim();
    Terminal::open(&rig, &["resume", id]).shows("› größe 你好").shows("│ 42x").shows("• a bold answer").shows("% left");
}

#[test]
fn a_thread_that_was_never_used_is_not_kept() {
    let rig = rig();
    let mut terminal = Terminal::open(&rig, &[]);
    terminal.keys("/new\r").shows("A new thread").keys("/quit\r");
    assert!(!terminal.exits(0).contains("resume"));
    assert_eq!(rig.run(&["threads", "list"]).out, "");
}

#[test]
fn a_thread_of_exec_is_picked_or_is_the_last() {
    let rig = rig();
    rig.turn([say("the-old-answer")]).exits(0);
    Terminal::start(&rig, &["resume"]).shows("Resume which thread?").keys("\r").shows("the-old-answer");
    rig.model.play([say("the-new-answer")]);
    Terminal::start(&rig, &["fork", "--last", "more"]).shows("the-new-answer");
    assert_has(rig.model.latest().text(), "the-old-answer");
    assert_has(&Terminal::start(&rig, &["resume", "nothing"]).exits(1), "thread not found: nothing");
}

#[test]
fn typing_steers_and_escape_interrupts() {
    let (rig, gate) = (rig(), Gate::default());
    rig.model.play([say("first").after(&gate), sh(rig.sleep()).arg("yield_time_ms", 30_000), say("the-answer")]);
    let mut terminal = Terminal::start(&rig, &["go"]);
    until("the model is asked", || !rig.requests().is_empty());
    terminal.keys("the-steering\r").shows("› the-steering");
    gate.open();
    until("the command runs", || !rig.sleepers().is_empty());
    assert_has(rig.model.latest().text(), "the-steering");
    terminal.keys("\x1b").ends_with("Interrupted.").keys("again\r").shows("the-answer");
    assert!(rig.sleepers().is_empty());
}

#[test]
fn approvals_decide_what_happens() {
    let rig = rig();
    let asking = |name| {
        sh(format!("touch ~/{name}")).arg("sandbox_permissions", "require_escalated").arg("justification", "why")
    };
    rig.model.play([asking("yes"), asking("no"), patch(&["*** Add File: new", "+the-line"]), say("the-answer")]);
    let mut terminal = Terminal::start(&rig, &["-s", "read-only", "go"]);
    terminal.shows("  $ touch ~/yes").answer("y").shows("  $ touch ~/no").answer("n");
    terminal.shows("Make these changes?").shows("+ the-line").answer("y").shows("the-answer");
    assert!(rig.home.join("yes").exists() && !rig.home.join("no").exists() && rig.path("new").exists());
}

#[test]
fn trust_is_asked_for_until_it_is_given() {
    let rig = unknown_folder();
    Terminal::start(&rig, &[]).shows("Do you trust").answer("n").shows("read-only");
    Terminal::start(&rig, &[]).shows("Do you trust").answer("y").shows("workspace-write");
    Terminal::open(&rig, &[]).shows("workspace-write");
}

#[test]
fn files_and_skills_are_found() {
    let rig = rig();
    rig.write(".gitignore", "built\n");
    rig.write("built/needle.o", "");
    rig.write("src/a needle.rs", "");
    rig.write(".agents/skills/deploy/SKILL.md", "---\nname: deploy\ndescription: Ship it\n---\nthe-skill-text\n");
    rig.model.play([say("the-answer")]);
    let mut terminal = Terminal::open(&rig, &[]);
    assert!(!terminal.keys("see @needle").shows("› src/a needle.rs").seen().contains("built/"));
    terminal.keys("\t$dep").shows("Ship it").keys("\t\r").shows("the-answer");
    assert_has(rig.model.latest().text(), "see 'src/a needle.rs' $deploy");
    assert_has(rig.model.latest().text(), "the-skill-text");
}

#[test]
fn a_prompt_whose_image_is_bad_comes_back() {
    let rig = rig();
    let dropped = format!("\x1b[200~'{}'\x1b[201~", rig.write("a shot.png", "no image").display());
    Terminal::open(&rig, &[]).keys(&dropped).keys("look\r").shows("cannot attach").shows("▌ [Image 1] look");
}

#[test]
fn an_mcp_tool_is_approved_and_its_form_filled_in() {
    let (rig, server) = (rig(), concat!(env!("CARGO_MANIFEST_DIR"), "/tests/mcp/server.py"));
    let table = format!("command = 'python3'\nargs = [{server:?}]\nenv.LOG = {:?}", rig.root.join("log"));
    rig.configure(&format!("[mcp_servers.demo]\n{table}\ndefault_tools_approval_mode = 'prompt'"));
    rig.model.play([call("mcp__demo__ask", r#"{"repeat": true}"#), say("the-answer")]);
    let mut terminal = Terminal::start(&rig, &["go"]);
    terminal.shows("Use this tool of demo?").shows(r#""repeat": true"#).answer("a").shows("Which word?").answer("y");
    terminal.keys("the-word\r").ends_with("the-answer").shows("• demo.ask").keys("/mcp\r").shows("echo, ");
    assert_has(&rig.results()[0], "the-word");
}

#[test]
fn a_remote_workspace_needs_no_trust_here_and_lists_its_files() {
    let rig = unknown_folder();
    rig.write(rig.root.join("there/far.txt"), "");
    let link = format!("cd {}/there && exec {} executor", rig.root.display(), rig.binary.display());
    Terminal::open(&rig, &["--executor", &link]).keys("@fa").shows("› far.txt");
}
