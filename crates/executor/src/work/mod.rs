//! Work on files. It runs in a process that is confined like a command, so the kernel has the last word on each path.

pub(crate) mod change;
mod edit;
pub(crate) mod entry;
mod files;
mod image;
mod survey;
pub(crate) mod transaction;

use std::path::PathBuf;

use anyhow::Result;
use sandbox::Rules;
use serde::{Deserialize, Serialize};

use self::entry::{Entry, RawPath};
use crate::Patch;
use crate::checkpoint::patches::PatchLog;
use crate::checkpoint::{self, fingerprint};

#[derive(Serialize, Deserialize)]
pub(crate) enum Work {
    Survey {
        cwd: PathBuf,
        documents: layout::Documents,
    },
    Patch(Patch, Option<PatchLog>),
    Checkpoint(checkpoint::Task),
    Image(PathBuf),
    Skill(PathBuf),
    Files(PathBuf),
    Change(PathBuf, change::Comparison),
    Fingerprint {
        paths: Vec<PathBuf>,
        salt: u64,
    },
    /// Make each path be just this, in order, whatever is there now.
    Restore(Vec<(RawPath, Option<Entry>)>),
}

/// A result as JSON, or why there is none.
pub(crate) type Outcome = Result<String, String>;

/// Takes an encoded [`Work`], and returns an encoded [`Outcome`].
pub(crate) fn run(input: &[u8], rules: &Rules) -> Vec<u8> {
    let outcome: Outcome = perform(input, rules).map_err(|error| format!("{error:#}"));
    postcard::to_stdvec(&outcome).unwrap_or_default()
}

pub(crate) fn outcome(output: &[u8]) -> Outcome {
    postcard::from_bytes(output).unwrap_or_else(|_| Err("the process that works on files was killed".into()))
}

fn perform(input: &[u8], rules: &Rules) -> Result<String> {
    Ok(match postcard::from_bytes(input)? {
        Work::Survey { cwd, documents } => serde_json::to_string(&survey::survey(&cwd, &documents, rules))?,
        Work::Patch(patch, log) => serde_json::to_string(&edit::apply(&patch, rules, log)?)?,
        Work::Change(cwd, comparison) => serde_json::to_string(&change::find(&cwd, &comparison, rules)?)?,
        Work::Files(cwd) => serde_json::to_string(&files::list(&cwd, rules))?,
        Work::Image(path) => serde_json::to_string(&image::read(path, rules)?)?,
        Work::Skill(path) => serde_json::to_string(&survey::read_skill(&path, rules)?)?,
        Work::Checkpoint(task) => checkpoint::perform(task)?,
        Work::Fingerprint { paths, salt } => serde_json::to_string(&fingerprint::take(&paths, salt, rules))?,
        Work::Restore(entries) => serde_json::to_string(&entry::restore(&entries)?)?,
    })
}
