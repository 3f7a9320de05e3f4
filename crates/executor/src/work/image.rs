//! Reads an image for the model. It is decoded here too, so that a hostile one meets the sandbox.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use protocol::Access;
use sandbox::Rules;

use super::entry::resolve;

pub(super) fn read(path: PathBuf, rules: &Rules) -> Result<String> {
    ensure!(rules.access(&resolve(&path)) != Access::Deny, "the sandbox hides it");
    Ok(picture::prepare(picture::Source::File(path))?)
}
