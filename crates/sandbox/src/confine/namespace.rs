//! What init builds once in its namespaces: `/proc`, `/dev`, the loopback and the overlays.

use std::ffi::CString;
use std::fs::{self, File, Permissions};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use rustix::mount::{MountFlags, MountPropagationFlags, mount, mount_change};
use rustix::net::{AddressFamily, SocketType, socket};

use super::HARMLESS_DEVICES;
use super::mounts::Tree;
use crate::{Overlay, Setup, sys};

pub(crate) fn furnish(setup: &Setup) -> Result<()> {
    mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC).context("cannot change mounts")?;
    let inert = MountFlags::NOSUID | MountFlags::NODEV | MountFlags::NOEXEC;
    mount("proc", "/proc", "proc", inert, None).context("cannot mount /proc")?;
    build_dev(&setup.devices).context("cannot build /dev")?;
    if !setup.host_network {
        let socket = socket(AddressFamily::INET, SocketType::DGRAM, None)?;
        sys::raise_loopback(socket.as_fd()).context("cannot raise the loopback")?;
    }
    Ok(())
}

fn build_dev(extra: &[PathBuf]) -> Result<()> {
    let wanted = HARMLESS_DEVICES.iter().map(Path::new).chain(extra.iter().map(PathBuf::as_path));
    let kept: Vec<_> = wanted.filter_map(|path| Some((path, Tree::copy(path).ok()?))).collect();
    mount("tmpfs", "/dev", "tmpfs", MountFlags::NOSUID, c"mode=755")?;
    fs::create_dir("/dev/pts")?;
    mount("devpts", "/dev/pts", "devpts", MountFlags::NOSUID, c"newinstance,ptmxmode=0666,mode=0620")?;
    fs::create_dir("/dev/shm")?;
    fs::set_permissions("/dev/shm", Permissions::from_mode(0o1777))?;
    for (name, target) in [
        ("/dev/fd", "/proc/self/fd"),
        ("/dev/stdin", "/proc/self/fd/0"),
        ("/dev/stdout", "/proc/self/fd/1"),
        ("/dev/stderr", "/proc/self/fd/2"),
        ("/dev/ptmx", "pts/ptmx"),
    ] {
        symlink(target, name)?;
    }
    for (path, tree) in kept {
        tree.make_room(path, 0o755)?;
        tree.attach(path)?;
    }
    Ok(())
}

pub(crate) fn mount_overlay(overlay: &Overlay) -> Result<()> {
    // By descriptor, since the options have no way to quote a path.
    let (lower, upper, work) = (File::open(&overlay.target)?, File::open(&overlay.upper)?, File::open(&overlay.work)?);
    let [lower, upper, work] = [&lower, &upper, &work].map(|folder| format!("/proc/self/fd/{}", folder.as_raw_fd()));
    // Without `volatile`, unmounting would sync the whole file system that holds the upper folder.
    let options = CString::new(format!("lowerdir={lower},upperdir={upper},workdir={work},userxattr,volatile"))?;
    Ok(mount("overlay", &overlay.target, "overlay", MountFlags::NOSUID | MountFlags::NODEV, options.as_c_str())?)
}
