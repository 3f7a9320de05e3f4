//! OpenAI's Responses API.

mod reply;
mod request;

pub(super) use reply::Assembly;
pub(super) use request::encode;
