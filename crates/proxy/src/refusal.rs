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

    /// A sentence.
    pub fn message(&self) -> String {
        let why = match self.reason {
            Reason::NotListed => "it is not on the allowlist".into(),
            Reason::PrivateAddress => format!("{} is a local or private address", self.culprit()),
            Reason::Denied => format!("a deny entry matches {}", self.culprit()),
        };
        format!("Network access to {} was denied: {why}.", self.host)
    }

    /// What would let it through.
    pub fn remedy(&self) -> String {
        match self.reason {
            Reason::Denied => "a configuration that does not deny the host".into(),
            _ => format!("--allow-host {}", self.culprit()),
        }
    }

    /// The message, with advice.
    pub fn explanation(&self) -> String {
        let advice = match self.reason {
            Reason::Denied => "remove that entry from".into(),
            _ => format!("pass `{}` or add that to `allow_hosts` in", self.remedy()),
        };
        format!("{} To allow it, {advice} config.toml.", self.message())
    }

    fn culprit(&self) -> String {
        self.address.map_or_else(|| self.host.clone(), |address| host_of(address).to_string())
    }
}
