use super::*;

#[tokio::test]
async fn each_request_of_a_connection_is_judged_and_names_only_the_judged_host() {
    let mut rig = Rig::new("a.test", "", &[]).await;
    let headers = format!("Host: b.test\r\nContent-Length: 6\r\n{TOKEN}Connection: x-hop\r\nX-Hop: 1\r\n");
    let mut client = rig.send(&format!("POST http://u@a.test:81?q HTTP/1.1\r\n{headers}\r\na\n\r\nbc"));
    let mut far = rig.admitted().await;
    let sent = "POST /?q HTTP/1.1\r\nHost: a.test:81\r\nContent-Length: 6\r\n\r\na\n\r\nbc";
    assert_eq!(read_until(&mut far, "bc").await, sent);
    write(&mut far, "HTTP/1.0 302 Found\r\nLocation: http://b.test/\r\nConnection: close\r\n\r\nmoved").await;
    drop(far);
    assert_eq!(
        read_until(&mut client, "0\r\n\r\n").await,
        "HTTP/1.1 302 Found\r\nLocation: http://b.test/\r\ntransfer-encoding: chunked\r\n\r\n5\r\nmoved\r\n0\r\n\r\n"
    );
    write(&mut client, &get("b.test", "")).await;
    assert_eq!(rig.queued().await.unwrap().host, "b.test");
}

#[tokio::test]
async fn a_tunnel_carries_early_bytes_and_a_half_close() {
    let mut rig = Rig::new("a.test", "", &[]).await;
    let mut client = rig.send("CONNECT a.test:443 HTTP/1.0\r\n\r\nping");
    client.shutdown().await.unwrap();
    let mut far = rig.admitted().await;
    assert_eq!(read_until(&mut far, "g").await, "ping");
    assert!(is_closed(&mut far).await);
    write(&mut far, "pong").await;
    assert_eq!(read_until(&mut client, "pong").await, "HTTP/1.0 200 OK\r\n\r\npong");
}

#[tokio::test]
async fn dropping_the_listener_closes_both_ends_of_everything() {
    let unfinished = "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n";
    for (request, answer) in
        [(connect("a.test:1") + NO_CONTENT, ""), (get("a.test", ""), ""), (get("a.test", ""), unfinished)]
    {
        let mut rig = Rig::new("a.test", "", &[]).await;
        let mut client = rig.send(&request);
        let mut far = rig.admitted().await;
        head(&mut far).await;
        write(&mut far, answer).await;
        if request.starts_with("CONNECT") || !answer.is_empty() {
            head(&mut client).await;
        }
        drop(rig);
        assert!(is_closed(&mut client).await && is_closed(&mut far).await);
    }
}

#[tokio::test]
async fn what_cannot_be_forwarded_is_answered() {
    let mut rig = Rig::new("*", "", &[]).await;
    for (request, status) in [
        ("GET / HTTP/1.1\r\nHost: a.test\r\n\r\n".into(), "400"),
        (connect("a.test"), "400"),
        (connect("0xa.1:80"), "400"),
        (get("a.test", &format!("X: {}\r\n", "x".repeat(64 << 10))), "431"),
        ("GET https://a.test/ HTTP/1.1\r\n\r\n".into(), "501"),
        (connect("down.test:1"), "502"),
    ] {
        let mut client = rig.send("");
        let exchange = async {
            write(&mut client, &request).await;
            head(&mut client).await
        };
        tokio::select! {
            refusal = rig.listener.next() => panic!("{refusal:?}"),
            head = exchange => assert_eq!(&head[9..12], status),
        }
    }
    assert_eq!(rig.log(), "a.test down.test 203.0.113.0:1");
}

#[tokio::test]
async fn the_users_proxy_gets_the_name_and_its_own_credentials() {
    let environment = [("all_proxy", "http://u:p@private.test:3128"), ("NO_PROXY", "near.test")];
    let ours = "proxy-authorization: basic dtpw\r\n\r\n";
    for (request, sent, log) in [
        (
            connect("a.test:443"),
            format!("connect a.test:443 http/1.1\r\nhost: a.test:443\r\n{ours}"),
            "private.test 10.0.0.1:3128",
        ),
        (
            get("a.test", TOKEN),
            format!("get http://a.test/ http/1.1\r\nhost: a.test\r\n{ours}"),
            "private.test 10.0.0.1:3128",
        ),
        (get("near.test", TOKEN), "get / http/1.1\r\nhost: near.test\r\n\r\n".into(), "near.test 203.0.113.7:80"),
    ] {
        let mut rig = Rig::new("*", "", &environment).await;
        let mut client = rig.send(&request);
        let mut far = rig.admitted().await;
        assert_eq!((head(&mut far).await.to_lowercase(), &*rig.log()), (sent, log));
        write(&mut far, "HTTP/1.1 200 OK\r\n\r\nhello").await;
        assert!(read_until(&mut client, "hello").await.starts_with("HTTP/1.1 200 OK"));

        let _client = rig.send(&connect("10.0.0.2:1"));
        assert_eq!(rig.queued().await.unwrap().reason, Reason::PrivateAddress);
    }
}

#[tokio::test]
async fn a_proxy_that_cannot_be_used_is_not_bypassed() {
    let mut rig = Rig::new("*", "", &[("ALL_PROXY", "socks5://private.test:1080")]).await;
    let mut client = rig.send(&connect("a.test:443"));
    assert!(rig.queued().await.is_none());
    let expected = "502 a.test:443 could not be reached: the upstream proxy is not an http:// one";
    assert_eq!((&*notice(&mut client).await, &*rig.log()), (expected, ""));
}
