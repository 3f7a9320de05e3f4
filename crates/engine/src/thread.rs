//! The task that owns a thread. Whatever it waits for, it goes on hearing its client, its processes and its executor.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use config::Sources;
use executor::{Admission, News};
use protocol::{Empty, ErrorKind, Notification, Scope, Source, ThreadOpened, ThreadStartParams, ThreadStatus};
use store::{Journal, Shelf};
use text::Secrets;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};
use tracing::Instrument;

use crate::approval::{Grants, Ruling};
use crate::commands::Tracked;
use crate::error::Stop;
use crate::journal::{Log, Memory, Record};
use crate::setup::Setup;
use crate::tools::PatchDone;
use crate::turn::Turn;
use crate::workspace::Workspace;
use crate::{Error, Handle, Listener, Order, Reply, new_id, now_ms};

/// How long a new thread keeps its executor for a first turn.
const FIRST_TURN_GRACE: Duration = Duration::from_secs(5);

pub(crate) struct Thread {
    pub log: Log,
    pub setup: Setup,
    pub secrets: Secrets,
    pub workspace: Workspace,
    pub processes: process::Table,
    pub commands: HashMap<u64, Tracked>,
    pub grants: Grants,
    pub turn: Option<Turn>,
    /// Of the running turn, or else the latest.
    pub scope: Scope,
    pub jobs: JoinSet<Job>,
    /// While true, requests for approval are withdrawn.
    pub is_stopping: watch::Sender<bool>,
    /// When an idle thread gives up its executor.
    pub rest_at: Instant,
    /// None once the client has gone.
    inbox: Option<UnboundedReceiver<Order>>,
    is_released: bool,
    /// Replies that wait until no command runs.
    awaiting_processes: Vec<Reply<Empty>>,
}

/// The end of something that ran beside the turn.
pub(crate) enum Job {
    Patched(PatchDone),
    HostJudged { process: u64, ticket: u64, ruling: Ruling },
    Synced(Result<(), store::Error>),
    ExecutorClosed,
}

/// Returns the new thread's id, its handle, and the work that is its life.
pub fn start(
    sources: Arc<Sources>,
    source: Source,
    params: ThreadStartParams,
    listener: Arc<dyn Listener>,
    reply: Reply<ThreadOpened>,
) -> (String, Handle, impl Future<Output = ()> + Send) {
    let id = new_id();
    let (handle, inbox) = unbounded_channel();
    let span = tracing::info_span!("thread", id);
    let thread_id = Arc::from(id.as_str());
    let life = async move {
        match Thread::open(thread_id, &sources, &params, listener, inbox).await {
            Ok(mut thread) => {
                thread.announce(source, reply);
                thread.live().await;
            }
            Err(error) => reply(Err(error)),
        }
    };
    (id, handle, life.instrument(span))
}

impl Thread {
    async fn open(
        id: Arc<str>,
        sources: &Sources,
        params: &ThreadStartParams,
        listener: Arc<dyn Listener>,
        inbox: UnboundedReceiver<Order>,
    ) -> Result<Self, Error> {
        let secrets = Secrets::default();
        let setup = Setup::new(sources, params, &secrets)?;
        let workspace = Workspace::open(setup.hello(&id), secrets.clone()).await?;
        if params.require_git_repository && workspace.welcome.survey.git_root.is_none() {
            return Err(Error::Refused(format!(
                "{} is not in a git repository, so changes there could not be reviewed or undone. Pass \
                 --skip-git-repo-check to go on",
                workspace.welcome.cwd.display()
            )));
        }
        let journal = match params.ephemeral {
            Some(true) => Journal::in_memory()?,
            _ => Shelf::in_home(&sources.home).create(&id)?,
        };
        let memory = Memory::default();
        Ok(Self {
            processes: process::Table::new(memory.last_process + 1, secrets.clone()),
            scope: Scope { thread_id: Arc::clone(&id), turn_id: "".into() },
            log: Log::new(id, journal, memory, listener),
            commands: HashMap::new(),
            grants: Grants::default(),
            turn: None,
            jobs: JoinSet::new(),
            is_stopping: watch::Sender::new(false),
            rest_at: Instant::now() + FIRST_TURN_GRACE,
            inbox: Some(inbox),
            is_released: false,
            awaiting_processes: Vec::new(),
            setup,
            secrets,
            workspace,
        })
    }

