//! `windlass app-server`: the protocol on stdin and stdout.

use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Args;

use crate::cli::Configuration;

#[derive(Args)]
pub struct AppServer {
    #[command(flatten)]
    pub configuration: Configuration,
    /// Where to serve
    #[arg(long = "listen", value_name = "URL", value_parser = ["stdio://"])]
    _listen: Option<String>,
}

impl AppServer {
    pub fn run(self) -> Result<ExitCode> {
        let sources = self.configuration.sources()?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().context("cannot start")?;
        let outcome = runtime.block_on(server::serve_stdio(sources));
        runtime.shutdown_background();
        Ok(outcome?.into())
    }
}
