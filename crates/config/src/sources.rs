//! Everything outside the files that decides a configuration.

use std::collections::BTreeMap;
use std::env;
use std::path::{self, PathBuf};

use protocol::SandboxMode;
use serde_json::{Map, Value};

use crate::Error;

/// What holds for the whole process. Not `Debug`, because the environment holds keys.
#[derive(Clone)]
pub struct Sources {
    /// `WINDLASS_HOME`, else `~/.windlass`.
    pub home: PathBuf,
    /// `CODEX_HOME`, else `~/.codex`.
    pub codex_home: PathBuf,
    pub user_home: PathBuf,
    pub profile: Option<String>,
    /// Each `-c KEY=VALUE` as it was typed.
    pub overrides: Vec<String>,
    pub ignore_user_config: bool,
    pub ignore_rules: bool,
    /// Makes an unknown key an error.
    pub strict: bool,
    pub environment: BTreeMap<String, String>,
}

impl Sources {
    /// The only place that reads the process's environment.
    pub fn from_environment() -> Result<Self, Error> {
        let named = |variable| env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from);
        let user_home = env::home_dir().or_else(|| named("WINDLASS_HOME"));
        let user_home =
            user_home.ok_or_else(|| Error::Missing("there is no home folder. Set HOME or WINDLASS_HOME.".into()))?;
        let folder = |variable, default| {
            let path = named(variable).unwrap_or_else(|| user_home.join(default));
            let path = path.strip_prefix("~").map_or_else(|_| path.clone(), |rest| user_home.join(rest));
            path::absolute(&path).map_err(Error::file("find", &path))
        };
        Ok(Self {
            home: folder("WINDLASS_HOME", ".windlass")?,
            codex_home: folder("CODEX_HOME", ".codex")?,
            user_home,
            profile: None,
            overrides: Vec::new(),
            ignore_user_config: false,
            ignore_rules: false,
            strict: false,
            environment: env::vars_os()
                .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
                .collect(),
        })
    }

    /// A variable's value without the spaces and line breaks that come with pasting. A blank one is unset.
    pub(crate) fn variable(&self, name: &str) -> Option<String> {
        self.environment.get(name.trim()).and_then(|value| trimmed(value))
    }
}

/// What a client asks for one thread.
#[derive(Clone, Default)]
pub struct Choices {
    /// The top layer, with dotted keys.
    pub config: Map<String, Value>,
    /// Outranks `sandbox_mode`, and discards `default_permissions`.
    pub sandbox: Option<SandboxMode>,
    /// `--add-dir`. Like the next two, it adds to the configuration. A relative path starts at the working directory.
    pub writable_roots: Vec<PathBuf>,
    /// `--allow-host`.
    pub allow_hosts: Vec<String>,
    /// `--pass-env`.
    pub pass_env: Vec<String>,
}

pub(crate) fn trimmed(text: &str) -> Option<String> {
    Some(text.trim()).filter(|text| !text.is_empty()).map(String::from)
}
