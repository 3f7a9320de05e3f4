//! The command line, and the flags that its subcommands share.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand};
use config::{Choices, Sources};
use protocol::SandboxMode;

/// A coding agent in one small binary, built to be left alone
#[derive(Parser)]
#[command(name = "windlass", version, arg_required_else_help = true)]
pub struct Cli {
    #[command(flatten)]
    overrides: Overrides,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Do one task, print the answer and exit
    #[command(alias = "e")]
    Exec(Box<crate::exec::Exec>),
    /// List, show, name and remove saved threads
    Threads(crate::threads::Threads),
    /// Revert the last turn's changes to files, or undo that
    Undo(crate::undo::Undo),
    /// Print what a thread has changed, for `git apply`
    Diff(crate::undo::Diff),
    /// Serve the JSON-RPC protocol of SDKs and editors on stdin and stdout
    AppServer(crate::app_server::AppServer),
    /// Check the sandbox, the configuration and the key
    Doctor(Workspace),
    /// Run one command in the sandbox, as the agent would
    Sandbox(crate::sandbox::Sandbox),
}

impl Cli {
    /// The subcommand, with the overrides that were typed before it placed beneath its own.
    pub fn into_command(mut self) -> Command {
        let configuration = match &mut self.command {
            Command::Threads(_) | Command::Undo(_) | Command::Diff(_) => return self.command,
            Command::Doctor(workspace) => &mut workspace.configuration,
            Command::Sandbox(sandbox) => &mut sandbox.workspace.configuration,
            Command::Exec(exec) => &mut exec.workspace.configuration,
            Command::AppServer(server) => &mut server.configuration,
        };
        configuration.earlier_overrides = self.overrides.assignments().collect();
        self.command
    }
}

#[derive(Args)]
struct Overrides {
    /// Set a configuration key. The value is TOML, or else a string
    #[arg(short, long = "config", value_name = "KEY=VALUE")]
    config: Vec<String>,
    /// The same as `-c features.FEATURE=true`
    #[arg(long, value_name = "FEATURE")]
    enable: Vec<String>,
    /// The same as `-c features.FEATURE=false`
    #[arg(long, value_name = "FEATURE")]
    disable: Vec<String>,
}

impl Overrides {
    fn assignments(&self) -> impl Iterator<Item = String> {
        let enabled = self.enable.iter().map(|feature| format!("features.{feature}=true"));
        let disabled = self.disable.iter().map(|feature| format!("features.{feature}=false"));
        self.config.iter().cloned().chain(enabled).chain(disabled)
    }
}

// Where commands run, what they may touch, and which configuration applies.
#[derive(Args)]
pub struct Workspace {
    /// Work in this folder
    #[arg(short = 'C', long = "cd", value_name = "DIR")]
    pub directory: Option<PathBuf>,
    /// What commands may touch [default: read-only, or workspace-write in a trusted project]
    #[arg(short, long, value_name = "MODE", value_parser = sandbox_mode())]
    sandbox: Option<SandboxMode>,
    /// Run with no sandbox, no approvals and no git check
    #[arg(long, alias = "dangerously-bypass-approvals-and-sandbox")]
    pub yolo: bool,
    /// Let commands write in this folder too
    #[arg(long, value_name = "DIR")]
    add_dir: Vec<PathBuf>,
    /// Let commands reach this host
    #[arg(long, value_name = "HOST")]
    allow_host: Vec<String>,
    /// Give commands this variable although its name looks secret
    #[arg(long, value_name = "NAME")]
    pass_env: Vec<String>,
    /// Work on another machine, through this command, such as `ssh HOST windlass executor`
    #[arg(long, value_name = "CMD", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    executor: Option<String>,
    #[command(flatten)]
    configuration: Configuration,
}

// Which configuration applies.
#[derive(Args)]
pub struct Configuration {
    /// Add this configuration profile
    #[arg(short, long, value_name = "NAME")]
    profile: Option<String>,
    #[command(flatten)]
    overrides: Overrides,
    #[arg(skip)]
    earlier_overrides: Vec<String>,
    /// Read no config.toml from a home
    #[arg(long)]
    ignore_user_config: bool,
    /// Read no rules files
    #[arg(long)]
    ignore_rules: bool,
    /// Fail on an unknown configuration key
    #[arg(long)]
    strict_config: bool,
}

impl Configuration {
    pub fn sources(&self) -> Result<Sources> {
        Ok(Sources {
            profile: self.profile.clone(),
            overrides: self.earlier_overrides.iter().cloned().chain(self.overrides.assignments()).collect(),
            ignore_user_config: self.ignore_user_config,
            ignore_rules: self.ignore_rules,
            strict: self.strict_config,
            ..Sources::from_environment()?
        })
    }
}

impl Workspace {
    pub fn sources(&self) -> Result<Sources> {
        let mut sources = self.configuration.sources()?;
        sources.overrides.extend(self.executor.as_deref().map(|line| format!("executor={}", serde_json::Value::from(line))));
        Ok(sources)
    }

    pub fn choices(&self) -> Choices {
        Choices {
            sandbox: if self.yolo { Some(SandboxMode::DangerFullAccess) } else { self.sandbox },
            writable_roots: self.add_dir.clone(),
            allow_hosts: self.allow_host.clone(),
            pass_env: self.pass_env.clone(),
            ..Choices::default()
        }
    }

    /// The working root, with links followed as `cd` would.
    pub fn cwd(&self) -> Result<PathBuf> {
        if config::is_remote(&self.sources()?, &self.choices())? {
            return Ok(self.directory.clone().unwrap_or_else(|| ".".into()));
        }
        let Some(directory) = &self.directory else {
            return std::env::current_dir().context("cannot find the current folder. Name another with -C");
        };
        ensure!(directory.is_dir(), "cannot work in {}: it is not a folder. Check -C.", directory.display());
        Ok(directory.canonicalize()?)
    }
}

fn sandbox_mode() -> impl TypedValueParser<Value = SandboxMode> {
    PossibleValuesParser::new(["read-only", "workspace-write", "danger-full-access"])
        .try_map(|name| serde_json::from_value(name.into()))
}
