//! `windlass plugin`.

mod marketplace;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand};
use config::{Choices, Sources};
use serde_json::{Value, json};
use skills::{Entry, Marketplace, PluginId, Settings};

#[derive(Args)]
pub struct Plugin {
    #[command(subcommand)]
    action: Action,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Action {
    /// Install a plugin from a marketplace, or install it afresh
    Add(Target),
    /// List the installed plugins, and those that the marketplaces offer
    List {
        /// Only those of this marketplace
        #[arg(short, long, value_name = "NAME")]
        marketplace: Option<String>,
        /// With --json, also those that are not installed
        #[arg(long)]
        available: bool,
    },
    /// Remove a plugin
    Remove(Target),
    /// Add, list, upgrade and remove marketplaces
    #[command(subcommand)]
    Marketplace(marketplace::Action),
}

#[derive(Args)]
struct Target {
    /// NAME@MARKETPLACE, or NAME with --marketplace
    plugin: String,
    /// The plugin's marketplace
    #[arg(short, long, value_name = "NAME")]
    marketplace: Option<String>,
}

/// What a command has to say, to a person and to a program.
struct Report {
    text: String,
    json: Value,
    has_failed: bool,
}

/// The user's plugins and marketplaces.
struct Store {
    sources: Sources,
    settings: Settings,
}

impl Plugin {
    pub fn run(self) -> Result<ExitCode> {
        let store = Store::open(Sources::from_environment()?)?;
        let report = match self.action {
            Action::Add(target) => store.add(&target.id()?)?,
            Action::List { marketplace, available } => store.list(marketplace.as_deref(), available)?,
            Action::Remove(target) => store.remove(&target.id()?)?,
            Action::Marketplace(action) => action.run(&store)?,
        };
        let out = match self.json {
            true => text::json_line(report.json.to_string()),
            false => format!("{}\n", text::printable(&report.text)),
        };
        io::stdout().write_all(out.as_bytes())?;
        Ok(if report.has_failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }
}

impl Target {
    fn id(&self) -> Result<PluginId> {
        Ok(match &self.marketplace {
            Some(marketplace) => PluginId::new(self.plugin.trim_end_matches(&format!("@{marketplace}")), marketplace)?,
            None => PluginId::parse(&self.plugin)?,
        })
    }
}

impl Report {
    fn new(text: String, json: Value) -> Self {
        Self { text, json, has_failed: false }
    }
}

impl Store {
    fn open(sources: Sources) -> Result<Self> {
        // No project has a say in what is installed.
        let settings = config::load(&sources, "/".as_ref(), &Choices::default())?.extensions;
        Ok(Self { sources, settings })
    }

    fn add(&self, id: &PluginId) -> Result<Report> {
        let marketplace = self.marketplace(id.marketplace())?;
        let entry = marketplace.entries.iter().find(|entry| entry.id == *id).with_context(|| {
            let known = known(marketplace.entries.iter().map(|entry| entry.id.name()));
            format!("the marketplace {} has no plugin {}. It has {known}", id.marketplace(), id.name())
        })?;
        let plugin = self.install(&marketplace, entry)?;
        config::set_keys(&self.sources, &["plugins", &id.to_string()], &[("enabled", true.into())])?;
        if self.settings.has_plugins_off {
            warn("Plugins are not loaded while `features.plugins` is false");
        }
        let path = plugin.root.to_string_lossy();
        let details = json!({"version": plugin.version, "installedPath": path, "authPolicy": entry.auth_policy});
        Ok(Report::new(format!("Installed {id} {} in {path}", plugin.version), describe(id, details)))
    }

    fn install(&self, marketplace: &Marketplace, entry: &Entry) -> Result<skills::Plugin> {
        let plugin = self.settings.places.install(marketplace, entry);
        let plugin = plugin.with_context(|| format!("cannot install {}", entry.id))?;
        plugin.warnings.iter().for_each(|warning| warn(warning));
        Ok(plugin)
    }

