//! Lets tools write their caches without touching the real ones, whose contents the user's own builds would run.
//!
//! Each cache gets an overlay, and so is warm. Where that cannot be, a variable points the tool to a private folder.

use std::fs::{self, DirBuilder, File};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use protocol::{Access, Network};
use sandbox::{Overlay, Tier};

use super::session::{open_up, remove_tree, remove_unused};
use super::startup::Workspace;
use crate::variables::Variables;
use crate::work::entry::resolve;

const KEPT_FOR: Duration = Duration::from_secs(7 * 24 * 3600);

struct Cache {
    name: &'static str,
    in_home: &'static str,
    variable: Option<&'static str>,
    /// Offline, the real one is of more use read-only than an empty one is writable.
    holds_downloads: bool,
}

const CACHES: [Cache; 7] = [
    Cache { name: "xdg", in_home: ".cache", variable: Some("XDG_CACHE_HOME"), holds_downloads: false },
    Cache { name: "cargo", in_home: ".cargo", variable: Some("CARGO_HOME"), holds_downloads: true },
    Cache { name: "npm", in_home: ".npm", variable: Some("npm_config_cache"), holds_downloads: false },
    Cache { name: "pnpm", in_home: ".local/share/pnpm/store", variable: None, holds_downloads: true },
    Cache { name: "go", in_home: "go/pkg", variable: Some("GOMODCACHE"), holds_downloads: true },
    Cache { name: "gradle", in_home: ".gradle", variable: Some("GRADLE_USER_HOME"), holds_downloads: false },
    Cache { name: "maven", in_home: ".m2", variable: None, holds_downloads: true },
];

/// Returns the lock on the folder that holds the changes. Two mounts must never share one.
pub(super) async fn provide(workspace: &Workspace, variables: &mut Variables) -> io::Result<File> {
    let Workspace { policy, jobs, session, .. } = workspace;
    let (slot, lock) = claim(&policy.state.join("caches"), &policy.roots[0])
        .or_else(|_| claim(&session.folder.join("caches"), &policy.roots[0]))?;
    let rules = policy.rules_without_placeholders();
    let place_of = |cache: &Cache| {
        let named = cache.variable.and_then(|name| variables.get(std::ffi::OsStr::new(name))).map(PathBuf::from);
        resolve(&named.filter(|path| path.is_absolute()).unwrap_or_else(|| policy.user_home.join(cache.in_home)))
    };
    let caches = CACHES.iter().map(|cache| (cache, place_of(cache)));
    let caches: Vec<_> = caches.filter(|(_, real)| rules.access(real) == Access::Read).collect();

    // An overlay would hide the workspace's own changes, were that inside the cache.
    let holds_nothing_of_ours = |real: &Path| !policy.named_paths().chain([&*slot]).any(|path| path.starts_with(real));
    let can_cover = |real: &Path| policy.tier == Tier::Namespaces && real.is_dir() && holds_nothing_of_ours(real);
    let mut overlays = Vec::new();
    for (cache, real) in caches.iter().filter(|(_, real)| can_cover(real)) {
        let (upper, work) = (slot.join(cache.name), slot.join(format!("{}.work", cache.name)));
        remove_tree(&work);
        [&upper, &work].into_iter().try_for_each(fs::create_dir_all)?;
        overlays.push(Overlay { target: real.clone(), upper, work });
    }
    let (targets, works): (Vec<_>, Vec<_>) = overlays.iter().map(|it| (it.target.clone(), it.work.clone())).unzip();
    let mounted = if overlays.is_empty() { Vec::new() } else { jobs.mount_overlays(overlays).await };
    // The kernel makes folders there that nobody may enter, on which the user's `rm -r` would fail.
    works.iter().for_each(|work| open_up(work));
    let mut writable: Vec<_> = targets.into_iter().zip(mounted).filter(|(_, it)| *it).map(|(path, _)| path).collect();

    let private = slot.join("private");
    fs::create_dir_all(&private)?;
    let is_offline = policy.permissions.network == Network::Offline;
    for (cache, real) in caches.iter().filter(|(_, real)| !writable.contains(real)) {
        if let Some(name) = cache.variable.filter(|_| !(is_offline && cache.holds_downloads)) {
            let folder = private.join(cache.name);
            furnish(&folder, real);
            variables.insert(name.into(), folder.into());
        }
    }
    writable.push(private);
    policy.late.borrow_mut().caches = writable;
    Ok(lock)
}

/// Cargo keeps its registries' addresses with its cache. Commands can write `private`, so no link there is followed.
fn furnish(private: &Path, real: &Path) {
    if fs::create_dir(private).is_ok()
        && let Ok(mut settings) = File::open(real.join("config.toml"))
        && let Ok(mut copy) = File::create_new(private.join("config.toml"))
    {
        let _ = io::copy(&mut settings, &mut copy);
    }
}

fn claim(parent: &Path, workspace: &Path) -> io::Result<(PathBuf, File)> {
    // Overlays are not synced, so what was written before a restart cannot be trusted.
    let boot = fs::read("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    let key = BuildHasherDefault::<DefaultHasher>::new().hash_one((workspace, boot));
    remove_unused(parent, KEPT_FOR);
    for attempt in 0_u64.. {
        // The first slots are the warmest. Among hundreds of threads, trying each in turn would take long.
        let number = if attempt < 8 { attempt } else { fastrand::u64(..attempt * attempt / 4) };
        let slot = parent.join(format!("{key:016x}-{number}"));
        DirBuilder::new().recursive(true).mode(0o700).create(&slot)?;
        let lock = File::open(&slot)?;
        match lock.try_lock() {
            Ok(()) => return lock.set_modified(SystemTime::now()).map(|()| (slot, lock)),
            Err(fs::TryLockError::WouldBlock) => {}
            Err(fs::TryLockError::Error(error)) => return Err(error),
        }
    }
    Err(io::ErrorKind::QuotaExceeded.into())
}
