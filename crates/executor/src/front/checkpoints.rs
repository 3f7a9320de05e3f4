//! When checkpoints are taken, and under which rules. The work on files is in [`crate::checkpoint`].

use std::cell::{Cell, RefCell};
use std::fs::{self, DirBuilder, File};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, anyhow, bail, ensure};
use protocol::{Access, SandboxMode};
use rustix::fs::FlockOperation::LockExclusive;
use rustix::fs::flock;
use sandbox::Rules;
use tokio::sync::{OnceCell, oneshot, watch};
use tokio::time::{sleep, timeout};

use super::Front;
use super::policy::Policy;
use super::presence::Presence;
use super::session::remove_unused;
use crate::checkpoint::patches::PatchLog;
use crate::checkpoint::store::{self, Area, TurnFolder};
use crate::checkpoint::{Request, Revert, Selection, Task};
use crate::wire::Report;
use crate::work::entry::resolve;
use crate::work::{Outcome, Work};

const PATIENCE: Duration = Duration::from_secs(60);
/// At one time in one repository. Each holds two lists of all its files.
const MOST_CLOSINGS: usize = 3;
const OVERLAP: &str = "another thread worked in this folder during the turn";

#[derive(Default)]
pub(super) struct Checkpoints(RefCell<Option<Rc<Turn>>>);

/// The turns of one repository.
struct Shelf {
    area: Area,
    folder: PathBuf,
}

struct Turn {
    shelf: Shelf,
    folder: TurnFolder,
    presence: Presence,
    begun: SystemTime,
    /// Whether the opening snapshot could be taken.
    opened: OnceCell<bool>,
    has_acted: Cell<bool>,
    has_ended: watch::Sender<bool>,
}

impl Shelf {
    fn of(policy: &Policy) -> Result<Self> {
        let root = policy.git_root.clone().context("there are no checkpoints outside a git repository")?;
        let mut tops: Vec<_> = policy.roots.iter().filter(|it| it.starts_with(&root)).cloned().collect();
        if policy.permissions.mode == SandboxMode::DangerFullAccess
            || policy.roots.iter().any(|it| root.starts_with(it))
        {
            tops.push(root.clone());
        }
        tops.sort_unstable();
        tops.dedup_by(|inner, outer| inner.starts_with(outer));
        let rules = policy.rules_for_reading();
        let hidden = rules.with(Access::Deny).chain([&*policy.state]).filter(|path| path.starts_with(&root));
        let hidden: Vec<_> = hidden.map(Path::to_owned).collect();
        let all = policy.state.join(store::FOLDER);
        let (folder, area_folder) = (all.join(key(&root)), all.join(key((&root, &tops, &hidden))));
        Ok(Self { area: Area { root, tops, hidden, folder: area_folder }, folder })
    }

    fn turns(&self) -> PathBuf {
        self.folder.join("turns")
    }

    fn turn(&self, id: &str) -> Result<TurnFolder> {
        ensure!(id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-'), "{id} is not the id of a turn");
        Ok(TurnFolder(self.turns().join(id)))
    }

    fn announce(&self, name: &str) -> Result<Presence> {
        let running = self.folder.join("running");
        let attempt = make_folder(&running).and_then(|()| Presence::announce(&running, name, &self.area.tops));
        attempt.with_context(|| format!("cannot write in {}", self.folder.display()))
    }

    /// From now on, what other turns see changing may be our doing.
    fn become_active(&self, presence: &Presence) -> Result<()> {
        presence.become_active()?;
        for other in presence.others() {
            let turn = self.turn(&other).ok().filter(|turn| !turn.is_in_doubt() && presence.is_near(&other));
            turn.inspect(|turn| turn.cast_doubt(OVERLAP));
        }
        Ok(())
    }

    /// Nothing but the checkpoints can be written, and the folders in `also`.
    async fn run(&self, front: &Front, task: Task, also: &[PathBuf]) -> Result<String> {
        let mut rules = front.workspace.policy.rules_for_reading();
        [&self.folder, &self.area.folder].into_iter().chain(also).for_each(|it| rules.set(it, Access::Write));
        rules.set(resolve(&self.area.root.join(".git")), Access::Read);
        front.workspace.jobs.call(&Work::Checkpoint(task), rules).await.map_err(anyhow::Error::msg)
    }
}

impl Turn {
    fn begin(policy: &Policy, id: &str) -> Result<Self> {
        let shelf = Shelf::of(policy)?;
        let (folder, presence) = (shelf.turn(id)?, shelf.announce(id)?);
        let begun = SystemTime::now();
        make_folder(&folder.0)?;
        if presence.others().any(|other| presence.is_active(&other) && presence.is_near(&other)) {
            folder.cast_doubt(OVERLAP);
        }
        let (opened, has_acted, has_ended) = Default::default();
        Ok(Self { shelf, folder, presence, begun, opened, has_acted, has_ended })
    }

