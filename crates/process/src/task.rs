//! The task that owns one process. It feeds the machine, keeps its time and carries out its effects.

use std::future::pending;
use std::time::Duration;

use executor::{Command, CommandEvent, Evidence};
use text::{Ends, Excerpt};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::sync::{OwnedSemaphorePermit, oneshot};
use tokio::time::{Instant, sleep_until};

use crate::decoder::Decoder;
use crate::machine::{Awaited, Effect, Input, Machine, Outcome};
use crate::queue::Queue;
use crate::record::SharedRecord;
use crate::remnant::Remnant;
use crate::{Call, End, Error, Event, Launch};

/// Of each end of an item's output, which with the line between them stay within 1 MiB.
const KEPT: usize = (512 << 10) - 32;

pub(crate) enum Request {
    Step(Input),
    /// Dropping the sender tells the call to return what the record holds.
    Attend(Call, oneshot::Sender<Error>),
}

struct Waiter {
    since: Instant,
    patience: Duration,
    is_poll: bool,
    reply: oneshot::Sender<Error>,
}

pub(crate) struct Task {
    id: u64,
    command: Command,
    /// None once the table has gone.
    inbox: Option<UnboundedReceiver<Request>>,
    queue: Queue,
    record: SharedRecord,
    deadline: Option<(Awaited, Instant)>,
    decoder: Decoder,
    transcript: Ends,
    /// Bytes of output since the last that found room in the queue.
    untold: u64,
}

impl Task {
    pub(crate) fn new(
        id: u64,
        command: Command,
        inbox: UnboundedReceiver<Request>,
        queue: Queue,
        record: SharedRecord,
    ) -> Self {
        let (decoder, transcript) = (Decoder::default(), Ends::new(KEPT, KEPT));
        Self { id, command, inbox: Some(inbox), queue, record, deadline: None, decoder, transcript, untold: 0 }
    }

    pub(crate) async fn run(mut self, launch: Launch, slot: OwnedSemaphorePermit) {
        let began = Instant::now();
        let (mut machine, mut waiters) = (Machine::new(launch.terminal, launch.hosts), Vec::new());
        let measured = self.tend(&mut machine, &mut waiters).await;
        let (outcome, remnant) = self.carry_out(|effects| machine.end(effects));
        if let Some((finish, code)) = launch.attachment.zip(outcome.real_code()) {
            finish(code, measured);
        }
        drop(slot);
        self.announce(outcome, began.elapsed());
        drop(waiters);
        self.linger(remnant).await;
        self.queue.push(self.id, Event::Gone);
    }

    /// Returns what the command has measured.
    async fn tend(&mut self, machine: &mut Machine, waiters: &mut Vec<Waiter>) -> Vec<u8> {
        let (mut started, mut measured) = (Instant::now(), Vec::new());
        while !machine.is_over() {
            // A call outwaits a start or an end that is under way, as each has a deadline of its own.
            let next_yield = machine.awaited().is_none().then(|| dismiss(waiters, machine, started)).flatten();
            match self.next(machine.awaited(), next_yield).await {
                Some(Request::Step(Input::Heard(CommandEvent::Output { omitted, bytes }))) => {
                    let (omitted, text) = self.decoder.push(omitted, bytes);
                    self.note_output(omitted, text);
                }
                Some(Request::Step(Input::Heard(CommandEvent::Measured(bytes)))) => measured = bytes,
                Some(Request::Step(input)) => {
                    if let Input::Heard(CommandEvent::Started { tier, spool }) = &input {
                        let mut record = self.record.lock();
                        (record.tier, record.spool, started) = (Some(*tier), Some(spool.clone()), Instant::now());
                    }
                    self.carry_out(|effects| machine.step(input, effects));
                }
                Some(Request::Attend(call, reply)) => {
                    let (since, patience, is_poll) = (Instant::now(), call.patience(), call.is_poll());
                    if call.input.is_none_or(|input| self.carry_out(|effects| machine.write(input, effects))) {
                        waiters.push(Waiter { since, patience, is_poll, reply });
                    } else {
                        let _ = reply.send(Error::StdinClosed);
                    }
                }
                None => {}
            }
        }
        measured
    }

