//! Both versions of each file that a turn's patches change. These are known to be the turn's own, ignored or not.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::changes::Changes;
use super::store::{self, CONTENT_LIMIT, TurnFolder};
use crate::work::entry::{Entry, RawPath};
use crate::work::transaction::{self, Change};

#[derive(Serialize, Deserialize)]
pub(crate) struct PatchLog {
    pub(crate) file: PathBuf,
    /// Changes elsewhere, such as in /tmp, are not logged.
    pub(crate) folders: Vec<PathBuf>,
}

impl PatchLog {
    pub(crate) fn commit(&self, changes: &BTreeMap<PathBuf, Change>) -> Result<()> {
        ensure!(!changes.contains_key(&self.file), "{} is windlass's own", self.file.display());
        let folders = changes.keys().flat_map(|path| path.ancestors().skip(1).take_while(|it| !it.is_dir()));
        let mut before: BTreeMap<&Path, _> = folders.map(|folder| (folder, &None)).collect();
        before.extend(changes.iter().map(|(path, change)| (path.as_path(), &change.before)));
        transaction::commit(changes)?;
        // The patch has succeeded whatever happens here, and the closing snapshot will see it.
        let _ = self.log(before);
        Ok(())
    }

    fn log(&self, before: BTreeMap<&Path, &Option<Entry>>) -> Result<()> {
        let mut file = File::options().append(true).open(&self.file)?;
        for (path, before) in before.into_iter().filter(|(path, _)| self.covers(path)) {
            ensure!(file.metadata()?.len() < CONTENT_LIMIT, "the log is full");
            store::append(
                &mut file,
                &(path.as_os_str(), Change { before: before.clone(), after: Entry::read(path)? }),
            )?;
        }
        Ok(())
    }

    fn covers(&self, path: &Path) -> bool {
        self.folders.iter().any(|folder| path.starts_with(folder)) && path.iter().all(|part| part != ".git")
    }
}

/// For each path: what the first patch found, and what the latest unbroken run of patches did.
pub(super) fn read(turn: &TurnFolder) -> (BTreeMap<PathBuf, Option<Entry>>, Changes) {
    let (mut first, mut runs) = (BTreeMap::new(), Changes::new());
    for (path, change) in store::values::<(RawPath, Change)>(&turn.patches()) {
        first.entry(PathBuf::from(&path)).or_insert_with(|| change.before.clone());
        match runs.get_mut(Path::new(&path)).filter(|run| run.after == change.before) {
            Some(run) => run.after = change.after,
            None => drop(runs.insert(path.into(), change)),
        }
    }
    runs.retain(|_, run| run.before != run.after);
    (first, runs)
}
