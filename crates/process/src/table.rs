//! The commands of one thread.

use std::collections::BTreeMap;
use std::future::pending;
use std::sync::Arc;

use executor::{Admission, Command, StartError};
use text::Secrets;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::sync::{Semaphore, oneshot};
use tokio::time::Instant;

use crate::machine::Input;
use crate::queue::{Queue, Queued};
use crate::record::SharedRecord;
use crate::task::{Request, Task};
use crate::{Call, Error, Event, Launch, View};

const SLOTS: usize = 64;
/// Past this many entries, the oldest whose end the model has seen are forgotten.
const REMEMBERED: usize = 1024;
const LONGEST_LABEL: usize = 120;

/// Dropping it terminates every process that has not been released.
pub struct Table {
    next_id: u64,
    secrets: Secrets,
    slots: Arc<Semaphore>,
    entries: BTreeMap<u64, Entry>,
    queue: Queue,
    events: UnboundedReceiver<Queued>,
}

struct Entry {
    /// None once `Ended` has been handed out.
    script: Option<String>,
    label: String,
    /// None once `Gone` has been handed out.
    task: Option<UnboundedSender<Request>>,
    record: SharedRecord,
}

impl Table {
    pub fn new(first_id: u64, secrets: Secrets) -> Self {
        let (queue, events) = Queue::new();
        let slots = Arc::new(Semaphore::new(SLOTS));
        Self { next_id: first_id, secrets, slots, entries: BTreeMap::new(), queue, events }
    }

    /// The id that the next start takes.
    pub fn next_id(&self) -> u64 {
        self.next_id
    }

    /// After an error no event follows. Otherwise exactly one [`Event::Ended`] does.
    pub fn start(&mut self, launch: Launch, spawn: impl FnOnce(u64) -> Command) -> Result<u64, Error> {
        if launch.script.trim().is_empty() {
            return Err(StartError::Empty.into());
        }
        let slot = Arc::clone(&self.slots).try_acquire_owned().map_err(|_| {
            let running = self.entries.iter().filter(|(_, entry)| entry.record.lock().outcome.is_none());
            Error::Full(running.map(|(id, entry)| (*id, entry.label.clone())).collect())
        })?;
        let id = self.next_id;
        self.next_id += 1;
        let (task, inbox) = unbounded_channel();
        let record = SharedRecord::new(id, launch.terminal, self.secrets.clone());
        let label = label(&self.secrets.mask(launch.script.clone()));
        let entry = Entry { script: Some(launch.script.clone()), label, task: Some(task), record: record.clone() };
        self.entries.insert(id, entry);
        tokio::spawn(Task::new(id, spawn(id), inbox, self.queue.clone(), record).run(launch, slot));
        Ok(id)
    }

    /// Writes the call's input, and waits for the exit, a prompt or the yield time, which counts from the start at
    /// the earliest. Dropping the future loses nothing. If it reports an end, [`Event::Ended`] is already queued.
    pub fn attend(
        &mut self,
        id: u64,
        call: Call,
    ) -> impl Future<Output = Result<View, Error>> + Send + 'static + use<> {
        let (began, max_tokens) = (Instant::now(), call.max_tokens);
        let record = self.entries.get(&id).map(|entry| entry.record.clone());
        let (reply, refusal) = oneshot::channel();
        self.send(id, Request::Attend(call, reply));
        async move {
            let record = record.ok_or(Error::UnknownProcess(id))?;
            match refusal.await {
                Ok(error) => Err(error),
                Err(_) => record.lock().take_result(began.elapsed(), max_tokens),
            }
        }
    }

    /// Safe to cancel. It pends while there is no event.
    pub async fn next_event(&mut self) -> (u64, Event) {
        match self.events.recv().await {
            Some(queued) => self.hand_out(queued),
            None => pending().await,
        }
    }

    pub fn try_next_event(&mut self) -> Option<(u64, Event)> {
        let queued = self.events.try_recv().ok()?;
        Some(self.hand_out(queued))
    }

    /// Answers [`Event::HostWanted`]. A refusal ends the command, unless it has ended already.
    pub fn judge(&self, id: u64, ticket: u64, admission: Admission) {
        self.send(id, Request::Step(Input::Judge(ticket, admission)));
    }

    /// Ends the whole tree. `Ended` and `Gone` follow within a deadline, whatever the executor does.
    /// `reason` is a whole sentence, which ends the command's output.
    pub fn terminate(&self, id: u64, reason: &str) {
        self.send(id, Request::Step(Input::Terminate(reason.to_owned())));
    }

    /// Lets the tree outlive the executor. `Ended` and `Gone` follow as for [`Self::terminate`].
    pub fn release(&self, id: u64) {
        self.send(id, Request::Step(Input::Release));
    }

    /// The id and script of each process whose `Ended` has not been handed out.
    pub fn live(&self) -> Vec<(u64, String)> {
        self.entries.iter().filter_map(|(id, entry)| Some((*id, entry.script.clone()?))).collect()
    }

    /// Those between `Ended` and `Gone`, whose background jobs may still run.
    #[cfg(test)]
    pub(crate) fn lingering(&self) -> Vec<u64> {
        let lingers = |entry: &Entry| entry.script.is_none() && entry.task.is_some();
        self.entries.iter().filter(|(_, entry)| lingers(entry)).map(|(id, _)| *id).collect()
    }

    /// A text for the model about each end, from `first_id` on, that no call has returned.
    pub fn take_unseen_exits(&mut self, first_id: u64, max_tokens: usize) -> Vec<String> {
        let tell = |(id, entry): (&u64, &Entry)| {
            let mut record = entry.record.lock();
            let is_unseen = record.outcome.is_some() && !record.is_end_seen;
            is_unseen.then(|| format!("Session {id} has ended: {}\n{}", entry.label, record.take_view(max_tokens)))
        };
        self.entries.range(first_id..).filter_map(tell).collect()
    }

    fn send(&self, id: u64, request: Request) {
        if let Some(task) = self.entries.get(&id).and_then(|entry| entry.task.as_ref()) {
            let _ = task.send(request);
        }
    }

    fn hand_out(&mut self, Queued { id, event, .. }: Queued) -> (u64, Event) {
        match (&event, self.entries.get_mut(&id)) {
            (Event::Ended(_), Some(entry)) => entry.script = None,
            (Event::Gone, Some(entry)) => {
                entry.task = None;
                self.forget_oldest();
            }
            _ => {}
        }
        (id, event)
    }

    fn forget_oldest(&mut self) {
        let excess = self.entries.len().saturating_sub(REMEMBERED);
        let is_spent = |_: &u64, entry: &mut Entry| entry.task.is_none() && entry.record.lock().is_end_seen;
        self.entries.extract_if(.., is_spent).take(excess).for_each(drop);
    }
}

/// Enough of a script to know it by, on one line.
fn label(script: &str) -> String {
    let script = script.trim();
    let line = script.lines().next().unwrap_or_default();
    let line = &line[..line.floor_char_boundary(LONGEST_LABEL)];
    if line.len() < script.len() { format!("{line} ...") } else { line.to_owned() }
}
