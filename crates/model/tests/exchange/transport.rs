//! Addresses, headers, connections and TLS.

use std::process::Command;

use testkit::{raw, say};
use tokio::net::TcpSocket;
use windlass_model::{Client, ErrorKind, Wire};

use crate::{KEY, Outcome, Talk, WIRES, provider};

#[tokio::test]
async fn each_wire_has_its_own_endpoint_and_way_to_send_the_key() {
    for (wire, endpoint) in WIRES.into_iter().zip(["responses", "chat/completions", "messages"]) {
        let mut talk = Talk::new(wire, [say("hi")]);
        talk.provider.base_url += "/";
        talk.provider.headers.push(("X-Team".into(), "blue".into()));
        talk.provider.query.push(("api-version".into(), "a&b".into()));
        talk.ask().await.end.unwrap();

        let request = talk.scripted.latest();
        assert_eq!(request.path, format!("/v1/{endpoint}?api-version=a%26b"));
        let bearer = format!("Bearer {KEY}");
        let expected = match wire {
            Wire::Messages => [None, Some(KEY), Some("2023-06-01")],
            _ => [Some(bearer.as_str()), None, None],
        };
        assert_eq!(["authorization", "x-api-key", "anthropic-version"].map(|name| request.header(name)), expected);
        assert_eq!(["x-team", "content-type"].map(|name| request.header(name).unwrap()), ["blue", "application/json"]);
    }
}

#[tokio::test]
async fn a_refused_connection_names_the_url_without_its_query() {
    // Bound but not listening, so that nothing else can take the port.
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}/v1", socket.local_addr().unwrap());
    let mut talk = Talk::new(Wire::Responses, [say("unheard")]);
    (talk.provider.base_url, talk.provider.request_retries) = (format!("{url}?key={KEY}"), 1);
    let message = talk.ask().await.end.unwrap_err().message;
    let cause = "Connection refused (os error 111)";
    assert_eq!(message, format!("cannot connect to {url}/responses: {cause} (gave up after attempt 2)"));
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let elsewhere = testkit::Model::http();
    let redirect = raw([""]).status(307).header("location", &format!("{}/responses", elsewhere.url));
    let error = Talk::new(Wire::Responses, [redirect]).ask().await.end.unwrap_err();
    assert_eq!((error.kind, elsewhere.requests().len()), (ErrorKind::Permanent, 0));
    assert!(error.message.contains("answered 307") && error.message.contains("base_url"), "{error}");
}

#[tokio::test]
async fn connections_are_used_again() {
    for wire in WIRES {
        let talk = Talk::new(wire, [say("hi")]);
        let client = talk.client();
        for _ in 0..20 {
            Outcome::of(talk.exchange(&client)).await.end.unwrap();
        }
        // The next request can overtake a connection that is on its way back to the pool.
        let connections: Vec<_> = talk.scripted.requests().iter().map(|request| request.connection).collect();
        assert!(connections.iter().all(|&connection| connection < 5), "{wire:?}: {connections:?}");
    }
}

#[tokio::test]
async fn models_are_listed() {
    let talk = Talk::new(Wire::Chat, [say("unheard")]);
    talk.scripted.offer(&["small", "large"]);
    assert_eq!(talk.client().models().await.unwrap(), ["small", "large"]);
}

#[test]
fn an_unusable_provider_is_refused_without_showing_its_key() {
    let refusal = |provider| Client::new(provider).err().unwrap().message;
    let expected = "provider `scripted`: base_url must be an http:// or https:// URL";
    assert_eq!(refusal(provider(Wire::Chat, "localhost:1/v1")), expected);

    let mut broken = provider(Wire::Chat, "http://localhost:1/v1");
    broken.key = Some(format!("{KEY}\nmore"));
    let message = refusal(broken);
    assert!(message.contains("`authorization` holds a line break") && !message.contains(KEY), "{message}");
}

/// A process reads its roots once, so the trusting half runs in a second one.
#[tokio::test]
async fn https_needs_a_trusted_authority() {
    const TRUSTED_URL: &str = "TRUSTED_MODEL_URL";
    let mut talk = Talk::new(Wire::Responses, [say("unheard")]);
    if let Ok(url) = std::env::var(TRUSTED_URL) {
        talk.provider.base_url = url;
        return assert_eq!(talk.ask().await.text(), "done");
    }

    let secure = testkit::Model::https();
    talk.provider.base_url = secure.url.clone();
    let error = talk.ask().await.end.unwrap_err();
    assert!(error.kind == ErrorKind::Permanent && error.message.contains("SSL_CERT_FILE"), "{error}");
    assert_eq!(secure.requests().len(), 0);

    let mut trusting = Command::new(std::env::current_exe().unwrap());
    trusting
        .arg("https_needs_a_trusted_authority")
        .env(TRUSTED_URL, &secure.url)
        .env("SSL_CERT_FILE", secure.authority());
    let output = trusting.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    assert_eq!(secure.requests().len(), 1);
}