    fn announce(&mut self, source: Source, reply: Reply<ThreadOpened>) {
        let (settings, now) = (self.setup.settings.clone(), now_ms() / 1000);
        let thread = protocol::Thread {
            id: self.log.thread_id.to_string(),
            session_id: self.log.thread_id.to_string(),
            preview: String::new(),
            ephemeral: self.log.journal.path().is_none(),
            model_provider: settings.provider.clone(),
            created_at: now,
            updated_at: now,
            cwd: self.workspace.welcome.cwd.clone(),
            cli_version: env!("CARGO_PKG_VERSION").into(),
            project_id: None,
            source,
            status: ThreadStatus::Idle,
            turns: Vec::new(),
            path: self.log.journal.path().map(Into::into),
        };
        self.log.record(Record::Settings(settings.clone()));
        reply(Ok(ThreadOpened {
            thread: thread.clone(),
            model: settings.model,
            model_provider: settings.provider,
            cwd: thread.cwd.clone(),
            approval_policy: settings.approval_policy,
            approvals_reviewer: settings.reviewer,
            sandbox: settings.permissions.summary(),
            reasoning_effort: settings.effort,
            hide_reasoning: self.setup.config.hide_agent_reasoning,
            instruction_sources: self.instruction_files().map(|(path, _)| path.into()).collect(),
        }));
        self.log.tell(Notification::ThreadStarted { thread });
        for warning in self.setup.config.warnings.iter().chain(&self.workspace.welcome.survey.warnings) {
            self.log.warn(self.secrets.mask(warning.clone()));
        }
    }

    async fn live(mut self) {
        loop {
            if self.turn.is_some() {
                self.run_turn().await;
            } else if self.inbox.is_none() || self.is_released {
                return self.close().await;
            } else {
                let may_rest = self.commands.is_empty() && self.workspace.executor().is_some();
                let rest_at = self.rest_at;
                tokio::select! {
                    biased;
                    () = self.hear() => {}
                    () = sleep_until(rest_at), if may_rest => self.rest(),
                }
            }
        }
    }

    fn rest(&mut self) {
        if let Some(executor) = self.workspace.give_up() {
            self.jobs.spawn(async move {
                executor.close().await;
                Job::ExecutorClosed
            });
        }
    }

    async fn close(mut self) {
        self.inbox = None;
        self.is_stopping.send_replace(true);
        self.stop_processes(false);
        self.hear_until(|thread| thread.processes.live().is_empty()).await;
        self.rest();
        self.hear_until(|thread| thread.jobs.is_empty()).await;
        self.log.tell(Notification::ThreadClosed { thread_id: self.log.thread_id.to_string() });
    }

    /// Waits for `work`, unless the turn has to stop first.
    pub(crate) async fn attend<T>(&mut self, work: impl Future<Output = T>) -> Result<T, Stop> {
        let mut work = pin!(work);
        loop {
            self.check()?;
            tokio::select! {
                // In no fixed order, so that neither a flood of output nor one of text starves the other.
                () = self.hear() => {}
                value = &mut work => return Ok(value),
            }
        }
    }

    /// For waits that must not be cut short, and that have a deadline of their own.
    pub(crate) async fn hear_until(&mut self, is_done: impl Fn(&Self) -> bool) {
        while !is_done(self) {
            self.hear().await;
        }
    }

    /// Fails if the turn has to stop.
    pub(crate) fn check(&mut self) -> Result<(), Stop> {
        if let Some(fault) = self.log.take_fault() {
            self.stop(Stop::failed(ErrorKind::Other, fault));
        }
        self.turn.as_ref().and_then(|turn| turn.stop.clone()).map_or(Ok(()), Err)
    }

