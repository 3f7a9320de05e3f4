//! Where git keeps what it would run or obey.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::work::entry::resolve;

const POINTER_LIMIT: usize = 8 << 10;
const NESTING_LIMIT: usize = 8;

/// The folders behind a `.git`: itself, or a worktree's or submodule's own and its common one.
pub(super) fn git_folders(entry: &Path) -> Vec<PathBuf> {
    let follow = |file: &Path, prefix: &str| {
        let text = text::read_file(Some(file).filter(|file| file.is_file())?, POINTER_LIMIT).ok()?;
        Some(resolve(&file.parent()?.join(text.strip_prefix(prefix)?.trim())))
    };
    let own = follow(entry, "gitdir:").unwrap_or_else(|| resolve(entry));
    let common = follow(&own.join("commondir"), "");
    [own].into_iter().chain(common).filter(|folder| folder.join("HEAD").is_file()).collect()
}

/// The paths in a git folder, present or not, through which git can be made to run a program.
pub(super) fn executable_parts(folder: &Path) -> Vec<PathBuf> {
    let mut parts = Vec::new();
    let mut pending = vec![(folder.to_owned(), 0)];
    while let Some((folder, depth)) = pending.pop() {
        // A submodule's name can have slashes, so a folder under `modules` may be just a step on the way.
        let nested = match depth == 0 || folder.join("HEAD").exists() {
            true => {
                parts.extend(["config", "config.worktree", "commondir", "hooks"].map(|name| folder.join(name)));
                vec![folder.join("modules"), folder.join("worktrees")]
            }
            false => vec![folder],
        };
        let entries = nested.iter().flat_map(|folder| folder.read_dir()).flatten().flatten();
        let folders =
            entries.filter(|entry| depth < NESTING_LIMIT && entry.file_type().is_ok_and(|kind| kind.is_dir()));
        pending.extend(folders.map(|entry| (entry.path(), depth + 1)));
    }
    parts
}

/// The submodules in the output of `git ls-files -z --stage`.
pub(super) fn submodules(root: &Path, listing: &[u8]) -> Vec<PathBuf> {
    let gitlinks = listing.split(|byte| *byte == 0).filter(|line| line.starts_with(b"160000 "));
    let names = gitlinks.filter_map(|line| line.splitn(2, |byte| *byte == b'\t').nth(1));
    names.map(|name| root.join(std::ffi::OsStr::from_bytes(name))).collect()
}
