//! The prompt, from an argument, from stdin, or from both.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, IsTerminal, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::{FileType, Mode, Stat, fstat};
use rustix::io::retry_on_intr;
use rustix::process::Pid;
use rustix::stdio::{dup2_stdin, stdin};

use crate::{Error, Opening, console};

const STDIN_LIMIT: usize = 16 << 20;
const NOTICE_AFTER: Duration = Duration::from_secs(3);

/// It blocks, so call it before signals are caught. `ancestors` is walked only if stdin stays silent.
///
/// Only a fork can do without a prompt.
pub fn read_prompt(
    argument: Option<&OsStr>,
    opening: &Opening,
    deadline: Option<Instant>,
    ancestors: impl Iterator<Item = Pid>,
) -> Result<Option<String>, Error> {
    let typed = argument.filter(|word| *word != "-").map(|word| text::decode(word.as_bytes()));
    let asks_for_stdin = argument.is_some() && typed.is_none();
    let is_whole = typed.is_some() && opening.has_past();
    let is_optional = argument.is_none() && matches!(opening, Opening::Fork(_));
    let piped = if asks_for_stdin || !(is_whole || io::stdin().is_terminal()) {
        let patient = PatientStdin {
            notice_at: Some(Instant::now() + NOTICE_AFTER),
            deadline,
            may_be_forgotten: typed.is_some() || is_optional,
            ancestors,
        };
        let failure = |cause| if has_passed(deadline) { Error::Timeout } else { Error::Stdin(cause) };
        text::read(patient, STDIN_LIMIT).map_err(failure)?
    } else {
        String::new()
    };
    let has_words = |text: &String| !text.trim().is_empty();
    match (typed.filter(has_words), Some(piped).filter(has_words)) {
        (Some(typed), Some(piped)) => {
            Ok(Some(format!("{typed}\n\n<stdin>\n{}\n</stdin>", piped.strip_suffix('\n').unwrap_or(&piped))))
        }
        (None, None) if !is_optional => Err(Error::NoPrompt),
        (typed, piped) => Ok(typed.or(piped)),
    }
}

fn has_passed(deadline: Option<Instant>) -> bool {
    deadline.is_some_and(|deadline| deadline <= Instant::now())
}

/// Waits until the deadline, unless the caller seems to have forgotten to close its end.
struct PatientStdin<A> {
    notice_at: Option<Instant>,
    deadline: Option<Instant>,
    may_be_forgotten: bool,
    ancestors: A,
}

impl<A: Iterator<Item = Pid>> Read for PatientStdin<A> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while !becomes_readable(self.notice_at.into_iter().chain(self.deadline).min())? {
            if has_passed(self.deadline) {
                return Err(io::ErrorKind::TimedOut.into());
            }
            self.notice_at = None;
            if self.may_be_forgotten && self.is_held_by_the_caller()? {
                dup2_stdin(File::open("/dev/null")?)?;
                console::notice("Nothing came on stdin, so it was closed. Add </dev/null to skip this wait.");
                return Ok(0);
            }
            console::notice("Waiting for the end of stdin. If nothing is to come, add </dev/null.");
        }
        self.may_be_forgotten = false;
        Ok(rustix::io::read(stdin(), buffer)?)
    }
}

impl<A: Iterator<Item = Pid>> PatientStdin<A> {
    fn is_held_by_the_caller(&mut self) -> io::Result<bool> {
        let input = fstat(stdin())?;
        Ok(match FileType::from_raw_mode(input.st_mode) {
            FileType::Socket => true,
            FileType::Fifo => self.ancestors.any(|ancestor| can_write_to(ancestor, &input)),
            _ => false,
        })
    }
}

fn becomes_readable(deadline: Option<Instant>) -> io::Result<bool> {
    let left = deadline.and_then(|deadline| deadline.saturating_duration_since(Instant::now()).try_into().ok());
    Ok(retry_on_intr(|| poll(&mut [PollFd::new(&stdin(), PollFlags::IN)], left.as_ref()))? > 0)
}

/// The reading end does not count: a subshell in a pipeline holds that one.
fn can_write_to(process: Pid, pipe: &Stat) -> bool {
    fs::read_dir(format!("/proc/{process}/fd")).into_iter().flatten().flatten().any(|link| {
        let is_for_writing = link.metadata().is_ok_and(|link| Mode::from_raw_mode(link.mode()).contains(Mode::WUSR));
        is_for_writing && fs::metadata(link.path()).is_ok_and(|it| (it.dev(), it.ino()) == (pipe.st_dev, pipe.st_ino))
    })
}
