//! A tool's result. The lines that models know from Codex keep their words and their order.

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use executor::{Denial, Tier};
use text::Excerpt;

/// A process as one call leaves it, with all that is new since the call before.
#[derive(Clone, Debug)]
pub struct View {
    pub is_running: bool,
    pub exit_code: Option<i32>,
    /// The sandbox that it runs in, as the executor reported it.
    pub tier: Option<Tier>,
    /// Rendered, masked, and cut to the call's budget.
    pub output: Excerpt,
    /// Of the output before it was rendered and cut.
    pub original_tokens: u64,
    pub denials: Vec<Denial>,
    pub(crate) id: u64,
    /// None if no call waited for this.
    pub(crate) waited: Option<Duration>,
    pub(crate) spool: Option<PathBuf>,
    pub(crate) note: Option<String>,
}

impl View {
    /// The file that the model is pointed to, because some of the output is left out.
    pub fn full_output(&self) -> Option<&Path> {
        self.spool.as_deref().filter(|_| self.output.omitted > 0)
    }
}

impl fmt::Display for View {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(waited) = self.waited {
            writeln!(f, "Wall time: {:.4} seconds", waited.as_secs_f64())?;
        }
        match self.exit_code {
            Some(code) => writeln!(f, "Process exited with code {code}")?,
            None if self.is_running => writeln!(f, "Process running with session ID {}", self.id)?,
            None => {}
        }
        if let Some(note) = &self.note {
            writeln!(f, "{note}")?;
        }
        for Denial { message, remedy, .. } in &self.denials {
            writeln!(f, "{message} The user can allow it with: {remedy}")?;
        }
        writeln!(f, "Original token count: {}", self.original_tokens)?;
        if let Some(spool) = self.full_output() {
            writeln!(f, "Full output: {}", spool.display())?;
        }
        write!(f, "Output:\n{}", self.output)
    }
}
