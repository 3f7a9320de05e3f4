//! The agent's end of the link. Everything that comes back is masked here, before anyone else sees it.

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use serde::de::DeserializeOwned;
use text::{MaskedStream, Secrets};
use tokio::io::{AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdout};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::sync::oneshot;
use tokio::task::JoinSet;
use tokio::time::timeout;

use crate::checkpoint::Request;
use crate::wire::{Order, PatchOutcome, Question, Report};
use crate::{CommandEvent, Control, Hello, Patch, Patched, Spawn, Welcome, frame, is_secret};
use crate::{Diff, Fingerprints, Revert, Reverted};

const START_TIMEOUT: Duration = Duration::from_secs(30);
const PATCH_TIMEOUT: Duration = Duration::from_secs(120);
const CHECKPOINT_TIMEOUT: Duration = Duration::from_secs(130);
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

/// An executor that has been told its policy, and may still be starting.
pub struct Link {
    child: Child,
    frames: UnboundedSender<Vec<u8>>,
    /// The values of the variables that it did not get.
    withheld: Vec<String>,
}

#[derive(Clone)]
pub struct Executor {
    errands: UnboundedSender<Errand>,
}

impl Link {
    /// Starts an executor on this machine, without our secrets in its environment.
    pub fn open(hello: &Hello) -> Result<Self, Error> {
        let failed = |error: io::Error| Error::Link(error.to_string());
        let mut command = tokio::process::Command::from(crate::own_program());
        let mut withheld = Vec::new();
        for (name, value) in std::env::vars_os() {
            if is_secret(&name.to_string_lossy(), &hello.environment) {
                command.env_remove(name);
                withheld.extend(value.into_string());
            }
        }
        // In a group of its own, so that Ctrl-C reaches us alone and we can end things in order.
        command.arg("executor").process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().map_err(failed)?;
        let (frames, mut queue) = unbounded_channel::<Vec<u8>>();
        let mut hello = frame::encode(hello).map_err(failed)?;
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
        Ok(Self { child, frames, withheld })
    }

    /// Waits until the sandbox has been proved. The values of withheld variables join the `secrets`.
    pub async fn ready(mut self, secrets: Secrets, news: UnboundedSender<News>) -> Result<(Executor, Welcome), Error> {
        self.withheld.drain(..).for_each(|value| secrets.add(&value));
        let mut link = BufReader::new(self.child.stdout.take().ok_or(Error::Link("it has no output".into()))?);
        let welcome = timeout(START_TIMEOUT, async {
            frame::await_greeting(&mut link).await?;
            frame::read::<Result<Welcome, String>>(&mut link).await
        });
        let mut welcome = match welcome.await.unwrap_or_else(|_| Err(io::Error::other("it did not answer in 30 s"))) {
            Ok(welcome) => welcome.map_err(Error::Refused)?,
            Err(error) => return Err(self.explain(error).await),
        };
        for (_, text) in &mut welcome.survey.instructions {
            *text = secrets.mask(std::mem::take(text));
        }
        let (errands, inbox) = unbounded_channel();
        let (commands, questions) = Default::default();
        let router = Router { link: self, errands: errands.downgrade(), secrets, news, commands, questions };
        tokio::spawn(router.run(link, inbox));
        Ok((Executor { errands }, welcome))
    }

    async fn explain(&mut self, error: io::Error) -> Error {
        let mut complaint = Vec::new();
        let ending = timeout(Duration::from_millis(500), async {
            self.child.stderr.as_mut()?.take(4096).read_to_end(&mut complaint).await.ok()?;
            self.child.wait().await.ok()
        });
        let cause = match ending.await {
            Ok(Some(status)) if error.kind() == io::ErrorKind::UnexpectedEof => format!("it ended with {status}"),
            _ => error.to_string(),
        };
        let _ = self.child.start_kill();
        Error::Link(format!("{cause}\n{}", text::decode(&complaint)).trim().to_owned())
    }
}

impl Executor {
    pub fn is_alive(&self) -> bool {
        !self.errands.is_closed()
    }

    /// Begins the slow work that the first command would otherwise wait for.
    pub fn prepare(&self) {
        let _ = self.errands.send(Errand::Send(Order::Prepare));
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

    /// Begins a snapshot of the workspace, for which commands and patches then wait.
    pub fn open_checkpoint(&self, turn: &str) {
        let _ = self.errands.send(Errand::Send(Order::OpenCheckpoint(turn.into())));
    }

    /// Returns the files that the turn changed, if that is known.
    pub async fn close_checkpoint(&self) -> Result<Option<Vec<PathBuf>>, Error> {
        self.ask(Question::Checkpoint(Request::Close), CHECKPOINT_TIMEOUT).await
    }

    pub async fn revert(&self, revert: Revert) -> Result<Reverted, Error> {
        self.ask(Question::Checkpoint(Request::Revert(revert)), CHECKPOINT_TIMEOUT).await
    }

    /// What these turns changed, of which the oldest comes first.
    pub async fn diff(&self, turns: Vec<String>) -> Result<Diff, Error> {
        self.ask(Question::Checkpoint(Request::Diff(turns)), CHECKPOINT_TIMEOUT).await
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
}

impl Router {
    async fn run(mut self, mut link: BufReader<ChildStdout>, mut inbox: UnboundedReceiver<Errand>) {
        // Reading a frame cannot be cancelled half-way, so it has a task of its own.
        let (sender, mut reports) = tokio::sync::mpsc::channel(4);
        let mut reader = JoinSet::new();
        reader.spawn(async move { while sender.send(frame::read::<Report>(&mut link).await).await.is_ok() {} });
        let error = loop {
            tokio::select! {
                errand = inbox.recv() => match errand {
                    Some(errand) => self.run_errand(errand),
                    None => return,
                },
                Some(report) = reports.recv() => match report {
                    Ok(report) => self.deliver(report),
                    Err(error) => break error,
                },
            }
        };
        drop((inbox, reader));
        let error = self.link.explain(error).await;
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
            (Err(_), Order::Prepare | Order::KeepAllOutput | Order::OpenCheckpoint(_) | Order::PatchOutcome(_)) => {}
        }
    }

    fn deliver(&mut self, report: Report) {
        let mask = |text| self.secrets.mask(text);
        let news = match report {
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
        match &mut event {
            CommandEvent::Output { omitted, bytes } => {
                (*omitted, *bytes) = stream.push(*omitted, std::mem::take(bytes))
            }
            CommandEvent::Waiting { .. } | CommandEvent::Drained | CommandEvent::Lost(_) => {
                let _ = events.send(CommandEvent::Output { omitted: 0, bytes: stream.finish() });
            }
            _ => {}
        }
        let _ = events.send(event);
        if is_last {
            self.commands.remove(&id);
        }
    }
}
