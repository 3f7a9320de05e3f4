//! The runtime of a process that runs turns, set up so that it can still report on a machine that has run short.

use std::io;
use std::thread;
use std::time::Duration;

use rustix::process::Signal;
use tokio::runtime::{Builder, Runtime};
use tokio::signal::unix::{SignalKind, signal};

const MOST_WORKERS: usize = 64;

pub fn start() -> io::Result<Runtime> {
    let runtime = Builder::new_current_thread()
        .enable_all()
        .max_blocking_threads(MOST_WORKERS)
        .thread_keep_alive(Duration::MAX)
        .build()?;
    let _inside = runtime.enter();
    // Caught, it makes a write past `ulimit -f` an error that can be reported. The handler stays.
    drop(signal(SignalKind::from_raw(Signal::XFSZ.as_raw()))?);
    // Blocking work queues up if no more threads can be made, but panics if there is none. So one is kept.
    let _ = thread::Builder::new().spawn(|| {})?.join();
    runtime.spawn_blocking(|| {});
    Ok(runtime)
}
