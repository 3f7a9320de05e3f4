use executor::CommandEvent::{Exited, Waiting, WriteFailed};
use executor::WriteError;

use super::*;

#[tokio::test(start_paused = true)]
async fn yields_have_defaults_and_bounds() {
    let mut table = table();
    let peer = Peer::running(&mut table, terminal()).await;
    let cases = [
        (first_call(), 10_000),
        (write("x"), 10_000),
        (write(""), 300_000),
        (Call { yield_ms: Some(0), ..write("") }, 250),
        (Call { yield_ms: Some(u64::MAX), ..first_call() }, 300_000),
    ];
    for (call, milliseconds) in cases {
        let began = Instant::now();
        let result = table.attend(peer.id, call).await.unwrap().to_string();
        assert_eq!(began.elapsed().as_millis(), milliseconds);
        assert!(result.contains("\nProcess running with session ID 1\n"), "{result}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_slow_start_uses_none_of_the_yield_and_loses_no_input() {
    let mut table = table();
    let mut peer = Peer::spawn(&mut table, terminal()).unwrap();
    let call = tokio::spawn(timed(table.attend(peer.id, write("early"))));
    sleep(Duration::from_secs(20)).await;
    assert_eq!(peer.orders().await, []);
    peer.tell(started());
    assert_eq!((call.await.unwrap().1, peer.orders().await), (30, vec![Control::Write(b"early".into())]));
}

#[tokio::test(start_paused = true)]
async fn only_the_prompt_after_our_write_ends_the_wait() {
    let mut table = table();
    let peer = Peer::running(&mut table, terminal()).await;
    peer.tell(Waiting { writes: 0, only_for_input: false });
    assert_eq!(timed(table.attend(peer.id, first_call())).await.1, 0);

    let call = tokio::spawn(timed(table.attend(peer.id, write("6*7\n"))));
    peer.tell(Waiting { writes: 0, only_for_input: true });
    sleep(Duration::from_secs(3)).await;
    peer.print("42\r\n>>> ");
    peer.tell(Waiting { writes: 1, only_for_input: false });
    let (view, seconds) = call.await.unwrap();
    assert_eq!((view.output.head.as_str(), seconds), ("42\n>>> ", 3));
}

#[tokio::test(start_paused = true)]
async fn a_poll_watches_again_and_ends_only_where_nothing_but_input_can_help() {
    let mut table = table();
    let mut peer = Peer::running(&mut table, terminal()).await;
    for (writes, only_for_input, seconds) in [(1, false, 299), (2, true, 0)] {
        let poll = table.attend(peer.id, write(""));
        assert_eq!(peer.orders().await, [Control::Write(Vec::new())]);
        peer.tell(Waiting { writes, only_for_input });
        assert_eq!(timed(poll).await.1, seconds);
    }
}

#[tokio::test(start_paused = true)]
async fn polling_a_program_that_closed_its_terminal_does_not_end_it() {
    let mut table = table();
    let mut peer = Peer::running(&mut table, terminal()).await;
    let poll = table.attend(peer.id, write(""));
    peer.tell(WriteFailed(WriteError::StdinClosed));
    assert!(poll.await.unwrap().is_running);
    assert_eq!(peer.orders().await, [Control::Write(Vec::new())]);
}

#[tokio::test(start_paused = true)]
async fn a_pipe_takes_ctrl_c_and_no_other_input() {
    let mut table = table();
    let mut peer = Peer::running(&mut table, pipe()).await;
    for input in ["y\n", "\x03\n"] {
        assert!(matches!(table.attend(peer.id, write(input)).await, Err(Error::StdinClosed)));
    }
    assert!(table.attend(peer.id, write("\x03")).await.unwrap().is_running);
    assert_eq!(peer.orders().await, [Control::Interrupt]);
}

#[tokio::test(start_paused = true)]
async fn an_exit_whose_output_never_drains_keeps_its_code_and_says_so() {
    let mut table = table();
    let peer = Peer::running(&mut table, pipe()).await;
    peer.tell(Exited(2));
    let (view, seconds) = timed(table.attend(peer.id, Call { yield_ms: Some(250), ..first_call() })).await;
    assert_eq!((view.exit_code, seconds), (Some(2), 5));
    assert!(view.to_string().contains("may be missing"));
}

#[tokio::test(start_paused = true)]
async fn an_exit_that_a_dropped_call_missed_is_told_once() {
    let mut table = table();
    let peer = Peer::running(&mut table, pipe()).await;
    let call = table.attend(peer.id, first_call());
    assert!(table.take_unseen_exits(0, 100).is_empty());
    peer.print("unread");
    peer.finish(9);
    settle().await;
    drop(call);
    let told = "Session 1 has ended: make all\nProcess exited with code 9\nOriginal token count: 2\nOutput:\nunread";
    assert_eq!(table.take_unseen_exits(0, 100), [told]);
    assert!(table.take_unseen_exits(0, 100).is_empty());
    let late = table.attend(peer.id, write("x")).await.unwrap();
    assert_eq!((late.exit_code, late.output.head.as_str()), (Some(9), ""));
}

#[tokio::test(start_paused = true)]
async fn old_results_are_forgotten_but_never_an_unseen_one() {
    let mut table = table();
    for n in 0..1500 {
        let peer = Peer::running(&mut table, pipe()).await;
        peer.finish(0);
        if n > 0 {
            table.attend(peer.id, first_call()).await.unwrap();
        }
        only_end(&mut table).await;
    }
    assert!(matches!(table.attend(477, write("")).await, Err(Error::UnknownProcess(477))));
    assert_eq!(table.attend(478, write("")).await.unwrap().exit_code, Some(0));
    assert_eq!(table.take_unseen_exits(0, 100).len(), 1);
}
