//! A list of an area's files at one moment.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::Metadata;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use rustix::fs::FileType;
use serde::{Deserialize, Serialize};
use serde_bytes::{ByteBuf, Bytes};

use super::git::Git;
use super::store::Area;
use crate::work::entry::RawPath;

const STICKY: u32 = 0o1000;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Snapshot {
    pub(super) head: String,
    /// In nanoseconds, like the times of a [`Stamp`].
    pub(super) begun: i64,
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

    /// What there is now, without the content of files.
    pub(super) fn walk(&self) -> Result<Snapshot> {
        let mut snapshot = Snapshot { unseen: ignored(&Git::of(&self.root))?, ..Snapshot::default() };
        snapshot.unseen.extend(self.hidden.iter().filter_map(|path| self.name(path)).map(ByteBuf::from));
        let mut pending: Vec<Vec<u8>> = self.tops.iter().filter_map(|top| self.name(top)).map(Vec::from).collect();
        pending.iter().for_each(|top| _ = snapshot.unseen.remove(Bytes::new(top)));
        while let Some(folder) = pending.pop() {
            if self.list(&folder, &mut snapshot, &mut pending).is_err() {
                snapshot.unseen.insert(folder.into());
            }
        }
        snapshot.items.sort_unstable_by(|one, other| one.name.cmp(&other.name));
        Ok(snapshot)
    }

    fn list(&self, folder: &[u8], snapshot: &mut Snapshot, pending: &mut Vec<Vec<u8>>) -> std::io::Result<()> {
        let separator: &[u8] = if folder.is_empty() { b"" } else { b"/" };
        for entry in self.path(folder).read_dir()? {
            let entry = entry?;
            let own_name = entry.file_name();
            let name = [folder, separator, own_name.as_bytes()].concat();
            if own_name == ".git" || snapshot.unseen.contains(Bytes::new(&name)) {
                continue;
            }
            let metadata = match entry.metadata() {
                Err(error) if error.kind() == std::io::ErrorKind::NotFound => continue,
                metadata => metadata?,
            };
            let content = match metadata.file_type() {
                kind if kind.is_file() => Content::Unknown,
                kind if kind.is_symlink() => Content::Link(entry.path().read_link()?.into()),
                kind if !kind.is_dir() => continue,
                _ if is_repository(&entry.path()) => {
                    snapshot.unseen.insert(name.clone().into());
                    Content::Repository
                }
                _ => {
                    pending.push(name.clone());
                    // The sandbox's placeholders come and go.
                    if metadata.mode() & STICKY != 0 && own_name.as_bytes().starts_with(b".") {
                        continue;
                    }
                    Content::Folder
                }
            };
            snapshot.items.push(Item { name: name.into(), stamp: Stamp::of(&metadata), content });
        }
        Ok(())
    }
}

fn is_repository(folder: &Path) -> bool {
    folder.join(".git").exists() && layout::git_root(folder) == Some(folder)
}

fn ignored(git: &Git) -> Result<BTreeSet<ByteBuf>> {
    let listing = git.output(&["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"])?;
    let names: Vec<_> = listing.split(|byte| *byte == 0).collect();
    // A folder whose content is listed too is not ignored itself: it just has nothing else in it yet.
    let leaves = names.windows(2).filter(|pair| !(pair[0].ends_with(b"/") && pair[1].starts_with(pair[0])));
    Ok(leaves.map(|pair| ByteBuf::from(pair[0].strip_suffix(b"/").unwrap_or(pair[0]))).collect())
}
