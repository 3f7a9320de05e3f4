//! From a request to start, resume or fork a thread, to a thread that takes orders.

use std::ops::ControlFlow::{Break, Continue};
use std::sync::Arc;
use std::time::SystemTime;

use config::Sources;
use protocol::{
    Notification, Source, ThreadForkParams, ThreadOpened, ThreadResumeParams, ThreadStartParams, ThreadStatus, Turn,
};
use store::{Journal, Listed, Shelf};
use text::Secrets;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tracing::Instrument;

use crate::journal::{Fork, Log, Memory, Origin, Record, Replay, Saved, outline};
use crate::thread::setup::Setup;
use crate::thread::{Job, Thread};
use crate::workspace::Workspace;
use crate::{Error, Handle, Listener, Order, Reply, blocking, new_id, now_ms};

pub enum Opening {
    Start(ThreadStartParams),
    Resume(ThreadResumeParams),
    /// With the parent.
    Fork(ThreadForkParams, Saved),
}

/// What all threads of one client share.
#[derive(Clone)]
pub struct Host {
    pub sources: Arc<Sources>,
    pub source: Source,
    pub listener: Arc<dyn Listener>,
}

/// What is there before the thread opens.
#[derive(Default)]
struct Past {
    /// Of its own journal, at first only the outline.
    memory: Memory,
    damaged_lines: usize,
    /// The thread's own, if it is resumed.
    journal: Option<Journal>,
    /// The parent's id and journal, if it is a fork.
    parent: Option<(String, Replay)>,
}

/// Returns the thread's id, its handle, and the work that is its life.
pub fn open(
    host: Host,
    opening: Opening,
    reply: Reply<ThreadOpened>,
) -> (String, Handle, impl Future<Output = ()> + Send) {
    let id = if let Opening::Resume(params) = &opening { params.thread_id.clone() } else { new_id() };
    let (handle, inbox) = unbounded_channel();
    let (span, thread_id) = (tracing::info_span!("thread", id), id.clone());
    let life = async move {
        match Thread::open(host, thread_id, opening, inbox).await {
            Ok((mut thread, turns, is_new)) => {
                thread.announce(turns, is_new, reply);
                std::mem::take(&mut thread.deferred).into_iter().for_each(|order| thread.obey(order));
                thread.live().await;
            }
            Err(error) => reply(Err(error)),
        }
    };
    (id, handle, Box::pin(life).instrument(span))
}

