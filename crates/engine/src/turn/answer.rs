//! Holds the model's answer to the shape that was asked for. A wrong one goes back with the reason.

use model::Format;
use protocol::{AgentMessage, ErrorKind, Phase, Report};
use text::Excerpt;

use crate::error::Stop;
use crate::thread::Thread;
use crate::turn::schema::Schema;

const MOST_REPAIRS: u32 = 2;
const FAULT_LIMIT: usize = 2000;

pub(super) enum Shape {
    Schema(Box<Schema>),
    /// With the latest that the model has given.
    Report(Option<Report>),
}

pub(super) struct Expectation {
    pub shape: Shape,
    /// On the latest reply, if that had an answer.
    verdict: Option<Result<(), String>>,
    /// Wrong answers in a row.
    misses: u32,
    is_refused_by_provider: bool,
}

impl From<Shape> for Expectation {
    fn from(shape: Shape) -> Self {
        Self { shape, verdict: None, misses: 0, is_refused_by_provider: false }
    }
}

impl Shape {
    fn demand(&self) -> String {
        match self {
            Self::Schema(schema) => {
                format!("one JSON value that fits this JSON Schema, and nothing else:\n{}", schema.document)
            }
            Self::Report(_) => "the JSON object that your instructions describe, and nothing else.".into(),
        }
    }
}

impl Thread {
    fn expectation(&mut self) -> Option<&mut Expectation> {
        self.turn.as_mut()?.expectation.as_mut()
    }

    /// Not every wire can carry a schema, and not every server heeds one.
    pub(super) fn announce_schema(&mut self) {
        if let Some(Expectation { shape: shape @ Shape::Schema(_), .. }) = self.expectation() {
            let note = format!("For the next request only, your last message must be {}", shape.demand());
            self.note_for_turn(note);
        }
    }

    pub(super) fn format(&self) -> Option<Format<'_>> {
        let expected = self.turn.as_ref()?.expectation.as_ref().filter(|it| !it.is_refused_by_provider)?;
        let Shape::Schema(schema) = &expected.shape else { return None };
        Some(Format { schema: &schema.document, is_answer_due: expected.misses > 0 })
    }

    pub(super) fn stop_sending_schema(&mut self, error: &model::Error) {
        self.log.warn(format!("The schema is checked, but no longer sent, after this: {error}"));
        self.expectation().into_iter().for_each(|expected| expected.is_refused_by_provider = true);
    }

    pub(super) fn forget_answer(&mut self) {
        self.expectation().into_iter().for_each(|expected| expected.verdict = None);
    }

    /// The message as the client is to get it, if at all.
    pub(super) fn judge_message(&mut self, message: AgentMessage) -> Option<AgentMessage> {
        let Some(expected) = self.expectation() else { return Some(message) };
        let (is_answer, json) = (message.phase == Some(Phase::FinalAnswer), text::unfenced(&message.text));
        match &mut expected.shape {
            Shape::Schema(schema) if is_answer => Some(match expected.verdict.insert(schema.check(json)) {
                Ok(()) => AgentMessage { text: json.into(), ..message },
                Err(_) => AgentMessage { phase: Some(Phase::Commentary), abandoned: true, ..message },
            }),
            Shape::Report(report) if is_answer => {
                expected.verdict = Some(super::report::read(json).map(|it| *report = Some(it)));
                None
            }
            _ => Some(message),
        }
    }

    /// If it does not, the model has been told why.
    pub(super) fn answer_fits(&mut self) -> Result<bool, Stop> {
        let Some(expected) = self.expectation() else { return Ok(true) };
        let Err(fault) = expected.verdict.take().unwrap_or_else(|| Err("it is empty".into())) else {
            expected.misses = 0;
            return Ok(true);
        };
        expected.misses += 1;
        let (misses, demand) = (expected.misses, expected.shape.demand());
        let fault = Excerpt::from(self.secrets.mask(fault)).within(FAULT_LIMIT);
        if misses > MOST_REPAIRS {
            let message = format!("the model's answer has missed the schema {misses} times. The last time, {fault}");
            return Err(Stop::failed(ErrorKind::Other, message));
        }
        let note = format!("Your answer was not accepted: {fault}\nAnswer again, with {demand}");
        self.log.note(note);
        Ok(false)
    }
}
