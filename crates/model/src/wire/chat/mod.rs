//! Chat Completions, in the subset that compatible servers share.

mod reply;
mod request;

pub(super) use reply::Assembly;
pub(super) use request::encode;
