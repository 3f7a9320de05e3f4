//! Where a project begins, and what its instructions are called. The configuration and the executor must agree.

use std::path::Path;

use serde::{Deserialize, Serialize};

/// In a folder, the first with words in it counts.
pub const INSTRUCTION_FILES: [&str; 5] = ["AGENTS.override.md", "AGENTS.md", "AGENTS.MD", "Agents.md", "agents.md"];
/// The most that one of the sandbox's placeholder folders holds.
pub const PLACEHOLDER_FILE: &str = ".gitignore";
/// `git clean -d` and `git stash -u` remove an empty folder, but pass over one that holds only what is ignored.
pub const PLACEHOLDER_TEXT: &str = "# windlass removes this folder when it ends.\n/.gitignore\n";
/// The sticky bit, which marks a placeholder as ours, also after a kill.
pub const PLACEHOLDER_MARK: u32 = 0o1000;

/// How to find a project's AGENTS.md files.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Documents {
    /// Zero in a project that is marked untrusted.
    pub max_bytes: usize,
    pub fallback_names: Vec<String>,
    pub root_markers: Vec<String>,
}

/// The nearest folder, from `cwd` up, that holds one of the markers.
pub fn root<'a>(cwd: &'a Path, markers: &[impl AsRef<Path>]) -> Option<&'a Path> {
    cwd.ancestors().find(|folder| markers.iter().any(|marker| is_marker(&folder.join(marker))))
}

pub fn git_root(cwd: &Path) -> Option<&Path> {
    root(cwd, &[".git"])
}

/// Each folder from the project's root down to `cwd`. With no marker, `cwd` is the root.
pub fn folders<'a>(cwd: &'a Path, markers: &[String]) -> Vec<&'a Path> {
    let root = root(cwd, markers).unwrap_or(cwd);
    let mut folders: Vec<_> = cwd.ancestors().take_while(|folder| folder.starts_with(root)).collect();
    folders.reverse();
    folders
}

fn is_marker(path: &Path) -> bool {
    let is_placeholder = |entries: std::fs::ReadDir| entries.flatten().all(|it| it.file_name() == PLACEHOLDER_FILE);
    path.exists() && !path.read_dir().is_ok_and(is_placeholder)
}
