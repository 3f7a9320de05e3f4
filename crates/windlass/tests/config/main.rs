//! Configuration, trust and instructions, as a user of the binary meets them.

mod doctor;
mod generated;
mod instructions;
mod settings;
mod trust;

use testkit::Rig;

fn rig() -> Rig {
    Rig::new(env!("CARGO_BIN_EXE_windlass"))
}

/// Those of the words that the model's latest request holds between `<` and `>`, in its order.
fn told(rig: &Rig, words: &str) -> String {
    let body = rig.model.latest().body().to_string();
    let marked = body.split('<').skip(1).filter_map(|rest| Some(rest.split_once('>')?.0));
    marked.filter(|mark| words.split(' ').any(|word| word == *mark)).collect::<Vec<_>>().join(" ")
}
