//! The three wire formats. Each has an encoder of requests and an assembler of streamed replies.

mod chat;
mod messages;
mod responses;
mod strict;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::{Call, Delta, Entry, Error, ErrorKind, Image, Message, Model, Origin, Quoted, Reply, Request, Wire};

/// Of one reply. Each becomes an item, and is searched for among the others.
const MOST_PARTS: usize = 2000;

pub(crate) struct Encoder<'a> {
    pub(crate) model: &'a Model,
    pub(crate) request: &'a Request<'a>,
    pub(crate) origin: &'a Origin,
    pub(crate) freeform: bool,
}

/// An entry of the history, as it is to be sent this time.
enum Step<'a> {
    User(&'a str, &'a [Image]),
    /// A reply that goes back to the model that made it.
    Echoed(&'a [Box<RawValue>]),
    /// Any other reply: its texts and calls, and nothing opaque.
    Rebuilt {
        texts: Vec<&'a str>,
        calls: Vec<PlainCall<'a>>,
    },
    Result {
        call_id: Cow<'a, str>,
        text: &'a Quoted,
        images: &'a [Image],
        failed: bool,
        freeform: bool,
    },
}

struct PlainCall<'a> {
    id: String,
    name: &'a str,
    arguments: Value,
}

impl<'a> Encoder<'a> {
    pub(crate) fn encode(&self) -> Result<Vec<u8>, Error> {
        let body = match self.origin.wire {
            Wire::Responses => responses::encode(self),
            Wire::Chat => chat::encode(self),
            Wire::Messages => messages::encode(self),
        };
        body.map_err(|error| Error::new(ErrorKind::Permanent, format!("cannot write the request: {error}")))
    }

    fn steps(&self) -> impl Iterator<Item = Step<'a>> {
        // The calls of the latest reply that have no result yet, each with the id under which it was sent.
        let mut open: VecDeque<(Cow<str>, bool)> = VecDeque::new();
        self.request.history.iter().enumerate().map(move |(position, entry)| match entry {
            Entry::User { text, images } => Step::User(text, images),
            Entry::Assistant(message @ Message { verbatim: Some(verbatim), .. }) if verbatim.origin == *self.origin => {
                open = message.calls().map(|call| (Cow::from(&call.id), call.freeform)).collect();
                Step::Echoed(&verbatim.items)
            }
            Entry::Assistant(message) => {
                // Nine letters and digits make an id that every provider takes.
                let plain = |(n, call): (usize, &'a Call)| PlainCall {
                    id: format!("c{:08}", position + n),
                    name: &call.name,
                    arguments: if call.freeform { json!({"input": call.input}) } else { object(&call.input) },
                };
                let calls: Vec<_> = message.calls().enumerate().map(plain).collect();
                open = calls.iter().map(|call| (Cow::from(call.id.clone()), false)).collect();
                Step::Rebuilt { texts: message.texts().collect(), calls }
            }
            Entry::Result { call_id, text, images, failed } => {
                let (call_id, freeform) = open.pop_front().unwrap_or((call_id.into(), false));
                Step::Result { call_id, text, images, failed: *failed, freeform }
            }
        })
    }
}

/// Part of a request. The large parts are borrowed, so that a long history is copied once, into the body.
#[derive(Serialize)]
#[serde(untagged)]
enum Piece<'a, T> {
    Ours(T),
    Built(Value),
    Verbatim(&'a RawValue),
}

/// Plain text where that will do, for some servers take nothing else.
#[derive(Serialize)]
#[serde(untagged)]
enum Mixed<'a, P> {
    Text(&'a str),
    Quoted(&'a Quoted),
    Parts(Vec<P>),
}

impl<'a, P> Mixed<'a, P> {
    fn of_result(text: &'a Quoted, images: &'a [Image], parts: fn(&'a str, &'a [Image]) -> Vec<P>) -> Self {
        if images.is_empty() { Self::Quoted(text) } else { Self::Parts(parts(text, images)) }
    }
}

/// Providers reject a blank text beside an image.
fn parts<'a, P>(text: &'a str, images: &'a [Image], of_text: fn(&'a str) -> P, of_image: fn(&'a Image) -> P) -> Vec<P> {
    let text = (images.is_empty() || !text.trim().is_empty()).then(|| of_text(text));
    text.into_iter().chain(images.iter().map(of_image)).collect()
}

/// `settings` without its nulls, for providers reject fields that they would rather not have been sent.
fn without_nulls(mut settings: Value) -> Value {
    if let Value::Object(fields) = &mut settings {
        fields.retain(|_, value| {
            *value = without_nulls(value.take());
            !value.is_null() && *value != json!({})
        });
    }
    settings
}

/// Arguments that are no JSON object go back as `{}`: some providers fail every later request on them.
fn object(arguments: &str) -> Value {
    let fits = text::check_json(arguments.as_bytes()).is_ok();
    Value::Object(fits.then(|| serde_json::from_str(arguments).ok()).flatten().unwrap_or_default())
}

fn is_object(arguments: &str) -> bool {
    text::check_json(arguments.as_bytes()).is_ok()
        && serde_json::from_str::<&RawValue>(arguments).is_ok_and(|json| json.get().starts_with('{'))
}

fn check_parts(count: usize) -> Result<(), Error> {
    match count {
        ..=MOST_PARTS => Ok(()),
        _ => Err(Error::new(ErrorKind::Permanent, "the reply has more than 2,000 calls or other parts, so none ran")),
    }
}

/// Builds a reply from the events of one stream.
pub(crate) trait Assembler: Send {
    fn accept(&mut self, event: &str, deltas: &mut VecDeque<Delta>) -> Result<Flow, Error>;
    fn finish(self: Box<Self>, origin: Origin) -> Result<Reply, Error>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flow {
    Open,
    /// The reply is whole, but its usage may follow.
    Complete,
    Closed,
}

pub(crate) fn assembler(wire: Wire) -> Box<dyn Assembler> {
    match wire {
        Wire::Responses => Box::<responses::Assembly>::default(),
        Wire::Chat => Box::<chat::Assembly>::default(),
        Wire::Messages => Box::<messages::Assembly>::default(),
    }
}

fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T, Error> {
    serde_json::from_str(json).map_err(|error| Error::transient(format!("the reply holds a garbled event: {error}")))
}

/// JSON on one line, as the journal needs it. A raw line break in JSON is never more than white space.
fn verbatim(json: &str) -> Result<Box<RawValue>, Error> {
    parse(&json.replace(['\n', '\r'], " "))
}

/// A missing or null string reads as empty.
fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or_default()
}

/// The provider's id for a call, or a new one if it gave none.
fn call_id(given: &Value) -> String {
    match string(given) {
        "" => std::iter::repeat_with(fastrand::alphanumeric).take(9).collect(),
        id => id.to_owned(),
    }
}
