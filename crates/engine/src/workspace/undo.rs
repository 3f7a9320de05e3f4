//! Undo and diff. The executor sees to the files, and the journal says which turns are in effect.

use std::collections::HashSet;
use std::path::PathBuf;

use config::{Choices, Sources};
use executor::{Executor, Link, Revert, Reverted, Selection};
use protocol::{Notification, ThreadDiffResponse, ThreadUndoParams, ThreadUndoResponse};
use serde::{Deserialize, Serialize};
use store::Shelf;
use text::Secrets;
use tokio::sync::mpsc::unbounded_channel;

use crate::journal::{Log, Memory, Record, Replay, Saved};
use crate::thread::Thread;
use crate::{Error, Host, blocking};

const MOST_NAMED: usize = 50;

/// What a thread remembers for undo's sake.
#[derive(Default)]
pub(crate) struct Ledger {
    /// The turns that may have changed files.
    pub acted: HashSet<String>,
    /// Unless a turn has begun since.
    pub latest: Option<Undo>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Undo {
    turn: String,
    /// It concerns the turn's place in the history too.
    is_whole: bool,
    has_files: bool,
    /// It undid an undo.
    restored: bool,
}

impl Thread {
    pub(crate) async fn undo(&mut self, params: ThreadUndoParams) -> Result<ThreadUndoResponse, Error> {
        let executor = self.executor_for_chore().await?;
        let response = undo(&mut self.log, &executor, &params).await?;
        if !params.dry_run {
            self.reload().await?;
            self.log.tell(Notification::ThreadReverted { thread_id: params.thread_id });
        }
        Ok(response)
    }
}

/// For a thread that is not loaded. Unlike loading it, this needs no provider.
pub async fn undo_saved(host: Host, params: ThreadUndoParams) -> Result<ThreadUndoResponse, Error> {
    let (shelf, id) = (Shelf::in_home(&host.sources.home), params.thread_id.clone());
    let (journal, memory) = blocking(move || {
        let journal = shelf.open(&id).map_err(|error| match error {
            store::Error::Busy(_) => Error::Refused(format!(
                "a turn is running in thread {id}, or another program has it open, so nothing was changed"
            )),
            error => error.into(),
        })?;
        let memory = Replay { reader: journal.reader(), fork: None }.memory()?.0;
        Ok((journal, memory))
    })
    .await?;
    let executor = reach_workspace(&host.sources, &params.thread_id, &memory).await?;
    let mut log = Log::new(params.thread_id.as_str().into(), journal, memory, host.listener, Secrets::default());
    let response = undo(&mut log, &executor, &params).await;
    executor.close().await;
    let sync = log.journal.sync();
    log.take_fault().map_or(Ok(()), Err)?;
    blocking(move || Ok(sync()?)).await.and(response)
}

pub async fn diff_saved(sources: &Sources, saved: Saved) -> Result<ThreadDiffResponse, Error> {
    let replay = Replay { reader: saved.reader, fork: None };
    let memory = blocking(move || replay.memory()).await?.0;
    let turns: Vec<_> = memory.turns.iter().filter(|turn| memory.ledger.acted.contains(*turn)).cloned().collect();
    if turns.is_empty() {
        return Ok(ThreadDiffResponse::default());
    }
    let executor = reach_workspace(sources, &saved.listed.id, &memory).await?;
    let diff = executor.diff(turns).await;
    executor.close().await;
    Ok(diff?)
}

/// An executor under the thread's latest settings.
async fn reach_workspace(sources: &Sources, thread_id: &str, memory: &Memory) -> Result<Executor, Error> {
    let settings = memory.settings.as_ref().ok_or_else(no_turn)?;
    let (config, secrets) = (config::load(sources, &settings.cwd, &Choices::default())?, Secrets::default());
    config.secrets().iter().for_each(|value| secrets.add(value));
    let mut hello = settings.hello(thread_id, &config);
    if config.is_overridden("executor") {
        hello.link = config.executor.or(hello.link);
    }
    Ok(Link::open(&hello)?.ready(secrets, unbounded_channel().0).await?.0)
}

async fn undo(log: &mut Log, executor: &Executor, params: &ThreadUndoParams) -> Result<ThreadUndoResponse, Error> {
    let (mut undo, selection) = decide(log.memory(), params)?;
    let revert = Revert { turn: undo.turn.clone(), selection, is_dry_run: params.dry_run };
    let reverted = if undo.has_files { executor.revert(revert).await? } else { Reverted::default() };
    if !undo.is_whole && !reverted.has_selected && reverted.gaps.paths.is_empty() {
        return Err(Error::Refused("the newest turn in effect changed no files".into()));
    }
    undo.has_files = reverted.has_selected;
    if !params.dry_run && (undo.is_whole || undo.has_files) {
        log.quietly(Log::close_broken_turn);
        records(&undo, &reverted).into_iter().for_each(|record| _ = log.record(record));
    }
    Ok(ThreadUndoResponse { turn_id: undo.turn, restored: undo.restored, files: reverted.files, gaps: reverted.gaps })
}

fn decide(memory: &Memory, params: &ThreadUndoParams) -> Result<(Undo, Selection), Error> {
    if let Some(latest) = memory.ledger.latest.as_ref().filter(|_| !params.earlier && params.paths.is_empty()) {
        let restore = !latest.restored;
        return Ok((Undo { restored: restore, ..latest.clone() }, Selection::Latest { restore }));
    }
    let turn = memory.turns.last().ok_or_else(no_turn)?.clone();
    let has_files = memory.ledger.acted.contains(&turn);
    let undo = Undo { turn, is_whole: params.paths.is_empty(), has_files, restored: false };
    Ok((undo, Selection::Paths(params.paths.clone())))
}

fn records(undo: &Undo, reverted: &Reverted) -> Vec<Record> {
    let turns = vec![undo.turn.clone()];
    let note = |what: &str, paths: Vec<&PathBuf>| {
        let names = text::list_some(paths.iter().map(|path| path.display()), MOST_NAMED);
        (!paths.is_empty()).then(|| Record::Note(format!("The user has {what}: {names}")))
    };
    let (files, left) = (reverted.files.iter().map(|file| &file.path).collect(), reverted.gaps.paths.iter().collect());
    let records = match (undo.is_whole, undo.restored) {
        (true, true) => [Some(Record::Restored { turns }), None],
        (true, false) => {
            [Some(Record::Dropped { turns }), note("undone a turn of yours, but these files stay changed", left)]
        }
        (false, true) => [note("restored your changes to these files", files), None],
        (false, false) => [note("reverted your changes to these files", files), None],
    };
    records.into_iter().flatten().chain([Record::Undid(undo.clone())]).collect()
}

fn no_turn() -> Error {
    Error::Refused("the thread has no turn in effect, so there is nothing to undo".into())
}
