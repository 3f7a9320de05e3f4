//! The snapshot before a turn. It reads only files that neither the previous snapshot nor the index vouches for.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::thread;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Result, anyhow};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::OFlags;

use super::git::Git;
use super::index::{self, Indexed};
use super::snapshot::{Content, Item, Snapshot, Stamp};
use super::store::{self, Area, CONTENT_LIMIT, FILE_LIMIT};
use super::walk::{self, Names, Walk};

/// In bytes. Making them is quicker than reading a large index.
const FEW_COPIES: u64 = 1 << 20;

pub(super) fn take(area: &Area, is_alone: bool) -> Result<()> {
    thread::Builder::new().spawn(exit_when_unheard)?;
    let (begun, git) = (SystemTime::now(), Git::of(&area.root));
    let previous: Snapshot = store::values(&area.latest()).pop().unwrap_or_default();
    let (mut snapshot, index) = look(area, &git, &previous)?;
    snapshot.begun = begun.duration_since(UNIX_EPOCH)?.as_nanos().try_into()?;
    let index_written = snapshot.index.map_or(0, |stamp| stamp.modified);

    let (mut to_hash, mut to_copy) = (Vec::new(), Vec::new());
    for item in snapshot.items.iter_mut().filter(|item| can_be_kept(item)) {
        let find = |index: &[Indexed]| index.binary_search_by(|entry| (*entry.name).cmp(&item.name)).ok();
        let indexed = index.as_ref().and_then(|index| index.get(find(index)?));
        match (known(&previous, item), indexed.filter(|entry| entry.blob_size == Some(item.stamp.size))) {
            (Some(blob @ Content::Blob(_)), _) if index.is_none() => item.content = blob.clone(),
            (Some(Content::Blob(id)), Some(entry)) if *id == entry.id => item.content = Content::Blob(id.clone()),
            (_, Some(entry)) if entry.vouches_for(&item.stamp, index_written) => {
                item.content = Content::Blob(entry.id.clone());
            }
            (Some(copy @ Content::Copy(_)), _) => {
                item.content = copy.clone();
                to_copy.push(item);
            }
            (_, Some(entry)) => to_hash.push((item, &entry.id)),
            (_, None) => to_copy.push(item),
        }
    }
    let mut ids = index::hash(&git, &to_hash.iter().map(|(item, _)| &item.name[..]).collect::<Vec<_>>()).into_iter();
    for (item, id) in to_hash {
        match ids.next().is_some_and(|found| found == **id) {
            true => item.content = Content::Blob(id.clone()),
            false => to_copy.push(item),
        }
    }
    let copies = copy(area, to_copy)?;
    store::replace(&area.latest(), |file| {
        store::append(file, &snapshot)?;
        file.flush()?;
        Ok(file.get_ref().set_modified(begun)?)
    })?;
    remove_copies_but(area, &copies, is_alone);
    Ok(())
}

/// The files, and git's index unless that is as it was and would spare few copies.
fn look(area: &Area, git: &Git, previous: &Snapshot) -> Result<(Snapshot, Option<Vec<Indexed>>)> {
    thread::scope(|scope| {
        let ignored = thread::Builder::new().spawn_scoped(scope, || walk::ignored(git))?;
        let (head, index_file) = git.head_and_index()?;
        let stamp = area.root.join(index_file).metadata().ok().as_ref().map(Stamp::of);
        let is_same = stamp == previous.index && stamp.is_none_or(|it| previous.is_after(it.changed));
        let index = (!is_same).then(|| thread::Builder::new().spawn_scoped(scope, || read_index(git, previous)));
        let walk = Walk::begin(area, previous, Names::new());
        let snapshot = Snapshot { head, index: stamp, ..walk.finish(join(ignored)?) };
        let unknown = snapshot.items.iter().filter(|item| can_be_kept(item) && known(previous, item).is_none());
        let index = match index {
            Some(reading) => Some(join(reading?)?),
            None if unknown.map(|item| blocks(item.stamp.size)).sum::<u64>() <= FEW_COPIES => None,
            None => Some(read_index(git, previous)?),
        };
        Ok((snapshot, index))
    })
}

fn join<T>(work: thread::ScopedJoinHandle<Result<T>>) -> Result<T> {
    work.join().map_err(|_| anyhow!("git's answer could not be read"))?
}

fn can_be_kept(item: &Item) -> bool {
    item.stamp.is_file() && item.stamp.size <= FILE_LIMIT
}

/// The content of `item`, if it has not changed since a snapshot that has it.
fn known<'a>(previous: &'a Snapshot, item: &Item) -> Option<&'a Content> {
    let old = previous.find(&item.name).filter(|old| previous.still_holds(old, &item.stamp))?;
    Some(&old.content).filter(|content| **content != Content::Unknown)
}

/// A turn without calls does not wait for its snapshot, which must then not outlive it.
fn exit_when_unheard() {
    let output = io::stdout();
    let mut watched = [PollFd::new(&output, PollFlags::empty())];
    if poll(&mut watched, None).is_ok() && watched[0].revents().contains(PollFlags::ERR) {
        std::process::exit(1);
    }
}

fn read_index(git: &Git, previous: &Snapshot) -> Result<Vec<Indexed>> {
    let mut entries = index::read(git)?;
    for entry in &mut entries {
        let is_same = |old: &&Item| matches!(&old.content, Content::Blob(id) if *id == entry.id);
        entry.blob_size = previous.find(&entry.name).filter(is_same).map(|old| old.stamp.size);
    }
    index::measure(git, entries.iter_mut().filter(|entry| entry.blob_size.is_none()).collect())?;
    Ok(entries)
}

/// The smallest come first, as far as the limit goes. Returns the copies in use.
fn copy(area: &Area, mut items: Vec<&mut Item>) -> Result<HashSet<u64>> {
    fs::create_dir_all(area.copies())?;
    items.sort_unstable_by_key(|item| item.stamp.size);
    let (mut total, mut numbers) = (0, HashSet::new());
    for item in items {
        total += blocks(item.stamp.size);
        if total > CONTENT_LIMIT {
            item.content = Content::Unknown;
        } else if let Content::Copy(number) = item.content {
            numbers.insert(number);
        } else if let Ok(original) = open(&area.path(&item.name)) {
            let number = fastrand::u64(..);
            io::copy(&mut original.take(FILE_LIMIT), &mut File::create(area.copy(number))?)?;
            item.content = Content::Copy(number);
            numbers.insert(number);
        }
    }
    Ok(numbers)
}

fn open(path: &Path) -> io::Result<File> {
    File::options().read(true).custom_flags((OFlags::NOFOLLOW | OFlags::NONBLOCK).bits() as i32).open(path)
}

/// About what a file takes of the disk.
fn blocks(size: u64) -> u64 {
    size.max(1).next_multiple_of(4096)
}

/// Running turns may need the others, which therefore stay until they take too much room.
fn remove_copies_but(area: &Area, used: &HashSet<u64>, is_alone: bool) {
    let is_used = |entry: &fs::DirEntry| entry.file_name().to_string_lossy().parse().is_ok_and(|it| used.contains(&it));
    let unused: Vec<_> = area.copies().read_dir().into_iter().flatten().flatten().filter(|it| !is_used(it)).collect();
    let size = || unused.iter().flat_map(fs::DirEntry::metadata).map(|it| blocks(it.len())).sum::<u64>();
    if is_alone || size() > CONTENT_LIMIT {
        unused.iter().for_each(|entry| drop(fs::remove_file(entry.path())));
    }
}
