//! No process outlives its owner, however it tries.

use testkit::{Agent, Signal, family, is_alive, say, sh, until};

use crate::machine::{Machine, WRITE, every_host, every_kernel};

/// Starts three sleepers that resist, and once they run, goes on to `then`.
fn start_stubborn(machine: &Machine, flags: &[&str], then: &str) -> Agent {
    let sleep = machine.sleep();
    machine.shell("rm -f go; mkfifo go").exits(0);
    let script = format!("({sleep} &); setsid {sleep} & (trap '' TERM HUP; {sleep}) & read < go; {then}");
    let agent = machine.start(&[&["sandbox"], flags, &["bash", "-c", &script]].concat());
    until("all three run", || machine.sleepers().len() == 3);
    agent
}

#[test]
fn the_end_of_a_run_ends_every_process() {
    for machine in every_host() {
        let agent = start_stubborn(&machine, &WRITE, "exit 5");
        machine.write("go", "\n");
        agent.finish().exits(5);
        assert!(machine.sleepers().is_empty());
    }
}

#[test]
fn killing_or_stopping_the_supervisor_frees_nothing() {
    for machine in every_host() {
        for signal in ["KILL", "STOP"] {
            let agent = start_stubborn(&machine, &WRITE, &format!("kill -{signal} $PPID; wait"));
            machine.write("go", "\n");
            assert!(agent.finish().exits(1).err.contains("supervisor was killed"));
            until("all have gone", || machine.sleepers().is_empty());
        }
    }
}

#[test]
fn a_killed_agent_or_executor_leaves_nothing() {
    for machine in every_host() {
        for (flags, victim) in [(&WRITE[..], 0), (&WRITE, 1), (&["--yolo"], 0)] {
            let agent = start_stubborn(&machine, flags, "");
            let members = family(agent.pid());
            let victim = rustix::process::Pid::from_raw(members[victim].cast_signed()).unwrap();
            rustix::process::kill_process(victim, Signal::KILL).unwrap();
            until("all have gone", || !members.iter().any(|pid| is_alive(*pid)));
            assert_ne!(agent.finish().code, 0);
        }
    }
}

#[test]
fn the_hosts_queues_semaphores_and_memory_are_out_of_reach() {
    for machine in every_host().filter(|machine| !machine.has_namespaces) {
        // Without `IPC_CREAT` nothing is made, and where the call is allowed its error is `ENOENT`.
        let attempts = ["msgget", "semget", "shmget"].map(|get| {
            format!("python3 -c 'from ctypes import *; CDLL(None, use_errno=True).{get}(7654321, 0, 0); exit(get_errno() != 2)'")
        });
        machine.refuses(&attempts.each_ref().map(String::as_str));
        machine.refuses(&[
            "python3 -c 'from ctypes import *; CDLL(None, use_errno=True).mq_unlink(b\"/none\"); exit(get_errno() != 2)'",
        ]);
    }
}

#[test]
fn a_command_sets_its_own_limits_and_not_the_hosts() {
    for machine in every_host().filter(|machine| !machine.has_namespaces) {
        let bystander = machine.spawn(machine.program("bash").args(["-c", machine.sleep()]));
        machine.refuses(&[&format!("prlimit --pid {} --core=0", bystander.pid())]);
        assert_eq!(
            machine.confined("ulimit -n 64 && prlimit --pid $$ -n -o SOFT --noheadings --raw").exits(0).out,
            "64\n"
        );
    }
}

#[test]
fn a_process_of_the_host_cannot_be_signalled() {
    for machine in every_kernel().filter(|machine| machine.has_namespaces || machine.landlock_cap >= 6) {
        let bystander = machine.spawn(machine.program("bash").args(["-c", machine.sleep()]));
        let is_bystander = format!("grep -q {} /proc/{}/cmdline", &machine.sleep()[6..], bystander.pid());
        machine.refuses(&[&format!("{is_bystander} && kill -0 {}", bystander.pid())]);
    }
}

#[test]
fn the_next_command_reaches_a_background_server_and_can_kill_it() {
    const SERVER: &str = "import http.server as h
server = h.HTTPServer(('127.0.0.1', 0), h.SimpleHTTPRequestHandler)
print(server.server_port, file=open('ready', 'w'), flush=True)
server.serve_forever()";
    for machine in every_kernel().filter(|machine| machine.has_broker) {
        machine.write("server.py", SERVER);
        machine.write("page", "page-body");
        machine.turn([
            sh("mkfifo ready; python3 server.py & echo $! > pid; head -1 ready > port"),
            sh("curl -sS http://localhost:$(cat port)/page"),
            sh("kill $(cat pid) && tail -s 0.01 --pid $(cat pid) -f /dev/null; curl -sS http://localhost:$(cat port)"),
            say("done"),
        ]);
        let results = machine.results();
        assert!(results[0].contains("exited with code 0") && results[1].contains("page-body"), "{results:?}");
        assert!(results[2].contains("exited with code 7") && !results[2].contains("sandbox"), "{results:?}");
    }
}
