//! The skills, plugins and apps that a user's message names.

use std::path::{Path, PathBuf};

use protocol::{ErrorKind, UserInput};
use skills::Plugin;

use super::address_of;
use crate::Error;
use crate::error::Stop;
use crate::thread::Thread;

const MOST_SUGGESTED: usize = 50;

#[derive(PartialEq)]
pub(super) enum Named {
    Skill { name: String, path: PathBuf },
    Mention(String),
}

/// What a mention leads to.
struct Target<'a> {
    plugin: Option<&'a Plugin>,
    servers: Vec<String>,
}

fn unknown(what: String, known: Vec<String>) -> String {
    let known = if known.is_empty() { "none".into() } else { text::list_some(known.iter(), MOST_SUGGESTED) };
    format!("there is no {what}. Known: {known}")
}

impl Thread {
    /// A new turn looks for skills afresh, so only during one is it already certain that a skill is unknown.
    pub(crate) fn check_named(&self, input: &[UserInput]) -> Result<(), Error> {
        let check = |part: &UserInput| match part {
            UserInput::Mention { path, .. } => self.target(path).map(drop),
            UserInput::Skill { name, path } if self.turn.is_some() => self.skill(name, path).map(drop),
            _ => Ok(()),
        };
        input.iter().try_for_each(check).map_err(Error::Refused)
    }

    pub(crate) fn note_named(&mut self, input: &[UserInput]) {
        let skills = self.skills();
        let chosen =
            |name: &String| input.iter().any(|it| matches!(it, UserInput::Skill { name: own, .. } if own == name));
        let mut named = Vec::new();
        for part in input {
            match part {
                UserInput::Text { text, .. } => {
                    let found = skills::named_in(text, &skills).into_iter().filter(|skill| !chosen(&skill.name));
                    named.extend(found.map(|it| Named::Skill { name: it.name.clone(), path: it.path.clone() }));
                }
                UserInput::Skill { name, path } => named.push(Named::Skill { name: name.clone(), path: path.clone() }),
                UserInput::Mention { path, .. } => named.push(Named::Mention(path.clone())),
                _ => {}
            }
        }
        for new in named {
            if !self.extensions.named.contains(&new) {
                self.extensions.named.push(new);
            }
        }
    }

    /// Gives the model all that has been named.
    pub(crate) async fn pass_on_named(&mut self) -> Result<(), Stop> {
        let failed = |why| Stop::failed(ErrorKind::BadRequest, why);
        for named in std::mem::take(&mut self.extensions.named) {
            let note = match named {
                Named::Skill { name, path } => {
                    let (name, path) = self.skill(&name, &path).map_err(failed)?;
                    let text = self.read_skill(&path).await?;
                    let text = text.map_err(|why| failed(format!("cannot read the skill {name}: {why}")))?;
                    let text = text.replace("\r\n", "\n");
                    format!(
                        "<skill>\nThe user wants you to use {name}, from {}:\n{}\n</skill>",
                        path.display(),
                        text.trim()
                    )
                }
                Named::Mention(address) => {
                    let target = self.target(&address).map_err(failed)?;
                    let mut lines = self.introduce(&address, &target);
                    lines.extend(target.servers.iter().map(|server| self.show_mcp_tools(server)));
                    format!("<mention>\n{}\n</mention>", lines.join("\n"))
                }
            };
            self.note_for_turn(note);
        }
        Ok(())
    }

    async fn read_skill(&mut self, path: &Path) -> Result<Result<String, String>, Stop> {
        if let Some(text) = self.setup.catalog.text_of(path) {
            return Ok(text.map_err(|error| error.to_string()));
        }
        let executor = self.executor().await?;
        Ok(self.attend(executor.read_skill(path.into())).await?.map_err(|error| error.to_string()))
    }

    /// The name and the real path of the skill at `path`, or else of the nearest with this name.
    fn skill(&self, name: &str, path: &Path) -> Result<(String, PathBuf), String> {
        let skills = self.skills();
        let found = skills.iter().find(|it| it.path == path).or_else(|| skills.iter().find(|it| it.name == name));
        found.map(|it| (it.name.clone(), it.path.clone())).ok_or_else(|| {
            unknown(format!("skill {name} at {}", path.display()), skills.iter().map(|it| it.name.clone()).collect())
        })
    }

    fn target(&self, address: &str) -> Result<Target<'_>, String> {
        let plugins = &self.setup.catalog.plugins;
        let servers = self.setup.mcp_servers().into_iter().filter(|it| it.enabled && it.transport.is_some());
        let servers: Vec<_> = servers.map(|it| it.name).collect();
        let app = address.strip_prefix("app://");
        if let Some(server) = servers.iter().find(|name| Some(name.as_str()) == app) {
            return Ok(Target { plugin: None, servers: vec![server.clone()] });
        }
        let is_meant = |it: &&Plugin| address_of(it) == address || it.apps.iter().any(|id| Some(id.as_str()) == app);
        if let Some(plugin) = plugins.iter().find(is_meant) {
            let own = servers.into_iter().filter(|name| plugin.servers.iter().any(|server| server.name == *name));
            return Ok(Target { plugin: Some(plugin), servers: own.collect() });
        }
        let apps = servers.iter().chain(plugins.iter().flat_map(|it| &it.apps)).map(|id| format!("app://{id}"));
        Err(unknown(address.into(), plugins.iter().map(address_of).chain(apps).collect()))
    }

    fn introduce(&self, address: &str, target: &Target) -> Vec<String> {
        let mut lines = vec![format!("The user points you to {address}. Prefer what it offers for this request.")];
        if let Some(plugin) = target.plugin {
            lines.push(format!(
                "The plugin {} is in {}. {}",
                plugin.id.name(),
                plugin.root.display(),
                plugin.description
            ));
            let own = self.skills().into_iter().filter(|it| !it.is_unlisted && it.path.starts_with(&plugin.root));
            lines.extend(own.map(|it| format!("Skill {} ({}): {}", it.name, it.path.display(), it.description)));
        }
        lines
    }
}
