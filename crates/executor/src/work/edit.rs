//! Works out in memory what a patch does to each file, and commits that only if all of it is possible.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use patch::{Chunk, Operation};
use protocol::{Access, ChangeKind, PathChange};
use sandbox::Rules;
use text::Excerpt;

use super::entry::{Entry, resolve, resolve_parent};
use super::transaction::{self, Change};
use crate::checkpoint::patches::PatchLog;
use crate::{Patch, Patched};

const DIFF_LIMIT: usize = 1 << 20;
/// A line takes about a hundred bytes of memory, however short it is.
const MOST_LINES: usize = 2_000_000;
/// Of all files that one patch touches, since each is held in memory as it was and as it will be.
const MOST_BYTES: u64 = 128 << 20;
const DIFF_TIMEOUT: Duration = Duration::from_millis(500);

struct Plan<'a> {
    patch: &'a Patch,
    rules: &'a Rules,
    /// By real path.
    changes: BTreeMap<PathBuf, Change>,
    /// By the paths that the patch uses.
    shown: Vec<PathChange>,
    bytes_read: u64,
}

pub(super) fn apply(patch: &Patch, rules: &Rules, log: Option<PatchLog>) -> Result<Patched> {
    let mut plan = Plan { patch, rules, changes: BTreeMap::new(), shown: Vec::new(), bytes_read: 0 };
    for operation in patch::parse(&patch.text)? {
        match operation {
            Operation::Add { path, content } => plan.add(path, content.into_bytes())?,
            Operation::Delete { path } => plan.delete(path)?,
            Operation::Update { path, move_to, chunks } => plan.update(path, move_to, &chunks)?,
        }
    }
    plan.changes.retain(|_, change| change.before != change.after);
    let refused: Vec<_> = plan.changes.keys().filter(|path| rules.access(path) != Access::Write).cloned().collect();
    if !refused.is_empty() {
        return Ok(Patched::Refused(refused));
    }
    log.map_or_else(|| transaction::commit(&plan.changes), |log| log.commit(&plan.changes))?;
    Ok(Patched::Applied(plan.shown))
}

impl Plan<'_> {
    fn add(&mut self, name: &str, bytes: Vec<u8>) -> Result<()> {
        let path = patch::absolute(&self.patch.cwd, name);
        let change = self.vacate(name)?;
        let old = change.after.as_ref().or(change.before.as_ref());
        let (mode, kind, diff) = match old {
            Some(Entry::File { bytes: old, mode }) => {
                (*mode, ChangeKind::Update { move_path: None }, diff(old, &bytes))
            }
            _ => (None, ChangeKind::Add, shorten(text::decode(&bytes))),
        };
        change.after = Some(Entry::File { bytes, mode });
        // Deleting a file and adding it again is one change.
        self.shown.retain(|earlier| earlier.path != path || earlier.kind != ChangeKind::Delete);
        self.shown.push(PathChange { path, kind, diff });
        Ok(())
    }

    fn delete(&mut self, name: &str) -> Result<()> {
        let diff = match self.look_up(resolve_parent(&self.patch.cwd.join(name)), name)?.after.take() {
            Some(Entry::File { bytes, .. }) => shorten(text::decode(&bytes)),
            Some(Entry::Link(_)) => String::new(),
            Some(Entry::Folder { .. }) => bail!("{name} is a folder. Delete File takes files; use `rm -r` for this"),
            None => bail!("cannot delete {name}: there is no such file"),
        };
        self.shown.push(PathChange { path: patch::absolute(&self.patch.cwd, name), kind: ChangeKind::Delete, diff });
        Ok(())
    }

    fn update(&mut self, name: &str, move_to: Option<&str>, chunks: &[Chunk]) -> Result<()> {
        let cwd = &self.patch.cwd;
        let source = resolve_parent(&cwd.join(name));
        let move_to = move_to.filter(|target| resolve_parent(&cwd.join(target)) != source);
        // A link that this patch has replaced is not there to be followed.
        let real = if self.changes.contains_key(&source) { source.clone() } else { resolve(&source) };
        let change = self.look_up(real, name)?;
        let Some(Entry::File { bytes: old, mode }) = &change.after else {
            bail!("cannot update {name}: there is no such file. Use Add File to create one");
        };
        ensure!(!has_too_many_lines(old), "{name} has more than 2,000,000 lines. Change it with a command");
        let bytes = patch::apply(old, chunks).with_context(|| format!("the patch does not fit {name}"))?;
        let diff = diff(old, &bytes);
        let new = Some(Entry::File { bytes, mode: *mode });
        match move_to {
            None => change.after = new,
            Some(target) => {
                self.look_up(source, name)?.after = None;
                self.vacate(target)?.after = new;
            }
        }
        let kind = ChangeKind::Update { move_path: move_to.map(|target| patch::absolute(cwd, target)) };
        self.shown.push(PathChange { path: patch::absolute(cwd, name), kind, diff });
        Ok(())
    }

    /// The place for a new file, if nothing of the user's is there.
    fn vacate(&mut self, name: &str) -> Result<&mut Change> {
        let is_own = self.patch.own.contains(&patch::absolute(&self.patch.cwd, name));
        let change = self.look_up(resolve_parent(&self.patch.cwd.join(name)), name)?;
        match change.after {
            Some(Entry::Folder { .. }) => bail!("{name} is a folder"),
            Some(_) if !is_own => bail!(
                "{name} exists already. Use Update File to change it, or to replace it put `*** Delete File: {name}` \
                 first in the same patch"
            ),
            _ => Ok(change),
        }
    }

    fn look_up(&mut self, real: PathBuf, name: &str) -> Result<&mut Change> {
        ensure!(self.rules.access(&real) != Access::Deny, "the sandbox hides {name}, so it cannot be changed");
        if !self.changes.contains_key(&real) {
            let before = Entry::read(&real).with_context(|| format!("cannot read {name}"))?;
            if let Some(Entry::File { bytes, .. }) = &before {
                self.bytes_read += bytes.len() as u64;
            }
            ensure!(self.bytes_read <= MOST_BYTES, "its files hold more than 128 MiB together. Split the patch");
            self.changes.insert(real.clone(), Change { after: before.clone(), before });
        }
        self.changes.get_mut::<Path>(&real).context("the plan has lost a file")
    }
}

fn has_too_many_lines(file: &[u8]) -> bool {
    file.len() > MOST_LINES && file.iter().filter(|byte| **byte == b'\n').nth(MOST_LINES).is_some()
}

fn diff(old: &[u8], new: &[u8]) -> String {
    if has_too_many_lines(old) || has_too_many_lines(new) {
        return String::new();
    }
    let (old, new) = (text::decode(old), text::decode(new));
    let diff = similar::TextDiff::configure().timeout(DIFF_TIMEOUT).diff_lines(&old, &new);
    shorten(diff.unified_diff().to_string())
}

fn shorten(text: String) -> String {
    Excerpt::from(text).within(DIFF_LIMIT).to_string()
}
