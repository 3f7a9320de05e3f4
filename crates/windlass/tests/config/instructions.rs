use testkit::{Rig, Run, say};

use crate::{rig, told};

fn turn_in(rig: &Rig, folder: &str) -> Run {
    rig.model.play([say("done")]);
    rig.run(&["exec", "-C", folder, "<prompt>"]).exits(0)
}

#[test]
fn agents_md_comes_from_the_home_and_then_from_the_root_down() {
    let rig = rig();
    rig.configure("project_doc_fallback_filenames = ['CLAUDE.md']");
    rig.write(rig.home.join(".codex/AGENTS.md"), "<home>");
    for (path, text) in [
        ("../AGENTS.md", "<above>"),
        ("AGENTS.md", "<root>"),
        ("CLAUDE.md", "<outranked>"),
        ("a/AGENTS.md", "<overridden>"),
        ("a/AGENTS.override.md", "<override>"),
        ("a/b/AGENTS.md", " \n"),
        ("a/b/CLAUDE.md", "<fallback>"),
        ("a/b/c/AGENTS.md", "<below>"),
        ("d/AGENTS.md", "<beside>"),
    ] {
        rig.write(path, text);
    }
    // The sandbox's placeholder, which must not pass for the root.
    std::fs::create_dir(rig.path("a/.git")).unwrap();
    turn_in(&rig, "a/b");
    let marks = "home root override fallback prompt above outranked overridden below beside";
    assert_eq!(told(&rig, marks), "home root override fallback prompt");
}

#[test]
fn the_projects_files_share_one_limit_and_a_cut_is_said() {
    let rig = rig();
    rig.configure("project_doc_max_bytes = 13");
    rig.write(rig.state.join("AGENTS.md"), "Longer than the limit: <home>");
    rig.write("AGENTS.md", "<root>");
    // The limit falls inside the `é`.
    rig.write("a/AGENTS.md", "<kept>é<lost>");
    let run = turn_in(&rig, "a");
    assert_eq!(told(&rig, "home root kept lost"), "home root kept");
    assert!(run.err.contains("a/AGENTS.md is cut short") && run.err.contains("project_doc_max_bytes"), "{run}");

    rig.configure("project_doc_max_bytes = 0");
    turn_in(&rig, "a");
    assert_eq!(told(&rig, "home root kept lost"), "home");
}

#[test]
fn a_huge_agents_md_is_left_out_aloud() {
    let rig = rig();
    rig.write("AGENTS.md", "<root>".repeat(1 << 20));
    let run = turn_in(&rig, ".");
    assert!(run.err.contains("AGENTS.md is left out") && run.err.contains("4 MiB"), "{run}");
    assert_eq!(told(&rig, "root"), "");
}

#[test]
fn instructions_saved_as_utf_16_reach_the_model_as_text() {
    let rig = rig();
    let wide = |mark| format!("\u{feff}<{mark}>\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    rig.configure("model_instructions_file = 'system.md'\ndeveloper_instructions = '<developer>'");
    rig.write(rig.state.join("system.md"), wide("sÿstem"));
    rig.write(rig.state.join("AGENTS.md"), wide("höme"));
    rig.write("AGENTS.md", wide("röot"));
    turn_in(&rig, ".");
    assert_eq!(rig.model.latest().body()["instructions"].as_str().unwrap().lines().next(), Some("<sÿstem>"));
    assert_eq!(told(&rig, "höme röot"), "höme röot");
    assert_eq!(told(&rig, "developer"), "developer");
    assert!(!rig.model.latest().text().contains('\u{feff}'));
}
