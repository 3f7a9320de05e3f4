//! Protected paths are read-only in the sandbox. Where that does not hold, a change to one fails the turn.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, RandomState};
use std::path::PathBuf;

use executor::{Executor, Fingerprints, Grant, Tier};
use protocol::ErrorKind;

use crate::error::Stop;
use crate::journal::{Record, Seal};
use crate::thread::Thread;

const MOST_NAMED: usize = 10;

#[derive(Default)]
pub(crate) struct Protection {
    baseline: Option<Baseline>,
    /// Something has run with more rights than the sandbox gives. Until then, a change is the user's own.
    is_lifted: bool,
}

/// The protected paths before the turn's first call.
#[derive(Clone)]
struct Baseline {
    executor: Executor,
    paths: Vec<PathBuf>,
    salt: u64,
    prints: Fingerprints,
}

impl Thread {
    pub(crate) async fn note_protected(&mut self) -> Result<(), Stop> {
        let paths = self.setup.settings.protected.clone();
        if paths.is_empty() || self.turn.as_ref().is_none_or(|turn| turn.protection.baseline.is_some()) {
            return Ok(());
        }
        let earlier = self.log.memory().seal.clone().filter(|seal| seal.paths == paths);
        let salt = earlier.as_ref().map_or_else(|| RandomState::new().hash_one(()), |seal| seal.salt);
        let executor = self.executor().await?;
        let prints = self.attend(executor.fingerprints(paths.clone(), salt)).await??;
        let digest = BuildHasherDefault::<DefaultHasher>::new().hash_one(&prints);
        match earlier {
            None => {
                self.log.record(Record::Sealed(Seal { paths: paths.clone(), salt, digest }));
                for (path, _) in prints.iter().filter(|(_, print)| print.is_none()) {
                    self.log.warn(format!("{} is protected, but does not exist. Check its spelling.", path.display()));
                }
            }
            Some(seal) if seal.digest == digest => {}
            Some(_) => {
                let advice = "Put it back, as with `windlass undo`, or accept it with `windlass exec resume`";
                let message = format!("what is protected has changed since this task began. {advice}");
                return Err(Stop::failed(ErrorKind::SandboxError, message));
            }
        }
        if let Some(turn) = &mut self.turn {
            turn.protection.baseline = Some(Baseline { executor, paths, salt, prints });
        }
        Ok(())
    }

    /// A retry must not pass on the strength of a check that an earlier try changed.
    pub(crate) async fn check_seal(&mut self) -> Result<(), Stop> {
        if self.log.memory().seal.is_some() { self.note_protected().await } else { Ok(()) }
    }

    pub(crate) fn note_escalation(&mut self) {
        self.turn.iter_mut().for_each(|turn| turn.protection.is_lifted = true);
    }

    /// Stops the turn if a protected path has changed. If it has stopped already, that is a warning.
    pub(crate) async fn check_protected(&mut self) {
        let is_enforced = self.workspace.welcome.abilities.tier == Tier::Namespaces
            && self.commands.values().all(|command| command.spawn.grant != Grant::Everything);
        let exposed = self.turn.as_ref().map(|turn| &turn.protection).filter(|it| it.is_lifted || !is_enforced);
        let Some(Baseline { executor, paths, salt, prints }) = exposed.and_then(|it| it.baseline.clone()) else {
            return;
        };
        let executor = self.workspace.executor().unwrap_or(executor);
        let message = match self.outlast(executor.fingerprints(paths, salt)).await {
            Ok(now) if now == prints => return,
            Ok(now) => format!(
                "what is protected has been changed: {}. Put it back, as with `windlass undo`, before you go on",
                differences(&prints, &now)
            ),
            Err(error) => format!("the protected paths could not be checked for changes: {error}"),
        };
        self.turn.iter_mut().for_each(|turn| turn.protection.baseline = None);
        match self.check() {
            Ok(()) => self.stop(Stop::failed(ErrorKind::SandboxError, message)),
            Err(_) => self.log.warn(format!("Also, {message}")),
        }
    }
}

fn differences(old: &Fingerprints, new: &Fingerprints) -> String {
    let changed: BTreeSet<_> = old.keys().chain(new.keys()).filter(|path| old.get(*path) != new.get(*path)).collect();
    text::list_some(changed.iter().map(|path| path.display()), MOST_NAMED)
}
