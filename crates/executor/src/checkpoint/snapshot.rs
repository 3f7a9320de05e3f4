//! A list of an area's files at one moment.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::Metadata;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::FileType;
use serde::{Deserialize, Serialize};
use serde_bytes::{ByteBuf, Bytes};

use super::store::Area;
use crate::work::entry::RawPath;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Snapshot {
    pub(super) head: String,
    /// In nanoseconds, like the times of a [`Stamp`].
    pub(super) begun: i64,
    /// Of git's index file.
    pub(super) index: Option<Stamp>,
    /// What was there and was not looked at, or not into: ignored, hidden, unreadable, or a repository of its own.
    pub(super) unseen: BTreeSet<ByteBuf>,
    /// By name.
    pub(super) items: Vec<Item>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Item {
    /// From the repository's root.
    pub(super) name: ByteBuf,
    pub(super) stamp: Stamp,
    pub(super) content: Content,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Stamp {
    pub(super) inode: u64,
    pub(super) size: u64,
    pub(super) mode: u32,
    pub(super) modified: i64,
    pub(super) changed: i64,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) enum Content {
    Unknown,
    Blob(Box<str>),
    Copy(u64),
    Link(RawPath),
    Folder,
    Repository,
}

pub(super) fn nanoseconds(seconds: i64, fraction: i64) -> i64 {
    seconds.saturating_mul(1_000_000_000).saturating_add(fraction)
}

impl Stamp {
    pub(super) fn of(metadata: &Metadata) -> Self {
        Self {
            inode: metadata.ino(),
            size: metadata.len(),
            mode: metadata.mode(),
            modified: nanoseconds(metadata.mtime(), metadata.mtime_nsec()),
            changed: nanoseconds(metadata.ctime(), metadata.ctime_nsec()),
        }
    }

    pub(super) fn is_file(&self) -> bool {
        FileType::from_raw_mode(self.mode).is_file()
    }
}

impl Snapshot {
    pub(super) fn find(&self, name: &[u8]) -> Option<&Item> {
        self.items.binary_search_by(|item| item.name[..].cmp(name)).ok().map(|at| &self.items[at])
    }

    /// Whether `time` lies a tick of the file system's clock before this, so that a later change has another.
    pub(super) fn is_after(&self, time: i64) -> bool {
        let tick = if time % 1_000_000_000 == 0 { 2_000_000_000 } else { 20_000_000 };
        time < self.begun.saturating_sub(tick)
    }

    /// Whether the file of `item` still has the content that is noted there.
    pub(super) fn still_holds(&self, item: &Item, now: &Stamp) -> bool {
        item.stamp == *now && self.is_after(now.changed)
    }

    pub(super) fn has_overlooked(&self, name: &[u8]) -> bool {
        as_path(name).ancestors().any(|above| self.unseen.contains(Bytes::new(above.as_os_str().as_bytes())))
    }
}

pub(super) fn as_path(name: &[u8]) -> &Path {
    OsStr::from_bytes(name).as_ref()
}

impl Area {
    pub(super) fn path(&self, name: &[u8]) -> PathBuf {
        self.root.join(as_path(name))
    }

    pub(super) fn name<'a>(&self, path: &'a Path) -> Option<&'a [u8]> {
        Some(path.strip_prefix(&self.root).ok()?.as_os_str().as_bytes())
    }
}
