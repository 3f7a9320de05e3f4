//! The agent's end of the link.

mod router;

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use protocol::ThreadDiffResponse;
use serde::de::DeserializeOwned;
use text::Secrets;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::sync::oneshot;
use tokio::time::timeout;

use crate::checkpoint::Request;
use crate::wire::{Order, PatchOutcome, Question};
use crate::{CommandEvent, Control, Link, Patch, Patched, Spawn, Welcome, frame};
use crate::{Fingerprints, Revert, Reverted};

const START_TIMEOUT: Duration = Duration::from_secs(30);
const NO_WELCOME: &str = "it did not answer in 30 s. A link cannot ask for a password, and must not use a terminal";
const PATCH_TIMEOUT: Duration = Duration::from_secs(120);
const CHECKPOINT_TIMEOUT: Duration = Duration::from_secs(130);
const READ_TIMEOUT: Duration = Duration::from_secs(120);
const CLOSE_TIMEOUT: Duration = Duration::from_secs(8);

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The executor understood, and says no.
    #[error("{0}")]
    Refused(String),
    #[error("the link to the executor failed: {0}")]
    Link(String),
}

/// What an executor says unasked.
#[derive(Debug)]
pub enum News {
    Warning(String),
    /// A command changed what the sandbox should have kept from it.
    Tampered(String),
    Patch {
        cwd: PathBuf,
        text: String,
        ticket: PatchTicket,
    },
}

/// The means to answer the `apply_patch` program.
#[derive(Debug)]
pub struct PatchTicket(u64, UnboundedSender<Errand>);

impl PatchTicket {
    pub fn answer(self, result: Result<String, String>) {
        let _ = self.1.send(Errand::Send(Order::PatchOutcome(PatchOutcome { ticket: self.0, result })));
    }
}

/// One command. The executor stays up for as long as any of these or any [`Executor`] is held.
pub struct Command {
    pub control: Box<dyn Fn(Control) + Send + Sync>,
    pub events: UnboundedReceiver<CommandEvent>,
}

type Answer = oneshot::Sender<Result<Masked, Error>>;

#[derive(Debug)]
enum Errand {
    Send(Order),
    Spawn(u64, Spawn, UnboundedSender<CommandEvent>),
    Ask(u64, Question, Answer),
}

#[derive(Clone)]
pub struct Executor {
    errands: UnboundedSender<Errand>,
    is_local: bool,
}

impl Link {
    /// Waits until the sandbox has been proved. The values of withheld variables join the `secrets`.
    pub async fn ready(mut self, secrets: Secrets, news: UnboundedSender<News>) -> Result<(Executor, Welcome), Error> {
        self.withheld.drain(..).for_each(|value| secrets.add(&value));
        let mut link = self.take_output()?;
        let welcome = timeout(START_TIMEOUT, async {
            frame::await_greeting(&mut link).await?;
            frame::read::<Result<Welcome, String>>(&mut link, None).await
        });
        let mut welcome = match welcome.await.unwrap_or_else(|_| Err(io::Error::other(NO_WELCOME))) {
            Ok(welcome) => welcome.map_err(Error::Refused)?,
            Err(error) => return Err(Error::Link(secrets.mask(self.explain(error).await))),
        };
        for (_, text) in &mut welcome.survey.instructions {
            *text = secrets.mask(std::mem::take(text));
        }
        let is_local = !self.is_remote;
        Ok((Executor { errands: router::start(self, link, secrets, news), is_local }, welcome))
    }
}

impl Executor {
    pub fn is_alive(&self) -> bool {
        !self.errands.is_closed()
    }

    /// Begins the slow work that the first command would otherwise wait for.
    pub fn prepare(&self) {
        let _ = self.errands.send(Errand::Send(Order::Prepare { shares_login: self.is_local }));
    }

    /// From now on a flood of output is not thinned. Its command waits for the link instead.
    pub fn keep_all_output(&self) {
        let _ = self.errands.send(Errand::Send(Order::KeepAllOutput));
    }

