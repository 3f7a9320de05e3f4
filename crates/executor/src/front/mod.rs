//! The program `windlass executor`. It stays outside the sandbox, between the link and the shepherds.

mod caches;
mod checkpoints;
mod command;
mod evidence;
mod guard;
mod jobs;
mod measurements;
mod output;
mod placeholders;
mod policy;
mod preparation;
mod presence;
mod repository;
mod session;
mod shell;
mod startup;

use std::cell::Cell;
use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::rc::Rc;
use std::time::Duration;

use sandbox::Hooks;
use tokio::io::{AsyncWriteExt, BufReader, BufWriter};
use tokio::net::unix::pipe;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::OnceCell;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::task::{JoinSet, LocalSet, spawn_local};

use self::checkpoints::Checkpoints;
pub(crate) use self::policy::is_in_agent_folder;
use self::preparation::Prepared;
use self::shell::Login;
use self::startup::Workspace;
use crate::wire::{Order, Question, Report};
use crate::work::{self, Work};
use crate::{CommandEvent, Control, Hello, Patch, Welcome, WriteError, frame};

const HOOKS: Hooks = Hooks { work: work::run, proxy_variables: proxy::variables };
/// What only a call needs waits this long for one. So the first request goes out undisturbed, and a turn that is over
/// by then has started no login shell only to cut it off.
const HEAD_START: Duration = Duration::from_millis(25);
/// How long the answer to a close waits for a link that is not being read.
const LAST_WORDS: Duration = Duration::from_secs(5);

/// A report, and a token that is dropped once the report has been written.
type Outgoing = (Report, Option<Rc<()>>);

/// What all tasks of the executor share.
struct Front {
    workspace: Workspace,
    prepared: OnceCell<Prepared>,
    login: Login,
    checkpoints: Checkpoints,
    keeps_all_output: Cell<bool>,
    reports: UnboundedSender<Outgoing>,
}

/// Serves one agent on stdin and stdout. It must be called before any thread is started.
pub fn serve() -> io::Result<()> {
    let _ = rustix::thread::set_name(c"windlass");
    let mut input = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    let mut output = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    output.write_all(frame::greeting().as_bytes())?;
    let (workspace, welcome): (_, Result<Welcome, String>) =
        match Workspace::open(frame::read_blocking::<Hello>(&mut input)?) {
            Ok((workspace, welcome)) => (Some(workspace), Ok(welcome)),
            Err(error) => (None, Err(format!("{error:#}"))),
        };
    output.write_all(&frame::encode(&welcome)?)?;
    let Some(workspace) = workspace else { return Ok(()) };

    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = LocalSet::new().block_on(&runtime, run(workspace, input.into(), output.into()));
    // A name that is still being looked up must not keep us.
    runtime.shutdown_background();
    sandbox::await_children(Duration::from_secs(1));
    result
}

/// The program `windlass executor --unconfined`: the init of commands that run without a sandbox.
pub fn serve_unconfined() -> io::Result<()> {
    let _ = rustix::thread::set_name(c"windlass");
    sandbox::serve_unconfined(HOOKS)
}

async fn run(workspace: Workspace, input: OwnedFd, output: OwnedFd) -> io::Result<()> {
    [&input, &output].into_iter().try_for_each(|fd| rustix::io::ioctl_fionbio(fd, true))?;
    let (reports, queue) = unbounded_channel();
    let writer = spawn_local(write_reports(pipe::Sender::from_owned_fd_unchecked(output)?, queue));
    let front = Rc::new(Front {
        workspace,
        prepared: OnceCell::new(),
        login: Login::default(),
        checkpoints: Checkpoints::default(),
        keeps_all_output: Cell::new(false),
        reports,
    });

    let mut link = BufReader::new(pipe::Receiver::from_owned_fd_unchecked(input)?);
    let (mut terminate, mut hang_up) = (signal(SignalKind::terminate())?, signal(SignalKind::hangup())?);
    // Caught, so that output past `ulimit -f` costs its spool file and not the executor.
    drop(signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?);
    let mut tasks = Tasks::default();
    let closing = loop {
        let order = tokio::select! {
            order = frame::read::<Order>(&mut link, tasks.patience) => order.ok(),
            _ = terminate.recv() => None,
            _ = hang_up.recv() => None,
        };
        match order {
            Some(Order::Ask(id, Question::Close)) => break Some(id),
            Some(order) => tasks.obey(order, &front),
            None => break None,
        }
    };
    tasks.finish().await;
    front.workspace.close();
    if let Some(id) = closing {
        let written = Rc::new(());
        let _ = front.reports.send((Report::Answer(id, Ok("null".into())), Some(Rc::clone(&written))));
        let began = std::time::Instant::now();
        while Rc::strong_count(&written) > 1 && !writer.is_finished() && began.elapsed() < LAST_WORDS {
            tokio::task::yield_now().await;
        }
    }
    Ok(())
}

