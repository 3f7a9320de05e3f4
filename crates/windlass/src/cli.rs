//! The command line, and the flags that its subcommands share.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand};
use config::{Choices, Sources};
use protocol::SandboxMode;

use crate::interactive::{Interactive, Saved};

const USAGE: &str = "windlass [OPTIONS] [PROMPT]    Work together in this terminal
       windlass <COMMAND>";
/// Commands of Codex's, which must not pass for prompts.
const NOT_OFFERED: [&str; 5] = ["logout", "apply", "cloud", "features", "mcp-server"];

/// A coding agent in one small binary, built to be left alone
#[derive(Parser)]
#[command(name = "windlass", version, override_usage = USAGE)]
pub struct Cli {
    #[command(flatten)]
    interactive: Interactive,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    #[command(skip)]
    Interactive(Box<Interactive>),
    /// Do one task, print the answer and exit
    #[command(alias = "e")]
    Exec(Box<crate::exec::Exec>),
    /// Review a change, read-only, and print the findings
    Review(Box<crate::review::ReviewCommand>),
    /// Go on with a saved thread in this terminal
    Resume(Box<Saved>),
    /// Go on in a copy of a saved thread, in this terminal
    Fork(Box<Saved>),
    /// Do many tasks, each in a checkout of its own
    Batch(Box<crate::batch::Batch>),
    /// List, show, name and remove saved threads
    Threads(crate::threads::Threads),
    /// Revert the last turn's changes to files, or undo that
    Undo(crate::undo::Undo),
    /// Print what a thread has changed, for `git apply`
    Diff(crate::undo::Diff),
    /// Add, list and remove MCP servers
    Mcp(crate::mcp::Mcp),
    /// Install and remove plugins, and the marketplaces that offer them
    Plugin(crate::plugin::Plugin),
    /// Serve the JSON-RPC protocol of SDKs and editors on stdin and stdout
    AppServer(crate::app_server::AppServer),
    /// Check the sandbox, the configuration and the key
    Doctor(crate::agent::Agent),
    /// Run one command in the sandbox, as the agent would
    Sandbox(crate::sandbox::Sandbox),
    /// Print shell completions, the manual page or a schema of config.toml
    #[command(subcommand)]
    Generate(crate::generate::Generate),
}

impl Cli {
    /// Exits on wrong usage.
    pub fn read() -> Command {
        let mut parser = Self::command();
        let matches = parser.get_matches_mut();
        let is_given = |id: &str| matches.value_source(id) == Some(ValueSource::CommandLine);
        let is_override = |id: &str| ["config", "enable", "disable"].contains(&id);
        let stray =
            parser.get_arguments().find(|it| is_given(it.get_id().as_str()) && !is_override(it.get_id().as_str()));
        let problem = match (matches.subcommand_name(), stray, matches.get_one::<String>("prompt")) {
            (Some(name), Some(stray), _) => Some(format!("put '{stray}' after '{name}'")),
            (_, _, Some(word)) if word == "login" => {
                Some("there is no command 'login'. Set OPENAI_API_KEY or ANTHROPIC_API_KEY, or use --oss".into())
            }
            (_, _, Some(word)) if NOT_OFFERED.contains(&word.as_str()) => Some(format!("there is no command '{word}'")),
            _ => None,
        };
        if let Some(problem) = problem {
            parser.error(ErrorKind::ArgumentConflict, problem).exit();
        }
        let with_usage =
            |error: clap::Error| match matches.subcommand_name().and_then(|it| parser.find_subcommand_mut(it)) {
                Some(subcommand) => error.format(subcommand),
                None => error.format(&mut Self::command()),
            };
        Self::from_arg_matches(&matches).map_err(with_usage).unwrap_or_else(|error| error.exit()).into_command()
    }

    /// The subcommand, with the overrides that were typed before it placed beneath its own.
    fn into_command(self) -> Command {
        let Some(mut command) = self.command else { return Command::Interactive(self.interactive.into()) };
        let configuration = match &mut command {
            Command::Interactive(_) | Command::Generate(_) => return command,
            Command::Resume(saved) | Command::Fork(saved) => &mut saved.interactive.agent.workspace.configuration,
            Command::Threads(_) | Command::Plugin(_) | Command::Undo(_) | Command::Diff(_) => return command,
            Command::Mcp(mcp) => &mut mcp.configuration,
            Command::Doctor(agent) => &mut agent.workspace.configuration,
            Command::Sandbox(sandbox) => &mut sandbox.workspace.configuration,
            Command::Exec(exec) => &mut exec.agent.workspace.configuration,
            Command::Review(review) => &mut review.exec.agent.workspace.configuration,
            Command::Batch(batch) => &mut batch.agent.workspace.configuration,
            Command::AppServer(server) => &mut server.configuration,
        };
        configuration.earlier_overrides =
            self.interactive.agent.workspace.configuration.overrides.assignments().collect();
        command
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
    /// Run with no sandbox, no questions and no git check. Rules still apply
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
        sources
            .overrides
            .extend(self.executor.as_deref().map(|line| format!("executor={}", serde_json::Value::from(line))));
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
        // A broken configuration is reported by whoever loads it.
        if config::is_remote(&self.sources()?, &self.choices()).unwrap_or(false) {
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
