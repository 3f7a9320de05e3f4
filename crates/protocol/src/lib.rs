//! The types that clients and the server exchange. Names follow Codex's `app-server`; fields of our own say so.

mod item;
mod message;
mod method;
mod notification;
mod permissions;
mod request;
mod settings;
mod thread;

pub use item::*;
pub use message::*;
pub use method::*;
pub use notification::*;
pub use permissions::*;
pub use request::*;
pub use settings::*;
pub use thread::*;
