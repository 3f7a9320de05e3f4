use testkit::{Rig, json, say, sh};

use crate::{COMMAND, asking, decide, escalated, rig, statuses};

fn with_rules(rules: &str) -> Rig {
    let rig = rig();
    rig.write(rig.state.join("rules/own.rules"), rules);
    rig
}

#[test]
fn forbidden_holds_with_full_access_and_nobody_is_asked() {
    let rig = with_rules("prefix_rule(pattern=['rm'], decision='forbidden', justification='Use trash.')");
    rig.write("f", "x");
    let replies = [sh("true && env rm f"), escalated("echo $(sh -c 'rm f')"), say("done")];
    let mut server = asking(&rig, json!({"sandbox": "danger-full-access"}), replies);
    assert_eq!(statuses(&mut server, "commandExecution"), ["declined", "declined"]);
    assert!(rig.path("f").exists() && rig.results()[0].contains("Use trash."));
}

#[test]
fn prompt_and_what_cannot_be_read_are_asked_about_and_stay_in_the_sandbox() {
    let rig = with_rules("prefix_rule(pattern=['touch'], decision='prompt')");
    let mut server = asking(&rig, json!({}), [sh("touch in ~/out"), sh("t=touch; $t hidden"), sh("ls"), say("done")]);
    decide(&mut server, COMMAND, "accept");
    decide(&mut server, COMMAND, "decline");
    assert_eq!(statuses(&mut server, "commandExecution"), ["failed", "declined", "completed"]);
    assert!(rig.path("in").exists() && !rig.home.join("out").exists());
}

#[test]
fn allow_leaves_the_sandbox_only_for_one_plain_command() {
    let rig = with_rules("prefix_rule(pattern=['touch'])");
    let replies = ["touch ../home/plain", "touch ../home/chained && true", "touch a > ../home/redirected"].map(sh);
    rig.turn(replies.into_iter().chain([say("done")])).exits(0);
    assert_eq!(["plain", "chained", "redirected"].map(|name| rig.home.join(name).exists()), [true, false, false]);
}

#[test]
fn a_projects_rule_skips_the_question_and_keeps_the_sandbox() {
    let rig = rig();
    rig.write(".windlass/rules/project.rules", "prefix_rule(pattern=['touch'])");
    rig.configure("approval_policy = 'untrusted'");
    let replies = || [sh("touch in ../home/out"), say("done")];
    assert_eq!(rig.turn(replies()).item("command_execution")["status"], "declined");
    rig.turn_with(&["--trust", "go"], replies()).exits(0);
    assert!(rig.path("in").exists() && !rig.home.join("out").exists());
}
