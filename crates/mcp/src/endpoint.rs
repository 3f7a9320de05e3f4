//! A server that is reached over streamable HTTP.

use std::collections::BTreeMap;
use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use protocol::McpEndpoint;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, Url};
use rmcp::transport::common::client_side_sse::ExponentialBackoff;
use rmcp::transport::streamable_http_client::{StreamableHttpClientTransportConfig, StreamableHttpError};
use rmcp::transport::{DynamicTransportError, StreamableHttpClientTransport};

use crate::explain;

pub(crate) fn open(
    endpoint: &McpEndpoint,
    environment: &BTreeMap<String, String>,
) -> Result<StreamableHttpClientTransport<Client>, String> {
    let url = Url::parse(&endpoint.url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or("its `url` must start with http:// or https://")?;
    let client = model::http_client(&url)?.default_headers(headers(endpoint, environment)?).build();
    // By default a broken stream is tried for ever, and a call to a dead server would wait out its timeout.
    let mut retries = ExponentialBackoff::default();
    (retries.max_times, retries.base_duration) = (Some(3), Duration::from_millis(250));
    let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str());
    config.retry_config = Arc::new(retries);
    Ok(StreamableHttpClientTransport::with_client(client.map_err(|error| explain(&error))?, config))
}

/// Of the URL it names only the origin, because the rest can hold a key.
pub(crate) fn explain_failure(failure: &DynamicTransportError) -> String {
    let Some(StreamableHttpError::<reqwest::Error>::Client(error)) = failure.error.downcast_ref() else {
        return explain(&*failure.error);
    };
    let origin = error.url().map_or_else(|| "it".into(), |url| url.origin().ascii_serialization());
    let cause = error.source().map(explain).or(error.status().map(|status| format!("HTTP {status}")));
    format!("the request to {origin} failed: {}", cause.unwrap_or_else(|| "its answer is malformed".into()))
}

fn headers(endpoint: &McpEndpoint, environment: &BTreeMap<String, String>) -> Result<HeaderMap, String> {
    let variable =
        |name: &str| environment.get(name.trim()).map(|value| value.trim()).filter(|value| !value.is_empty());
    let bearer = endpoint.bearer_token_env_var.as_ref().map(|name| {
        let token = variable(name).ok_or_else(|| format!("its token is missing. Set the variable {name}"));
        token.map(|token| format!("Bearer {token}"))
    });
    let bearer = bearer.transpose()?;
    let written = endpoint.http_headers.iter().map(|(name, value)| (name.as_str(), value.as_str()));
    let found = endpoint.env_http_headers.iter().filter_map(|(name, from)| Some((name.as_str(), variable(from)?)));
    let mut headers = HeaderMap::new();
    for (name, value) in written.chain(found).chain(bearer.as_deref().map(|value| ("authorization", value))) {
        let header = HeaderName::try_from(name.trim()).ok().zip(HeaderValue::try_from(value.trim()).ok());
        let (name, mut value) =
            header.ok_or_else(|| format!("the header {name:?} has a character that HTTP forbids"))?;
        value.set_sensitive(true);
        headers.insert(name, value);
    }
    Ok(headers)
}
