//! The providers that are built in or configured, their keys, and the choice among them.

use std::collections::BTreeMap;
use std::time::Duration;

use model::{Provider, Wire};

use crate::settings::{self, Located};
use crate::sources::trimmed;
use crate::stack::Stack;
use crate::{Error, Sources};

const OPENAI: &str = "openai";
const ANTHROPIC: &str = "anthropic";
/// In the order in which `--oss` tries them.
const LOCAL: [&str; 3] = ["llamacpp", "ollama", "lmstudio"];
const OPENAI_KEYS: [&str; 2] = ["CODEX_API_KEY", "OPENAI_API_KEY"];
const ANTHROPIC_KEY: &str = "ANTHROPIC_API_KEY";
/// Endings of header names. Masking such a value, a project's own URL say, would garble the files that hold it.
const PUBLIC_HEADERS: [&str; 7] = ["-beta", "-title", "-version", "accept", "content-type", "referer", "user-agent"];

const BUILT_IN: [(&str, Wire, &str); 5] = [
    (OPENAI, Wire::Responses, "https://api.openai.com/v1"),
    (ANTHROPIC, Wire::Messages, "https://api.anthropic.com/v1"),
    (LOCAL[0], Wire::Chat, "http://127.0.0.1:8080/v1"),
    (LOCAL[1], Wire::Chat, "http://127.0.0.1:11434/v1"),
    (LOCAL[2], Wire::Chat, "http://127.0.0.1:1234/v1"),
];

#[derive(Clone)]
struct Entry {
    provider: Provider,
    /// Where its key may come from, best first. With none, it needs no key.
    key_variables: Vec<String>,
    /// The one that it did come from.
    key_variable: Option<String>,
    has_own_url: bool,
}

#[derive(Clone)]
pub(crate) struct Providers {
    entries: BTreeMap<String, Entry>,
    configured: Option<String>,
    configured_local: Option<String>,
    /// The variables from which any provider takes a key or a header.
    pub variables: Vec<String>,
    pub secrets: Vec<String>,
}

impl Providers {
    pub fn new(stack: &Stack, sources: &Sources) -> Result<Self, Error> {
        let (settings, plain) = (&stack.settings, settings::Provider::default());
        let mut written: BTreeMap<_, _> = BUILT_IN.iter().map(|(id, ..)| (*id, &plain)).collect();
        written.extend(settings.model_providers.iter().map(|(id, provider)| (id.get_ref().as_str(), provider)));

        let mut entries = BTreeMap::new();
        let mut variables = Vec::from([OPENAI_KEYS[0], OPENAI_KEYS[1], ANTHROPIC_KEY].map(String::from));
        let mut secrets = Vec::new();
        for (id, written) in written {
            let entry = Entry::new(id, written, &settings.openai_base_url, sources);
            variables.extend(written.env_http_headers.values().chain(&entry.key_variables).filter_map(|v| trimmed(v)));
            secrets.extend(literal_secrets(written).filter_map(|secret| trimmed(secret)));
            entries.insert(id.to_owned(), entry);
        }
        secrets.extend(variables.iter().filter_map(|name| sources.variable(name)));
        let tokens: Vec<_> = secrets.iter().filter_map(|secret| trimmed(secret.strip_prefix("Bearer ")?)).collect();
        secrets.extend(tokens);
        for list in [&mut variables, &mut secrets] {
            list.sort();
            list.dedup();
        }

        let mut providers = Self { entries, configured: None, configured_local: None, variables, secrets };
        providers.configured = providers.checked(settings.model_provider.as_ref(), stack)?;
        providers.configured_local = providers.checked(settings.oss_provider.as_ref(), stack)?;
        Ok(providers)
    }

    fn checked(&self, id: Option<&Located>, stack: &Stack) -> Result<Option<String>, Error> {
        let Some(id) = id else { return Ok(None) };
        let entry = self.entry(id.get_ref()).map_err(|error| stack.error(id.span(), error.to_string()))?;
        Ok(Some(entry.provider.id.clone()))
    }

    fn entry(&self, id: &str) -> Result<&Entry, Error> {
        let id = id.trim();
        let in_any_case = || self.entries.values().find(|entry| entry.provider.id.eq_ignore_ascii_case(id));
        self.entries.get(id).or_else(in_any_case).ok_or_else(|| {
            let known = self.entries.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
            Error::Missing(format!("there is no provider {id:?}. Choose from {known}, or add it to [model_providers]."))
        })
    }

    /// A provider that is ready for use, and the name of the model to ask there.
    pub fn choose(&self, id: Option<&str>, model: Option<String>) -> Result<(Provider, String), Error> {
        let id = id.filter(|id| !id.trim().is_empty()).or(self.configured.as_deref());
        let entry = id.map_or_else(|| self.guess(model.as_deref()), |id| self.entry(id))?;
        let Provider { id, wire, base_url, .. } = &entry.provider;
        if base_url.is_empty() {
            let problem = format!("the provider `{id}` has no address. Set base_url under [model_providers.{id}].");
            return Err(Error::Missing(problem));
        }
        if entry.lacks_key() {
            return Err(no_key(&format!("for the provider `{id}`"), &entry.key_variables));
        }
        let model = match (model, wire) {
            (Some(model), _) => model,
            (None, _) if LOCAL.contains(&id.as_str()) => {
                return Err(Error::Missing(format!("no model is chosen for `{id}`. Name one with -m, or use --oss.")));
            }
            (None, Wire::Messages) => "claude-sonnet-5-6".into(),
            (None, _) => "gpt-6.2-sol".into(),
        };
        Ok((entry.provider.clone(), model))
    }

