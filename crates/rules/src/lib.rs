//! What a shell script would run, and what the rules say of it.
//!
//! This reads the script alone: what a program goes on to run by itself is for the sandbox to contain.

mod file;
mod git;
mod harmless;
mod judge;
mod misread;
mod script;
mod starlark;
#[cfg(test)]
mod tests;
mod word;
mod wrapper;

pub use file::Error;
pub use git::{GitUse, git_use};
pub use harmless::is_harmless;
pub use judge::{Rules, Verdict};
pub use script::plain_command;
