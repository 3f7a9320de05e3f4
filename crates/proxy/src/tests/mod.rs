//! A listener whose resolver and dialer are fakes: every dial ends at a socket that the test holds.

mod forwarding;
mod policy;
mod queue;

use std::io::Write;
use std::net::{IpAddr, SocketAddr};
use std::sync::Mutex;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::Instant;

use super::*;

const TOKEN: &str = "Proxy-Authorization: Basic d2luZGxhc3M6ZHVtbXk=\r\n";
const NO_CONTENT: &str = "HTTP/1.1 204 No Content\r\n\r\n";

struct Fake {
    site: tokio::net::TcpListener,
    log: Mutex<Vec<String>>,
}

impl Network for Fake {
    fn resolve<'a>(&'a self, name: &'a str) -> BoxFuture<'a, io::Result<Vec<IpAddr>>> {
        let mut log = self.log.lock().unwrap();
        let answers = match name {
            "private.test" => "10.0.0.1",
            "mapped.test" => "::ffff:10.0.0.1",
            "mixed.test" => "10.0.0.1 203.0.113.7",
            "changing.test" if log.iter().any(|entry| entry == name) => "10.0.0.1",
            "flaky.test" => "203.0.113.0 203.0.113.7",
            "down.test" => "203.0.113.0",
            "silent.test" => return std::future::pending().boxed(),
            _ => "203.0.113.7",
        };
        log.push(name.to_owned());
        async move {
            tokio::time::sleep(Duration::from_millis(2)).await;
            Ok(answers.split(' ').map(|answer| answer.parse().unwrap()).collect())
        }
        .boxed()
    }

    fn dial(&self, address: SocketAddr) -> BoxFuture<'_, io::Result<TcpStream>> {
        self.log.lock().unwrap().push(address.to_string());
        if address.ip() == IpAddr::from([203, 0, 113, 0]) {
            return async { Err(io::ErrorKind::ConnectionRefused.into()) }.boxed();
        }
        TcpStream::connect(self.site.local_addr().unwrap()).boxed()
    }
}

struct Rig {
    proxy: Proxy,
    listener: Listener,
    address: SocketAddr,
    fake: Arc<Fake>,
}

impl Rig {
    async fn new(allow: &str, deny: &str, environment: &[(&str, &str)]) -> Rig {
        let list = |text: &str| text.split_whitespace().map(String::from).collect::<Vec<_>>();
        let variable = |name: &str| environment.iter().find(|entry| entry.0 == name).map(|entry| entry.1.to_owned());
        let site = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let fake = Arc::new(Fake { site, log: Mutex::default() });
        Rig::under(Proxy { network: fake.clone(), ..Proxy::new(&list(allow), &list(deny), variable).unwrap() }, fake)
    }

    fn under(proxy: Proxy, fake: Arc<Fake>) -> Rig {
        let socket = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = socket.local_addr().unwrap();
        Rig { listener: proxy.listen(socket, "dummy").unwrap(), proxy, address, fake }
    }

    /// Connects and sends without yielding to the runtime, as another process would.
    fn send(&self, request: &str) -> TcpStream {
        let mut client = std::net::TcpStream::connect(self.address).unwrap();
        client.write_all(request.as_bytes()).unwrap();
        client.set_nonblocking(true).unwrap();
        TcpStream::from_std(client).unwrap()
    }

    /// The next queued refusal, which must be known without the help of the deadline.
    async fn queued(&mut self) -> Option<Refusal> {
        let deadline = Instant::now() + Duration::from_secs(20);
        let refusal = self.listener.next_queued(deadline).await;
        assert!(Instant::now() < deadline);
        refusal
    }

    /// The far end of the next connection, which must be admitted.
    async fn admitted(&mut self) -> TcpStream {
        tokio::select! {
            refusal = self.listener.next() => panic!("{refusal:?}"),
            far = self.fake.site.accept() => far.unwrap().0,
        }
    }

    /// Every name that was resolved and address that was dialled, in order.
    fn log(&self) -> String {
        self.fake.log.lock().unwrap().join(" ")
    }
}

fn connect(authority: &str) -> String {
    format!("CONNECT {authority} HTTP/1.1\r\n\r\n")
}

fn get(host: &str, headers: &str) -> String {
    format!("GET http://{host}/ HTTP/1.1\r\n{headers}\r\n")
}

async fn write(stream: &mut TcpStream, text: &str) {
    stream.write_all(text.as_bytes()).await.unwrap();
}

async fn read_until(stream: &mut TcpStream, end: &str) -> String {
    let mut text = String::new();
    while !text.ends_with(end) {
        text.push(stream.read_u8().await.expect(&text).into());
    }
    text
}

async fn head(stream: &mut TcpStream) -> String {
    read_until(stream, "\r\n\r\n").await
}

/// The status and body of an answer from the proxy itself.
async fn notice(stream: &mut TcpStream) -> String {
    format!("{} {}", &head(stream).await[9..12], read_until(stream, "\n").await.trim_end())
}

async fn is_closed(stream: &mut TcpStream) -> bool {
    stream.read_u8().await.is_err()
}

#[test]
fn the_variables_come_in_both_cases() {
    let variables: std::collections::HashMap<_, _> = variables(8080, "dummy").into_iter().collect();
    assert_eq!(variables.len(), 9);
    assert_eq!(variables["https_proxy"], "http://windlass:dummy@127.0.0.1:8080");
    assert_eq!(variables["NO_PROXY"], "localhost,127.0.0.1,::1");
}
