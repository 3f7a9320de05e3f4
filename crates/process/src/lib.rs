//! The table of a thread's commands, and the state machine of each.
//!
//! A [`Table`] starts one task for each command. That task feeds a pure machine with what the executor reports and
//! what the table asks, and tells the one end that the machine gives it.

mod api;
mod decoder;
mod error;
mod machine;
mod queue;
mod record;
mod refusals;
mod remnant;
mod screen;
mod table;
mod task;
#[cfg(test)]
mod tests;
mod view;

pub use api::{Attachment, Call, End, Event, Hosts, Launch};
pub use error::{Error, Failure};
pub use record::BYTES_PER_TOKEN;
pub use table::Table;
pub use view::View;