    /// The first cause stays. Without a turn, a failure is a warning.
    pub(crate) fn stop(&mut self, stop: Stop) {
        match (&mut self.turn, stop) {
            (Some(turn), stop) => {
                turn.stop.get_or_insert(stop);
                self.is_stopping.send_replace(true);
            }
            (None, Stop::Failed(error)) => self.log.warn(error.message),
            (None, Stop::Interrupted) => {}
        }
    }

    /// Deals with one thing that has happened. Cancelling it loses nothing.
    async fn hear(&mut self) {
        let has_inbox = self.inbox.is_some();
        tokio::select! {
            biased;
            order = async { self.inbox.as_mut()?.recv().await }, if has_inbox => match order {
                Some(order) => self.obey(order),
                None => {
                    self.inbox = None;
                    self.stop(Stop::Interrupted);
                }
            },
            Some(news) = self.workspace.news.recv() => self.on_news(news),
            Some(job) = self.jobs.join_next() => match job {
                Ok(job) => self.on_job(job),
                Err(error) if error.is_panic() => self.on_lost_job(&error),
                Err(_) => {}
            },
            (id, event) = self.processes.next_event() => self.on_process(id, event),
        }
        if !self.awaiting_processes.is_empty() && self.processes.live().is_empty() {
            self.awaiting_processes.drain(..).for_each(|reply| reply(Ok(Empty {})));
        }
    }

    /// Deals with all that the executor and its processes have said so far.
    pub(crate) fn catch_up(&mut self) {
        while let Ok(news) = self.workspace.news.try_recv() {
            self.on_news(news);
        }
        while let Some((id, event)) = self.processes.try_next_event() {
            self.on_process(id, event);
        }
    }

    fn obey(&mut self, order: Order) {
        match order {
            Order::StartTurn(params, reply) => reply(self.accept_turn(params)),
            Order::Interrupt { turn_id, reply } => {
                reply(
                    self.expect_turn(&turn_id, "interrupt").map(|()| self.stop(Stop::Interrupted)).map(|()| Empty {}),
                );
            }
            Order::StopProcesses { leave_running: true, reply } if !self.has_full_access() => {
                let advice = "only with --sandbox danger-full-access, because a sandbox ends with the run";
                reply(Err(Error::Refused(format!("processes can be left running {advice}"))));
            }
            Order::StopProcesses { leave_running, reply } => {
                self.stop_processes(leave_running);
                self.awaiting_processes.push(reply);
            }
            Order::Release => self.is_released = true,
        }
    }

    fn on_news(&mut self, news: News) {
        match news {
            News::Warning(message) => self.log.warn(message),
            News::Tampered(message) => self.stop(Stop::failed(ErrorKind::SandboxError, message)),
            News::Patch { cwd, text, ticket } => self.patch_for_program(cwd, text, ticket),
        }
    }

    fn on_job(&mut self, job: Job) {
        match job {
            Job::Patched(done) => self.on_patched(done),
            Job::HostJudged { process, ticket, ruling } => {
                let admission = match self.heed(&ruling) {
                    Ok(()) if ruling.is_for_thread() => Admission::ForThread,
                    Ok(()) => Admission::ForCommand,
                    Err(_) => Admission::Refuse,
                };
                self.processes.judge(process, ticket, admission);
            }
            Job::Synced(Err(fault)) => self.log.warn(fault.to_string()),
            Job::Synced(Ok(())) | Job::ExecutorClosed => {}
        }
    }

    fn on_lost_job(&mut self, error: &tokio::task::JoinError) {
        let message = format!("windlass has a bug: {error}");
        let commands = &self.commands;
        self.log.abandon_items(&message, |id| commands.values().any(|it| *it.item_id == *id));
        self.stop(Stop::failed(ErrorKind::Other, message));
    }
}
