//! The agent's end of the link. Everything that comes back is masked here, before anyone else sees it.

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use protocol::ThreadDiffResponse;
use serde::de::DeserializeOwned;
use text::{MaskedStream, Secrets};
use tokio::io::BufReader;
use tokio::process::ChildStdout;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::sync::oneshot;
use tokio::task::JoinSet;
use tokio::time::timeout;

use crate::checkpoint::Request;
use crate::login::{self, Vacancy};
use crate::wire::{Order, PatchOutcome, Question, Report};
use crate::{CommandEvent, Control, Denial, HostRequest, Link, Patch, Patched, Spawn, Welcome, frame};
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

type Answer = oneshot::Sender<Result<String, Error>>;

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
        let (errands, inbox) = unbounded_channel();
        let (commands, questions, wants_login, vacancy) = Default::default();
        let is_local = !self.is_remote;
        let router = Router {
            link: self,
            errands: errands.downgrade(),
            secrets,
            news,
            commands,
            questions,
            wants_login,
            vacancy,
        };
        tokio::spawn(router.run(link, inbox));
        Ok((Executor { errands, is_local }, welcome))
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
        let mut changes: ThreadDiffResponse =
            self.ask(Question::Checkpoint(Request::Diff(turns)), CHECKPOINT_TIMEOUT).await?;
        changes.gaps.reasons.extend(text::has_mask(&changes.diff).then(|| "a secret in it is masked".into()));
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
        let (answer, answered) = oneshot::channel();
        let _ = self.errands.send(Errand::Ask(fastrand::u64(..), question, answer));
        let answered =
            timeout(patience, answered).await.map_err(|_| Error::Link(format!("no answer in {patience:?}")))?;
        let json = answered.map_err(|_| Error::Link("it has gone".into()))??;
        serde_json::from_str(&json).map_err(|error| Error::Link(format!("its answer is garbled: {error}")))
    }
}

/// Takes each report to whoever waits for it.
struct Router {
    link: Link,
    errands: tokio::sync::mpsc::WeakUnboundedSender<Errand>,
    secrets: Secrets,
    news: UnboundedSender<News>,
    commands: HashMap<u64, (UnboundedSender<CommandEvent>, MaskedStream)>,
    questions: HashMap<u64, Answer>,
    wants_login: bool,
    /// While this executor runs the login shell for all.
    vacancy: Option<Vacancy>,
}

impl Router {
    async fn run(mut self, mut link: BufReader<ChildStdout>, mut inbox: UnboundedReceiver<Errand>) {
        // Reading a frame cannot be cancelled half-way, so it has a task of its own.
        let (sender, mut reports) = tokio::sync::mpsc::channel(4);
        let mut reader = JoinSet::new();
        let patience = self.link.is_remote.then_some(frame::AGENTS_PATIENCE);
        reader
            .spawn(async move { while sender.send(frame::read::<Report>(&mut link, patience).await).await.is_ok() {} });
        let mut pulse = frame::pulse();
        let error = loop {
            tokio::select! {
                errand = inbox.recv() => match errand {
                    Some(errand) => self.run_errand(errand),
                    None => return,
                },
                _ = pulse.tick(), if self.link.is_remote => self.run_errand(Errand::Send(Order::Pulse)),
                found = login::look_up(&self.link.policy), if self.wants_login => {
                    self.wants_login = false;
                    let found = found.map_err(|vacancy| self.vacancy = Some(vacancy)).ok();
                    self.run_errand(Errand::Send(Order::Login(found)));
                }
                Some(report) = reports.recv() => match report {
                    Ok(report) => self.deliver(report),
                    Err(error) => break error,
                },
            }
        };
        drop((inbox, reader));
        let error = Error::Link(self.secrets.mask(self.link.explain(error).await));
        for id in self.commands.keys().copied().collect::<Vec<_>>() {
            self.tell(id, CommandEvent::Lost(error.to_string()));
        }
        self.questions.into_values().for_each(|answer| drop(answer.send(Err(error.clone()))));
    }

    fn run_errand(&mut self, errand: Errand) {
        let order = match errand {
            Errand::Send(order) => order,
            Errand::Spawn(id, spawn, events) => {
                self.commands.insert(id, (events, self.secrets.stream()));
                Order::Spawn(id, spawn)
            }
            Errand::Ask(id, question, answer) => {
                self.questions.insert(id, answer);
                Order::Ask(id, question)
            }
        };
        match (frame::encode(&order), order) {
            (Ok(frame), _) => drop(self.link.frames.send(frame)),
            (Err(error), Order::Spawn(id, _) | Order::Control(id, _)) => {
                self.tell(id, CommandEvent::Lost(error.to_string()))
            }
            (Err(error), Order::Ask(id, _)) => self.deliver(Report::Answer(id, Err(error.to_string()))),
            (
                Err(_),
                Order::Pulse
                | Order::Prepare { .. }
                | Order::Login(_)
                | Order::KeepAllOutput
                | Order::OpenCheckpoint(_)
                | Order::PatchOutcome(_),
            ) => {}
        }
    }

    fn deliver(&mut self, report: Report) {
        let mask = |text| self.secrets.mask(text);
        let news = match report {
            Report::Pulse => return,
            Report::LoginWanted => return self.wants_login = true,
            Report::Login(found) => {
                self.wants_login = false;
                let filling = self.vacancy.take().zip(found);
                return filling.into_iter().for_each(|(vacancy, found)| vacancy.fill(self.link.policy.clone(), found));
            }
            Report::Command(id, event) => return self.tell(id, event),
            Report::Secrets(values) => return values.iter().for_each(|value| self.secrets.add(value)),
            Report::Answer(id, result) => {
                let result = result.map(mask).map_err(|why| Error::Refused(mask(why)));
                return drop(self.questions.remove(&id).map(|answer| answer.send(result)));
            }
            Report::Warning(message) => News::Warning(mask(message)),
            Report::Tampered(message) => News::Tampered(mask(message)),
            // Its text is on its way to a file, and only what comes of it is shown.
            Report::PatchCall(call) => match self.errands.upgrade() {
                Some(errands) => {
                    News::Patch { cwd: call.cwd, text: call.text, ticket: PatchTicket(call.ticket, errands) }
                }
                None => return,
            },
        };
        let _ = self.news.send(news);
    }

    fn tell(&mut self, id: u64, mut event: CommandEvent) {
        let Some((events, stream)) = self.commands.get_mut(&id) else { return };
        let is_last = matches!(event, CommandEvent::StartFailed(_) | CommandEvent::Lost(_) | CommandEvent::Gone);
        let mask = |text: &mut String| *text = self.secrets.mask(std::mem::take(text));
        match &mut event {
            CommandEvent::Output { omitted, bytes } => {
                (*omitted, *bytes) = stream.push(*omitted, std::mem::take(bytes))
            }
            CommandEvent::Waiting { .. } | CommandEvent::Drained | CommandEvent::Lost(_) => {
                let _ = events.send(CommandEvent::Output { omitted: 0, bytes: stream.finish() });
            }
            // They quote a path or a host, which the command may have made of anything.
            CommandEvent::Denied(Denial { message, remedy, .. }) => [message, remedy].into_iter().for_each(mask),
            CommandEvent::HostWanted(HostRequest { host, explanation, denial, .. }) => {
                [host, explanation, &mut denial.message, &mut denial.remedy].into_iter().for_each(mask);
            }
            _ => {}
        }
        let _ = events.send(event);
        if is_last {
            self.commands.remove(&id);
        }
    }
}
