//! A turn's beginning and its end. `converse` is what happens between them.

mod answer;
mod budget;
mod calls;
mod compact;
mod context;
mod converse;
mod diff;
pub(crate) mod images;
mod input;
mod repetition;
mod reply;
mod report;
mod review;
pub(crate) mod schema;
mod verify;

use std::collections::VecDeque;
use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures_util::FutureExt;
use model::Image;
use protocol::{
    CommandRunParams, ErrorKind, Limits, Notification, Overrides, Source, TurnError, TurnStartParams,
    TurnStartResponse, TurnStatus, TurnSteerParams, TurnSteerResponse, Verify,
};
use tokio::time::Instant;
use tracing::Instrument;

use self::answer::{Expectation, Shape};
use self::budget::Budget;
use self::diff::TurnDiff;
use self::input::Input;
use crate::error::Stop;
use crate::thread::{Job, Thread};
use crate::turn::schema::Schema;
use crate::workspace::checkpoint::Checkpoint;
use crate::workspace::protect::Protection;
use crate::{Error, new_id, now_ms};

/// How long an idle thread keeps an executor that is still needed, as for the files of output that the model knows of.
const GRACE: Duration = Duration::from_secs(600);

#[derive(Default)]
pub(crate) struct Turn {
    started_at_ms: i64,
    /// Each message of the user's that the model has not seen yet.
    inputs: Vec<Input>,
    /// The first of them may be one that it has seen.
    is_retry: bool,
    errands: VecDeque<Errand>,
    verify: Option<Verify>,
    expectation: Option<Expectation>,
    review: Option<Box<review::Review>>,
    /// The text of a reply that was cut, which the next one continues.
    unfinished_text: String,
    /// Notes that belong with its requests, and so outlast a compaction in it word for word.
    lasting_notes: Vec<String>,
    /// Its work is over, and it takes no more.
    is_over: bool,
    pub budget: Budget,
    pub diff: TurnDiff,
    pub checkpoint: Checkpoint,
    pub protection: Protection,
    /// Why it has to stop, once it has to.
    pub stop: Option<Stop>,
    pub has_named_spool: bool,
    pub call: calls::CallMarks,
}

/// What the user wants done between two requests to the model.
pub(crate) enum Errand {
    Compact,
    Command(CommandRunParams),
}

impl Thread {
    /// Input that comes during a turn joins that turn.
    pub(crate) fn accept_turn(
        &mut self,
        params: TurnStartParams,
        images: Vec<Image>,
    ) -> Result<TurnStartResponse, Error> {
        let TurnStartParams { input, output_schema, overrides, limits, verify, is_retry, .. } = params;
        input::check(&input)?;
        self.check_named(&input)?;
        verify.iter().try_for_each(verify::check)?;
        if self.turn.is_some() && (limits != Limits::default() || verify.is_some() || output_schema.is_some()) {
            return Err(Error::Refused(
                "a turn is running, so it is too late for `limits`, `verify` or `outputSchema`".into(),
            ));
        }
        let schema = output_schema.map(Schema::new).transpose()?;
        if is_retry && let Some(turn) = self.turn_to_repeat(&input, verify.as_ref(), schema.as_ref())? {
            return Ok(TurnStartResponse { turn });
        }
        let expectation = schema.map(|it| Shape::Schema(Box::new(it)).into());
        let setup =
            (overrides != Overrides::default()).then(|| self.setup.with(overrides, &self.secrets)).transpose()?;
        let budget = Budget::new(limits, setup.as_ref().unwrap_or(&self.setup))?;
        if let Some(setup) = setup {
            self.setup = setup;
            self.record_settings();
        }
        self.begin_turn(Turn { budget, verify, expectation, is_retry, ..Turn::default() })
            .inputs
            .push(Input { content: input, images });
        Ok(TurnStartResponse { turn: self.describe_turn() })
    }

    pub(crate) fn accept_errand(&mut self, errand: Errand) -> TurnStartResponse {
        self.begin_turn(Turn::default()).errands.push_back(errand);
        TurnStartResponse { turn: self.describe_turn() }
    }

    pub(crate) fn steer(&mut self, params: TurnSteerParams, images: Vec<Image>) -> Result<TurnSteerResponse, Error> {
        self.expect_turn(&params.expected_turn_id, "steer")?;
        input::check(&params.input)?;
        self.check_named(&params.input)?;
        if self.is_turn_ending() {
            return Err(Error::Refused("no active turn to steer".into()));
        }
        self.turn
            .iter_mut()
            .zip([Input { content: params.input, images }])
            .for_each(|(turn, input)| turn.inputs.push(input));
        Ok(TurnSteerResponse { turn_id: params.expected_turn_id })
    }