    /// Waits for the opening snapshot, or for the turn's end. It is begun after `delay`, unless it is under way.
    async fn await_opening(&self, front: &Front, delay: Duration) {
        let open = async || within_patience(self.open(front)).await.inspect_err(|error| warn(front, error)).is_ok();
        let opened = async {
            if !delay.is_zero() {
                sleep(delay).await;
            }
            self.opened.get_or_init(open).await
        };
        let mut has_ended = self.has_ended.subscribe();
        tokio::select! {
            biased;
            _ = has_ended.wait_for(|it| *it) => {}
            _ = opened => {}
        }
    }

    fn is_worth_keeping(&self) -> bool {
        self.has_acted.get() && self.opened.get() == Some(&true)
    }

    /// One snapshot is taken at a time, and serves every turn that began before it did.
    async fn open(&self, front: &Front) -> Result<()> {
        let area = &self.shelf.area;
        make_folder(&area.folder)?;
        let _lock = lock_one_of(vec![File::open(&area.folder)?]).await?;
        let is_fresh = |taken| (self.begun..=SystemTime::now()).contains(&taken);
        if !area.latest().metadata().and_then(|it| it.modified()).is_ok_and(is_fresh) {
            let is_alone = !self.presence.others().any(|other| self.presence.is_running(&other));
            self.shelf.run(front, Task::Open { area: area.clone(), is_alone }, &[]).await?;
        }
        let opening = self.folder.opening();
        fs::hard_link(area.latest(), &opening).or_else(|_| fs::copy(area.latest(), &opening).map(drop))?;
        area.folder.parent().into_iter().for_each(|all| remove_unused(all, store::KEPT_FOR));
        Ok(())
    }

    async fn close(&self, front: &Front) -> Result<String> {
        if !self.is_worth_keeping() {
            return Ok("null".into());
        }
        let task = Task::Close { area: self.shelf.area.clone(), turn: self.folder.clone() };
        let changed = within_patience(async {
            let places =
                (0..MOST_CLOSINGS).map(|number| File::create(self.shelf.folder.join(format!("lock-{number}"))));
            let _lock = lock_one_of(places.collect::<Result<_, _>>()?).await?;
            self.shelf.run(front, task, &[]).await
        });
        let changed = changed.await;
        // Of turns that run together, about one does this for all.
        if fastrand::usize(..=self.presence.others().count()) == 0 {
            let is_running =
                |folder: &Path| folder.file_name().is_some_and(|it| self.presence.is_running(&it.to_string_lossy()));
            store::prune(&self.shelf.turns(), is_running);
        }
        changed
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        if !self.is_worth_keeping() {
            let _ = fs::remove_dir_all(&self.folder.0);
        }
    }
}

impl Checkpoints {
    /// Returns the work on the opening snapshot, which nobody need wait for.
    pub(super) fn begin(front: Rc<Front>, id: &str) -> impl Future<Output = ()> + use<> {
        let turn = Turn::begin(&front.workspace.policy, id).inspect_err(|error| warn(&front, error)).ok().map(Rc::new);
        front.checkpoints.0.replace(turn.clone());
        async move {
            if let Some(turn) = turn {
                turn.await_opening(&front, super::HEAD_START).await;
            }
        }
    }
}

impl Front {
    /// Whatever may change a file waits for this.
    pub(super) async fn checkpoint_opened(&self) {
        let Some(turn) = self.checkpoints.0.borrow().clone() else { return };
        if !turn.has_acted.replace(true) {
            turn.shelf.become_active(&turn.presence).unwrap_or_else(|error| warn(self, &error));
        }
        turn.await_opening(self, Duration::ZERO).await;
    }

