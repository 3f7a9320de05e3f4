//! The changes that are known to be a turn's, and which of them have been undone.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use protocol::Gaps;
use serde::{Deserialize, Serialize};

use super::closing::{self, Finding};
use super::store::{self, Area, TurnFolder};
use super::{patches, shown};
use crate::work::entry::{Entry, RawPath};
use crate::work::transaction::Change;

pub(super) type Changes = BTreeMap<PathBuf, Change>;

#[derive(Default)]
pub(super) struct Account {
    pub(super) head: String,
    pub(super) changes: Changes,
    /// Why only patches count.
    doubt: Option<String>,
    /// What changed during the turn, beyond what `changes` says.
    rest: Vec<PathBuf>,
    pub(super) undone: Undone,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Undone {
    pub(super) paths: BTreeSet<RawPath>,
    /// What the latest undo selected.
    pub(super) latest: BTreeSet<RawPath>,
}

impl Account {
    pub(super) fn read(area: &Area, turn: &TurnFolder) -> Result<Self> {
        let undone = store::values(&turn.undone()).pop().unwrap_or_default();
        let mut account = Self { doubt: turn.doubt(), undone, ..Self::default() };
        let mut findings = store::values(&turn.record());
        let is_closed = !findings.is_empty();
        if !is_closed {
            account.doubt = Some("the turn has no closing snapshot, as it was cut off or is still running".into());
            closing::compare(area, turn, |finding| {
                findings.push(finding);
                Ok(())
            })?;
        }
        if account.doubt.is_some() {
            account.changes = patches::read(turn).1;
        }
        for finding in findings {
            match finding {
                Finding::Head(head) => account.head = head,
                Finding::Changed(path, Some(change)) if account.doubt.is_none() => {
                    account.changes.insert(path.into(), change);
                }
                Finding::Changed(path, change) => account.weigh(path.into(), change, is_closed),
            }
        }
        Ok(account)
    }

    /// Decides on a change that the snapshots alone do not settle.
    fn weigh(&mut self, path: PathBuf, seen: Option<Change>, is_closed: bool) {
        match (self.changes.get(&path), &seen) {
            (Some(patched), Some(seen)) if patched == seen => return,
            (Some(patched), Some(seen)) if is_closed && patched.after != seen.after => drop(self.changes.remove(&path)),
            _ => {}
        }
        if seen.is_none_or(|seen| seen.concerns_file()) {
            self.rest.push(path);
        }
    }

    pub(super) fn is_in_effect(&self, path: &Path) -> bool {
        !self.undone.paths.contains(path.as_os_str())
    }

    pub(super) fn gaps(&self, is_wanted: impl Fn(&Path) -> bool) -> Gaps {
        const UNKEPT: &str = "no copy is kept of a very large file, of another repository, or of a file that was \
                              unreadable or came from an ignored place";
        let mut paths: Vec<_> = self.rest.iter().filter(|path| is_wanted(path)).map(shown).collect();
        paths.sort_unstable();
        let doubt = self.doubt.as_ref().map(|doubt| format!("{doubt}, so only its patches are known to be its own"));
        Gaps { reasons: doubt.or_else(|| paths.first().map(|_| UNKEPT.into())).into_iter().collect(), paths }
    }
}

impl Change {
    /// A folder that comes or goes with its files is not worth a mention.
    pub(super) fn concerns_file(&self) -> bool {
        [&self.before, &self.after].into_iter().flatten().any(|entry| !is_folder(entry))
    }

    pub(super) fn size(&self) -> u64 {
        let size = |entry: &Entry| if let Entry::File { bytes, .. } = entry { bytes.len() as u64 } else { 0 };
        [&self.before, &self.after].into_iter().flatten().map(size).sum()
    }
}

pub(super) fn is_folder(entry: &Entry) -> bool {
    matches!(entry, Entry::Folder { .. })
}
