//! What the model has yet to hear of one process.
//!
//! The process's task adds to it, and a call takes from it only in the moment that it returns. So a call that is
//! dropped loses nothing, and the result outlives the task.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use executor::{Denial, Evidence, Tier};
use text::{Ends, Excerpt, Secrets};

use crate::machine::Outcome;
use crate::screen::Screen;
use crate::{Error, View};

/// The usual estimate.
pub const BYTES_PER_TOKEN: usize = 4;
/// Of each end of the unread output.
const KEPT: usize = 256 << 10;

#[derive(Clone)]
pub(crate) struct SharedRecord(Arc<Mutex<Record>>);

impl SharedRecord {
    pub(crate) fn new(id: u64, terminal: bool, secrets: Secrets) -> Self {
        Self(Arc::new(Mutex::new(Record {
            id,
            secrets,
            tier: None,
            spool: None,
            unread: Ends::new(KEPT, KEPT),
            screen: terminal.then(Box::default),
            denials: Vec::new(),
            outcome: None,
            is_end_seen: false,
        })))
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, Record> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(crate) struct Record {
    id: u64,
    secrets: Secrets,
    pub(crate) tier: Option<Tier>,
    pub(crate) spool: Option<PathBuf>,
    pub(crate) unread: Ends,
    screen: Option<Box<Screen>>,
    pub(crate) denials: Vec<Denial>,
    pub(crate) outcome: Option<Outcome>,
    pub(crate) is_end_seen: bool,
}

impl Record {
    pub(crate) fn take_result(&mut self, waited: Duration, max_tokens: usize) -> Result<View, Error> {
        let view = View { waited: Some(waited), ..self.take_view(max_tokens) };
        let was_refused = view.denials.iter().any(|denial| denial.evidence != Evidence::Likely);
        match self.outcome.clone() {
            Some(Outcome::NeverStarted(error)) => Err(error.into()),
            Some(Outcome::Failed(failure)) => Err(Error::Failed { failure, view: View { note: None, ..view }.into() }),
            Some(Outcome::Exited { code, .. }) if code != 0 && was_refused => Err(Error::Denied(view.into())),
            _ => Ok(view),
        }
    }

    pub(crate) fn take_view(&mut self, max_tokens: usize) -> View {
        let original_tokens = self.unread.total().div_ceil(BYTES_PER_TOKEN as u64);
        let output = self.take_output().within(max_tokens.saturating_mul(BYTES_PER_TOKEN));
        if self.outcome.is_some() {
            (self.is_end_seen, self.screen) = (true, None);
        }
        View {
            is_running: self.outcome.is_none(),
            exit_code: self.outcome.as_ref().and_then(Outcome::exit_code),
            tier: self.tier,
            output,
            original_tokens,
            denials: std::mem::take(&mut self.denials),
            id: self.id,
            waited: None,
            spool: self.spool.clone(),
            note: self.outcome.as_ref().and_then(Outcome::note),
        }
    }

    fn take_output(&mut self) -> Excerpt {
        let Excerpt { head, omitted, tail } = self.unread.take_text();
        let head = self.render(&head);
        if let Some(screen) = self.screen.as_deref_mut().filter(|_| omitted > 0) {
            // The program may have left its screen in the gap.
            *screen = Screen::default();
        }
        Excerpt { head, omitted, tail: self.render(&tail) }
    }

    /// Masked again, because dropping control codes can join the parts of a secret.
    fn render(&mut self, output: &str) -> String {
        self.secrets.mask(match &mut self.screen {
            Some(screen) => screen.render(output),
            None => text::render(output).into_owned(),
        })
    }
}