impl Thread {
    /// Also returns the turns that the client wants to see, and whether the thread is new.
    async fn open(
        host: Host,
        id: String,
        opening: Opening,
        mut inbox: UnboundedReceiver<Order>,
    ) -> Result<(Self, Vec<Turn>, bool), Error> {
        let shelf = Shelf::in_home(&host.sources.home);
        let (mut params, exclude_turns, mut past) = match opening {
            Opening::Start(params) => (params, Some(true), Past::default()),
            Opening::Resume(ThreadResumeParams { thread_id, exclude_turns, or_start, settings }) => {
                let shelf = shelf.clone();
                (settings, exclude_turns, blocking(move || Past::of_own(&shelf, &thread_id, or_start)).await?)
            }
            Opening::Fork(ThreadForkParams { thread_id, last_turn_id, exclude_turns, settings }, parent) => {
                let replay =
                    Replay { reader: parent.reader, fork: Some(Fork { id: id.clone(), last_turn: last_turn_id }) };
                (settings, exclude_turns, blocking(move || Past::of_parent(thread_id, replay)).await?)
            }
        };
        // Should the record of its settings be damaged, the thread still stays in its folder.
        if past.memory.settings.is_none() && past.memory.origin.created_at_ms != 0 {
            params.cwd.get_or_insert_with(|| past.memory.origin.cwd.clone());
        }
        let secrets = Secrets::default();
        let mut setup = Setup::new(Arc::clone(&host.sources), &params, past.memory.settings.as_ref(), &secrets)?;
        let (workspace, read) = tokio::join!(Workspace::open(setup.hello(&id), secrets.clone()), past.read_whole());
        let mut workspace = read.and(workspace.map_err(Error::from))?;
        if setup.settings.cwd.is_relative() {
            // Only the other machine could say where that is.
            let params = ThreadStartParams { cwd: Some(workspace.settle_cwd()), ..params.clone() };
            setup = Setup::new(Arc::clone(&host.sources), &params, past.memory.settings.as_ref(), &secrets)?;
        }
        // A thread that began outside a repository has been allowed to.
        let is_same_place = past.memory.settings.as_ref().is_some_and(|it| it.cwd == setup.settings.cwd);
        if params.require_git_repository && !is_same_place && workspace.welcome.survey.git_root.is_none() {
            return Err(Error::Refused(format!(
                "{} is not in a git repository, so changes there could not be reviewed or undone. Pass \
                 --skip-git-repo-check to go on",
                workspace.welcome.cwd.display()
            )));
        }

        let (mcp, early_orders) = match params.defer_mcp_servers {
            true => Default::default(),
            false => crate::tools::Mcp::open(&setup, &secrets, &mut inbox).await?,
        };
        let is_new = past.journal.is_none();
        let origin = Origin {
            created_at_ms: now_ms(),
            cwd: workspace.welcome.cwd.clone(),
            provider: setup.settings.provider.clone(),
            source: host.source,
            version: env!("CARGO_PKG_VERSION").into(),
            forked_from: past.parent.as_ref().map(|(id, _)| id.clone()),
        };
        let journal = past.journal_for(&id, origin, (params.ephemeral != Some(true)).then_some(shelf)).await?;
        let log = Log::new(id.into(), journal, past.memory, host.listener, secrets.clone());
        let mut thread = Self::new(log, setup, secrets, workspace, host.source, inbox);
        (thread.mcp, thread.deferred) = (mcp, early_orders);
        thread.log.quietly(Log::close_broken_turn);
        thread.record_settings();
        if past.damaged_lines > 0 {
            let lines = text::count(past.damaged_lines, "damaged line");
            thread.setup.config.warnings.push(format!("The journal was read without its {lines}."));
        }
        if let Some(fault) = thread.log.take_fault() {
            return Err(fault.into());
        }
        let saved = (exclude_turns != Some(true)).then(|| thread.saved());
        let turns = match saved {
            Some(saved) => blocking(move || Ok(saved.turns(false)?)).await?,
            None => Vec::new(),
        };
        Ok((thread, turns, is_new))
    }

    fn announce(&mut self, turns: Vec<Turn>, is_new: bool, reply: Reply<ThreadOpened>) {
        let mut opened = self.opened();
        let thread = opened.thread.clone();
        opened.thread.turns = turns;
        reply(Ok(opened));
        if is_new {
            self.log.tell(Notification::ThreadStarted { thread });
        }
        for warning in self.setup.config.warnings.iter().chain(&self.workspace.welcome.survey.warnings) {
            self.log.warn(warning.clone());
        }
    }

    /// Resuming a thread that is loaded.
    pub(crate) fn reopen(&mut self, params: &ThreadResumeParams, reply: Reply<ThreadOpened>) {
        let mut settings = params.settings.clone();
        settings.config = settings.config.or_else(|| Some(self.setup.overrides().clone()));
        match Setup::new(Arc::clone(&self.setup.sources), &settings, Some(&self.setup.settings), &self.secrets) {
            Ok(setup) => self.setup = setup,
            Err(error) => return reply(Err(error)),
        }
        self.record_settings();
        let (mut opened, saved, is_running) = (self.opened(), self.saved(), self.turn.is_some());
        if params.exclude_turns == Some(true) {
            return reply(Ok(opened));
        }
        self.jobs.spawn_blocking(move || {
            reply(saved.turns(is_running).map_err(Error::from).map(|turns| {
                opened.thread.turns = turns;
                opened
            }));
            Job::Done
        });
    }

    pub(crate) fn record_settings(&mut self) {
        if self.log.memory().settings.as_ref() != Some(&self.setup.settings) {
            self.log.record(Record::Settings(self.setup.settings.clone()));
        }
    }

