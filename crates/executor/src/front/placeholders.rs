//! Folders that stand where a protected name does not exist, so that it can be mounted read-only.
//!
//! Removing one lifts the protection for every running command, so threads share a lock and the last one cleans up.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs::{self, DirBuilder, File, Metadata};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use layout::{PLACEHOLDER_FILE as KEEPER, PLACEHOLDER_MARK, PLACEHOLDER_TEXT};
use rustix::fs::{AtFlags, Mode, OFlags, open, openat, unlinkat};

#[derive(Default)]
pub(super) struct Placeholders(RefCell<HashMap<PathBuf, File>>);

impl Placeholders {
    pub(super) fn ensure(&self, path: &Path) {
        let mut held = self.0.borrow_mut();
        // Another thread may remove it between our creating and our locking it.
        for _ in 0..3 {
            let is_held = |now: &Metadata| {
                held.get(path).and_then(|it| it.metadata().ok()).is_some_and(|it| it.ino() == now.ino())
            };
            match path.symlink_metadata() {
                Ok(now) if !now.is_dir() || now.mode() & PLACEHOLDER_MARK == 0 || is_held(&now) => return,
                Ok(_) => {}
                Err(_) => drop(create(path)),
            }
            if let Some(folder) = open_folder(path).ok().filter(|folder| folder.lock_shared().is_ok()) {
                held.insert(path.to_owned(), folder);
            }
        }
    }

    pub(super) fn remove(&self, path: &Path) {
        if let Some(folder) = self.0.borrow_mut().remove(path).filter(|folder| folder.try_lock().is_ok()) {
            let _ = remove_keeper(&folder);
            // This fails, as it should, once somebody has put something in it.
            let _ = fs::remove_dir(path);
        }
    }

    pub(super) fn remove_all(&self) {
        let paths: Vec<_> = self.0.borrow().keys().cloned().collect();
        paths.iter().for_each(|path| self.remove(path));
    }
}

/// A running command may have put a link in its place.
fn open_folder(path: &Path) -> io::Result<File> {
    Ok(open(path, OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty())?.into())
}

fn create(path: &Path) -> io::Result<()> {
    DirBuilder::new().mode(PLACEHOLDER_MARK | 0o755).create(path)?;
    // Only an empty `.git` is taken for no repository.
    if path.ends_with(".git") {
        return Ok(());
    }
    let how = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
    File::from(openat(open_folder(path)?, KEEPER, how, Mode::from_raw_mode(0o644))?)
        .write_all(PLACEHOLDER_TEXT.as_bytes())
}

fn remove_keeper(folder: &File) -> io::Result<()> {
    let file =
        File::from(openat(folder, KEEPER, OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty())?);
    // A full disk or a limit on file size may have cut it short.
    if PLACEHOLDER_TEXT.starts_with(&io::read_to_string(file.take(1 << 10))?) {
        unlinkat(folder, KEEPER, AtFlags::empty())?;
    }
    Ok(())
}
