//! A reply as the events of each wire.

mod chat;
mod messages;
mod responses;

use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::Value;

use super::reply::Ending;
use super::{Reply, Request};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wire {
    Responses,
    Chat,
    Messages,
}

impl Wire {
    pub const ALL: [Self; 3] = [Self::Responses, Self::Chat, Self::Messages];

    /// As `wire_api` spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Responses => "responses",
            Self::Chat => "chat",
            Self::Messages => "messages",
        }
    }

    pub(super) fn of(request: &Request) -> Option<Self> {
        let endpoints =
            [("/responses", Self::Responses), ("/chat/completions", Self::Chat), ("/messages", Self::Messages)];
        endpoints.into_iter().find(|(end, _)| request.endpoint().ends_with(end)).map(|(_, wire)| wire)
    }
}

pub(super) fn frames(request: &Request, reply: &Reply) -> Vec<Vec<u8>> {
    let wire = Wire::of(request).unwrap();
    let events = match wire {
        Wire::Responses => responses::events(request, reply),
        Wire::Chat => chat::events(request, reply),
        Wire::Messages => messages::events(reply),
    };
    let frame = |event: Value| match event["type"].as_str() {
        Some(name) => format!("event: {name}\ndata: {event}\n\n").into_bytes(),
        None => format!("data: {event}\n\n").into_bytes(),
    };
    let done = (wire == Wire::Chat && reply.ending != Ending::Cut).then(|| b"data: [DONE]\n\n".to_vec());
    events.into_iter().map(frame).chain(done).collect()
}

fn new_id(prefix: &str) -> String {
    static IDS: AtomicU64 = AtomicU64::new(1);
    format!("{prefix}_{}", IDS.fetch_add(1, Ordering::Relaxed))
}

/// Arguments come in pieces, as they do from real models.
fn halves(text: &str) -> [&str; 2] {
    text.split_at(text.floor_char_boundary(text.len() / 2)).into()
}

/// An object with more fields.
fn with(mut object: Value, more: Value) -> Value {
    if let (Value::Object(fields), Value::Object(more)) = (&mut object, more) {
        fields.extend(more);
    }
    object
}
