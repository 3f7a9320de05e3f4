//! The conversation with the server: open a thread, follow one turn, close, and deliver the result.

use std::time::Duration;

use client::Client;
use protocol::{
    Answers, Approval, Decision, Method, Notification, ProcessesStopParams, RequestId, Response, ReviewStartParams,
    SandboxPolicy, ServerMessage, ServerRequest, ThreadEventsParams, ThreadForkParams, ThreadOpened,
    ThreadResumeParams, ThreadSetNameParams, ThreadStartParams, ThreadUnsubscribeParams, ToolCallResult,
    TurnInterruptParams, TurnStartParams, TurnStatus,
};
use tokio::select;
use tokio::time::Instant;

use crate::console::Console;
use crate::signals::{Demand, Signals, until};
use crate::summary::summary;
use crate::tally::Tally;
use crate::view::View;
use crate::{Error, Opening, Operation, OutputFile, Task, Which};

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
    /// It bounds start-up. A turn has a limit of its own.
    deadline: Option<Instant>,
    /// Set once the run is ending, and moved by every sign of life.
    give_up_at: Option<Instant>,
}

impl Session {
    pub fn new(
        client: Client,
        console: Console,
        view: Box<dyn View>,
        deadline: Option<std::time::Instant>,
    ) -> Result<Self, Error> {
        let deadline = deadline.map(Instant::from_std);
        let (signals, tally) = (Signals::catch(deadline).map_err(Error::Start)?, Tally::default());
        Ok(Self { client, console, view, signals, tally, thread_id: None, turn_id: None, deadline, give_up_at: None })
    }

    /// Returns the thread, if one was opened, and how it went.
    pub async fn run(mut self, mut task: Task, summary_file: Option<OutputFile>) -> (Option<String>, Tally) {
        let (answer_file, fail_on_denial, reporting) = (task.answer_file.take(), task.fail_on_denial, task.reporting);
        if let Err(failure) = self.converse(task).await {
            self.tally.fail(failure);
        }
        self.client.hang_up();
        self.begin_ending();
        while self.advance().await.is_ok() {}

        if fail_on_denial && self.tally.refusals > 0 {
            self.tally.fail(Error::Refusal);
        }
        let report = self.tally.report.take();
        if let Some(answer) = report.as_ref().and_then(|report| reporting.answer(report)) {
            self.tally.answer = answer;
        }
        self.deliver(answer_file).await;
        // Only now, for the findings are wanted most when they fail the run.
        report.and_then(|report| reporting.failure(&report)).into_iter().for_each(|failure| self.tally.fail(failure));
        if let Some(file) = summary_file {
            self.write(file, summary(self.thread_id.as_deref(), &self.tally)).await;
        }
        self.view.sign_off(&mut self.console, &self.tally);
        self.signals.bound(self.console.flush()).await;
        (self.thread_id, self.tally)
    }

