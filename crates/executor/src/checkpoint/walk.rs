//! Finds an area's files. What git ignores is slow to learn, so those of an earlier snapshot are looked at first.

use std::collections::BTreeSet;
use std::fs::{DirEntry, Metadata};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::Result;
use serde_bytes::{ByteBuf, Bytes};

use super::git::Git;
use super::snapshot::{Content, Item, Snapshot, Stamp};
use super::store::Area;

pub(super) type Names = BTreeSet<ByteBuf>;

pub(super) struct Walk<'a> {
    area: &'a Area,
    earlier: &'a Snapshot,
    found: Snapshot,
    /// Yet to be listed.
    folders: Vec<Vec<u8>>,
    /// What the earlier snapshot lacks, and git may ignore.
    strangers: Vec<(Vec<u8>, Metadata)>,
}

impl<'a> Walk<'a> {
    /// Looks at all that `earlier` has, and leaves out the `skipped` names.
    pub(super) fn begin(area: &'a Area, earlier: &'a Snapshot, skipped: Names) -> Self {
        let folders = area.tops.iter().filter_map(|top| area.name(top)).map(Vec::from).collect();
        let mut walk = Self { area, earlier, found: Snapshot::default(), folders, strangers: Vec::new() };
        walk.skip(skipped.into_iter().chain(area.hidden.iter().filter_map(|it| area.name(it)).map(ByteBuf::from)));
        walk.list_folders(true);
        walk
    }

    pub(super) fn has_strangers(&self) -> bool {
        !self.strangers.is_empty()
    }

    /// What there is now, without the content of files.
    pub(super) fn finish(mut self, ignored: Names) -> Snapshot {
        if ignored.iter().any(|name| self.earlier.find(name).is_some()) {
            return Walk::begin(self.area, &Snapshot::default(), Names::new()).finish(ignored);
        }
        self.skip(ignored);
        for (name, metadata) in std::mem::take(&mut self.strangers) {
            if !self.found.unseen.contains(Bytes::new(&name)) && self.add(name.clone(), &metadata).is_err() {
                self.found.unseen.insert(name.into());
            }
        }
        self.list_folders(false);
        self.found.items.sort_unstable_by(|one, other| one.name.cmp(&other.name));
        self.found
    }

    fn skip(&mut self, names: impl IntoIterator<Item = ByteBuf>) {
        let is_top = |name: &ByteBuf| self.area.tops.iter().any(|top| self.area.name(top) == Some(name));
        self.found.unseen.extend(names.into_iter().filter(|name| !is_top(name)));
    }

    fn list_folders(&mut self, only_known: bool) {
        while let Some(folder) = self.folders.pop() {
            if self.list(&folder, only_known).is_err() {
                self.found.unseen.insert(folder.into());
            }
        }
    }

    fn list(&mut self, folder: &[u8], only_known: bool) -> io::Result<()> {
        let separator: &[u8] = if folder.is_empty() { b"" } else { b"/" };
        for entry in self.area.path(folder).read_dir()? {
            let entry = entry?;
            let own_name = entry.file_name();
            let name = [folder, separator, own_name.as_bytes()].concat();
            if own_name == ".git" || self.found.unseen.contains(Bytes::new(&name)) {
                continue;
            }
            let metadata = match entry.metadata() {
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                metadata => metadata?,
            };
            if !only_known || self.earlier.find(&name).is_some() {
                self.add(name, &metadata)?;
            } else if !(is_placeholder(&entry.path(), &metadata) && is_unused(&entry.path())) {
                self.strangers.push((name, metadata));
            }
        }
        Ok(())
    }

    fn add(&mut self, name: Vec<u8>, metadata: &Metadata) -> io::Result<()> {
        let path = || self.area.path(&name);
        let content = match metadata.file_type() {
            kind if kind.is_file() => Content::Unknown,
            kind if kind.is_symlink() => Content::Link(path().read_link()?.into()),
            kind if !kind.is_dir() => return Ok(()),
            _ if is_repository(&path()) => {
                self.found.unseen.insert(name.clone().into());
                Content::Repository
            }
            _ => {
                self.folders.push(name.clone());
                if is_placeholder(&path(), metadata) {
                    return Ok(());
                }
                Content::Folder
            }
        };
        self.found.items.push(Item { name: name.into(), stamp: Stamp::of(metadata), content });
        Ok(())
    }
}

/// The sandbox's placeholders come and go.
fn is_placeholder(path: &Path, metadata: &Metadata) -> bool {
    metadata.mode() & layout::PLACEHOLDER_MARK != 0
        && path.file_name().is_some_and(|name| name.as_bytes().starts_with(b"."))
}

fn is_unused(placeholder: &Path) -> bool {
    let is_keeper = |entry: DirEntry| {
        entry.file_name() == layout::PLACEHOLDER_FILE
            && entry.file_type().is_ok_and(|kind| kind.is_file())
            && text::read_file(&entry.path(), 1 << 10).is_ok_and(|text| text == layout::PLACEHOLDER_TEXT)
    };
    placeholder.read_dir().is_ok_and(|entries| entries.flatten().all(is_keeper))
}

fn is_repository(folder: &Path) -> bool {
    folder.join(".git").exists() && layout::git_root(folder) == Some(folder)
}

pub(super) fn ignored(git: &Git) -> Result<Names> {
    let listing = git.output(&["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"])?;
    let names: Vec<_> = listing.split(|byte| *byte == 0).collect();
    // A folder whose content is listed too is not ignored itself: it just has nothing else in it yet.
    let leaves = names.windows(2).filter(|pair| !(pair[0].ends_with(b"/") && pair[1].starts_with(pair[0])));
    Ok(leaves.map(|pair| ByteBuf::from(pair[0].strip_suffix(b"/").unwrap_or(pair[0]))).collect())
}
