//! Carries an admitted request to its host, directly or through the user's own proxy.

use std::error::Error;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use http_body_util::Empty;
use hyper::body::{Body, Bytes, Incoming};
use hyper::client::conn::http1;
use hyper::header::{CONNECTION, HOST, HeaderMap, HeaderValue, PROXY_AUTHORIZATION};
use hyper::{Request, Response, Version};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::time::timeout;

use crate::gate::Route;
use crate::network::Network;
use crate::pattern::Target;

/// From the start of a request to the head of its response. It frees the connection of a client that has left.
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(600);
/// Headers that are meant for one connection. `Transfer-Encoding` stays, as hyper frames the body by it.
const HOP_BY_HOP: &str = "connection,keep-alive,proxy-authenticate,proxy-authorization,proxy-connection,te,upgrade";

pub trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

pub async fn tunnel(network: &Arc<dyn Network>, route: &Route, target: &Target) -> io::Result<Box<dyn Stream>> {
    let stream = connect(network, route).await?;
    if let Route::Direct(_) = route {
        return Ok(Box::new(stream));
    }
    let request = Request::connect(target.to_string()).header(HOST, target.to_string()).body(Empty::<Bytes>::new());
    let response = exchange(stream, route, request.map_err(io::Error::other)?).await?;
    if !response.status().is_success() {
        return Err(io::Error::other(format!("the upstream proxy answered {}", response.status())));
    }
    Ok(Box::new(TokioIo::new(hyper::upgrade::on(response).await.map_err(io::Error::other)?)))
}

pub async fn request(
    network: &Arc<dyn Network>,
    route: &Route,
    target: &Target,
    mut request: Request<Incoming>,
) -> io::Result<Response<Incoming>> {
    // Both the URL and `Host` are rewritten, so that neither can name a host other than the one that was judged.
    let authority = if target.port == 80 { target.host.to_string() } else { target.to_string() };
    let mut uri = match route {
        Route::Direct(_) => String::new(),
        Route::Upstream(_) => format!("http://{authority}"),
    };
    uri.push_str(request.uri().path());
    uri.extend(request.uri().query().into_iter().flat_map(|query| ["?", query]));
    *request.uri_mut() = uri.parse().map_err(io::Error::other)?;
    strip_hop_by_hop(request.headers_mut());
    request.headers_mut().insert(HOST, HeaderValue::try_from(authority).map_err(io::Error::other)?);

    let mut response = exchange(connect(network, route).await?, route, request).await?;
    strip_hop_by_hop(response.headers_mut());
    *response.version_mut() = Version::HTTP_11;
    Ok(response)
}

async fn connect(network: &Arc<dyn Network>, route: &Route) -> io::Result<TcpStream> {
    match route {
        Route::Direct(addresses) => network.connect(addresses).await,
        Route::Upstream(upstream) => {
            let target = Target::of(upstream.uri()).filter(|_| upstream.uri().scheme_str() == Some("http"));
            let target = target.ok_or_else(|| io::Error::other("the upstream proxy is not an http:// one"))?;
            network.connect(&network.addresses(&target).await?).await
        }
    }
}

async fn exchange<B>(stream: TcpStream, route: &Route, mut request: Request<B>) -> io::Result<Response<Incoming>>
where
    B: Body<Data = Bytes, Error: Error + Send + Sync> + Send + 'static,
{
    if let Route::Upstream(upstream) = route
        && let Some(credentials) = upstream.basic_auth()
    {
        request.headers_mut().insert(PROXY_AUTHORIZATION, credentials.clone());
    }
    let handshake = http1::Builder::new().preserve_header_case(true).handshake(TokioIo::new(stream));
    let (mut sender, connection) = handshake.await.map_err(io::Error::other)?;
    // The task ends when the response is complete or dropped.
    tokio::spawn(connection.with_upgrades());
    timeout(RESPONSE_TIMEOUT, sender.send_request(request)).await?.map_err(io::Error::other)
}

fn strip_hop_by_hop(headers: &mut HeaderMap) {
    let named: Vec<_> = headers.get_all(CONNECTION).iter().cloned().collect();
    let lists = named.iter().filter_map(|list| list.to_str().ok()).chain([HOP_BY_HOP]);
    for name in lists.flat_map(|list| list.split(',')) {
        headers.remove(name.trim());
    }
}
