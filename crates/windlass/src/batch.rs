//! `windlass batch`: its flags, and a server in this process for each task.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Args;
use headless::Shard;
use protocol::{SandboxMode, Source, ThreadStartParams, TurnStartParams};

use crate::agent::Agent;
use crate::limits::Limits;

#[derive(Args)]
#[command(mut_arg("directory", |it| it.hide(true)), mut_arg("executor", |it| it.hide(true)))]
#[command(mut_arg("sandbox", |it| it.help("What commands may touch [default: workspace-write]")))]
pub struct Batch {
    /// One JSON object a line, each with `id`, `prompt`, `repo` and perhaps `revision`
    #[arg(value_name = "TASKS.jsonl")]
    tasks: PathBuf,
    /// The folder for the results [default: TASKS.results]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// How many tasks run at once
    #[arg(short, long, value_name = "N", default_value = "4")]
    jobs: NonZeroUsize,
    /// Take every Nth task, beginning with the Ith. I counts from 0
    #[arg(long, value_name = "I/N", default_value = "0/1")]
    shard: Shard,
    /// Run the tasks that failed or reached a limit again
    #[arg(long)]
    retry_failed: bool,
    /// Leave each task's checkout in its folder
    #[arg(long)]
    keep_checkouts: bool,
    #[command(flatten)]
    pub agent: Agent,
    #[command(flatten)]
    limits: Limits,
}

impl Batch {
    pub fn run(self) -> Result<ExitCode> {
        let sources = self.agent.sources()?;
        let is_here = self.agent.workspace.directory.is_none() && !config::is_remote(&sources, &Default::default())?;
        ensure!(is_here, "each task has a checkout on this machine, so -C and an executor cannot be used. Use --shard");
        crate::runtime::block_on(async {
            let mut thread = self.agent.thread(&sources).await?;
            let config = config::load(&sources, &self.agent.workspace.cwd()?, &Default::default())?;
            let is_chosen = config.is_overridden("sandbox_mode") || config.has_profile;
            thread.sandbox = thread.sandbox.or((!is_chosen).then_some(SandboxMode::WorkspaceWrite));
            thread.additional_directories =
                thread.additional_directories.iter().map(std::path::absolute).collect::<Result<_, _>>()?;
            let batch = headless::Batch {
                output: self.output.unwrap_or_else(|| self.tasks.with_extension("results")),
                tasks: self.tasks,
                jobs: self.jobs.get(),
                shard: self.shard,
                retry_failed: self.retry_failed,
                keep_checkouts: self.keep_checkouts,
                thread: ThreadStartParams { protected_paths: self.limits.protect.clone(), ..thread },
                turn: TurnStartParams {
                    limits: self.limits.of_turn(),
                    verify: self.limits.verify(),
                    ..Default::default()
                },
                timeout: self.limits.timeout,
            };
            Ok(headless::batch(batch, || crate::runtime::connect(sources.clone(), Source::Exec)).await?)
        })
    }
}