    /// Lets a patch under these `rules` note what it changes.
    pub(super) fn patch_log(&self, rules: &mut Rules) -> Option<PatchLog> {
        let turn = self.checkpoints.0.borrow().clone().filter(|turn| turn.is_worth_keeping())?;
        let file = turn.folder.patches();
        File::options().create(true).append(true).open(&file).ok()?;
        rules.set(&file, Access::Write);
        Some(PatchLog { file, folders: self.covered_folders(&turn.shelf) })
    }

    pub(super) async fn answer_checkpoint(&self, request: Request) -> Outcome {
        let outcome = match request {
            Request::AwaitOpening => {
                self.checkpoint_opened().await;
                Ok("null".into())
            }
            Request::Close => self.close_checkpoint().await,
            Request::Revert(revert) => self.revert(revert).await,
            Request::Diff(turns) => self.diff(&turns).await,
            Request::Fingerprint { paths, salt } => {
                let (policy, jobs) = (&self.workspace.policy, &self.workspace.jobs);
                let paths = paths.iter().map(|path| policy.roots[0].join(path)).collect();
                return jobs.call(&Work::Fingerprint { paths, salt }, policy.rules_for_reading()).await;
            }
        };
        outcome.map_err(|error| format!("{error:#}"))
    }

    async fn close_checkpoint(&self) -> Result<String> {
        let Some(turn) = self.checkpoints.0.take() else { return Ok("null".into()) };
        turn.has_ended.send_replace(true);
        turn.close(self).await
    }

    async fn revert(&self, mut revert: Revert) -> Result<String> {
        if let Selection::Paths(paths) = &mut revert.selection {
            paths.iter_mut().for_each(|path| *path = self.workspace.policy.roots[0].join(&path));
        }
        let shelf = Shelf::of(&self.workspace.policy)?;
        let presence = shelf.announce(&format!("undo-{:x}", fastrand::u64(..)))?;
        if !revert.is_dry_run {
            presence.become_active()?;
        }
        if presence.others().any(|other| presence.is_near(&other)) {
            bail!("a turn is running in {}, so nothing was changed. Try again when it ends", shelf.area.root.display());
        }
        let writable = if revert.is_dry_run { Vec::new() } else { self.covered_folders(&shelf) };
        let task = Task::Revert { area: shelf.area.clone(), turn: shelf.turn(&revert.turn)?, revert };
        shelf.run(self, task, &writable).await
    }

    async fn diff(&self, turns: &[String]) -> Result<String> {
        let shelf = Shelf::of(&self.workspace.policy)?;
        let turns = turns.iter().map(|id| shelf.turn(id)).collect::<Result<_>>()?;
        let task = Task::Diff { area: shelf.area.clone(), turns, scratch: self.workspace.session.runtime() };
        within_patience(shelf.run(self, task, &[])).await
    }

    fn covered_folders(&self, shelf: &Shelf) -> Vec<PathBuf> {
        self.workspace.policy.roots.iter().chain([&shelf.area.root]).cloned().collect()
    }
}

async fn lock_one_of(mut files: Vec<File>) -> std::io::Result<File> {
    for at in 0..files.len() {
        match files[at].try_lock() {
            Ok(()) => return Ok(files.swap_remove(at)),
            Err(fs::TryLockError::WouldBlock) => {}
            Err(fs::TryLockError::Error(error)) => return Err(error),
        }
    }
    // Hundreds of executors that polled would leave the holder no CPU. If nobody waits any more, the lock is dropped.
    let (file, (sender, locked)) = (files.swap_remove(fastrand::usize(..files.len())), oneshot::channel());
    std::thread::Builder::new()
        .spawn(move || sender.send(rustix::io::retry_on_intr(|| flock(&file, LockExclusive)).map(|()| file)))?;
    Ok(locked.await.map_err(std::io::Error::other)??)
}

async fn within_patience<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    timeout(PATIENCE, work).await.map_err(|_| anyhow!("it took more than {PATIENCE:?}"))?
}

fn warn(front: &Front, error: &anyhow::Error) {
    front.report(Report::Warning(format!("This turn has no checkpoint, so it cannot be undone: {error:#}")));
}

fn make_folder(path: &Path) -> std::io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

fn key(value: impl Hash) -> String {
    format!("{:016x}", BuildHasherDefault::<DefaultHasher>::new().hash_one(value))
}
