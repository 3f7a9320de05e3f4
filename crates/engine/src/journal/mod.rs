//! What a thread's journal holds, and what is derived from it.

mod history;
mod log;
mod memory;
mod record;
mod turn_items;

pub(crate) use log::Log;
pub(crate) use memory::Memory;
pub(crate) use record::*;
