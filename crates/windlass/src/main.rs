//! The binary: arguments and wiring.

mod agent;
mod app_server;
mod attachments;
mod batch;
mod cli;
mod doctor;
mod exec;
mod generate;
mod interactive;
mod limits;
mod local_model;
mod logs;
mod mcp;
mod plugin;
mod review;
mod runtime;
mod sandbox;
mod subject;
mod threads;
mod undo;
mod unsupported;

use std::env;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};

use crate::cli::{Cli, Command};

fn main() -> ExitCode {
    internal_program().unwrap_or_else(run).unwrap_or_else(|error| {
        // With stderr closed, the exit code is all that can be said.
        let _ = writeln!(io::stderr(), "ERROR: {}", text::printable(&format!("{error:#}")));
        ExitCode::FAILURE
    })
}

/// The programs that windlass starts for itself. They come first, because an executor needs a process without threads.
fn internal_program() -> Option<Result<ExitCode>> {
    let arguments: Vec<_> = env::args_os().take(4).collect();
    let outcome = match arguments.as_slice() {
        [name, rest @ ..] if Path::new(name).ends_with("apply_patch") => {
            apply_patch(rest.first().map(|patch| patch.to_string_lossy().into_owned()))
        }
        [_, role] if role == "executor" => executor::serve().context("the executor failed"),
        [_, role, flag] if role == "executor" && flag == "--unconfined" => {
            executor::serve_unconfined().context("the executor failed")
        }
        [_, role, program, ..] if role == ::mcp::KEEPER_ROLE => {
            let kept = ::mcp::keep(program, &env::args_os().skip(3).collect::<Vec<_>>());
            return Some(kept.map(ExitCode::from).context("cannot start the MCP server"));
        }
        _ => return None,
    };
    Some(outcome.map(|()| ExitCode::SUCCESS))
}

fn apply_patch(patch: Option<String>) -> Result<()> {
    let summary = executor::apply_patch_program(patch).context("apply_patch failed")?;
    Ok(writeln!(io::stdout(), "{}", summary.trim_end())?)
}

fn run() -> Result<ExitCode> {
    let command = Cli::read();
    logs::start()?;
    match command {
        Command::Interactive(interactive) => interactive.run(tui::Opening::Start),
        Command::Resume(saved) => saved.run(tui::Opening::Resume),
        Command::Fork(saved) => saved.run(tui::Opening::Fork),
        Command::AppServer(server) => server.run(),
        Command::Mcp(mcp) => mcp.run(),
        Command::Doctor(agent) => runtime::block_on(doctor::run(&agent)),
        Command::Plugin(plugin) => plugin.run(),
        Command::Undo(undo) => undo.run(),
        Command::Diff(diff) => diff.run(),
        Command::Sandbox(arguments) => sandbox::run(&arguments),
        Command::Batch(batch) => batch.run(),
        Command::Generate(file) => file.run(),
        Command::Exec(exec) => exec.run(),
        Command::Review(review) => review.exec.run_review(),
        Command::Threads(threads) => threads.run(),
    }
}
