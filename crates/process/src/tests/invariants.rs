use executor::CommandEvent::{Drained, Exited, Gone, Lost, StartFailed, TerminateFailed, WriteFailed};
use executor::{Admission, StartError, WriteError};

use super::*;
use crate::Failure;

const REFUSAL: Control = Control::Judge { ticket: 7, admission: Admission::Refuse };

#[tokio::test(start_paused = true)]
async fn a_failed_start_releases_its_slot_and_leaves_nothing() {
    let mut table = table();
    for _ in 0..200 {
        let peer = Peer::spawn(&mut table, pipe()).unwrap();
        peer.tell(StartFailed(StartError::NoSuchFolder("nowhere".into())));
        let error = table.attend(peer.id, first_call()).await.unwrap_err();
        assert!(matches!(error, Error::Start(StartError::NoSuchFolder(_))), "{error:?}");
        assert!(!error.to_string().contains("code"));
        let end = only_end(&mut table).await;
        assert!(end.exit_code.is_none() && !end.is_success && end.output.contains("nowhere"), "{end:?}");
        assert!(peer.events.is_closed() && peer.controls.is_closed());
    }
    assert!(table.live().is_empty() && table.lingering().is_empty() && table.take_unseen_exits(0, 100).is_empty());
}

#[tokio::test(start_paused = true)]
async fn an_empty_script_and_a_full_table_are_refused_with_no_event() {
    let mut table = table();
    let blank = table.start(Launch { script: " \n".into(), ..pipe() }, |_| unreachable!());
    assert!(matches!(blank, Err(Error::Start(StartError::Empty))));
    let mut peers = Vec::new();
    for _ in 0..64 {
        peers.push(Peer::running(&mut table, pipe()).await);
    }
    let refusal = table.start(pipe(), |_| unreachable!()).unwrap_err().to_string();
    assert!(refusal.contains("\n1: make all\n") && refusal.ends_with("\n64: make all"), "{refusal}");
    assert!(events(&mut table).await.is_empty() && peers.iter().all(|peer| peer.controls.is_empty()));

    peers[0].exit(0);
    settle().await;
    assert_eq!(Peer::spawn(&mut table, pipe()).unwrap().id, 65);
}

