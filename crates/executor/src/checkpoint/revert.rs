//! Takes a turn's changes back, or makes them again. Whatever stands in the way is found before anything is written.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use protocol::{FileAction, Gaps, UndoneFile};

use super::changes::{Account, Changes, is_folder};
use super::closing::present;
use super::git::Git;
use super::store::{self, Area, TurnFolder};
use super::{Revert, Reverted, Selection, shown};
use crate::work::entry::{Entry, RawPath, resolve_parent, set_mode};
use crate::work::transaction::{self, Change};

const MOST_NAMED: usize = 20;

pub(super) fn revert(area: &Area, turn: &TurnFolder, revert: &Revert) -> Result<Reverted> {
    let mut account = Account::read(area, turn)?;
    let (selected, gaps) = select(&account, &revert.selection)?;
    if !selected.is_empty() && Git::of(&area.root).head_and_index()?.0 != account.head {
        let commit = Some(&*account.head).filter(|head| !head.is_empty()).unwrap_or("no commit");
        bail!("HEAD has moved since the turn began on {commit}, so nothing was changed. Use git to go back");
    }
    let restores = matches!(revert.selection, Selection::Latest { restore: true });
    let wanted = account.changes.into_iter().filter(|(path, _)| selected.contains(path.as_os_str()));
    let turn_round = |Change { before, after }| Change { before: after, after: before };
    let steps = plan(wanted.map(|(path, change)| (path, if restores { change } else { turn_round(change) })))?;
    let files = steps.iter().filter(|(_, step)| step.concerns_file());
    let files = files.map(|(path, step)| UndoneFile { path: shown(path), action: action(step) }).collect();
    let has_selected = !selected.is_empty();
    if has_selected && !revert.is_dry_run {
        carry_out(steps).context("not every file could be put back. Mend this, and undo again")?;
        account.undone.paths.retain(|path| !selected.contains(path));
        account.undone.paths.extend(selected.iter().filter(|_| !restores).cloned());
        account.undone.latest = selected;
        store::replace(&turn.undone(), |file| store::append(file, &account.undone))?;
    }
    Ok(Reverted { has_selected, files, gaps })
}

fn select(account: &Account, selection: &Selection) -> Result<(BTreeSet<RawPath>, Gaps)> {
    let Selection::Paths(tops) = selection else { return Ok((account.undone.latest.clone(), Gaps::default())) };
    let tops: Vec<_> = tops.iter().map(|top| resolve_parent(top)).collect();
    let is_wanted = |path: &Path| tops.is_empty() || tops.iter().any(|top| path.starts_with(top));
    let gaps = account.gaps(is_wanted);
    let in_effect = || account.changes.iter().filter(|(path, _)| account.is_in_effect(path));
    for top in &tops {
        let is_changed = in_effect().map(|(path, _)| path).chain(&gaps.paths).any(|path| path.starts_with(top));
        ensure!(is_changed, "the turn made no change to {} that is still in effect", top.display());
    }
    let encloses = |path: &Path, change: &Change| !change.concerns_file() && tops.iter().any(|it| it.starts_with(path));
    let selected = in_effect().filter(|(path, change)| is_wanted(path) || encloses(path, change));
    Ok((selected.map(|(path, _)| path.into()).collect(), gaps))
}

/// Leaves out what is already as it should be, so that an undo that failed half-way can be run again.
fn plan(wanted: impl Iterator<Item = (PathBuf, Change)>) -> Result<Changes> {
    let (mut steps, mut conflicts) = (Changes::new(), Vec::new());
    for (path, step) in wanted {
        match present(&path) {
            Ok(now) if now == step.after => {}
            Ok(now) if now == step.before => drop(steps.insert(path, step)),
            // The user has made, removed or changed a mere folder, which can stay so.
            Ok(now) if !step.concerns_file() && now.as_ref().is_none_or(is_folder) => {}
            _ => conflicts.push(path),
        }
    }
    let is_in_the_way = |above: &&Path| match steps.get(*above) {
        Some(step) => step.after.as_ref().is_some_and(|entry| !is_folder(entry)),
        None => above.symlink_metadata().is_ok_and(|metadata| !metadata.is_dir()),
    };
    for (path, step) in steps.iter().filter(|(_, step)| step.after.is_some()) {
        conflicts.extend(path.ancestors().skip(1).find(is_in_the_way).map(Path::to_owned));
        if step.concerns_file() && step.before.as_ref().is_some_and(is_folder) {
            conflicts.extend(strangers(path, &steps));
        }
    }
    let conflicts: BTreeSet<_> = conflicts.iter().map(|path| path.to_string_lossy()).collect();
    ensure!(
        conflicts.is_empty(),
        "nothing was changed, because these have been edited since: {}. To revert other files, name them",
        text::list_some(conflicts.iter(), MOST_NAMED)
    );
    Ok(steps)
}

/// What would keep a folder from making way for a file.
fn strangers(folder: &Path, steps: &Changes) -> Vec<PathBuf> {
    let inside = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let look = |path: PathBuf| match steps.get(&path) {
        Some(step) if step.before.as_ref().is_some_and(is_folder) => strangers(&path, steps),
        Some(_) => Vec::new(),
        None => vec![path],
    };
    inside.flat_map(look).collect()
}

fn action(step: &Change) -> FileAction {
    match [&step.before, &step.after].map(|side| side.as_ref().is_none_or(is_folder)) {
        [true, _] => FileAction::Created,
        [_, true] => FileAction::Removed,
        _ => FileAction::Changed,
    }
}

fn carry_out(steps: Changes) -> Result<()> {
    let (mut removals, mut writes) = (Changes::new(), Changes::new());
    let (mut old_folders, mut new_folders) = (Vec::new(), Vec::new());
    for (path, Change { before, after }) in steps {
        let was_folder = before.as_ref().is_some_and(is_folder);
        // The turn may have made it read-only.
        if let Some(metadata) = path.symlink_metadata().ok().filter(|it| !it.is_symlink() && it.mode() & 0o200 == 0) {
            let _ = set_mode(&path, metadata.mode() | if was_folder { 0o700 } else { 0o200 });
        }
        let before = before.filter(|_| !was_folder);
        let after = match after {
            Some(Entry::Folder { mode }) => {
                new_folders.push((path.clone(), mode));
                None
            }
            after => {
                old_folders.extend(was_folder.then(|| path.clone()));
                after
            }
        };
        match (&before, &after) {
            (_, Some(_)) => writes.insert(path, Change { before, after }),
            (Some(_), None) => removals.insert(path, Change { before, after }),
            (None, None) => None,
        };
    }
    transaction::commit(&removals)?;
    // One that holds ignored files, or the user's, stays.
    old_folders.iter().rev().for_each(|folder| drop(fs::remove_dir(folder)));
    let cannot_make = |folder: &Path| format!("cannot make {}", folder.display());
    new_folders.iter().try_for_each(|(folder, _)| fs::create_dir_all(folder).with_context(|| cannot_make(folder)))?;
    transaction::commit(&writes)?;
    new_folders.iter().rev().try_for_each(|(folder, mode)| set_mode(folder, *mode).with_context(|| cannot_make(folder)))
}
