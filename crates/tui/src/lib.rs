//! The interactive front end. `app` is a pure core, from keys and messages to frames and effects; `session` runs it.

mod app;
mod composer;
mod dialog;
mod key;
mod line;
mod markdown;
mod menu;
mod pager;
mod session;
mod terminal;
#[cfg(test)]
mod tests;
mod transcript;
mod welcome;

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use client::{Client, Which};
use protocol::ThreadStartParams;

use crate::line::LineExt;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("there is no terminal to talk on. For scripts and pipes, use `windlass exec PROMPT`")]
    NoTerminal,
    #[error("cannot use the terminal: {0}")]
    Terminal(#[from] io::Error),
    #[error(transparent)]
    Server(#[from] client::Error),
    #[error("{0}")]
    Other(String),
}

#[derive(Default)]
pub struct Launch {
    pub opening: Opening,
    /// For every thread that is opened.
    pub settings: ThreadStartParams,
    /// Where new threads begin.
    pub cwd: PathBuf,
    /// The user's own, which is shown as `~`.
    pub home: Option<PathBuf>,
    pub prompt: Option<String>,
    pub images: Vec<PathBuf>,
    /// Records that the folder is trusted. It is given if the user has yet to say.
    pub trust: Option<Trust>,
}

pub type Trust = Box<dyn FnOnce() -> Result<(), String>>;

/// Where no thread is named, the user picks one.
#[derive(Default)]
pub enum Opening {
    #[default]
    Start,
    Resume(Option<Which>),
    Fork(Option<Which>),
}

pub fn require_terminal() -> Result<(), Error> {
    if io::stdin().is_terminal() && client::screen::is_screen(&io::stdout()) { Ok(()) } else { Err(Error::NoTerminal) }
}

/// Returns the exit code. The server should have a thread of its own, so that no work of its delays a key.
pub async fn run(client: Client, launch: Launch) -> Result<u8, Error> {
    session::run(client, launch).await
}

/// Says how to set up a provider, and why that is needed.
pub fn show_setup(why: &str) -> Result<(), Error> {
    let rows = welcome::setup(why, terminal::size().0.saturating_sub(1));
    Ok(terminal::write(&rows.iter().map(|row| row.encode(client::screen::wants_colour()) + "\n").collect::<String>())?)
}
