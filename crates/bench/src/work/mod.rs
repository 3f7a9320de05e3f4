//! The scripted work. Each piece checks that the agent did it, and panics if not.

mod batch;
mod checkpoint;
mod history;
mod server;
mod start;
mod tools;
mod tui;

pub use start::serve_tools;

use crate::figure::Figure;
use crate::trial::Bench;

/// A yield time that no call reaches, as long as both agents allow.
const LONG_YIELD: u64 = 30_000;

pub const WORK: [&Work; 18] = [
    &start::START,
    &start::SKILLS,
    &start::MCP,
    &tools::COMMANDS,
    &tools::REMOTE,
    &tools::PATCHES,
    &tools::FLOOD,
    &tools::REPL,
    &server::STREAM,
    &server::THREADS,
    &server::STALL,
    &history::RESUME,
    &history::JOURNAL,
    &history::LIST,
    &checkpoint::CHECKPOINT,
    &batch::BATCH,
    &tui::TUI,
    &tui::TRANSCRIPT,
];

pub struct Work {
    pub name: &'static str,
    pub run: fn(&Bench),
    pub figures: &'static [Figure],
    /// Whether the peer does it too.
    pub is_shared: bool,
    /// Whether it has a size that can be made ten times larger.
    pub scales: bool,
    /// Whether it is done in every round, or takes too long for that.
    pub repeats: bool,
}

impl Work {
    const fn new(name: &'static str, run: fn(&Bench), figures: &'static [Figure]) -> Self {
        Self { name, run, figures, is_shared: true, scales: true, repeats: true }
    }

    const fn without_peer(self) -> Self {
        Self { is_shared: false, ..self }
    }

    const fn once(self) -> Self {
        Self { repeats: false, ..self }
    }

    const fn of_one_size(self) -> Self {
        Self { scales: false, ..self }
    }
}
