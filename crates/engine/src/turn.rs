//! One turn: ask the model and run its calls, until it answers without any.

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures_util::FutureExt;
use model::{Block, Call, Ending};
use protocol::{
    Detail, ErrorKind, ItemsView, Notification, TurnError, TurnStartParams, TurnStartResponse, TurnStatus, UserInput,
};
use tokio::time::Instant;
use tracing::Instrument;

use crate::error::Stop;
use crate::journal::Record;
use crate::thread::{Job, Thread};
use crate::{Error, new_id, now_ms};

/// Replies in a row that may stop short of their end.
const MOST_CONTINUATIONS: u32 = 3;
/// How long an idle thread keeps the files of output that the model was pointed to.
const SPOOL_GRACE: Duration = Duration::from_secs(600);

pub(crate) struct Turn {
    started_at_ms: i64,
    /// Each message of the user's that the model has not seen yet.
    inputs: Vec<Vec<UserInput>>,
    /// Why it has to stop, once it has to.
    pub stop: Option<Stop>,
    /// The text of a reply that was cut, which the next one continues.
    pub unfinished_text: String,
    pub has_named_spool: bool,
}

impl Thread {
    /// Input that comes during a turn joins that turn.
    pub(crate) fn accept_turn(&mut self, params: TurnStartParams) -> Result<TurnStartResponse, Error> {
        if params.input.iter().all(|UserInput::Text { text }| text.trim().is_empty()) {
            return Err(Error::Refused("the input is empty. Give the model a prompt".into()));
        }
        if self.turn.is_none() {
            self.scope.turn_id = new_id().into();
        }
        let turn = self.turn.get_or_insert_with(|| Turn {
            started_at_ms: now_ms(),
            inputs: Vec::new(),
            stop: None,
            unfinished_text: String::new(),
            has_named_spool: false,
        });
        turn.inputs.push(params.input);
        Ok(TurnStartResponse { turn: self.describe_turn() })
    }

    pub(crate) fn expect_turn(&self, id: &str, verb: &str) -> Result<(), Error> {
        match &self.scope.turn_id {
            _ if self.turn.is_none() => Err(Error::Refused(format!("no active turn to {verb}"))),
            active if **active == *id => Ok(()),
            active => Err(Error::Refused(format!("expected active turn id `{id}` but found `{active}`"))),
        }
    }

    pub(crate) async fn run_turn(&mut self) {
        let thread_id = self.log.thread_id.to_string();
        self.log.tell(Notification::TurnStarted { thread_id, turn: self.describe_turn() });
        let span = tracing::info_span!("turn", id = &*self.scope.turn_id);
        match AssertUnwindSafe(self.converse()).catch_unwind().instrument(span).await {
            Ok(Ok(())) => {}
            Ok(Err(stop)) => self.stop(stop),
            Err(_) => self.stop(Stop::failed(ErrorKind::Other, "windlass has a bug, which it has printed on stderr")),
        }
        self.end_turn().await;
    }

    async fn converse(&mut self) -> Result<(), Stop> {
        let executor = self.executor().await?;
        self.brief_model();
        self.pass_on_inputs();
        executor.prepare();
        let mut continuations = 0;
        loop {
            self.pass_on_exits();
            self.pass_on_inputs();
            let (ending, calls) = self.take_reply().await?;
            self.run_calls(&calls).await?;
            continuations = if ending == Ending::Finished || !calls.is_empty() { 0 } else { continuations + 1 };
            if continuations > MOST_CONTINUATIONS {
                let advice = "Raise `model_max_output_tokens`, or ask for less at once";
                let message = format!("the model's reply stopped short of its end {continuations} times. {advice}");
                return Err(Stop::failed(ErrorKind::Other, message));
            }
            let has_input = self.turn.as_ref().is_some_and(|turn| !turn.inputs.is_empty());
            if ending == Ending::Finished && calls.is_empty() && !has_input {
                return self.check();
            }
        }
    }

