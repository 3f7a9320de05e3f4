//! A request that the policy refuses, held while its owner decides.

use std::net::IpAddr;

use tokio::sync::{oneshot, watch};

use crate::pattern::{Target, host_of};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    NotListed,
    Denied,
    PrivateAddress,
}

/// Dropping it answers the request with 403 and the explanation.
#[derive(Debug)]
pub struct Refusal {
    pub host: String,
    pub port: u16,
    /// Whether the request is a `CONNECT`.
    pub is_tunnel: bool,
    pub reason: Reason,
    /// The address at fault, where the name itself passed.
    address: Option<IpAddr>,
    judging: watch::Sender<()>,
    allowance: oneshot::Sender<Judging>,
}

/// While one lives, a request is still being judged.
pub type Judging = watch::Receiver<()>;

impl Refusal {
    pub(crate) fn new(
        target: &Target,
        is_tunnel: bool,
        (reason, address): (Reason, Option<IpAddr>),
        judging: watch::Sender<()>,
    ) -> (Refusal, oneshot::Receiver<Judging>) {
        let (allowance, allowed) = oneshot::channel();
        let host = target.host.to_string();
        (Refusal { host, port: target.port, is_tunnel, reason, address, judging, allowance }, allowed)
    }

    /// Lets this one request go on to the address check, if all that is wrong is that its host is not listed.
    pub fn allow(self) {
        if self.reason == Reason::NotListed {
            // The receiver is gone only if the listener is.
            let _ = self.allowance.send(self.judging.subscribe());
        }
    }

    pub fn explanation(&self) -> String {
        let culprit = self.address.map_or_else(|| self.host.clone(), |address| host_of(address).to_string());
        let allow = format!("To allow it, pass `--allow-host {culprit}` or add that to `allow_hosts` in config.toml.");
        let why = match self.reason {
            Reason::NotListed => format!("it is not on the allowlist. {allow}"),
            Reason::PrivateAddress => format!("{culprit} is a local or private address. {allow}"),
            Reason::Denied => {
                format!("a deny entry matches {culprit}. To allow it, remove that entry from config.toml.")
            }
        };
        format!("Network access to {} was denied: {why}", self.host)
    }
}
