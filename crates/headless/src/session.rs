//! The conversation with the server: open a thread, follow one turn, close, and deliver the result.

use std::time::Duration;

use client::Client;
use protocol::{
    Approval, Decision, Method, Notification, ProcessesStopParams, Response, SandboxPolicy, ServerMessage,
    ThreadStartParams, ThreadUnsubscribeParams, TurnInterruptParams, TurnStartParams,
};
use tokio::select;
use tokio::time::Instant;

use crate::console::Console;
use crate::signals::{Demand, Signals, until};
use crate::tally::Tally;
use crate::view::View;
use crate::{AnswerFile, Error, Operation, Task};

/// How long the server may be silent once it has been told to stop.
const PATIENCE: Duration = Duration::from_secs(30);

pub(crate) struct Session {
    client: Client,
    console: Console,
    view: Box<dyn View>,
    signals: Signals,
    tally: Tally,
    thread_id: Option<String>,
    turn_id: Option<String>,
    /// Set once the run is ending, and moved by every sign of life.
    give_up_at: Option<Instant>,
}

impl Session {
    pub fn new(client: Client, console: Console, view: Box<dyn View>) -> Result<Self, Error> {
        let (signals, tally) = (Signals::catch().map_err(Error::Start)?, Tally::default());
        Ok(Self { client, console, view, signals, tally, thread_id: None, turn_id: None, give_up_at: None })
    }

    /// Returns the exit code.
    pub async fn run(mut self, task: Task) -> u8 {
        if let Err(failure) = self.converse(task.thread, task.operation, task.keep_processes).await {
            self.tally.fail(failure);
        }
        self.client.hang_up();
        self.begin_ending();
        while self.advance().await.is_ok() {}

        if task.fail_on_denial && self.tally.refusals > 0 {
            self.tally.fail(Error::Refusal);
        }
        self.deliver(task.answer_file).await;
        self.view.sign_off(&mut self.console, &self.tally);
        self.signals.bound(self.console.flush()).await;
        self.tally.failure.map_or(0, |failure| failure.exit_code())
    }

    async fn converse(&mut self, thread: ThreadStartParams, operation: Operation, keeps: bool) -> Result<(), Error> {
        let opened = self.call(thread).await?;
        if keeps && opened.sandbox != SandboxPolicy::DangerFullAccess {
            return Err(Error::KeepsProcessesInSandbox);
        }
        self.view.open(&mut self.console, &opened);
        let thread_id = opened.thread.id;
        self.thread_id = Some(thread_id.clone());

        let turn = match operation {
            Operation::Turn(input) => {
                self.call(TurnStartParams { thread_id: thread_id.clone(), input, ..Default::default() }).await?.turn
            }
        };
        self.turn_id = Some(turn.id.clone());
        while !self.tally.has_ended && !self.is_ending() {
            self.advance().await?;
        }
        let is_cut_short = self.is_ending();
        if !self.tally.has_ended {
            // The reply says nothing that the turn's end will not.
            self.client.request(TurnInterruptParams { thread_id: thread_id.clone(), turn_id: turn.id }).await?;
        }
        while !self.tally.has_ended {
            self.advance().await?;
        }

        self.begin_ending();
        self.call(ProcessesStopParams {
            thread_id: thread_id.clone(),
            process_id: None,
            leave_running: keeps && !is_cut_short,
        })
        .await?;
        self.call(ThreadUnsubscribeParams { thread_id }).await?;
        Ok(())
    }

    /// The file comes first, so that the last event can tell the truth about it.
    async fn deliver(&mut self, answer_file: Option<AnswerFile>) {
        self.blame_signal();
        if let Some(file) = answer_file {
            let answer = if self.tally.failure.is_none() { self.tally.answer.clone() } else { String::new() };
            // It may be a pipe that nobody reads.
            match self.signals.bound(tokio::task::spawn_blocking(move || file.write(&answer))).await {
                Some(Ok(Ok(()))) => {}
                Some(Ok(Err(failure))) => self.tally.fail(failure),
                Some(Err(_)) | None => self.tally.fail(self.signals.error().unwrap_or(Error::Interrupted)),
            }
        }
        if self.turn_id.is_some() {
            self.view.conclude(&mut self.console, &self.tally);
        }
        match self.signals.bound(self.console.flush()).await {
            Some(Ok(())) => {}
            Some(Err(cause)) => self.tally.fail(Error::Stdout(cause)),
            None => self.blame_signal(),
        }
    }

    /// A signal decides the exit code, whatever it made go wrong.
    fn blame_signal(&mut self) {
        self.tally.failure = self.signals.error().or(self.tally.failure.take());
    }

    async fn call<M: Method>(&mut self, params: M) -> Result<M::Response, Error> {
        let pending = self.client.request(params).await?;
        loop {
            if let Some(reply) = self.advance().await?.filter(|reply| pending.is_answered_by(reply)) {
                return Ok(pending.read(reply)?);
            }
        }
    }

    /// Deals with the next thing that happens, and returns it if it is a reply.
    async fn advance(&mut self) -> Result<Option<Response>, Error> {
        let (is_idle, has_room) = (self.console.is_idle(), self.console.has_room());
        select! {
            biased;
            demand = self.signals.next() => {
                // Without a thread, there is nothing to end in order.
                if demand == Demand::Leave || self.thread_id.is_none() {
                    return Err(Error::Interrupted);
                }
                self.begin_ending();
            }
            written = self.console.progress(), if !is_idle => match written {
                Ok(()) if !has_room => self.renew_patience(),
                Ok(()) => {}
                Err(cause) => {
                    self.tally.fail(Error::Stdout(cause));
                    self.begin_ending();
                }
            },
            () = until(self.view.next_frame()), if is_idle => self.view.animate(&mut self.console),
            message = self.client.next(), if has_room => {
                self.renew_patience();
                return self.receive(message?).await;
            }
            () = until(self.give_up_at), if has_room => return Err(Error::Silence),
        }
        Ok(None)
    }

    async fn receive(&mut self, message: ServerMessage) -> Result<Option<Response>, Error> {
        self.view.overhear(&mut self.console, &message);
        match message {
            ServerMessage::Response(reply) => return Ok(Some(reply)),
            // Nobody is there to ask. If the server has gone, the next message says so.
            ServerMessage::Request { id, .. } => {
                _ = self.client.answer(id, Approval { decision: Decision::Decline }).await
            }
            ServerMessage::Event(event) if self.is_ours(&event.notification) => {
                self.tally.add(&event.notification);
                self.view.show(&mut self.console, &event.notification);
            }
            ServerMessage::Event(_) => {}
        }
        Ok(None)
    }

    fn is_ours(&self, notification: &Notification) -> bool {
        let (thread, turn) = notification.subject();
        thread.is_some() && thread == self.thread_id.as_deref() && (turn.is_none() || turn == self.turn_id.as_deref())
    }

    fn is_ending(&self) -> bool {
        self.give_up_at.is_some()
    }

    fn begin_ending(&mut self) {
        self.give_up_at.get_or_insert_with(|| Instant::now() + PATIENCE);
    }

    fn renew_patience(&mut self) {
        self.give_up_at = self.give_up_at.map(|_| Instant::now() + PATIENCE);
    }
}
