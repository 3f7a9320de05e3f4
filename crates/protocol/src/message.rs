//! The JSON-RPC envelopes.

use std::fmt;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use crate::{Event, ServerRequest};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "an id that is a string or an integer")]
pub enum RequestId {
    Number(i64),
    Text(String),
    /// Ours: `null`, in the error for a line that is no request.
    #[default]
    Unknown,
}

#[derive(Clone, Debug)]
pub enum ClientMessage {
    Request {
        id: RequestId,
        method: String,
        params: Value,
    },
    Response(Response),
    /// What could not be read, and was meant as a request or as an answer.
    Malformed {
        id: RequestId,
        is_answer: bool,
        why: String,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub enum ServerMessage {
    Event(Box<Event>),
    Request {
        id: RequestId,
        #[serde(flatten)]
        request: Box<ServerRequest>,
    },
    Response(Response),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Response {
    pub id: RequestId,
    #[serde(flatten)]
    pub outcome: Outcome,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Outcome {
    Result(Json),
    Error(RpcError),
}

/// A result as text. As a tree, a long list of threads or items would cost many times as much.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Value")]
pub struct Json(Box<RawValue>);

impl Json {
    pub fn read<T: DeserializeOwned>(&self) -> serde_json::Result<T> {
        serde_json::from_str(self.0.get())
    }
}

impl TryFrom<Value> for Json {
    type Error = serde_json::Error;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        to_raw_value(&value).map(Self)
    }
}

impl Response {
    pub fn new(id: RequestId, result: Result<impl Serialize, RpcError>) -> Self {
        let value = result.and_then(|result| to_raw_value(&result).map(Json).map_err(RpcError::internal));
        Self { id, outcome: value.map_or_else(Outcome::Error, Outcome::Result) }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RpcError {
    pub code: i64,
    pub message: String,
}

impl RpcError {
    pub fn invalid(message: impl fmt::Display) -> Self {
        Self { code: -32600, message: message.to_string() }
    }

    pub fn unknown_method(method: &str) -> Self {
        Self { code: -32601, message: format!("the method `{method}` is not offered") }
    }

    pub fn internal(message: impl fmt::Display) -> Self {
        Self { code: -32603, message: message.to_string() }
    }
}

impl fmt::Display for RpcError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for RpcError {}
