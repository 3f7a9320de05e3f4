//! The front end for scripts: one task in, one answer and a truthful exit code out. It never waits for a person.

mod answer_file;
mod console;
mod error;
mod prompt;
mod session;
mod signals;
mod tally;
#[cfg(test)]
mod tests;
mod view;

use std::io;
use std::process::ExitCode;

use client::Client;
use protocol::{ThreadStartParams, UserInput};

pub use answer_file::AnswerFile;
use console::Console;
pub use error::Error;
pub use prompt::read_prompt;
use session::Session;

pub struct Task {
    pub thread: ThreadStartParams,
    pub operation: Operation,
    pub answer_file: Option<AnswerFile>,
    /// Leave the commands that still run when the turn ends.
    pub keep_processes: bool,
    pub fail_on_denial: bool,
}

/// What the thread is asked to do.
pub enum Operation {
    Turn(Vec<UserInput>),
}

#[derive(Clone, Copy)]
pub enum Format {
    Human(Colour),
    /// The events of Codex's `exec --json`.
    Json,
    /// The protocol's own events.
    Events,
}

#[derive(Clone, Copy)]
pub enum Colour {
    Auto,
    Always,
    Never,
}

/// Fails only if it cannot begin. Any later failure has been printed, and is in the exit code.
pub async fn exec(client: Client, task: Task, format: Format) -> Result<ExitCode, Error> {
    let console = Console::open(io::stdout(), io::stderr()).map_err(Error::Start)?;
    Ok(Session::new(client, console, view::new(format))?.run(task).await.into())
}
