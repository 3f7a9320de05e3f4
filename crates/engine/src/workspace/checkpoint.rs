//! A turn's checkpoint: opened beside the first request, awaited by the first call, and closed with the turn.

use std::path::PathBuf;

use executor::Executor;
use protocol::SandboxMode;

use crate::error::Stop;
use crate::journal::Record;
use crate::thread::Thread;

#[derive(Default)]
pub(crate) struct Checkpoint {
    /// The one that opened it, which stays up to close it even if the settings change.
    executor: Option<Executor>,
    has_acted: bool,
}

impl Thread {
    pub(crate) fn open_checkpoint(&mut self, executor: &Executor) {
        let is_wanted =
            self.may_write() && self.log.journal.path().is_some() && self.workspace.welcome.survey.git_root.is_some();
        if let Some(turn) = self.turn.as_mut().filter(|turn| is_wanted && turn.checkpoint.executor.is_none()) {
            executor.open_checkpoint(&self.scope.turn_id);
            turn.checkpoint.executor = Some(executor.clone());
        }
    }

    /// Comes before anything that may change a file.
    pub(crate) async fn prepare_to_act(&mut self) -> Result<(), Stop> {
        self.note_protected().await?;
        if !self.may_write() || self.turn.as_ref().is_none_or(|turn| turn.checkpoint.has_acted) {
            return Ok(());
        }
        let executor = self.executor().await?;
        self.open_checkpoint(&executor);
        if let Some(executor) = self.turn.as_ref().and_then(|turn| turn.checkpoint.executor.clone()) {
            // If the executor has gone, closing says so.
            let _ = self.attend(executor.await_checkpoint()).await?;
        }
        self.note_action();
        Ok(())
    }

    /// Returns the files that the turn changed, if that is known.
    pub(crate) async fn close_checkpoint(&mut self) -> Option<Vec<PathBuf>> {
        let checkpoint = &mut self.turn.as_mut()?.checkpoint;
        let (executor, has_acted) = (checkpoint.executor.take()?, checkpoint.has_acted);
        match self.outlast(executor.close_checkpoint()).await {
            // A process from an earlier turn may have sent a patch.
            Ok(changed) => changed.inspect(|_| self.note_action()),
            Err(_) if !has_acted => None,
            Err(error) => {
                self.log.warn(format!("The checkpoint could not be closed, so undo reverts only patches: {error}"));
                None
            }
        }
    }

    /// Also for what is approved in a read-only sandbox, so that undo owns up to having no checkpoint of it.
    pub(crate) fn note_action(&mut self) {
        if self.turn.as_mut().is_some_and(|turn| !std::mem::replace(&mut turn.checkpoint.has_acted, true)) {
            self.log.record(Record::Acted { turn: self.scope.turn_id.to_string() });
        }
    }

    fn may_write(&self) -> bool {
        self.setup.settings.permissions.mode != SandboxMode::ReadOnly
    }
}
