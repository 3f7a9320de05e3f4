//! `windlass` with no subcommand, `resume` and `fork`: their flags, and the wiring of the front end to a server.

use std::path::{self, PathBuf};
use std::process::ExitCode;
use std::{env, thread};

use anyhow::{Context, Result};
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use client::Which;
use config::Sources;
use protocol::{ApprovalPolicy, Source, ThreadStartParams};
use tui::{Launch, Opening, Trust};

use crate::agent::Agent;

/// What it has under `exec`, where it runs on the main thread.
const SERVER_STACK: usize = 8 << 20;

#[derive(Args)]
pub struct Interactive {
    /// What to begin with
    prompt: Option<String>,
    #[command(flatten)]
    pub agent: Agent,
    /// Attach this image to the first prompt
    #[arg(short, long = "image", value_name = "FILE")]
    images: Vec<PathBuf>,
    /// When you are asked before a command runs [default: on-request]
    #[arg(short, long, value_name = "POLICY", value_parser = approval_policy(), conflicts_with = "yolo")]
    ask_for_approval: Option<ApprovalPolicy>,
}

#[derive(Args)]
pub struct Saved {
    /// A thread's id or name [default: pick one from a list]
    thread: Option<String>,
    /// The thread last used in this folder
    #[arg(long)]
    last: bool,
    #[command(flatten)]
    pub interactive: Interactive,
}

impl Saved {
    pub fn run(self, opening: fn(Option<Which>) -> Opening) -> Result<ExitCode> {
        let Self { thread, last, mut interactive } = self;
        if !last {
            return interactive.run(opening(thread.map(Which::Called)));
        }
        anyhow::ensure!(interactive.prompt.is_none(), "--last stands for the thread, so give only a prompt with it");
        interactive.prompt = thread;
        let folder = interactive.agent.workspace.cwd()?;
        interactive.run(opening(Some(Which::Last(Some(folder)))))
    }
}

impl Interactive {
    pub fn run(self, opening: Opening) -> Result<ExitCode> {
        tui::require_terminal()?;
        let (sources, workspace) = (self.agent.sources()?, &self.agent.workspace);
        let runtime = crate::runtime::bare().context("cannot start")?;
        let server_runtime = crate::runtime::start(|| {}).context("cannot start")?;
        let mut settings = server_runtime.block_on(self.agent.thread(&sources))?;
        let cwd = settings.cwd.take().unwrap_or_default();
        let config = config::load(&sources, &cwd, &workspace.choices())?;
        // A saved thread brings its own provider and folder.
        let is_new = matches!(opening, Opening::Start);
        if is_new && let Err(why) = config.choose(settings.model_provider.as_deref(), settings.model.as_deref()) {
            tui::show_setup(&why.to_string())?;
            return Ok(ExitCode::FAILURE);
        }
        let is_unknown = is_new && config.trust.is_none() && config.executor.is_none() && !workspace.yolo;
        let launch = Launch {
            opening,
            settings: ThreadStartParams {
                cwd: workspace.directory.is_some().then(|| cwd.clone()),
                approval_policy: self.ask_for_approval.or(settings.approval_policy),
                ..settings
            },
            home: env::home_dir(),
            prompt: self.prompt.filter(|prompt| !prompt.trim().is_empty()),
            images: self.images.iter().map(path::absolute).collect::<Result<_, _>>().context("an -i is empty")?,
            trust: is_unknown.then(|| trust(sources.clone(), cwd.clone())),
            cwd,
        };
        let client = server_runtime.block_on(async { crate::runtime::connect(sources, Source::Cli) });
        let serve = move || server_runtime.block_on(std::future::pending::<()>());
        thread::Builder::new().stack_size(SERVER_STACK).spawn(serve).context("cannot start")?;
        Ok(runtime.block_on(tui::run(client, launch))?.into())
    }
}

fn trust(sources: Sources, cwd: PathBuf) -> Trust {
    Box::new(move || config::trust(&sources, &cwd).map(drop).map_err(|error| error.to_string()))
}

fn approval_policy() -> impl TypedValueParser<Value = ApprovalPolicy> {
    PossibleValuesParser::new(["untrusted", "on-request", "never"]).try_map(|name| serde_json::from_value(name.into()))
}
