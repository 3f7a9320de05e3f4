//! Unix sockets. Those of the host are mocks that the tests listen on.

use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixListener};

use testkit::{say, sh, then};

use crate::machine::{WRITE, every_host, every_kernel};

fn python(statements: &str) -> String {
    format!("python3 -Sc 'from _socket import *; {statements}'")
}

fn dial(address: &str) -> String {
    python(&format!("socket(AF_UNIX).connect(\"{address}\")"))
}

#[test]
fn the_hosts_sockets_are_out_of_reach_with_or_without_its_network() {
    for machine in every_kernel() {
        let name = format!("windlass-test-{}", fastrand::u64(..));
        let _mocks = (
            UnixListener::bind(machine.home.join("stream")).unwrap(),
            UnixListener::bind(machine.path("inside")).unwrap(),
            UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap(),
            UnixDatagram::bind(machine.home.join("datagram")).unwrap(),
        );
        machine.shell("ln -s ~/stream link").exits(0);
        let attempts = [
            dial("../home/stream"),
            dial("inside"),
            dial("link"),
            dial(&format!("\\0{name}")),
            python("socket(AF_UNIX, SOCK_DGRAM).sendto(b\"x\", \"../home/datagram\")"),
            python("socketpair(AF_UNIX, SOCK_DGRAM)[0].sendto(b\"x\", \"../home/datagram\")"),
        ];
        for network in ["false", "true"] {
            let network = format!("sandbox_workspace_write.network_access={network}");
            machine.refuses_with(&[WRITE[0], WRITE[1], "-c", &network], &attempts.each_ref().map(String::as_str));
        }
    }
}

#[test]
fn a_refused_socket_is_named_with_the_setting_that_opens_it() {
    for machine in every_host().filter(|machine| machine.has_broker) {
        let _mock = UnixListener::bind(machine.home.join("service")).unwrap();
        let run = machine.confined(&format!("{} 2>/dev/null; true", dial("../home/service"))).exits(0);
        let setting = run.err.split_once("-c '").and_then(|(_, rest)| rest.split_once('\'')).expect(&run.err).0;
        machine.allows_with(&["-c", setting], &[&dial("../home/service")]);
    }
}

#[test]
fn pairs_and_a_commands_own_sockets_work() {
    for machine in every_kernel() {
        machine.allows(&[&python("a, b = socketpair(); a.send(b\"x\"); assert b.recv(1)")]);
        if machine.has_broker {
            let own = |name| {
                python(&format!(
                    "s = socket(AF_UNIX); s.bind({name}); s.listen(); socket(AF_UNIX).connect(s.getsockname())"
                ))
            };
            machine.allows(&[&own("\"own\""), &own("\"\"")]);
        }
    }
}

#[test]
fn an_earlier_commands_socket_is_reachable_and_a_later_one_of_the_host_is_not() {
    for machine in every_host().filter(|machine| machine.has_broker) {
        let serve =
            python("s = socket(AF_UNIX); s.bind(\"own\"); s.listen(); print(flush=True); c = s._accept(); s._accept()");
        let (path, mock) = (machine.path("later"), std::sync::OnceLock::new());
        let later = then(move |_| {
            mock.get_or_init(|| UnixListener::bind(&path).unwrap());
            std::fs::set_permissions(&path, std::os::unix::fs::PermissionsExt::from_mode(0o777)).unwrap();
            sh(dial("later"))
        });
        machine.turn([sh(format!("read < <({serve})")), sh(dial("own")), later, say("done")]).exits(0);
        let results = machine.results();
        assert!(results[1].contains("exited with code 0"), "{results:?}");
        assert!(results[2].contains("exited with code 1") && results[2].contains("host's socket"), "{results:?}");
    }
}
