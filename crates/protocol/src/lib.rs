//! The types that clients and the server exchange. Names follow Codex's `app-server`; fields of our own say so.

mod input;
mod item;
mod message;
mod method;
mod notification;
mod permissions;
mod request;
mod settings;
mod thread;
mod tool;

pub use input::*;
pub use item::*;
pub use message::*;
pub use method::*;
pub use notification::*;
pub use permissions::*;
pub use request::*;
pub use settings::*;
pub use thread::*;
pub use tool::*;

/// Clients write `null` for a list that they do not use.
fn null_as_default<'de, D: serde::Deserializer<'de>, T: serde::Deserialize<'de> + Default>(
    source: D,
) -> Result<T, D::Error> {
    <Option<T> as serde::Deserialize>::deserialize(source).map(Option::unwrap_or_default)
}
