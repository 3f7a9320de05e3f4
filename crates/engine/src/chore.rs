//! Work that rewrites a thread's past, and so is done only while no turn runs.

use protocol::{Notification, ThreadResponse, ThreadUndoParams, ThreadUndoResponse};

use crate::journal::{Record, Replay};
use crate::thread::Thread;
use crate::{Error, Reply, blocking};

pub(crate) enum Chore {
    Revert { before_turn_id: String, reply: Reply<ThreadResponse> },
    Undo(ThreadUndoParams, Reply<ThreadUndoResponse>),
}

impl Chore {
    fn refuse(self, error: Error) {
        match self {
            Self::Revert { reply, .. } => reply(Err(error)),
            Self::Undo(_, reply) => reply(Err(error)),
        }
    }
}

impl Thread {
    pub(crate) fn queue_chore(&mut self, chore: Chore) {
        match self.turn {
            Some(_) => chore.refuse(Error::Refused("a turn is running. Wait for it, or interrupt it".into())),
            None => self.chores.push_back(chore),
        }
    }

    pub(crate) async fn do_chore(&mut self, chore: Chore) {
        match chore {
            Chore::Undo(params, reply) => reply(Box::pin(self.undo(params)).await),
            Chore::Revert { before_turn_id, reply } => {
                let reverted = self.revert(&before_turn_id).await;
                let is_reverted = reverted.is_ok();
                reply(reverted.map(|()| ThreadResponse { thread: self.describe() }));
                if is_reverted {
                    self.log.tell(Notification::ThreadReverted { thread_id: self.log.thread_id.to_string() });
                }
            }
        }
    }

    /// Derives the memory afresh, as is needed after turns have been dropped or restored.
    pub(crate) async fn reload(&mut self) -> Result<(), Error> {
        if let Some(fault) = self.log.take_fault() {
            return Err(fault.into());
        }
        let replay = Replay { reader: self.log.journal.reader(), fork: None };
        self.log.replace_memory(blocking(move || replay.memory()).await?.0);
        Ok(())
    }

    async fn revert(&mut self, first: &str) -> Result<(), Error> {
        let turns: Vec<_> = self.log.memory().turns.iter().skip_while(|turn| *turn != first).cloned().collect();
        if turns.is_empty() {
            return Err(Error::Refused(format!("the thread has no turn {first}")));
        }
        self.log.record(Record::Dropped { turns });
        self.reload().await
    }
}
