//! Errors, by when they happen. Each is worded for the model, and says what to try next.

use executor::StartError;

use crate::View;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// There was no child, so there is no exit code.
    #[error(transparent)]
    Start(#[from] StartError),
    #[error(
        "{} commands are still running, which is the limit. Wait for one, or end one by sending it \\u0003 with \
         write_stdin, and then try again:{}",
        .0.len(),
        .0.iter().map(|(id, script)| format!("\n{id}: {script}")).collect::<String>()
    )]
    Full(Vec<(u64, String)>),
    #[error("Unknown process id {0}. Use the session ID of a command that is still running, or start it again")]
    UnknownProcess(u64),
    #[error(
        "stdin is closed, because the command has no terminal. It is still running: send empty `chars` to wait for \
         it, or \\u0003 to interrupt it. To type into a command, start it with `tty: true`"
    )]
    StdinClosed,
    /// The view has the output so far, and the exit code -1.
    #[error("{failure}\n{view}")]
    Failed { failure: Failure, view: Box<View> },
    /// The view has the output, the real exit code and what was refused.
    #[error("the sandbox refused something that the command tried.\n{0}")]
    Denied(Box<View>),
}

impl Error {
    /// Of a command that had a process.
    pub fn view(&self) -> Option<&View> {
        if let Self::Failed { view, .. } | Self::Denied(view) = self { Some(view) } else { None }
    }
}

/// Why a command that may have run has no exit code of its own.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    #[error("The command was lost: {0}. It may have done part of its work, so check before running it again.")]
    Link(String),
    #[error("{0} The sandbox's network proxy ended the command. Do without that host, or ask the user to allow it.")]
    Network(String),
    #[error("The command could not be ended: {0}. Part of it may still be running, so check with `ps`.")]
    Termination(String),
    #[error(
        "The command was ended because input could not be written to it: {0}. Start it again, and give it \
         its input in a file."
    )]
    Write(String),
}