    /// The model's maker, unless only the other has a key and is a gateway, which may serve any model.
    fn guess(&self, model: Option<&str>) -> Result<&Entry, Error> {
        let (openai, anthropic) = (self.entry(OPENAI)?, self.entry(ANTHROPIC)?);
        let Some(model) = model else {
            let variables = || [&openai.key_variables[..], &anthropic.key_variables].concat();
            let ready = [openai, anthropic].into_iter().find(|entry| !entry.lacks_key());
            return ready.ok_or_else(|| no_key("for any provider", &variables()));
        };
        let is_claude = model.to_lowercase().contains("claude");
        let (maker, other) = if is_claude { (anthropic, openai) } else { (openai, anthropic) };
        Ok(if maker.lacks_key() && !other.lacks_key() && other.has_own_url { other } else { maker })
    }

    pub fn key_variable(&self, id: &str) -> Option<&str> {
        self.entries.get(id)?.key_variable.as_deref()
    }

    pub fn local(&self) -> Vec<Provider> {
        let ids = self.configured_local.as_deref().map_or(LOCAL.to_vec(), |id| vec![id]);
        ids.into_iter().filter_map(|id| Some(self.entries.get(id)?.provider.clone())).collect()
    }
}

impl Entry {
    fn new(id: &str, written: &settings::Provider, openai_base_url: &str, sources: &Sources) -> Self {
        let built_in = BUILT_IN.iter().find(|(name, ..)| *name == id);
        let (_, wire, default_url) = built_in.copied().unwrap_or_default();
        let own_url = trimmed(&written.base_url).or_else(|| match id {
            OPENAI => trimmed(openai_base_url).or_else(|| sources.variable("OPENAI_BASE_URL")),
            // Anthropic's own tools take this one without the version.
            ANTHROPIC => sources
                .variable("ANTHROPIC_BASE_URL")
                .map(|url| format!("{}/v1", url.trim_end_matches('/').trim_end_matches("/v1"))),
            _ => None,
        });
        let key_variables = match trimmed(&written.env_key) {
            Some(variable) => vec![variable],
            None if !written.experimental_bearer_token.trim().is_empty() => Vec::new(),
            None if written.requires_openai_auth.unwrap_or(id == OPENAI) => OPENAI_KEYS.map(String::from).into(),
            None if id == ANTHROPIC => vec![ANTHROPIC_KEY.into()],
            None => Vec::new(),
        };
        let (key_variable, key) =
            key_variables.iter().find_map(|name| Some((name.clone(), sources.variable(name)?))).unzip();
        let literal = written.http_headers.iter().map(|(name, value)| (name, Some(value.trim().to_owned())));
        let from_variables = written.env_http_headers.iter().map(|(name, variable)| (name, sources.variable(variable)));
        let headers = literal.chain(from_variables).filter_map(|(name, value)| Some((name.trim().into(), value?)));
        let has_own_url = own_url.is_some();
        let provider = Provider {
            id: id.into(),
            wire: written.wire_api.unwrap_or(wire),
            base_url: own_url.unwrap_or_else(|| default_url.into()),
            key: key.or_else(|| trimmed(&written.experimental_bearer_token)),
            headers: headers.collect(),
            query: written.query_params.clone().into_iter().collect(),
            request_retries: written.request_max_retries.unwrap_or(4),
            stream_retries: written.stream_max_retries.unwrap_or(5),
            idle_timeout: Duration::from_millis(written.stream_idle_timeout_ms.map_or(300_000, u64::from)),
            freeform_tools: written.freeform_tools,
        };
        Self { provider, key_variables, key_variable, has_own_url }
    }

    fn lacks_key(&self) -> bool {
        self.provider.key.is_none() && !self.key_variables.is_empty()
    }
}

fn literal_secrets(written: &settings::Provider) -> impl Iterator<Item = &String> {
    let query = written.query_params.iter().filter(|(name, _)| is_secret_parameter(name));
    let headers = written.http_headers.iter().filter(|(name, _)| is_secret_header(name));
    query.chain(headers).map(|(_, value)| value).chain([&written.experimental_bearer_token])
}

pub(crate) fn is_secret_parameter(name: &str) -> bool {
    ["key", "secret", "sig", "token"].iter().any(|word| name.to_lowercase().contains(word))
}

pub(crate) fn is_secret_header(name: &str) -> bool {
    !PUBLIC_HEADERS.iter().any(|ending| name.trim().to_lowercase().ends_with(ending))
}

fn no_key(whose: &str, variables: &[String]) -> Error {
    // People paste the key itself into `env_key`, and it must not be printed.
    let is_name = |name: &String| {
        let is_random = name.len() > 24 && name.contains(char::is_lowercase) && name.contains(char::is_numeric);
        !is_random && name.chars().all(|c| c.is_alphanumeric() || c == '_')
    };
    let advice = if !variables.iter().all(is_name) {
        "Its env_key must be the name of a variable, not the key itself.".into()
    } else if variables.iter().any(|name| OPENAI_KEYS.contains(&name.as_str()) || name == ANTHROPIC_KEY) {
        format!("Set {}, or use a local model with --oss. There is no ChatGPT login.", variables.join(" or "))
    } else {
        format!("Set {}.", variables.join(" or "))
    };
    Error::Missing(format!("there is no API key {whose}. {advice}"))
}
