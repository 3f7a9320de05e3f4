//! Empty folders that stand where a protected name does not exist, so that it can be mounted read-only.
//!
//! Removing one lifts the protection for every running command, so threads share a lock and the last one cleans up.
//! The sticky bit marks them as ours, also after a kill.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs::{self, DirBuilder, File, Metadata};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

const STICKY: u32 = 0o1000;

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
                Ok(now) if !now.is_dir() || now.mode() & STICKY == 0 || is_held(&now) => return,
                Ok(_) => {}
                Err(_) => drop(DirBuilder::new().mode(STICKY | 0o755).create(path)),
            }
            if let Some(folder) = File::open(path).ok().filter(|folder| folder.lock_shared().is_ok()) {
                held.insert(path.to_owned(), folder);
            }
        }
    }

    pub(super) fn remove(&self, path: &Path) {
        // This fails, as it should, once somebody has put something in it.
        if let Some(_lock) = self.0.borrow_mut().remove(path).filter(|folder| folder.try_lock().is_ok()) {
            let _ = fs::remove_dir(path);
        }
    }

    pub(super) fn remove_all(&self) {
        let paths: Vec<_> = self.0.borrow().keys().cloned().collect();
        paths.iter().for_each(|path| self.remove(path));
    }
}
