//! What each of the client's requests does.

use engine::Order;
use protocol::{
    Method, ProcessesStopParams, RpcError, ThreadStartParams, ThreadUnsubscribeParams, ThreadUnsubscribeResponse,
    TurnInterruptParams, TurnStartParams, UnsubscribeStatus,
};
use serde::Serialize;
use serde_json::Value;

use crate::connection::{Connection, Loaded};
use crate::mail::Responder;

impl Connection {
    pub(crate) fn dispatch(&mut self, method: &str, params: Value, responder: Responder) {
        macro_rules! route {
            ($($params:ty => $handler:ident,)*) => {
                match method {
                    $(<$params>::NAME => match serde_json::from_value::<$params>(params) {
                        Ok(params) => self.$handler(params, responder),
                        Err(error) => responder.send(Err::<(), _>(RpcError::invalid(format!("Invalid request: {error}")))),
                    },)*
                    _ => responder.send(Err::<(), _>(RpcError::unknown_method(method))),
                }
            };
        }
        route! {
            ThreadStartParams => start_thread,
            ThreadUnsubscribeParams => unsubscribe,
            ProcessesStopParams => stop_processes,
            TurnStartParams => start_turn,
            TurnInterruptParams => interrupt,
        }
    }

    fn start_thread(&mut self, params: ThreadStartParams, responder: Responder) {
        let (id, handle, life) =
            engine::start(self.sources.clone(), self.source, params, self.post.clone(), responder.into_reply());
        self.threads.insert(id, Loaded { handle, is_subscribed: true, task: self.tasks.spawn(life).id() });
    }

    fn unsubscribe(&mut self, ThreadUnsubscribeParams { thread_id }: ThreadUnsubscribeParams, responder: Responder) {
        self.refuse_requests_of(&thread_id);
        let status = match self.threads.get_mut(&thread_id) {
            None => UnsubscribeStatus::NotLoaded,
            Some(loaded) if !loaded.is_subscribed => UnsubscribeStatus::NotSubscribed,
            Some(loaded) => {
                loaded.is_subscribed = false;
                let _ = loaded.handle.send(Order::Release);
                UnsubscribeStatus::Unsubscribed
            }
        };
        responder.send(Ok(ThreadUnsubscribeResponse { status }));
    }

    fn stop_processes(
        &mut self,
        ProcessesStopParams { thread_id, leave_running }: ProcessesStopParams,
        responder: Responder,
    ) {
        self.order(&thread_id, responder, |reply| Order::StopProcesses { leave_running, reply });
    }

    fn start_turn(&mut self, params: TurnStartParams, responder: Responder) {
        self.order(&params.thread_id.clone(), responder, |reply| Order::StartTurn(params, reply));
    }

    fn interrupt(&mut self, TurnInterruptParams { thread_id, turn_id }: TurnInterruptParams, responder: Responder) {
        self.order(&thread_id, responder, |reply| Order::Interrupt { turn_id, reply });
    }

    fn order<T: Serialize>(
        &self,
        thread_id: &str,
        responder: Responder,
        order: impl FnOnce(engine::Reply<T>) -> Order,
    ) {
        match self.threads.get(thread_id) {
            Some(loaded) => drop(loaded.handle.send(order(responder.into_reply()))),
            None => responder.send(Err::<(), _>(RpcError::invalid(format!("thread not found: {thread_id}")))),
        }
    }
}
