//! Where checkpoints lie in the state folder, and how many are kept.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// Its name changes with the format of what is in it.
pub(crate) const FOLDER: &str = "checkpoints/1";
pub(crate) const KEPT_FOR: Duration = Duration::from_secs(14 * 24 * 3600);
pub(super) const FILE_LIMIT: u64 = 32 << 20;
/// For the copies of one snapshot, and for the record of one turn.
pub(super) const CONTENT_LIMIT: u64 = 256 << 20;
const MOST_TURNS: usize = 200;
const TURNS_LIMIT: u64 = 512 << 20;

/// The part of a repository that a thread can write. Threads with the same one share their snapshots.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Area {
    pub(crate) root: PathBuf,
    pub(crate) tops: Vec<PathBuf>,
    pub(crate) hidden: Vec<PathBuf>,
    /// Holds the latest snapshot and the copies.
    pub(crate) folder: PathBuf,
}

impl Area {
    /// Its time of modification is when it was begun.
    pub(crate) fn latest(&self) -> PathBuf {
        self.folder.join("latest")
    }

    pub(super) fn copies(&self) -> PathBuf {
        self.folder.join("copies")
    }

    pub(super) fn copy(&self, number: u64) -> PathBuf {
        self.copies().join(number.to_string())
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct TurnFolder(pub(crate) PathBuf);

impl TurnFolder {
    /// The snapshot from before the turn, until the turn has its record.
    pub(crate) fn opening(&self) -> PathBuf {
        self.0.join("opening")
    }

    pub(crate) fn patches(&self) -> PathBuf {
        self.0.join("patches")
    }

    pub(super) fn record(&self) -> PathBuf {
        self.0.join("record")
    }

    pub(super) fn undone(&self) -> PathBuf {
        self.0.join("undone")
    }

    fn doubt_file(&self) -> PathBuf {
        self.0.join("doubt")
    }

    /// Notes why not every change between the two snapshots need be this turn's.
    pub(crate) fn cast_doubt(&self, reason: &str) {
        // If the folder has gone, so has the turn.
        let _ = self.is_in_doubt() || fs::write(self.doubt_file(), reason).is_ok();
    }

    pub(crate) fn is_in_doubt(&self) -> bool {
        self.doubt_file().exists()
    }

    pub(super) fn doubt(&self) -> Option<String> {
        fs::read_to_string(self.doubt_file()).ok()
    }
}

/// Removes the oldest turns beyond the limits. The newest always stays.
pub(crate) fn prune(turns: &Path, is_running: impl Fn(&Path) -> bool) {
    let describe = |folder: PathBuf| {
        let files = folder.read_dir().into_iter().flatten().flatten().flat_map(|file| file.metadata());
        let size: u64 = files.map(|metadata| metadata.len()).sum();
        Some((folder.metadata().and_then(|it| it.modified()).ok()?, size, folder))
    };
    let mut all: Vec<(SystemTime, u64, PathBuf)> =
        turns.read_dir().into_iter().flatten().flatten().filter_map(|entry| describe(entry.path())).collect();
    all.sort_unstable();
    let mut total = 0;
    for (rank, (changed, size, folder)) in all.iter().rev().enumerate() {
        total += size;
        let is_surplus = rank >= MOST_TURNS || total > TURNS_LIMIT || changed.elapsed().is_ok_and(|it| it > KEPT_FOR);
        if rank > 0 && is_surplus && !is_running(folder) {
            let _ = fs::remove_dir_all(folder);
        }
    }
}

/// Replaces `path` with what `write` writes, or leaves it as it was.
pub(super) fn replace<T>(path: &Path, write: impl FnOnce(&mut BufWriter<File>) -> Result<T>) -> Result<T> {
    let draft = path.with_extension("draft");
    let attempt = || -> Result<T> {
        let mut file = BufWriter::new(File::create(&draft)?);
        let value = write(&mut file)?;
        file.flush()?;
        fs::rename(&draft, path)?;
        Ok(value)
    };
    attempt().inspect_err(|_| drop(fs::remove_file(&draft))).with_context(|| format!("cannot write {}", path.display()))
}

pub(super) fn append(file: &mut impl Write, value: &impl Serialize) -> Result<()> {
    Ok(file.write_all(&postcard::to_stdvec(value)?)?)
}

/// The values that were appended to a file, as far as they are whole.
pub(super) fn values<T: DeserializeOwned>(path: &Path) -> Vec<T> {
    let bytes = fs::read(path).unwrap_or_default();
    let (mut rest, mut values) = (&bytes[..], Vec::new());
    while let Ok((value, after)) = postcard::take_from_bytes(rest) {
        values.push(value);
        rest = after;
    }
    values
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pruning_keeps_the_newest_and_the_running() {
        let turns = tempfile::tempdir().unwrap();
        let make = |age: u64, size: u64| {
            let folder = turns.path().join(age.to_string());
            fs::create_dir(&folder).unwrap();
            File::create(folder.join("record")).unwrap().set_len(size).unwrap();
            File::open(folder).unwrap().set_modified(SystemTime::now() - Duration::from_secs(age)).unwrap();
        };
        let count = || turns.path().read_dir().unwrap().count();
        (1..=210).for_each(|age| make(age * 10, 1));
        prune(turns.path(), |folder| folder.ends_with("2100"));
        assert_eq!(count(), MOST_TURNS + 1);
        assert!(turns.path().join("2000").exists() && !turns.path().join("2010").exists());
        make(35, TURNS_LIMIT);
        prune(turns.path(), |_| false);
        assert_eq!(count(), 3);
    }
}
