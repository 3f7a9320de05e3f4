//! `windlass app-server`: the protocol on stdin and stdout.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Args, Subcommand};

use crate::cli::Configuration;

#[derive(Args)]
#[command(disable_help_subcommand = true)]
pub struct AppServer {
    #[command(flatten)]
    pub configuration: Configuration,
    /// Where to serve
    #[arg(long = "listen", value_name = "URL", value_parser = ["stdio://"])]
    _listen: Option<String>,
    #[command(subcommand)]
    tool: Option<Tool>,
}

#[derive(Subcommand)]
enum Tool {
    /// Write the protocol's JSON Schemas
    GenerateJsonSchema {
        /// The folder to write them in
        #[arg(short, long, value_name = "DIR")]
        out: PathBuf,
        #[arg(long = "experimental", hide = true)]
        _experimental: bool,
    },
}

impl AppServer {
    pub fn run(self) -> Result<ExitCode> {
        if let Some(Tool::GenerateJsonSchema { out, .. }) = &self.tool {
            return write_schemas(out).map(|()| ExitCode::SUCCESS);
        }
        let sources = self.configuration.sources()?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().context("cannot start")?;
        let outcome = runtime.block_on(server::serve_stdio(sources));
        runtime.shutdown_background();
        Ok(outcome?.into())
    }
}

fn write_schemas(folder: &Path) -> Result<()> {
    protocol::schemas().into_iter().try_for_each(|(name, schema)| {
        let path = folder.join(name);
        fs::create_dir_all(path.parent().unwrap_or(folder))
            .and_then(|()| fs::write(&path, format!("{:#}\n", schema.as_value())))
            .with_context(|| format!("cannot write {}. Check --out", path.display()))
    })
}
