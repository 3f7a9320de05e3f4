//! Hosts in one spelling, and the patterns that match them.

use std::fmt;
use std::net::{IpAddr, Ipv6Addr};
use std::str::FromStr;
use std::sync::{PoisonError, RwLock};

use hyper::Uri;
use url::Host;

const LONGEST_NAME: usize = 253;

#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not a host pattern: write example.com, example.com:443, *.example.com, **.example.com or an address")]
pub struct BadPattern(String);

/// Where a request wants to go.
pub struct Target {
    pub host: Host,
    pub port: u16,
}

impl Target {
    pub fn of(uri: &Uri) -> Option<Target> {
        let port = match (uri.port_u16(), uri.scheme_str()) {
            (Some(port), _) => port,
            (None, Some("http")) => 80,
            (None, Some("https")) => 443,
            (None, _) => return None,
        };
        Some(Target { host: normalise(uri.host()?)?, port })
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

/// The one spelling of a host, or `None` for what programs might read in different ways, such as `0x7f.1`.
fn normalise(text: &str) -> Option<Host> {
    let text = text.strip_suffix('.').unwrap_or(text);
    let is_label =
        |label: &str| !label.is_empty() && label.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_".contains(&b));
    match Host::parse(text).ok().filter(|_| !text.contains('%'))? {
        Host::Ipv4(address) => (address.to_string() == text).then_some(Host::Ipv4(address)),
        Host::Ipv6(address) => Some(host_of(address.into())),
        Host::Domain(name) => {
            (name.len() <= LONGEST_NAME && name.split('.').all(is_label)).then_some(Host::Domain(name))
        }
    }
}

pub fn host_of(address: IpAddr) -> Host {
    match address.to_canonical() {
        IpAddr::V4(address) => Host::Ipv4(address),
        IpAddr::V6(address) => Host::Ipv6(address),
    }
}

/// A list that grants can add to.
#[derive(Default)]
pub struct Patterns(RwLock<Vec<Pattern>>);

impl Patterns {
    pub fn parse(patterns: &[String]) -> Result<Patterns, BadPattern> {
        patterns.iter().map(|text| text.parse()).collect::<Result<_, _>>().map(RwLock::new).map(Patterns)
    }

    /// Adds one host, never a wildcard. What is no host can match no request, and is left out.
    pub fn add(&self, host: &str) {
        let pattern = normalise(host).map(|host| Pattern { hosts: Hosts::One(host), port: None });
        self.0.write().unwrap_or_else(PoisonError::into_inner).extend(pattern);
    }

    pub fn covers(&self, target: &Target) -> bool {
        self.any(|pattern| pattern.matches(target))
    }

    /// Whether `target` is written out, and not merely covered by a wildcard.
    pub fn names(&self, target: &Target) -> bool {
        self.any(|pattern| matches!(pattern.hosts, Hosts::One(_)) && pattern.matches(target))
    }

    fn any(&self, test: impl Fn(&Pattern) -> bool) -> bool {
        self.0.read().unwrap_or_else(PoisonError::into_inner).iter().any(test)
    }
}

struct Pattern {
    hosts: Hosts,
    port: Option<u16>,
}

enum Hosts {
    All,
    One(Host),
    Below { domain: String, with_apex: bool },
}

impl Pattern {
    fn matches(&self, target: &Target) -> bool {
        let is_host = match (&self.hosts, &target.host) {
            (Hosts::All, _) => true,
            (Hosts::One(listed), host) => listed == host,
            (Hosts::Below { domain, with_apex }, Host::Domain(name)) => {
                name.strip_suffix(domain).is_some_and(|rest| rest.ends_with('.') || *with_apex && rest.is_empty())
            }
            (Hosts::Below { .. }, _) => false,
        };
        is_host && self.port.is_none_or(|port| port == target.port)
    }
}

impl FromStr for Pattern {
    type Err = BadPattern;

    fn from_str(text: &str) -> Result<Pattern, BadPattern> {
        if let Ok(address) = text.parse::<Ipv6Addr>() {
            return Ok(Pattern { hosts: Hosts::One(host_of(address.into())), port: None });
        }
        let bad = || BadPattern(text.to_owned());
        let (host, port) = match text.rsplit_once(':') {
            Some((host, port)) if !text.ends_with(']') => (host, Some(port.parse().map_err(|_| bad())?)),
            _ => (text, None),
        };
        let hosts = match host.split_once('.') {
            None if host == "*" => Hosts::All,
            Some((stars @ ("*" | "**"), domain)) => match normalise(domain) {
                Some(Host::Domain(domain)) => Hosts::Below { domain, with_apex: stars == "**" },
                _ => return Err(bad()),
            },
            _ => Hosts::One(normalise(host).ok_or_else(bad)?),
        };
        Ok(Pattern { hosts, port })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_pattern_matches_whole_labels_in_any_spelling() {
        for (pattern, host, port, expected) in [
            ("a.test", "A.Test.", 80, true),
            ("a.test", "b.a.test", 80, false),
            ("a.test:443", "a.test", 443, true),
            ("a.test:443", "a.test", 80, false),
            ("*.a.test", "c.b.a.test", 80, true),
            ("*.a.test", "a.test", 80, false),
            ("**.a.test", "a.test", 80, true),
            ("**.a.test", "ba.test", 80, false),
            ("**.a.test", "a.test.b.test", 80, false),
            ("bücher.test", "xn--bcher-kva.test", 80, true),
            ("*:443", "203.0.113.7", 443, true),
            ("10.0.0.1", "[::ffff:10.0.0.1]", 80, true),
            ("fd00::1", "[FD00:0::1]", 80, true),
            ("[fd00::1]:22", "[fd00::1]", 80, false),
        ] {
            let target = Target { host: normalise(host).unwrap(), port };
            assert_eq!(pattern.parse::<Pattern>().unwrap().matches(&target), expected, "{pattern} {host}:{port}");
        }
    }

    #[test]
    fn what_is_ambiguous_is_no_pattern() {
        let odd = ["", "0x7f.1", "2130706433", "127.1", "010.0.0.1", "a..test", "a.test..", "a\n.test", "%61.test"];
        let wild = ["a*.test", "a.*.test", "*.", "*.10.0.0.1", "https://a.test", "a.test/b", "a.test:", "a.test:65536"];
        for text in odd.into_iter().chain(wild) {
            assert!(text.parse::<Pattern>().is_err(), "{text:?}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 1000, ..ProptestConfig::default() })]

        #[test]
        fn the_host_that_a_refusal_names_can_be_granted(text in r"[a-cA-C01xü。.*_-]{1,10}|\[[0f:]{2,8}\]") {
            if let Some(host) = normalise(&text) {
                let grants = Patterns::default();
                grants.add(&host.to_string());
                let target = Target { host, port: 80 };
                prop_assert!(grants.names(&target));
            }
        }
    }
}
