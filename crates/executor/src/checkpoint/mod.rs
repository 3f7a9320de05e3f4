//! Checkpoints: what a turn found, what it changed, and the way back.
//!
//! A snapshot lists the files that git does not ignore. It leaves their content to the user's repository where that
//! has the very same bytes, and copies the rest. When the turn ends, both versions of each changed file go into the
//! turn's own record, which needs neither the copies nor the repository. All of this runs confined.

mod changes;
mod closing;
mod diff;
pub(crate) mod fingerprint;
pub(crate) mod git;
mod index;
mod opening;
pub(crate) mod patches;
mod revert;
mod snapshot;
pub(crate) mod store;
mod walk;

use std::path::PathBuf;

use anyhow::Result;
use protocol::{Gaps, UndoneFile};
use serde::{Deserialize, Serialize};

use self::store::{Area, TurnFolder};

/// What is asked of the checkpoints of a workspace. Turns are named by their ids.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Request {
    AwaitOpening,
    Close,
    Revert(Revert),
    Diff(Vec<String>),
    Fingerprint { paths: Vec<PathBuf>, salt: u64 },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Revert {
    pub turn: String,
    pub selection: Selection,
    pub is_dry_run: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Selection {
    /// The changes still in effect at or below these paths. Without any, all of them.
    Paths(Vec<PathBuf>),
    /// Those that were selected last: revert them again, or restore them.
    Latest { restore: bool },
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Reverted {
    /// Whether there is anything for [`Selection::Latest`] to mean.
    pub has_selected: bool,
    pub files: Vec<UndoneFile>,
    pub gaps: Gaps,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Task {
    /// `is_alone` says that no running turn needs an earlier snapshot.
    Open {
        area: Area,
        is_alone: bool,
    },
    Close {
        area: Area,
        turn: TurnFolder,
    },
    Revert {
        area: Area,
        turn: TurnFolder,
        revert: Revert,
    },
    Diff {
        area: Area,
        turns: Vec<TurnFolder>,
        scratch: PathBuf,
    },
}

/// Returns the result as JSON.
pub(crate) fn perform(task: Task) -> Result<String> {
    Ok(match task {
        Task::Open { area, is_alone } => serde_json::to_string(&opening::take(&area, is_alone)?)?,
        Task::Close { area, turn } => serde_json::to_string(&closing::record(&area, &turn)?)?,
        Task::Revert { area, turn, revert } => serde_json::to_string(&revert::revert(&area, &turn, &revert)?)?,
        Task::Diff { area, turns, scratch } => serde_json::to_string(&diff::diff(&area, &turns, &scratch)?)?,
    })
}

/// A path that JSON can carry.
fn shown(path: impl AsRef<std::ffi::OsStr>) -> PathBuf {
    path.as_ref().to_string_lossy().into_owned().into()
}
