//! What the user says, on its way to the journal and the model.

use model::Image;
use protocol::{Detail, Turn, TurnStatus, UserInput, Verify};

use crate::Error;
use crate::journal::Record;
use crate::thread::Thread;
use crate::turn::schema::Schema;

const PREVIEW_LIMIT: usize = 500;

/// One message of the user's.
pub(super) struct Input {
    pub content: Vec<UserInput>,
    /// Those that the content names, ready for the model.
    pub images: Vec<Image>,
}

pub(super) fn check(input: &[UserInput]) -> Result<(), Error> {
    if input.iter().all(|part| part.as_text().is_some_and(|text| text.trim().is_empty())) {
        return Err(Error::Refused("the input is empty. Give the model a prompt".into()));
    }
    for part in input {
        let UserInput::Text { text, text_elements } = part else { continue };
        if let Some(range) =
            text_elements.iter().map(|it| it.byte_range).find(|it| text.get(it.start..it.end).is_none())
        {
            return Err(Error::Refused(format!(
                "text_elements: the bytes {}..{} are outside the text of {} bytes, or begin or end inside a character",
                range.start,
                range.end,
                text.len()
            )));
        }
    }
    Ok(())
}

/// Without any text, the names of its skills and mentions stand in, because providers refuse an empty message.
fn words(input: &[UserInput]) -> String {
    let text = input.iter().filter_map(UserInput::as_text).collect::<Vec<_>>().join("\n\n");
    let names = input.iter().filter_map(|part| match part {
        UserInput::Skill { name, .. } | UserInput::Mention { name, .. } => Some(format!("${name}")),
        _ => None,
    });
    if text.trim().is_empty() { names.collect::<Vec<_>>().join(" ") } else { text }
}

impl Thread {
    pub(super) fn has_inputs(&self) -> bool {
        self.turn.as_ref().is_some_and(|turn| !turn.inputs.is_empty())
    }

    /// For a retry: the turn that has already done what is asked.
    pub(super) fn turn_to_repeat(
        &self,
        input: &[UserInput],
        verify: Option<&Verify>,
        schema: Option<&Schema>,
    ) -> Result<Option<Turn>, Error> {
        let memory = self.log.memory();
        let Some(asked) = memory.requests.last().filter(|_| self.turn.is_none()) else { return Ok(None) };
        if *asked != self.secrets.mask(words(input)) {
            let id = &self.log.thread_id;
            return Err(Error::Refused(format!(
                "thread {id} was last given another prompt, so this is no retry. Use a new --thread-id, or `windlass \
                 exec resume {id}`"
            )));
        }
        let is_verified = verify.is_none_or(|it| memory.verified == Some(self.secrets.mask(it.command.clone())));
        let fits = |turn: &Turn| match (schema, turn.items.last().map(|item| &item.detail)) {
            (Some(schema), Some(Detail::AgentMessage(answer))) => schema.check(&answer.text).is_ok(),
            (schema, _) => schema.is_none(),
        };
        Ok(memory.last_turn.clone().filter(|turn| turn.status == TurnStatus::Completed && is_verified && fits(turn)))
    }

    pub(super) fn record_preview(&mut self) {
        if let Some(input) = self.turn.as_ref().and_then(|turn| turn.inputs.first()) {
            self.preview_as(&words(&input.content));
        }
    }

    pub(super) fn preview_as(&mut self, words: &str) {
        if self.log.memory().preview.is_empty() {
            let words = self.secrets.mask(words.into());
            let words = words.trim();
            self.log.record(Record::Preview(words[..words.floor_char_boundary(PREVIEW_LIMIT)].into()));
        }
    }

    pub(super) fn pass_on_inputs(&mut self) {
        let Some(turn) = &mut self.turn else { return };
        let (inputs, mut is_retry) = (std::mem::take(&mut turn.inputs), std::mem::take(&mut turn.is_retry));
        for Input { mut content, images } in inputs {
            for part in &mut content {
                match part {
                    // A mask is as long as its secret, so the ranges of `text_elements` stay true.
                    UserInput::Text { text, .. } => *text = self.secrets.mask(std::mem::take(text)),
                    UserInput::Image { url, .. } => crate::turn::images::drop_data(url),
                    _ => {}
                }
            }
            let words = self.secrets.mask(words(&content));
            if std::mem::take(&mut is_retry) && self.log.memory().requests.last() == Some(&words) {
                self.log.note("The run was stopped, and has been started again. Go on with the task.");
                continue;
            }
            self.log.record(Record::Request(words));
            self.record_images(images);
            self.note_named(&content);
            let id = self.log.memory().numbered_id("user");
            self.log.add_item(&self.scope, &id, Detail::UserMessage { content });
        }
    }
}
