//! The configuration and a client's choices become what a thread works with.

use std::path;
use std::sync::Arc;

use config::{Choices, Config, Sources};
use executor::{Documents, Hello};
use model::Model;
use protocol::ThreadStartParams;
use rules::Rules;
use text::Secrets;

use crate::Error;
use crate::journal::Settings;

pub(crate) struct Setup {
    pub settings: Settings,
    pub config: Config,
    pub client: Arc<model::Client>,
    pub model: Model,
    pub rules: Rules,
    /// The names of the variables that commands do not get.
    pub withheld: Vec<String>,
}

impl Setup {
    /// Teaches `secrets` each value that must be masked.
    pub(crate) fn new(sources: &Sources, params: &ThreadStartParams, secrets: &Secrets) -> Result<Self, Error> {
        let cwd = params.cwd.as_deref().unwrap_or(".".as_ref());
        let unusable = |error| Error::Refused(format!("cannot work in {}: {error}", cwd.display()));
        let cwd = path::absolute(cwd).map_err(unusable)?;
        let choices = Choices {
            config: params.config.clone().unwrap_or_default(),
            sandbox: params.sandbox,
            writable_roots: params.additional_directories.clone(),
            allow_hosts: params.additional_hosts.clone(),
            pass_env: params.pass_env.clone(),
        };
        let config = config::load(sources, &cwd, &choices)?;
        let (provider, model) = config.choose(params.model_provider.as_deref(), params.model.as_deref())?;

        let withheld = || sources.environment.iter().filter(|(name, _)| executor::is_secret(name, &config.environment));
        config.secrets().iter().chain(withheld().map(|(_, value)| value)).for_each(|value| secrets.add(value));
        Ok(Self {
            settings: Settings {
                cwd,
                provider: provider.id.clone(),
                model: model.name.clone(),
                effort: model.reasoning_effort.clone(),
                approval_policy: params.approval_policy.unwrap_or(config.approval_policy),
                reviewer: params.approvals_reviewer.unwrap_or(config.approvals_reviewer),
                permissions: config.permissions.clone(),
                allow_git: config.allow_git,
            },
            withheld: withheld().map(|(name, _)| name.clone()).collect(),
            client: Arc::new(model::Client::new(provider)?),
            rules: Rules::load(&config.rule_files)?,
            model,
            config,
        })
    }

    pub(crate) fn hello(&self, thread_id: &str) -> Hello {
        let Self { settings, config, .. } = self;
        Hello {
            thread_id: thread_id.into(),
            cwd: settings.cwd.clone(),
            permissions: settings.permissions.clone(),
            environment: config.environment.clone(),
            documents: Documents {
                max_bytes: if config.trust == Some(false) { 0 } else { config.project_doc_max_bytes },
                fallback_names: config.project_doc_fallback_filenames.clone(),
                root_markers: config.project_root_markers.clone(),
            },
        }
    }
}
