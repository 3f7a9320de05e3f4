//! Resolving and dialling, behind a trait so that tests reach no real host.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, select_ok};
use tokio::net::{TcpStream, lookup_host};
use tokio::time::{sleep, timeout};
use url::Host;

use crate::pattern::Target;

/// For resolving a name, and again for connecting to it.
const TIMEOUT: Duration = Duration::from_secs(30);
/// The head start of each address over the next, so that a dead route costs little (RFC 8305).
const HEAD_START: Duration = Duration::from_millis(250);

pub trait Network: Send + Sync {
    fn resolve<'a>(&'a self, name: &'a str) -> BoxFuture<'a, io::Result<Vec<IpAddr>>>;
    fn dial(&self, address: SocketAddr) -> BoxFuture<'_, io::Result<TcpStream>>;
}

impl dyn Network {
    pub async fn addresses(&self, target: &Target) -> io::Result<Vec<SocketAddr>> {
        let addresses = match &target.host {
            Host::Domain(name) => timeout(TIMEOUT, self.resolve(name)).await??,
            Host::Ipv4(address) => vec![IpAddr::V4(*address)],
            Host::Ipv6(address) => vec![IpAddr::V6(*address)],
        };
        Ok(addresses.into_iter().map(|address| SocketAddr::new(address.to_canonical(), target.port)).collect())
    }

    /// Connects to the first of `addresses` that answers.
    pub async fn connect(&self, addresses: &[SocketAddr]) -> io::Result<TcpStream> {
        if addresses.is_empty() {
            return Err(io::Error::other("it has no address"));
        }
        let attempt = async |place: u32, address: SocketAddr| {
            if place > 0 {
                sleep(HEAD_START * place).await;
            }
            self.dial(address).await
        };
        let attempts: Vec<_> = (0..).zip(addresses).map(|(place, &address)| attempt(place, address).boxed()).collect();
        let (stream, _) = timeout(TIMEOUT, select_ok(attempts)).await??;
        stream.set_nodelay(true)?;
        Ok(stream)
    }
}

pub struct System;

impl Network for System {
    fn resolve<'a>(&'a self, name: &'a str) -> BoxFuture<'a, io::Result<Vec<IpAddr>>> {
        async move { Ok(lookup_host((name, 0)).await?.map(|address| address.ip()).collect()) }.boxed()
    }

    fn dial(&self, address: SocketAddr) -> BoxFuture<'_, io::Result<TcpStream>> {
        TcpStream::connect(address).boxed()
    }
}
