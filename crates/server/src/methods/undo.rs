//! `thread/undo` and `thread/diff`, for threads that are loaded or not.

use engine::Order;
use protocol::{RpcError, ThreadDiffParams, ThreadUndoParams};

use crate::connection::Connection;
use crate::mail::Responder;

impl Connection {
    pub(super) fn undo(&mut self, params: ThreadUndoParams, responder: Responder) {
        if self.threads.get(&params.thread_id).is_some_and(|loaded| loaded.is_subscribed) {
            return self.order(&params.thread_id.clone(), responder, |reply| Order::Undo(params, reply));
        }
        let undone = Box::pin(engine::undo_saved(self.host.clone(), params));
        self.tasks.spawn(async move { responder.send(undone.await.map_err(RpcError::invalid)) });
    }

    pub(super) fn diff(&mut self, params: ThreadDiffParams, responder: Responder) {
        let (saved, sources) = (self.find_saved(&params.thread_id), self.host.sources.clone());
        let diff = Box::pin(async move { engine::diff_saved(&sources, saved.await?).await });
        self.tasks.spawn(async move { responder.send(diff.await.map_err(RpcError::invalid)) });
    }
}
