//! A conversation that the thread holds apart from its own, and then forgets.

use std::mem::swap;

use protocol::PlanStep;

use super::history::History;
use super::{Memory, Prompt};

/// The parts of a memory that the model gets.
#[derive(Default)]
pub(super) struct Conversation {
    prompt: Option<Prompt>,
    history: History,
    context: Vec<(String, String)>,
    requests: Vec<String>,
    request_images: Vec<model::Image>,
    plan: Vec<PlanStep>,
}

impl Memory {
    pub(super) fn begin_aside(&mut self, prompt: Prompt) {
        self.end_aside();
        let mut other = Conversation { prompt: Some(prompt), ..Conversation::default() };
        self.exchange(&mut other);
        self.set_aside = Some(Box::new(other));
    }

    pub(super) fn end_aside(&mut self) {
        if let Some(mut own) = self.set_aside.take() {
            self.exchange(&mut own);
        }
    }

    fn exchange(&mut self, other: &mut Conversation) {
        swap(&mut self.prompt, &mut other.prompt);
        swap(&mut self.history, &mut other.history);
        swap(&mut self.context, &mut other.context);
        swap(&mut self.requests, &mut other.requests);
        swap(&mut self.request_images, &mut other.request_images);
        swap(&mut self.plan, &mut other.plan);
    }
}