#[tokio::test(start_paused = true)]
async fn every_kind_of_life_has_exactly_one_end_and_then_gone() {
    type Life = fn(&Table, &Peer);
    let lives: [(Life, Option<i32>, bool); 8] = [
        (|_, peer| peer.finish(0), Some(0), true),
        (|_, peer| [3, 4].into_iter().for_each(|code| peer.finish(code)), Some(3), false),
        (|_, peer| peer.tell(Lost("cut".into())), Some(-1), false),
        (|_, peer| peer.tell(Gone), Some(-1), false),
        (|_, peer| peer.tell(Drained), Some(-1), false),
        (|table, peer| table.terminate(peer.id, "nobody answers"), Some(-1), false),
        (|table, peer| table.release(peer.id), Some(-1), false),
        (|table, peer| (table.release(peer.id), peer.tell(Gone)).0, None, true),
    ];
    for (index, (life, exit_code, is_success)) in lives.into_iter().enumerate() {
        let mut table = table();
        let peer = Peer::running(&mut table, pipe()).await;
        life(&table, &peer);
        wait_long().await;
        assert_eq!(table.live(), [(1, "make all".into())]);
        let events = events(&mut table).await;
        let [Event::Ended(end), Event::Gone] = &events[..] else { panic!("{index}: {events:?}") };
        assert_eq!((end.exit_code, end.is_success), (exit_code, is_success), "{index}");
        assert!(table.live().is_empty() && table.lingering().is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn a_start_that_never_comes_or_is_called_off_ends_once() {
    let mut table = table();
    let mut silent = Peer::spawn(&mut table, pipe()).unwrap();
    let error = table.attend(silent.id, first_call()).await.unwrap_err();
    assert!(matches!(error, Error::Failed { failure: Failure::Link(_), .. }), "{error:?}");
    assert_eq!((only_end(&mut table).await.exit_code, silent.orders().await), (Some(-1), vec![Control::Terminate]));

    let mut early = Peer::spawn(&mut table, pipe()).unwrap();
    table.terminate(early.id, "interrupted");
    assert_eq!(early.orders().await, [Control::Terminate]);
    early.tell(StartFailed(StartError::Cancelled));
    assert_eq!(only_end(&mut table).await.exit_code, None);
}

#[tokio::test(start_paused = true)]
async fn errors_from_cleaning_up_never_replace_the_first_failure() {
    for cleanup in [Some(TerminateFailed("stuck".into())), Some(Lost("cut".into())), None] {
        let mut table = table();
        let peer = Peer::running(&mut table, pipe()).await;
        peer.tell(host_wanted(7));
        cleanup.into_iter().for_each(|event| peer.tell(event));
        let error = table.attend(peer.id, first_call()).await.unwrap_err();
        assert!(matches!(error, Error::Failed { failure: Failure::Network(_), .. }), "{error:?}");
        assert!(only_end(&mut table).await.output.starts_with("Network access to a.test was denied"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_write_that_races_with_the_exit_gets_the_code_and_the_last_output() {
    for error in [WriteError::UnknownProcess, WriteError::StdinClosed, WriteError::Failed("EIO".into())] {
        let mut table = table();
        let mut peer = Peer::running(&mut table, terminal()).await;
        let call = tokio::spawn(table.attend(peer.id, Call { yield_ms: Some(250), ..write("x") }));
        peer.tell(WriteFailed(error));
        sleep(Duration::from_secs(1)).await;
        peer.print("last words");
        peer.finish(7);
        let view = call.await.unwrap().unwrap();
        assert_eq!((view.exit_code, view.output.head.as_str()), (Some(7), "last words"));
        assert_eq!(peer.orders().await, [Control::Write(b"x".into())]);
        assert_eq!(table.attend(peer.id, write("later")).await.unwrap().exit_code, Some(7));
    }
}

#[tokio::test(start_paused = true)]
async fn a_process_that_outlives_a_failed_write_is_terminated() {
    let mut table = table();
    let mut peer = Peer::running(&mut table, terminal()).await;
    let call = table.attend(peer.id, write("x"));
    peer.tell(WriteFailed(WriteError::Failed("EIO".into())));
    assert_eq!(peer.controls.recv().await, Some(Control::Write(b"x".into())));
    assert_eq!(peer.controls.recv().await, Some(Control::Terminate));
    peer.finish(143);
    assert!(matches!(call.await, Err(Error::Failed { failure: Failure::Write(why), .. }) if why == "EIO"));
    assert_eq!(only_end(&mut table).await.exit_code, Some(-1));
}

#[tokio::test(start_paused = true)]
async fn a_stale_id_touches_no_other_process() {
    let mut table = table();
    Peer::running(&mut table, terminal()).await.finish(5);
    only_end(&mut table).await;
    let mut new = Peer::running(&mut table, terminal()).await;
    for stale in [0, 1, 3] {
        table.terminate(stale, "stale");
        table.release(stale);
        table.judge(stale, 7, Admission::Refuse);
    }
    assert_eq!(table.attend(1, write("stale")).await.unwrap().exit_code, Some(5));
    assert!(table.attend(3, write("stale")).await.unwrap_err().to_string().starts_with("Unknown process id 3."));
    assert_eq!((new.orders().await, new.id), (vec![], 2));
}

#[tokio::test(start_paused = true)]
async fn terminating_during_a_poll_makes_the_poll_return_the_exit() {
    let mut table = table();
    let mut peer = Peer::running(&mut table, pipe()).await;
    let poll = table.attend(peer.id, write(""));
    table.terminate(peer.id, "the turn was interrupted");
    assert_eq!(peer.orders().await, [Control::Terminate]);
    peer.finish(143);
    let (view, seconds) = timed(poll).await;
    assert_eq!((view.exit_code, seconds), (Some(143), 0));
    let Some((_, Event::Ended(end))) = table.try_next_event() else { panic!("the end is not queued") };
    assert_eq!((end.exit_code, end.is_success), (Some(143), false));
    assert!(end.output.contains("the turn was interrupted") && view.to_string().contains("the turn was interrupted"));
}

#[tokio::test(start_paused = true)]
async fn a_denial_just_after_the_exit_still_fails_the_command() {
    for hosts in [Hosts::Listed, Hosts::Ask] {
        let mut table = table();
        let mut peer = Peer::running(&mut table, Launch { hosts, ..pipe() }).await;
        peer.tell(Exited(0));
        sleep(Duration::from_millis(10)).await;
        peer.print("so far");
        peer.tell(host_wanted(7));
        peer.tell(Drained);
        let events = events(&mut table).await;
        let [Event::Output(_), Event::Refused(denial), Event::Ended(end)] = &events[..] else { panic!("{events:?}") };
        assert_eq!((end.exit_code, end.is_success, denial.remedy.as_str()), (Some(-1), false, "--allow-host a.test"));
        assert!(end.output.starts_with("so far\nNetwork access to a.test was denied"), "{end:?}");
        assert_eq!(peer.orders().await, [Control::Terminate, REFUSAL]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_host_left_unjudged_by_a_closed_thread_is_put_down_to_the_proxy() {
    let mut table = table();
    let mut peer = Peer::running(&mut table, Launch { hosts: Hosts::Ask, ..pipe() }).await;
    let call = table.attend(peer.id, first_call());
    peer.tell(host_wanted(7));
    assert!(matches!(table.next_event().await, (1, Event::HostWanted(_))));
    drop(table);
    assert_eq!(peer.orders().await, [Control::Terminate]);
    peer.exit(0);
    let error = call.await.unwrap_err().to_string();
    assert!(error.contains("sandbox's network proxy") && error.contains("exited with code -1"), "{error}");
    assert_eq!(peer.orders().await, [REFUSAL]);
}

#[tokio::test(start_paused = true)]
async fn an_offline_or_approved_host_lets_the_command_go_on() {
    for (hosts, admission) in [(Hosts::Offline, Admission::Refuse), (Hosts::Ask, Admission::ForCommand)] {
        let mut table = table();
        let mut peer = Peer::running(&mut table, Launch { hosts, ..pipe() }).await;
        peer.tell(host_wanted(7));
        settle().await;
        table.judge(peer.id, 7, Admission::ForCommand);
        assert_eq!(peer.orders().await, [Control::Judge { ticket: 7, admission }]);
        peer.finish(0);
        let result = table.attend(peer.id, first_call()).await.unwrap().to_string();
        assert_eq!(result.contains("--allow-host a.test"), hosts == Hosts::Offline, "{result}");
        assert!(only_end(&mut table).await.is_success);
    }
}

#[tokio::test(start_paused = true)]
async fn a_background_jobs_denial_is_told_once_and_ends_nothing() {
    let mut table = table();
    let mut peer = Peer::running(&mut table, pipe()).await;
    peer.exit(0);
    assert!(only_end(&mut table).await.is_success);
    [7, 7].into_iter().for_each(|ticket| peer.tell(host_wanted(ticket)));
    wait_long().await;
    assert!(matches!(events(&mut table).await[..], [Event::Refused(_)]));
    assert_eq!((peer.orders().await, table.lingering()), (vec![REFUSAL, REFUSAL], vec![1]));

    table.release(peer.id);
    assert_eq!(peer.orders().await, [Control::Release]);
    peer.tell(Gone);
    assert!(matches!(events(&mut table).await[..], [Event::Gone]) && table.lingering().is_empty());
}

#[tokio::test(start_paused = true)]
async fn an_attachment_gets_the_real_code_or_is_dropped() {
    let lives = [
        (vec![started(), Exited(3), Drained, Exited(4), Gone], Some(3)),
        (vec![started(), Exited(0), host_wanted(7), Drained], None),
        (vec![started(), Lost("cut".into())], None),
        (vec![StartFailed(StartError::Cancelled)], None),
    ];
    for (life, expected) in lives {
        let (mut table, (finish, finished)) = (table(), tokio::sync::oneshot::channel());
        let attachment = Box::new(move |code, _| finish.send(code).unwrap());
        let peer = Peer::spawn(&mut table, Launch { attachment: Some(attachment), ..pipe() }).unwrap();
        life.into_iter().for_each(|event| peer.tell(event));
        assert_eq!(finished.await.ok(), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_write_to_an_unknown_or_closed_process_marks_it_exited() {
    for error in [WriteError::UnknownProcess, WriteError::StdinClosed] {
        let mut table = table();
        let peer = Peer::running(&mut table, terminal()).await;
        let call = table.attend(peer.id, write("x"));
        peer.tell(WriteFailed(error));
        let Err(Error::Failed { view, .. }) = call.await else { panic!("it is thought to run") };
        assert_eq!((view.is_running, view.tier), (false, Some(Tier::Landlock)));
        assert_eq!(only_end(&mut table).await.exit_code, Some(-1));
    }
}

#[tokio::test(start_paused = true)]
async fn a_terminate_changes_nothing_unless_it_succeeds() {
    let mut table = table();
    let peer = Peer::running(&mut table, pipe()).await;
    table.terminate(peer.id, "enough");
    sleep(Duration::from_secs(4)).await;
    assert!(events(&mut table).await.is_empty() && table.live().len() == 1);
    peer.tell(TerminateFailed("it survived SIGKILL".into()));
    let end = only_end(&mut table).await;
    assert!(end.exit_code == Some(-1) && end.output.contains("could not be ended: it survived SIGKILL"), "{end:?}");
    assert_eq!(table.lingering(), [peer.id]);
}

#[tokio::test(start_paused = true)]
async fn a_terminate_that_comes_after_the_exit_leaves_the_success() {
    let mut table = table();
    let peer = Peer::running(&mut table, pipe()).await;
    peer.tell(Exited(0));
    settle().await;
    table.terminate(peer.id, "too late");
    peer.tell(Drained);
    let end = only_end(&mut table).await;
    assert!(end.is_success && end.output.is_empty(), "{end:?}");
}
