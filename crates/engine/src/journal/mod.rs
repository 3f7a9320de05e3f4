//! What a thread's journal holds, and what is derived from it.

mod aside;
#[cfg(test)]
mod fuzz;
mod history;
mod log;
mod memory;
mod record;
mod replay;
mod retell;
mod saved;
#[cfg(test)]
mod tests;
mod turn_items;

pub(crate) use log::Log;
pub(crate) use memory::Memory;
pub(crate) use record::*;
pub(crate) use replay::{Fork, Replay, outline};
pub use saved::Saved;
