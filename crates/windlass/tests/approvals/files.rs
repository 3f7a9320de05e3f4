use std::os::unix::fs::symlink;

use testkit::{Reply, json, patch, say, sh};

use crate::{FILE, asking, decide, rig, statuses};

fn add(path: &str) -> Reply {
    patch(&[&format!("*** Add File: {path}"), "+x"])
}

#[test]
fn an_acceptance_grants_the_refused_paths_to_that_patch_alone() {
    let rig = rig();
    let mut server = asking(&rig, json!({}), [add("../home/a"), add("../home/b"), sh("touch ~/a"), say("done")]);
    assert!(decide(&mut server, FILE, "accept")["reason"].as_str().unwrap().ends_with("/home/a."));
    decide(&mut server, FILE, "decline");
    assert_eq!(statuses(&mut server, "fileChange"), ["completed", "declined"]);
    assert_eq!(server.items("commandExecution")[0]["status"], "failed");
    assert!(rig.home.join("a").exists() && !rig.home.join("b").exists());
    assert_eq!(server.params("item/started")[1]["item"]["changes"][0]["diff"], "x\n");
}

#[test]
fn an_acceptance_for_the_thread_covers_later_patches_to_that_path() {
    let rig = rig();
    let edit = patch(&["*** Update File: f", "-x", "+y"]);
    let mut server = asking(&rig, json!({"sandbox": "read-only"}), [add("f"), edit, add("g"), say("done")]);
    decide(&mut server, FILE, "acceptForSession");
    assert!(decide(&mut server, FILE, "decline")["reason"].as_str().unwrap().ends_with("/g."));
    assert_eq!(statuses(&mut server, "fileChange"), ["completed", "completed", "declined"]);
    assert_eq!(rig.read("f"), "y\n");
}

#[test]
fn the_question_names_the_place_that_a_link_leads_to() {
    let rig = rig();
    let outside = rig.write(rig.home.join("profile"), "x\n");
    symlink(&outside, rig.path("notes")).unwrap();
    let replies = [patch(&["*** Update File: notes", "-x", "+y"]), say("done")];
    let mut server = asking(&rig, json!({"approvalPolicy": "untrusted"}), replies);
    assert!(decide(&mut server, FILE, "accept")["reason"].as_str().unwrap().ends_with("/notes."));
    assert!(decide(&mut server, FILE, "decline")["reason"].as_str().unwrap().ends_with("/home/profile."));
    assert_eq!((statuses(&mut server, "fileChange"), rig.read(outside)), (vec!["declined".into()], "x\n".into()));
}

#[test]
fn the_program_is_asked_about_as_the_tool_is() {
    let rig = rig();
    let script = "apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: f\n+x\n*** End Patch\nEOF";
    let mut server = asking(&rig, json!({"sandbox": "read-only"}), [sh(script), sh(script), say("done")]);
    decide(&mut server, FILE, "decline");
    decide(&mut server, FILE, "accept");
    assert_eq!(statuses(&mut server, "fileChange"), ["declined", "completed"]);
    assert_eq!(server.items("commandExecution").iter().map(|item| &item["exitCode"]).collect::<Vec<_>>(), [1, 0]);
}

#[test]
fn no_approval_opens_a_hidden_file() {
    let rig = rig();
    rig.write(rig.home.join(".ssh/config"), "x\n");
    let mut server = asking(&rig, json!({}), [add("../home/.ssh/authorized_keys"), say("done")]);
    assert_eq!(statuses(&mut server, "fileChange"), ["failed"]);
    assert!(server.params(FILE).is_empty() && !rig.home.join(".ssh/authorized_keys").exists());
}

#[test]
fn an_interrupt_withdraws_the_question() {
    let rig = rig();
    let mut server = asking(&rig, json!({"sandbox": "read-only"}), [add("f"), say("done")]);
    let asked = server.expect(FILE);
    server.request(
        "turn/interrupt",
        json!({"threadId": asked["params"]["threadId"], "turnId": asked["params"]["turnId"]}),
    );
    assert_eq!(statuses(&mut server, "fileChange"), ["declined"]);
    assert_eq!(server.params("serverRequest/resolved")[0]["requestId"], asked["id"]);
}
