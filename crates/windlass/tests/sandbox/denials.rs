//! What is called a denial, and what is not.

use testkit::{say, sh};

use crate::machine::{WRITE, best_host, every_host};
use crate::network::Site;

#[test]
fn a_denial_names_the_path_and_a_flag_that_works() {
    for machine in every_host() {
        let home = machine.home.to_str().unwrap();
        machine.write("../home/.netrc", "dummy");
        for (flags, script, path, remedy) in [
            (&WRITE[..], "touch ~/a", "home/a", vec!["--add-dir", home]),
            (&WRITE, "cd ~; mkdir -p ~/b/c", "home/b", vec!["--add-dir", home]),
            (&WRITE, "python3 -Sc 'open(\"../home/d e\", \"w\")'", "home/d e", vec!["--add-dir", home]),
            (&[], "echo 1 > file", "workspace/file", WRITE.into()),
            (&[], "echo 1 > ~/file", "home/file", vec![WRITE[0], WRITE[1], "--add-dir", home]),
        ] {
            let run = machine.confined_with(flags, script).exits(1);
            assert!(run.err.contains(&format!("{path}. Allow it with {}.", remedy.join(" "))), "{run}");
            machine.confined_with(&[flags, &remedy].concat(), script).exits(0);
        }
        let run = machine.confined("grep dummy ~/.netrc || touch ~/.netrc ~/other");
        assert!(run.err.contains(&format!("hides {home}/.netrc")) && run.err.contains("home/other"), "{run}");
    }
}

#[test]
fn a_failure_that_the_host_would_share_is_no_denial() {
    for machine in every_host() {
        machine.shell("touch locked; chmod 000 locked").exits(0);
        for script in [
            "echo 'Permission denied'; exit 1",
            "cat locked; ./locked",
            "cat ~/missing",
            "cat ~/.ssh/missing",
            "~/.gitconfig",
            "touch /proc/version/x",
            "touch ~/refused; true",
        ] {
            let run = machine.confined(script);
            assert!(!run.err.contains("sandbox: "), "{script}: {run}");
        }
    }
}

#[test]
fn fail_on_denial_counts_what_is_certain_or_observed() {
    let (machine, site) = (best_host(), Site::new("127.0.0.2"));
    let mut cases = vec![("touch ~/a".to_owned(), 1), ("echo 'Read-only file system'; false".into(), 0)];
    cases.extend(machine.has_broker.then(|| (format!("{}; true", site.fetch("")), 1)));
    for (script, code) in cases {
        machine.turn([sh(&script), say("done")]).exits(0);
        machine.turn_with(&["--fail-on-denial", "go"], [sh(&script), say("done")]).exits(code);
    }
}