    fn remove(&self, id: &PluginId) -> Result<Report> {
        let (Settings { places, plugins, .. }, key) = (&self.settings, id.to_string());
        let installed = known(plugins.keys());
        ensure!(plugins.contains_key(id) || places.has_own_copy(id), "{id} is not installed. Installed: {installed}");
        config::remove_table(&self.sources, &["plugins", &key])?;
        let is_inherited = Self::open(self.sources.clone())?.settings.plugins.get(id) == Some(&true);
        if is_inherited {
            config::set_keys(&self.sources, &["plugins", &key], &[("enabled", false.into())])?;
        }
        places.uninstall(id)?;
        let text =
            if is_inherited { format!("Turned {id} off. Codex keeps its own copy") } else { format!("Removed {id}") };
        Ok(Report::new(text, describe(id, json!({}))))
    }

    fn list(&self, only: Option<&str>, wants_available: bool) -> Result<Report> {
        let Settings { places, plugins, .. } = &self.settings;
        let marketplaces = self.marketplaces();
        let entries: Vec<_> =
            marketplaces.iter().flat_map(|it| it.entries.iter().map(move |entry| (it, entry))).collect();
        let mut ids: Vec<_> = plugins.keys().chain(entries.iter().map(|(_, entry)| &entry.id)).collect();
        ids.retain(|id| only.is_none_or(|only| id.marketplace() == only));
        ids.sort();
        ids.dedup();
        if let Some(name) = only.filter(|_| ids.is_empty()) {
            self.marketplace(name)?;
        }
        let mut rows = vec![["PLUGIN", "STATUS", "VERSION", "SOURCE"].map(String::from)];
        let (mut installed, mut available) = (Vec::new(), Vec::new());
        for id in ids {
            let folder = places.installed(id).filter(|_| plugins.contains_key(id));
            let version = folder.as_ref().and_then(|folder| folder.file_name()?.to_str());
            let is_enabled = folder.is_some() && plugins.get(id) == Some(&true);
            let entry = entries.iter().find(|(_, entry)| entry.id == *id);
            let source = entry.map_or(Value::Null, |(marketplace, entry)| source_of(marketplace, entry));
            let status = match (version, is_enabled) {
                (None, _) => "not installed",
                (_, true) => "installed, enabled",
                (_, false) => "installed, disabled",
            };
            let place = source["url"].as_str().or(source["path"].as_str());
            rows.push([&id.to_string(), status, version.unwrap_or("-"), place.unwrap_or("-")].map(String::from));
            let details = json!({
                "version": version,
                "installed": folder.is_some(),
                "enabled": is_enabled,
                "source": source,
                "marketplaceSource": self.describe_source(id.marketplace()),
                "installPolicy": entry.map(|(_, entry)| &entry.install_policy),
                "authPolicy": entry.map(|(_, entry)| &entry.auth_policy),
            });
            if folder.is_some() { &mut installed } else { &mut available }.push(describe(id, details));
        }
        available.retain(|_| wants_available);
        Ok(Report::new(table(&rows), json!({"installed": installed, "available": available})))
    }
}

fn source_of(marketplace: &Marketplace, entry: &Entry) -> Value {
    match &entry.location {
        Ok((None, path)) => {
            let path: std::path::PathBuf = marketplace.root.join(path).components().collect();
            json!({"source": "local", "path": path.to_string_lossy()})
        }
        Ok((Some(repository), path)) => json!({"source": "git-subdir", "url": repository.url, "path": path}),
        Err(_) => Value::Null,
    }
}

fn describe(id: &PluginId, details: Value) -> Value {
    let identity = json!({"pluginId": id.to_string(), "name": id.name(), "marketplaceName": id.marketplace()});
    [identity, details].iter().filter_map(Value::as_object).flat_map(Clone::clone).collect()
}

fn known(names: impl ExactSizeIterator<Item: std::fmt::Display>) -> String {
    if names.len() == 0 { "none".into() } else { text::list_some(names, 40) }
}

fn table<const WIDTH: usize>(rows: &[[String; WIDTH]]) -> String {
    let widths: [usize; WIDTH] = std::array::from_fn(|at| rows.iter().map(|row| row[at].len()).max().unwrap_or(0));
    let line = |row: &[String; WIDTH]| {
        let cells = row.iter().zip(widths).map(|(cell, width)| format!("{cell:0$}  ", width.min(200)));
        cells.collect::<String>().trim_end().replace('\n', "\\n")
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

fn warn(message: &str) {
    let _ = writeln!(io::stderr(), "warning: {}", text::printable(message));
}
