//! `batch`: many runs of `exec` in one process, each in a checkout of its own, each with one result.

mod folder;
mod git;
mod progress;
mod report;
mod tasks;

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use client::Client;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use protocol::{ErrorKind, ThreadStartParams, TurnStartParams};
use tokio::time::Instant;

use self::folder::{Claim, Folder};
use self::git::{Mirrors, Revision};
use self::progress::Progress;
use self::report::{Finished, Report};
pub use self::tasks::Shard;
use self::tasks::Spec;
use crate::console::Console;
use crate::session::Session;
use crate::signals::{Demand, Signals, until};
use crate::tally::Tally;
use crate::{Error, Operation, Task, view};

pub struct Batch {
    pub tasks: PathBuf,
    pub output: PathBuf,
    pub jobs: usize,
    pub shard: Shard,
    pub retry_failed: bool,
    pub keep_checkouts: bool,
    /// These three are for each task, unless it says otherwise.
    pub thread: ThreadStartParams,
    pub turn: TurnStartParams,
    pub timeout: Option<std::time::Duration>,
}

enum Attempt {
    Finished(Box<Finished>),
    /// Another process has the task.
    Taken,
    /// Any task would fare the same, so no more are started.
    Halted(Error),
}

/// `connect` gives a client of a new server.
pub async fn batch(batch: Batch, connect: impl Fn() -> Client) -> Result<ExitCode, Error> {
    let specs = tasks::read(&batch.tasks, batch.shard)?;
    let folder = Folder::create(&batch.output)?;
    let mut report = Report::new(specs.len());
    let mut signals = Signals::catch(None).map_err(Error::Start)?;
    let pending = tokio::select! {
        pending = batch.prepare(&specs, &folder, &mut report) => pending?,
        // Dropping the work kills the git that it waits for.
        _ = signals.next() => return Ok(signals.cause().exit_code().into()),
    };

    let mut console = Console::open(io::stdout(), io::stderr()).map_err(Error::Start)?;
    let mut progress = Progress::new(specs.len());
    let (mut pending, mut running, mut halt) = (pending.iter(), FuturesUnordered::new(), None);
    loop {
        let room = if halt.is_none() && signals.error().is_none() { batch.jobs - running.len() } else { 0 };
        running.extend(
            pending.by_ref().take(room).map(|(spec, revision)| batch.attempt(spec, revision, &folder, &connect)),
        );
        if running.is_empty() {
            break;
        }
        tokio::select! {
            biased;
            // Each running task hears the signal too, and ends in order.
            demand = signals.next() => if demand == Demand::Leave { break },
            _ = console.progress(), if !console.is_idle() => {}
            Some(attempt) = running.next() => match attempt {
                Attempt::Finished(finished) => {
                    console.err(progress.finished(&finished, report.count() + 1));
                    report.add(*finished);
                }
                Attempt::Taken => {}
                Attempt::Halted(error) => halt = halt.or(Some(error)),
            },
            () = until(progress.next_frame()), if console.is_idle() => console.err(progress.draw(&report, running.len())),
        }
    }
    drop(running);
    console.err(progress.erase().into());
    console.out(report.table());
    let halt = signals.error().or(halt);
    console.err(report.advice(halt.as_ref(), &batch.output));
    let is_printed = matches!(signals.bound(console.flush()).await, Some(Ok(())));
    Ok(halt.map_or(u8::from(!(report.is_success() && is_printed)), |error| error.exit_code()).into())
}

impl Batch {
    /// Reports what earlier runs have finished, and finds the revision of each other task.
    async fn prepare<'a>(
        &self,
        specs: &'a [Spec],
        folder: &Folder,
        report: &mut Report,
    ) -> Result<Vec<(&'a Spec, Revision)>, Error> {
        let mut mirrors = Mirrors::new(folder.mirrors(), self.tasks.parent().unwrap_or(Path::new(".")));
        let (mut pending, mut problems) = (Vec::new(), Vec::new());
        for spec in specs {
            let outcome = match folder.result(spec, self.retry_failed) {
                Ok(Some(finished)) => {
                    report.add(finished);
                    continue;
                }
                Ok(None) => {
                    mirrors.resolve(&spec.repo, &spec.revision).await.map(|revision| pending.push((spec, revision)))
                }
                Err(problem) => Err(problem),
            };
            problems.extend(outcome.err().map(|problem| (spec.line, problem)));
        }
        tasks::refuse(&self.tasks, problems).map(|()| pending)
    }

    async fn attempt(
        &self,
        spec: &Spec,
        revision: &Revision,
        folder: &Folder,
        connect: impl Fn() -> Client,
    ) -> Attempt {
        let attempt = async {
            let Some(claim) = folder.claim(spec).await? else { return Ok(Attempt::Taken) };
            // Another process may have finished it since we looked.
            if let Some(finished) = folder.result(spec, self.retry_failed).map_err(Error::Other)? {
                return Ok(Attempt::Finished(finished.into()));
            }
            let outcome = self.work(spec, revision, &claim, connect()).await;
            if !self.keep_checkouts {
                claim.remove_checkouts().await;
            }
            outcome.map(|finished| Attempt::Finished(finished.into()))
        };
        attempt.await.unwrap_or_else(Attempt::Halted)
    }

    async fn work(&self, spec: &Spec, revision: &Revision, claim: &Claim, client: Client) -> Result<Finished, Error> {
        let began = Instant::now();
        let deadline = spec.limits.timeout.or(self.timeout).and_then(|time| began.into_std().checked_add(time));
        let (log, null) = (claim.open_log()?, File::create("/dev/null").map_err(Error::Start)?);
        // From here on a signal is not missed.
        let session = Session::new(client, Console::open(null, log).map_err(Error::Start)?, view::for_log(), deadline)?;
        let checkout = revision.check_out(claim.new_checkout()).await.map_err(Error::Other)?;

        let mut thread = ThreadStartParams { cwd: Some(checkout.clone()), ..self.thread.clone() };
        thread.protected_paths.extend_from_slice(&spec.protect);
        let operation = Some(Operation::Turn(Box::new(spec.turn(&self.turn))));
        let (thread_id, mut tally) =
            session.run(Task { thread, operation, deadline, wants_diff: true, ..Task::default() }, None).await;
        if is_no_verdict(thread_id.is_some(), &tally) {
            return Err(tally.failure.unwrap_or(Error::Interrupted));
        }
        // The checkout is about to go.
        tally.changed_files.iter_mut().for_each(|path| *path = path.strip_prefix(&checkout).unwrap_or(path).into());
        claim
            .finish(Finished::new(spec, revision, thread_id.as_deref(), &tally, began.elapsed()), tally.diff.diff)
            .await
    }
}

/// Whether a run ended for a reason that is not the task's.
fn is_no_verdict(has_thread: bool, tally: &Tally) -> bool {
    match &tally.failure {
        None | Some(Error::Timeout) => false,
        Some(Error::Signal { .. }) => true,
        Some(_) => {
            !has_thread || matches!(tally.error_kind, Some(ErrorKind::Unauthorized | ErrorKind::UsageLimitExceeded))
        }
    }
}