    fn announce(&mut self, outcome: Outcome, duration: Duration) {
        let rest = self.decoder.finish();
        self.note_output(0, rest);
        let mut output = self.transcript.take_text().to_string();
        if let Some(note) = outcome.note() {
            let separator = if output.is_empty() || output.ends_with('\n') { "" } else { "\n" };
            output.extend([separator, &note, "\n"]);
        }
        let end = End { exit_code: outcome.exit_code(), output, duration, is_success: outcome.is_success() };
        // Under one lock, so that whoever sees the event or the outcome can count on the other.
        let mut record = self.record.lock();
        self.queue.push(self.id, Event::Ended(end));
        record.outcome = Some(outcome);
    }

    async fn linger(&mut self, mut remnant: Remnant) {
        self.deadline = None;
        while !remnant.is_gone() {
            if let Some(Request::Step(input)) = self.next(remnant.awaited(), None).await {
                self.carry_out(|effects| remnant.step(input, effects));
            }
        }
    }

    /// Returns None at `next_yield`.
    async fn next(&mut self, awaited: Option<Awaited>, next_yield: Option<Instant>) -> Option<Request> {
        if awaited != self.deadline.map(|(awaited, _)| awaited) {
            self.deadline = awaited.map(|awaited| (awaited, Instant::now() + awaited.patience()));
        }
        let input = tokio::select! {
            // The clocks come first, so that no flood can hold them up.
            biased;
            () = or_never(self.deadline.map(|(_, at)| sleep_until(at))) => Input::Overdue,
            () = or_never(next_yield.map(sleep_until)) => return None,
            request = or_never(self.inbox.as_mut().map(UnboundedReceiver::recv)) => match request {
                Some(request) => return Some(request),
                None => {
                    self.inbox = None;
                    Input::Terminate("its thread was closed".into())
                }
            },
            event = self.command.events.recv() => {
                Input::Heard(event.unwrap_or_else(|| CommandEvent::Lost("the executor has gone".into())))
            }
        };
        Some(Request::Step(input))
    }

    fn carry_out<T>(&self, step: impl FnOnce(&mut Vec<Effect>) -> T) -> T {
        let mut effects = Vec::new();
        let result = step(&mut effects);
        for effect in effects {
            match effect {
                Effect::Order(control) => (self.command.control)(control),
                Effect::Ask(request) => self.queue.push(self.id, Event::HostWanted(request)),
                Effect::Report(denial) => {
                    if denial.evidence != Evidence::Likely {
                        self.queue.push(self.id, Event::Refused(denial.clone()));
                    }
                    self.record.lock().denials.push(denial);
                }
            }
        }
        result
    }

    fn note_output(&mut self, omitted: u64, text: String) {
        for ends in [&mut self.transcript, &mut self.record.lock().unread] {
            ends.skip(omitted);
            ends.push(text.as_bytes());
        }
        self.untold += omitted;
        let length = text.len() as u64;
        let delta = if self.untold == 0 { text } else { Excerpt::gap(self.untold) + &text };
        let is_told = delta.is_empty() || self.queue.offer_output(self.id, delta);
        self.untold = if is_told { 0 } else { self.untold + length };
    }
}

/// Lets go of the calls that have waited enough, and returns when the next will have.
fn dismiss(waiters: &mut Vec<Waiter>, machine: &Machine, started: Instant) -> Option<Instant> {
    let yield_time = |waiter: &Waiter| waiter.since.max(started) + waiter.patience;
    // A poll asks for news, which a program that also watches a clock or other files may yet bring.
    let is_prompted = |waiter: &Waiter| machine.prompt().is_some_and(|it| it.only_for_input || !waiter.is_poll);
    waiters.retain(|waiter| !waiter.reply.is_closed() && !is_prompted(waiter) && yield_time(waiter) > Instant::now());
    waiters.iter().map(yield_time).min()
}

async fn or_never<T>(future: Option<impl Future<Output = T>>) -> T {
    match future {
        Some(future) => future.await,
        None => pending().await,
    }
}
