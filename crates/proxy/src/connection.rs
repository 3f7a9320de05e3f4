//! Serves one connection of a command: each request is judged, then forwarded or answered.

use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use http_body_util::{Either, Full};
use hyper::body::{Bytes, Incoming};
use hyper::header::{CONNECTION, CONTENT_TYPE, HeaderValue, PROXY_AUTHENTICATE};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::upgrade::OnUpgrade;
use hyper::{Request, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::{copy_bidirectional_with_sizes, join};
use tokio::net::tcp::OwnedWriteHalf;
use tokio::sync::mpsc;

use crate::client::{Client, Reader};
use crate::forward::{self, Stream};
use crate::gate::{Gate, Petition, Rejection};

const LARGEST_HEAD: usize = 64 << 10;
/// For a request's head to arrive, and so also for a connection to lie idle.
const HEAD_TIMEOUT: Duration = Duration::from_secs(30);
const TUNNEL_BUFFER: usize = 32 << 10;

type Response = hyper::Response<Either<Incoming, Full<Bytes>>>;

struct Connection {
    gate: Arc<Gate>,
    client: Arc<Client>,
    /// Hands both ends of a tunnel to the connection's own task, so that they close with it.
    tunnel: mpsc::Sender<(OnUpgrade, Box<dyn Stream>)>,
}

pub async fn serve(gate: Arc<Gate>, client: Arc<Client>, writer: OwnedWriteHalf) -> io::Result<()> {
    let socket = TokioIo::new(join(Reader(client.clone()), writer));
    let (tunnel, mut opened) = mpsc::channel(1);
    let connection = &Connection { gate, client, tunnel };
    http1::Builder::new()
        .half_close(true) // A request is judged even if its client has hung up.
        .max_header_size(LARGEST_HEAD)
        .timer(TokioTimer::new())
        .header_read_timeout(HEAD_TIMEOUT)
        .preserve_header_case(true)
        .auto_date_header(false)
        .serve_connection(socket, service_fn(|request| async { Ok::<_, Infallible>(connection.answer(request).await) }))
        .with_upgrades()
        .await
        .map_err(io::Error::other)?;
    if let Ok((near, mut far)) = opened.try_recv() {
        let mut near = TokioIo::new(near.await.map_err(io::Error::other)?);
        copy_bidirectional_with_sizes(&mut near, &mut far, TUNNEL_BUFFER, TUNNEL_BUFFER).await?;
    }
    Ok(())
}

impl Connection {
    async fn answer(&self, request: Request<Incoming>) -> Response {
        let Some(petition) = self.gate.petition(&request) else {
            return notice(StatusCode::BAD_REQUEST, "This proxy takes CONNECT HOST:PORT, or an absolute http:// URL.");
        };
        match self.pass(&petition, request).await {
            Ok(response) => response,
            Err(Rejection::Refused(explanation)) => notice(StatusCode::FORBIDDEN, &explanation),
            Err(Rejection::TokenNeeded) => {
                let mut response =
                    notice(StatusCode::PROXY_AUTHENTICATION_REQUIRED, "Send the credentials that are in HTTP_PROXY.");
                response.headers_mut().insert(PROXY_AUTHENTICATE, HeaderValue::from_static("Basic realm=\"windlass\""));
                response
            }
            Err(Rejection::Unreachable(error)) => {
                let mut response =
                    notice(StatusCode::BAD_GATEWAY, &format!("{} could not be reached: {error}", petition.target));
                // A tunnel that failed to open must not go back to carrying requests.
                response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
                response
            }
        }
    }

    async fn pass(&self, petition: &Petition, request: Request<Incoming>) -> Result<Response, Rejection> {
        let route = self.gate.admit(petition).await?;
        let network = &self.gate.proxy.network;
        if petition.is_tunnel {
            self.client.become_tunnel();
            let far = forward::tunnel(network, &route, &petition.target).await?;
            // There is room: no request follows a tunnel.
            let _ = self.tunnel.try_send((hyper::upgrade::on(request), far));
            Ok(Response::new(Either::Right(Full::default())))
        } else if request.uri().scheme_str() == Some("http") {
            Ok(forward::request(network, &route, &petition.target, request).await?.map(Either::Left))
        } else {
            Ok(notice(StatusCode::NOT_IMPLEMENTED, "This proxy forwards only http:// URLs. Use CONNECT for others."))
        }
    }
}

fn notice(status: StatusCode, text: &str) -> Response {
    let mut response = Response::new(Either::Right(Full::from(format!("{text}\n"))));
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("text/plain"));
    response
}
