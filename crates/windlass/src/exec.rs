//! `windlass exec`: its flags, and the wiring of the front end to a server in this process.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Args, ColorChoice};
use client::Client;
use config::Sources;
use headless::{AnswerFile, Colour, Format, Operation, Task};
use protocol::{ApprovalPolicy, Reviewer, SandboxMode, Source, ThreadStartParams, UserInput};

use crate::cli::Workspace;
use crate::local_model;
use crate::unsupported::Unsupported;

#[derive(Args)]
#[command(args_override_self = true, disable_help_subcommand = true)]
pub struct Exec {
    /// The task. Without it, or with `-`, stdin is the task; with it, piped input is added
    prompt: Option<OsString>,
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
    /// When to colour stderr
    #[arg(long, value_name = "WHEN", default_value_t)]
    color: ColorChoice,
    #[arg(long = "thread-source", hide = true)]
    _thread_source: Option<String>,
    #[command(flatten)]
    _unsupported: Unsupported,
}

impl Exec {
    pub fn run(self) -> Result<ExitCode> {
        // The answer file is emptied even if there is no prompt, but only after stdin, which may be that same file.
        let prompt = headless::read_prompt(self.prompt.as_deref(), executor::ancestors());
        let answer_file = self.output_last_message.as_deref().map(AnswerFile::create).transpose()?;
        let operation = Operation::Turn(vec![UserInput::text(prompt?)]);

        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().context("cannot start")?;
        let outcome = runtime.block_on(async {
            let sources = self.sources()?;
            let thread = self.thread(&sources).await?;
            let (keep_processes, fail_on_denial) = (self.keep_processes, self.fail_on_denial);
            let task = Task { thread, operation, answer_file, keep_processes, fail_on_denial };
            let (sender, receiver) = server::spawn(sources, Source::Exec);
            Ok(headless::exec(Client::new(sender, receiver), task, self.format()).await?)
        });
        // A name lookup or a write that hangs must not hold up the exit.
        runtime.shutdown_background();
        outcome
    }

    fn sources(&self) -> Result<Sources> {
        let mut sources = self.workspace.sources()?;
        sources.overrides.extend(self.allow_git.then(|| "allow_git=true".into()));
        sources.overrides.extend(self.local_provider.as_ref().map(|id| format!("oss_provider={id}")));
        Ok(sources)
    }

    async fn thread(&self, sources: &Sources) -> Result<ThreadStartParams> {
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
            cwd: Some(cwd),
            model,
            model_provider,
            sandbox: choices.sandbox.or(is_judged.then_some(SandboxMode::WorkspaceWrite)),
            approval_policy: yolo.then_some(ApprovalPolicy::Never).or(is_judged.then_some(ApprovalPolicy::OnRequest)),
            approvals_reviewer: is_judged.then_some(Reviewer::AutoReview),
            ephemeral: Some(self.ephemeral),
            additional_directories: choices.writable_roots,
            additional_hosts: choices.allow_hosts,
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
