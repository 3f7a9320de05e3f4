//! Gives up capabilities for good.

use std::io;

use rustix::thread::{self, CapabilitySet, CapabilitySets};

use crate::Tier;

pub(crate) fn drop(tier: Tier) -> io::Result<()> {
    let held = thread::capabilities(None)?.permitted;
    // Root has to be able to work in a folder that someone else owns, as it does in most containers.
    let kept = match rustix::process::geteuid().is_root() {
        true => {
            held & (CapabilitySet::CHOWN | CapabilitySet::DAC_OVERRIDE | CapabilitySet::FOWNER | CapabilitySet::FSETID)
        }
        false => CapabilitySet::empty(),
    };
    if tier == Tier::Namespaces || held.contains(CapabilitySet::SETPCAP) {
        for capability in (held - kept).iter().filter(|capability| capability.bits().is_power_of_two()) {
            thread::remove_capability_from_bounding_set(capability)?;
        }
    }
    thread::clear_ambient_capability_set()?;
    thread::set_capabilities(
        None,
        CapabilitySets { effective: kept, permitted: kept, inheritable: CapabilitySet::empty() },
    )?;
    // From here on, no `exec` can gain what was dropped.
    Ok(thread::set_no_new_privs(true)?)
}
