//! Reading the files of a home or a project.

use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::Error;

pub(crate) const CONFIG_FILE: &str = "config.toml";
const SIZE_LIMIT: usize = 4 << 20;

/// The same text however the file was saved.
pub(crate) fn read(path: &Path) -> io::Result<String> {
    text::read_file(path, SIZE_LIMIT).map(|text| text.replace("\r\n", "\n"))
}

pub(crate) fn read_if_present(path: &Path) -> Result<Option<String>, Error> {
    if_present(path, read(path))
}

/// A file that is there but cannot be read, a broken link too, is an error: it may hold a restriction.
fn if_present<T>(path: &Path, opened: io::Result<T>) -> Result<Option<T>, Error> {
    let is_absent = |error: &io::Error| matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory);
    match opened {
        Err(error) if is_absent(&error) && !path.is_symlink() => Ok(None),
        opened => opened.map(Some).map_err(Error::file("read", path)),
    }
}

/// Equal for all names of one file, at the cost of a single system call.
pub(crate) fn identity(path: &Path) -> Option<(u64, u64)> {
    fs::metadata(path).ok().map(|metadata| (metadata.dev(), metadata.ino()))
}

pub(crate) fn is_same(one: &Path, other: &Path) -> bool {
    one == other || identity(one).is_some_and(|one| identity(other) == Some(one))
}

pub(crate) fn rules(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let folder = folder.join("rules");
    let entries = fs::read_dir(&folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = if_present(&folder, entries)?.unwrap_or_default();
    paths.retain(|path| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("rules")));
    paths.sort();
    Ok(paths)
}

/// The user's own AGENTS.md, from the highest home that has one with words in it.
pub(crate) fn home_instructions(homes: &[PathBuf]) -> Result<Option<(PathBuf, String)>, Error> {
    for path in homes.iter().rev().flat_map(|home| layout::INSTRUCTION_FILES.map(|name| home.join(name))) {
        if let Some(text) = read_if_present(&path)?.filter(|text| !text.trim().is_empty()) {
            return Ok(Some((path, text)));
        }
    }
    Ok(None)
}
