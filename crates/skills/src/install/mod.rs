//! Changes to windlass's own home. Each is put together aside, and then takes its place in one step.

mod copy;
mod git;

use std::fs::{self, DirBuilder};
use std::io::ErrorKind;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::fs::{CWD, RenameFlags, renameat_with};
use tempfile::TempDir;

use crate::catalog::versions_of;
use crate::files::{Error, check_name, inside};
use crate::{Entry, Marketplace, Places, Plugin, PluginId, Repository};

/// A draft that is older has been left by a run that was killed.
const LONGEST_DRAFT: Duration = Duration::from_secs(3600);

impl Places {
    /// Takes the place of any version that is there. Returns the plugin as it now stands.
    pub fn install(&self, marketplace: &Marketplace, entry: &Entry) -> Result<Plugin, Error> {
        let id = &entry.id;
        if entry.install_policy == "NOT_AVAILABLE" {
            return Err(Error::Refused("its marketplace does not offer it for installation".into()));
        }
        let (repository, path) = entry.location.clone().map_err(Error::Refused)?;
        let draft = Draft::new(&self.home)?;
        let source = match repository {
            Some(repository) => inside(&git::fetch(&repository, &draft.path("fetched"))?, path)?,
            None => inside(&marketplace.root, path)?,
        };
        let version = Plugin::read(id, &source, &self.data_of(id))?.version;
        check_name("version", &version)?;
        copy::copy(&source, &draft.path("new").join(&version))?;
        let versions = versions_of(&self.home, id);
        draft.publish("new", &versions)?;
        Plugin::read(id, &versions.join(version), &self.data_of(id))
    }

    pub fn uninstall(&self, id: &PluginId) -> Result<(), Error> {
        self.discard(&versions_of(&self.home, id))
    }

    /// Keeps the repository's files only if `accept` likes the marketplace in them.
    pub fn fetch_marketplace(
        &self,
        repository: &Repository,
        accept: impl FnOnce(&Marketplace) -> Result<(), Error>,
    ) -> Result<Marketplace, Error> {
        let draft = Draft::new(&self.home)?;
        let marketplace = Marketplace::read(&git::fetch(repository, &draft.path("new"))?)?;
        accept(&marketplace)?;
        let root = self.checkout_of(&marketplace.name);
        draft.publish("new", &root)?;
        Marketplace::read(&root)
    }

    pub fn discard_marketplace(&self, name: &str) -> Result<(), Error> {
        check_name("marketplace's name", name)?;
        self.discard(&self.checkout_of(name))
    }

    fn discard(&self, folder: &Path) -> Result<(), Error> {
        Draft::new(&self.home)?.take(folder)
    }
}

/// A folder on the home's file system, which goes when this is dropped.
struct Draft(TempDir);

impl Draft {
    fn new(home: &Path) -> Result<Self, Error> {
        let drafts = home.join("plugins/drafts");
        let made = DirBuilder::new().recursive(true).mode(0o700).create(&drafts).and_then(|()| drafts.canonicalize());
        let drafts = made.map_err(Error::at(&drafts))?;
        for entry in drafts.read_dir().into_iter().flatten().flatten() {
            let modified = entry.metadata().and_then(|it| it.modified());
            if modified.is_ok_and(|at| at.elapsed().is_ok_and(|age| age > LONGEST_DRAFT)) {
                let _ = fs::remove_dir_all(entry.path());
            }
        }
        tempfile::tempdir_in(&drafts).map(Self).map_err(Error::at(&drafts))
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn take(&self, folder: &Path) -> Result<(), Error> {
        match fs::rename(folder, self.path("old")) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(Error::at(folder)(error)),
            _ => Ok(()),
        }
    }

    fn publish(&self, name: &str, place: &Path) -> Result<(), Error> {
        fs::create_dir_all(place.parent().unwrap_or(place)).map_err(Error::at(place))?;
        if renameat_with(CWD, self.path(name), CWD, place, RenameFlags::EXCHANGE).is_ok() {
            return Ok(());
        }
        // Nothing is there yet, or the file system cannot swap.
        self.take(place)?;
        let moved = fs::rename(self.path(name), place);
        moved.inspect_err(|_| drop(fs::rename(self.path("old"), place))).map_err(Error::at(place))
    }
}
