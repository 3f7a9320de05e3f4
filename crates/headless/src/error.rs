//! The ways in which a run fails, each with its exit code.

use std::io;
use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("there is no prompt. Give one as an argument, or on stdin.")]
    NoPrompt,
    #[error("cannot read stdin: {0}. Put the text in a file, and name that in the prompt.")]
    Stdin(io::Error),
    #[error("cannot write the answer to {}: {}. Check -o.", .0.display(), .1)]
    AnswerFile(PathBuf, io::Error),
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
    Turn(String),
    #[error("the turn was interrupted")]
    Interrupted,
    #[error("interrupted by {name}")]
    Signal { name: &'static str, number: u8 },
    #[error("something was refused, and --fail-on-denial is set")]
    Refusal,
}

impl Error {
    pub(crate) fn exit_code(&self) -> u8 {
        match self {
            Self::Signal { number, .. } => 128 + number,
            _ => 1,
        }
    }
}
