//! One plugin, in either layout.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use protocol::McpServer;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::files::{self, Error, check_name, first_inside, inside};
use crate::front_matter::LONGEST_DESCRIPTION;
use crate::{Found, Operation, Skill, analytics, servers};

const PORTABLE_MANIFEST: &str = "plugin.json";
const PORTABLE_SCHEMAS: &str = "https://agent-plugins.org/schemas/";
const MANIFESTS: [&str; 4] =
    [".codex-plugin/plugin.json", ".claude-plugin/plugin.json", ".cursor-plugin/plugin.json", PORTABLE_MANIFEST];
/// The version of a plugin that gives none.
pub(crate) const UNVERSIONED: &str = "local";

/// `NAME@MARKETPLACE`. Both parts are safe as names of folders.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PluginId {
    name: String,
    marketplace: String,
}

impl PluginId {
    pub fn new(name: &str, marketplace: &str) -> Result<Self, Error> {
        check_name("plugin's name", name)?;
        check_name("marketplace's name", marketplace)?;
        Ok(Self { name: name.into(), marketplace: marketplace.into() })
    }

    pub fn parse(text: &str) -> Result<Self, Error> {
        let parts = text.split_once('@');
        let (name, marketplace) =
            parts.ok_or_else(|| Error::Refused(format!("{text:?} names no marketplace. Write NAME@MARKETPLACE")))?;
        Self::new(name, marketplace)
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn marketplace(&self) -> &str {
        &self.marketplace
    }
}

impl fmt::Display for PluginId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}@{}", self.name, self.marketplace)
    }
}

/// Not `Debug`, because a server's settings may hold keys.
#[derive(Clone)]
pub struct Plugin {
    pub id: PluginId,
    pub root: PathBuf,
    pub version: String,
    pub description: String,
    /// Each named `PLUGIN:NAME`.
    pub skills: Vec<Skill>,
    pub servers: Vec<McpServer>,
    /// The ids and names under which `app://` finds it.
    pub apps: Vec<String>,
    pub operations: Vec<Arc<Operation>>,
    pub has_hooks: bool,
    /// Its parts that are broken, and left out.
    pub warnings: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "an object")]
struct Manifest {
    #[serde(rename = "$schema")]
    schema: Option<String>,
    name: Option<String>,
    version: Option<String>,
    description: Option<String>,
    skills: Value,
    mcp_servers: Value,
    apps: Value,
    hooks: Value,
}

impl Manifest {
    /// Also says whether it has the Agent Plugins layout, which counts first.
    fn read(root: &Path) -> Result<(Self, bool), Error> {
        let portable = first_inside(root, &[PORTABLE_MANIFEST])?.and_then(|path| files::read_json::<Self>(&path).ok());
        if let Some(manifest) =
            portable.filter(|it| it.schema.as_ref().is_some_and(|it| it.starts_with(PORTABLE_SCHEMAS)))
        {
            return Ok((manifest, true));
        }
        let missing =
            || Error::at(root)(format!("this is no plugin. It needs {} or {PORTABLE_MANIFEST}", MANIFESTS[0]));
        let path = first_inside(root, &MANIFESTS)?.ok_or_else(missing)?;
        Ok((files::read_json(&path)?, path == root.join(PORTABLE_MANIFEST)))
    }
}

impl Plugin {
    /// Fails if any of its paths leads out of it. `data` is the folder in which its servers may keep files.
    pub(crate) fn read(id: &PluginId, root: &Path, data: &Path) -> Result<Self, Error> {
        let root = &root.canonicalize().map_err(Error::at(root))?;
        let (manifest, is_portable) = Manifest::read(root)?;
        let given =
            |text: &Option<String>| text.as_deref().map(str::trim).filter(|it| !it.is_empty()).map(String::from);
        if let Some(name) = given(&manifest.name).filter(|name| *name != id.name) {
            return Err(Error::at(root)(format!("its manifest calls it {name:?}, not {:?}. Make them agree", id.name)));
        }
        let mut plugin = Self {
            id: id.clone(),
            root: root.clone(),
            version: given(&manifest.version).unwrap_or(UNVERSIONED.into()),
            description: files::one_line(&manifest.description.unwrap_or_default(), LONGEST_DESCRIPTION),
            skills: Vec::new(),
            servers: Vec::new(),
            apps: Vec::new(),
            operations: Vec::new(),
            has_hooks: !manifest.hooks.is_null() || root.join("hooks/hooks.json").exists(),
            warnings: Vec::new(),
        };
        plugin.add_skills(&manifest.skills)?;
        let server_file = if is_portable { "mcp.json" } else { ".mcp.json" };
        for (name, server) in plugin.table(&manifest.mcp_servers, "mcpServers", server_file)? {
            let server = plugin.unless_broken(servers::read(&name, server, root, is_portable.then_some(data)))?;
            plugin.servers.extend(server);
        }
        for (name, app) in plugin.table(&manifest.apps, "apps", ".app.json")? {
            plugin.apps.extend(app["id"].as_str().map(String::from).into_iter().chain([name]));
        }
        plugin.operations = plugin.unless_broken(analytics::read(id, root))?.unwrap_or_default();
        Ok(plugin)
    }

    fn unless_broken<T>(&mut self, part: Result<T, Error>) -> Result<Option<T>, Error> {
        match part {
            Err(error @ Error::Outside { .. }) => return Err(error),
            Err(ref error) => self.warnings.push(format!("A part of the plugin {} is left out: {error}", self.id)),
            Ok(_) => {}
        }
        Ok(part.ok())
    }

    /// What the manifest names under `key`, or else the `usual` one.
    fn paths(&mut self, written: &Value, key: &str, usual: &str) -> Result<Vec<PathBuf>, Error> {
        let mut paths = Vec::new();
        let written = match written {
            Value::Null => &[],
            Value::Array(several) => several.as_slice(),
            one => std::slice::from_ref(one),
        };
        for path in written {
            let path = path.as_str().ok_or_else(|| Error::Refused(format!("`{key}` must be a path such as ./{usual}")));
            paths.extend(self.unless_broken(path.and_then(|path| inside(&self.root, path)))?);
        }
        if paths.is_empty() {
            paths.extend(self.unless_broken(first_inside(&self.root, &[usual]))?.flatten());
        }
        Ok(paths)
    }

    fn add_skills(&mut self, written: &Value) -> Result<(), Error> {
        let mut found = Found::default();
        for folder in self.paths(written, "skills", "skills")? {
            found.search(&folder, &|path| (!path.starts_with(&self.root)).then_some("it leads out of its plugin"));
        }
        self.warnings.extend(found.warnings);
        let qualify = |skill: Skill| Skill { name: format!("{}:{}", self.id.name, skill.name), ..skill };
        self.skills = found.skills.into_iter().map(qualify).collect();
        Ok(())
    }

    /// Entries that stand in the manifest or in files of their own, bare or under `key`.
    fn table(&mut self, written: &Value, key: &str, usual: &str) -> Result<Map<String, Value>, Error> {
        let mut tables = Vec::from_iter(written.as_object().cloned());
        if tables.is_empty() {
            for path in self.paths(written, key, usual)? {
                tables.extend(self.unless_broken(files::read_json(&path))?);
            }
        }
        let entries = |mut table: Map<String, Value>| match table.remove(key) {
            Some(Value::Object(inner)) => inner,
            _ => table.into_iter().filter(|(name, _)| name != "$schema").collect(),
        };
        Ok(tables.into_iter().flat_map(entries).collect())
    }
}
