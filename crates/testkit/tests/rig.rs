//! The rig itself, with common programs in place of the agent.

use std::time::Duration;

use libc::{
    EACCES, ENOSYS, EPERM, SYS_clone, SYS_clone3, SYS_landlock_create_ruleset, SYS_move_mount, SYS_pidfd_getfd,
};
use windlass_testkit::*;

/// Prints the errno of each numbered system call, on arguments that no kernel accepts.
const PROBE: &str = "import ctypes, sys; c = ctypes.CDLL(None, use_errno=True)
print(*(c.syscall(int(n), -1, 0, 0, 0, 0) and ctypes.get_errno() for n in sys.argv[1:]))";

#[test]
fn each_host_refuses_its_own_calls() {
    let calls = [SYS_clone, SYS_clone3, SYS_pidfd_getfd, SYS_move_mount, SYS_landlock_create_ruleset];
    let errnos = |host| {
        let rig = Rig::new("/usr/bin/env").on(host).unprivileged();
        let probe = rig.spawn(rig.command(&["python3", "-c", PROBE]).args(calls.map(|call| call.to_string())));
        probe.finish().exits(0).out.split_whitespace().map(|errno| errno.parse().unwrap()).collect::<Vec<i32>>()
    };
    let native = errnos(Host::Native);
    assert_eq!(errnos(Host::Ubuntu), [native[0], native[1], native[2], EACCES, native[4]]);
    assert_eq!(errnos(Host::Docker), [EPERM, ENOSYS, EPERM, EPERM, native[4]]);
    assert_eq!(errnos(Host::Bare), [EPERM, ENOSYS, EPERM, EPERM, ENOSYS]);
}

#[test]
fn the_user_owns_the_machine_on_every_host() {
    for rig in Rig::on_every_host("/bin/bash") {
        rig.write("a/b", "one\n");
        rig.run(&["-c", "echo two >>a/b && touch ~/c ../d && git add . && git commit -qm first"]).exits(0);
        assert_eq!(rig.git(&["show", "main:a/b"]), "one\ntwo\n");
    }
    assert_ne!(Rig::new("/bin/bash").unprivileged().shell("id -u").out, "0\n");
}

#[test]
fn a_run_has_its_input_output_and_fate() {
    let rig = Rig::new("/bin/bash");
    let event = r#"{"type":"item.completed","item":{"type":"note","text":"hi"}}"#;
    let run = rig.run_with_stdin(&["-c", "cat; echo oops >&2; exit 3"], event).exits(3);
    assert_eq!((run.item("note"), run.err.as_str()), (json!({"type": "note", "text": "hi"}), "oops\n"));
    rig.run(&["-c", "kill -9 $$"]).exits(-9);
}

#[test]
#[should_panic(expected = "killed after 50ms")]
fn a_hung_run_fails() {
    let rig = Rig::new("/bin/bash");
    let mut agent = rig.start(&["-c", rig.sleep()]);
    agent.patience = Duration::from_millis(50);
    agent.finish();
}

#[test]
fn a_rig_cleans_up_after_itself_alone() {
    let (rig, other) = (Rig::new("/bin/bash"), Rig::new("/bin/bash"));
    let _bystander = other.start(&["-c", other.sleep()]);
    let agent = rig.start(&["-c", &format!("(setsid {0} &); {0}; true", rig.sleep())]);
    until("all three sleep", || rig.sleepers().len() == 2 && other.sleepers().len() == 1);
    assert!(peak_megabytes(&family(agent.pid())) > 0.1 && resident_megabytes(&[agent.pid()]) > 0.0);

    let (sleepers, root) = (rig.sleepers(), rig.root.clone());
    drop((agent, rig));
    until("its sleepers are gone", || !sleepers.iter().copied().any(is_alive));
    assert_eq!((root.exists(), other.sleepers().len()), (false, 1));
}

#[test]
fn configuration_is_merged() {
    let rig = Rig::new("/bin/bash").wire(Wire::Chat);
    rig.configure("model = 'other'");
    let config: toml::Table = rig.read(rig.state.join("config.toml")).parse().unwrap();
    let provider = &config["model_providers"]["scripted"];
    let found = [&config["model"], &provider["wire_api"], &provider["base_url"]].map(|value| value.as_str().unwrap());
    assert_eq!(found, ["other", "chat", &rig.model.url]);
}

#[test]
fn a_model_can_decide_late_and_forget_bodies() {
    let rig = Rig::new("/usr/bin/curl").https();
    let numbered = then(|request| sh(format!("n{}", request.index)));
    rig.model.play([say("first"), say("also").and(numbered).arg("tty", true)]);
    rig.model.forget_bodies();
    let (url, authority) = (format!("{}/responses", rig.model.url), rig.model.authority().to_str().unwrap());
    let out = rig.run(&["--cacert", authority, "--data", "{}", &url, &url]).exits(0).out;
    assert!(out.contains("also") && out.contains(r#"{\"cmd\":\"n1\",\"tty\":true}"#), "{out}");
    let requests = rig.requests();
    assert_eq!(
        requests.iter().map(|r| (r.text(), r.size, r.connection)).collect::<Vec<_>>(),
        [("", 2, 0), ("{}", 2, 0)]
    );
}

#[test]
#[should_panic(expected = "in the script")]
fn a_panic_in_the_script_fails_the_test() {
    let rig = Rig::new("/usr/bin/curl");
    rig.model.play([then(|_| panic!("in the script"))]);
    rig.run(&["--data", "{}", &format!("{}/messages", rig.model.url)]);
}

#[test]
fn a_notification_that_overtakes_a_reply_can_still_be_expected() {
    let rig = Rig::new("/bin/bash");
    rig.write("app-server", r#"read; echo '{"method":"early","params":1}'; echo '{"id":"rig-1","result":{}}'; cat"#);
    let mut server = Server::new(&rig);
    server.send(json!({"method": "early", "params": 2}));
    assert_eq!([server.expect("early"), server.expect("early")].map(|mut message| message["params"].take()), [1, 2]);
    server.close().exits(0);
}
