//! What is at a path, in enough detail to put it back.

use std::ffi::OsString;
use std::fs::{self, File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt, symlink};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};
use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};
use rustix::io::Errno;
use serde::{Deserialize, Serialize};

const FILE_LIMIT: u64 = 64 << 20;
const LINK_LIMIT: usize = 40;

/// A path that need not be UTF-8, which serde demands of a `PathBuf`.
pub(crate) type RawPath = OsString;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Entry {
    File {
        #[serde(with = "serde_bytes")]
        bytes: Vec<u8>,
        /// None for whatever a new file gets.
        mode: Option<u32>,
    },
    Link(RawPath),
    Folder {
        mode: u32,
    },
}

impl Entry {
    /// Follows no link at the end of `path`.
    pub(crate) fn read(path: &Path) -> io::Result<Option<Self>> {
        let metadata = match path.symlink_metadata() {
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
                return Ok(None);
            }
            metadata => metadata?,
        };
        let mode = metadata.permissions().mode() & 0o7777;
        Ok(Some(match metadata.file_type() {
            kind if kind.is_symlink() => Self::Link(path.read_link()?.into()),
            kind if kind.is_dir() => Self::Folder { mode },
            kind if !kind.is_file() => return Err(io::Error::other("it is not a regular file")),
            _ if metadata.len() > FILE_LIMIT => return Err(io::Error::other("it is larger than the limit of 64 MiB")),
            _ => {
                let flags = (OFlags::NOFOLLOW | OFlags::NONBLOCK).bits() as i32;
                let mut bytes = Vec::with_capacity(metadata.len() as usize + 1);
                File::options().read(true).custom_flags(flags).open(path)?.take(FILE_LIMIT).read_to_end(&mut bytes)?;
                Self::File { bytes, mode: Some(mode) }
            }
        }))
    }

    /// Fails if anything is at `path` already.
    pub(super) fn create(&self, path: &Path) -> io::Result<()> {
        match self {
            Self::Link(target) => symlink(target, path),
            Self::Folder { mode } => fs::create_dir(path).and_then(|()| set_mode(path, *mode)),
            Self::File { bytes, mode } => {
                let mut file = File::options().write(true).create_new(true).mode(mode.unwrap_or(0o666)).open(path)?;
                file.write_all(bytes)?;
                mode.map_or(Ok(()), |mode| set_mode(path, mode))
            }
        }
    }
}

pub(crate) fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, Permissions::from_mode(mode))
}

pub(super) fn restore(entries: &[(RawPath, Option<Entry>)]) -> Result<()> {
    let put = |path: &Path, entry: &Option<Entry>| {
        match (path.symlink_metadata().map(|metadata| metadata.is_dir()), entry) {
            (Ok(true), Some(Entry::Folder { mode })) => return set_mode(path, *mode),
            (Ok(true), _) => fs::remove_dir_all(path)?,
            (Ok(false), _) => fs::remove_file(path)?,
            (Err(_), _) => {}
        }
        let Some(entry) = entry else { return Ok(()) };
        path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| entry.create(path))
    };
    // One failure must not keep the rest from being put back.
    let results =
        entries.iter().map(|(path, entry)| put(path.as_ref(), entry).with_context(|| path.display().to_string()));
    results.fold(Ok(()), Result::and)
}

/// An absolute path with every link followed, as far as it exists.
pub(crate) fn resolve(path: &Path) -> PathBuf {
    trace(path).0
}

/// What [`resolve`] returns, and the links that it followed.
pub(crate) fn trace(path: &Path) -> (PathBuf, Vec<PathBuf>) {
    if has_no_links(path) {
        return (path.components().collect(), Vec::new());
    }
    let mut pending: Vec<OsString> = path.iter().rev().map(Into::into).collect();
    let (mut real, mut links) = (PathBuf::new(), Vec::new());
    while let Some(part) = pending.pop() {
        match Path::new(&part).components().next() {
            Some(Component::ParentDir) => drop(real.pop()),
            Some(Component::CurDir) | None => {}
            Some(_) => {
                real.push(part);
                if let Some(target) = real.read_link().ok().filter(|_| links.len() < LINK_LIMIT) {
                    links.push(real.clone());
                    real.pop();
                    pending.extend(target.iter().rev().map(OsString::from));
                }
            }
        }
    }
    (real, links)
}

/// One system call answers for most paths, of which each command's rules have dozens.
fn has_no_links(path: &Path) -> bool {
    let open = || openat2(CWD, path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty(), ResolveFlags::NO_SYMLINKS);
    path.components().all(|part| part != Component::ParentDir) && matches!(open(), Ok(_) | Err(Errno::NOENT))
}

/// Like [`resolve`], but a link at the very end stays.
pub(crate) fn resolve_parent(path: &Path) -> PathBuf {
    path.parent().zip(path.file_name()).map_or_else(|| resolve(path), |(parent, name)| resolve(parent).join(name))
}
