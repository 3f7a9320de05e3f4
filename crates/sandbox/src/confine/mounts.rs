//! A job's own view of the file system: all of it read-only, with a mount for each rule that says otherwise.

use std::collections::BTreeSet;
use std::fs::{DirBuilder, File};
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use anyhow::{Context as _, Result, ensure};
use protocol::Access;
use rustix::fs::{CWD, FileType, Mode, OFlags, ResolveFlags, fstat, openat2};
use rustix::mount::{MountFlags, MoveMountFlags, OpenTreeFlags, mount, mount_remount, move_mount, open_tree};

use crate::{Rules, sys};

const READ_ONLY: u64 = libc::MOUNT_ATTR_RDONLY | libc::MOUNT_ATTR_NOSUID;

/// A copy of a path and the mounts below it, not yet attached anywhere.
pub(super) struct Tree {
    mount: OwnedFd,
    kind: FileType,
}

/// Refuses links on the way, which an earlier command may have put there. A link at the end is opened itself.
pub(super) fn open_exactly(path: &Path) -> io::Result<OwnedFd> {
    let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    Ok(openat2(CWD, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS)?)
}

impl Tree {
    pub(super) fn copy(path: &Path) -> io::Result<Self> {
        let source = open_exactly(path)?;
        let how = OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::OPEN_TREE_CLOEXEC | OpenTreeFlags::AT_RECURSIVE;
        let mount = open_tree(&source, "", how | OpenTreeFlags::AT_EMPTY_PATH)?;
        Ok(Self { mount, kind: FileType::from_raw_mode(fstat(&source)?.st_mode) })
    }

    pub(super) fn attach(&self, path: &Path) -> io::Result<()> {
        let how = MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH | MoveMountFlags::MOVE_MOUNT_T_EMPTY_PATH;
        Ok(move_mount(&self.mount, "", open_exactly(path)?, "", how)?)
    }

    /// Creates something at `path` that this can be attached to.
    pub(super) fn make_room(&self, path: &Path, mode: u32) -> io::Result<()> {
        let folder = if self.kind.is_dir() { path } else { path.parent().unwrap_or(path) };
        DirBuilder::new().recursive(true).mode(mode).create(folder)?;
        if self.kind.is_dir() || path.exists() { Ok(()) } else { File::create(path).map(drop) }
    }
}

pub(crate) fn apply(rules: &Rules) -> Result<()> {
    sys::unshare_mounts().context("cannot create a mount namespace")?;
    let root = Path::new("/");
    let mut layers = Vec::new();
    for (path, access) in rules.iter().filter(|(path, _)| *path != root) {
        let layer = prepare(path, access).with_context(|| format!("cannot prepare {}", path.display()))?;
        layers.extend(layer.map(|tree| (path, access, tree)));
    }
    pin_ancestors(rules, layers.iter().map(|(path, ..)| *path)).context("cannot pin the protected folders")?;
    if rules.access(root) != Access::Write {
        sys::restrict_mounts(open_exactly(root)?.as_fd(), READ_ONLY).context("cannot make / read-only")?;
    }
    for (index, (path, access, tree)) in layers.iter().enumerate() {
        let inside: Vec<_> = layers[index + 1..].iter().filter(|(inner, ..)| inner.starts_with(path)).collect();
        let attached = match access {
            Access::Deny if !inside.is_empty() => hide_all_but(path, &inside),
            _ => tree.attach(path),
        };
        attached.with_context(|| format!("cannot mount {}", path.display()))?;
    }
    Ok(())
}

/// What is to cover `path`, or nothing if there is no such path.
fn prepare(path: &Path, access: Access) -> Result<Option<Tree>> {
    let Ok(metadata) = path.symlink_metadata() else { return Ok(None) };
    let source = match access {
        Access::Deny => Path::new(mask(metadata.is_dir())),
        _ => path,
    };
    let tree = Tree::copy(source)?;
    match access {
        Access::Write => ensure!(!tree.kind.is_symlink(), "it has been replaced by a link"),
        _ => sys::restrict_mounts(tree.mount.as_fd(), READ_ONLY)?,
    }
    Ok(Some(tree))
}

/// What covers a hidden path. No command may trace init, so these are refused even to root, who ignores modes and
/// would take an empty stand-in for the real thing: git would commit it.
fn mask(is_folder: bool) -> &'static str {
    match (is_folder, rustix::process::geteuid().is_root()) {
        (false, _) => "/proc/1/auxv",
        // Its mode keeps others out on every kernel.
        (true, false) => "/proc/1/map_files",
        // From Linux 6.10 on, not even a name in it can be looked up.
        (true, true) => "/proc/1/fdinfo",
    }
}

/// A mount point cannot be renamed, so no command can carry a protected path away with its parent and reuse the
/// name. The pins go in the tree that is about to be covered, where they add no boundary for other renames.
fn pin_ancestors<'a>(rules: &Rules, paths: impl Iterator<Item = &'a Path>) -> io::Result<()> {
    let is_movable = |folder: &&Path| folder.parent().is_some_and(|parent| rules.access(parent) == Access::Write);
    let folders: BTreeSet<_> = paths.flat_map(|path| path.ancestors().skip(1)).filter(is_movable).collect();
    folders.into_iter().try_for_each(|folder| Tree::copy(folder)?.attach(folder))
}

/// Covers `folder` with one that has only the ways to the layers inside it, and cannot be listed.
fn hide_all_but(folder: &Path, inside: &[&(&Path, Access, Tree)]) -> io::Result<()> {
    mount("tmpfs", folder, "tmpfs", MountFlags::NOSUID, c"mode=111")?;
    inside.iter().try_for_each(|(path, _, tree)| tree.make_room(path, 0o111))?;
    Ok(mount_remount(folder, MountFlags::BIND | MountFlags::RDONLY | MountFlags::NOSUID, "")?)
}
