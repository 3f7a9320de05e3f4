use super::*;

#[tokio::test]
async fn only_a_listed_name_is_resolved_and_only_a_checked_address_dialled() {
    use Reason::*;
    for (allow, deny, host, refused, log) in [
        ("a.test", "", "A.test.", None, "a.test 203.0.113.7:443"),
        ("a.test", "*:22", "a.test", None, "a.test 203.0.113.7:443"),
        ("", "", "a.test", Some(NotListed), ""),
        ("a.test:80", "", "a.test", Some(NotListed), ""),
        ("a.test", "*.test", "a.test", Some(Denied), ""),
        ("*", "203.0.113.7", "a.test", Some(Denied), "a.test"),
        ("*", "203.0.113.7", "[::ffff:203.0.113.7]", Some(Denied), ""),
        ("*", "", "10.0.0.1", Some(PrivateAddress), ""),
        ("*", "", "private.test", Some(PrivateAddress), "private.test"),
        ("*", "", "mapped.test", Some(PrivateAddress), "mapped.test"),
        ("* 10.0.0.1:80", "", "private.test", Some(PrivateAddress), "private.test"),
        ("* 10.0.0.1", "", "private.test", None, "private.test 10.0.0.1:443"),
        ("*", "", "mixed.test", None, "mixed.test 203.0.113.7:443"),
        ("*", "", "changing.test", None, "changing.test 203.0.113.7:443"),
        ("*", "", "flaky.test", None, "flaky.test 203.0.113.0:443 203.0.113.7:443"),
    ] {
        let mut rig = Rig::new(allow, deny, &[]).await;
        let mut client = rig.send(&connect(&format!("{host}:443")));
        assert_eq!(rig.queued().await.map(|refusal| refusal.reason), refused, "{host}");
        assert_eq!(&head(&mut client).await[9..12], if refused.is_some() { "403" } else { "200" }, "{host}");
        assert_eq!(rig.log(), log);
    }
}

#[tokio::test]
async fn a_dropped_refusal_answers_with_the_setting_that_would_allow_it() {
    let mut rig = Rig::new("private.test", "bad.test", &[]).await;
    let allow = |host| format!("To allow it, pass `--allow-host {host}` or add that to `allow_hosts` in config.toml.");
    for (host, why) in [
        ("a.test", format!("it is not on the allowlist. {}", allow("a.test"))),
        ("private.test", format!("10.0.0.1 is a local or private address. {}", allow("10.0.0.1"))),
        ("bad.test", "a deny entry matches bad.test. To allow it, remove that entry from config.toml.".into()),
    ] {
        let mut client = rig.send(&get(host, ""));
        let refusal = rig.listener.next().await;
        assert_eq!((&*refusal.host, refusal.port, refusal.is_tunnel), (host, 80, false));
        drop(refusal);
        assert_eq!(notice(&mut client).await, format!("403 Network access to {host} was denied: {why}"));
    }
}

#[tokio::test]
async fn allowing_passes_one_unlisted_request_and_nothing_else() {
    let mut rig = Rig::new("", "bad.test", &[]).await;
    for (host, reasons, status) in [
        ("a.test:1", &[Reason::NotListed][..], "200"),
        ("a.test:1", &[Reason::NotListed], "200"),
        ("bad.test:1", &[Reason::Denied], "403"),
        ("private.test:1", &[Reason::NotListed, Reason::PrivateAddress], "403"),
    ] {
        let mut client = rig.send(&connect(host));
        for &reason in reasons {
            let refusal = rig.queued().await.unwrap();
            assert_eq!((refusal.reason, refusal.is_tunnel), (reason, true));
            refusal.allow();
        }
        assert_eq!(&head(&mut client).await[9..12], status, "{host}");
    }
}

#[tokio::test]
async fn a_commands_grant_needs_its_token_and_a_threads_needs_none() {
    let mut rig = Rig::new("", "", &[]).await;
    let mut sibling = Rig::under(rig.proxy.clone(), rig.fake.clone());
    rig.listener.grant("a.test");
    rig.listener.grant("*");

    let mut client = rig.send(&get("a.test", "Proxy-Authorization: Basic b3RoZXI=\r\n"));
    assert!(rig.queued().await.is_none());
    assert_eq!(notice(&mut client).await, "407 Send the credentials that are in HTTP_PROXY.");
    write(&mut client, &get("a.test", TOKEN)).await;
    rig.admitted().await;

    let _clients = (rig.send(&get("b.test", "")), sibling.send(&get("a.test", TOKEN)));
    assert_eq!(rig.queued().await.unwrap().host, "b.test");
    assert_eq!(sibling.queued().await.unwrap().host, "a.test");

    rig.proxy.grant("a.test");
    let _client = sibling.send(&get("a.test", ""));
    sibling.admitted().await;
}
