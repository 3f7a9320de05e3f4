//! The layers of confinement. No one of them is enough: read-only mounts do not cover devices or sockets, Landlock
//! does not cover `chmod`, and seccomp cannot read a path.

pub(crate) mod landlock;
pub(crate) mod mounts;
pub(crate) mod namespace;
pub(crate) mod privileges;
pub(crate) mod seccomp;

/// The host's devices that any command may use.
const HARMLESS_DEVICES: [&str; 6] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];
