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

pub(super) struct Neighbour {
    pub(super) name: String,
    pub(super) is_active: bool,
    /// It can write some of the same files.
    pub(super) is_near: bool,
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

    pub(super) fn neighbours(&self) -> Vec<Neighbour> {
        let entries = self.path.parent().into_iter().flat_map(Path::read_dir).flatten().flatten();
        entries.map(|entry| entry.path()).filter(|path| *path != self.path).filter_map(|it| self.meet(&it)).collect()
    }

    fn meet(&self, path: &Path) -> Option<Neighbour> {
        let file = File::open(path).ok()?;
        if file.try_lock_shared().is_ok() {
            let _ = fs::remove_file(path);
            return None;
        }
        let tops: Vec<PathBuf> = postcard::from_bytes(&fs::read(path).ok()?).ok()?;
        let meets = |top: &PathBuf| self.tops.iter().any(|own| own.starts_with(top) || top.starts_with(own));
        Some(Neighbour {
            name: path.file_name()?.to_str()?.into(),
            is_active: file.metadata().ok()?.mode() & ACTIVE != 0,
            is_near: tops.iter().any(meets),
        })
    }
}

impl Drop for Presence {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}
