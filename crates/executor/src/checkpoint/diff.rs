//! What several turns changed together, written by git so that `git apply` takes it.

use std::fs;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::Result;
use protocol::ThreadDiffResponse;

use super::changes::{Account, Changes};
use super::git::{self, Git};
use super::store::{Area, TurnFolder};
use crate::work::entry::Entry;
use crate::work::transaction::Change;

/// `turns` come oldest first.
pub(super) fn diff(area: &Area, turns: &[TurnFolder], scratch: &Path) -> Result<ThreadDiffResponse> {
    let (mut diff, mut changes) = (ThreadDiffResponse::default(), Changes::new());
    for turn in turns {
        let mut account = Account::read(area, turn)?;
        let gaps = account.gaps(|_| true);
        diff.gaps.reasons.extend(gaps.reasons);
        diff.gaps.paths.extend(gaps.paths);
        for (path, Change { before, after }) in std::mem::take(&mut account.changes) {
            if account.is_in_effect(&path) {
                changes.entry(path).or_insert(Change { before, after: None }).after = after;
            }
        }
    }
    diff.gaps.reasons.dedup();

    // Text in another encoding could not travel as a string, so it goes as binary data.
    let named = changes.iter().filter_map(|(path, change)| Some((area.name(path)?, change)));
    let (plain, other): (Vec<_>, Vec<_>) = named.partition(|(_, change)| {
        [&change.before, &change.after].into_iter().flat_map(blob).all(|(_, bytes)| str::from_utf8(bytes).is_ok())
    });
    for (files, attribute) in [(plain, "!diff"), (other, "-diff")].into_iter().filter(|(files, _)| !files.is_empty()) {
        let folder = tempfile::tempdir_in(scratch)?;
        let git = Git::private(folder.path());
        furnish(folder.path(), attribute)?;
        let import = |input: &mut dyn Write| {
            commit(input, "before", files.iter().map(|(name, change)| (*name, &change.before)))?;
            commit(input, "after", files.iter().map(|(name, change)| (*name, &change.after)))
        };
        git.converse(&["fast-import", "--quiet", "--depth=0"], import, git::read_all)?;
        let patch = git.output(&["diff-tree", "--patch", "--binary", "before", "after"])?;
        diff.diff.push_str(&String::from_utf8_lossy(&patch));
    }
    Ok(diff)
}

/// A bare repository that is about to be thrown away. `git init` would be one more process.
fn furnish(folder: &Path, attribute: &str) -> io::Result<()> {
    ["info", "objects", "refs"].into_iter().try_for_each(|name| fs::create_dir(folder.join(name)))?;
    fs::write(folder.join("HEAD"), "ref: refs/heads/after\n")?;
    fs::write(
        folder.join("config"),
        "[core]\nbare = true\nfsync = none\ncompression = 0\n[fastimport]\nunpackLimit = 0\n",
    )?;
    fs::write(folder.join("info/attributes"), format!("* {attribute}\n"))
}

fn commit<'a>(
    input: &mut dyn Write,
    branch: &str,
    files: impl Iterator<Item = (&'a [u8], &'a Option<Entry>)>,
) -> io::Result<()> {
    writeln!(input, "commit refs/heads/{branch}\ncommitter windlass <> 0 +0000\ndata 0")?;
    for (name, (mode, bytes)) in files.filter_map(|(name, entry)| Some((name, blob(entry)?))) {
        writeln!(input, "M {mode} inline {}\ndata {}", git::quoted(name), bytes.len())?;
        input.write_all(bytes)?;
    }
    writeln!(input)
}

/// Git's mode and content.
fn blob(entry: &Option<Entry>) -> Option<(&str, &[u8])> {
    match entry.as_ref()? {
        Entry::File { bytes, mode } if mode.is_some_and(|mode| mode & 0o100 != 0) => Some(("100755", bytes)),
        Entry::File { bytes, .. } => Some(("100644", bytes)),
        Entry::Link(target) => Some(("120000", target.as_bytes())),
        Entry::Folder { .. } => None,
    }
}
