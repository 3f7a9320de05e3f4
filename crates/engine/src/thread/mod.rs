//! The task that owns a thread. Whatever it waits for, it goes on hearing its client, its processes and its executor.

pub(crate) mod chore;
pub(crate) mod open;
pub(crate) mod order;
mod settings;
pub(crate) mod setup;

use std::collections::{BTreeMap, VecDeque};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use executor::{HostRequest, News};
use protocol::{Empty, ErrorKind, Notification, Scope, Source};
use text::Secrets;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until, timeout_at};

use crate::approval::{Grants, Ruling};
use crate::error::Stop;
use crate::journal::Log;
use crate::thread::chore::Chore;
use crate::thread::setup::Setup;
use crate::tools::PatchDone;
use crate::turn::Turn;
use crate::workspace::Workspace;
use crate::workspace::commands::Tracked;
use crate::{Order, Reply};

/// How long a new thread keeps its executor for a first turn.
const FIRST_TURN_GRACE: Duration = Duration::from_secs(5);

pub(crate) struct Thread {
    pub log: Log,
    pub setup: Setup,
    pub secrets: Secrets,
    pub workspace: Workspace,
    /// The front end that has it open now.
    pub source: Source,
    pub processes: process::Table,
    pub commands: BTreeMap<u64, Tracked>,
    /// Replies that wait until these processes have gone.
    pub awaiting_processes: Vec<(Vec<u64>, Reply<Empty>)>,
    pub grants: Grants,
    pub extensions: crate::extensions::Extensions,
    pub mcp: crate::tools::Mcp,
    pub turn: Option<Turn>,
    /// Of the running turn, or else the latest.
    pub scope: Scope,
    pub jobs: JoinSet<Job>,
    pub chores: VecDeque<Chore>,
    /// Orders that wait for the running turn to end.
    pub deferred: VecDeque<Order>,
    /// How many orders wait for their images to be read.
    pub orders_in_waiting: usize,
    /// While true, requests to the client are withdrawn.
    pub is_stopping: watch::Sender<bool>,
    pub is_released: bool,
    /// When an idle thread gives up its executor.
    pub rest_at: Instant,
    /// None once the client has gone.
    inbox: Option<UnboundedReceiver<Order>>,
}

/// The end of something that ran beside the turn.
pub(crate) enum Job {
    Patched(PatchDone),
    HostJudged { process: u64, request: HostRequest, ruling: Ruling },
    ImagesRead(Box<Order>, Result<Vec<model::Image>, crate::Error>),
    Warning(String),
    Done,
}

impl Thread {
    pub(crate) fn new(
        log: Log,
        setup: Setup,
        secrets: Secrets,
        workspace: Workspace,
        source: Source,
        inbox: UnboundedReceiver<Order>,
    ) -> Self {
        Self {
            processes: process::Table::new(log.memory().last_process + 1, secrets.clone()),
            scope: Scope { thread_id: Arc::clone(&log.thread_id), turn_id: "".into() },
            commands: BTreeMap::new(),
            awaiting_processes: Vec::new(),
            grants: Grants::default(),
            extensions: Default::default(),
            mcp: Default::default(),
            turn: None,
            jobs: JoinSet::new(),
            chores: VecDeque::new(),
            deferred: VecDeque::new(),
            orders_in_waiting: 0,
            is_stopping: watch::Sender::new(false),
            is_released: false,
            rest_at: Instant::now() + FIRST_TURN_GRACE,
            inbox: Some(inbox),
            log,
            setup,
            secrets,
            workspace,
            source,
        }
    }

    pub(crate) async fn live(mut self) {
        loop {
            if let Some(chore) = self.chores.pop_front() {
                self.do_chore(chore).await;
            } else if self.turn.is_some() {
                self.run_turn().await;
                for order in std::mem::take(&mut self.deferred) {
                    if self.inbox.is_some() {
                        self.obey(order);
                    }
                }
            } else if self.orders_in_waiting == 0
                && self.inbox.as_ref().is_none_or(|inbox| self.is_released && inbox.is_empty())
            {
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
                Job::Done
            });
        }
    }

    async fn close(mut self) {
        self.inbox = None;
        self.is_stopping.send_replace(true);
        self.commands.keys().for_each(|id| self.processes.terminate(*id, "Stopped: its thread was closed."));
        self.hear_until(|thread| thread.commands.is_empty()).await;
        self.rest();
        std::mem::take(&mut self.mcp).servers.close().await;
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
                () = self.hear_before(None) => {}
                value = &mut work => return Ok(value),
            }
        }
    }

    /// Waits for `work`, which has a deadline of its own, even if the turn has to stop.
    pub(crate) async fn outlast<T>(&mut self, work: impl Future<Output = T>) -> T {
        let mut work = pin!(work);
        loop {
            let _ = self.check();
            tokio::select! {
                () = self.hear_before(None) => {}
                value = &mut work => return value,
            }
        }
    }

    /// For waits that must not be cut short, and that end by themselves once the turn has to stop.
    pub(crate) async fn hear_until(&mut self, is_done: impl Fn(&Self) -> bool) {
        while !is_done(self) {
            let _ = self.check();
            self.hear_before(None).await;
        }
    }

    /// Returns once one thing has been dealt with, or at `deadline` or the turn's own.
    pub(crate) async fn hear_before(&mut self, deadline: Option<Instant>) {
        let turns_own = self.turn.as_ref().filter(|turn| turn.stop.is_none()).and_then(|turn| turn.budget.deadline());
        match deadline.into_iter().chain(turns_own).min() {
            Some(deadline) => drop(timeout_at(deadline, self.hear()).await),
            None => self.hear().await,
        }
    }

    /// Fails if the turn has to stop.
    pub(crate) fn check(&mut self) -> Result<(), Stop> {
        if let Some(fault) = self.log.take_fault() {
            self.stop(Stop::failed(ErrorKind::Other, fault));
        }
        if let Some(Err(stop)) = self.turn.as_ref().map(|turn| turn.budget.check_time()) {
            self.stop(stop);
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
            (None, Stop::Failed(error)) => {
                self.log.warn(error.message);
                // A journal that cannot take the warning must not cause another.
                self.log.take_fault();
            }
            (None, Stop::Interrupted) => {}
        }
    }

    /// Deals with one thing that has happened. Cancelling it loses nothing.
    async fn hear(&mut self) {
        let has_inbox = self.inbox.is_some() && self.orders_in_waiting == 0;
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
            Job::HostJudged { process, request, ruling } => self.on_host_judged(process, request, &ruling),
            Job::ImagesRead(order, images) => self.on_images_read(*order, images),
            Job::Warning(message) => self.log.warn(message),
            Job::Done => {}
        }
    }

    fn on_lost_job(&mut self, error: &tokio::task::JoinError) {
        let message = format!("windlass has a bug: {error}");
        self.abandon_items(&message);
        self.stop(Stop::failed(ErrorKind::Other, message));
    }

    /// Ends each open item but those of commands that still run.
    pub(crate) fn abandon_items(&mut self, why: &str) {
        let commands = &self.commands;
        self.log.abandon_items(why, |id| commands.values().any(|it| *it.item_id == *id));
    }
}
