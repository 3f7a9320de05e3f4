//! `RUST_LOG`, which costs nothing while it is unset.

use std::{env, io};

use anyhow::{Context, Result};
use tracing_subscriber::filter::{Targets, filter_fn};
use tracing_subscriber::prelude::*;

pub fn start() -> Result<()> {
    let Some(wanted) = env::var("RUST_LOG").ok().filter(|wanted| !wanted.trim().is_empty()) else { return Ok(()) };
    // It may be meant for another program, in a syntax that only that one knows.
    let targets: Targets =
        wanted.split(',').filter_map(|part| part.trim().parse::<Targets>().ok()).fold(Targets::new(), merge);
    // Libraries log URLs and headers, which can hold a key.
    let own = filter_fn(|metadata| metadata.target().starts_with("windlass"));
    let printer = tracing_subscriber::fmt::layer().with_writer(io::stderr).log_internal_errors(false);
    tracing_subscriber::registry().with(targets).with(own).with(printer).try_init().context("cannot start the logs")
}

fn merge(all: Targets, more: Targets) -> Targets {
    match more.default_level() {
        Some(level) => all.with_default(level),
        None => all.with_targets(more),
    }
}
