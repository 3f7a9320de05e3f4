//! A number for each file at or below some paths, which changes with its content, kind or mode.

use std::collections::BTreeMap;
use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use protocol::Access;
use sandbox::Rules;

use super::shown;
use crate::work::entry::{resolve, resolve_parent};

/// None for a path that was named and does not exist.
pub type Fingerprints = BTreeMap<PathBuf, Option<u64>>;

/// Commands do not know the `salt`, and so cannot make up a file with the same number.
pub(crate) fn take(tops: &[PathBuf], salt: u64, rules: &Rules) -> Fingerprints {
    let mut pending: Vec<_> = tops.iter().flat_map(|top| [resolve_parent(top), resolve(top)]).collect();
    pending.sort_unstable();
    pending.dedup();
    let mut prints = Fingerprints::new();
    while let Some(path) = pending.pop() {
        // All that shows of it is its cover.
        if rules.access(&path) == Access::Deny {
            continue;
        }
        let print = prints.entry(shown(&path)).or_default();
        let Ok(metadata) = path.symlink_metadata() else { continue };
        let mut hasher = DefaultHasher::new();
        (salt, &path, metadata.mode(), path.read_link().ok()).hash(&mut hasher);
        if metadata.is_dir() {
            pending.extend(path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()));
        } else if metadata.is_file() && feed(&path, &mut hasher).is_err() {
            (metadata.ctime(), metadata.ctime_nsec()).hash(&mut hasher);
        }
        // Names that are not UTF-8 can look the same.
        *print = Some(print.unwrap_or_default().wrapping_add(hasher.finish()));
    }
    prints
}

fn feed(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    let mut file = BufReader::with_capacity(1 << 16, File::open(path)?);
    while let bytes @ [_, ..] = file.fill_buf()? {
        hasher.write(bytes);
        let length = bytes.len();
        file.consume(length);
    }
    Ok(())
}
