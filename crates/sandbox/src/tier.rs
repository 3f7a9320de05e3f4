//! What this host lets the sandbox do.

use rustix::process::{PidfdFlags, PidfdGetfdFlags, getpid, pidfd_getfd, pidfd_open};
use serde::{Deserialize, Serialize};

use crate::{broker, sys};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Tier {
    /// Tier A: namespaces and mounts, with Landlock and seccomp.
    Namespaces,
    /// Tier B: Landlock and seccomp alone.
    Landlock,
    /// Supervised, but not confined.
    Unconfined,
}

impl Tier {
    /// How to get tier A.
    pub const REMEDY: &str = "Allow user namespaces (Docker: `--security-opt seccomp=unconfined --security-opt \
        systempaths=unconfined`; Ubuntu: install packaging/apparmor/windlass)";
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Abilities {
    pub tier: Tier,
    /// The Landlock ABI in use, or 0.
    pub landlock: u8,
    /// Shepherds can check and make their commands' connections.
    pub broker: bool,
}

impl Abilities {
    pub const UNCONFINED: Self = Self { tier: Tier::Unconfined, landlock: 0, broker: false };

    pub(crate) fn probe(tier: Tier) -> Self {
        // Seccomp cannot fake a version, so a debug build can be told to act as on an older kernel.
        let cap = std::env::var("WINDLASS_MAX_LANDLOCK_ABI").ok().filter(|_| cfg!(debug_assertions));
        let version = sys::landlock_version().min(cap.and_then(|cap| cap.parse().ok()).unwrap_or(u8::MAX));
        // The first version refuses every rename between folders.
        let landlock = if version < 2 { 0 } else { version };
        let can_borrow = pidfd_open(getpid(), PidfdFlags::empty())
            .and_then(|own| pidfd_getfd(&own, rustix::stdio::raw_stdin(), PidfdGetfdFlags::empty()));
        let scope = std::fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").unwrap_or_default();
        Self { tier, landlock, broker: can_borrow.is_ok() && yama_allows(&scope, tier) && broker::can_list_sockets() }
    }

    /// Whether commands can reach a proxy, and servers that other commands started.
    pub fn has_loopback(self) -> bool {
        self.tier != Tier::Landlock || self.broker
    }

    /// Whether Landlock can tell the host's Unix sockets from a command's own.
    pub(crate) fn landlock_sees_sockets(self) -> bool {
        self.landlock >= 9
    }

    pub fn has_unix_sockets(self) -> bool {
        self.tier == Tier::Unconfined || self.broker || self.landlock_sees_sockets()
    }
}

/// Whether a shepherd may borrow its command's sockets. Borrowing one's own, as the probe does, is always allowed.
fn yama_allows(scope: &str, tier: Tier) -> bool {
    match scope.trim() {
        // It takes a capability, which a shepherd has in its own user namespace.
        "2" => tier == Tier::Namespaces,
        "3" => false,
        _ => true,
    }
}
