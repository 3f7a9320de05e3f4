//! Compares an area with the snapshot from before a turn.

use std::collections::HashSet;
use std::fs;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::git::{Blobs, Git};
use super::snapshot::{Content, Item, Snapshot, Stamp};
use super::store::{self, Area, CONTENT_LIMIT, TurnFolder};
use super::walk::{self, Names, Walk};
use super::{patches, shown};
use crate::work::entry::{Entry, RawPath, resolve_parent};
use crate::work::transaction::Change;

/// A turn's record is a series of these.
#[derive(Serialize, Deserialize)]
pub(super) enum Finding {
    /// The commit on which the turn began.
    Head(String),
    /// Without the change, if one of its two versions could not be kept.
    Changed(RawPath, Option<Change>),
}

/// Returns the changed files, unless some of them may be someone else's doing.
pub(super) fn record(area: &Area, turn: &TurnFolder) -> Result<Option<Vec<PathBuf>>> {
    let mut files = Vec::new();
    store::replace(&turn.record(), |record| {
        compare(area, turn, |finding| {
            if let Finding::Changed(path, change) = &finding
                && change.as_ref().is_none_or(Change::concerns_file)
            {
                files.push(shown(path));
            }
            store::append(record, &finding)
        })
    })?;
    fs::remove_file(turn.opening())?;
    files.sort_unstable();
    Ok(turn.doubt().is_none().then_some(files))
}

pub(super) fn compare(area: &Area, turn: &TurnFolder, mut found: impl FnMut(Finding) -> Result<()>) -> Result<()> {
    let opening: Snapshot = store::values(&turn.opening()).pop().context(
        "the turn has no checkpoint. It could not be taken, or it has been removed to make room for newer ones",
    )?;
    found(Finding::Head(opening.head.clone()))?;
    let (git, walk) = (Git::of(&area.root), Walk::begin(area, &opening, opening.unseen.clone()));
    let ignored = if walk.has_strangers() { walk::ignored(&git)? } else { Names::new() };
    let (now, mut blobs, mut total) = (walk.finish(ignored), Blobs::new(git), 0);
    let mut note = |path: PathBuf, before: Option<Option<Entry>>| {
        let change = before.zip(present(&path).ok()).map(|(before, after)| Change { before, after });
        if change.as_ref().is_some_and(|change| change.before == change.after) {
            return Ok(());
        }
        let size = change.as_ref().map_or(0, Change::size);
        let change = change.filter(|_| total + size <= CONTENT_LIMIT).inspect(|_| total += size);
        found(Finding::Changed(path.into(), change))
    };
    let (mut patched, _) = patches::read(turn);
    let mut vacated = HashSet::new();

    for old in &opening.items {
        // One that the walk did not meet may just have become ignored.
        let look = || Some(Stamp::of(&Some(area.path(&old.name)).filter(|it| is_real(it))?.symlink_metadata().ok()?));
        let stamp = now.find(&old.name).map(|new| new.stamp).or_else(look);
        let is_same = stamp.is_some_and(|stamp| match old.content {
            Content::Folder | Content::Repository => stamp.mode == old.stamp.mode,
            Content::Unknown => stamp == old.stamp,
            _ => opening.still_holds(old, &stamp),
        });
        if !is_same {
            vacated.insert(old.stamp.inode);
            let path = area.path(&old.name);
            let first = patched.remove(&path);
            note(path, recall(area, old, &mut blobs).map(Some).or(first))?;
        }
    }
    for new in now.items.iter().filter(|new| opening.find(&new.name).is_none() && !opening.has_overlooked(&new.name)) {
        let path = area.path(&new.name);
        patched.remove(&path);
        // A file that has been moved here from where no snapshot looks must not be removed as if it were new.
        let is_stray = new.stamp.is_file() && is_older(&path, &opening, &vacated);
        note(path, (!is_stray && new.content != Content::Repository).then_some(None))?;
    }
    let is_listed = |path: &Path| area.name(path).is_some_and(|name| opening.find(name).is_some());
    patched.into_iter().filter(|(path, _)| !is_listed(path)).try_for_each(|(path, before)| note(path, Some(before)))
}

/// What is at `path`, which is nothing if a link stands in the place of one of its folders.
pub(super) fn present(path: &Path) -> io::Result<Option<Entry>> {
    if is_real(path) { Entry::read(path) } else { Ok(None) }
}

fn is_real(path: &Path) -> bool {
    resolve_parent(path) == path
}

fn recall(area: &Area, item: &Item, blobs: &mut Blobs) -> Option<Entry> {
    let mode = item.stamp.mode & 0o7777;
    let bytes = match &item.content {
        Content::Unknown | Content::Repository => return None,
        Content::Folder => return Some(Entry::Folder { mode }),
        Content::Link(target) => return Some(Entry::Link(target.clone())),
        Content::Blob(id) => blobs.read(id)?,
        Content::Copy(number) => fs::read(area.copy(*number)).ok()?,
    };
    (bytes.len() as u64 == item.stamp.size).then_some(Entry::File { bytes, mode: Some(mode) })
}

/// Whether the file existed before the turn, and at none of the places whose content is known.
fn is_older(path: &Path, opening: &Snapshot, vacated: &HashSet<u64>) -> bool {
    let Ok(metadata) = path.symlink_metadata() else { return false };
    let born = metadata.created().ok().and_then(|at| at.duration_since(UNIX_EPOCH).ok()?.as_nanos().try_into().ok());
    born.is_some_and(|born| born > 0 && opening.is_after(born)) && !vacated.contains(&metadata.ino())
}
