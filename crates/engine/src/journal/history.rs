//! The conversation as the model gets it. Whatever is pushed, each call has exactly one result.

use std::collections::VecDeque;

use model::{Entry, Image, Message, Quoted};
use process::BYTES_PER_TOKEN;

/// Providers count an image by its area, not its bytes. This is about what a large one costs.
const TOKENS_PER_IMAGE: usize = 2000;
const LOST_RESULT: &str = "Interrupted: the run stopped before this call returned. It may have had some or all of its \
    effects, so look before you repeat it.";

#[derive(Default)]
pub(crate) struct History {
    entries: Vec<Entry>,
    /// The calls of the latest reply that have no result yet.
    unanswered: VecDeque<String>,
    has_replies: bool,
    bytes: usize,
    /// The provider's latest count of tokens, and how many bytes there were then.
    counted: (u64, usize),
}

impl History {
    /// Whole only once something has been said after the latest reply's results.
    pub(crate) fn entries(&self) -> &[Entry] {
        &self.entries
    }

    pub(crate) fn has_replies(&self) -> bool {
        self.has_replies
    }

    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    /// As counted, and an estimate for what has come since.
    pub(crate) fn tokens(&self) -> u64 {
        let (tokens, bytes) = self.counted;
        tokens.saturating_add(((self.bytes - bytes) / BYTES_PER_TOKEN) as u64)
    }

    pub(crate) fn ends_with_result(&self) -> bool {
        matches!(self.entries.last(), Some(Entry::Result { .. }))
    }

    pub(super) fn push_text(&mut self, text: String) {
        self.close_calls(self.unanswered.len());
        self.bytes += text.len();
        self.entries.push(Entry::user(text));
    }

    pub(super) fn push_reply(&mut self, message: Message, tokens: u64) {
        self.has_replies = true;
        self.bytes += message.texts().map(str::len).chain(message.calls().map(|call| call.input.len())).sum::<usize>();
        if tokens > 0 {
            self.counted = (tokens, self.bytes);
        }
        self.close_calls(self.unanswered.len());
        self.unanswered = message.calls().map(|call| call.id.clone()).collect();
        if !message.is_empty() || message.verbatim.as_ref().is_some_and(|it| !it.items.is_empty()) {
            self.entries.push(Entry::Assistant(message));
        }
    }

    pub(super) fn push_result(&mut self, call_id: String, text: Quoted, failed: bool) {
        let Some(place) = self.unanswered.iter().position(|id| *id == call_id) else {
            return self.push_text(format!("The result of a call whose record was lost:\n{}", &*text));
        };
        self.close_calls(place);
        self.unanswered.pop_front();
        self.bytes += text.size();
        self.entries.push(Entry::result(call_id, text, failed));
    }

    /// Adds them to the latest request or result.
    pub(super) fn push_images(&mut self, more: Vec<Image>) {
        if let Some(Entry::User { images, .. } | Entry::Result { images, .. }) = self.entries.last_mut() {
            self.bytes += more.len() * TOKENS_PER_IMAGE * BYTES_PER_TOKEN;
            images.extend(more);
        }
    }

    pub(crate) fn has_images(&self) -> bool {
        self.entries.iter().any(|entry| match entry {
            Entry::User { images, .. } | Entry::Result { images, .. } => !images.is_empty(),
            Entry::Assistant(_) => false,
        })
    }

    pub(super) fn drop_images(&mut self) {
        let noted = |text: &str| {
            format!("{text}\n[The provider refused the images, so you cannot see this one. Say so if it matters.]")
        };
        for entry in &mut self.entries {
            match entry {
                Entry::User { text, images } if !images.is_empty() => (*text, *images) = (noted(text), Vec::new()),
                Entry::Result { text, images, .. } if !images.is_empty() => {
                    (*text, *images) = (noted(text).as_str().into(), Vec::new());
                }
                _ => {}
            }
        }
    }

    pub(super) fn drop_reasoning(&mut self) {
        for entry in &mut self.entries {
            if let Entry::Assistant(message) = entry {
                message.verbatim = None;
            }
        }
    }

    fn close_calls(&mut self, count: usize) {
        let lost = |call_id| Entry::result(call_id, LOST_RESULT, true);
        self.entries.extend(self.unanswered.drain(..count).map(lost));
    }
}
