//! Which turns are running in a repository. Each holds a lock on a file that lists the folders it can write.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

/// Set on the file once its turn has made a call.
const ACTIVE: u32 = 0o100;

pub(super) struct Presence {
    path: PathBuf,
    file: File,
    tops: Vec<PathBuf>,
}

impl Presence {
    pub(super) fn announce(folder: &Path, name: &str, tops: &[PathBuf]) -> io::Result<Self> {
        // Nobody must find it unlocked, and take it for that of a turn that was killed.
        let mut draft = tempfile::NamedTempFile::new_in(folder.parent().unwrap_or(folder))?;
        draft.as_file().lock()?;
        draft.write_all(&postcard::to_stdvec(tops).map_err(io::Error::other)?)?;
        let path = folder.join(name);
        Ok(Self { file: draft.persist(&path)?, path, tops: tops.to_vec() })
    }

    pub(super) fn become_active(&self) -> io::Result<()> {
        self.file.set_permissions(fs::Permissions::from_mode(0o600 | ACTIVE))
    }

    /// The other turns that may be running. Meeting one tells, and costs far more, which counts among hundreds.
    pub(super) fn others(&self) -> impl Iterator<Item = String> {
        let entries = self.path.parent().into_iter().flat_map(Path::read_dir).flatten().flatten();
        entries.filter_map(|entry| entry.file_name().into_string().ok()).filter(|name| !self.path.ends_with(name))
    }

    /// Whether that turn has made a call.
    pub(super) fn is_active(&self, name: &str) -> bool {
        self.path.with_file_name(name).metadata().is_ok_and(|it| it.mode() & ACTIVE != 0)
    }

    pub(super) fn is_running(&self, name: &str) -> bool {
        self.meet(name).is_some()
    }

    /// Whether that turn is running, and can write some of the same files.
    pub(super) fn is_near(&self, name: &str) -> bool {
        let meets = |top: &PathBuf| self.tops.iter().any(|own| own.starts_with(top) || top.starts_with(own));
        self.meet(name).is_some_and(|tops| tops.iter().any(meets))
    }

    /// The folders that it can write, unless it has ended.
    fn meet(&self, name: &str) -> Option<Vec<PathBuf>> {
        let path = &self.path.with_file_name(name);
        let file = File::open(path).ok()?;
        if file.try_lock_shared().is_ok() {
            let _ = fs::remove_file(path);
            return None;
        }
        postcard::from_bytes(&fs::read(path).ok()?).ok()
    }
}

impl Drop for Presence {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}
