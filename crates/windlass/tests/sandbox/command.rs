//! `windlass sandbox` itself, and the environment that it shares with the agent's commands.

use std::io::Read;

use testkit::{Signal, say, sh, until};

use crate::machine::{WRITE, best_host, every_host};

#[test]
fn arguments_stay_text_and_the_exit_code_is_the_commands() {
    let machine = best_host();
    let run = machine.run(&["sandbox", "printf", "%s|", "a b", "$HOME", "it's", "*", "", "--yolo", "x\ny"]).exits(0);
    assert_eq!(run.out, "a b|$HOME|it's|*||--yolo|x\ny|");
    assert_eq!(machine.confined("echo out; echo err >&2; exit 7").exits(7).out, "out\nerr\n");
    machine.confined("kill -TERM $$").exits(143);
    machine.run(&["sandbox", "no-such-program"]).exits(127);
    machine.run(&["sandbox"]).exits(2);
}

#[test]
fn a_flood_arrives_whole() {
    let machine = best_host();
    let (confined, bare) = (machine.confined("seq 4000000").exits(0), machine.shell("seq 4000000"));
    assert!(confined.out == bare.out, "{} bytes of {}", confined.out.len(), bare.out.len());
}

#[test]
fn a_reader_that_leaves_ends_the_command() {
    let machine = best_host();
    let mut agent = machine.start(&["sandbox", "bash", "-c", &format!("{} & yes", machine.sleep())]);
    agent.child.stdout.take().unwrap().read_exact(&mut [0; 2]).unwrap();
    agent.finish().exits(141);
    assert!(machine.sleepers().is_empty());
}

#[test]
fn nothing_is_left_in_the_workspace_even_after_a_kill() {
    for machine in every_host() {
        let listing = || machine.shell("ls -A").out;
        let before = listing();
        let agent = machine.start(&["sandbox", WRITE[0], WRITE[1], "bash", "-c", machine.sleep()]);
        until("the command runs", || !machine.sleepers().is_empty());
        agent.signal(Signal::KILL);
        until("the placeholders have gone", || listing() == before);
        machine.confined("true").exits(0);
        assert_eq!(listing(), before);
    }
}

#[test]
fn the_agents_home_can_be_removed_by_its_owner() {
    for machine in every_host() {
        machine.shell("mkdir -p ~/.cache/tool").exits(0);
        machine.confined("mkdir -p ${XDG_CACHE_HOME:-~/.cache}/tool/new").exits(0);
        machine.shell("ls ~/.windlass/caches/* && rm -rf ~/.windlass").exits(0);
    }
}

#[test]
fn a_placeholder_that_was_cut_short_is_removed_too() {
    let machine = best_host();
    machine.shell("mkdir -m 1755 .codex && printf '# windlass rem' > .codex/.gitignore").exits(0);
    machine.confined("true").exits(0);
    assert_eq!(machine.path(".codex").exists(), !machine.has_namespaces);
}

#[test]
fn git_cleans_and_stashes_around_the_placeholders() {
    for machine in every_host() {
        machine.shell("git commit -q --allow-empty -m first && touch untracked").exits(0);
        assert_eq!(machine.confined("git clean -fd && git status --short").exits(0).out, "Removing untracked\n");

        // Removing one from outside would lift its protection.
        let agent = machine.start(&["sandbox", WRITE[0], WRITE[1], "bash", "-c", machine.sleep()]);
        until("the command runs", || !machine.sleepers().is_empty());
        machine.shell("touch untracked && git stash -u && git clean -fd").exits(0);
        assert_eq!(machine.path(".windlass").exists(), machine.has_namespaces);
        agent.signal(Signal::TERM);
        until("the placeholders have gone", || machine.path(".").read_dir().unwrap().count() == 1);
    }
}

#[test]
fn the_login_profile_runs_once_and_its_noise_is_ignored() {
    let machine = best_host();
    machine.write("../home/.bash_profile", "echo noise; echo ran >> ~/logins; export FROM_LOGIN=$((6 * 7))");
    machine.turn([sh("echo $FROM_LOGIN"), sh("echo $FROM_LOGIN"), say("done")]).exits(0);
    assert!(machine.results().iter().all(|result| result.contains("\n42") && !result.contains("noise")));
    assert_eq!(machine.read("../home/logins"), "ran\n");
}

#[test]
fn threads_share_one_login_and_each_masks_its_secrets() {
    let machine = best_host();
    let profile = "echo ran >> ~/logins; sleep 0.2; export FROM_LOGIN=$((6 * 7))x LOGIN_SECRET=login-0123456789abcdef";
    machine.write("../home/.bash_profile", profile);
    machine.write("copy", "login-0123456789abcdef");
    let work = |request: &testkit::Request| match request.results().is_empty() {
        true => sh("echo $FROM_LOGIN$LOGIN_SECRET; cat copy").arg("yield_time_ms", 30_000),
        false => say("done"),
    };
    machine.model.play([testkit::then(work)]);
    let mut server = testkit::Server::new(&machine);
    for thread in [(); 4].map(|()| server.thread(testkit::json!({}))) {
        server.turn(&thread, "go");
    }
    (0..4).for_each(|_| _ = server.expect("turn/completed"));
    let outputs: Vec<_> = server.items("commandExecution").iter().map(|it| it["aggregatedOutput"].clone()).collect();
    assert_eq!(outputs, ["42x\n[secret]**************"; 4]);
    assert_eq!(machine.read("../home/logins"), "ran\n");
}

#[test]
fn a_login_profile_that_hangs_or_exits_is_survived() {
    let machine = best_host();
    for profile in [machine.sleep(), "exit 1"] {
        machine.write("../home/.bash_profile", profile);
        let run = machine.confined("echo $HOME").exits(0);
        assert!(run.out.contains("home") && run.err.contains("login shell"), "{run}");
        assert!(machine.sleepers().is_empty());
    }
}
