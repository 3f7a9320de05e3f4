//! The runtime, and the server that a front end runs on it.

use std::io;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use client::Client;
use config::Sources;
use protocol::Source;
use rustix::process::Signal;
use tokio::runtime::{Builder, Runtime};
use tokio::signal::unix::{SignalKind, signal};

const MOST_WORKERS: usize = 64;

pub fn bare() -> io::Result<Runtime> {
    Builder::new_current_thread()
        .enable_all()
        .max_blocking_threads(MOST_WORKERS)
        .thread_keep_alive(Duration::MAX)
        .build()
}

/// One that can still report on a machine that has run short. `first` runs in it as early as can be.
pub fn start(first: impl FnOnce()) -> io::Result<Runtime> {
    let runtime = bare()?;
    let _inside = runtime.enter();
    first();
    // Caught, it makes a write past `ulimit -f` an error that can be reported. The handler stays.
    drop(signal(SignalKind::from_raw(Signal::XFSZ.as_raw()))?);
    // Blocking work queues up if no more threads can be made, but panics if there is none. So one is kept.
    let _ = thread::Builder::new().spawn(|| {})?.join();
    runtime.spawn_blocking(|| {});
    Ok(runtime)
}

pub fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = start(|| {}).context("cannot start")?;
    let outcome = runtime.block_on(work);
    // A name lookup or a write that hangs must not hold up the exit.
    runtime.shutdown_background();
    outcome
}

/// A client of a new server, which runs on the caller's runtime.
pub fn connect(sources: Sources, source: Source) -> Client {
    let (sender, receiver) = server::spawn(sources, source);
    Client::new(sender, receiver)
}
