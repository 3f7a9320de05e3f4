//! The types that clients and the server exchange. Names follow Codex's `app-server`; fields of our own say so.

mod code_review;
mod extensions;
mod history;
mod input;
mod item;
mod mcp;
mod message;
mod method;
mod notification;
mod permissions;
mod request;
mod review;
mod schema;
mod settings;
mod thread;
mod tool;
mod undo;

pub use code_review::*;
pub use extensions::*;
pub use history::*;
pub use input::*;
pub use item::*;
pub use mcp::*;
pub use message::*;
pub use method::*;
pub use notification::*;
pub use permissions::*;
pub use request::*;
pub use review::*;
pub use schema::schemas;
pub use settings::*;
pub use thread::*;
pub use tool::*;
pub use undo::*;

/// Clients write `null` for a list that they do not use.
fn null_as_default<'de, D: serde::Deserializer<'de>, T: serde::Deserialize<'de> + Default>(
    source: D,
) -> Result<T, D::Error> {
    <Option<T> as serde::Deserialize>::deserialize(source).map(Option::unwrap_or_default)
}
