//! A real sshd of the test's own, on loopback.

use std::net::{TcpListener, TcpStream};

use rustix::process::{Pid, kill_process};
use testkit::{Agent, Rig, Signal, family, is_alive, patch, say, sh, until, write_stdin};

use crate::rig;

/// Returns the server, and the flag's value that reaches an executor through it.
fn sshd(rig: &Rig) -> (Agent, String) {
    let keys = rig.root.display();
    rig.shell(&format!("for key in host user; do ssh-keygen -q -t ed25519 -N '' -f {keys}/$key; done")).exits(0);
    // As root, sshd insists on this folder.
    let _ = std::fs::create_dir("/run/sshd");
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let settings = format!(
        "ListenAddress 127.0.0.1:{port}\nHostKey {keys}/host\nAuthorizedKeysFile {keys}/user.pub\nPidFile none\n\
         StrictModes no\nPasswordAuthentication no\nPermitUserRC no\nSetEnv HOME={}\n",
        rig.home.display()
    );
    let settings = rig.write(rig.root.join("sshd_config"), settings);
    let server = rig.spawn(rig.program("/usr/sbin/sshd").args(["-D", "-e", "-f"]).arg(settings));
    until("sshd listens", || TcpStream::connect(("127.0.0.1", port)).is_ok());
    let options =
        format!("-F none -i {keys}/user -o BatchMode=yes -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null");
    (server, format!("exec ssh {options} -p {port} 127.0.0.1 {} executor", rig.binary.display()))
}

#[test]
fn a_task_completes_over_ssh() {
    let rig = rig();
    let (_server, link) = sshd(&rig);
    let program = patch(&["*** Add File: ask.sh", "+read n; echo $((n * 7)) ${SSH_CONNECTION:+over-ssh}; touch ~/out"]);
    let replies = [program, sh("sh ask.sh").arg("tty", true), write_stdin("6\n"), say("done")];
    rig.turn_with(&["--executor", &link, "-C", rig.workspace.to_str().unwrap(), "go"], replies).exits(0);
    assert!(rig.results()[2].contains("42 over-ssh") && !rig.home.join("out").exists(), "{:?}", rig.results());
}

#[test]
fn a_frozen_link_is_noticed_on_both_sides() {
    let rig = rig();
    let (_server, link) = sshd(&rig);
    let replies = [sh(rig.sleep()).arg("yield_time_ms", 300_000), sh("echo back"), say("done")];
    let mut agent = rig.begin_with(&["--executor", &link, "-C", rig.workspace.to_str().unwrap(), "go"], replies);
    until("the command runs", || !rig.sleepers().is_empty());
    let ssh = family(agent.pid())[1];
    kill_process(Pid::from_raw(ssh as i32).unwrap(), Signal::STOP).unwrap();

    until("the far side has ended its processes", || rig.sleepers().is_empty());
    assert!(agent.is_running() && rig.requests().len() == 1);
    let items = agent.finish().exits(0).items("command_execution");
    assert!(
        items[0]["exit_code"] == -1 && items[0]["aggregated_output"].as_str().unwrap().contains("silent"),
        "{items:?}"
    );
    assert!(items[1]["exit_code"] == 0 && !is_alive(ssh));
}
