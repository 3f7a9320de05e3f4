//! The calls of one reply: they run in order, and each has its result recorded.

use model::{Call, Image};

use super::repetition::Repetition;
use crate::error::Stop;
use crate::journal::Record;
use crate::thread::Thread;

/// What the running call has to say beside its text.
#[derive(Default)]
pub(crate) struct CallMarks {
    /// It came back from a process that still runs, and so is no repetition.
    pub has_waited: bool,
    /// Its result is for the model alone, and not for the journal.
    pub is_secret: bool,
    pub images: Vec<Image>,
}

impl Thread {
    /// Each call gets a result, even if the turn stops on the way.
    pub(super) async fn run_calls(&mut self, calls: &[Call], repetition: &mut Repetition) -> Result<(), Stop> {
        for call in calls {
            let outcome = match self.check() {
                Ok(()) => self.run_tool(call).await,
                Err(_) => Err("Not run: the turn was stopped first.".into()),
            };
            let (failed, Ok(text) | Err(text)) = (outcome.is_err(), outcome);
            let marks = self.turn.as_mut().map(|turn| std::mem::take(&mut turn.call)).unwrap_or_default();
            if !marks.has_waited {
                repetition.add(call, &text);
            }
            let result = |text: &str| Record::Result { call_id: call.id.clone(), text: text.into(), failed };
            if marks.is_secret {
                self.log.record_instead(result(&text), &result("The answer was secret, and was not kept."));
            } else {
                self.log.record(result(&text));
            }
            self.record_images(marks.images);
        }
        self.check()?;
        if let Some(warning) = repetition.end_reply()? {
            self.log.warn(format!("The model {warning}."));
            self.log.note(format!(
                "Warning: the model (you) {warning}. Try something else, or stop and say what blocks you."
            ));
        }
        Ok(())
    }
}
