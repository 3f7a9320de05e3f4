//! From a line to a message. A broken line gives up its id if it can, so that neither side waits for ever on it.

use std::fmt;

use protocol::{ClientMessage, RequestId, Response, RpcError};
use serde::Deserializer;
use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde_json::Value;

/// As much of a refused line as is searched for its id.
const HEAD: usize = 4 << 10;

/// As much of a message as could be read.
#[derive(Default)]
struct Envelope {
    id: RequestId,
    method: Option<String>,
    params: Value,
    result: Value,
    has_method: bool,
    is_answer: bool,
    has_error: bool,
}

/// None for a blank line or a notification, neither of which has any effect.
pub(super) fn parse(line: &[u8]) -> Option<ClientMessage> {
    if line.trim_ascii().is_empty() {
        return None;
    }
    if let Err(why) = text::check_json(line) {
        return Some(refuse(line, why));
    }
    let mut envelope = Envelope::default();
    if let Err(error) = envelope.fill(line) {
        return Some(envelope.refused(error));
    }
    match envelope {
        Envelope { id: RequestId::Unknown, method: Some(_), .. } => None,
        Envelope { id, method: Some(method), params, .. } => Some(ClientMessage::Request { id, method, params }),
        Envelope { id, is_answer: true, has_error, result, .. } => {
            let result = if has_error { Err(RpcError::invalid("refused")) } else { Ok(result) };
            Some(ClientMessage::Response(Response::new(id, result)))
        }
        _ => Some(envelope.refused("it has no `method`, `result` or `error`")),
    }
}

pub(super) fn refuse(line: &[u8], why: &str) -> ClientMessage {
    let mut envelope = Envelope::default();
    let _ = envelope.fill(&line[..line.len().min(HEAD)]);
    envelope.refused(why)
}

impl Envelope {
    fn fill(&mut self, line: &[u8]) -> serde_json::Result<()> {
        let mut json = serde_json::Deserializer::from_slice(line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line));
        json.deserialize_map(self)?;
        json.end()
    }

    fn refused(self, why: impl fmt::Display) -> ClientMessage {
        let is_answer = self.is_answer && !self.has_method;
        ClientMessage::Malformed { id: self.id, is_answer, why: why.to_string() }
    }
}

impl<'de> Visitor<'de> for &mut Envelope {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a JSON object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            self.has_method |= key == "method";
            self.is_answer |= key == "result" || key == "error";
            match key.as_str() {
                "id" => self.id = map.next_value()?,
                "method" => self.method = map.next_value()?,
                "params" => self.params = map.next_value()?,
                "result" => self.result = map.next_value()?,
                "error" => self.has_error = map.next_value::<Option<IgnoredAny>>()?.is_some(),
                _ => drop(map.next_value::<IgnoredAny>()?),
            }
        }
        Ok(())
    }
}
