//! Work that is done only while no turn runs, because it rewrites a thread's past or starts its executor.

use protocol::{Notification, ThreadResponse, ThreadUndoParams, ThreadUndoResponse};

use crate::error::Stop;
use crate::journal::{Record, Replay};
use crate::thread::Thread;
use crate::{Error, Reply, blocking};

pub(crate) enum Chore {
    Revert { before_turn_id: String, reply: Reply<ThreadResponse> },
    ListFiles(Reply<protocol::FilesListResponse>),
    Undo(ThreadUndoParams, Reply<ThreadUndoResponse>),
}

impl Chore {
    fn refuse(self, error: Error) {
        match self {
            Self::Revert { reply, .. } => reply(Err(error)),
            Self::ListFiles(reply) => reply(Err(error)),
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
            Chore::ListFiles(reply) => reply(Box::pin(self.list_files_while_idle()).await),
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

    pub(crate) async fn executor_for_chore(&mut self) -> Result<executor::Executor, Error> {
        self.executor().await.map_err(|stop| match stop {
            Stop::Failed(error) => Error::Refused(error.message),
            Stop::Interrupted => Error::Refused("the thread is closing".into()),
        })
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
