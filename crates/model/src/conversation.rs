//! A conversation in a form that suits every wire.

use std::sync::Arc;

use protocol::{ImageDetail, WebSearch};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::{Quoted, Wire};

#[derive(Default)]
pub struct Request<'a> {
    pub instructions: &'a str,
    pub tools: &'a [Tool],
    pub history: &'a [Entry],
    /// The same for every request that shares a prefix.
    pub cache_key: &'a str,
    /// Whether a reply with no text and no call is an answer. If not, it is retried.
    pub may_be_empty: bool,
    pub format: Option<Format<'a>>,
    pub search: Option<&'a Search>,
}

/// A JSON Schema for the answer. It is sent only where the wire can take it, so the answer still needs checking.
#[derive(Clone, Copy)]
pub struct Format<'a> {
    pub schema: &'a Value,
    /// The work is done, and the reply need not be able to call a tool.
    pub is_answer_due: bool,
}

/// Lets the provider search the web for the model.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Search {
    /// Whether pages may be fetched now, and not only taken from the provider's index.
    pub is_live: bool,
    pub allowed_domains: Option<Vec<String>>,
}

impl Search {
    pub fn works_on(&self, wire: Wire) -> bool {
        wire == Wire::Responses || (wire == Wire::Messages && self.is_live)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Image {
    /// A data URL in base64.
    pub url: Arc<str>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<ImageDetail>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tool {
    pub name: String,
    pub description: String,
    pub parameters: Value,
    /// A Lark grammar. Where the model takes freeform tools, it writes that text in place of JSON arguments.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub grammar: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Entry {
    User { text: String, images: Vec<Image> },
    Assistant(Message),
    Result { call_id: String, text: Quoted, images: Vec<Image>, failed: bool },
}

impl Entry {
    pub fn user(text: impl Into<String>) -> Self {
        Self::User { text: text.into(), images: Vec::new() }
    }

    pub fn result(call_id: String, text: impl Into<Quoted>, failed: bool) -> Self {
        Self::Result { call_id, text: text.into(), images: Vec::new(), failed }
    }
}

/// What the model said in one reply.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Message {
    pub blocks: Vec<Block>,
    /// The same as the provider sent it, which is what that provider gets back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verbatim: Option<Verbatim>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Block {
    Reasoning(String),
    Text(String),
    Call(Call),
    /// The provider has already done it.
    Search(WebSearch),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Call {
    pub id: String,
    pub name: String,
    /// As the model wrote it: JSON, what should have been JSON, or the text of a freeform call.
    pub input: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub freeform: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Verbatim {
    pub origin: Origin,
    pub items: Vec<Box<RawValue>>,
}

/// Encrypted reasoning and signatures mean something only to the model that made them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    pub provider: String,
    pub wire: Wire,
    pub model: String,
}

impl Message {
    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.blocks.iter().filter_map(|block| if let Block::Call(call) = block { Some(call) } else { None })
    }

    /// The texts that are more than white space.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.blocks.iter().filter_map(|block| match block {
            Block::Text(text) if !text.trim().is_empty() => Some(text.as_str()),
            _ => None,
        })
    }

    pub fn is_empty(&self) -> bool {
        self.calls().next().is_none() && self.texts().next().is_none()
    }
}

#[derive(Debug)]
pub struct Reply {
    pub message: Message,
    pub ending: Ending,
    pub usage: Usage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Finished,
    /// The provider wants the same conversation sent again, with this reply added.
    Paused,
    /// The reply reached the output limit. Its calls must not run, for any of them may be cut.
    Cut,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// The whole prompt, of which the cache counts are parts.
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    /// The whole reply, of which the reasoning is a part.
    pub output: u64,
    pub reasoning: u64,
}

/// More of the block at `index` in the reply's [`Message::blocks`].
#[derive(Debug, PartialEq, Eq)]
pub struct Delta {
    pub index: usize,
    pub is_reasoning: bool,
    pub text: String,
}
