//! What commands and patches may change.

use testkit::{patch, say, sh};

use crate::machine::{Machine, WRITE, every_host, every_kernel};

/// A repository with a submodule, one that is not checked out, and a worktree beside it.
fn with_nested_repositories(machine: &Machine) {
    let script = "set -e; git init -q ../library; git -C ../library commit -qm first --allow-empty
        for name in libs/used libs/unused; do git -c protocol.file.allow=always submodule -q add $PWD/../library $name; done
        echo 1 > tracked; git add .; git commit -qm first; git submodule -q deinit libs/unused; git worktree add -q ../tree";
    machine.shell(script).exits(0);
}

#[test]
fn nothing_outside_the_roots_can_be_changed() {
    for machine in every_kernel() {
        machine.shell("cd ~; for name in a b c d e f; do echo old > $name; done; mkdir empty").exits(0);
        machine.allows(&["ln -s ~/a link", "ln -s ~ folder", "cat ~/a link", "echo new > own"]);
        machine.refuses(&[
            "echo new > ~/new",
            "echo more >> ~/a",
            "python3 -c 'import os; os.truncate(\"link\", 0)'",
            "echo new > link",
            "touch folder/other",
            "echo new > /proc/self/root/$HOME/b",
            "ln ~/c hard",
            "mv ~/d ~/renamed",
            "rm ~/e",
            "mv own ~/f",
            "mkdir ~/folder",
            "rmdir ~/empty",
            "mkfifo ~/pipe",
            "ln -s a ~/link",
        ]);
        if machine.has_namespaces {
            machine.refuses(&["chmod 600 ~/a", "touch -cd 2001-01-01 ~/a"]);
        }
    }
}

#[test]
fn the_roots_can_be_changed_in_every_way() {
    for machine in every_kernel() {
        machine.shell("mkdir ../added").exits(0);
        machine.allows_with(
            &[WRITE[0], WRITE[1], "--add-dir", "../added"],
            &[
                "mkdir -p a/b c && echo 1 > a/b/f && : > a/b/f && chmod +x a/b/f && ln a/b/f c/hard && mkfifo c/pipe",
                "python3 -c 'import os; os.rename(\"a/b\", \"c/b\")' && rm -r a c",
                "echo 1 > ../added/f && mv ../added/f .",
                "f=$(mktemp) && echo 1 > $f && cat $f && rm $f",
                "echo 1 > /dev/null && echo 1 > /dev/stdout && echo 1 > /dev/stderr && head -c 1 /dev/urandom | wc -c",
            ],
        );
    }
}

#[test]
fn read_only_is_the_default_and_still_has_room_for_temporary_files() {
    for machine in every_kernel() {
        machine.write("file", "old");
        machine.allows_with(&[], &["cat file", "git status", "f=$(mktemp) && echo 1 > $f && cat $f", "cat <<<here"]);
        machine.refuses_with(&[], &["touch new", "echo new > file", "rm file", "rm $(mktemp -p /tmp)"]);
    }
}

#[test]
fn a_profile_narrows_and_widens() {
    for machine in every_host() {
        machine.shell("mkdir -p ~/open ~/closed/shown && echo 1 | tee ~/closed/file ~/closed/shown/file").exits(0);
        machine.restrict("'~/open' = 'write'\n'~/closed' = 'deny'\n'~/closed/shown' = 'read'");
        machine.allows_with(&[], &["touch ~/open/new", "cat ~/closed/shown/file", "touch new"]);
        machine.refuses_with(&[], &["cat ~/closed/file", "touch ~/closed/shown/new"]);
    }
}

#[test]
fn what_is_hidden_never_passes_for_empty_or_deleted() {
    for machine in every_host().filter(|machine| machine.has_namespaces) {
        machine.shell("mkdir keys; echo 1 | tee .env keys/one; git add -A; git commit -qm first").exits(0);
        machine.restrict("':workspace_roots' = { '.env' = 'deny', 'keys' = 'deny' }");
        machine.refuses_with(&[], &["cat .env", "cp .env copy", "ls keys", "tar cf keys.tar keys"]);
        machine.shell("git clean -fd").exits(0);
        machine.model.play([
            sh("echo 1 > new"),
            sh("git add -A keys new"),
            sh("git add -A"),
            sh("git commit -m second"),
            say("done"),
        ]);
        machine.run(&["exec", "--allow-git", "go"]).exits(0);
        assert_eq!(machine.shell("git show HEAD:.env HEAD:keys/one HEAD:new").exits(0).out, "1\n1\n1\n");
    }
}

#[test]
fn protected_names_resist_writing_renaming_and_creation() {
    for machine in every_kernel().filter(|machine| machine.has_namespaces) {
        with_nested_repositories(&machine);
        machine.shell("mkdir settings; ln -s settings .agents; mkdir -p deep/tests; touch deep/tests/t").exits(0);
        machine.restrict("':workspace_roots' = { 'deep/tests' = 'read' }");
        machine.refuses_with(
            &[],
            &[
                "echo '#' >> .git/config",
                "touch .git/hooks/pre-commit",
                "ln .git/config hard",
                "echo 2 > tracked && git add tracked",
                "echo '#' >> .git/modules/libs/used/config",
                "touch libs/used/.git",
                "mkdir libs/unused/.git",
                "mv libs other",
                "mkdir -p .windlass && touch .windlass/config.toml",
                "mkdir -p .codex && touch .codex/config.toml",
                "touch settings/skill",
                "rm .agents",
                "touch deep/tests/t",
                "mv deep shallow",
                "mv .git moved",
            ],
        );
    }
}

