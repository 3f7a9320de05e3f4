//! Figures for a person to read. `docs/app-server.md` says how to run them.

#![allow(clippy::print_stdout, reason = "the figures are the point")]

use std::time::Instant;

use testkit::{Gate, Rig, Server, family, json, peak_megabytes, resident_megabytes, say, sh, then, until};

use crate::{BINARY, FOR_EVER, served, stall};

fn rig() -> Rig {
    Rig::new(std::env::var_os("WINDLASS_BINARY").unwrap_or(BINARY.into()))
}

#[test]
#[ignore = "a measurement"]
fn five_hundred_threads_at_once() {
    const THREADS: usize = 500;
    let (rig, gate) = (rig(), Gate::default());
    let held = gate.clone();
    rig.model.play([then(move |request| match request.results().len() {
        3 => say("done").after(&held),
        step => sh(format!("echo {step}")).arg("yield_time_ms", FOR_EVER),
    })]);
    let (mut server, began) = (Server::new(&rig), Instant::now());
    for _ in 0..THREADS {
        let thread = server.thread(json!({}));
        server.turn(&thread, "go");
    }
    rig.model.request(4 * THREADS - 1);
    let (pid, paused) = (server.agent.pid(), Instant::now());
    let (busy, pause) = (resident_megabytes(&family(pid)), paused.elapsed());
    gate.open();
    (0..THREADS).for_each(|_| assert_eq!(server.expect("turn/completed")["params"]["turn"]["status"], "completed"));
    let elapsed = began.elapsed() - pause;
    assert_eq!(server.items("commandExecution").iter().filter(|it| it["exitCode"] == 0).count(), 3 * THREADS);
    until("the executors have gone", || family(pid).len() == 1);
    let idle = resident_megabytes(&[pid]);
    println!("{THREADS} threads of 3 commands: {elapsed:.1?}, {busy:.0} MB with all in a turn, {idle:.0} MB idle");
}

#[test]
#[ignore = "a measurement"]
fn a_client_that_stalls_through_a_gibibyte() {
    let rig = rig();
    rig.model.play([sh("yes 'a line of output' | head -c 1G").arg("yield_time_ms", FOR_EVER), say("done")]);
    let (mut server, thread) = served(&rig, json!({}));
    stall(&mut server);
    let (input, began) = (json!([{"type": "text", "text": "go"}]), Instant::now());
    server.send(json!({"id": "go", "method": "turn/start", "params": {"threadId": thread, "input": input}}));
    assert!(rig.model.request(1).last().contains("exited with code 0"));
    let (elapsed, peak) = (began.elapsed(), peak_megabytes(&[server.agent.pid()]));
    assert_eq!(server.expect("turn/completed")["params"]["turn"]["status"], "completed");
    println!("1 GiB unread: {elapsed:.1?}, server's peak {peak:.0} MB, lagged: {}", json!(server.params("lagged")));
}
