//! An HTTP proxy that admits or refuses a command's connections.
//!
//! A name is matched against the lists, only then resolved, once, and dialled at an address that was checked.
//! Resolving first would leak data through DNS, and resolving twice would let the answer change.

mod address;
mod client;
mod connection;
mod forward;
mod gate;
mod listener;
mod network;
mod pattern;
mod refusal;
#[cfg(test)]
mod tests;

use std::io;
use std::net::TcpListener;
use std::sync::Arc;

use hyper_util::client::proxy::matcher::Matcher;

pub use listener::Listener;
pub use pattern::BadPattern;
pub use refusal::{Reason, Refusal};

use network::Network;
use pattern::Patterns;

/// The user name in the proxy's URL, whose password is the command's token.
const USER: &str = "windlass";

/// A thread's network policy.
#[derive(Clone)]
pub struct Proxy {
    allowed: Arc<Patterns>,
    denied: Arc<Patterns>,
    upstream: Arc<Matcher>,
    network: Arc<dyn Network>,
}

impl Proxy {
    /// A pattern is a host, `*.example.com` for its subdomains, `**.example.com` for those and itself, or `*`; any of
    /// them may end in `:port`. `environment` gives the variables that name the user's own proxy.
    pub fn new(
        allow: &[String],
        deny: &[String],
        environment: impl Fn(&str) -> Option<String>,
    ) -> Result<Proxy, BadPattern> {
        let variable = |name: &str| environment(name).or_else(|| environment(&name.to_lowercase())).unwrap_or_default();
        let upstream = Matcher::builder()
            .http(variable("HTTP_PROXY"))
            .https(variable("HTTPS_PROXY"))
            .all(variable("ALL_PROXY"))
            .no(variable("NO_PROXY"));
        Ok(Proxy {
            allowed: Arc::new(Patterns::parse(allow)?),
            denied: Arc::new(Patterns::parse(deny)?),
            upstream: Arc::new(upstream.build_lossy()),
            network: Arc::new(network::System),
        })
    }

    /// Allows one host, on any port, for the rest of the thread. A deny entry still wins.
    pub fn grant(&self, host: &str) {
        self.allowed.add(host);
    }

    /// Takes one command's connections from `socket`. `token` is the one given to [`variables`].
    pub fn listen(&self, socket: TcpListener, token: &str) -> io::Result<Listener> {
        Listener::new(self.clone(), socket, token)
    }
}

/// The environment that sends a command to its listener. `token` must need no escaping in a URL.
pub fn variables(port: u16, token: &str) -> Vec<(String, String)> {
    let url = format!("http://{USER}:{token}@127.0.0.1:{port}");
    [("HTTP_PROXY", &*url), ("HTTPS_PROXY", &url), ("ALL_PROXY", &url), ("NO_PROXY", "localhost,127.0.0.1,::1")]
        .into_iter()
        .flat_map(|(name, value)| [(name.to_owned(), value.to_owned()), (name.to_lowercase(), value.to_owned())])
        .chain([("NODE_USE_ENV_PROXY".to_owned(), "1".to_owned())])
        .collect()
}
