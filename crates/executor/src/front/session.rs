//! An executor's own folder: its commands' output, their runtime directory, and `apply_patch`.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};

use super::output::Spools;

pub(super) struct Session {
    pub(super) folder: PathBuf,
    pub(super) spools: Spools,
    /// Held while we live, which tells a sweep that the folder is in use.
    _lock: File,
}

impl Session {
    /// Prefers /var/tmp, which is on a disk and which no sandbox makes writable.
    pub(super) fn create() -> Result<Self> {
        let attempt = Self::create_in(Path::new("/var/tmp")).or_else(|_| Self::create_in(&std::env::temp_dir()));
        attempt.context("cannot make a folder in /var/tmp or $TMPDIR. Set TMPDIR to a writable folder")
    }

    fn create_in(temporary: &Path) -> io::Result<Self> {
        let user = rustix::process::geteuid().as_raw();
        let parent = temporary.canonicalize()?.join(format!("windlass-{user}"));
        let _ = DirBuilder::new().mode(0o700).create(&parent);
        if !parent.symlink_metadata().is_ok_and(|it| it.is_dir() && it.uid() == user && it.mode() & 0o077 == 0) {
            return Err(io::Error::other(format!("{} is not a private folder of ours", parent.display())));
        }
        let folder = parent.join(format!("{:012x}", fastrand::u64(..1 << 48)));
        fs::create_dir(&folder)?;
        let lock = File::open(&folder)?;
        lock.lock()?;
        let session = Self { spools: Spools::new(folder.clone()), folder, _lock: lock };
        DirBuilder::new().mode(0o700).create(session.runtime())?;
        Ok(session)
    }

    pub(super) fn runtime(&self) -> PathBuf {
        self.folder.join("run")
    }

    /// Returns the folder for the PATH.
    pub(super) fn install_programs(&self) -> io::Result<PathBuf> {
        let bin = self.folder.join("bin");
        fs::create_dir_all(&bin)?;
        symlink(std::env::current_exe()?, bin.join("apply_patch"))?;
        Ok(bin)
    }

    /// Removes the folders of executors that were killed.
    pub(super) fn sweep(&self) {
        self.folder.parent().into_iter().for_each(|parent| remove_unused(parent, Duration::from_secs(60)));
    }

    pub(super) fn remove(&self) {
        remove_tree(&self.folder);
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.remove();
    }
}

/// Removes each folder in `parent` that nobody holds locked and that has not changed for `age`.
pub(super) fn remove_unused(parent: &Path, age: Duration) {
    const ALWAYS_SWEPT: u64 = 256;
    // A batch leaves thousands. The more there are, the more rarely they are swept, so each task pays the same.
    // Where links do not count the folders, the size does, roughly.
    let count = parent.metadata().map_or(0, |it| if it.nlink() > 1 { it.nlink() } else { it.len() / 32 });
    if fastrand::u64(..=count) > ALWAYS_SWEPT {
        return;
    }
    for entry in parent.read_dir().into_iter().flatten().flatten() {
        let is_old =
            entry.metadata().and_then(|it| it.modified()).is_ok_and(|at| at.elapsed().is_ok_and(|it| it > age));
        if is_old && let Some(_lock) = File::open(entry.path()).ok().filter(|folder| folder.try_lock().is_ok()) {
            remove_tree(&entry.path());
        }
    }
}

/// As far as possible, and also where a program has left folders that their owner cannot enter.
pub(super) fn remove_tree(folder: &Path) {
    if fs::remove_dir_all(folder).is_err_and(|error| error.kind() == io::ErrorKind::PermissionDenied) {
        open_up(folder);
        let _ = fs::remove_dir_all(folder);
    }
}

/// Lets the owner into every folder of a tree.
pub(super) fn open_up(folder: &Path) {
    let mut pending = vec![folder.to_owned()];
    while let Some(next) = pending.pop() {
        let _ = fs::set_permissions(&next, fs::Permissions::from_mode(0o700));
        let entries = next.read_dir().into_iter().flatten().flatten();
        pending.extend(entries.filter(|it| it.file_type().is_ok_and(|kind| kind.is_dir())).map(|it| it.path()));
    }
}