    pub(crate) fn expect_turn(&self, id: &str, verb: &str) -> Result<(), Error> {
        match &self.scope.turn_id {
            _ if self.turn.is_none() => Err(Error::Refused(format!("no active turn to {verb}"))),
            active if **active == *id => Ok(()),
            active => Err(Error::Refused(format!("expected active turn id `{id}` but found `{active}`"))),
        }
    }

    pub(crate) fn is_turn_ending(&self) -> bool {
        self.turn.as_ref().is_some_and(|turn| turn.is_over || turn.stop.is_some())
    }

    pub(crate) async fn run_turn(&mut self) {
        let thread_id = self.log.thread_id.to_string();
        self.log.tell(Notification::TurnStarted { thread_id, turn: self.describe_turn() });
        let span = tracing::info_span!("turn", id = &*self.scope.turn_id);
        match AssertUnwindSafe(Box::pin(self.work())).catch_unwind().instrument(span).await {
            Ok(Ok(())) => {}
            Ok(Err(stop)) => self.stop(stop),
            Err(_) => self.stop(Stop::failed(ErrorKind::Other, "windlass has a bug, which it has printed on stderr")),
        }
        self.end_turn().await;
    }

    /// The running turn, which is `new` if there was none.
    fn begin_turn(&mut self, new: Turn) -> &mut Turn {
        self.turn.get_or_insert_with(|| {
            self.scope.turn_id = new_id().into();
            Turn { started_at_ms: now_ms(), ..new }
        })
    }

    async fn end_turn(&mut self) {
        if let Some(turn) = &mut self.turn {
            turn.is_over = true;
            turn.budget.stop_clock();
        }
        // A patch is never left half-way.
        self.hear_until(|thread| !thread.is_patching()).await;
        self.check_protected().await;
        let changed_files = self.close_checkpoint().await;
        self.hear_until(|thread| !thread.is_patching()).await;
        self.abandon_items("The turn ended first.");
        self.leave_review();
        // The user has said it, so the next turn must know it.
        self.pass_on_inputs();

        let mut turn = self.describe_turn();
        if let Some(ended) = &self.turn {
            (turn.completed_at, turn.duration_ms) = (Some(now_ms() / 1000), Some(now_ms() - ended.started_at_ms));
            (turn.usage, turn.cost) = (Some(ended.budget.usage), ended.budget.cost);
            turn.changed_files = changed_files.unwrap_or_else(|| ended.diff.paths.iter().cloned().collect());
            // `exec` closes the thread next, perhaps after asking for its diff.
            let is_needed = ended.has_named_spool || self.source == Source::Exec;
            self.rest_at = Instant::now() + if is_needed { GRACE } else { Duration::ZERO };
        }
        self.tell_end(&turn);
        self.turn = None;
        self.is_stopping.send_replace(false);
        let _ = self.check();
        let sync = self.log.journal.sync();
        self.jobs.spawn_blocking(move || sync().map_or_else(|fault| Job::Warning(fault.to_string()), |()| Job::Done));
    }

    fn tell_end(&mut self, turn: &protocol::Turn) {
        let thread_id = self.log.thread_id.to_string();
        let end = |status, error| {
            let turn = protocol::Turn { status, error, ..turn.clone() };
            Notification::TurnCompleted { thread_id: thread_id.clone(), turn }
        };
        if self.check().is_ok() && self.log.tell_if_recorded(end(TurnStatus::Completed, None)) {
            return;
        }
        let Err(Stop::Failed(error)) = self.check() else { return self.log.tell(end(TurnStatus::Interrupted, None)) };
        let error = TurnError { message: self.secrets.mask(error.message), ..error };
        self.log.tell(Notification::Error { scope: self.scope.clone(), error: error.clone(), will_retry: false });
        self.log.tell(end(TurnStatus::Failed, Some(error)));
    }

    fn describe_turn(&self) -> protocol::Turn {
        let started_at = self.turn.as_ref().map(|turn| turn.started_at_ms / 1000);
        protocol::Turn { id: self.scope.turn_id.to_string(), started_at, ..protocol::Turn::default() }
    }
}
