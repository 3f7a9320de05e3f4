//! Changes several files, all or none.
//!
//! Whatever is likely to fail comes first and touches no file's content: removed files step aside, and new content
//! is written beside its place. Renames then put it there.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, lchown};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::entry::{Entry, set_mode};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Change {
    pub(crate) before: Option<Entry>,
    pub(crate) after: Option<Entry>,
}

/// How to take one step back.
enum Undo<'a> {
    RemoveFolder(PathBuf),
    RemoveFile(PathBuf),
    Return { aside: PathBuf, to: &'a Path },
    Rewrite(&'a Path, &'a Entry),
}

pub(crate) fn commit(changes: &BTreeMap<PathBuf, Change>) -> Result<()> {
    let mut steps = Vec::new();
    let Err(error) = perform(changes, &mut steps) else {
        for step in steps {
            if let Undo::Return { aside, .. } = step {
                let _ = fs::remove_file(aside);
            }
        }
        return Ok(());
    };
    let failures: Vec<_> = steps.into_iter().rev().filter_map(|step| step.run().err()).collect();
    match failures.first() {
        None => Err(error),
        Some(failure) => Err(error.context(format!("some files are left changed ({failure:#}), so check them"))),
    }
}

fn perform<'a>(changes: &'a BTreeMap<PathBuf, Change>, steps: &mut Vec<Undo<'a>>) -> Result<()> {
    let cannot_write = |path: &Path| format!("cannot write {}", path.display());
    for path in changes.iter().filter(|(_, change)| change.after.is_none()).map(|(path, _)| path) {
        let aside = beside(path);
        fs::rename(path, &aside).with_context(|| format!("cannot remove {}", path.display()))?;
        steps.push(Undo::Return { aside, to: path });
    }
    let mut staged = Vec::new();
    for (path, Change { before, after }) in changes {
        if let Some(after) = after {
            staged.push((path, before, after, stage(path, before, after, steps).with_context(|| cannot_write(path))?));
        }
    }
    for (path, before, after, staged) in staged {
        let undo = before.as_ref().map_or_else(|| Undo::RemoveFile(path.clone()), |before| Undo::Rewrite(path, before));
        match staged {
            Some(staged) => fs::rename(staged, path).map(|()| steps.push(undo)),
            None => {
                steps.push(undo);
                rewrite(path, after)
            }
        }
        .with_context(|| cannot_write(path))?;
    }
    Ok(())
}

/// Returns the new file, or nothing if the old one has to be rewritten in place to stay what it is.
fn stage(path: &Path, before: &Option<Entry>, after: &Entry, steps: &mut Vec<Undo>) -> io::Result<Option<PathBuf>> {
    let missing: Vec<_> = path.ancestors().skip(1).take_while(|folder| !folder.exists()).collect();
    for folder in missing.into_iter().rev() {
        fs::create_dir(folder)?;
        steps.push(Undo::RemoveFolder(folder.to_owned()));
    }
    let staged = beside(path);
    steps.push(Undo::RemoveFile(staged.clone()));
    let (Some(Entry::File { .. }), Entry::File { mode, .. }) = (before, after) else {
        return after.create(&staged).map(|()| Some(staged));
    };
    // A rename would get around the file's own permissions.
    let file = File::options().write(true).open(path)?;
    let old = file.metadata()?;
    let mut attributes = [0; 64];
    let listed = rustix::fs::flistxattr(&file, &mut attributes[..]).map(|length| &attributes[..length]);
    if old.nlink() > 1 || !matches!(listed, Ok(b"" | b"security.selinux\0") | Err(rustix::io::Errno::NOTSUP)) {
        return Ok(None);
    }
    let made = after.create(&staged).and_then(|()| lchown(&staged, Some(old.uid()), Some(old.gid())));
    // Changing the owner clears the set-id bits.
    match made.and_then(|()| mode.map_or(Ok(()), |mode| set_mode(&staged, mode))) {
        Ok(()) => Ok(Some(staged)),
        Err(error) if matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded) => Err(error),
        // We may write the file, but not its folder or its owner.
        Err(_) => remove(&staged).map(|()| None),
    }
}

fn beside(path: &Path) -> PathBuf {
    path.with_file_name(format!(".windlass-{:016x}.tmp", fastrand::u64(..)))
}

fn remove(path: &Path) -> io::Result<()> {
    if path.symlink_metadata().is_ok() { fs::remove_file(path) } else { Ok(()) }
}

/// Shortens the file last, so that its old blocks are still there if the disk is full.
fn rewrite(path: &Path, entry: &Entry) -> io::Result<()> {
    let (Entry::File { bytes, mode }, false) = (entry, path.is_symlink()) else {
        return remove(path).and_then(|()| entry.create(path));
    };
    let mut file = File::options().write(true).open(path)?;
    file.write_all(bytes)?;
    file.set_len(bytes.len() as u64)?;
    let current = file.metadata()?.mode() & 0o7777;
    mode.filter(|mode| *mode != current).map_or(Ok(()), |mode| set_mode(path, mode))
}

impl Undo<'_> {
    fn run(self) -> Result<()> {
        let (result, path) = match &self {
            Self::RemoveFolder(path) => (fs::remove_dir(path), path.as_path()),
            Self::RemoveFile(path) => (remove(path), path.as_path()),
            Self::Return { aside, to } => (fs::rename(aside, to), *to),
            Self::Rewrite(path, entry) => (rewrite(path, entry), *path),
        };
        result.with_context(|| path.display().to_string())
    }
}
