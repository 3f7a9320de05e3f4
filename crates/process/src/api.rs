//! What goes into the table, and what comes out.

use std::time::Duration;

use executor::{Denial, HostRequest};

const SHORTEST_YIELD: Duration = Duration::from_millis(250);
const USUAL_YIELD: Duration = Duration::from_secs(10);
const LONGEST_YIELD: Duration = Duration::from_secs(300);

pub struct Launch {
    pub script: String,
    pub terminal: bool,
    pub hosts: Hosts,
    pub attachment: Option<Attachment>,
}

/// Called once with the real exit code and what the command has measured, and dropped uncalled if there is no code.
pub type Attachment = Box<dyn FnOnce(i32, Vec<u8>) + Send>;

/// What happens when the proxy refuses a host.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Hosts {
    /// The host is named to the model, and the command goes on.
    Offline,
    /// The command ends as a failure.
    Listed,
    /// As `Listed`, but a host that an approval would let through is held until it is judged.
    Ask,
}

/// One tool call's wait for a process.
#[derive(Clone, Debug)]
pub struct Call {
    /// None for the call that started the command, and empty for a poll.
    pub input: Option<String>,
    pub yield_ms: Option<u64>,
    pub max_tokens: usize,
}

impl Call {
    pub(crate) fn is_poll(&self) -> bool {
        self.input.as_deref() == Some("")
    }

    pub(crate) fn patience(&self) -> Duration {
        let default = if self.is_poll() { LONGEST_YIELD } else { USUAL_YIELD };
        self.yield_ms.map_or(default, Duration::from_millis).clamp(SHORTEST_YIELD, LONGEST_YIELD)
    }
}

#[derive(Clone, Debug)]
pub enum Event {
    /// Best effort: what comes while too much is waiting to be handed out is replaced by a line that counts it.
    Output(String),
    /// A connection is held until [`Table::judge`](crate::Table::judge) answers, or the command ends.
    HostWanted(HostRequest),
    /// Comes after `Ended` if a background job was refused.
    Refused(Denial),
    Ended(End),
    /// The last event of every process: its tree is empty, released or given up on.
    Gone,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct End {
    /// None if it never started or was released, and -1 for a failure of ours.
    pub exit_code: Option<i32>,
    /// Both ends of the raw text, and then why it ended, unless it just exited.
    pub output: String,
    pub duration: Duration,
    /// It exited with 0 of its own accord, or was released.
    pub is_success: bool,
}
