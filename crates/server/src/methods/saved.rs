//! Reading and filing threads, loaded or not.

use std::sync::Arc;

use engine::{Error, Order, Saved};
use protocol::*;
use serde::Serialize;
use store::Shelf;
use tokio::sync::oneshot;

use crate::connection::Connection;
use crate::mail::Responder;

const NAME_LIMIT: usize = 200;

impl Connection {
    pub(super) fn read_thread(&mut self, params: ThreadReadParams, responder: Responder) {
        let (saved, shelf) = (self.find_saved(&params.thread_id), self.shelf());
        let status =
            self.threads.get(&params.thread_id).map_or(ThreadStatus::NotLoaded, |loaded| loaded.status.clone());
        self.off_thread(responder, saved, move |saved| {
            let mut thread = Thread { status, ..saved.describe()?.0 };
            if params.include_turns == Some(true) {
                thread.turns = saved.turns(thread.ephemeral || shelf.has_writer(&thread.id))?;
            }
            Ok(ThreadResponse { thread })
        });
    }

    pub(super) fn replay_events(&mut self, params: ThreadEventsParams, responder: Responder) {
        self.off_thread(
            responder,
            self.find_saved(&params.thread_id),
            move |saved| Ok(saved.events(params.after_seq)?),
        );
    }

    pub(super) fn read_history(&mut self, params: ThreadHistoryParams, responder: Responder) {
        self.off_thread(responder, self.find_saved(&params.thread_id), |saved| Ok(saved.history()?));
    }

    pub(super) fn set_name(
        &mut self,
        ThreadSetNameParams { thread_id, name }: ThreadSetNameParams,
        responder: Responder,
    ) {
        let name = name.trim();
        if name.is_empty() || name.len() > NAME_LIMIT || name.contains(char::is_control) {
            return responder.refuse(format!("a thread's name must be one line of 1 to {NAME_LIMIT} bytes"));
        }
        match self.shelf_of(&thread_id).set_name(&thread_id, name) {
            Ok(()) => responder.send(Ok(Empty {})),
            Err(error) => return responder.refuse(error),
        }
        self.post.announce(Notification::NameUpdated { thread_id, thread_name: name.into() });
    }

    pub(super) fn archive(&mut self, ThreadArchiveParams { thread_id }: ThreadArchiveParams, responder: Responder) {
        self.close_then(&thread_id.clone(), move |connection| {
            let (shelf, post) = (connection.shelf(), connection.post.clone());
            connection.off_thread(responder, async { Ok(()) }, move |()| {
                shelf.move_to(&shelf.archive(), &thread_id)?;
                post.announce(Notification::ThreadArchived { thread_id });
                Ok(Empty {})
            });
        });
    }

    pub(super) fn unarchive(
        &mut self,
        ThreadUnarchiveParams { thread_id }: ThreadUnarchiveParams,
        responder: Responder,
    ) {
        let (shelf, post) = (self.shelf(), self.post.clone());
        self.off_thread(responder, async { Ok(()) }, move |()| {
            shelf.archive().move_to(&shelf, &thread_id)?;
            let thread = Saved::open(&shelf, shelf.find(&thread_id)?)?.describe()?.0;
            post.announce(Notification::ThreadUnarchived { thread_id });
            Ok(ThreadResponse { thread })
        });
    }

    pub(super) fn delete(&mut self, ThreadDeleteParams { thread_id }: ThreadDeleteParams, responder: Responder) {
        self.close_then(&thread_id.clone(), move |connection| {
            let shelf = connection.shelf_of(&thread_id);
            connection
                .off_thread(responder, async { Ok(()) }, move |()| Ok(shelf.remove(&thread_id).map(|()| Empty {})?));
        });
    }

    /// From the thread itself if it is loaded, since an ephemeral one is nowhere else.
    pub(super) fn find_saved(&self, id: &str) -> impl Future<Output = Result<Saved, Error>> + Send + use<> {
        let (sender, lent) = oneshot::channel();
        let _ = self.threads.get(id).map(|loaded| loaded.send(Order::Lend(sender)));
        let (shelf, id) = (self.shelf_of(id), id.to_owned());
        async move {
            match lent.await {
                Ok(saved) => Ok(saved),
                Err(_) => Ok(Saved::open(&shelf, shelf.find(&id)?)?),
            }
        }
    }

    pub(super) fn shelf(&self) -> Shelf {
        Shelf::in_home(&self.host.sources.home)
    }

    /// Replies with what `work` makes of `input`. Few such run at once, however many are asked for.
    pub(super) fn off_thread<I: Send + 'static, T: Serialize + Send + 'static>(
        &mut self,
        responder: Responder,
        input: impl Future<Output = Result<I, Error>> + Send + 'static,
        work: impl FnOnce(I) -> Result<T, Error> + Send + 'static,
    ) {
        let readers = Arc::clone(&self.readers);
        self.tasks.spawn(async move {
            let _permit = readers.acquire().await;
            let result = async { input.await.map(|input| engine::blocking(move || work(input)))?.await }.await;
            responder.send(result.map_err(RpcError::invalid));
        });
    }

    fn shelf_of(&self, id: &str) -> Shelf {
        Some(self.shelf().archive()).filter(|archive| archive.find(id).is_ok()).unwrap_or_else(|| self.shelf())
    }

    fn close_then(&mut self, id: &str, then: impl FnOnce(&mut Self) + Send + 'static) {
        match self.threads.get_mut(id) {
            Some(loaded) => {
                loaded.handle = None;
                loaded.after_close.push(Box::new(then));
            }
            None => then(self),
        }
    }
}
