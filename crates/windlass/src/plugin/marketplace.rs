//! `windlass plugin marketplace`.

use anyhow::{Context, Result, bail, ensure};
use clap::Subcommand;
use serde_json::{Value, json};
use skills::{Error, Marketplace, Source};

use super::{Report, Store, known, table, warn};

#[derive(Subcommand)]
pub(super) enum Action {
    /// Add a marketplace
    Add {
        /// A folder, a git URL, or owner/repo on GitHub
        source: String,
        /// A branch, a tag or a whole commit id
        #[arg(long = "ref", value_name = "REF")]
        reference: Option<String>,
    },
    /// List the marketplaces
    List,
    /// Fetch marketplaces again, and install afresh the plugins that came from them
    Upgrade {
        /// Only this one
        name: Option<String>,
    },
    /// Forget a marketplace. Its installed plugins stay
    Remove { name: String },
}

impl Action {
    pub(super) fn run(self, store: &Store) -> Result<Report> {
        match self {
            Self::Add { source, reference } => store.add_marketplace(&Source::parse(&source, reference.as_deref())?),
            Self::List => Ok(store.list_marketplaces()),
            Self::Upgrade { name } => Ok(store.upgrade(name)),
            Self::Remove { name } => store.remove_marketplace(&name),
        }
    }
}

impl Store {
    pub(super) fn marketplace(&self, name: &str) -> Result<Marketplace> {
        let Some(source) = self.settings.marketplaces.get(name) else {
            let mut all = self.marketplaces();
            let known = known(all.iter().map(|it| &it.name));
            return all.pop().filter(|personal| personal.name == name).with_context(|| {
                format!(
                    "there is no marketplace {name}. Known: {known}. Add one with `windlass plugin marketplace add`"
                )
            });
        };
        let marketplace = Marketplace::read(&self.settings.places.root_of(name, source));
        let marketplace = marketplace.with_context(|| format!("cannot read the marketplace {name}"))?;
        has_name(&marketplace, name)?;
        Ok(marketplace)
    }

    /// Those that can be read. The user's personal one comes last.
    pub(super) fn marketplaces(&self) -> Vec<Marketplace> {
        let configured = &self.settings.marketplaces;
        let personal = self.settings.places.personal_marketplace().map(|it| it.map_err(Into::into));
        let personal = personal.filter(|it| !it.as_ref().is_ok_and(|it| configured.contains_key(&it.name)));
        let all = configured.keys().map(|name| self.marketplace(name)).chain(personal);
        all.filter_map(|it| it.inspect_err(|error| warn(&format!("{error:#}"))).ok()).collect()
    }

    pub(super) fn describe_source(&self, name: &str) -> Value {
        match self.settings.marketplaces.get(name) {
            Some(Source::Git(repository)) => json!({"sourceType": "git", "source": repository.url}),
            Some(folder) => json!({"sourceType": "local", "source": folder.to_string()}),
            None => Value::Null,
        }
    }

    fn add_marketplace(&self, source: &Source) -> Result<Report> {
        let configured = &self.settings.marketplaces;
        let is_free = |new: &Marketplace| match configured.get(&new.name).filter(|old| *old != source) {
            Some(old) => {
                Err(Error::Refused(format!("a marketplace {} already comes from {old}. Remove it first", new.name)))
            }
            None => Ok(()),
        };
        let (Marketplace { name, root, .. }, kind, place, reference) = match source {
            Source::Folder(path) => {
                let marketplace = Marketplace::read(path).and_then(|it| is_free(&it).map(|()| it))?;
                (marketplace, "local", path.to_str().context("TOML cannot hold this path. Rename it in UTF-8")?, None)
            }
            Source::Git(it) => {
                (self.settings.places.fetch_marketplace(it, is_free)?, "git", it.url.as_str(), it.reference.as_ref())
            }
        };
        let keys = [("source_type", json!(kind)), ("source", json!(place)), ("ref", json!(reference))];
        config::set_keys(&self.sources, &["marketplaces", &name], &keys)?;
        let (root, was_there) = (root.to_string_lossy(), configured.contains_key(&name));
        let json = json!({"marketplaceName": name, "installedRoot": root, "alreadyAdded": was_there});
        Ok(Report::new(format!("The marketplace {name} is in {root}"), json))
    }

    fn list_marketplaces(&self) -> Report {
        let mut rows = vec![["MARKETPLACE", "ROOT"].map(String::from)];
        rows.extend(self.marketplaces().into_iter().map(|it| [it.name, it.root.display().to_string()]));
        let describe = |[name, root]: &[String; 2]| json!({"name": name, "root": root, "marketplaceSource": self.describe_source(name)});
        Report::new(table(&rows), json!({"marketplaces": rows.iter().skip(1).map(describe).collect::<Value>()}))
    }

    /// One that fails holds up no other.
    fn upgrade(&self, only: Option<String>) -> Report {
        let names: Vec<_> =
            only.map_or_else(|| self.settings.marketplaces.keys().cloned().collect(), |name| vec![name]);
        let (mut roots, mut errors) = (Vec::new(), Vec::new());
        for name in &names {
            let mut note = |error: anyhow::Error| {
                warn(&format!("{name} is not upgraded: {error:#}"));
                errors.push(json!({"marketplaceName": name, "message": format!("{error:#}")}));
            };
            let Ok(marketplace) = self.refreshed(name).map_err(&mut note) else { continue };
            let installed = marketplace.entries.iter().filter(|entry| self.settings.places.has_own_copy(&entry.id));
            installed.filter_map(|entry| self.install(&marketplace, entry).err()).for_each(note);
            roots.push(marketplace.root.display().to_string());
        }
        Report {
            text: format!(
                "Upgraded {}, with {}",
                text::count(roots.len(), "marketplace"),
                text::count(errors.len(), "error")
            ),
            has_failed: !errors.is_empty(),
            json: json!({"selectedMarketplaces": names, "upgradedRoots": roots, "errors": errors}),
        }
    }

    fn refreshed(&self, name: &str) -> Result<Marketplace> {
        match self.settings.marketplaces.get(name) {
            Some(Source::Git(it)) => Ok(self.settings.places.fetch_marketplace(it, |new| has_name(new, name))?),
            _ => self.marketplace(name),
        }
    }

    fn remove_marketplace(&self, name: &str) -> Result<Report> {
        let configured = &self.settings.marketplaces;
        ensure!(configured.contains_key(name), "there is no marketplace {name}. Known: {}", known(configured.keys()));
        if !config::remove_table(&self.sources, &["marketplaces", name])? {
            bail!("{name} is in Codex's configuration, which windlass never writes. Remove it there");
        }
        self.settings.places.discard_marketplace(name)?;
        Ok(Report::new(
            format!("Removed the marketplace {name}"),
            json!({"marketplaceName": name, "installedRoot": null}),
        ))
    }
}

fn has_name(marketplace: &Marketplace, name: &str) -> Result<(), Error> {
    let renamed =
        || Error::Refused(format!("{name} now calls itself {}. Remove it, and add it again", marketplace.name));
    (marketplace.name == name).then_some(()).ok_or_else(renamed)
}
