//! One request, from sending it to a whole reply or a final error, over as many attempts as that takes.

use std::collections::VecDeque;
use std::time::Duration;

use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};
use reqwest::header::CONTENT_TYPE;
use reqwest::{RequestBuilder, Response};
use tokio::time::{sleep, timeout};
use tracing::{Instrument, Span};

use crate::pause::Quota;
use crate::retry::Retries;
use crate::sse::Decoder;
use crate::wire::{Assembler, Flow, assembler};
use crate::{Delta, Ending, Error, ErrorKind, Origin, Provider, Reply};

/// Several times what the longest reply takes, events and all.
const STREAM_LIMIT: usize = 256 << 20;
/// Room for the largest patch.
const EVENT_LIMIT: usize = 32 << 20;
const ERROR_BODY_LIMIT: usize = 64 << 10;
/// Keep-alives put the idle timeout off, but only this many times over.
const KEEP_ALIVE_FACTOR: u32 = 10;
/// How long a stream may linger after the event that ends its reply.
const LINGER: Duration = Duration::from_secs(3);

#[derive(Debug)]
pub enum Progress {
    Delta(Delta),
    /// The attempt failed, its deltas are void, and another follows.
    Retrying {
        error: Error,
        retry: u32,
        of: u32,
        after: Duration,
    },
    Done(Reply),
}

