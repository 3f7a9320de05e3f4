//! The skills and plugins in the agent's own homes.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use protocol::McpServer;

use crate::plugin::UNVERSIONED;
use crate::servers::adjusted;
use crate::{Error, Found, Plugin, PluginId, Skill, Source};

/// What the configuration says.
#[derive(Clone, Default)]
pub struct Settings {
    pub places: Places,
    /// Each with whether it turns its skills on. The last that matches counts.
    pub switches: Vec<(Selector, bool)>,
    /// Of the model's list, in tokens.
    pub budget: Option<usize>,
    /// Each with whether it is enabled.
    pub plugins: BTreeMap<PluginId, bool>,
    /// The user's settings for a plugin's server. They have no transport.
    pub server_policies: Vec<(PluginId, McpServer)>,
    pub has_plugins_off: bool,
    pub has_hooks_off: bool,
    pub marketplaces: BTreeMap<String, Source>,
}

#[derive(Clone)]
pub enum Selector {
    Name(String),
    /// The real path of a SKILL.md, or of its folder.
    Path(PathBuf),
}

#[derive(Clone, Default)]
pub struct Places {
    /// The only one that is written.
    pub home: PathBuf,
    pub codex_home: Option<PathBuf>,
    pub user_home: PathBuf,
}

impl Places {
    fn homes(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.home].into_iter().chain(&self.codex_home)
    }

    pub(crate) fn data_of(&self, id: &PluginId) -> PathBuf {
        self.home.join("plugins/data").join(id.marketplace()).join(id.name())
    }

    /// The folder that a plugin runs from.
    pub fn installed(&self, id: &PluginId) -> Option<PathBuf> {
        self.homes().find_map(|home| newest_version(&versions_of(home, id)))
    }

    pub fn has_own_copy(&self, id: &PluginId) -> bool {
        versions_of(&self.home, id).is_dir()
    }
}

impl Settings {
    fn read(&self, id: &PluginId) -> Result<Plugin, Error> {
        let absent = || Error::Refused(format!("it is not installed. Run `windlass plugin add {id}`, or remove it"));
        let data = self.places.data_of(id);
        let mut plugin = Plugin::read(id, &self.places.installed(id).ok_or_else(absent)?, &data)?;
        for server in &mut plugin.servers {
            if let Some((_, policy)) = self.server_policies.iter().find(|(of, it)| of == id && it.name == server.name) {
                *server = adjusted(server, policy);
            }
        }
        if !plugin.servers.is_empty() {
            // A server that needs the folder will say that it is missing.
            let _ = DirBuilder::new().recursive(true).mode(0o700).create(data);
        }
        if plugin.has_hooks && !self.has_hooks_off {
            let advice = "`features.hooks = false` silences this";
            plugin.warnings.push(format!("windlass runs no hooks, so those of {id} are skipped. {advice}"));
        }
        Ok(plugin)
    }
}

pub(crate) fn versions_of(home: &Path, id: &PluginId) -> PathBuf {
    home.join("plugins/cache").join(id.marketplace()).join(id.name())
}

fn newest_version(folder: &Path) -> Option<PathBuf> {
    let names = folder.read_dir().ok()?.flatten().filter_map(|entry| entry.file_name().into_string().ok());
    let newest = names.filter(|name| !name.starts_with('.') && folder.join(name).is_dir()).max_by_key(|name| {
        let numbers: Vec<u64> = name.split(['.', '-', '+']).take(3).map_while(|part| part.parse().ok()).collect();
        (name == UNVERSIONED, numbers, !name.contains('-'), name.clone())
    });
    newest.map(|name| folder.join(name))
}

#[derive(Default)]
pub struct Catalog {
    own_skills: Vec<Skill>,
    switches: Vec<(Selector, bool)>,
    pub plugins: Vec<Plugin>,
    /// Folders in the homes that commands must be able to read.
    pub readable: Vec<PathBuf>,
    pub warnings: Vec<String>,
}

