//! The snapshot before a turn. It reads only files that neither the previous snapshot nor the index vouches for.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Result, anyhow};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::OFlags;

use super::git::Git;
use super::index::{self, Indexed};
use super::snapshot::{Content, Item, Snapshot, Stamp};
use super::store::{self, Area, CONTENT_LIMIT, FILE_LIMIT};

pub(super) fn take(area: &Area, is_alone: bool) -> Result<()> {
    std::thread::Builder::new().spawn(exit_when_unheard)?;
    let (begun, git) = (SystemTime::now(), Git::of(&area.root));
    let (head, index_file) = git.head_and_index()?;
    let index_written = area.root.join(index_file).metadata().map_or(0, |metadata| Stamp::of(&metadata).modified);
    let previous: Snapshot = store::values(&area.latest()).pop().unwrap_or_default();
    let (mut snapshot, index) = std::thread::scope(|scope| -> Result<_> {
        let index = std::thread::Builder::new().spawn_scoped(scope, || read_index(&git, &previous))?;
        Ok((area.walk()?, index.join().map_err(|_| anyhow!("the index could not be read"))??))
    })?;
    (snapshot.head, snapshot.begun) = (head, begun.duration_since(UNIX_EPOCH)?.as_nanos().try_into()?);

    let (mut to_hash, mut to_copy) = (Vec::new(), Vec::new());
    for item in snapshot.items.iter_mut().filter(|item| item.stamp.is_file() && item.stamp.size <= FILE_LIMIT) {
        let known = previous.find(&item.name).filter(|old| previous.still_holds(old, &item.stamp));
        let indexed = index.binary_search_by(|entry| (*entry.name).cmp(&item.name)).ok().map(|at| &index[at]);
        match (known.map(|old| &old.content), indexed.filter(|entry| entry.blob_size == Some(item.stamp.size))) {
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
