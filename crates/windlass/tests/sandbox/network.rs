//! The network. Every server is a mock of the test's own, on a loopback address.

use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener, UdpSocket};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use testkit::{say, sh, then, until, write_stdin};

use crate::machine::{WRITE, best_host, every_host, every_kernel};

pub struct Site {
    pub address: SocketAddr,
    connections: Arc<AtomicUsize>,
}

impl Site {
    /// Answers every request with `body`.
    pub fn serving(host: &str, body: Vec<u8>) -> Self {
        let listener = TcpListener::bind((host, 0)).unwrap();
        let site = Self { address: listener.local_addr().unwrap(), connections: Arc::default() };
        let connections = site.connections.clone();
        let reply = [format!("HTTP/1.0 200 OK\r\nContent-Length: {}\r\n\r\n", body.len()).into_bytes(), body].concat();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                connections.fetch_add(1, Ordering::SeqCst);
                BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
                let _ = stream.write_all(&reply);
            }
        });
        site
    }

    pub fn new(host: &str) -> Self {
        Self::serving(host, b"page-body".into())
    }

    pub fn fetch(&self, options: &str) -> String {
        format!("curl -fsS {options} http://{}/", self.address)
    }

    fn connections(&self) -> usize {
        self.connections.load(Ordering::SeqCst)
    }
}

#[test]
fn offline_nothing_of_the_host_is_reached() {
    let (near, far) = (Site::new("127.0.0.1"), Site::new("127.0.0.2"));
    let port = near.address.port();
    let fast_open = format!("from _socket import *; socket().sendto(b\"\\n\", MSG_FASTOPEN, (\"127.0.0.1\", {port}))");
    let attempts = [
        near.fetch(""),
        near.fetch("--noproxy ''"),
        far.fetch(""),
        far.fetch("--proxytunnel"),
        far.fetch("--noproxy '*'"),
        format!("python3 -Sc '{fast_open}'"),
    ];
    for machine in every_kernel() {
        machine.refuses(&attempts.each_ref().map(String::as_str));
    }
}

#[test]
fn offline_no_datagram_leaves() {
    let mock = UdpSocket::bind("127.0.0.1:0").unwrap();
    let send = |text| format!("echo {text} > /dev/udp/127.0.0.1/{}", mock.local_addr().unwrap().port());
    mock.set_read_timeout(Some(testkit::PATIENCE)).unwrap();
    for machine in every_host() {
        machine.confined(&send("confined"));
        machine.shell(&send("control")).exits(0);
        let mut first = [0; 7];
        mock.recv(&mut first).unwrap();
        assert_eq!(&first, b"control");
    }
}

#[test]
fn with_network_access_the_host_is_reached() {
    let site = Site::new("127.0.0.1");
    for machine in every_kernel() {
        machine.allows_with(
            &[WRITE[0], WRITE[1], "-c", "sandbox_workspace_write.network_access=true"],
            &[&site.fetch("")],
        );
    }
}

#[test]
fn an_allowlist_admits_its_hosts_through_the_proxy_and_no_others() {
    let (listed, other) = (Site::new("127.0.0.2"), Site::new("127.0.0.3"));
    let flags = ["--allow-host", "127.0.0.2"];
    for machine in every_kernel().filter(|machine| machine.has_broker) {
        machine.allows_with(&flags, &[&listed.fetch(""), &listed.fetch("--proxytunnel")]);
        machine.refuses_with(&flags, &[&listed.fetch("--noproxy '*'")]);
        let run = machine.confined_with(&flags, &format!("{}; {}", other.fetch(""), machine.sleep())).exits(1);
        assert!(run.err.contains("Network access to 127.0.0.3 was denied"), "{run}");
    }
    assert_eq!(other.connections(), 0);
    best_host().shell(&other.fetch("")).exits(0);
}

#[test]
fn offline_a_refused_host_is_named_and_the_command_goes_on() {
    let site = Site::new("127.0.0.2");
    for machine in every_host().filter(|machine| machine.has_broker) {
        let run = machine.confined(&format!("{} 2>/dev/null; echo went on", site.fetch(""))).exits(0);
        assert!(run.out == "went on\n" && run.err.contains("--allow-host 127.0.0.2"), "{run}");
    }
}

#[test]
fn a_direct_connection_is_named_if_the_command_fails() {
    let machine = best_host();
    if machine.has_namespaces {
        // In a network namespace of its own, where this address leads nowhere whatever the sandbox does.
        let run = |then: &str| {
            let script = format!("true > /dev/tcp/192.0.2.1/9; {then}");
            let arguments = ["-rn", machine.binary.to_str().unwrap(), "sandbox", "bash", "-c", &script];
            machine.spawn(machine.program("unshare").args(arguments)).finish()
        };
        assert!(run("false").exits(1).err.contains("direct connection to 192.0.2.1:9"));
        assert_eq!(run("true").exits(0).err, "");
    }
}

#[test]
fn of_two_commands_each_gets_its_own_denial() {
    let (first, second) = (Site::new("127.0.0.3"), Site::new("127.0.0.4"));
    for machine in every_host().filter(|machine| machine.has_broker) {
        machine.shell("mkfifo go").exits(0);
        let go = machine.path("go");
        let release = then(move |_| {
            std::fs::write(&go, "\n").unwrap();
            write_stdin("")
        });
        let waiting = sh(format!("read < go; {} 2>/dev/null; true", first.fetch(""))).arg("yield_time_ms", 250);
        let replies = [waiting, sh(format!("{} 2>/dev/null; true", second.fetch(""))), release, say("done")];
        let run = machine.turn_with(&["--allow-host", "127.0.0.2", "go"], replies).exits(0);
        let items = run.items("command_execution");
        assert_eq!(items.len(), 2, "{run}");
        for (item, (own, foreign)) in items.iter().zip([("127.0.0.4", "127.0.0.3"), ("127.0.0.3", "127.0.0.4")]) {
            let output = item["aggregated_output"].as_str().unwrap();
            assert!(
                output.contains(&format!("Network access to {own} was denied")) && !output.contains(foreign),
                "{run}"
            );
            assert_eq!(item["exit_code"], -1, "{run}");
        }
    }
    assert_eq!(first.connections() + second.connections(), 0);
}

#[test]
fn a_background_job_keeps_its_proxy_after_its_command_has_ended() {
    let site = Site::new("127.0.0.2");
    for machine in every_host().filter(|machine| machine.has_broker) {
        let page = machine.path("page");
        let fetched = then(move |_| {
            until("the page is there", || page.exists());
            say("done")
        });
        let job = sh(format!("mkfifo go; (read < go; {}) &", site.fetch("-o page")));
        machine.turn_with(&["--allow-host", "127.0.0.2", "go"], [job, sh("echo > go"), fetched]).exits(0);
    }
}
