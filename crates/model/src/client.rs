//! One provider's address, credentials and connections.

use std::net::IpAddr;
use std::time::Duration;

use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Url, redirect};
use serde_json::Value;

use crate::wire::Encoder;
use crate::{Error, ErrorKind, Exchange, Model, Origin, Provider, Request, Wire, tls};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
const LISTING_TIMEOUT: Duration = Duration::from_secs(3);

pub struct Client {
    http: reqwest::Client,
    base_url: Url,
    provider: Provider,
}

impl Client {
    pub fn new(provider: Provider) -> Result<Self, Error> {
        let unusable = |why: String| Error::new(ErrorKind::Permanent, format!("provider `{}`: {why}", provider.id));
        let base_url = Url::parse(provider.base_url.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut base_url = base_url.ok_or_else(|| unusable("base_url must be an http:// or https:// URL".into()))?;
        if !provider.query.is_empty() {
            base_url.query_pairs_mut().extend_pairs(&provider.query);
        }
        let http = http_client(&base_url).map_err(unusable)?;
        let http = http.default_headers(headers(&provider).map_err(unusable)?).read_timeout(provider.idle_timeout);
        Ok(Self { http: http.build().map_err(|error| unusable(error.to_string()))?, base_url, provider })
    }

    /// Where requests go, without the parts that can hold a key.
    pub fn address(&self) -> String {
        self.url("").1.trim_end_matches('/').into()
    }

    pub fn provider(&self) -> &Provider {
        &self.provider
    }

    /// Nothing is sent until the exchange is asked for its progress.
    pub fn ask(&self, model: &Model, request: &Request) -> Result<Exchange, Error> {
        let wire = self.provider.wire;
        let origin = Origin { provider: self.provider.id.clone(), wire, model: model.name.clone() };
        let freeform = wire == Wire::Responses && self.provider.freeform_tools.unwrap_or(model.is_recent_gpt());
        let body = Encoder { model, request, origin: &origin, freeform }.encode()?;
        let (url, shown) = self.url(match wire {
            Wire::Responses => "responses",
            Wire::Chat => "chat/completions",
            Wire::Messages => "messages",
        });
        let post = self.http.post(url).header(CONTENT_TYPE, "application/json").body(body);
        Ok(Exchange::new(post, shown, origin, &self.provider, request.may_be_empty))
    }

    /// The names of the models that the provider serves.
    pub async fn models(&self) -> Result<Vec<String>, Error> {
        let (url, shown) = self.url("models");
        let failed = |error| Error::from_transport(&shown, &error, LISTING_TIMEOUT);
        let response = self.http.get(url).timeout(LISTING_TIMEOUT).send().await.map_err(failed)?;
        let status = response.status();
        let listing: Value = serde_json::from_slice(&response.bytes().await.map_err(failed)?).unwrap_or_default();
        let models = listing["data"].as_array();
        let models = models.ok_or_else(|| Error::transient(format!("{shown} answered {status}, with no models")))?;
        Ok(models.iter().filter_map(|model| model["id"].as_str()).map(String::from).collect())
    }

    /// The URL of an endpoint, and the same without the parts that can hold a key.
    fn url(&self, endpoint: &str) -> (Url, String) {
        let mut url = self.base_url.clone();
        url.set_path(&format!("{}/{endpoint}", url.path().trim_end_matches('/')));
        let shown = format!("{}{}", url.origin().ascii_serialization(), url.path());
        (url, shown)
    }
}

/// What every client of ours has, for requests to `url` that carry a key.
pub fn http_client(url: &Url) -> Result<reqwest::ClientBuilder, String> {
    let http = reqwest::Client::builder()
        .tls_backend_preconfigured(tls::config().map_err(|error| error.to_string())?)
        .user_agent(concat!("windlass/", env!("CARGO_PKG_VERSION")))
        // A redirect would carry the key to an address that nobody configured.
        .redirect(redirect::Policy::none())
        .connect_timeout(CONNECT_TIMEOUT);
    // A proxy's loopback is not ours.
    Ok(if is_loopback(url) { http.no_proxy() } else { http })
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

fn headers(provider: &Provider) -> Result<HeaderMap, String> {
    let key = provider.key.as_ref().map(|key| match provider.wire {
        Wire::Messages => ("x-api-key", key.clone()),
        Wire::Responses | Wire::Chat => ("authorization", format!("Bearer {key}")),
    });
    let version = (provider.wire == Wire::Messages).then(|| ("anthropic-version", "2023-06-01".to_owned()));
    let configured = provider.headers.iter().map(|(name, value)| (name.as_str(), value.clone()));

    let mut headers = HeaderMap::new();
    for (name, value) in key.into_iter().chain(version).chain(configured) {
        let name = HeaderName::try_from(name).map_err(|_| format!("{name:?} is not the name of an HTTP header"))?;
        let mut value = HeaderValue::try_from(value)
            .map_err(|_| format!("the value for the header `{name}` holds a line break or another control code"))?;
        value.set_sensitive(true);
        headers.insert(name, value);
    }
    Ok(headers)
}
