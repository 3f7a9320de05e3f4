//! What the agent and its executor say to each other.

use std::path::PathBuf;

use layout::Documents;
use protocol::{EnvironmentPolicy, PathChange, Permissions};
use sandbox::{Abilities, Tier};
use serde::{Deserialize, Serialize};

use crate::login;

/// The first message. It fixes the policy for as long as the executor lives.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Hello {
    /// A shell command whose stdio reaches the executor, if that is not on this machine. It is not sent.
    #[serde(skip)]
    pub link: Option<String>,
    pub thread_id: String,
    pub cwd: PathBuf,
    pub permissions: Permissions,
    pub environment: EnvironmentPolicy,
    pub documents: Documents,
    /// Folders of skills and plugins, which commands may read although they lie in the agent's hidden homes.
    pub readable: Vec<PathBuf>,
}

/// The answer to [`Hello`], sent once a command has run in the sandbox.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Welcome {
    pub cwd: PathBuf,
    pub shell: PathBuf,
    pub abilities: Abilities,
    pub writable: Vec<PathBuf>,
    pub survey: Survey,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Survey {
    pub git_root: Option<PathBuf>,
    /// From the project's root down.
    pub instructions: Vec<(PathBuf, String)>,
    /// The nearest first.
    pub skills: Vec<skills::Skill>,
    pub warnings: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Order {
    /// A sign of life. From the first one on, each side takes a long silence for the end of the link.
    Pulse,
    /// Start on what the first command needs, which would otherwise wait for that command.
    Prepare {
        /// The agent may know the login shell's variables already.
        shares_login: bool,
    },
    /// The answer to [`Report::LoginWanted`]. With none, the executor runs the shell and reports what it finds.
    Login(Option<login::Outcome>),
    KeepAllOutput,
    /// The turn with this id begins, and is to have a checkpoint.
    OpenCheckpoint(String),
    Spawn(u64, Spawn),
    Control(u64, Control),
    Ask(u64, Question),
    PatchOutcome(PatchOutcome),
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Report {
    Pulse,
    Command(u64, CommandEvent),
    /// As JSON, because the protocol's types need a format that describes itself.
    Answer(u64, Result<String, String>),
    LoginWanted,
    Login(login::Outcome),
    /// Values that the login shell set, and that commands do not get.
    Secrets(Vec<String>),
    Warning(String),
    Tampered(String),
    PatchCall(PatchCall),
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Question {
    Patch(Patch),
    Checkpoint(crate::checkpoint::Request),
    Image(PathBuf),
    Skill(PathBuf),
    Files,
    Change(PathBuf, crate::Comparison),
    Close,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Spawn {
    pub script: String,
    pub shell: PathBuf,
    pub cwd: PathBuf,
    pub terminal: bool,
    pub grant: Grant,
    /// It gets a file for a plugin's measurements.
    pub is_measured: bool,
}

/// What one command gets beyond the thread's policy.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Grant {
    #[default]
    Nothing,
    /// `.git`, with hooks off, and with hooks and configuration still protected.
    RoutineGit,
    /// All of `.git`, which need not exist if this is `init`.
    Git { init: bool },
    /// No sandbox.
    Everything,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Control {
    /// Even when empty, it asks for a new [`CommandEvent::Waiting`].
    Write(#[serde(with = "serde_bytes")] Vec<u8>),
    Interrupt,
    /// End the whole tree.
    Terminate,
    /// Let the tree outlive the executor.
    Release,
    Judge {
        ticket: u64,
        admission: Admission,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Admission {
    Refuse,
    ForCommand,
    ForThread,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum CommandEvent {
    Started {
        tier: Tier,
        /// The file that will hold the output.
        spool: PathBuf,
    },
    /// The last event of a command that never ran.
    StartFailed(StartError),
    Output {
        /// Bytes before these that came too fast to be sent.
        omitted: u64,
        #[serde(with = "serde_bytes")]
        bytes: Vec<u8>,
    },
    /// The program has read this many writes, and waits for its terminal.
    Waiting {
        writes: u64,
        only_for_input: bool,
    },
    WriteFailed(WriteError),
    TerminateFailed(String),
    /// The connection is held until it is judged.
    HostWanted(HostRequest),
    Denied(Denial),
    /// What a measured command has written to its file. It comes just before the exit.
    Measured(#[serde(with = "serde_bytes")] Vec<u8>),
    Exited(i32),
    /// All output and all denials from before the exit have been sent.
    Drained,
    /// The link or the supervisor has gone, and with it the command.
    Lost(String),
    /// The last event of a command that ran: no process of its tree is left.
    Gone,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum StartError {
    #[error("the command is empty. Put a shell command in `cmd`")]
    Empty,
    #[error(
        "there is no folder {} on the machine where commands run. Leave `workdir` out, or name one that exists",
        .0.display()
    )]
    NoSuchFolder(PathBuf),
    #[error("the process could not be created: {0}. Nothing ran, so it is safe to try again")]
    CannotCreate(String),
    #[error("it was stopped before it started")]
    Cancelled,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum WriteError {
    UnknownProcess,
    StdinClosed,
    Failed(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HostRequest {
    pub ticket: u64,
    pub host: String,
    pub is_tunnel: bool,
    /// It is merely not listed, so an approval would let it through.
    pub may_be_allowed: bool,
    pub denial: Denial,
    /// The denial in full, for a command that it ends.
    pub explanation: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Denial {
    pub evidence: Evidence,
    /// A sentence that names what was refused.
    pub message: String,
    /// The flag or setting that would allow it.
    pub remedy: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Evidence {
    /// We refused it ourselves.
    Certain,
    /// The command failed, and the policy agrees with what it printed or tried.
    Observed,
    /// The command failed with words typical of the sandbox. This is a hint, and counts as no refusal.
    Likely,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Patch {
    pub text: String,
    pub cwd: PathBuf,
    /// Files that this thread created, and that Add or Move may therefore replace.
    pub own: Vec<PathBuf>,
    /// Paths that the policy refuses, and that have been approved.
    pub granted: Vec<PathBuf>,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Patched {
    Applied(Vec<PathChange>),
    /// Nothing was changed, because the policy does not let these paths be written.
    Refused(Vec<PathBuf>),
}

/// A command ran the program `apply_patch`, and waits.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct PatchCall {
    pub(crate) ticket: u64,
    pub(crate) cwd: PathBuf,
    pub(crate) text: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct PatchOutcome {
    pub(crate) ticket: u64,
    pub(crate) result: Result<String, String>,
}
