//! The ways in which a run fails, each with its exit code.

use std::io;
use std::path::PathBuf;

use protocol::{ErrorKind, TurnError};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("there is no prompt. Give one as an argument, or on stdin.")]
    NoPrompt,
    #[error("cannot read stdin: {0}. Put the text in a file, and name that in the prompt.")]
    Stdin(io::Error),
    #[error("cannot write the {what} to {}: {cause}. Check {flag}.", path.display())]
    OutputFile { what: &'static str, flag: &'static str, path: PathBuf, cause: io::Error },
    #[error("cannot write to stdout: {0}")]
    Stdout(io::Error),
    #[error("cannot start: {0}")]
    Start(io::Error),
    #[error("--keep-processes needs full access, since a sandbox ends with windlass. Add -s danger-full-access.")]
    KeepsProcessesInSandbox,
    #[error(transparent)]
    Server(#[from] client::Error),
    #[error("the server stopped answering")]
    Silence,
    #[error("{0}")]
    Other(String),
    #[error("{0}")]
    Limit(String),
    #[error("the run reached its time limit (--timeout)")]
    Timeout,
    #[error("the turn was interrupted")]
    Interrupted,
    #[error("interrupted by {name}")]
    Signal { name: &'static str, number: u8 },
    #[error("something was refused, and --fail-on-denial is set")]
    Refusal,
    #[error("the review has {} at P{priority} or graver, and --fail-on is set", text::count(*count, "finding"))]
    Findings { count: usize, priority: u8 },
}

impl From<&TurnError> for Error {
    fn from(error: &TurnError) -> Self {
        match error.codex_error_info {
            ErrorKind::SessionBudgetExceeded => Self::Limit(error.message.clone()),
            _ => Self::Other(error.message.clone()),
        }
    }
}

impl Error {
    pub(crate) fn exit_code(&self) -> u8 {
        match self {
            Self::Signal { number, .. } => 128 + number,
            Self::Limit(_) | Self::Timeout => 124,
            _ => 1,
        }
    }
}
