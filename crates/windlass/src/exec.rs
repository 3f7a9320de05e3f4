//! `windlass exec`: its flags, and the wiring of the front end to a server in this process.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::Result;
use clap::error::ErrorKind;
use clap::{Args, ColorChoice};
use client::Client;
use config::Sources;
use headless::{Colour, Format, Opening, Operation, OutputFile, Task};
use protocol::{ApprovalPolicy, Reviewer, SandboxMode, Source, ThreadStartParams, TurnStartParams, UserInput};
use tokio::runtime::{Builder, Runtime};
use tokio::time::timeout_at;

use crate::cli::Workspace;
use crate::limits::Limits;
use crate::local_model;
use crate::subject::Subject;
use crate::unsupported::Unsupported;

const USAGE: &str = "windlass exec [OPTIONS] [PROMPT]
       windlass exec [OPTIONS] resume (THREAD | --last) [PROMPT]
       windlass exec [OPTIONS] fork (THREAD | --last) [PROMPT]";

#[derive(Args)]
#[command(args_override_self = true, disable_help_subcommand = true, override_usage = USAGE)]
pub struct Exec {
    #[command(flatten)]
    subject: Subject,
    /// Give the thread a name, which then stands for its id
    #[arg(long, conflicts_with = "ephemeral")]
    name: Option<String>,
    /// The model to ask
    #[arg(short, long)]
    model: Option<String>,
    /// Use a model that llama.cpp, Ollama or LM Studio serves on this machine
    #[arg(long)]
    oss: bool,
    /// Like --oss, but try only this provider: llamacpp, ollama or lmstudio
    #[arg(long, value_name = "ID")]
    local_provider: Option<String>,
    #[command(flatten)]
    pub workspace: Workspace,
    /// Let commands stage and commit with git
    #[arg(long)]
    allow_git: bool,
    /// Let a model judge requests for approval. The sandbox defaults to workspace-write
    #[arg(long, conflicts_with = "yolo")]
    approve_for_me: bool,
    /// Record the project as trusted, so that its own configuration and rules count
    #[arg(long)]
    trust: bool,
    /// Run outside a git repository
    #[arg(long)]
    skip_git_repo_check: bool,
    /// Save no thread
    #[arg(long)]
    ephemeral: bool,
    /// Leave background commands running at the end. Needs full access
    #[arg(long)]
    keep_processes: bool,
    /// Exit 1 if anything was refused
    #[arg(long)]
    fail_on_denial: bool,
    /// Print Codex's events on stdout, one JSON object a line
    #[arg(long, alias = "experimental-json")]
    json: bool,
    /// Print every event of the protocol on stdout, one JSON object a line
    #[arg(long, conflicts_with = "json")]
    events: bool,
    /// Write the answer to this file, which is left empty if the run fails
    #[arg(short, long, value_name = "FILE")]
    output_last_message: Option<PathBuf>,
    /// Write the status, cause, thread id, usage, cost and changed files to this file, as JSON
    #[arg(long, value_name = "FILE")]
    summary: Option<PathBuf>,
    /// When to colour stderr
    #[arg(long, value_name = "WHEN", default_value_t)]
    color: ColorChoice,
    #[arg(long = "thread-source", hide = true)]
    _thread_source: Option<String>,
    #[command(flatten)]
    _unsupported: Unsupported,
    #[command(flatten)]
    limits: Limits,
}

impl Exec {
    pub fn run(&self) -> Result<ExitCode> {
        let deadline = self.limits.timeout.and_then(|time| Instant::now().checked_add(time));
        // A folder that cannot be used is reported later, when there is a summary to say it in.
        let (opening, prompt) = self.subject.read(self.workspace.cwd().unwrap_or_default()).unwrap_or_else(|problem| {
            clap::Error::raw(ErrorKind::InvalidValue, format!("{problem}.\n\nUsage: {USAGE}\n")).exit()
        });
        let summary_file = self.summary.as_deref().map(OutputFile::for_summary).transpose()?;
        let (runtime, sources, task) = match self.prepare(opening, prompt, deadline) {
            Ok(prepared) => prepared,
            Err(error) => {
                let failure = error.downcast().unwrap_or_else(|error| headless::Error::Other(format!("{error:#}")));
                return Ok(headless::give_up(failure, summary_file));
            }
        };
        let code = runtime.block_on(async {
            let (sender, receiver) = server::spawn(sources, Source::Exec);
            headless::exec(Client::new(sender, receiver), task, self.format(), summary_file).await
        });
        // A name lookup or a write that hangs must not hold up the exit.
        runtime.shutdown_background();
        Ok(code)
    }

