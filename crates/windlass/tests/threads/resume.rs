//! `exec resume` and `exec fork`: finding a thread, and what it keeps.

use testkit::*;

use crate::*;

#[test]
fn a_resumed_request_begins_with_the_last_one() {
    for wire in WIRES {
        let rig = rig().wire(wire);
        let thread = rig.turn([sh("echo $((6*7))x").reasoning("hm", "the-seal"), say("first-answer")]).thread();
        let before = rig.model.latest();
        rig.configure("model = 'another'");
        let run = resume(&rig, &thread, [say("again")]).exits(0);
        let after = rig.model.latest();
        assert_eq!((run.thread(), &run.events().pop().unwrap()["usage"]["input_tokens"]), (thread, &json!(100)));
        assert!(history(&after).starts_with(&history(&before)) && after.text().contains("first-answer"), "{wire:?}");
        for key in ["model", "tools", "instructions", "system"] {
            assert_eq!(after.body()[key], before.body()[key], "{key}");
        }
    }
}

/// Without the marks for the cache, which move to the end.
fn history(request: &Request) -> Vec<String> {
    let items = request.body().get("input").or(request.body().get("messages")).unwrap().as_array().unwrap();
    items.iter().map(|item| item.to_string().replace(r#","cache_control":{"type":"ephemeral"}"#, "")).collect()
}

#[test]
fn a_thread_moves_between_any_two_wires() {
    for (from, to) in WIRES.into_iter().flat_map(|from| WIRES.map(|to| (from, to))).filter(|(a, b)| a != b) {
        let rig = rig().wire(from);
        let work = sh("echo $((6*7))x").reasoning("hm", "the-seal").and(patch(&["*** Add File: a", "+b"]));
        let thread = rig.turn([work, say("first-answer")]).thread();
        let rig = rig.wire(to);
        resume(&rig, &thread, [say("again")]).exits(0);
        let request = rig.model.latest();
        assert!(request.well_formed() && !request.text().contains("the-seal"), "{from:?} to {to:?}");
        assert!(request.results().len() == 2 && request.results()[0].contains("42x"));
    }
}

#[test]
fn flags_count_on_both_sides_of_the_word() {
    let rig = rig();
    let thread = rig.turn([say("done")]).thread();
    let other = Model::http();
    let url = format!("model_providers.other.base_url={}", other.url);
    let args = ["exec", "--experimental-json", "--config", &url, "-m", "old", "resume", &thread];
    let run = rig.run_with_stdin(&[&args[..], &["-c", "model_provider=other", "-m", "new"]].concat(), "from-stdin");
    assert_eq!((run.exits(0).thread(), &other.latest().body()["model"]), (thread, &json!("new")));
    assert_has(other.latest().text(), "from-stdin");
}

#[test]
fn a_prompt_argument_leaves_stdin_unread() {
    let rig = rig();
    let thread = rig.turn([say("done")]).thread();
    rig.run_with_stdin(&["exec", "resume", &thread, "--", "-typed"], "piped-text").exits(0);
    assert!(rig.model.latest().text().contains("-typed") && !rig.model.latest().text().contains("piped-text"));
    assert_ne!(rig.run(&["exec", "--json", "--", "resume"]).exits(0).thread(), thread);
}

#[test]
fn a_thread_is_found_by_id_name_or_recency() {
    let rig = rig();
    let named = rig.turn_with(&["--name", "fix it", "go"], [say("done")]).thread();
    let newer = rig.turn([say("done")]).thread();
    let elsewhere = rig.turn_with(&["-C", rig.home.to_str().unwrap(), "--skip-git-repo-check", "go"], [say("done")]);
    let found = |words: &[&str]| rig.run(&[&["exec", "--json", "resume"], words, &["on"]].concat()).exits(0).thread();
    assert_eq!(found(&["--last", "--all"]), elsewhere.thread());
    assert_eq!(found(&["--last"]), newer);
    assert_eq!(found(&["fix it"]), named);
    assert_eq!(found(&["--last"]), named);
    assert_eq!(found(&[&newer.to_uppercase()]), newer);
}

#[test]
fn an_unknown_thread_or_wrong_usage_asks_nothing() {
    let rig = rig();
    for (line, code, reason) in [
        (format!("resume {ID} go"), 1, ID),
        (format!("fork {ID} go"), 1, ID),
        ("resume ../nothing go".into(), 1, "thread not found: ../nothing"),
        ("resume --last go".into(), 1, "no thread began in"),
        ("resume".into(), 2, "which thread?"),
        ("--last go".into(), 2, "need `resume`"),
        ("resume a two words".into(), 2, "in quotes"),
        (format!("--thread-id {ID} resume --last go"), 2, "--thread-id"),
        ("--thread-id 7 go".into(), 2, "--thread-id"),
        ("--worktree go".into(), 2, "git worktree add"),
    ] {
        let run = rig.run(&["exec", "--json"].into_iter().chain(line.split(' ')).collect::<Vec<_>>()).exits(code);
        assert_has(&run.err, reason);
        assert_eq!((run.out.as_str(), rig.requests().len()), ("", 0), "{line}");
    }
}

#[test]
fn a_thread_keeps_its_folder_and_sandbox_until_a_flag_changes_them() {
    let rig = rig();
    rig.configure("sandbox_mode = 'workspace-write'");
    let thread = rig.run(&["exec", "--json", "-s", "read-only", "go"]).thread();
    for (flags, is_written) in [(&[][..], false), (&["-s", "workspace-write"], true), (&[], true)] {
        rig.model.play([sh("touch made"), say("done")]);
        let mut command = rig.command(&[&["exec", "resume", &thread, "go"], flags].concat());
        rig.spawn(command.current_dir(&rig.home)).finish().exits(0);
        assert_eq!(std::fs::remove_file(rig.path("made")).is_ok(), is_written, "{flags:?}");
    }
}

#[test]
fn a_path_denied_since_is_denied_and_a_path_allowed_since_is_not() {
    for base in [":workspace", ":read-only"] {
        let rig = rig();
        let (private, outside) = (rig.write(rig.root.join("private/a"), "dummy-42"), rig.root.join("outside"));
        rig.write(outside.join("there"), "");
        let script = format!("cat {private:?}; touch {outside:?}/made; touch made");
        let thread = rig.turn([sh(&script), say("done")]).thread();
        assert_has(&rig.model.latest().last(), "dummy-42");
        std::fs::remove_file(rig.path("made")).unwrap();
        let private = private.parent().unwrap();
        rig.configure(&format!(
            "default_permissions = 'p'\n[permissions.p]\nextends = '{base}'\n\
             [permissions.p.filesystem]\n{private:?} = 'deny'\n{outside:?} = 'write'"
        ));
        resume(&rig, &thread, [sh(&script), say("done")]).exits(0);
        assert!(!rig.model.latest().last().contains("dummy-42"), "{base}");
        assert!(rig.path("made").exists() && !outside.join("made").exists(), "{base}");
    }
}

#[test]
fn a_fork_has_the_history_and_leaves_its_parent_alone() {
    let rig = rig();
    let parent = rig.turn([sh("echo $((6*7))x"), say("parent-answer")]).thread();
    let before = rig.read(journal(&rig, &parent));
    rig.model.play([say("fork-answer")]);
    let bare = rig.run(&["exec", "--json", "fork", &parent]).exits(0);
    assert_eq!((bare.kinds(), rig.requests().len()), (vec!["thread.started".to_owned()], 0));
    assert_ne!(bare.thread(), parent);
    resume(&rig, &bare.thread(), [say("fork-answer")]).exits(0);
    assert!(rig.model.latest().text().contains("parent-answer") && rig.results()[0].contains("42x"));
    rig.run_with_stdin(&["exec", "fork", &bare.thread()], "piped-text").exits(0);
    assert!(["parent-answer", "fork-answer", "piped-text"].iter().all(|it| rig.model.latest().text().contains(it)));
    assert_eq!(rig.read(journal(&rig, &parent)), before);
}

#[test]
fn an_ephemeral_run_saves_nothing_even_of_a_resumed_thread() {
    let rig = rig();
    let thread = rig.turn([say("first-answer")]).thread();
    rig.turn_with(&["--ephemeral", "go"], [say("private-answer")]).exits(0);
    rig.turn_with(&["--ephemeral", "resume", &thread, "go"], [say("private-answer")]).exits(0);
    assert_has(rig.model.latest().text(), "first-answer");
    rig.shell("grep -r private-answer ~").exits(1);
}

#[test]
fn a_thread_has_one_writer_and_holds_up_no_other() {
    let rig = rig();
    let thread = rig.turn([say("done")]).thread();
    let _busy = rig.begin_with(&["resume", &thread, "go"], [endless(&rig)]);
    until("the command runs", || !rig.sleepers().is_empty());
    assert_has(&resume(&rig, &thread, [say("done")]).exits(1).err, "already has an active writer");
    assert_has(&rig.run(&["threads", "rm", &thread]).exits(1).err, "already has an active writer");
    assert_has(&rig.run(&["threads", "show", &thread]).exits(0).out, "turn 2: running");
    rig.run(&["exec", "fork", &thread, "go"]).exits(0);
    assert!(rig.model.latest().well_formed());
}

#[test]
fn a_thread_whose_folder_has_gone_can_move_to_another() {
    let rig = rig();
    rig.shell("git commit -q --allow-empty -m start && git worktree add ../task").exits(0);
    let thread = rig.turn_with(&["-C", "../task", "go"], [say("first-answer")]).exits(0).thread();
    rig.git(&["worktree", "remove", "../task"]);
    let run = resume(&rig, &thread, [say("wrong")]).exits(1);
    assert!(run.err.contains("/task") && run.err.contains("-C") && rig.requests().is_empty(), "{run}");
    rig.turn_with(&["-C", ".", "resume", &thread, "go on"], [sh("touch made"), say("done")]).exits(0);
    assert!(rig.path("made").exists() && rig.model.latest().text().contains("first-answer"));
}
