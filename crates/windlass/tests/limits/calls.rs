//! What the model may ask for. It is told of each refusal, and the turn goes on.

use std::os::unix::fs::symlink;

use testkit::{Reply, Wire, call, patch, sh, write_stdin};

use crate::*;

#[track_caller]
fn result(rig: &Rig, call: Reply) -> String {
    rig.configure("model_context_window = 1000000000");
    let run = rig.turn([call, say("done")]).exits(0);
    let result = rig.model.latest().last();
    assert_resumes(rig, &run.thread());
    result
}

#[test]
fn arguments_that_are_too_deep_or_too_many_are_refused_and_not_sent_back() {
    for wire in Wire::ALL {
        let rig = rig().wire(wire);
        let with = |json: String| {
            call("exec_command", format!(r#"{{"cmd":"echo ran","yield_time_ms":30000,"extra":{json}}}"#))
        };
        assert_has(&result(&rig, with(nested(DEEPEST - 1))), "ran");
        for (json, why) in [
            (nested(DEEPEST), TOO_DEEP),
            (nested(126), TOO_DEEP),
            (nested(100_000), TOO_DEEP),
            (zeros(MOST_VALUES), TOO_MANY),
        ] {
            assert_has(&result(&rig, with(json)), why);
            assert!(!rig.model.latest().text().contains("extra"));
        }
    }
}

#[test]
fn a_script_may_be_longer_than_the_kernel_allows_an_argument() {
    let script = format!("# {}\necho $((6*7))", "x".repeat(4 << 20));
    assert_has(&result(&rig(), sh(script).arg("yield_time_ms", 30_000)), "\n42");
}

#[test]
fn output_past_the_limit_on_a_files_size_costs_only_its_spool() {
    let rig = rig();
    rig.model.play([sh("seq 1000000; echo $((6*7))x").arg("yield_time_ms", 30_000), say("done")]);
    rig.shell(&format!("ulimit -f 4096; exec {:?} exec go", rig.binary)).exits(0);
    assert_has(&rig.model.latest().last(), "\n42x");
}

#[test]
fn a_command_that_leaves_4_mib_of_input_unread_is_ended() {
    let rig = rig();
    rig.configure("model_context_window = 1000000000");
    for size in [(4 << 20) + 1, 12 << 20] {
        let deaf = sh(rig.sleep()).arg("tty", true).arg("yield_time_ms", 250);
        rig.turn([deaf, write_stdin(&"x".repeat(size)).arg("yield_time_ms", 30_000), say("done")]).exits(0);
        assert_has(&rig.model.latest().last(), "4 MiB");
    }
}

#[test]
fn an_action_too_long_for_the_reviewer_is_declined() {
    let rig = rig();
    for size in [64 << 10, 512 << 10] {
        let script = format!("touch ~/made # {}", "x".repeat(size));
        rig.model.play([sh(script).arg("sandbox_permissions", "require_escalated"), say("done")]);
        rig.configure("model_context_window = 1000000000");
        rig.run(&["exec", "--approve-for-me", "go"]).exits(0);
        assert_has(&rig.model.latest().last(), "64 KiB");
        assert!(!rig.home.join("made").exists());
    }
}

#[test]
fn a_patch_over_16_mib_changes_nothing() {
    let rig = rig().wire(Wire::Chat);
    assert_has(&result(&rig, patch(&["*** Add File: big", &"+".repeat(16 << 20)])), "16 MiB");
    assert_has(&result(&rig, sh("yes + | apply_patch").arg("yield_time_ms", 30_000)), "16 MiB");
    assert!(!rig.path("big").exists());
}

#[test]
fn a_patch_of_too_many_files_changes_nothing() {
    let rig = rig();
    for count in [10_001, 200_000] {
        let body: String = (0..count).map(|n| format!("*** Add File: {n}\n+\n")).collect();
        assert_has(&result(&rig, patch(&[body.trim_end()])), "10,000 files");
    }
    assert!(!rig.path("0").exists());
}

#[test]
fn a_file_over_64_mib_is_not_read_for_a_patch_or_as_an_image() {
    let rig = rig();
    rig.write(".gitignore", "big");
    for size in [(64 << 20) + 1, 1 << 40] {
        fs::File::create(rig.path("big")).unwrap().set_len(size).unwrap();
        assert_has(&result(&rig, patch(&["*** Add File: new", "+x", "*** Update File: big", "+x"])), "64 MiB");
        assert_has(&result(&rig, call("view_image", r#"{"path":"big"}"#)), "64 MiB");
        assert!(!rig.path("new").exists() && rig.path("big").metadata().unwrap().len() == size);
    }
}

#[test]
fn a_patch_of_files_that_hold_over_128_mib_together_changes_nothing() {
    let rig = rig();
    rig.write(".gitignore", "big*");
    (0..200).for_each(|n| fs::File::create(rig.path(format!("big{n}"))).unwrap().set_len(16 << 20).unwrap());
    for count in [9, 200] {
        let body: String = (0..count).map(|n| format!("*** Delete File: big{n}\n")).collect();
        assert_has(&result(&rig, patch(&[body.trim_end()])), "128 MiB");
    }
    assert!(rig.path("big0").exists());
}

#[test]
fn a_patch_of_a_file_of_nothing_but_lines_is_refused() {
    let rig = rig();
    rig.write(".gitignore", "lines");
    for count in [2_000_001, 64 << 20] {
        rig.write("lines", "\n".repeat(count));
        assert_has(&result(&rig, patch(&["*** Update File: lines", "+x"])), "2,000,000 lines");
        assert_eq!(rig.path("lines").metadata().unwrap().len(), count as u64);
    }
}

#[test]
fn a_long_chunk_that_nearly_matches_everywhere_is_refused_in_time() {
    let rig = rig();
    rig.write("same", "a\n".repeat(100_000));
    let chunk = " a\n".repeat(50_000) + "-b";
    assert_has(&result(&rig, patch(&["*** Update File: same", &chunk])), "were not found");
}

#[test]
fn a_patch_does_not_follow_links_for_ever() {
    let rig = rig();
    symlink("loop", rig.path("loop")).unwrap();
    assert_has(&result(&rig, patch(&["*** Update File: loop", "+x"])), "cannot update loop");
}

#[test]
fn a_path_too_deep_to_exist_leaves_no_folder_behind() {
    let rig = rig();
    assert_has(&result(&rig, patch(&[&format!("*** Add File: {}f", "d/".repeat(100_000)), "+x"])), "too long");
    assert!(!rig.path("d").exists());
}
