//! Which reply each request gets, and the record of them.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Mutex, MutexGuard};

use super::{Reply, Request, say};

pub(super) struct Script {
    state: Mutex<State>,
    pub(super) faults: Faults,
}

#[derive(Default)]
pub(super) struct State {
    pub(super) replies: Vec<Arc<Reply>>,
    pub(super) requests: Vec<Arc<Request>>,
    pub(super) names: Vec<String>,
    pub(super) forgets_bodies: bool,
    pub(super) is_over: bool,
}

impl Script {
    pub(super) fn new() -> Self {
        let state = State { replies: vec![say("done").into()], names: vec!["scripted".into()], ..State::default() };
        Self { state: Mutex::new(state), faults: Faults::default() }
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub(super) fn answer(&self, request: Request) -> (Arc<Request>, Arc<Reply>) {
        let (request, mut reply) = self.state().record(request);
        while let Some(decide) = &reply.decide {
            reply = Arc::new(catch_unwind(AssertUnwindSafe(|| decide(&request))).unwrap_or_else(|panic| {
                self.faults.0.lock().unwrap().get_or_insert(panic);
                say("the script failed")
            }));
        }
        (request, reply)
    }
}

impl State {
    fn record(&mut self, mut request: Request) -> (Arc<Request>, Arc<Reply>) {
        request.index = self.requests.len();
        let reply = self.replies[request.index.min(self.replies.len() - 1)].clone();
        if self.forgets_bodies
            && let Some(previous) = self.requests.last_mut()
        {
            *previous = Arc::new(previous.without_body());
        }
        let request = Arc::new(request);
        self.requests.push(request.clone());
        (request, reply)
    }
}

/// Carries the first panic of a script's closures to the test's own thread.
#[derive(Clone, Default)]
pub(crate) struct Faults(Arc<Mutex<Option<Box<dyn Any + Send>>>>);

impl Faults {
    pub(crate) fn raise(&self) {
        let fault = self.0.lock().unwrap().take();
        if let Some(panic) = fault {
            resume_unwind(panic);
        }
    }
}
