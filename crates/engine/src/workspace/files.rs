//! `thread/files/list`.

use executor::Executor;
use protocol::FilesListResponse;

use crate::thread::chore::Chore;
use crate::thread::{Job, Thread};
use crate::{Error, Order, Reply};

impl Thread {
    /// A turn that has no executor yet is the one to start it, so the list then waits.
    pub(crate) fn list_files(&mut self, reply: Reply<FilesListResponse>) {
        match self.workspace.executor() {
            Some(executor) if self.turn.is_some() => drop(self.jobs.spawn(async move {
                reply(list(&executor).await);
                Job::Done
            })),
            _ if self.turn.is_some() => self.deferred.push_back(Order::ListFiles(reply)),
            _ => self.queue_chore(Chore::ListFiles(reply)),
        }
    }

    pub(crate) async fn list_files_while_idle(&mut self) -> Result<FilesListResponse, Error> {
        list(&self.executor_for_chore().await?).await
    }
}

async fn list(executor: &Executor) -> Result<FilesListResponse, Error> {
    Ok(FilesListResponse { data: executor.files().await? })
}
