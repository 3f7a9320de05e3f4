//! `windlass threads`: its flags, and its wiring to a server in this process.

use std::num::NonZeroUsize;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::{Args, Subcommand, ValueEnum};
use config::Sources;
use headless::Which;
use protocol::Source;

#[derive(Args)]
pub struct Threads {
    /// Print JSON, one object a line
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// List the threads, the one last used first
    #[command(alias = "ls")]
    List {
        /// No more than this many
        #[arg(short = 'n', long, value_name = "N")]
        limit: Option<NonZeroUsize>,
    },
    /// Print a thread's transcript
    Show {
        /// An id or a name [default: the thread last used of those that began in this folder]
        thread: Option<String>,
        /// [default: text, or json with --json]
        #[arg(long)]
        format: Option<Format>,
    },
    /// Give a thread a name, which then stands for its id
    Rename {
        /// An id or a name
        thread: String,
        name: String,
    },
    /// Remove threads for good
    Rm {
        /// Ids or names
        #[arg(required_unless_present = "older_than")]
        threads: Vec<String>,
        /// All that have not been used for this long, such as 30d
        #[arg(long, value_name = "TIME", value_parser = text::duration, conflicts_with = "threads")]
        older_than: Option<Duration>,
    },
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    /// For people, with long output cut
    Text,
    /// The protocol's thread, with all its turns
    Json,
    /// A trajectory for Harbor: what the model was told and replied
    Atif,
}

impl Threads {
    pub fn run(self) -> Result<ExitCode> {
        with_server(async |threads| {
            threads.is_json = self.json;
            match self.action {
                Action::List { limit } => threads.list(limit.map(NonZeroUsize::get)).await?,
                Action::Show { thread, format } => {
                    let here = || std::env::current_dir().context("cannot find the current folder. Name a thread");
                    let which = match thread {
                        Some(word) => Which::Called(word),
                        None => Which::Last(Some(here()?)),
                    };
                    threads.is_json = format.map_or(self.json, |format| format == Format::Json);
                    match format {
                        Some(Format::Atif) => threads.show_trajectory(&which).await?,
                        _ => threads.show(&which).await?,
                    }
                }
                Action::Rename { thread, name } => threads.rename(&Which::Called(thread), name).await?,
                Action::Rm { older_than: Some(age), .. } => threads.remove_older_than(age).await?,
                Action::Rm { threads: words, .. } => threads.remove(words).await?,
            }
            Ok(ExitCode::SUCCESS)
        })
    }
}

pub fn with_server<T>(work: impl AsyncFnOnce(&mut headless::Threads) -> Result<T>) -> Result<T> {
    crate::runtime::block_on(async {
        let client = crate::runtime::connect(Sources::from_environment()?, Source::Exec);
        work(&mut headless::Threads { client, is_json: false }).await
    })
}
