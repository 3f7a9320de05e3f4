//! What a thread works with: its settings, and all that the configuration makes of them.

use std::path::{self, Path};
use std::sync::Arc;

use config::{Choices, Config, Sources};
use executor::Hello;
use model::Model;
use protocol::{Access, Overrides, SandboxMode, ThreadStartParams};
use rules::Rules;
use text::Secrets;

use crate::journal::Settings;
use crate::{Error, tools};

const SEARCH_NEEDS: &str = "It needs the responses wire, or the messages wire and the value `live`.";

pub(crate) struct Setup {
    pub settings: Settings,
    pub config: Config,
    pub client: Arc<model::Client>,
    pub model: Model,
    pub rules: Rules,
    pub catalog: skills::Catalog,
    /// The names of the variables that commands do not get.
    pub withheld: Vec<String>,
    pub sources: Arc<Sources>,
    choices: Arc<Choices>,
}

impl Setup {
    /// Teaches `secrets` each value that must be masked.
    pub(crate) fn new(
        sources: Arc<Sources>,
        params: &ThreadStartParams,
        past: Option<&Settings>,
        secrets: &Secrets,
    ) -> Result<Self, Error> {
        let given = params.cwd.as_deref().or(past.map(|it| it.cwd.as_path())).unwrap_or(Path::new("."));
        let cwd = path::absolute(given)
            .map_err(|error| Error::Refused(format!("cannot work in {}: {error}", given.display())))?;
        let mut choices = Choices {
            config: params.config.clone().unwrap_or_default(),
            sandbox: params.sandbox,
            writable_roots: params.additional_directories.clone(),
            allow_hosts: params.additional_hosts.clone(),
            pass_env: params.pass_env.clone(),
        };
        let mut config = config::load(&sources, &cwd, &choices)?;
        if let Some(past) = past.filter(|it| it.executor != config.executor && !config.is_overridden("executor")) {
            // The same path on another machine is another workspace.
            choices.config.insert("executor".into(), past.executor.clone().unwrap_or_default().into());
            config = config::load(&sources, &cwd, &choices)?;
        }
        let cwd = if config.executor.is_some() { given.to_owned() } else { cwd };
        // Other keys about the sandbox adjust the mode that the thread has, and do not reset it.
        let is_mode_chosen = params.sandbox.is_some()
            || ["sandbox_mode", "default_permissions"].iter().any(|key| config.is_overridden(key));
        if let Some(mode) =
            past.map(|it| it.permissions.mode).filter(|mode| !is_mode_chosen && *mode != config.permissions.mode)
        {
            let mut paths = config.permissions.paths;
            paths.retain(|(_, access)| *access != Access::Write && mode != SandboxMode::DangerFullAccess);
            config = config::load(&sources, &cwd, &Choices { sandbox: Some(mode), ..choices.clone() })?;
            config.permissions.paths.extend(paths);
        }
        let settings = Settings::decide(cwd, params, past, &config)?;
        tools::check_dynamic(&settings.dynamic_tools).map_err(Error::Refused)?;
        Self::build(settings, config, sources, Arc::new(choices), secrets)
    }

    pub(crate) fn with(&self, overrides: Overrides, secrets: &Secrets) -> Result<Self, Error> {
        let settings = self.settings.clone().with(overrides);
        let config = config::load(&self.sources, &settings.cwd, &self.choices)?;
        Self::build(settings, config, Arc::clone(&self.sources), Arc::clone(&self.choices), secrets)
    }

    fn build(
        mut settings: Settings,
        mut config: Config,
        sources: Arc<Sources>,
        choices: Arc<Choices>,
        secrets: &Secrets,
    ) -> Result<Self, Error> {
        let (provider, model) = config.choose(Some(&settings.provider), Some(&settings.model))?;
        if config.web_search.as_ref().is_some_and(|search| !search.works_on(provider.wire)) {
            config.warnings.push(format!("web_search is off for the provider `{}`. {SEARCH_NEEDS}", provider.id));
        }
        let withheld = || sources.environment.iter().filter(|(name, _)| executor::is_secret(name, &config.environment));
        config.secrets().iter().chain(withheld().map(|(_, value)| value)).for_each(|value| secrets.add(value));
        for text in settings.base_instructions.iter_mut().chain(&mut settings.developer_instructions) {
            *text = secrets.mask(std::mem::take(text));
        }
        Ok(Self {
            withheld: withheld().map(|(name, _)| name.clone()).collect(),
            client: Arc::new(model::Client::new(provider)?),
            model: Model {
                reasoning_effort: settings.effort.clone(),
                reasoning_summary: settings.summary.clone(),
                ..model
            },
            rules: Rules::load(&config.rule_files)?,
            catalog: skills::Catalog::read(&config.extensions),
            settings,
            config,
            sources,
            choices,
        })
    }

    pub(crate) fn overrides(&self) -> &serde_json::Map<String, serde_json::Value> {
        &self.choices.config
    }

    pub(crate) fn hello(&self, thread_id: &str) -> Hello {
        Hello { readable: self.catalog.readable.clone(), ..self.settings.hello(thread_id, &self.config) }
    }
}

impl Settings {
    pub(crate) fn hello(&self, thread_id: &str, config: &Config) -> Hello {
        let (link, permissions) = (self.executor.clone(), self.effective_permissions());
        Hello { link, permissions, thread_id: thread_id.into(), ..hello(config, &self.cwd) }
    }
}

/// What an executor is told by the configuration alone.
pub fn hello(config: &Config, cwd: &Path) -> Hello {
    Hello {
        link: config.executor.clone(),
        cwd: cwd.into(),
        permissions: config.permissions.clone(),
        environment: config.environment.clone(),
        documents: config.documents.clone(),
        ..Hello::default()
    }
}
