//! `windlass threads`: listing, showing, naming and removing saved threads.

use std::io::{self, ErrorKind};
use std::os::fd::AsFd;
use std::time::Duration;

use client::{Client, every_thread};
use protocol::{
    Method, ServerMessage, Thread, ThreadDeleteParams, ThreadListParams, ThreadReadParams, ThreadSetNameParams, now_ms,
};
use serde::Serialize;
use serde_json::json;
use text::{json_line, write_all};

use crate::console::notice;
use crate::view::{table, transcript};
use crate::{Error, Which};

pub struct Threads {
    pub client: Client,
    pub is_json: bool,
}

impl Threads {
    pub async fn list(&mut self, limit: Option<usize>) -> Result<(), Error> {
        let threads = self.readable(ThreadListParams { limit: limit.or(Some(usize::MAX)), ..every_thread() }).await?;
        print(&if self.is_json { threads.iter().map(line_of).collect::<Result<_, _>>()? } else { table(&threads) })
    }

    pub async fn show(&mut self, which: &Which) -> Result<(), Error> {
        let thread_id = self.find(which).await?;
        let thread = self.call(ThreadReadParams { thread_id, include_turns: Some(true) }).await?.thread;
        print(&if self.is_json { line_of(&thread)? } else { transcript(&thread) })
    }

    pub async fn show_trajectory(&mut self, which: &Which) -> Result<(), Error> {
        let thread_id = self.find(which).await?;
        let thread = self.call(ThreadReadParams { thread_id: thread_id.clone(), include_turns: None }).await?.thread;
        let history = self.call(protocol::ThreadHistoryParams { thread_id }).await?.data;
        print(&line_of(&crate::atif::trajectory(&thread, history)?)?)
    }

    pub async fn rename(&mut self, which: &Which, name: String) -> Result<(), Error> {
        let thread_id = self.find(which).await?;
        self.call(ThreadSetNameParams { thread_id: thread_id.clone(), name }).await?;
        self.report("renamed", &thread_id)
    }

    /// Removes none unless each word means one thread.
    pub async fn remove(&mut self, words: Vec<String>) -> Result<(), Error> {
        let mut ids = Vec::new();
        for word in words {
            let which = Which::Called(word.clone());
            let id = match which.id() {
                Some(id) => id,
                None => match self.call(which.query()).await? {
                    page if page.next_cursor.is_none() => which.pick(page)?,
                    _ => return Err(Error::Other(format!("several threads are called {word}. Give an id"))),
                },
            };
            ids.extend(Some(id).filter(|id| !ids.contains(id)));
        }
        self.delete(ids).await
    }

    pub async fn remove_older_than(&mut self, age: Duration) -> Result<(), Error> {
        let newest = (now_ms() / 1000).saturating_sub_unsigned(age.as_secs());
        let threads = self.readable(every_thread()).await?;
        self.delete(threads.into_iter().filter(|it| it.updated_at < newest).map(|it| it.id).collect()).await
    }

    pub async fn find(&mut self, which: &Which) -> Result<String, Error> {
        match which.id() {
            Some(id) => Ok(id),
            None => Ok(which.pick(self.call(which.query()).await?)?),
        }
    }

    /// For a request whose events do not matter.
    pub async fn call<M: Method>(&mut self, params: M) -> Result<M::Response, Error> {
        let pending = self.client.request(params).await?;
        loop {
            match self.client.next().await? {
                ServerMessage::Response(reply) if pending.is_answered_by(&reply) => return Ok(pending.read(reply)?),
                _ => {}
            }
        }
    }

    async fn readable(&mut self, query: ThreadListParams) -> Result<Vec<Thread>, Error> {
        let page = self.call(query).await?;
        page.unreadable.iter().for_each(|why| warn(why));
        Ok(page.data)
    }

    /// One that cannot be removed spares no other.
    async fn delete(&mut self, ids: Vec<String>) -> Result<(), Error> {
        let mut failures = 0;
        for id in ids {
            match self.call(ThreadDeleteParams { thread_id: id.clone() }).await {
                Ok(_) => self.report("removed", &id)?,
                Err(error) => {
                    warn(&error.to_string());
                    failures += 1;
                }
            }
        }
        if failures == 0 {
            Ok(())
        } else {
            Err(Error::Other(format!("{} could not be removed", text::count(failures, "thread"))))
        }
    }

    fn report(&self, deed: &str, id: &str) -> Result<(), Error> {
        print(&if self.is_json { line_of(&json!({"id": id, deed: true}))? } else { format!("{deed} {id}\n") })
    }
}

fn warn(message: &str) {
    notice(&format!("warning: {}", text::printable(message)));
}

fn line_of(value: &impl Serialize) -> Result<String, Error> {
    serde_json::to_string(value).map(json_line).map_err(|cause| Error::Stdout(cause.into()))
}

pub fn print(text: &str) -> Result<(), Error> {
    match write_all(io::stdout().as_fd(), text.as_bytes()) {
        // A reader such as `head` has all that it wants.
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => Err(Error::Stdout(cause)),
        _ => Ok(()),
    }
}
