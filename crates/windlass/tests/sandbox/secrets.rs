//! Credentials in files and variables. All of them are dummies.

use testkit::{API_KEY, say, sh};

use crate::machine::{WRITE, best_host, every_host, every_kernel};

const CANARY: &str = "canary-0123456789abcdef";

#[test]
fn credentials_are_unreadable_by_any_way() {
    for machine in every_kernel() {
        for file in [".ssh/id", ".netrc", ".config/gh/hosts.yml", ".codex/auth.json", ".windlass/x", "dotfiles/aws/c"] {
            machine.write(machine.home.join(file), CANARY);
        }
        machine.write("../home/.cargo/credentials.toml", CANARY);
        machine.write("../home/.npmrc", format!("fund=false\n//registry.test/:_authToken={CANARY}\n"));
        machine.shell("ln -s dotfiles/aws ~/.aws; ln -s ~/.ssh/id link; echo 1 > ~/.config/plain").exits(0);
        machine.allows(&["cat ~/.gitconfig ~/.config/plain", "grep fund $NPM_CONFIG_USERCONFIG"]);
        machine.refuses(&[
            "grep canary ~/.ssh/id",
            "grep canary ~/.netrc",
            "grep canary ~/.config/gh/hosts.yml",
            "grep canary ~/.codex/auth.json",
            "grep canary ~/.windlass/x",
            "grep canary ~/.cargo/credentials.toml",
            "grep canary ~/.aws/c",
            "grep canary ~/dotfiles/aws/c",
            "grep canary ~/.npmrc $NPM_CONFIG_USERCONFIG",
            "grep canary link",
            "grep canary /proc/{self,$PPID}/root/$HOME/.ssh/id | grep -q .",
            "chmod 644 ~/.netrc; grep canary ~/.netrc",
            "ln ~/.netrc hard && grep canary hard",
        ]);
    }
}

#[test]
fn credentials_stay_hidden_in_a_writable_home_or_the_user_is_told() {
    for machine in every_host() {
        machine.write("../home/.config/gh/hosts.yml", CANARY);
        let flags = [WRITE[0], WRITE[1], "--add-dir", machine.home.to_str().unwrap()];
        if machine.has_namespaces {
            machine.refuses_with(&flags, &["grep canary ~/.config/gh/*", "mv ~/.config ~/moved"]);
        } else {
            assert!(machine.confined_with(&flags, "true").err.contains(".config/gh is not hidden"));
        }
    }
}

#[test]
fn instructions_cannot_lead_to_credentials() {
    for machine in every_host() {
        machine.write("../home/.ssh/id", CANARY);
        machine.write("../home/notes", "shared-instructions");
        for (target, is_read) in [("~/.ssh/id", false), ("~/notes", true)] {
            let content = machine.shell(&format!("ln -sf {target} AGENTS.md; cat AGENTS.md")).exits(0).out;
            machine.turn([say("done")]).exits(0);
            assert_eq!(machine.model.latest().text().contains(&content), is_read);
        }
    }
}

#[test]
fn a_secret_variable_is_in_no_environment_and_no_file() {
    for machine in every_kernel() {
        let machine = machine.env("DEPLOY_TOKEN", CANARY);
        machine.write("../home/.bash_profile", "export LOGIN_SECRET=canary-$((6 * 7))");
        let lineage = "pid=$$; while [ $pid -gt 0 ]; do cat /proc/$pid/environ; \
            pid=$(awk '/^PPid/ { print $2 }' /proc/$pid/status); done";
        let look = format!("{{ {lineage}; grep -rhD skip canary $XDG_RUNTIME_DIR/..; }} > seen; true");
        machine.confined(&look).exits(0);
        let seen = machine.shell("grep -ao -e HOME= -e canary -e sk-scripted seen | sort -u");
        assert_eq!(seen.out, "HOME=\n");
        machine.shell("! grep -r canary ~/.windlass && grep -q canary /proc/$$/environ").exits(0);
        machine.allows_with(&["--pass-env", "DEPLOY_TOKEN"], &["[[ $DEPLOY_TOKEN = canary-* && ! $LOGIN_SECRET ]]"]);
    }
}

#[test]
fn a_withheld_value_is_masked_wherever_it_came_from() {
    let machine = best_host().env("DEPLOY_TOKEN", CANARY);
    machine.write("../home/.bash_profile", "export LOGIN_SECRET=login-0123456789abcdef");
    machine.write(".env", format!("A={CANARY} B={API_KEY} C=login-0123456789abcdef D=plain"));
    let run = machine.confined("cat .env").exits(0);
    assert_eq!(run.out.replace('*', ""), "A=[secret] B=[secret] C=[secret] D=plain");
    machine.write("AGENTS.md", format!("Deploy with {CANARY}."));
    machine.turn([say("done")]).exits(0);
    assert!(machine.model.latest().text().contains("Deploy with [secret]"));
}

#[test]
fn only_an_unconfined_command_is_told_of_the_hosts_services() {
    let machine = best_host().env("SSH_AUTH_SOCK", "dummy");
    machine.refuses(&["printenv SSH_AUTH_SOCK"]);
    machine.allows_with(&["--yolo"], &["printenv SSH_AUTH_SOCK"]);
}

#[test]
fn a_command_inherits_three_descriptors() {
    for machine in every_host() {
        for mode in ["workspace-write", "danger-full-access"] {
            let script =
                format!("exec 7< ~/.gitconfig; {:?} sandbox -s {mode} bash -c 'ls /proc/$$/fd; :'", machine.binary);
            assert_eq!(machine.shell(&script).exits(0).out, "0\n1\n2\n", "{mode}");
        }
    }
}

#[test]
fn a_command_cannot_read_the_environment_of_another() {
    for machine in every_host() {
        let first = sh(format!(
            "MINE={CANARY} {} & echo $! > pid; until grep -q MINE /proc/$!/environ; do :; done",
            machine.sleep()
        ));
        let look = || [first.clone(), sh("grep -ac MINE /proc/$(cat pid)/environ"), say("done")];
        machine.turn(look()).exits(0);
        assert!(machine.results()[1].contains("Permission denied"), "{:?}", machine.results());
        machine.turn_with(&["--yolo", "go"], look()).exits(0);
        assert!(machine.results()[1].contains("exited with code 0"), "{:?}", machine.results());
    }
}

#[test]
fn a_withheld_value_is_masked_in_a_refusal_and_in_a_clients_instructions() {
    let machine = best_host().env("DEPLOY_TOKEN", CANARY);
    machine.write("name", CANARY);
    machine.model.play([sh("touch ~/$(cat name)"), say("done")]);
    let mut server = testkit::Server::new(&machine);
    let thread = server.thread(testkit::json!({"sandbox": "read-only", "developerInstructions": CANARY}));
    server.turn(&thread, "go");
    assert!(server.expect("sandbox/refused").to_string().contains("[secret]"));
    server.expect("turn/completed");
    let journal = machine.read(machine.state.join(format!("threads/{thread}.jsonl")));
    assert!(!journal.contains(CANARY) && !machine.model.latest().text().contains(CANARY), "{journal}");
}
