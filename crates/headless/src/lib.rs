//! The front end for scripts: one task in, one answer and a truthful exit code out. It never waits for a person.

mod atif;
mod batch;
mod console;
mod error;
mod output_file;
mod prompt;
mod review;
mod session;
mod signals;
mod summary;
mod tally;
#[cfg(test)]
mod tests;
mod threads;
mod view;

use std::io;
use std::process::ExitCode;
use std::time::Instant;

use client::Client;
use protocol::{ThreadStartParams, TurnStartParams};

pub use batch::{Batch, Shard, batch};
pub use client::{Which, thread_id};
use console::Console;
pub use error::Error;
pub use output_file::OutputFile;
pub use prompt::read_prompt;
pub use review::Reporting;
use session::Session;
use tally::Tally;
pub use threads::{Threads, print};

#[derive(Default)]
pub struct Task {
    pub opening: Opening,
    pub thread: ThreadStartParams,
    pub name: Option<String>,
    /// None if the thread is only to be opened.
    pub operation: Option<Operation>,
    /// For the whole run.
    pub deadline: Option<Instant>,
    pub answer_file: Option<OutputFile>,
    /// Leave the commands that still run when the turn ends.
    pub keep_processes: bool,
    pub fail_on_denial: bool,
    /// Ask for all that the thread has changed, once it is done.
    pub wants_diff: bool,
    pub reporting: Reporting,
}

/// Which thread a run works in.
#[derive(Default)]
pub enum Opening {
    #[default]
    Start,
    Resume(Which),
    Fork(Which),
    /// The one with this id, which an earlier try at the same task may have started or finished.
    Retry(String),
}

impl Opening {
    pub fn has_past(&self) -> bool {
        matches!(self, Self::Resume(_) | Self::Fork(_))
    }
}

/// What the thread is asked to do.
pub enum Operation {
    /// The thread's id and the time that is left are filled in.
    Turn(Box<TurnStartParams>),
    Review(protocol::ReviewTarget, protocol::Limits),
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

/// Any failure has been printed, and is in the exit code.
pub async fn exec(client: Client, task: Task, format: Format, summary_file: Option<OutputFile>) -> ExitCode {
    let console = Console::open(io::stdout(), io::stderr()).map_err(Error::Start);
    match console.and_then(|console| Session::new(client, console, view::new(format), task.deadline)) {
        Ok(session) => session.run(task, summary_file).await.1.exit_code().into(),
        Err(failure) => give_up(failure, summary_file),
    }
}

/// Ends a run that could not begin.
pub fn give_up(failure: Error, summary_file: Option<OutputFile>) -> ExitCode {
    let mut tally = Tally::default();
    tally.fail(failure);
    let unwritten = summary_file.and_then(|file| file.write(&summary::summary(None, &tally)).err());
    for failure in tally.failure.iter().chain(&unwritten) {
        console::notice(&format!("ERROR: {}", text::printable(&failure.to_string())));
    }
    tally.exit_code().into()
}
