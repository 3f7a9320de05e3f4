//! Patches through the whole agent: they change what they name and no other byte, wholly or not at all.

#![allow(clippy::expect_used, clippy::unwrap_used, reason = "a panic here is how a test fails")]

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

use testkit::{Reply, Rig, Run, Wire, call, json, patch, say, sh};

const BINARY: &str = env!("CARGO_BIN_EXE_windlass");

fn rig() -> Rig {
    Rig::new(BINARY)
}

fn edit(more: &[&str]) -> Reply {
    patch(&[&["*** Update File: f", "@@", " one", "-two", "+2"], more].concat())
}

fn statuses(run: &Run) -> Vec<String> {
    run.items("file_change").iter().map(|item| item["status"].as_str().unwrap().into()).collect()
}

#[test]
fn every_kind_of_change_works_on_every_wire() {
    for wire in [Wire::Responses, Wire::Chat, Wire::Messages] {
        let rig = rig().wire(wire);
        rig.write("old", "one\n");
        rig.write("gone", "x\n");
        let lines = [
            "*** Add File: a b/ü",
            "+new",
            "*** Delete File: gone",
            "*** Update File: old",
            "*** Move to: d/moved",
            "-one",
            "+1",
        ];
        let run = rig.turn([patch(&lines), say("done")]).exits(0);
        assert_eq!((rig.read("a b/ü"), rig.read("d/moved")), ("new\n".into(), "1\n".into()));
        assert!(!rig.path("old").exists() && !rig.path("gone").exists());
        assert_eq!(rig.results()[0], "Success. Updated the following files:\nA a b/ü\nD gone\nM d/moved\n");
        assert_eq!(run.item("file_change")["changes"][1], json!({"path": rig.path("gone"), "kind": "delete"}));
    }
}

#[test]
fn bytes_that_it_does_not_name_stay() {
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let files = [
        (b"one\r\ntwo\r\nmixed\n".to_vec(), b"one\r\n2\r\nmixed\n".to_vec()),
        (b"\xef\xbb\xbfone\ntwo".to_vec(), b"\xef\xbb\xbfone\n2".to_vec()),
        (b"caf\xe9\n\tone \ntwo\n\n\n".to_vec(), b"caf\xe9\n\tone \n2\n\n\n".to_vec()),
        (utf16("\u{feff}one\r\ntwo\r\nü"), utf16("\u{feff}one\r\n2\r\nü")),
    ];
    let rig = rig();
    for (before, after) in files {
        let file = rig.write("f", before);
        rig.turn([edit(&[]), say("done")]).exits(0);
        assert_eq!(fs::read(file).unwrap(), after);
    }
}

#[test]
fn the_mode_and_links_of_both_kinds_stay_on_every_host() {
    for rig in Rig::on_every_host(BINARY) {
        let real = rig.write("real", "one\ntwo\n");
        fs::set_permissions(&real, Permissions::from_mode(0o751)).unwrap();
        symlink("real", rig.path("f")).unwrap();
        fs::hard_link(&real, rig.path("twin")).unwrap();
        rig.turn([edit(&[]), say("done")]).exits(0);
        assert!(rig.path("f").is_symlink() && real.metadata().unwrap().mode() & 0o777 == 0o751);
        assert_eq!((rig.read("real"), rig.read("twin")), ("one\n2\n".into(), "one\n2\n".into()));
    }
}

#[test]
fn a_patch_that_fails_anywhere_changes_nothing() {
    let rig = rig();
    rig.write("f", "one\ntwo\n");
    rig.write("g", "alpha\nbeta = 1\n");
    let faults: [&[&str]; 4] = [
        &["*** Update File: g", "-beta = 2", "+x"],
        &["*** Add File: new/a", "+x", "*** Add File: g/child", "+x"],
        &["*** Delete File: absent"],
        &["*** Rename File: g"],
    ];
    let run = rig.turn(faults.map(edit).into_iter().chain([say("done")])).exits(0);
    assert_eq!(statuses(&run), ["failed"; 4]);
    assert!(rig.results()[0].contains("beta = 1"), "the nearest line is shown: {}", rig.results()[0]);
    assert!(rig.read("f") == "one\ntwo\n" && !rig.path("new").exists());
}

#[test]
fn only_the_threads_own_files_are_overwritten() {
    let rig = rig();
    rig.write("users", "precious\n");
    let add = |path: &str| patch(&[&format!("*** Add File: {path}"), "+x"]);
    let rename = |from: &str, to: &str| patch(&[&format!("*** Update File: {from}"), &format!("*** Move to: {to}")]);
    let replies =
        [add("own"), add("own"), add("users"), rename("own", "users"), rename("users", "own"), add("own"), say("done")];
    let run = rig.turn(replies).exits(0);
    assert_eq!(statuses(&run), ["completed", "completed", "failed", "failed", "completed", "failed"]);
    assert_eq!(rig.read("own"), "precious\n");
    rig.turn([patch(&["*** Delete File: own", "*** Add File: own", "+x"]), say("done")]).exits(0);
    assert_eq!(rig.read("own"), "x\n");
}

#[test]
fn an_insertion_lands_at_its_anchor() {
    let rig = rig();
    rig.write("f", "[a]\nx\n[b]\ny\n");
    rig.turn([patch(&["*** Update File: f", "@@ [a]", "+new"]), say("done")]).exits(0);
    assert_eq!(rig.read("f"), "[a]\nnew\nx\n[b]\ny\n");
}

#[test]
fn the_program_makes_the_same_item_and_has_the_same_checks() {
    let rig = rig();
    rig.write("d/users", "precious\n");
    let add = |path: &str| {
        sh(format!("cd d && apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: {path}\n+x\n*** End Patch\nEOF"))
    };
    let run = rig.turn([add("new"), add("users"), add("../../home/out"), say("done")]).exits(0);
    assert_eq!(run.items("command_execution").iter().map(|item| &item["exit_code"]).collect::<Vec<_>>(), [0, 1, 1]);
    assert_eq!(statuses(&run), ["completed", "failed", "declined"]);
    assert!(rig.read("d/new") == "x\n" && rig.read("d/users") == "precious\n" && !rig.home.join("out").exists());
}

#[test]
fn bad_arguments_go_back_to_the_model() {
    let rig = rig().wire(Wire::Chat);
    rig.turn([call("apply_patch", r#"{"input": 5}"#), call("apply_patch", "{"), say("done")]).exits(0);
    assert!(
        rig.results().iter().all(|result| result.contains("arguments are wrong")) && rig.model.latest().well_formed()
    );
}