    /// `id` names the command's spool, so it must be new in this thread.
    pub fn spawn(&self, id: u64, spawn: Spawn) -> Command {
        let (sender, events) = unbounded_channel();
        let errands = self.errands.clone();
        let _ = errands.send(Errand::Spawn(id, spawn, sender));
        Command {
            control: Box::new(move |control| drop(errands.send(Errand::Send(Order::Control(id, control))))),
            events,
        }
    }

    pub async fn patch(&self, patch: Patch) -> Result<Patched, Error> {
        self.ask(Question::Patch(patch), PATCH_TIMEOUT).await
    }

    pub async fn read_skill(&self, path: PathBuf) -> Result<String, Error> {
        self.ask(Question::Skill(path), READ_TIMEOUT).await
    }

    /// As a data URL, shrunk if need be.
    pub async fn image(&self, path: PathBuf) -> Result<String, Error> {
        self.ask(Question::Image(path), READ_TIMEOUT).await
    }

    /// Relative to the working directory.
    pub async fn files(&self) -> Result<Vec<String>, Error> {
        self.ask(Question::Files, READ_TIMEOUT).await
    }

    pub async fn change(&self, cwd: PathBuf, comparison: crate::Comparison) -> Result<crate::Change, Error> {
        self.ask(Question::Change(cwd, comparison), READ_TIMEOUT).await
    }

    /// Begins a snapshot of the workspace, which is thrown away unless it is awaited.
    pub fn open_checkpoint(&self, turn: &str) {
        let _ = self.errands.send(Errand::Send(Order::OpenCheckpoint(turn.into())));
    }

    /// If the snapshot fails, that is a warning.
    pub async fn await_checkpoint(&self) -> Result<(), Error> {
        self.ask(Question::Checkpoint(Request::AwaitOpening), CHECKPOINT_TIMEOUT).await
    }

    /// Returns the files that the turn changed, if that is known.
    pub async fn close_checkpoint(&self) -> Result<Option<Vec<PathBuf>>, Error> {
        self.ask(Question::Checkpoint(Request::Close), CHECKPOINT_TIMEOUT).await
    }

    pub async fn revert(&self, revert: Revert) -> Result<Reverted, Error> {
        self.ask(Question::Checkpoint(Request::Revert(revert)), CHECKPOINT_TIMEOUT).await
    }

    /// What these turns changed, of which the oldest comes first.
    pub async fn diff(&self, turns: Vec<String>) -> Result<ThreadDiffResponse, Error> {
        let answer = self.ask_for_json(Question::Checkpoint(Request::Diff(turns)), CHECKPOINT_TIMEOUT).await?;
        let mut changes: ThreadDiffResponse = answer.parse()?;
        changes.gaps.reasons.extend(answer.had_secret.then(|| "a secret in it is masked".into()));
        Ok(changes)
    }

    pub async fn fingerprints(&self, paths: Vec<PathBuf>, salt: u64) -> Result<Fingerprints, Error> {
        self.ask(Question::Checkpoint(Request::Fingerprint { paths, salt }), CHECKPOINT_TIMEOUT).await
    }

    /// Ends every process and removes what the executor made for itself.
    pub async fn close(self) {
        if let Err(error) = self.ask::<()>(Question::Close, CLOSE_TIMEOUT).await {
            tracing::warn!(%error, "the executor did not close in order");
        }
    }

    async fn ask<T: DeserializeOwned>(&self, question: Question, patience: Duration) -> Result<T, Error> {
        self.ask_for_json(question, patience).await?.parse()
    }

    async fn ask_for_json(&self, question: Question, patience: Duration) -> Result<Masked, Error> {
        let (answer, answered) = oneshot::channel();
        let _ = self.errands.send(Errand::Ask(fastrand::u64(..), question, answer));
        let answered =
            timeout(patience, answered).await.map_err(|_| Error::Link(format!("no answer in {patience:?}")))?;
        answered.map_err(|_| Error::Link("it has gone".into()))?
    }
}

#[derive(Debug)]
struct Masked {
    json: String,
    had_secret: bool,
}

impl Masked {
    fn parse<T: DeserializeOwned>(&self) -> Result<T, Error> {
        serde_json::from_str(&self.json).map_err(|error| Error::Link(format!("its answer is garbled: {error}")))
    }
}