/// Dropping it abandons the request.
pub struct Exchange(BoxStream<'static, Result<Progress, Error>>);

struct Attempts {
    post: RequestBuilder,
    quota: Quota,
    url: String,
    origin: Origin,
    idle_timeout: Duration,
    may_be_empty: bool,
    request_retries: Retries,
    stream_retries: Retries,
    pause: Option<Duration>,
    stream: Option<Stream>,
}

struct Stream {
    events: BoxStream<'static, Result<String, Error>>,
    assembler: Box<dyn Assembler>,
    deltas: VecDeque<Delta>,
    flow: Flow,
    span: Span,
}

impl Exchange {
    pub(crate) fn new(
        post: RequestBuilder,
        url: String,
        origin: Origin,
        provider: &Provider,
        may_be_empty: bool,
    ) -> Self {
        let attempts = Attempts {
            quota: Quota((url.clone(), origin.model.clone())),
            post,
            url,
            origin,
            idle_timeout: provider.idle_timeout,
            may_be_empty,
            request_retries: Retries::new(provider.request_retries),
            stream_retries: Retries::new(provider.stream_retries),
            pause: None,
            stream: None,
        };
        // The stream keeps an unfinished step, which would otherwise be lost with the future of `next`.
        Self(stream::unfold(attempts, |mut attempts| async { Some((attempts.next().await, attempts)) }).boxed())
    }

    /// Call until [`Progress::Done`] or an error. A call that is cancelled, as in a `select!`, loses nothing.
    pub async fn next(&mut self) -> Result<Progress, Error> {
        self.0.next().await.unwrap_or_else(|| unreachable!("the stream has no end"))
    }

    /// For a caller with no use for the progress.
    pub async fn reply(mut self) -> Result<Reply, Error> {
        loop {
            if let Progress::Done(reply) = self.next().await? {
                return Ok(reply);
            }
        }
    }
}

impl Attempts {
    async fn next(&mut self) -> Result<Progress, Error> {
        if let Some(pause) = self.pause.take() {
            sleep(pause).await;
        }
        let opened = match self.stream.take() {
            Some(stream) => Ok(stream),
            None => self.open().await,
        };
        let (error, retries) = match opened {
            Err(error) => (error, &mut self.request_retries),
            Ok(stream) => {
                let span = stream.span.clone();
                match self.read(stream).instrument(span).await {
                    Ok(progress) => return Ok(progress),
                    Err(error) => (error, &mut self.stream_retries),
                }
            }
        };
        tracing::warn!(kind = ?error.kind, "the model request failed");
        let after = retries.spend(&error)?;
        if error.kind == ErrorKind::RateLimited {
            self.quota.pause(after);
        }
        self.pause = Some(after);
        Ok(Progress::Retrying { error, retry: retries.used, of: retries.limit, after })
    }

    async fn open(&mut self) -> Result<Stream, Error> {
        self.quota.wait().await;
        let post = self.post.try_clone().ok_or_else(|| Error::new(ErrorKind::Permanent, "the request is not valid"))?;
        let response =
            post.send().await.map_err(|error| Error::from_transport(&self.url, &error, self.idle_timeout))?;
        let header = |name: &str| response.headers().get(name).and_then(|value| value.to_str().ok());
        let span = tracing::info_span!("request", id = header("x-request-id").or(header("request-id")));
        span.in_scope(|| tracing::info!(url = self.url, status = response.status().as_u16(), "the provider answered"));

        let is_document = header(CONTENT_TYPE.as_str())
            .is_some_and(|kind| kind.starts_with("application/json") || kind.starts_with("text/html"));
        if !response.status().is_success() || is_document {
            return Err(read_error(&self.url, response, self.idle_timeout).await);
        }
        let events = events(self.url.clone(), response, self.idle_timeout);
        Ok(Stream { events, assembler: assembler(self.origin.wire), deltas: VecDeque::new(), flow: Flow::Open, span })
    }

    async fn read(&mut self, mut stream: Stream) -> Result<Progress, Error> {
        let patience = self.idle_timeout.saturating_mul(KEEP_ALIVE_FACTOR);
        while stream.flow != Flow::Closed || !stream.deltas.is_empty() {
            if let Some(delta) = stream.deltas.pop_front() {
                self.stream = Some(stream);
                return Ok(Progress::Delta(delta));
            }
            let complete = stream.flow == Flow::Complete;
            match timeout(if complete { LINGER } else { patience }, stream.events.next()).await {
                Ok(Some(Ok(event))) => stream.flow = stream.assembler.accept(&event, &mut stream.deltas)?,
                _ if complete => break,
                Ok(Some(Err(error))) => return Err(error),
                Ok(None) => {
                    return Err(Error::transient(format!("the reply from {} ended before it was whole", self.url)));
                }
                Err(_) => return Err(Error::transient(format!("{} sent only keep-alives for {patience:?}", self.url))),
            }
        }
        // A connection is used again only if its last reply was read to the end.
        tokio::spawn(timeout(LINGER, stream.events.take_while(|event| std::future::ready(event.is_ok())).count()));

        let reply = stream.assembler.finish(self.origin.clone())?;
        tracing::info!(ending = ?reply.ending, usage = ?reply.usage, "the reply is whole");
        if reply.ending == Ending::Finished && reply.message.is_empty() && !self.may_be_empty {
            return Err(Error::transient("the model's reply was empty"));
        }
        Ok(Progress::Done(reply))
    }
}

/// The data of each event that is more than a keep-alive.
fn events(url: String, response: Response, idle_timeout: Duration) -> BoxStream<'static, Result<String, Error>> {
    let mut received = 0;
    let bytes = response.bytes_stream().map(move |chunk| {
        let chunk = chunk.map_err(|error| Error::from_transport(&url, &error, idle_timeout))?;
        received += chunk.len();
        if received > STREAM_LIMIT {
            return Err(Error::new(ErrorKind::Permanent, format!("the reply from {url} passed the limit of 256 MiB")));
        }
        Ok(chunk)
    });
    // Some servers leave out the blank line after their last event.
    let bytes = bytes.chain(stream::iter([Ok("\n\n".into())]));
    let mut decoder = Decoder::default();
    let refuse = |why| Error::new(ErrorKind::Permanent, format!("an event of the reply is refused: {why}"));
    let decode = bytes.map_ok(move |chunk| {
        let check = move |event: String| text::check_json(event.as_bytes()).map(|()| event).map_err(refuse);
        let events = decoder.feed(&chunk).into_iter().map(check);
        stream::iter(events.chain((decoder.pending() > EVENT_LIMIT).then(|| Err(refuse("it is over 32 MiB")))))
    });
    decode.try_flatten().boxed()
}

async fn read_error(url: &str, mut response: Response, patience: Duration) -> Error {
    let mut body = Vec::new();
    let reading = async {
        while body.len() < ERROR_BODY_LIMIT
            && let Ok(Some(chunk)) = response.chunk().await
        {
            body.extend_from_slice(&chunk);
        }
    };
    // The status says enough if the body never comes.
    let _ = timeout(patience.min(LINGER), reading).await;
    Error::from_response(url, response.status().as_u16(), response.headers(), &String::from_utf8_lossy(&body))
}
