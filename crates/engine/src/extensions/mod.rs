//! Skills and plugins, as a thread tells of them.

mod measurements;
mod named;

use std::collections::HashSet;

use process::BYTES_PER_TOKEN;
use protocol::{ExtensionsListResponse, PluginInfo, SkillInfo};
use skills::{Plugin, Skill};

pub(crate) use self::measurements::Measuring;
use crate::thread::Thread;

/// The list of skills may take this part of the context window, within these bounds in tokens.
const WINDOW_SHARE: u64 = 50;
const SMALLEST_BUDGET: u64 = 2000;
const LARGEST_BUDGET: u64 = 5000;

#[derive(Default)]
pub(crate) struct Extensions {
    /// What the user has named, and the model has not yet been given.
    named: Vec<named::Named>,
    warned: HashSet<String>,
}

fn address_of(plugin: &Plugin) -> String {
    format!("plugin://{}", plugin.id)
}

impl Thread {
    fn skills(&self) -> Vec<&Skill> {
        self.setup.catalog.skills(&self.workspace.welcome.survey.skills)
    }

    /// The model's list. What is missing from it is a warning, once.
    pub(crate) fn skill_list(&mut self) -> String {
        let budget = self.setup.config.extensions.budget.unwrap_or_else(|| {
            let window = self.setup.config.context_window(&self.setup.settings.model).unwrap_or_default();
            (window / WINDOW_SHARE).clamp(SMALLEST_BUDGET, LARGEST_BUDGET) as usize
        });
        // Commands on another machine cannot read the homes on this one.
        let (mut skills, of_project) = (self.skills(), &self.workspace.welcome.survey.skills);
        skills.retain(|skill| {
            self.setup.settings.executor.is_none() || of_project.iter().any(|it| it.path == skill.path)
        });
        let skills::Listing { text, left_out } = skills::list(&skills, budget.saturating_mul(BYTES_PER_TOKEN));
        let advice = format!("Raise `skills.max_context_tokens` from {budget}, or name them with $NAME");
        let cut = (left_out > 0 && budget > 0)
            .then(|| format!("The model is not told of {}. {advice}", text::count(left_out, "skill")));
        for warning in self.setup.catalog.warnings.iter().cloned().chain(cut) {
            if self.extensions.warned.insert(warning.clone()) {
                self.log.warn(warning);
            }
        }
        text
    }

    pub(crate) fn list_extensions(&self) -> ExtensionsListResponse {
        let catalog = &self.setup.catalog;
        let skill = |skill: &Skill| SkillInfo {
            name: skill.name.clone(),
            description: self.secrets.mask(skill.description.clone()),
            path: skill.path.clone(),
            plugin_id: catalog.plugin_of(skill).map(|plugin| plugin.id.to_string()),
        };
        let plugin = |plugin: &Plugin| PluginInfo {
            name: plugin.id.name().into(),
            description: self.secrets.mask(plugin.description.clone()),
            path: address_of(plugin),
        };
        ExtensionsListResponse {
            skills: self.skills().into_iter().map(skill).collect(),
            plugins: catalog.plugins.iter().map(plugin).collect(),
        }
    }
}