    fn prepare(
        &self,
        opening: Opening,
        prompt: Option<&OsStr>,
        deadline: Option<Instant>,
    ) -> Result<(Runtime, Sources, Task)> {
        // The answer file is emptied even if there is no prompt, but only after stdin, which may be that same file.
        let prompt = headless::read_prompt(prompt, &opening, deadline, executor::ancestors());
        let answer_file = self.output_last_message.as_deref().map(OutputFile::for_answer).transpose()?;
        let (limits, verify) = (self.limits.of_turn(), self.limits.verify());
        let operation = match prompt? {
            Some(prompt) => {
                let input = vec![UserInput::text(prompt)];
                Some(Operation::Turn(TurnStartParams { input, limits, verify, ..TurnStartParams::default() }))
            }
            None if verify.is_some() => return Err(headless::Error::NoPrompt.into()),
            None => None,
        };

        let sources = self.sources()?;
        let runtime = Builder::new_current_thread().enable_all().build().map_err(headless::Error::Start)?;
        let thread = runtime.block_on(async {
            let thread = self.thread(&sources, &opening);
            match deadline {
                Some(deadline) => timeout_at(deadline.into(), thread).await.or(Err(headless::Error::Timeout))?,
                None => thread.await,
            }
        });
        let thread = match thread {
            Ok(thread) => thread,
            Err(error) => {
                runtime.shutdown_background();
                return Err(error);
            }
        };
        let (name, keep_processes, fail_on_denial) = (self.name.clone(), self.keep_processes, self.fail_on_denial);
        let task = Task { opening, thread, name, operation, deadline, answer_file, keep_processes, fail_on_denial };
        Ok((runtime, sources, task))
    }

    fn sources(&self) -> Result<Sources> {
        let mut sources = self.workspace.sources()?;
        sources.overrides.extend(self.allow_git.then(|| "allow_git=true".into()));
        sources.overrides.extend(self.local_provider.as_ref().map(|id| format!("oss_provider={id}")));
        Ok(sources)
    }

    async fn thread(&self, sources: &Sources, opening: &Opening) -> Result<ThreadStartParams> {
        let (cwd, choices) = (self.workspace.cwd()?, self.workspace.choices());
        if self.trust {
            config::trust(sources, &cwd)?;
        }
        let (model_provider, model) = if self.oss || self.local_provider.is_some() {
            let config = config::load(sources, &cwd, &choices)?;
            Some(local_model::find(&config, self.model.as_deref()).await?).unzip()
        } else {
            (None, self.model.clone())
        };
        let (yolo, is_judged) = (self.workspace.yolo, self.approve_for_me);
        Ok(ThreadStartParams {
            cwd: (self.workspace.directory.is_some() || !opening.has_past()).then_some(cwd),
            model,
            model_provider,
            sandbox: choices.sandbox.or(is_judged.then_some(SandboxMode::WorkspaceWrite)),
            approval_policy: yolo.then_some(ApprovalPolicy::Never).or(is_judged.then_some(ApprovalPolicy::OnRequest)),
            approvals_reviewer: is_judged.then_some(Reviewer::AutoReview),
            ephemeral: Some(self.ephemeral),
            additional_directories: choices.writable_roots,
            additional_hosts: choices.allow_hosts,
            protected_paths: self.limits.protect.clone(),
            pass_env: choices.pass_env,
            require_git_repository: !(yolo || self.skip_git_repo_check),
            ..ThreadStartParams::default()
        })
    }

    fn format(&self) -> Format {
        match self.color {
            _ if self.json => Format::Json,
            _ if self.events => Format::Events,
            ColorChoice::Auto => Format::Human(Colour::Auto),
            ColorChoice::Always => Format::Human(Colour::Always),
            ColorChoice::Never => Format::Human(Colour::Never),
        }
    }
}
