//! What the model answers to one request, whatever the wire.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::Request;
use crate::Gate;

type Decide = dyn Fn(&Request) -> Reply + Send + Sync;
type Tamper = dyn Fn(&mut Vec<Vec<u8>>) + Send + Sync;

#[derive(Clone)]
pub struct Reply {
    pub(super) reasoning: Option<Reasoning>,
    pub(super) deltas: Vec<String>,
    pub(super) calls: Vec<Call>,
    pub(super) ending: Ending,
    pub(super) usage: Usage,
    pub(super) status: u16,
    pub(super) headers: BTreeMap<&'static str, String>,
    pub(super) raw: Option<Vec<Vec<u8>>>,
    pub(super) tamper: Option<Arc<Tamper>>,
    pub(super) gate: Option<Gate>,
    pub(super) stall: Duration,
    pub(super) pace: Duration,
    pub(super) decide: Option<Arc<Decide>>,
}

#[derive(Clone)]
pub(super) struct Reasoning {
    pub(super) text: String,
    pub(super) seal: String,
}

#[derive(Clone)]
pub(super) struct Call {
    pub(super) name: String,
    pub(super) arguments: String,
}

#[derive(Clone, PartialEq)]
pub(super) enum Ending {
    Finished,
    Length,
    Refusal,
    Error(Value),
    Cut,
}

#[derive(Clone, Copy)]
pub(super) struct Usage {
    pub(super) input: u64,
    pub(super) cached: u64,
    pub(super) output: u64,
}

/// A reply with neither text nor calls. Like every reply, it counts 100 tokens in and 10 out.
pub fn nothing() -> Reply {
    Reply {
        reasoning: None,
        deltas: vec![],
        calls: vec![],
        ending: Ending::Finished,
        usage: Usage { input: 100, cached: 0, output: 10 },
        status: 200,
        headers: [("content-type", "text/event-stream".into())].into(),
        raw: None,
        tamper: None,
        gate: None,
        stall: Duration::ZERO,
        pace: Duration::ZERO,
        decide: None,
    }
}

pub fn say(text: impl Into<String>) -> Reply {
    stream([text])
}

/// Text that comes in these deltas.
pub fn stream(deltas: impl IntoIterator<Item: Into<String>>) -> Reply {
    Reply { deltas: deltas.into_iter().map(Into::into).collect(), ..nothing() }
}

/// The arguments are a `json!` value, or a string to be sent as it is.
pub fn call(name: &str, arguments: impl Display) -> Reply {
    Reply { calls: vec![Call { name: name.into(), arguments: arguments.to_string() }], ..nothing() }
}

pub fn sh(command: impl AsRef<str>) -> Reply {
    call("exec_command", json!({"cmd": command.as_ref()}))
}

/// Types into the process that was most recently reported as running. Nothing typed is a poll.
pub fn write_stdin(chars: &str) -> Reply {
    let chars = chars.to_owned();
    then(move |request| call("write_stdin", json!({"session_id": request.process_id(), "chars": chars})))
}

/// The lines between the patch's markers. It goes as a freeform call where the request offers one.
pub fn patch(lines: &[&str]) -> Reply {
    call("apply_patch", json!({"input": format!("*** Begin Patch\n{}\n*** End Patch\n", lines.join("\n"))}))
}

pub fn http_error(status: u16, code: &str, message: &str) -> Reply {
    let body = json!({"type": "error", "error": error(code, message)});
    raw([body.to_string()]).status(status).header("content-type", "application/json")
}

/// A body of exactly these frames.
pub fn raw(frames: impl IntoIterator<Item: Into<Vec<u8>>>) -> Reply {
    Reply { raw: Some(frames.into_iter().map(Into::into).collect()), ..nothing() }
}

/// Decides the reply when its request comes. A panic in there fails the test.
pub fn then(decide: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Reply {
    Reply { decide: Some(Arc::new(decide)), ..nothing() }
}

fn error(code: &str, message: &str) -> Value {
    json!({"type": code, "code": code, "message": message})
}

impl Reply {
    /// Adds the text and calls of another reply.
    pub fn and(self, other: Self) -> Self {
        if let Some(decide) = other.decide {
            return then(move |request| self.clone().and(decide(request)));
        }
        self.adjust(move |reply| {
            reply.deltas.extend_from_slice(&other.deltas);
            reply.calls.extend_from_slice(&other.calls);
        })
    }

    /// Sets one more argument of the latest call, such as `tty` or `yield_time_ms`.
    pub fn arg(self, name: &'static str, value: impl Into<Value>) -> Self {
        let value = value.into();
        self.adjust(move |reply| {
            let call = reply.calls.last_mut().expect("the reply has a call");
            let mut arguments: Value = call.arguments.parse().unwrap();
            arguments[name] = value.clone();
            call.arguments = arguments.to_string();
        })
    }

    /// Reasons first. The seal is the signature or encrypted content that has to come back.
    pub fn reasoning(self, text: &str, seal: &str) -> Self {
        let reasoning = Reasoning { text: text.into(), seal: seal.into() };
        self.adjust(move |reply| reply.reasoning = Some(reasoning.clone()))
    }

    /// `cached` is a part of `input`.
    pub fn usage(self, input: u64, cached: u64, output: u64) -> Self {
        self.adjust(move |reply| reply.usage = Usage { input, cached, output })
    }

    /// Ends at the limit on output tokens.
    pub fn too_long(self) -> Self {
        self.ending(Ending::Length)
    }

    pub fn refused(self) -> Self {
        self.ending(Ending::Refusal)
    }

    /// Ends with an error inside the stream.
    pub fn failing(self, code: &str, message: &str) -> Self {
        self.ending(Ending::Error(error(code, message)))
    }

    /// Drops the connection where the closing events should be.
    pub fn cut(self) -> Self {
        self.ending(Ending::Cut)
    }

    /// Changes the frames of its body before they are sent.
    pub fn tamper(self, tamper: impl Fn(&mut Vec<Vec<u8>>) + Send + Sync + 'static) -> Self {
        let tamper: Arc<Tamper> = Arc::new(tamper);
        self.adjust(move |reply| reply.tamper = Some(tamper.clone()))
    }

    /// Sends nothing, not even headers, until the gate is open.
    pub fn after(self, gate: &Gate) -> Self {
        let gate = gate.clone();
        self.adjust(move |reply| reply.gate = Some(gate.clone()))
    }

    /// Falls silent after the first frame.
    pub fn stall(self, silence: Duration) -> Self {
        self.adjust(move |reply| reply.stall = silence)
    }

    /// Pauses after every frame.
    pub fn pace(self, pause: Duration) -> Self {
        self.adjust(move |reply| reply.pace = pause)
    }

    pub fn status(self, status: u16) -> Self {
        self.adjust(move |reply| reply.status = status)
    }

    /// The name is in lower case.
    pub fn header(self, name: &'static str, value: &str) -> Self {
        let value = value.to_owned();
        self.adjust(move |reply| drop(reply.headers.insert(name, value.clone())))
    }

    fn ending(self, ending: Ending) -> Self {
        self.adjust(move |reply| reply.ending = ending.clone())
    }

    /// A reply that is yet to be decided gets the change once it is.
    fn adjust(mut self, change: impl Fn(&mut Self) + Clone + Send + Sync + 'static) -> Self {
        if let Some(decide) = self.decide {
            return then(move |request| decide(request).adjust(change.clone()));
        }
        change(&mut self);
        self
    }
}
