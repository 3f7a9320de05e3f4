//! `windlass app-server`: the protocol on stdin and stdout.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Args, Subcommand};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::cli::Configuration;

/// Enough for thousands of threads, and not so many that a command which closes them all takes long.
const OPEN_FILES: u64 = 65_536;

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
        allow_more_open_files();
        crate::runtime::block_on(async { Ok(server::serve_stdio(sources).await?.into()) })
    }
}

/// A busy thread holds several, so the usual soft limit of 1024 would stop at under 200 threads.
fn allow_more_open_files() {
    let limit = getrlimit(Resource::Nofile);
    let wanted = limit.maximum.map_or(OPEN_FILES, |maximum| maximum.min(OPEN_FILES));
    // If it fails, a thread that finds none left says so.
    let _ = setrlimit(Resource::Nofile, Rlimit { current: limit.current.map(|now| now.max(wanted)), ..limit });
}

fn write_schemas(folder: &Path) -> Result<()> {
    protocol::schemas().into_iter().try_for_each(|(name, schema)| {
        let path = folder.join(name);
        fs::create_dir_all(path.parent().unwrap_or(folder))
            .and_then(|()| fs::write(&path, format!("{:#}\n", schema.as_value())))
            .with_context(|| format!("cannot write {}. Check --out", path.display()))
    })
}
