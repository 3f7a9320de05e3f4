//! Landlock: a second lock on writes where there are mounts, and the only lock on files where there are none.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use landlock::{
    ABI, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope,
};
use protocol::Access;
use rustix::fs::{FileType, fstat};

use super::HARMLESS_DEVICES;
use super::mounts::open_exactly;
use crate::init::Context;
use crate::{Rules, Tier};

const FIRST_WITH_SCOPES: u8 = 6;

fn ruleset() -> Ruleset {
    // By default a right that the kernel lacks would be skipped in silence.
    Ruleset::default().set_compatibility(CompatLevel::HardRequirement)
}

/// Without namespaces: lets init's descendants signal and reach one another, and nothing else.
pub(crate) fn enter_shared_layer(context: &Context) -> Result<()> {
    if context.abilities.landlock >= FIRST_WITH_SCOPES {
        // A layer that did not grant `Refer` would refuse every rename between folders.
        let layer = ruleset().handle_access(AccessFs::Refer)?.scope(Scope::Signal | Scope::AbstractUnixSocket)?;
        layer.create()?.add_rule(PathBeneath::new(open_exactly(Path::new("/"))?, AccessFs::Refer))?.restrict_self()?;
    }
    Ok(())
}

pub(crate) fn restrict(rules: &Rules, context: &Context) -> Result<()> {
    let abilities = context.abilities;
    if abilities.landlock == 0 {
        return Ok(());
    }
    let abi = ABI::from(i32::from(abilities.landlock));
    let mut handled = AccessFs::from_write(abi) & !AccessFs::ResolveUnix;
    let writes = handled & !(AccessFs::MakeChar | AccessFs::MakeBlock);
    let device_use = AccessFs::WriteFile | AccessFs::Truncate | AccessFs::IoctlDev;

    let mut grants: Vec<(PathBuf, BitFlags<AccessFs>)> = Vec::new();
    grants.extend(rules.with(Access::Write).map(|path| (path.into(), writes)));
    grants.extend(HARMLESS_DEVICES.iter().chain(&["/dev/ptmx", "/dev/pts"]).map(|path| (path.into(), device_use)));
    if abilities.landlock_sees_sockets() {
        handled |= AccessFs::ResolveUnix;
        // Never the workspace or /tmp, where the host has sockets too.
        let shm = (abilities.tier == Tier::Namespaces).then(|| PathBuf::from("/dev/shm"));
        let reachable = context.setup.unix_sockets.iter().chain([&context.setup.runtime_directory]).chain(&shm);
        grants.extend(reachable.map(|path| (path.clone(), AccessFs::ResolveUnix.into())));
    }
    if abilities.tier == Tier::Landlock {
        handled |= AccessFs::ReadFile;
        grants.extend(readable(rules).into_iter().map(|path| (path, AccessFs::ReadFile.into())));
    }

    let mut ruleset = ruleset().handle_access(handled)?;
    if abilities.tier == Tier::Namespaces && context.shares_network() && abilities.landlock >= FIRST_WITH_SCOPES {
        ruleset = ruleset.scope(Scope::AbstractUnixSocket)?;
    }
    let mut ruleset = ruleset.create()?;
    for (path, rights) in grants {
        let Ok(opened) = open_exactly(&path) else { continue };
        let rights = match FileType::from_raw_mode(fstat(&opened)?.st_mode) {
            FileType::Symlink => continue,
            FileType::Directory => rights & handled,
            _ => rights & handled & AccessFs::from_file(abi),
        };
        if !rights.is_empty() {
            ruleset = ruleset.add_rule(PathBeneath::new(opened, rights))?;
        }
    }
    ruleset.restrict_self()?;
    Ok(())
}

/// Landlock can only allow, so hiding a path means naming all that lies beside the way to it. That cannot work in a
/// writable folder, whose new files would be unreadable.
fn readable(rules: &Rules) -> Vec<PathBuf> {
    let is_enforceable = |path: &&Path| !rules.is_below_writable(path) && path.exists();
    let hidden: Vec<_> = rules.with(Access::Deny).filter(is_enforceable).collect();
    let exposed = rules.iter().filter(|(_, access)| *access != Access::Deny).map(|(path, _)| path.to_owned());
    let mut pending: Vec<PathBuf> = exposed.chain(["/".into()]).collect();
    let mut found = Vec::new();
    while let Some(path) = pending.pop() {
        if !hidden.iter().any(|hidden| hidden.starts_with(&path)) {
            found.push(path);
        } else if !hidden.contains(&path.as_path()) {
            pending.extend(fs::read_dir(&path).into_iter().flatten().flatten().map(|entry| entry.path()));
        }
    }
    found
}