    /// Asks the model, and records its reply. Returns the calls to run.
    async fn take_reply(&mut self) -> Result<(Ending, Vec<Call>), Stop> {
        let model::Reply { mut message, ending, usage } = self.ask_model().await?;
        let mut note = None;
        if ending == Ending::Cut {
            note = Some(match message.calls().next() {
                Some(_) => {
                    "Your reply reached the output limit, so none of its calls ran. Do the work in smaller steps."
                }
                None => "Your reply reached the output limit. Go on from exactly where it stopped, and repeat nothing.",
            });
            message.blocks.retain(|block| matches!(block, Block::Text(_)));
            message.verbatim = None;
        }
        let calls = message.calls().cloned().collect();
        self.log.record(Record::Reply { message, tokens: usage.input + usage.output });
        note.into_iter().for_each(|note| _ = self.log.record(Record::Note(note.into())));
        self.count_usage(usage);
        Ok((ending, calls))
    }

    /// Each call gets a result, even if the turn stops on the way.
    async fn run_calls(&mut self, calls: &[Call]) -> Result<(), Stop> {
        for call in calls {
            let outcome = match self.check() {
                Ok(()) => self.run_tool(call).await,
                Err(_) => Err("Not run: the turn was stopped first.".into()),
            };
            let (failed, Ok(text) | Err(text)) = (outcome.is_err(), outcome);
            self.log.record(Record::Result { call_id: call.id.clone(), text, failed });
        }
        self.check()
    }

    fn pass_on_inputs(&mut self) {
        for mut content in self.turn.as_mut().map(|turn| std::mem::take(&mut turn.inputs)).unwrap_or_default() {
            for UserInput::Text { text } in &mut content {
                *text = self.secrets.mask(std::mem::take(text));
            }
            let words: Vec<_> = content.iter().map(|UserInput::Text { text }| text.as_str()).collect();
            self.log.record(Record::Request(words.join("\n\n")));
            let id = self.log.memory().numbered_id("user");
            self.log.start_item(&self.scope, &id, Detail::UserMessage { content });
            self.log.complete_item(&id, |_| {});
        }
    }

    async fn end_turn(&mut self) {
        // A patch is never left half-way, and whatever the model was told of must be known to have ended.
        self.hear_until(|thread| !thread.is_patching()).await;
        let commands = &self.commands;
        self.log.abandon_items("The turn ended first.", |id| commands.values().any(|it| *it.item_id == *id));
        // The user has said it, so the next turn must know it.
        self.pass_on_inputs();

        let mut turn = self.describe_turn();
        (turn.status, turn.error) = match self.check() {
            Ok(()) => (TurnStatus::Completed, None),
            Err(Stop::Interrupted) => (TurnStatus::Interrupted, None),
            Err(Stop::Failed(error)) => {
                let error = TurnError { message: self.secrets.mask(error.message), ..error };
                self.log.tell(Notification::Error {
                    scope: self.scope.clone(),
                    error: error.clone(),
                    will_retry: false,
                });
                (TurnStatus::Failed, Some(error))
            }
        };
        if let Some(ended) = self.turn.take() {
            (turn.completed_at, turn.duration_ms) = (Some(now_ms() / 1000), Some(now_ms() - ended.started_at_ms));
            self.rest_at = Instant::now() + if ended.has_named_spool { SPOOL_GRACE } else { Duration::ZERO };
        }
        self.is_stopping.send_replace(false);
        self.log.tell(Notification::TurnCompleted { thread_id: self.log.thread_id.to_string(), turn });
        if let Some(fault) = self.log.take_fault() {
            self.log.warn(fault.to_string());
            self.log.take_fault();
        }
        let sync = self.log.journal.sync();
        self.jobs.spawn_blocking(move || Job::Synced(sync()));
    }

    fn describe_turn(&self) -> protocol::Turn {
        protocol::Turn {
            id: self.scope.turn_id.to_string(),
            status: TurnStatus::InProgress,
            items: Vec::new(),
            items_view: ItemsView::NotLoaded,
            started_at: self.turn.as_ref().map(|turn| turn.started_at_ms / 1000),
            completed_at: None,
            duration_ms: None,
            error: None,
        }
    }
}
