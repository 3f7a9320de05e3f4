//! The protocol on stdin and stdout, one message a line.

mod envelope;
mod input;

use std::io;
use std::os::fd::AsFd;
use std::pin::pin;
use std::time::Duration;

use config::Sources;
use protocol::{ServerMessage, Source};
use tokio::select;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc::{Receiver, channel};
use tokio::sync::watch;
use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout};

use crate::Error;
use crate::connection::Connection;

/// The most messages, and about the most bytes, in one write.
const BATCH_MESSAGES: usize = 64;
const BATCH_BYTES: usize = 64 << 10;
/// How long a client that has hung up may leave a write waiting.
const LAST_READ: Duration = Duration::from_secs(1);
/// The Python SDK follows its SIGTERM with SIGKILL after two seconds.
const SIGNAL_GRACE: Duration = Duration::from_millis(1500);

/// Serves until stdin ends, stdout is closed or a signal comes, and returns the exit code.
///
/// A read or a write may be left hanging, so the runtime must not be waited for.
pub async fn serve_stdio(sources: Sources) -> Result<u8, Error> {
    let catch = |kind| signal(kind).map_err(Error::Start);
    let (mut interrupt, mut terminate) = (catch(SignalKind::interrupt())?, catch(SignalKind::terminate())?);
    let ((to_server, incoming), (outgoing, from_server)) = (channel(1), channel(BATCH_MESSAGES));
    let mut lines = input::start().map_err(Error::Start)?;
    let (hang_up, has_hung_up) = watch::channel(false);

    let server = tokio::spawn(Connection::new(sources, Source::AppServer).run(incoming, outgoing));
    let mut output = pin!(async {
        let server = async {
            let served = server.await;
            hang_up.send_replace(true);
            served
        };
        let (written, served) = tokio::join!(write(from_server, has_hung_up), server);
        served.map_err(|error| Error::Start(error.into()))?.map_err(Error::Spill)?;
        written.or_else(|error| if has_left(&error) { Ok(()) } else { Err(Error::Write(error)) })
    });
    let input = async move {
        while let Some(message) = lines.recv().await {
            let _ = to_server.send(message?).await;
        }
        Ok(())
    };
    let orderly = async {
        let read = select! {
            read = input => read,
            ended = &mut output => return ended,
        };
        hang_up.send_replace(true);
        (&mut output).await?;
        read.or_else(|error| if has_left(&error) { Ok(()) } else { Err(Error::Read(error)) })
    };
    let code = select! {
        ended = orderly => return ended.map(|()| 0),
        _ = interrupt.recv() => 130,
        _ = terminate.recv() => 143,
    };
    hang_up.send_replace(true);
    let _ = timeout(SIGNAL_GRACE, output).await;
    Ok(code)
}

fn has_left(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::BrokenPipe | io::ErrorKind::ConnectionReset)
}

/// Ends when the server has no more to say, or the client no longer listens.
async fn write(mut messages: Receiver<ServerMessage>, mut has_hung_up: watch::Receiver<bool>) -> io::Result<()> {
    while let Some(first) = messages.recv().await {
        let mut batch = text::json_line(serde_json::to_string(&first)?);
        while batch.len() < BATCH_BYTES
            && let Ok(next) = messages.try_recv()
        {
            batch += &text::json_line(serde_json::to_string(&next)?);
        }
        // In pieces, so that a slow reader of a long line is not taken for one that has stopped.
        for piece in batch.as_bytes().chunks(2 * BATCH_BYTES).map(<[u8]>::to_vec) {
            let patience = async {
                let _ = has_hung_up.wait_for(|has_hung_up| *has_hung_up).await;
                sleep(LAST_READ).await;
            };
            select! {
                written = spawn_blocking(move || text::write_all(io::stdout().as_fd(), &piece)) => written??,
                () = patience => return Ok(()),
            }
        }
    }
    Ok(())
}
