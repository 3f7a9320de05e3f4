//! The conversation as the model gets it. Whatever is pushed, each call has exactly one result.

use std::collections::VecDeque;

use model::{Entry, Message};

const LOST_RESULT: &str = "Interrupted: the run stopped before this call returned. It may have had some or all of its \
    effects, so look before you repeat it.";

#[derive(Default)]
pub(crate) struct History {
    entries: Vec<Entry>,
    /// The calls of the latest reply that have no result yet.
    unanswered: VecDeque<String>,
}

impl History {
    /// Whole only once something has been said after the latest reply's results.
    pub(crate) fn entries(&self) -> &[Entry] {
        &self.entries
    }

    pub(crate) fn ends_with_result(&self) -> bool {
        matches!(self.entries.last(), Some(Entry::Result { .. }))
    }

    pub(super) fn push_text(&mut self, text: String) {
        self.close_calls(self.unanswered.len());
        self.entries.push(Entry::User { text });
    }

    pub(super) fn push_reply(&mut self, message: Message) {
        self.close_calls(self.unanswered.len());
        self.unanswered = message.calls().map(|call| call.id.clone()).collect();
        if !message.is_empty() || message.verbatim.as_ref().is_some_and(|it| !it.items.is_empty()) {
            self.entries.push(Entry::Assistant(message));
        }
    }

    pub(super) fn push_result(&mut self, call_id: String, text: String, failed: bool) {
        let Some(place) = self.unanswered.iter().position(|id| *id == call_id) else {
            return self.push_text(format!("The result of a call whose record was lost:\n{text}"));
        };
        self.close_calls(place);
        self.unanswered.pop_front();
        self.entries.push(Entry::Result { call_id, text, failed });
    }

    pub(super) fn drop_reasoning(&mut self) {
        for entry in &mut self.entries {
            if let Entry::Assistant(message) = entry {
                message.verbatim = None;
            }
        }
    }

    fn close_calls(&mut self, count: usize) {
        let lost = |call_id| Entry::Result { call_id, text: LOST_RESULT.into(), failed: true };
        self.entries.extend(self.unanswered.drain(..count).map(lost));
    }
}
