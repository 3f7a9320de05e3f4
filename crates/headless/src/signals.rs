//! SIGINT and SIGTERM. The first asks for an orderly end; a second, or the end of its grace, gives up on that.
//! So does the end of the grace after `--timeout`.

use std::io;
use std::pin::pin;
use std::time::Duration;

use tokio::select;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::time::{Instant, sleep_until, timeout};

use crate::Error;

const GRACE: Duration = Duration::from_secs(5);
/// What a write still gets once the grace is over.
const LAST_WORDS: Duration = Duration::from_millis(200);

#[derive(PartialEq)]
pub(crate) enum Demand {
    Stop,
    Leave,
}

pub(crate) struct Signals {
    interrupt: Signal,
    terminate: Signal,
    first: Option<(&'static str, u8)>,
    leave_at: Option<Instant>,
}

impl Signals {
    pub fn catch(deadline: Option<Instant>) -> io::Result<Self> {
        let (interrupt, terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        Ok(Self { interrupt, terminate, first: None, leave_at: deadline.and_then(|it| it.checked_add(GRACE)) })
    }

    /// Once it has demanded to leave, it does so on every call. Nothing is lost if this is cancelled.
    pub async fn next(&mut self) -> Demand {
        let caught = select! {
            _ = self.interrupt.recv() => ("SIGINT", 2),
            _ = self.terminate.recv() => ("SIGTERM", 15),
            () = until(self.leave_at) => return Demand::Leave,
        };
        let (demand, grace) =
            if self.first.is_none() { (Demand::Stop, GRACE) } else { (Demand::Leave, Duration::ZERO) };
        self.first.get_or_insert(caught);
        self.leave_at = Some(Instant::now() + grace);
        demand
    }

    pub fn error(&self) -> Option<Error> {
        self.first.map(|(name, number)| Error::Signal { name, number })
    }

    /// Why it has made a demand.
    pub fn cause(&self) -> Error {
        self.error().unwrap_or(Error::Timeout)
    }

    /// Waits for a write, which may never return, for as long as the signals allow.
    pub async fn bound<T>(&mut self, write: impl Future<Output = T>) -> Option<T> {
        let mut write = pin!(write);
        loop {
            select! {
                done = &mut write => return Some(done),
                demand = self.next() => if demand == Demand::Leave {
                    return timeout(LAST_WORDS, write).await.ok();
                },
            }
        }
    }
}

/// Without a time, it never returns.
pub(crate) async fn until(time: Option<Instant>) {
    match time {
        Some(time) => sleep_until(time).await,
        None => std::future::pending().await,
    }
}
