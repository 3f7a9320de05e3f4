//! Each flag works, is harmless, or is refused by name. Bad input is turned away before any request.

use std::fs;

use testkit::{KEY_VARIABLE, Model, Reply, json, say, sh, until};

use crate::{assert_has, assert_turned_away, failure, rig};

fn escalated(command: &str) -> Reply {
    sh(command).arg("sandbox_permissions", "require_escalated").arg("justification", "it needs more")
}

#[test]
fn what_is_not_built_is_refused_by_name() {
    let rig = rig();
    for line in ["--cloud go", "--worktree", "--full-auto go", "-a never go"] {
        let args: Vec<_> = ["exec", "--json"].into_iter().chain(line.split(' ')).collect();
        let name = line.split([' ', '=']).next().unwrap();
        let run = rig.run(&args);
        assert_has(&run.err, &format!("`{name}`"));
        assert_turned_away(&rig, run, 2, "is not supported");
    }
    rig.run(&["exec", "--", "review"]).exits(0);
}

#[test]
fn wrong_usage_exits_2() {
    let rig = rig();
    for (line, reason) in [
        ("--jsno go", "--jsno"),
        ("--json --events go", "--events"),
        ("-s all go", "workspace-write"),
        ("--yolo --approve-for-me go", "--approve-for-me"),
        ("two words", "prompt in quotes"),
    ] {
        let args: Vec<_> = ["exec"].into_iter().chain(line.split(' ')).collect();
        assert_turned_away(&rig, rig.run(&args), 2, reason);
    }
}

#[test]
fn bad_input_is_named_before_any_request() {
    let rig = rig();
    for (flag, value, reason) in [
        ("-C", "nowhere", "nowhere"),
        ("-o", "nowhere/answer", "nowhere/answer"),
        ("-o", ".", "cannot write the answer"),
        ("-c", "model", "KEY=VALUE"),
        ("-c", "model_provider=nobody", "nobody"),
        ("-p", "absent", "absent"),
        ("--strict-config", "-cmodle=x", "modle"),
        ("--keep-processes", "--sandbox=workspace-write", "full access"),
    ] {
        assert_turned_away(&rig, rig.run(&["exec", "--json", flag, value, "go"]), 1, reason);
    }
    let rig = rig.without_env(KEY_VARIABLE);
    assert_turned_away(&rig, rig.run(&["exec", "--json", "go"]), 1, KEY_VARIABLE);
    rig.write(rig.state.join("config.toml"), "model = 'x'\n\nmodel_provider = \n");
    assert_turned_away(&rig, rig.run(&["exec", "--json", "go"]), 1, "config.toml:3");
}

#[test]
fn the_lines_of_the_typescript_sdk_and_of_harbor_run_without_warnings() {
    let rig = rig();
    for line in [
        "exec --experimental-json --config approval_policy=\"never\" --model gpt-5.5 --thread-source sdk \
         --sandbox workspace-write --cd . --add-dir . --skip-git-repo-check --config web_search=\"disabled\"",
        "exec --dangerously-bypass-approvals-and-sandbox --skip-git-repo-check --model gpt-5.5 --json \
         --enable unified_exec -- go",
    ] {
        let run = rig.run_with_stdin(&line.split(' ').collect::<Vec<_>>(), "go").exits(0);
        assert_eq!(run.kinds(), ["thread.started", "turn.started", "item.completed", "turn.completed"], "{run}");
    }
}

#[test]
fn overrides_add_up_around_the_subcommand_and_the_later_wins() {
    let rig = rig();
    rig.run(&["-c", "model_reasoning_effort=high", "-c", "model=gpt-5.1", "exec", "-c", "model=gpt-5.2", "go"])
        .exits(0);
    let request = rig.model.latest();
    assert_eq!(request.body()["model"], "gpt-5.2");
    assert_eq!(request.body()["reasoning"]["effort"], "high");
    rig.run(&["exec", "-m", "gpt-5.4", "-c", "model=gpt-5.2", "go"]).exits(0);
    assert_eq!(rig.model.latest().body()["model"], "gpt-5.4");
}

#[test]
fn outside_git_it_takes_a_flag() {
    let rig = rig();
    fs::remove_dir_all(rig.path(".git")).unwrap();
    assert_turned_away(&rig, rig.run(&["exec", "--json", "go"]), 1, "--skip-git-repo-check");
    rig.run(&["exec", "--skip-git-repo-check", "go"]).exits(0);
    rig.run(&["exec", "--yolo", "go"]).exits(0);
}

#[test]
fn it_is_read_only_until_the_project_is_trusted() {
    let rig = rig();
    for (args, is_written) in
        [(&["exec", "go"][..], false), (&["exec", "--trust", "go"], true), (&["exec", "go"], true)]
    {
        rig.model.play([sh("touch made"), say("done")]);
        rig.run(args).exits(0);
        assert_eq!(fs::remove_file(rig.path("made")).is_ok(), is_written, "{args:?}");
    }
}