    pub(crate) fn saved(&self) -> Saved {
        let (id, path) = (&*self.log.thread_id, self.log.journal.path());
        let listed = path.and_then(|_| Shelf::in_home(&self.setup.sources.home).find(id).ok());
        let listed = listed.unwrap_or_else(|| Listed { id: id.into(), name: None, updated: SystemTime::now() });
        Saved { listed, path: path.map(Into::into), reader: self.log.journal.reader() }
    }

    pub(crate) fn describe(&self) -> protocol::Thread {
        let memory = self.log.memory();
        let status =
            if self.turn.is_some() { ThreadStatus::Active { active_flags: Vec::new() } } else { ThreadStatus::Idle };
        protocol::Thread { status, ..self.saved().describe_as(memory.origin.clone(), memory.preview.clone()) }
    }

    fn opened(&self) -> ThreadOpened {
        let settings = self.setup.settings.clone();
        ThreadOpened {
            thread: self.describe(),
            sandbox: settings.permissions.summary(),
            model: settings.model,
            model_provider: settings.provider,
            cwd: self.workspace.cwd_for(&settings.cwd),
            approval_policy: settings.approval_policy,
            approvals_reviewer: settings.reviewer,
            reasoning_effort: settings.effort,
            instruction_sources: self.instruction_files().map(|(path, _)| path.into()).collect(),
            hide_reasoning: self.setup.config.hide_agent_reasoning,
            token_usage: self.log.memory().usage.clone(),
        }
    }
}

impl Past {
    fn of_own(shelf: &Shelf, id: &str, may_be_new: bool) -> Result<Self, Error> {
        let journal = match shelf.open(id) {
            Err(store::Error::Unknown(_)) if shelf.archive().find(id).is_ok() => {
                return Err(Error::Refused(format!("thread {id} is archived. Unarchive it, or fork it")));
            }
            Err(store::Error::Unknown(_)) if may_be_new && shelf.path_of(id).is_ok() => return Ok(Self::default()),
            journal => journal?,
        };
        let memory = outline(&journal.reader())?;
        Ok(Self { memory, damaged_lines: 0, journal: Some(journal), parent: None })
    }

    fn of_parent(id: String, replay: Replay) -> Result<Self, Error> {
        let (memory, damaged_lines) = replay.memory()?;
        Ok(Self { memory, damaged_lines, journal: None, parent: Some((id, replay)) })
    }

    async fn read_whole(&mut self) -> Result<(), Error> {
        if let Some(replay) = self.journal.as_ref().map(|it| Replay { reader: it.reader(), fork: None }) {
            (self.memory, self.damaged_lines) = blocking(move || replay.memory()).await?;
        }
        Ok(())
    }

    /// The journal to go on with. A new one is on `shelf`, or else in memory.
    async fn journal_for(&mut self, id: &str, origin: Origin, shelf: Option<Shelf>) -> Result<Journal, Error> {
        let mut journal = match (self.journal.take(), &shelf) {
            (Some(journal), _) => journal,
            // Half a fork must not pass for a whole one, even after a kill.
            (None, Some(shelf)) if self.parent.is_some() => shelf.drafts().create(id)?,
            (None, Some(shelf)) => shelf.create(id)?,
            (None, None) => Journal::in_memory()?,
        };
        if self.memory.origin.created_at_ms == 0 {
            journal.append(&Record::Thread(origin.clone()))?;
            self.memory.origin = origin;
        }
        let Some((_, replay)) = self.parent.take() else { return Ok(journal) };
        let id = id.to_owned();
        blocking(move || {
            let mut written = Ok(());
            let read = replay.each(|record| {
                written = journal.append(&record);
                if written.is_ok() { Continue(()) } else { Break(()) }
            });
            let copied = read.and(written.map_err(Error::from));
            let Some(shelf) = shelf else { return copied.map(|()| journal) };
            drop(journal);
            copied.inspect_err(|_| drop(shelf.drafts().remove(&id)))?;
            shelf.drafts().move_to(&shelf, &id)?;
            Ok(shelf.open(&id)?)
        })
        .await
    }
}
