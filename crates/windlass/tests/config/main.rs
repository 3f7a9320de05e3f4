//! Configuration, trust and instructions, as a user of the binary meets them.

mod doctor;

use testkit::Rig;

fn rig() -> Rig {
    Rig::new(env!("CARGO_BIN_EXE_windlass"))
}