#[test]
fn folders_and_variables_reach_the_command() {
    let rig = rig().env("PASSED_TOKEN", "let-through").env("OTHER_TOKEN", "held-back");
    rig.write("app/main.c", "");
    let extra = rig.write(rig.root.join("extra/old"), "").with_file_name("");
    let script = format!("ls > {0}/new; echo \"[$PASSED_TOKEN][$OTHER_TOKEN]\" >> {0}/new", extra.display());
    let args = ["-C", "app", "--add-dir", extra.to_str().unwrap(), "--pass-env", "PASSED_TOKEN", "go"];
    rig.turn_with(&args, [sh(script), say("done")]).exits(0);
    assert_eq!(rig.read(extra.join("new")), "main.c\n[let-through][]\n");
}

#[test]
fn an_ephemeral_thread_leaves_no_journal() {
    let rig = rig();
    let search = format!("grep -rl private-answer '{}'", rig.home.display());
    rig.turn_with(&["--ephemeral", "go"], [say("private-answer")]).exits(0);
    rig.shell(&search).exits(1);
    rig.turn([say("private-answer")]).exits(0);
    rig.shell(&search).exits(0);
}

#[test]
fn git_commits_only_with_its_flag() {
    let rig = rig();
    rig.write("file", "");
    let script = || [escalated("git add file"), escalated("git commit -m first"), say("done")];
    assert_has(&rig.turn(script()).exits(0).err, "--allow-git");
    assert_eq!(rig.git(&["status", "--short"]), "?? file\n");
    let run = rig.turn_with(&["--allow-git", "go"], script()).exits(0);
    assert_eq!(rig.git(&["status", "--short"]), "", "{run}");
}

#[test]
fn a_request_for_approval_is_declined_in_sight() {
    let rig = rig();
    let run = rig.turn([escalated("touch ../outside"), say("done")]).exits(0);
    assert_eq!(run.item("command_execution")["status"], "declined");
    assert!(run.err.lines().last().unwrap().starts_with("1 action was refused. To allow it: "), "{run}");
    assert!(!rig.root.join("outside").exists());
}

#[test]
fn a_model_may_approve_in_place_of_a_person() {
    let rig = rig();
    for (outcome, is_written) in [("deny", false), ("allow", true)] {
        let verdict = say(json!({"outcome": outcome, "rationale": "so be it"}).to_string());
        rig.model.play([escalated("touch ../outside"), verdict, say("done")]);
        let run = rig.run(&["exec", "--approve-for-me", "go"]).exits(0);
        assert_has(&run.err, "sandbox: workspace-write");
        assert_eq!((run.out.as_str(), rig.root.join("outside").exists()), ("done\n", is_written), "{run}");
    }
}

#[test]
fn a_host_is_reached_only_with_its_flag() {
    let (rig, site) = (rig(), Model::http());
    site.offer(&["served-by-the-site"]);
    let host = site.url.split('/').nth(2).unwrap();
    for (args, is_reached) in [(&["go"][..], false), (&["--allow-host", host, "go"], true)] {
        let run = rig.turn_with(args, [sh(format!("curl -sS --noproxy '' {}/models", site.url)), say("done")]).exits(0);
        assert_eq!(rig.results()[0].contains("served-by-the-site"), is_reached, "{run}");
    }
}

#[test]
fn a_refusal_fails_the_run_on_request() {
    let rig = rig();
    let args = ["--fail-on-denial", "-s", "read-only", "-o", "answer", "go"];
    let run = rig.turn_with(&args, [sh("touch a"), sh("touch b"), say("done")]).exits(1);
    assert_has(&failure(&run), "--fail-on-denial");
    assert_eq!(run.err.lines().last(), Some("2 actions were refused. To allow them: --sandbox workspace-write"));
    assert_eq!(rig.read("answer"), "");
    rig.turn_with(&args, [sh("echo Permission denied; exit 1"), say("done")]).exits(0);
}

#[test]
fn background_commands_stay_only_on_request() {
    for stays in [false, true] {
        let rig = rig();
        let script = [sh(rig.sleep()).arg("yield_time_ms", 250), say("done")];
        let args = if stays { &["--yolo", "--keep-processes", "go"][..] } else { &["--yolo", "go"] };
        let run = rig.turn_with(args, script).exits(0);
        assert_eq!(run.items("command_execution").len(), 1, "{run}");
        until("the command is as it should be", || rig.sleepers().len() == usize::from(stays));
    }
}

#[test]
fn each_subcommand_has_a_help_of_its_own() {
    let rig = rig();
    let overview = rig.run(&["--help"]).exits(0).out;
    let rows = overview.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let rows: Vec<_> = rows.filter_map(|row| row.trim().split_once(' ')).filter(|(name, _)| *name != "help").collect();
    assert!(rows.len() > 10, "{overview}");
    for (name, about) in rows {
        let help = rig.run(&[name, "--help"]).exits(0).out;
        assert!(help.starts_with(about.trim()) && help.contains(&format!("Usage: windlass {name}")), "{help}");
    }
    let help = rig.run(&["review", "--help"]).out;
    assert!(help.contains("[INSTRUCTIONS]") && !help.contains("--yolo"), "{help}");
}
