//! `[skills]`, `[plugins."NAME@MARKETPLACE"]` and `[marketplaces.NAME]`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;
use skills::{Places, PluginId, Repository, Selector, Source};
use toml::Spanned;

use crate::settings::Located;
use crate::sources::trimmed;
use crate::stack::Stack;
use crate::{Error, Sources, mcp};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, expecting = "a table")]
pub(crate) struct Skills {
    config: Vec<Switch>,
    include_instructions: Option<bool>,
    max_context_tokens: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(expecting = "a table")]
struct Switch {
    #[schemars(with = "Option<String>")]
    path: Option<Located>,
    name: Option<String>,
    #[schemars(with = "bool")]
    enabled: Spanned<bool>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, expecting = "a table")]
pub(crate) struct Plugin {
    enabled: Option<bool>,
    mcp_servers: BTreeMap<String, mcp::Server>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, expecting = "a table")]
pub(crate) struct Marketplace {
    source_type: String,
    #[schemars(with = "Option<String>")]
    source: Option<Located>,
    r#ref: String,
}

/// `homes` come lowest first.
pub(crate) fn settings(
    stack: &Stack,
    sources: &Sources,
    homes: &[PathBuf],
    warnings: &mut Vec<String>,
) -> Result<skills::Settings, Error> {
    let written = &stack.settings;
    let is_off = |feature| written.features.get(feature).is_some_and(|is_on| *is_on == false);
    let codex_home = homes.iter().find(|home| **home != sources.home).cloned();
    let Skills { config, include_instructions, max_context_tokens } = &written.skills;
    let mut settings = skills::Settings {
        places: Places { home: sources.home.clone(), codex_home, user_home: sources.user_home.clone() },
        switches: config.iter().map(|switch| switch.read(stack)).collect::<Result<_, _>>()?,
        budget: if *include_instructions == Some(false) { Some(0) } else { *max_context_tokens },
        has_plugins_off: is_off("plugins"),
        has_hooks_off: is_off("hooks"),
        ..Default::default()
    };
    for (key, plugin) in &written.plugins {
        let ignore = |error| warnings.push(format!("{}: {error}.", stack.place(key.span())));
        let Ok(id) = PluginId::parse(key.get_ref()).map_err(ignore) else { continue };
        for (name, server) in &plugin.mcp_servers {
            settings.server_policies.push((id.clone(), server.describe(name, stack)?));
        }
        settings.plugins.insert(id, plugin.enabled.unwrap_or(true));
    }
    for (name, marketplace) in &written.marketplaces {
        let Some(source) = &marketplace.source else { continue };
        let source = match marketplace.source_type.trim() {
            "git" => Source::Git(Repository { url: source.get_ref().clone(), reference: trimmed(&marketplace.r#ref) }),
            _ => Source::Folder(stack.path(source)?),
        };
        settings.marketplaces.insert(name.clone(), source);
    }
    Ok(settings)
}

impl Switch {
    fn read(&self, stack: &Stack) -> Result<(Selector, bool), Error> {
        let selector = match (&self.path, &self.name) {
            (Some(path), _) => stack.path(path).map(|path| Selector::Path(path.canonicalize().unwrap_or(path)))?,
            (None, Some(name)) => Selector::Name(name.trim().into()),
            (None, None) => return Err(stack.error(self.enabled.span(), "give this skill's `path` or its `name`.")),
        };
        Ok((selector, *self.enabled.get_ref()))
    }
}
