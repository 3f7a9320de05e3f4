//! The program `apply_patch` on each command's PATH. It hands its patch to the agent, which treats it as any other.
//!
//! Two named pipes carry lines of JSON, since the strictest sandbox has no sockets.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use rustix::fs::{CWD, Mode, mkfifoat};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt};
use tokio::net::unix::pipe;

use crate::wire::{PatchCall, PatchOutcome};

pub(crate) const VARIABLE: &str = "WINDLASS_PATCH_PIPES";
const CALLS: &str = ".patch-calls";
const OUTCOMES: &str = ".patch-outcomes";
const PATCH_LIMIT: usize = 16 << 20;
/// JSON can spend six bytes on one.
const LINE_LIMIT: u64 = 7 * PATCH_LIMIT as u64;

/// Takes the patch from the argument or from stdin, and returns what to print.
pub fn run(argument: Option<String>) -> Result<String> {
    let folder = PathBuf::from(std::env::var_os(VARIABLE).context("it works only in a command that windlass runs")?);
    let text = argument.map_or_else(|| text::read(io::stdin(), PATCH_LIMIT), Ok).context("cannot read the patch")?;
    let call = PatchCall { ticket: fastrand::u64(..), cwd: std::env::current_dir()?, text };
    let outcomes = File::open(folder.join(OUTCOMES)).context("cannot reach the agent")?;
    outcomes.lock()?;
    File::options().write(true).open(folder.join(CALLS))?.write_all(&line(&call)?)?;
    for line in BufReader::new(&outcomes).split(b'\n') {
        match serde_json::from_slice::<PatchOutcome>(&line?) {
            Ok(outcome) if outcome.ticket == call.ticket => return outcome.result.map_err(anyhow::Error::msg),
            // It was meant for a caller that has been killed.
            _ => {}
        }
    }
    bail!("the agent has gone")
}

/// The first line break ends whatever a killed writer left.
fn line(message: &impl serde::Serialize) -> io::Result<Vec<u8>> {
    Ok([b"\n", &serde_json::to_vec(message)?[..], b"\n"].concat())
}

pub(crate) struct Calls(tokio::io::BufReader<pipe::Receiver>);
pub(crate) struct Outcomes(pipe::Sender);

/// The executor's ends.
pub(crate) fn listen(folder: &Path) -> io::Result<(Calls, Outcomes)> {
    let (calls, outcomes) = (folder.join(CALLS), folder.join(OUTCOMES));
    [&calls, &outcomes].into_iter().try_for_each(|path| mkfifoat(CWD, path, Mode::RUSR | Mode::WUSR))?;
    let mut options = pipe::OpenOptions::new();
    options.read_write(true);
    Ok((Calls(tokio::io::BufReader::new(options.open_receiver(calls)?)), Outcomes(options.open_sender(outcomes)?)))
}

impl Calls {
    pub(crate) async fn next(&mut self) -> io::Result<PatchCall> {
        loop {
            let mut line = Vec::new();
            (&mut self.0).take(LINE_LIMIT).read_until(b'\n', &mut line).await?;
            if let Ok(call) = serde_json::from_slice(&line) {
                return Ok(call);
            }
        }
    }
}

impl Outcomes {
    pub(crate) async fn send(&mut self, outcome: &PatchOutcome) -> io::Result<()> {
        self.0.write_all(&line(outcome)?).await
    }
}
