//! The names of the workspace's files, for a person to pick from.

use std::collections::VecDeque;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::Result;
use protocol::Access;
use sandbox::Rules;

use crate::checkpoint::git::Git;

const MOST_FILES: usize = 100_000;
const MOST_BYTES: u64 = 8 << 20;
/// Outside a repository nothing says what to leave out, and the folder may be a whole home.
const MOST_WALKED: usize = 20_000;

/// Relative to `cwd`. What git ignores and what the sandbox hides are left out.
pub(super) fn list(cwd: &Path, rules: &Rules) -> Vec<String> {
    let paths = layout::git_root(cwd).and_then(|root| known_to_git(root).ok()).unwrap_or_else(|| walk(cwd));
    let visible = paths.iter().filter(|path| rules.access(path) != Access::Deny && path.symlink_metadata().is_ok());
    visible.filter_map(|path| Some(path.strip_prefix(cwd).ok()?.to_str()?.to_owned())).take(MOST_FILES).collect()
}

fn known_to_git(root: &Path) -> Result<Vec<PathBuf>> {
    let arguments = ["ls-files", "-z", "--cached", "--others", "--exclude-standard", "--deduplicate"];
    let mut names = Vec::new();
    Git::of(root).converse(
        &arguments,
        |_| Ok(()),
        |output| {
            output.take(MOST_BYTES).read_to_end(&mut names)?;
            Ok(std::io::copy(output, &mut std::io::sink())?)
        },
    )?;
    let whole = names.split_inclusive(|byte| *byte == 0).filter_map(|name| name.strip_suffix(b"\0"));
    Ok(whole.filter_map(|name| Some(root.join(str::from_utf8(name).ok()?))).collect())
}

/// The nearest first, and without hidden folders.
fn walk(cwd: &Path) -> Vec<PathBuf> {
    let (mut files, mut folders, mut seen) = (Vec::new(), VecDeque::from([cwd.to_owned()]), 0);
    while let Some(folder) = folders.pop_front() {
        for entry in folder.read_dir().into_iter().flatten().flatten().take(MOST_WALKED - seen) {
            seen += 1;
            if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                files.push(entry.path());
            } else if !entry.file_name().as_encoded_bytes().starts_with(b".") {
                folders.push_back(entry.path());
            }
        }
    }
    files
}
