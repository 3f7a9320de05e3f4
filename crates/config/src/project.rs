//! The project around a working directory, and how far the user trusts it.

use std::path::{Path, PathBuf};

use crate::Error;
use crate::files::{self, identity};
use crate::settings::{Settings, TrustLevel};
use crate::stack::Stack;

pub(crate) fn root_markers(settings: &Settings) -> Vec<String> {
    settings.project_root_markers.clone().unwrap_or_else(|| vec![".git".into()])
}

/// The nearest folder that holds a marker, or `cwd` itself.
pub(crate) fn root<'a>(cwd: &'a Path, settings: &Settings) -> &'a Path {
    layout::root(cwd, &root_markers(settings)).unwrap_or(cwd)
}

/// Each folder from the project's root down to `cwd`, and the trust that it has or inherits.
pub(crate) fn folders<'a>(cwd: &'a Path, stack: &Stack) -> Result<Vec<(&'a Path, Option<bool>)>, Error> {
    let mut recorded = Vec::new();
    for (path, project) in &stack.settings.projects {
        if let (Some(folder), Some(level)) = (identity(&stack.path(path)?), &project.trust_level) {
            recorded.push((folder, level));
        }
    }
    let trust_in = |folder: &Path| {
        let folder = identity(folder)?;
        let levels = recorded.iter().filter(|(recorded, _)| *recorded == folder).map(|(_, level)| level);
        levels.max_by_key(|level| level.span().start).map(|level| *level.get_ref() == TrustLevel::Trusted)
    };

    let folders = layout::folders(cwd, &root_markers(&stack.settings));
    let mut trust = folders.first().and_then(|root| trust_in(&main_checkout(root)?));
    let inherit = |folder| {
        trust = trust_in(folder).or(trust);
        (folder, trust)
    };
    Ok(folders.into_iter().map(inherit).collect())
}

/// The checkout of which `root` is a git worktree. Anyone can write a `.git` file, so the repository must point back.
fn main_checkout(root: &Path) -> Option<PathBuf> {
    let read = |path: &Path| path.is_file().then(|| files::read(path).ok()).flatten();
    let entry = root.join(read(&root.join(".git"))?.strip_prefix("gitdir:")?.trim()).canonicalize().ok()?;
    let worktrees = entry.parent().filter(|folder| folder.ends_with(".git/worktrees"))?;
    let pointer = entry.join(read(&entry.join("gitdir"))?.trim());
    let main = worktrees.parent()?.parent()?;
    files::is_same(pointer.parent()?, root).then(|| main.to_owned())
}
