//! What the server tells, unasked.

use std::time::Duration;

use protocol::{Detail, FindingStatus, Notification};

use super::{App, Effect, Turn};
use crate::transcript::cells;

/// Where the terminal does not report focus, someone who has pressed no key for this long may have looked away.
const ABSENCE: Duration = Duration::from_secs(10);

impl App {
    pub(super) fn hear(&mut self, notification: Notification) {
        let Some(thread) = &mut self.thread else { return };
        if notification.subject().0.is_some_and(|id| id != thread.opened.thread.id) {
            return;
        }
        let transcript = &mut self.transcript;
        match notification {
            Notification::TurnStarted { turn, .. } => {
                thread.turn = Some(Turn { id: turn.id, began: self.now, is_stopping: false });
                thread.is_blank = false;
                if thread.unheard.iter().any(|prompt| prompt.must_stop) {
                    self.interrupt();
                }
            }
            Notification::TurnCompleted { turn, .. } => {
                thread.turn = None;
                transcript.end_turn(&turn);
                let missed = thread.unheard.iter().take_while(|it| it.turn_id.as_ref() == Some(&turn.id)).count();
                thread.unheard.drain(..missed).rev().for_each(|prompt| self.composer.restore(&prompt.draft));
                self.notify("has finished");
            }
            Notification::TokenUsageUpdated { token_usage, .. } => {
                thread.cost = thread.cost.into_iter().chain(token_usage.last_cost).reduce(|sum, cost| sum + cost);
                thread.usage = Some(token_usage);
            }
            Notification::ItemStarted { item, .. } => transcript.start(item),
            Notification::ItemCompleted { item, .. } => {
                if let Detail::UserMessage { .. } = item.detail {
                    thread.unheard.pop_front();
                }
                transcript.complete(&item);
            }
            Notification::MessageDelta(delta) => transcript.hear_message(&delta.delta),
            Notification::ReasoningDelta { delta, .. } => transcript.hear_thought(&delta.delta),
            Notification::ReasoningPartAdded { .. } => transcript.hear_thought("\n"),
            Notification::OutputDelta(delta) => transcript.hear_output(&delta.item_id, &delta.delta),
            Notification::PlanUpdated { explanation, plan, .. } => {
                transcript.add(cells::plan(explanation.as_deref(), &plan, transcript.width));
            }
            Notification::TerminalInteraction { stdin, .. } if !stdin.is_empty() => {
                transcript.note(&format!("Typed: {}", stdin.trim_end_matches('\n')));
            }
            Notification::AutoReviewCompleted { review, .. }
                if matches!(review.review.status, FindingStatus::Approved) =>
            {
                transcript.note("The reviewing model approved a request.");
            }
            Notification::Refused { item_id, message, .. } => transcript.hear_refusal(&item_id, message),
            Notification::Warning { message, .. } => transcript.warn(&message),
            Notification::Error { error, will_retry: true, .. } => transcript.warn(&error.message),
            Notification::RequestResolved { request_id, .. } => {
                self.dialogs.retain(|dialog| dialog.request.as_ref() != Some(&request_id));
            }
            Notification::ThreadClosed { .. } => self.effects.push_back(Effect::Fail("the thread was closed".into())),
            _ => {}
        }
    }

    pub(super) fn notify(&mut self, words: &'static str) {
        if !self.has_focus.unwrap_or(self.now < self.pressed_at + ABSENCE) {
            self.effects.push_back(Effect::Notify(words));
        }
    }
}
