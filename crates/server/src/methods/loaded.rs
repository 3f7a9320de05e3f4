//! Loading threads, and passing orders to those that are loaded.

use engine::{Opening, Order, Reply};
use protocol::*;
use serde::Serialize;

use crate::connection::{Connection, Loaded};
use crate::mail::Responder;

impl Connection {
    pub(super) fn start_thread(&mut self, params: ThreadStartParams, responder: Responder) {
        self.load(Opening::Start(params), responder.into_reply());
    }

    pub(super) fn resume(&mut self, params: ThreadResumeParams, responder: Responder) {
        self.resume_for(params, responder.into_reply());
    }

    pub(super) fn fork(&mut self, params: ThreadForkParams, responder: Responder) {
        let (parent, post) = (self.find_saved(&params.thread_id), self.post.clone());
        self.tasks.spawn(async move {
            match parent.await {
                Ok(parent) => {
                    post.later(move |connection| connection.load(Opening::Fork(params, parent), responder.into_reply()))
                }
                Err(error) => responder.refuse(error),
            }
        });
    }

    pub(super) fn unsubscribe(&mut self, params: ThreadUnsubscribeParams, responder: Responder) {
        self.refuse_requests_of(&params.thread_id);
        let status = match self.threads.get_mut(&params.thread_id) {
            None => UnsubscribeStatus::NotLoaded,
            Some(loaded) if !loaded.is_subscribed => UnsubscribeStatus::NotSubscribed,
            Some(loaded) => {
                loaded.is_subscribed = false;
                let _ = loaded.send(Order::Release);
                UnsubscribeStatus::Unsubscribed
            }
        };
        responder.send(Ok(ThreadUnsubscribeResponse { status }));
    }

    pub(super) fn revert(&mut self, params: ThreadRevertParams, responder: Responder) {
        self.order(&params.thread_id, responder, |reply| Order::Revert {
            before_turn_id: params.before_turn_id,
            reply,
        });
    }

    pub(super) fn compact(&mut self, params: CompactStartParams, responder: Responder) {
        self.order(&params.thread_id, responder, Order::Compact);
    }

    pub(super) fn run_command(&mut self, params: CommandRunParams, responder: Responder) {
        self.order(&params.thread_id.clone(), responder, |reply| Order::RunCommand(params, reply));
    }

    pub(super) fn list_mcp_servers(&mut self, params: McpStatusListParams, responder: Responder) {
        self.order(&params.thread_id, responder, Order::ListMcpServers);
    }

    pub(super) fn list_files(&mut self, params: FilesListParams, responder: Responder) {
        self.order(&params.thread_id, responder, Order::ListFiles);
    }

    pub(super) fn list_extensions(&mut self, params: ExtensionsListParams, responder: Responder) {
        self.order(&params.thread_id, responder, Order::ListExtensions);
    }

    pub(super) fn list_processes(&mut self, params: ProcessesListParams, responder: Responder) {
        self.order(&params.thread_id, responder, Order::ListProcesses);
    }

    pub(super) fn stop_processes(&mut self, params: ProcessesStopParams, responder: Responder) {
        self.order(&params.thread_id.clone(), responder, |reply| Order::StopProcesses(params, reply));
    }

    pub(super) fn start_turn(&mut self, params: TurnStartParams, responder: Responder) {
        self.order(&params.thread_id.clone(), responder, |reply| Order::StartTurn(Box::new(params), reply));
    }

    pub(super) fn start_review(&mut self, params: ReviewStartParams, responder: Responder) {
        self.order(&params.thread_id.clone(), responder, |reply| Order::Review(params, reply));
    }

    pub(super) fn steer(&mut self, params: TurnSteerParams, responder: Responder) {
        self.order(&params.thread_id.clone(), responder, |reply| Order::Steer(params, reply));
    }

    pub(super) fn interrupt(&mut self, params: TurnInterruptParams, responder: Responder) {
        self.order(&params.thread_id, responder, |reply| Order::Interrupt { turn_id: params.turn_id, reply });
    }

    fn resume_for(&mut self, params: ThreadResumeParams, reply: Reply<ThreadOpened>) {
        let Some(loaded) = self.threads.get_mut(&params.thread_id) else {
            return self.load(Opening::Resume(params), reply);
        };
        loaded.is_subscribed = true;
        // A thread that is closing still holds its journal.
        if let Err(order) = loaded.send(Order::Reopen(Box::new(params), reply))
            && let Order::Reopen(params, reply) = *order
        {
            loaded.after_close.push(Box::new(|connection| connection.resume_for(*params, reply)));
        }
    }

    fn load(&mut self, opening: Opening, reply: Reply<ThreadOpened>) {
        if self.is_heard {
            let (id, handle, life) = engine::open(self.host.clone(), opening, reply);
            let task = self.tasks.spawn(life).id();
            self.thread_of_task.insert(task, id.clone());
            self.threads.insert(id, Loaded::new(handle));
        }
    }

    pub(super) fn order<T: Serialize>(
        &self,
        thread_id: &str,
        responder: Responder,
        order: impl FnOnce(Reply<T>) -> Order,
    ) {
        match self.threads.get(thread_id).filter(|loaded| loaded.is_subscribed) {
            Some(loaded) => drop(loaded.send(order(responder.into_reply()))),
            None => responder.refuse(format!("thread not found: {thread_id}. Start or resume it first")),
        }
    }
}
