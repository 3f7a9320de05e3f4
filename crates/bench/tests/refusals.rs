//! The benchmark gives no figure for work that was not done.

use testkit::Rig;

fn rig() -> Rig {
    Rig::new(env!("CARGO_BIN_EXE_windlass-bench"))
}

#[test]
fn an_agent_that_does_nothing_gets_no_figure() {
    let run = rig().run(&["--binary", "/bin/true", "--only", "commands", "--rounds", "1"]).exits(1);
    let has_no_namespace = run.err.contains("cannot make a network namespace");
    assert!((run.out.contains("short: commands failed") || has_no_namespace) && !run.out.contains(" ms"), "{run}");
}

#[test]
fn a_page_without_markers_is_refused_before_anything_is_measured() {
    let rig = rig();
    rig.write("page.md", "mine");
    let run = rig.run(&["--binary", "/bin/true", "--peer", "/bin/true", "--write", "page.md"]).exits(1);
    assert!(run.err.contains("needs the lines") && run.out.is_empty() && rig.read("page.md") == "mine", "{run}");
}