    async fn converse(&mut self, task: Task) -> Result<(), Error> {
        let mut opened = self.open(&task.opening, task.thread).await?;
        if matches!(task.operation, Some(Operation::Review(..))) {
            opened.sandbox = SandboxPolicy::ReadOnly { network_access: false };
        }
        if task.keep_processes && opened.sandbox != SandboxPolicy::DangerFullAccess {
            return Err(Error::KeepsProcessesInSandbox);
        }
        self.view.open(&mut self.console, &opened);
        let thread_id = opened.thread.id;
        self.thread_id = Some(thread_id.clone());
        if let Some(name) = task.name {
            self.call(ThreadSetNameParams { thread_id: thread_id.clone(), name }).await?;
        }

        let Some(operation) = task.operation else {
            self.tally.has_ended = true;
            return Ok(());
        };
        let left = self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        let timeout_ms = left.and_then(|left| left.as_millis().try_into().ok());
        let turn = match operation {
            Operation::Review(target, limits) => {
                let limits = protocol::Limits { timeout_ms, ..limits };
                self.call(ReviewStartParams { thread_id: thread_id.clone(), target, delivery: None, limits })
                    .await?
                    .turn
            }
            Operation::Turn(mut params) => {
                params.limits.timeout_ms = timeout_ms;
                let is_retry = matches!(task.opening, Opening::Retry(_));
                self.call(TurnStartParams { thread_id: thread_id.clone(), is_retry, ..*params }).await?.turn
            }
        };
        self.turn_id = Some(turn.id.clone());
        if turn.status != TurnStatus::InProgress {
            return self.replay(thread_id).await;
        }
        while !self.tally.has_ended && !self.is_ending() {
            self.advance().await?;
        }
        let is_cut_short = self.is_ending() || matches!(self.tally.failure, Some(Error::Limit(_)));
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
            leave_running: task.keep_processes && !is_cut_short,
        })
        .await?;
        if task.wants_diff && self.signals.error().is_none() {
            self.tally.diff = self.call(protocol::ThreadDiffParams { thread_id: thread_id.clone() }).await?;
        }
        self.call(ThreadUnsubscribeParams { thread_id }).await?;
        Ok(())
    }

    async fn open(&mut self, opening: &Opening, settings: ThreadStartParams) -> Result<ThreadOpened, Error> {
        let exclude_turns = Some(true);
        match opening {
            Opening::Start => self.call(settings).await,
            Opening::Retry(id) => {
                self.call(ThreadResumeParams { thread_id: id.clone(), exclude_turns, or_start: true, settings }).await
            }
            Opening::Resume(which) if settings.ephemeral != Some(true) => {
                let thread_id = self.find(which).await?;
                self.call(ThreadResumeParams { thread_id, exclude_turns, or_start: false, settings }).await
            }
            // To resume a thread and save nothing is to work in a copy.
            Opening::Resume(which) | Opening::Fork(which) => {
                let thread_id = self.find(which).await?;
                self.call(ThreadForkParams { thread_id, last_turn_id: None, exclude_turns, settings }).await
            }
        }
    }

    async fn find(&mut self, which: &Which) -> Result<String, Error> {
        match which.id() {
            Some(id) => Ok(id),
            None => Ok(which.pick(self.call(which.query()).await?)?),
        }
    }

    /// Goes through the events of a turn that an earlier run finished, as if they were happening now.
    async fn replay(&mut self, thread_id: String) -> Result<(), Error> {
        self.tally.is_replay = true;
        let mut after_seq = 0;
        loop {
            let page = self.call(ThreadEventsParams { thread_id: thread_id.clone(), after_seq }).await?;
            if page.data.is_empty() {
                return Ok(());
            }
            after_seq = page.next_seq;
            for event in page.data {
                if event.notification.subject().1 == self.turn_id.as_deref() {
                    self.receive(ServerMessage::Event(event.into())).await?;
                }
            }
        }
    }

    /// The file comes first, so that the last event can tell the truth about it.
    async fn deliver(&mut self, answer_file: Option<OutputFile>) {
        self.blame_signal();
        if let Some(file) = answer_file {
            let answer = if self.tally.failure.is_none() { self.tally.answer.clone() } else { String::new() };
            self.write(file, answer).await;
        }
        if self.turn_id.is_some() {
            self.view.conclude(&mut self.console, &self.tally);
        }
        match self.signals.bound(self.console.flush()).await {
            Some(Ok(())) => {}
            Some(Err(cause)) => self.tally.fail(Error::Stdout(cause)),
            None => {
                self.tally.fail(self.signals.cause());
                self.blame_signal();
            }
        }
    }

    async fn write(&mut self, file: OutputFile, text: String) {
        // It may be a pipe that nobody reads.
        match self.signals.bound(tokio::task::spawn_blocking(move || file.write(&text))).await {
            Some(Ok(Ok(()))) => {}
            Some(Ok(Err(failure))) => self.tally.fail(failure),
            Some(Err(_)) => self.tally.fail(Error::Interrupted),
            None => self.tally.fail(self.signals.cause()),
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
                    return Err(self.signals.cause());
                }
                self.begin_ending();
            }
            () = until(self.deadline), if self.turn_id.is_none() => return Err(Error::Timeout),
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
            // If the server has gone, the next message says so.
            ServerMessage::Request { id, request } => _ = self.refuse(id, &request).await,
            ServerMessage::Event(event) if self.is_ours(&event.notification) => {
                self.tally.add(&event.notification);
                self.view.show(&mut self.console, &event.notification);
            }
            ServerMessage::Event(_) => {}
        }
        Ok(None)
    }

    /// Nobody is there to ask.
    async fn refuse(&self, id: RequestId, request: &ServerRequest) -> Result<(), client::Error> {
        match request {
            ServerRequest::CommandApproval(_) | ServerRequest::FileApproval(_) => {
                self.client.answer(id, Approval { decision: Decision::Decline }).await
            }
            ServerRequest::UserInput(_) => self.client.answer(id, Answers::default()).await,
            ServerRequest::Elicitation(_) => self.client.answer(id, protocol::ElicitationAnswer::default()).await,
            ServerRequest::ToolCall(_) => {
                let error_message = Some("This tool belongs to another client, and cannot be used in this run.".into());
                let content_items = Some(Vec::new());
                self.client.answer(id, ToolCallResult { error_message, content_items, ..Default::default() }).await
            }
        }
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