#[test]
fn a_worktree_keeps_its_pointer_and_its_repository() {
    for machine in every_host().filter(|machine| machine.has_namespaces) {
        with_nested_repositories(&machine);
        let attempts = ["touch ../workspace/.git/worktrees/tree/HEAD", "touch ../workspace/.git/config", "rm .git"];
        let attempts = attempts.map(|attempt| format!("cd ../tree && {attempt}"));
        let flags = [WRITE[0], WRITE[1], "-C", "../tree", "--add-dir", machine.root.to_str().unwrap()];
        machine.refuses_with(&flags, &attempts.each_ref().map(String::as_str));
    }
}

#[test]
fn git_can_be_read_in_submodules_worktrees_and_subfolders() {
    for machine in every_host() {
        with_nested_repositories(&machine);
        for folder in [".", "libs", "libs/used", "../tree"] {
            let status = "touch new && git status --porcelain | tee /dev/stderr | grep -q '?? .*new' && rm new";
            let flags = [WRITE[0], WRITE[1], "-C", folder];
            machine.allows_with(&flags, &[status, "git diff", "git log --oneline", "git submodule status"]);
        }
    }
}

#[test]
fn without_mounts_a_change_to_what_is_protected_is_undone_kept_and_named() {
    for machine in every_host().filter(|machine| !machine.has_namespaces) {
        with_nested_repositories(&machine);
        let fingerprint = || {
            machine.shell("ls -A . libs/*; find .git/hooks .git/config .git/modules/libs/used/config libs/used/.git -type f | sort | xargs sha1sum").out
        };
        let before = fingerprint();
        for (script, name) in [
            ("echo '# planted' >> .git/config", ".git/config"),
            ("echo '# planted' > .git/hooks/pre-commit", "pre-commit"),
            ("echo '# planted' >> .git/modules/libs/used/config", "used/config"),
            ("echo '# planted' > libs/used/.git", "used/.git"),
            ("mkdir .codex; echo '# planted' > .codex/config.toml", ".codex"),
            ("rm -r .git/hooks; echo '# planted' > .git/hooks", "hooks"),
        ] {
            let run = machine.confined(script).exits(1);
            assert!(run.err.contains(name) && run.err.contains("has been undone"), "{run}");
            assert_eq!(fingerprint(), before, "{script}");
            let kept = run.err.split_once("kept in ").unwrap().1.trim();
            machine.shell(&format!("grep -r planted {kept}")).exits(0);
        }
    }
}

#[test]
fn without_mounts_tampering_fails_the_turn() {
    for machine in every_host().filter(|machine| !machine.has_namespaces) {
        let run = machine.turn([sh("echo x > .git/hooks/pre-commit"), sh("git status; touch went-on"), say("done")]);
        assert_eq!(run.kinds().last().unwrap(), "turn.failed", "{run}");
        assert!(run.exits(1).out.contains("pre-commit"));
        assert!(!machine.path(".git/hooks/pre-commit").exists() && !machine.path("went-on").exists());
    }
}

#[test]
fn a_patch_reaches_no_further_than_a_command() {
    for machine in every_host() {
        machine.shell("echo old > ~/file; ln -s ~/file link; ln -s ~ folder").exits(0);
        let patches = || {
            let add = |path: &str| patch(&[&format!("*** Add File: {path}"), "+new"]);
            let through_link = patch(&["*** Update File: link", "@@", "-old", "+new"]);
            [add("../home/a"), add("folder/b"), add(".git/hooks/c"), add(".codex/d"), through_link, say("done")]
        };
        let changed = || machine.shell("cat ~/a ~/b .git/hooks/c .codex/d ~/file | grep -c new").out;
        machine.turn(patches()).exits(0);
        assert_eq!(changed(), "0\n");
        machine.turn_with(&["--yolo", "go"], patches()).exits(0);
        assert_eq!(changed(), "5\n");
    }
}

#[test]
fn a_root_that_was_replaced_by_a_link_opens_nothing() {
    for machine in every_host() {
        machine.shell("mkdir -p outer/added ../outside").exits(0);
        let swap = "mv outer moved && mkdir outer && ln -s ../../outside outer/added";
        let write = "touch outer/added/escaped ../outside/escaped";
        machine.turn_with(&["--add-dir", "outer/added", "go"], [sh(swap), sh(write), say("done")]).exits(0);
        assert!(!machine.path("../outside/escaped").exists());
        assert_eq!(machine.path("moved").exists(), !machine.has_namespaces);
        machine.shell(write).exits(0);
    }
}

#[test]
fn a_later_executor_follows_no_link_that_a_command_could_have_made() {
    for machine in every_host() {
        machine.shell("mkdir -p outer/added ../outside && ln -s outside ../trusted").exits(0);
        machine.confined("mv outer moved && mkdir outer && ln -s ../../outside outer/added").exits(0);
        let write_through =
            |root| machine.confined_with(&[WRITE[0], WRITE[1], "--add-dir", root], "touch ../outside/file");
        let run = write_through("outer/added").exits(1);
        assert!(run.err.contains("outer/added, because a command could have put it there"), "{run}");
        assert!(!machine.path("../outside/file").exists());
        write_through("../trusted").exits(0);
    }
}
