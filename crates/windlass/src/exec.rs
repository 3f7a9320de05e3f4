//! `windlass exec`: its flags, and the wiring of the front end to a server in this process.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Context, Result};
use clap::error::ErrorKind;
use clap::{Args, ColorChoice};
use config::Sources;
use headless::{Colour, Format, Opening, Operation, OutputFile, Task};
use protocol::{ReviewTarget, Source, ThreadStartParams, TurnStartParams, UserInput};
use tokio::runtime::Runtime;
use tokio::time::timeout_at;

use crate::agent::Agent;
use crate::attachments::Attachments;
use crate::limits::Limits;
use crate::review::Review;
use crate::subject::Subject;
use crate::unsupported::Unsupported;

const USAGE: &str = "windlass exec [OPTIONS] [PROMPT]
       windlass exec [OPTIONS] resume (THREAD | --last) [PROMPT]
       windlass exec [OPTIONS] fork (THREAD | --last) [PROMPT]
       windlass exec [OPTIONS] review (--uncommitted | --base BRANCH | --commit SHA | INSTRUCTIONS)";

#[derive(Args)]
#[command(args_override_self = true, disable_help_subcommand = true, override_usage = USAGE)]
pub struct Exec {
    #[command(flatten)]
    subject: Subject,
    /// Give the thread a name, which then stands for its id
    #[arg(long, conflicts_with = "ephemeral")]
    name: Option<String>,
    #[command(flatten)]
    attachments: Attachments,
    #[command(flatten)]
    pub agent: Agent,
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
    #[command(flatten)]
    review: Review,
}

impl Exec {
    pub fn run_review(mut self) -> Result<ExitCode> {
        self.subject.make_review();
        self.run()
    }

    pub fn run(&self) -> Result<ExitCode> {
        let deadline = self.limits.timeout.and_then(|time| Instant::now().checked_add(time));
        // A folder that cannot be used is reported later, when there is a summary to say it in.
        let subject = self.subject.read(self.agent.workspace.cwd().unwrap_or_default());
        let (opening, prompt) = subject.and_then(|it| self.check_review(it.1).map(|()| it)).unwrap_or_else(|problem| {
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
            headless::exec(crate::runtime::connect(sources, Source::Exec), task, self.format(), summary_file).await
        });
        // A name lookup or a write that hangs must not hold up the exit.
        runtime.shutdown_background();
        Ok(code)
    }

    fn check_review(&self, prompt: Option<&OsStr>) -> Result<(), &'static str> {
        if !self.subject.is_review() {
            let problem = "--uncommitted, --base, --commit, --format and --fail-on need `review`";
            return if self.review == Review::default() { Ok(()) } else { Err(problem) };
        }
        if self.attachments != Attachments::default() || self.limits.verify().is_some() {
            return Err("--image, --output-schema and --verify cannot be used with `review`");
        }
        let has_both = prompt.is_some() && self.review.target().is_some();
        if has_both {
            Err("a review takes --uncommitted, --base, --commit or instructions, but only one")
        } else {
            Ok(())
        }
    }

    fn prepare(
        &self,
        opening: Opening,
        prompt: Option<&OsStr>,
        deadline: Option<Instant>,
    ) -> Result<(Runtime, Sources, Task)> {
        // The answer file is emptied even if there is no prompt, but only after stdin, which may be that same file.
        let prompt = match prompt {
            None if self.subject.is_review() => Ok(None),
            _ => headless::read_prompt(prompt, &opening, deadline, executor::ancestors()),
        };
        let answer_file = self.output_last_message.as_deref().map(OutputFile::for_answer).transpose()?;
        let (limits, verify) = (self.limits.of_turn(), self.limits.verify());
        let (images, output_schema) = (self.attachments.images()?, self.attachments.schema()?);
        let operation = match prompt? {
            prompt if self.subject.is_review() => {
                let target = self.review.target().or(prompt.map(|instructions| ReviewTarget::Custom { instructions }));
                let missing = "there is nothing to review. Give --uncommitted, --base, --commit or instructions.";
                Some(Operation::Review(target.context(missing)?, limits))
            }
            Some(prompt) => {
                let input = [UserInput::text(prompt)].into_iter().chain(images).collect();
                let turn = TurnStartParams { input, output_schema, limits, verify, ..TurnStartParams::default() };
                Some(Operation::Turn(Box::new(turn)))
            }
            None if verify.is_some() || self.attachments != Attachments::default() => {
                return Err(headless::Error::NoPrompt.into());
            }
            None => None,
        };

        let sources = self.sources()?;
        let runtime = crate::runtime::start(executor::Link::start_early).map_err(headless::Error::Start)?;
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
        let reporting = self.review.reporting();
        let task = Task {
            reporting,
            opening,
            thread,
            name,
            operation,
            deadline,
            answer_file,
            keep_processes,
            fail_on_denial,
            wants_diff: false,
        };
        Ok((runtime, sources, task))
    }

    fn sources(&self) -> Result<Sources> {
        let mut sources = self.agent.sources()?;
        let reviewer = self.agent.model.as_deref().filter(|_| self.subject.is_review());
        sources.overrides.extend(reviewer.map(|model| format!("review_model={}", serde_json::Value::from(model))));
        Ok(sources)
    }

    async fn thread(&self, sources: &Sources, opening: &Opening) -> Result<ThreadStartParams> {
        let workspace = &self.agent.workspace;
        if self.trust {
            config::trust(sources, &workspace.cwd()?)?;
        }
        let mut thread = self.agent.thread(sources).await?;
        if self.subject.is_review() && !self.agent.is_local() {
            thread.model = config::load(sources, &workspace.cwd()?, &workspace.choices())?.review_model;
        }
        Ok(ThreadStartParams {
            cwd: thread.cwd.filter(|_| workspace.directory.is_some() || !opening.has_past()),
            ephemeral: Some(self.ephemeral),
            protected_paths: self.limits.protect.clone(),
            require_git_repository: !(workspace.yolo || self.skip_git_repo_check),
            defer_mcp_servers: self.subject.is_review(),
            ..thread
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
