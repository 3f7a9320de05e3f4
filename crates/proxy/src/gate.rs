//! Judges one command's requests: first the name, then the addresses.

use std::io;
use std::net::{IpAddr, SocketAddr};

use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::header::PROXY_AUTHORIZATION;
use hyper::{Method, Request, Uri};
use hyper_util::client::proxy::matcher::Intercept;
use tokio::sync::{mpsc, watch};
use url::Host;

use crate::address::is_public;
use crate::pattern::{Patterns, Target, host_of};
use crate::refusal::{Judging, Reason, Refusal};
use crate::{Proxy, USER};

pub struct Gate {
    pub proxy: Proxy,
    /// Hosts allowed for this command alone, and so only to requests that bear its token.
    pub grants: Patterns,
    /// Has a receiver for each request that is being judged.
    pub judging: watch::Sender<()>,
    credentials: String,
    refusals: mpsc::UnboundedSender<Refusal>,
}

/// What the gate needs to know of a request.
pub struct Petition {
    pub target: Target,
    pub is_tunnel: bool,
    has_token: bool,
}

pub enum Route {
    Direct(Vec<SocketAddr>),
    Upstream(Intercept),
}

pub enum Rejection {
    /// With the explanation.
    Refused(String),
    TokenNeeded,
    Unreachable(io::Error),
}

impl From<io::Error> for Rejection {
    fn from(error: io::Error) -> Rejection {
        Rejection::Unreachable(error)
    }
}

impl Gate {
    pub fn new(proxy: Proxy, token: &str, refusals: mpsc::UnboundedSender<Refusal>) -> Gate {
        let credentials = BASE64_STANDARD.encode(format!("{USER}:{token}"));
        Gate { proxy, grants: Patterns::default(), judging: watch::Sender::new(()), credentials, refusals }
    }

    pub fn petition<B>(&self, request: &Request<B>) -> Option<Petition> {
        let authorization = request.headers().get(PROXY_AUTHORIZATION).and_then(|value| value.to_str().ok());
        Some(Petition {
            target: Target::of(request.uri())?,
            is_tunnel: request.method() == Method::CONNECT,
            has_token: authorization.and_then(|value| value.rsplit(' ').next()) == Some(&self.credentials),
        })
    }

    pub async fn admit(&self, petition: &Petition) -> Result<Route, Rejection> {
        let target = &petition.target;
        let mut judging = self.judging.subscribe();
        if self.proxy.denied.covers(target) {
            judging = self.refuse(petition, (Reason::Denied, None), judging).await?;
        } else if !self.proxy.allowed.covers(target) && !self.is_granted(petition, target)? {
            judging = self.refuse(petition, (Reason::NotListed, None), judging).await?;
        }
        let upstream = self.upstream(petition);
        // Only the upstream knows what a name means to it, but an address is the same to both.
        let addresses = match (&upstream, &target.host) {
            (Some(_), Host::Domain(_)) => Vec::new(),
            _ => self.proxy.network.addresses(target).await?,
        };
        let (mut checked, mut fault) = (Vec::new(), None);
        for address in addresses {
            match self.check(petition, address) {
                Ok(None) => checked.push(address),
                Ok(Some(reason)) => fault = fault.or(Some(Ok((reason, Some(address.ip()))))),
                Err(token_needed) => fault = Some(Err(token_needed)),
            }
        }
        if let Some(fault) = fault.filter(|_| checked.is_empty()) {
            self.refuse(petition, fault?, judging).await?;
        }
        Ok(upstream.map_or(Route::Direct(checked), Route::Upstream))
    }

    /// What is wrong with an address of a name that passed.
    fn check(&self, petition: &Petition, address: SocketAddr) -> Result<Option<Reason>, Rejection> {
        let target = Target { host: host_of(address.ip()), port: address.port() };
        if self.proxy.denied.names(&target) {
            return Ok(Some(Reason::Denied));
        }
        let passes =
            is_public(address.ip()) || self.proxy.allowed.names(&target) || self.is_granted(petition, &target)?;
        Ok((!passes).then_some(Reason::PrivateAddress))
    }

    fn is_granted(&self, petition: &Petition, target: &Target) -> Result<bool, Rejection> {
        match self.grants.names(target) {
            true if !petition.has_token => Err(Rejection::TokenNeeded),
            is_granted => Ok(is_granted),
        }
    }

    fn upstream(&self, Petition { target, is_tunnel, .. }: &Petition) -> Option<Intercept> {
        let scheme = if *is_tunnel { "https" } else { "http" };
        self.proxy.upstream.intercept(&Uri::try_from(format!("{scheme}://{target}")).ok()?)
    }

    /// Holds the request until its refusal is allowed or dropped. A request that is held counts as judged.
    async fn refuse(
        &self,
        petition: &Petition,
        fault: (Reason, Option<IpAddr>),
        judging: Judging,
    ) -> Result<Judging, Rejection> {
        let (refusal, allowed) = Refusal::new(&petition.target, petition.is_tunnel, fault, self.judging.clone());
        let explanation = refusal.explanation();
        // With no listener to take it, the refusal is dropped and stands.
        let _ = self.refusals.send(refusal);
        drop(judging);
        allowed.await.map_err(|_| Rejection::Refused(explanation))
    }
}
