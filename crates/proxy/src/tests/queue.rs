use super::*;
use crate::listener::MOST_CONNECTIONS;

#[tokio::test]
async fn with_no_connection_nothing_is_awaited() {
    let mut rig = Rig::new("", "", &[]).await;
    assert!(matches!(rig.queued().now_or_never(), Some(None)));
}

#[tokio::test]
async fn clients_that_hung_up_are_all_refused() {
    let mut rig = Rig::new("private.test", "", &[]).await;
    for request in [get("a.test", ""), connect("b.test:443"), get("private.test", ""), "GET htt".into(), "".into()] {
        drop(rig.send(&request));
    }
    let mut hosts = Vec::new();
    while let Some(refusal) = rig.queued().await {
        hosts.push(refusal.host);
    }
    hosts.sort();
    assert_eq!(hosts, ["a.test", "b.test", "private.test"]);
}

#[tokio::test]
async fn a_pipelined_request_is_waited_for() {
    let mut rig = Rig::new("a.test", "", &[]).await;
    let _client = rig.send(&(get("a.test", "") + &get("b.test", "")));
    let mut far = rig.admitted().await;
    head(&mut far).await;
    write(&mut far, NO_CONTENT).await;
    assert_eq!(rig.queued().await.unwrap().host, "b.test");
}

#[tokio::test]
async fn what_is_idle_tunnelled_forwarded_or_held_delays_nothing() {
    let mut rig = Rig::new("a.test", "", &[]).await;
    let mut kept_alive = rig.send(&get("a.test", ""));
    let mut far = rig.admitted().await;
    head(&mut far).await;
    write(&mut far, NO_CONTENT).await;
    head(&mut kept_alive).await;
    let _clients =
        ["".into(), connect("a.test:1") + "data", get("a.test", ""), get("b.test", "")].map(|r| rig.send(&r));
    let _held = rig.queued().await.unwrap();
    assert!(rig.queued().await.is_none());
}

#[tokio::test]
async fn a_silent_resolver_is_given_up_at_the_deadline() {
    let mut rig = Rig::new("*", "", &[]).await;
    let _client = rig.send(&get("silent.test", ""));
    let deadline = Instant::now() + Duration::from_millis(20);
    assert!(rig.listener.next_queued(deadline).await.is_none());
    assert!(Instant::now() >= deadline);
}

#[tokio::test(start_paused = true)]
async fn a_connection_over_the_limit_waits_until_idle_ones_time_out() {
    let mut rig = Rig::new("", "", &[]).await;
    let start = Instant::now();
    let mut idle = Vec::new();
    for _ in 0..MOST_CONNECTIONS {
        idle.push(rig.send(""));
        assert!(rig.listener.next_queued(start).await.is_none());
    }
    let _client = rig.send(&get("a.test", ""));
    assert_eq!(rig.listener.next().await.host, "a.test");
    assert!(start.elapsed() >= Duration::from_secs(30));
}

#[tokio::test]
async fn a_listener_can_be_owned_by_a_task() {
    let mut rig = Rig::new("", "", &[]).await;
    let _client = rig.send(&get("a.test", ""));
    let task = tokio::spawn(async move { (rig.listener.next().await.host, rig.queued().await.is_none()) });
    assert_eq!(task.await.unwrap(), ("a.test".to_owned(), true));
}