async fn write_reports(link: pipe::Sender, mut queue: UnboundedReceiver<Outgoing>) -> io::Result<()> {
    let mut link = BufWriter::new(link);
    while let Some((report, _token)) = queue.recv().await {
        link.write_all(&frame::encode(&report)?).await?;
        if queue.is_empty() {
            link.flush().await?;
        }
    }
    Ok(())
}

#[derive(Default)]
struct Tasks {
    /// How long the agent may be silent, once it has sent a pulse.
    patience: Option<Duration>,
    commands: HashMap<u64, UnboundedSender<Control>>,
    /// These run to their end, so that no patch is left half applied.
    awaited: JoinSet<()>,
    abandoned: JoinSet<()>,
}

impl Tasks {
    fn obey(&mut self, order: Order, front: &Rc<Front>) {
        while self.awaited.try_join_next().or_else(|| self.abandoned.try_join_next()).is_some() {}
        let front = Rc::clone(front);
        match order {
            Order::Pulse if self.patience.replace(frame::EXECUTORS_PATIENCE).is_some() => {}
            Order::Pulse => {
                self.abandoned.spawn_local(async move {
                    let mut pulse = frame::pulse();
                    loop {
                        pulse.tick().await;
                        front.report(Report::Pulse);
                    }
                });
            }
            Order::Prepare { shares_login } => {
                front.login.is_shared.set(shares_login);
                self.abandoned.spawn_local(async move {
                    tokio::time::sleep(HEAD_START).await;
                    front.prepared().await;
                });
            }
            Order::Login(known) => front.login.answer(known),
            Order::KeepAllOutput => front.keeps_all_output.set(true),
            Order::OpenCheckpoint(turn) => drop(self.abandoned.spawn_local(Checkpoints::begin(front, &turn))),
            Order::Spawn(id, spawn) => {
                let (sender, controls) = unbounded_channel();
                self.commands.retain(|_, controls| !controls.is_closed());
                self.commands.insert(id, sender);
                self.awaited.spawn_local(command::run(front, id, spawn, controls));
            }
            Order::Control(id, control) => {
                let is_write = matches!(control, Control::Write(_));
                if self.commands.get(&id).is_none_or(|controls| controls.send(control).is_err()) && is_write {
                    front.report(Report::Command(id, CommandEvent::WriteFailed(WriteError::UnknownProcess)));
                }
            }
            Order::Ask(id, question) => {
                self.awaited.spawn_local(async move { front.report(Report::Answer(id, front.answer(question).await)) });
            }
            Order::PatchOutcome(outcome) => {
                self.abandoned.spawn_local(async move { front.prepared().await.answer_patch_program(&outcome).await });
            }
        }
    }

    /// A command whose controls close ends its tree.
    async fn finish(mut self) {
        self.commands.clear();
        self.abandoned.shutdown().await;
        while self.awaited.join_next().await.is_some() {}
    }
}

impl Front {
    fn report(&self, report: Report) {
        // If the link has gone, we are about to close.
        let _ = self.reports.send((report, None));
    }

    async fn prepared(self: &Rc<Self>) -> &Prepared {
        self.prepared.get_or_init(|| Prepared::new(self)).await
    }

    async fn answer(self: &Rc<Self>, question: Question) -> work::Outcome {
        match question {
            Question::Patch(patch) => self.patch(patch).await,
            Question::Checkpoint(request) => self.answer_checkpoint(request).await,
            Question::Change(cwd, comparison) => self.read(Work::Change(cwd, comparison)).await,
            Question::Files => self.read(Work::Files(self.workspace.policy.roots[0].clone())).await,
            Question::Image(path) => self.read(Work::Image(path)).await,
            Question::Skill(path) => self.read(Work::Skill(path)).await,
            Question::Close => Ok("null".into()),
        }
    }

    async fn read(&self, work: Work) -> work::Outcome {
        self.workspace.jobs.call(&work, self.workspace.policy.rules_for_reading()).await
    }

    async fn patch(&self, patch: Patch) -> work::Outcome {
        let Workspace { policy, jobs, guard, .. } = &self.workspace;
        self.checkpoint_opened().await;
        let mut rules = policy.rules_for_patch(&patch.granted);
        let log = self.patch_log(&mut rules);
        let is_granted = !patch.granted.is_empty();
        let outcome = jobs.call(&Work::Patch(patch, log), rules).await;
        if is_granted {
            guard.accept_changes();
        }
        outcome
    }
}
