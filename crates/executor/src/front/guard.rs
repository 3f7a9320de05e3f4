//! Where the kernel cannot keep a path read-only, this notices a change to it and puts the old content back.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, DirBuilder};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use protocol::Access;
use sandbox::{Rules, Tier};

use super::repository;
use super::startup::Workspace;
use crate::Grant;
use crate::wire::Report;
use crate::work::Work;
use crate::work::entry::Entry;

/// Past this much content, a change is still noticed but cannot be undone.
const MEMORY_LIMIT: u64 = 64 << 20;

#[derive(Clone, PartialEq)]
struct Seen {
    /// Inode and time of change, which no program can set.
    stamp: (u64, i64, i64),
    entry: Option<Rc<Entry>>,
}

type Snapshot = BTreeMap<PathBuf, Seen>;

#[derive(Default)]
pub(super) struct Guard {
    watched: RefCell<BTreeSet<PathBuf>>,
    known: RefCell<Snapshot>,
    /// While any command is alive, a change may be its doing.
    live: Cell<usize>,
    /// While one is, changes are approved.
    approved: Cell<usize>,
}

fn is_approved(grant: Grant) -> bool {
    matches!(grant, Grant::Git { .. } | Grant::Everything)
}

impl Guard {
    pub(super) fn live_commands(&self) -> usize {
        self.live.get()
    }

    pub(super) fn enter(&self, workspace: &Workspace, rules: &Rules, grant: Grant) {
        if self.live.replace(self.live.get() + 1) == 0 {
            self.watched.borrow_mut().clear();
        }
        self.approved.update(|count| count + usize::from(is_approved(grant)));
        let mut watched = self.watched.borrow_mut();
        let new: BTreeSet<_> =
            unenforced(workspace, rules, grant).into_iter().filter(|it| !watched.contains(it)).collect();
        let mut known = self.known.borrow_mut();
        let fresh = scan(&new, &known);
        known.retain(|path, _| watched.iter().any(|top| path.starts_with(top)));
        known.extend(fresh);
        watched.extend(new);
    }

    pub(super) fn leave(&self, grant: Grant) {
        self.live.update(|count| count - 1);
        self.approved.update(|count| count - usize::from(is_approved(grant)));
    }

    pub(super) fn accept_changes(&self) {
        self.known.replace_with(|known| scan(&self.watched.borrow(), known));
    }

    /// Undoes and reports what has changed, or if that was approved, only reports it.
    pub(super) async fn check(&self, workspace: &Workspace) -> Option<Report> {
        let before = self.known.borrow().clone();
        let now = scan(&self.watched.borrow(), &before);
        let differs = |path: &&PathBuf| match (before.get(*path), now.get(*path)) {
            (Some(Seen { entry: Some(old), .. }), Some(Seen { entry: Some(new), .. })) => old != new,
            (old, new) => old != new,
        };
        let changed: BTreeSet<_> = before.keys().chain(now.keys()).filter(differs).collect();
        let names: Vec<_> = changed.iter().take(10).map(|path| path.display().to_string()).collect();
        let names = names.join(", ");
        if changed.is_empty() || self.approved.get() > 0 {
            let report = (!changed.is_empty()).then(|| Report::Warning(format!("An approved command changed {names}")));
            self.known.replace(now.clone());
            return report;
        }
        let kept = workspace.policy.state.join(format!("tampered/{}-{:04x}", workspace.thread_id, fastrand::u16(..)));
        let is_kept = changed.iter().filter(|path| keep(&kept, path, now.get(**path))).count() > 0;
        let originals = changed.iter().filter_map(|path| match before.get(*path) {
            None => Some((path.into(), None)),
            Some(seen) => Some((path.into(), Some(Entry::clone(seen.entry.as_ref()?)))),
        });
        let originals: Vec<_> = originals.collect();
        let is_whole = originals.len() == changed.len();
        let granted: Vec<_> = self.watched.borrow().iter().cloned().collect();
        let restored = workspace.jobs.call(&Work::Restore(originals), workspace.policy.rules_for_patch(&granted)).await;
        self.accept_changes();
        let outcome = match restored {
            Ok(_) if is_whole => "That has been undone".to_owned(),
            Ok(_) => "Some of it is too large to be undone, so check it".to_owned(),
            Err(why) => format!("That could not be undone ({why}), so check it"),
        };
        let copy = if is_kept { format!(" The changed files are kept in {}", kept.display()) } else { String::new() };
        Some(Report::Tampered(format!("A command changed what is protected: {names}. {outcome}.{copy}")))
    }
}

/// The read-only paths that this tier cannot enforce, and what an open `.git` could be made to run.
fn unenforced(workspace: &Workspace, rules: &Rules, grant: Grant) -> Vec<PathBuf> {
    let policy = &workspace.policy;
    let is_unenforced = |path: &&Path| match policy.tier {
        Tier::Namespaces => path.symlink_metadata().is_err(),
        Tier::Landlock => true,
        Tier::Unconfined => false,
    };
    let protected = rules.with(Access::Read).filter(|path| rules.is_below_writable(path)).filter(is_unenforced);
    let protected = protected.filter(|path| !path.starts_with(&workspace.session.folder));
    // Of a git folder, commands may change what cannot run anything.
    let parts = |path: &Path| match path.join("HEAD").is_file() {
        true => repository::executable_parts(path),
        false => vec![path.to_owned()],
    };
    let opened = policy.git_root.iter().filter(|_| matches!(grant, Grant::Git { init: false }));
    let opened: Vec<_> = opened.flat_map(|root| repository::git_folders(&root.join(".git"))).collect();
    protected.chain(opened.iter().map(PathBuf::as_path)).flat_map(parts).collect()
}

/// Reads only what has changed since `earlier`.
fn scan(tops: &BTreeSet<PathBuf>, earlier: &Snapshot) -> Snapshot {
    let (mut snapshot, mut held) = (Snapshot::new(), 0);
    let mut pending: Vec<_> = tops.iter().cloned().collect();
    while let Some(path) = pending.pop() {
        let Ok(metadata) = path.symlink_metadata() else { continue };
        if metadata.is_dir() {
            pending.extend(path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()));
        } else {
            held += metadata.len();
        }
        let stamp = (metadata.ino(), metadata.ctime(), metadata.ctime_nsec());
        let read =
            || (held <= MEMORY_LIMIT || metadata.is_dir()).then(|| Entry::read(&path).ok()?.map(Rc::new)).flatten();
        let seen = earlier.get(&path).filter(|seen| seen.stamp == stamp).cloned();
        let seen = seen.unwrap_or_else(|| Seen { stamp, entry: read() });
        snapshot.insert(path, seen);
    }
    snapshot
}

/// Returns whether there was a file, and it has been copied.
fn keep(folder: &Path, path: &Path, seen: Option<&Seen>) -> bool {
    let Some(Entry::File { bytes, .. }) = seen.and_then(|seen| seen.entry.as_deref()) else { return false };
    let copy = folder.join(path.strip_prefix("/").unwrap_or(path));
    let made = DirBuilder::new().recursive(true).mode(0o700).create(copy.parent().unwrap_or(folder));
    made.and_then(|()| fs::write(copy, bytes)).is_ok()
}
