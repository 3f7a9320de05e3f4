//! Runs programs so that they cannot outlive us, and can touch only what their rules allow.
//!
//! ```text
//! caller ── init ── shepherd ── command
//!           one     one a job   confined by mounts, Landlock and seccomp
//! ```
//!
//! Init and the shepherds are forks that never `exec`. Each has one thread when it forks, so its children may allocate.

mod broker;
mod channel;
mod command;
mod confine;
mod init;
mod job;
mod keeper;
mod launch;
mod prompt;
mod rules;
mod shepherd;
mod stdio;
#[expect(unsafe_code, reason = "these system calls have no safe wrapper")]
mod sys;
mod tier;
mod tree;

pub use channel::Channel;
pub use init::serve_unconfined;
pub use job::{Hooks, Job, Order, Overlay, Program, Refusal, Report};
pub use keeper::{keep, own_program};
pub use launch::{Sandbox, Setup};
pub use rules::Rules;
pub use stdio::{COLUMNS, ROWS};
pub use tier::{Abilities, Tier};
pub use tree::{ancestors, await_children, kill_children};
