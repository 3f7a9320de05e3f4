//! What a caller asks of a shepherd, and what it hears back.

use std::ffi::OsString;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::Rules;

#[derive(Debug, Serialize, Deserialize)]
pub struct Job {
    pub program: Program,
    pub cwd: PathBuf,
    /// An unconfined sandbox ignores them.
    pub rules: Rules,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Program {
    Exec {
        argv: Vec<OsString>,
        environment: Vec<(OsString, OsString)>,
        terminal: bool,
        /// With one, the command gets a listener of its own for the caller's proxy.
        proxy_token: Option<String>,
    },
    /// [`Hooks::work`] on these bytes, confined like a command. Its result is the job's output.
    Call(#[serde(with = "serde_bytes")] Vec<u8>),
}

/// The caller's code that runs below init.
#[derive(Clone, Copy)]
pub struct Hooks {
    pub work: fn(&[u8], &Rules) -> Vec<u8>,
    /// The variables that lead to a proxy with this port and token.
    pub proxy_variables: fn(u16, &str) -> Vec<(String, String)>,
}

/// To end a job's whole tree, hang up on its channel.
#[derive(Debug, Serialize, Deserialize)]
pub enum Order {
    Interrupt,
    /// Report once, with this number, when the program waits for its terminal.
    Watch(u64),
    /// Let the tree run on after the channel closes, and discard its output.
    Release,
}

/// The channel closes when the last process of the tree has gone.
#[derive(Debug, Serialize, Deserialize)]
pub enum Report {
    /// Comes with the output's descriptor, and then the proxy's listener if one was asked for.
    Started,
    /// Nothing ran.
    Failed(String),
    Waiting {
        watch: u64,
        /// Nothing but input can wake it.
        only_for_input: bool,
    },
    Refused(Refusal),
    /// Of the first process. Death by signal is 128 and its number.
    Exited(i32),
    /// The answer to [`crate::Sandbox::mount_overlays`].
    Mounted(Vec<bool>),
}

/// A connection that the sandbox did not let through.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Refusal {
    Socket(String),
    Address(String),
}

/// Makes `target` look writable, while every change goes to `upper`.
#[derive(Debug, Serialize, Deserialize)]
pub struct Overlay {
    pub target: PathBuf,
    pub upper: PathBuf,
    pub work: PathBuf,
}
