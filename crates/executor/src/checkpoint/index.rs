//! The user's index, as far as it tells which files git holds byte for byte.

use std::io::BufRead;

use anyhow::{Context, Result};

use super::git::{self, Git};
use super::snapshot::{Stamp, nanoseconds};

pub(super) struct Indexed {
    pub(super) name: Box<[u8]>,
    pub(super) id: Box<str>,
    changed: i64,
    modified: i64,
    inode: u32,
    /// Of the file when it was added, and not of the blob.
    size: u32,
    pub(super) blob_size: Option<u64>,
    /// A filter may have changed its bytes and kept their number.
    is_filtered: bool,
}

impl Indexed {
    /// Whether the file is as git last saw it. One that changed in the tick of the index's writing may just seem so.
    pub(super) fn vouches_for(&self, stamp: &Stamp, index_written: i64) -> bool {
        let is_same = (self.changed, self.modified) == (stamp.changed, stamp.modified)
            && (self.inode, self.size) == (stamp.inode as u32, stamp.size as u32);
        is_same && stamp.changed < index_written && !self.is_filtered
    }
}

/// Its regular files, by name.
pub(super) fn read(git: &Git) -> Result<Vec<Indexed>> {
    let mut entries = git.converse(&["ls-files", "-z", "--stage", "--debug"], |_| Ok(()), parse)?;
    if entries.iter().any(|entry| entry.name.ends_with(b".gitattributes")) {
        let filtered = git.output(&["ls-files", "-z", ":(exclude,attr:!filter !working-tree-encoding)"])?;
        for name in filtered.split(|byte| *byte == 0) {
            if let Ok(at) = entries.binary_search_by(|entry| (*entry.name).cmp(name)) {
                entries[at].is_filtered = true;
            }
        }
    }
    Ok(entries)
}

fn parse(output: &mut dyn BufRead) -> Result<Vec<Indexed>> {
    const DETAIL_LINES: usize = 5;
    let (mut entries, mut heading, mut details) = (Vec::new(), Vec::new(), Vec::new());
    while output.read_until(0, &mut heading)? > 0 {
        for _ in 0..DETAIL_LINES {
            output.read_until(b'\n', &mut details)?;
        }
        if heading.starts_with(b"100") {
            entries.push(entry(&heading, &details).context("this git lists its index in a way that is unknown")?);
        }
        heading.clear();
        details.clear();
    }
    Ok(entries)
}

/// From `MODE ID STAGE\tNAME\0`, and the numbers for ctime, mtime, device, inode, user, group and size.
fn entry(heading: &[u8], details: &[u8]) -> Option<Indexed> {
    let (front, name) = heading.split_at(memchr::memchr(b'\t', heading)?);
    let digits = details.split(|byte| !byte.is_ascii_digit()).filter(|digits| !digits.is_empty());
    let mut numbers = digits.map(|digits| str::from_utf8(digits).ok()?.parse::<u32>().ok());
    let mut time = || Some(nanoseconds(numbers.next()??.into(), numbers.next()??.into()));
    Some(Indexed {
        name: name.get(1..name.len() - 1)?.into(),
        id: str::from_utf8(front).ok()?.split(' ').nth(1)?.into(),
        changed: time()?,
        modified: time()?,
        inode: numbers.nth(1)??,
        size: numbers.nth(2)??,
        blob_size: None,
        is_filtered: false,
    })
}

/// A blob of another size than its file has had its line ends converted, or is a pointer to the real content.
pub(super) fn measure(git: &Git, entries: Vec<&mut Indexed>) -> Result<()> {
    if entries.is_empty() {
        return Ok(());
    }
    let ask = |input: &mut dyn std::io::Write| entries.iter().try_for_each(|entry| writeln!(input, "{}", entry.id));
    let sizes = git.converse(&["cat-file", "--batch-check=%(objectsize)", "--buffer"], ask, git::read_all)?;
    for (entry, size) in entries.into_iter().zip(text::decode(&sizes).lines()) {
        entry.blob_size = size.parse().ok();
    }
    Ok(())
}

/// The ids that these files would have as blobs. It stops at one that cannot be read.
pub(super) fn hash(git: &Git, names: &[&[u8]]) -> Vec<String> {
    let mut ids = Vec::new();
    if !names.is_empty() {
        let _ = git.converse(
            &["hash-object", "--no-filters", "--stdin-paths"],
            |input| names.iter().try_for_each(|name| writeln!(input, "{}", git::quoted(name))),
            |output| {
                ids.extend(output.lines().map_while(Result::ok));
                Ok(())
            },
        );
    }
    ids
}
