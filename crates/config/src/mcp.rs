//! `[mcp_servers.NAME]`.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use protocol::{McpApproval, McpEndpoint, McpProgram, McpServer, McpTransport};
use schemars::JsonSchema;
use serde::Deserialize;
use toml::Spanned;

use crate::providers::{is_secret_header, is_secret_parameter};
use crate::settings::Located;
use crate::sources::trimmed;
use crate::stack::Stack;
use crate::{Error, Sources};

/// Beyond this, adding a timeout to the time of day could overflow.
const LONGEST_TIMEOUT_SECONDS: f64 = 1e9;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, expecting = "a table")]
pub(crate) struct Server {
    #[schemars(with = "Option<String>")]
    command: Option<Located>,
    args: Vec<String>,
    env: BTreeMap<String, String>,
    env_vars: Vec<Variable>,
    #[schemars(with = "Option<String>")]
    cwd: Option<Located>,
    #[schemars(with = "Option<String>")]
    url: Option<Located>,
    #[schemars(with = "Option<String>")]
    bearer_token: Option<Located>,
    bearer_token_env_var: String,
    http_headers: BTreeMap<String, String>,
    env_http_headers: BTreeMap<String, String>,
    enabled: Option<bool>,
    required: bool,
    #[schemars(with = "Option<f64>")]
    startup_timeout_sec: Option<Spanned<f64>>,
    #[schemars(with = "Option<f64>")]
    startup_timeout_ms: Option<Spanned<f64>>,
    #[schemars(with = "Option<f64>")]
    tool_timeout_sec: Option<Spanned<f64>>,
    enabled_tools: Option<Vec<String>>,
    disabled_tools: Vec<String>,
    default_tools_approval_mode: McpApproval,
    tools: BTreeMap<String, Tool>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, expecting = "a table")]
pub(crate) struct Tool {
    approval_mode: Option<McpApproval>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected the name of a variable")]
enum Variable {
    Name(String),
    Table { name: String },
}

pub(crate) fn servers(stack: &Stack) -> Result<Vec<McpServer>, Error> {
    stack.settings.mcp_servers.iter().map(|(name, server)| server.describe(name.get_ref(), stack)).collect()
}

/// The variables from which servers take their tokens and headers.
pub(crate) fn secret_variables(stack: &Stack) -> impl Iterator<Item = String> {
    let servers = stack.settings.mcp_servers.values();
    servers.flat_map(|it| it.env_http_headers.values().chain([&it.bearer_token_env_var])).filter_map(|it| trimmed(it))
}

/// Every value that a server is sent as a token, or in a header or a parameter that may hold one.
pub fn mcp_secrets(server: &McpServer, sources: &Sources) -> Vec<String> {
    let Some(McpTransport::Http(endpoint)) = &server.transport else { return Vec::new() };
    let variables = endpoint.env_http_headers.values().chain(&endpoint.bearer_token_env_var);
    let headers = endpoint.http_headers.iter().filter(|(name, _)| is_secret_header(name)).map(|(_, it)| it.as_str());
    let query = endpoint.url.split(['?', '&']).skip(1).filter_map(|pair| pair.split_once('='));
    let query = query.filter(|(name, _)| is_secret_parameter(name)).map(|(_, value)| value);
    let values = variables.filter_map(|name| sources.variable(name)).chain(headers.chain(query).filter_map(trimmed));
    values.map(|value| value.strip_prefix("Bearer ").unwrap_or(&value).into()).collect()
}

impl Server {
    pub(crate) fn describe(&self, name: &str, stack: &Stack) -> Result<McpServer, Error> {
        let timeout = |written: &Option<Spanned<f64>>, unit: f64| match written {
            Some(it) if *it.get_ref() > 0.0 => {
                Ok(Some(Duration::from_secs_f64((it.get_ref() * unit).min(LONGEST_TIMEOUT_SECONDS))))
            }
            Some(it) => Err(stack.error(it.span(), "a timeout must be a number above zero.")),
            None => Ok(None),
        };
        let names = |list: &Vec<String>| list.iter().filter_map(|name| trimmed(name)).collect();
        let startup_timeout = timeout(&self.startup_timeout_sec, 1.0)?.or(timeout(&self.startup_timeout_ms, 1e-3)?);
        let defaults = McpServer::new(name.into(), self.transport(stack)?);
        Ok(McpServer {
            enabled: self.enabled.unwrap_or(true),
            required: self.required,
            startup_timeout: startup_timeout.unwrap_or(defaults.startup_timeout),
            tool_timeout: timeout(&self.tool_timeout_sec, 1.0)?.unwrap_or(defaults.tool_timeout),
            enabled_tools: self.enabled_tools.as_ref().map(names),
            disabled_tools: names(&self.disabled_tools),
            approval: self.default_tools_approval_mode,
            tool_approvals: self
                .tools
                .iter()
                .filter_map(|(name, it)| Some((name.clone(), it.approval_mode?)))
                .collect(),
            ..defaults
        })
    }

    fn transport(&self, stack: &Stack) -> Result<Option<McpTransport>, Error> {
        if let Some(token) = &self.bearer_token {
            let problem = "`bearer_token` is not read. Put it in a variable, and name that in `bearer_token_env_var`.";
            return Err(stack.error(token.span(), problem));
        }
        let outranks = |one: &Located, other: &Located| stack.is_in_a_higher_layer(one.span(), other.span());
        Ok(Some(match (&self.command, &self.url) {
            (None, None) => return Ok(None),
            (Some(command), None) => self.program(command, stack)?,
            (None, Some(url)) => self.endpoint(url),
            (Some(command), Some(url)) if outranks(command, url) => self.program(command, stack)?,
            (Some(command), Some(url)) if outranks(url, command) => self.endpoint(url),
            (Some(_), Some(url)) => {
                return Err(stack.error(url.span(), "an MCP server has a `command` or a `url`. Remove one of them."));
            }
        }))
    }

    fn program(&self, command: &Located, stack: &Stack) -> Result<McpTransport, Error> {
        let mut command = stack.path_text(command)?.to_owned();
        if command.starts_with("~/") {
            command = stack.local_path(Path::new(&command)).to_string_lossy().into_owned();
        }
        let cwd = self.cwd.as_ref().map(|cwd| stack.path_text(cwd)).transpose()?;
        let names = self.env_vars.iter().map(|(Variable::Name(name) | Variable::Table { name })| name);
        Ok(McpTransport::Stdio(McpProgram {
            command,
            args: self.args.clone(),
            env: self.env.clone(),
            env_vars: names.filter_map(|name| trimmed(name)).collect(),
            cwd: cwd.map(|cwd| stack.local_path(Path::new(cwd))),
        }))
    }

    fn endpoint(&self, url: &Located) -> McpTransport {
        McpTransport::Http(McpEndpoint {
            url: url.get_ref().trim().into(),
            bearer_token_env_var: trimmed(&self.bearer_token_env_var),
            http_headers: self.http_headers.clone(),
            env_http_headers: self.env_http_headers.clone(),
        })
    }
}
