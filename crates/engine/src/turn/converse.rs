//! The loop: ask the model and run its calls, until it answers without any and its answer holds.

use model::{Block, Call, Ending};
use protocol::ErrorKind;

use super::Errand;
use super::repetition::Repetition;
use crate::error::Stop;
use crate::journal::Record;
use crate::thread::Thread;

/// Replies in a row that may stop short of their end.
const MOST_CONTINUATIONS: u32 = 3;

impl Thread {
    pub(super) async fn converse(&mut self) -> Result<(), Stop> {
        self.record_preview();
        let executor = self.executor().await?;
        executor.prepare();
        self.open_checkpoint(&executor);
        drop(executor);
        let (mut is_reply_due, mut continuations, mut failed_checks) = (self.is_reviewing(), 0, 0);
        let mut repetition = Repetition::default();
        loop {
            self.run_errands().await?;
            if self.has_inputs() {
                // They may have come with new settings.
                self.executor().await?;
                self.settle_mcp().await?;
                self.brief_model();
                self.pass_on_exits();
                self.announce_schema();
                self.pass_on_inputs();
                self.pass_on_named().await?;
                self.check_seal().await?;
            } else if is_reply_due {
                self.pass_on_exits();
            } else {
                return self.check();
            }
            self.compact_if_full().await?;

            let (ending, calls) = self.take_reply().await?;
            self.run_calls(&calls, &mut repetition).await?;
            continuations = if ending == Ending::Finished || !calls.is_empty() { 0 } else { continuations + 1 };
            if continuations > MOST_CONTINUATIONS {
                let advice = "Raise `model_max_output_tokens`, or ask for less at once";
                let message = format!("the model's reply stopped short of its end {continuations} times. {advice}");
                return Err(Stop::failed(ErrorKind::Other, message));
            }
            is_reply_due = ending != Ending::Finished
                || !calls.is_empty()
                || self.has_inputs()
                || !self.answer_fits()?
                || !self.verify(&mut failed_checks).await?;
        }
    }

    async fn run_errands(&mut self) -> Result<(), Stop> {
        while let Some(errand) = self.turn.as_mut().and_then(|turn| turn.errands.pop_front()) {
            match errand {
                Errand::Compact => self.compact(None).await?,
                Errand::Command(params) => self.run_users_command(params).await?,
            }
        }
        Ok(())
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
        self.log.record(Record::Reply { message, tokens: usage.input.saturating_add(usage.output) });
        note.into_iter().for_each(|note| self.log.note(note));
        self.count_usage(usage);
        Ok((ending, calls))
    }
}
