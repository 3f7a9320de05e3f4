//! Gives up capabilities for good.

use std::io;

use rustix::thread::{self, CapabilitySet, CapabilitySets};

/// Root has to be able to work in a folder that someone else owns, as it does in most containers.
fn kept_of(held: CapabilitySet) -> CapabilitySet {
    let over_files = CapabilitySet::CHOWN | CapabilitySet::DAC_OVERRIDE | CapabilitySet::FOWNER | CapabilitySet::FSETID;
    if rustix::process::geteuid().is_root() { held & over_files } else { CapabilitySet::empty() }
}

/// Limits what any descendant can get by `exec`. This process keeps what it has.
pub(crate) fn bound() -> io::Result<()> {
    let held = thread::capabilities(None)?.permitted;
    if held.contains(CapabilitySet::SETPCAP) {
        for capability in (held - kept_of(held)).iter().filter(|capability| capability.bits().is_power_of_two()) {
            thread::remove_capability_from_bounding_set(capability)?;
        }
    }
    Ok(())
}

pub(crate) fn drop() -> io::Result<()> {
    let kept = kept_of(thread::capabilities(None)?.permitted);
    thread::clear_ambient_capability_set()?;
    thread::set_capabilities(
        None,
        CapabilitySets { effective: kept, permitted: kept, inheritable: CapabilitySet::empty() },
    )?;
    // From here on, no `exec` can gain what was dropped.
    Ok(thread::set_no_new_privs(true)?)
}
