//! The process whose stdin and stdout reach an executor: this very program, or a command of the user's such as ssh.

use std::ffi::OsString;
use std::io;
use std::process::Stdio;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use protocol::EnvironmentPolicy;
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStderr, ChildStdout, Command};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio::sync::watch;
use tokio::time::timeout;

use crate::{Error, Hello, frame, is_secret};

/// How much of the end of its stderr is kept.
const COMPLAINT_LIMIT: usize = 4096;
const LAST_WORDS: Duration = Duration::from_millis(500);

/// An executor that has been told its policy, and may still be starting.
pub struct Link {
    child: Child,
    complaint: watch::Receiver<Vec<u8>>,
    pub(crate) is_remote: bool,
    pub(crate) policy: EnvironmentPolicy,
    pub(crate) frames: UnboundedSender<Vec<u8>>,
    /// The values of the variables that commands do not get.
    pub(crate) withheld: Vec<String>,
}

/// An executor that was started before the configuration was read, and the variables that it lacks.
static EARLY: Mutex<Option<(Vec<OsString>, Child)>> = Mutex::new(None);

impl Link {
    /// Lets an executor load while the caller is still busy. The next link takes it, if it turns out to fit.
    pub fn start_early() {
        let removed: Vec<_> = secrets(&EnvironmentPolicy::default()).map(|(name, _)| name).collect();
        let early = start(None, &removed).ok().map(|child| (removed, child));
        *EARLY.lock().unwrap_or_else(PoisonError::into_inner) = early;
    }

    pub fn open(hello: &Hello) -> Result<Self, Error> {
        let failed = |error: io::Error| Error::Link(error.to_string());
        let (is_remote, policy) = (hello.link.is_some(), hello.environment.clone());
        let (mut removed, values): (Vec<_>, Vec<_>) = secrets(&policy).unzip();
        let withheld = values.into_iter().filter_map(|value| value.into_string().ok()).collect();
        // The user's command needs the user's credentials, but never a provider's key.
        removed.retain(|name| !is_remote || policy.withhold.iter().any(|key| *name == **key));
        // One that does not fit ends with its input.
        let early = EARLY.lock().unwrap_or_else(PoisonError::into_inner).take();
        let early = early.filter(|(lacking, _)| !is_remote && *lacking == removed).map(|(_, child)| child);
        let mut child = early.map_or_else(|| start(hello.link.as_deref(), &removed), Ok).map_err(failed)?;
        let mut hello = frame::encode(hello).map_err(failed)?;
        let (frames, mut queue) = unbounded_channel::<Vec<u8>>();
        if let Some(mut link) = child.stdin.take() {
            // At once, so that the executor starts while our caller is busy. The pipe does not block.
            hello.drain(..rustix::io::write(&link, &hello).unwrap_or(0));
            let _ = frames.send(hello);
            tokio::spawn(async move {
                while let Some(frame) = queue.recv().await
                    && link.write_all(&frame).await.is_ok()
                {}
            });
        }
        let (sender, complaint) = watch::channel(Vec::new());
        child.stderr.take().into_iter().for_each(|stderr| drop(tokio::spawn(listen(stderr, sender.clone()))));
        Ok(Self { child, complaint, is_remote, policy, frames, withheld })
    }

    pub(crate) fn take_output(&mut self) -> Result<BufReader<ChildStdout>, Error> {
        self.child.stdout.take().map(BufReader::new).ok_or(Error::Link("it has no output".into()))
    }

    /// Ends the link, and says what became of it.
    pub(crate) async fn explain(&mut self, error: io::Error) -> String {
        let group = self.group();
        let ending = timeout(LAST_WORDS, async {
            while self.complaint.changed().await.is_ok() {}
            self.child.wait().await.ok()
        });
        let cause = match ending.await {
            Ok(Some(status)) if error.kind() == io::ErrorKind::UnexpectedEof => format!("it ended with {status}"),
            _ if error.kind() == io::ErrorKind::UnexpectedEof => "it closed its output".into(),
            _ => error.to_string(),
        };
        // Once the child has been reaped, its number may be another's.
        group
            .filter(|_| self.child.id().is_some())
            .into_iter()
            .for_each(|group| _ = kill_process_group(group, Signal::KILL));
        format!("{cause}\n{}", text::decode(&self.complaint.borrow())).trim().to_owned()
    }

    fn group(&self) -> Option<Pid> {
        Pid::from_raw(self.child.id()?.try_into().ok()?)
    }
}

impl Drop for Link {
    /// An executor ends with its input, but a link whose far side is silent would never learn of that.
    fn drop(&mut self) {
        if let Some(group) = self.group().filter(|_| self.is_remote) {
            [Signal::TERM, Signal::CONT].into_iter().for_each(|signal| _ = kill_process_group(group, signal));
        }
    }
}

fn secrets(policy: &EnvironmentPolicy) -> impl Iterator<Item = (OsString, OsString)> {
    std::env::vars_os().filter(|(name, _)| is_secret(&name.to_string_lossy(), policy))
}

/// Runs the user's `line`, or else this program, without the `removed` variables.
fn start(line: Option<&str>, removed: &[OsString]) -> io::Result<Child> {
    let mut command = line.map_or_else(|| crate::own_program().into(), |_| Command::new("/bin/sh"));
    command.args(line.map_or(vec!["executor"], |line| vec!["-c", line]));
    removed.iter().for_each(|name| _ = command.env_remove(name));
    // In a group of its own, so that Ctrl-C reaches us alone and we can end things in order.
    command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()
}

/// Reads all the time, so that a talkative link never blocks.
async fn listen(mut stderr: ChildStderr, complaint: watch::Sender<Vec<u8>>) {
    let mut chunk = [0; 512];
    while let Ok(count @ 1..) = stderr.read(&mut chunk).await {
        complaint.send_modify(|kept| {
            kept.extend_from_slice(&chunk[..count]);
            kept.drain(..kept.len().saturating_sub(COMPLAINT_LIMIT));
        });
    }
}