impl Catalog {
    pub fn read(settings: &Settings) -> Self {
        let Places { home, codex_home, user_home } = &settings.places;
        let mut found = Found::default();
        for parent in [home, &user_home.join(".agents")].into_iter().chain(codex_home) {
            found.search(&parent.join("skills"), &|_| None);
        }
        let Found { skills: own_skills, warnings } = found;
        let mut catalog = Self { own_skills, warnings, switches: settings.switches.clone(), ..Self::default() };
        for (id, _) in settings.plugins.iter().filter(|(_, is_enabled)| **is_enabled && !settings.has_plugins_off) {
            match settings.read(id) {
                Ok(mut plugin) => {
                    catalog.warnings.append(&mut plugin.warnings);
                    let earlier = catalog.servers(&[]);
                    for McpServer { name, .. } in
                        plugin.servers.iter().filter(|it| earlier.iter().any(|old| old.name == it.name))
                    {
                        catalog.warnings.push(format!(
                            "The MCP server {name:?} of {id} is left out: another plugin has one of that name"
                        ));
                    }
                    catalog.plugins.push(plugin);
                }
                Err(error) => catalog.warnings.push(format!("The plugin {id} is skipped: {error}")),
            }
        }
        catalog.readable = catalog.folders_in_homes(&settings.places);
        catalog
    }

    /// Never a whole home, wherever a link leads: it holds keys and journals.
    fn folders_in_homes(&self, places: &Places) -> Vec<PathBuf> {
        let of_skills = self.own_skills.iter().filter_map(|skill| match skill.path.starts_with(&skill.root) {
            true => Some(skill.root.as_path()),
            false => skill.path.parent(),
        });
        let folders: BTreeSet<_> = of_skills.chain(self.plugins.iter().map(|plugin| plugin.root.as_path())).collect();
        let homes = places.homes().filter(|_| !folders.is_empty()).filter_map(|home| home.canonicalize().ok());
        let homes: Vec<_> = homes.collect();
        let is_inside = |folder: &&Path| {
            homes.iter().any(|home| folder.starts_with(home)) && !homes.iter().any(|home| home.starts_with(folder))
        };
        folders.into_iter().filter(is_inside).map(Into::into).collect()
    }

    /// Those that are turned on, the nearest first: the project's, the user's, and then those of plugins.
    pub fn skills<'a>(&'a self, of_project: &'a [Skill]) -> Vec<&'a Skill> {
        let is_on = |skill: &&Skill| {
            let switch = self.switches.iter().rfind(|(selector, _)| match selector {
                Selector::Name(name) => *name == skill.name,
                Selector::Path(path) => *path == skill.path || Some(path.as_path()) == skill.path.parent(),
            });
            switch.is_none_or(|(_, is_on)| *is_on)
        };
        let mut seen = HashSet::new();
        let all = of_project.iter().chain(&self.own_skills).chain(self.plugins.iter().flat_map(|it| &it.skills));
        all.filter(is_on).filter(|skill| seen.insert(&skill.path)).collect()
    }

    /// The `configured` servers, and then the plugins' under other names. One without a transport adjusts a plugin's.
    pub fn servers(&self, configured: &[McpServer]) -> Vec<McpServer> {
        let mut servers = configured.to_vec();
        for new in self.plugins.iter().flat_map(|plugin| &plugin.servers) {
            match servers.iter_mut().find(|old| old.name == new.name) {
                Some(old) if old.transport.is_none() => *old = adjusted(new, old),
                Some(_) => {}
                None => servers.push(new.clone()),
            }
        }
        servers
    }

    pub fn plugin_of(&self, skill: &Skill) -> Option<&Plugin> {
        self.plugins.iter().find(|plugin| skill.path.starts_with(&plugin.root))
    }

    /// The whole file of one of its own skills. None for any other, which is the executor's to read.
    pub fn text_of(&self, path: &Path) -> Option<Result<String, Error>> {
        let mut all = self.own_skills.iter().chain(self.plugins.iter().flat_map(|plugin| &plugin.skills));
        all.any(|skill| skill.path == path).then(|| crate::read(path))
    }
}
