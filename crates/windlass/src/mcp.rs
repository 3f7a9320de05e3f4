//! `windlass mcp`: the servers in the configuration. None is started here.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::{ArgGroup, Args, Subcommand};
use config::{Choices, Sources};
use protocol::{McpServer, McpTransport};
use serde_json::{Value, json};

use crate::cli::Configuration;

const TABLE: &str = "mcp_servers";
/// Stands for a value that may be a key.
const HIDDEN: &str = "*****";

#[derive(Args)]
pub struct Mcp {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    pub configuration: Configuration,
}

#[derive(Subcommand)]
enum Action {
    /// Add a server to config.toml, or change how one is reached
    Add(Add),
    /// List the servers that are configured for this folder
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Show one server's settings
    Get {
        name: String,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Remove a server from config.toml
    Remove { name: String },
}

#[derive(Args)]
#[command(group = ArgGroup::new("transport").args(["command", "url"]).required(true))]
#[command(override_usage = "windlass mcp add [OPTIONS] <NAME> (--url <URL> | -- <COMMAND>...)")]
struct Add {
    /// Letters, digits, `-` and `_`
    #[arg(value_parser = server_name)]
    name: String,
    /// The program that is the server, and its arguments
    #[arg(trailing_var_arg = true)]
    command: Vec<String>,
    /// Give the program this variable
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment, conflicts_with = "url")]
    env: Vec<(String, String)>,
    /// The address of a server that speaks streamable HTTP
    #[arg(long)]
    url: Option<String>,
    /// The variable that holds its bearer token
    #[arg(long, value_name = "NAME", conflicts_with = "command")]
    bearer_token_env_var: Option<String>,
}

fn server_name(name: &str) -> Result<String, &'static str> {
    let is_valid = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    is_valid.then(|| name.into()).ok_or("use letters, digits, `-` and `_`")
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').filter(|(name, _)| !name.trim().is_empty()).ok_or("write NAME=VALUE")?;
    Ok((name.trim().into(), value.into()))
}

impl Mcp {
    pub fn run(self) -> Result<ExitCode> {
        let sources = self.configuration.sources()?;
        let (text, is_json) = match self.action {
            Action::Add(add) => (add.run(&sources)?, false),
            Action::List { json: false } => (table(&configured(&sources)?), false),
            Action::List { json: true } => {
                (format!("{:#}", Value::from_iter(configured(&sources)?.iter().map(settings))), true)
            }
            Action::Get { name, json } => {
                let server = configured(&sources)?.into_iter().find(|server| server.name == name);
                let settings = settings(&server.with_context(|| unknown(&name))?);
                (if json { format!("{settings:#}") } else { lines(&settings).join("\n") }, json)
            }
            Action::Remove { name } => (remove(&sources, &name)?, false),
        };
        writeln!(io::stdout(), "{}", if is_json { text.as_str().into() } else { text::printable(&text) })?;
        Ok(ExitCode::SUCCESS)
    }
}

impl Add {
    fn run(self, sources: &Sources) -> Result<String> {
        let (command, args) = self.command.split_first().unzip();
        ensure!(command.is_none_or(|command| !command.trim().is_empty()), "the command is empty");
        let is_url = |url: &String| ["http://", "https://"].iter().any(|scheme| url.starts_with(scheme));
        ensure!(self.url.as_ref().is_none_or(is_url), "--url must start with http:// or https://");
        ensure!(!command.is_some_and(is_url), "that command is an address. Give it with --url");
        let env: BTreeMap<_, _> = self.env.into_iter().collect();
        let keys = [
            ("command", json!(command)),
            ("args", json!(args.filter(|args| !args.is_empty()))),
            ("env", json!(Some(env).filter(|env| !env.is_empty()))),
            ("url", json!(self.url)),
            ("bearer_token_env_var", json!(self.bearer_token_env_var)),
        ];
        config::set_keys(sources, &[TABLE, &self.name], &keys)?;
        Ok(format!("Added the MCP server {}.", self.name))
    }
}

fn remove(sources: &Sources, name: &str) -> Result<String> {
    let was_ours = config::remove_table(sources, &[TABLE, name])?;
    let advice =
        "another file, such as Codex's, a project's or a plugin's. Set `enabled = false` for it, or edit that file";
    let remains = configured(sources).map(|servers| servers.iter().any(|server| server.name == name));
    match (was_ours, remains) {
        (true, Ok(true)) => Ok(format!("Removed the MCP server {name}, but it is also in {advice}.")),
        (true, _) => Ok(format!("Removed the MCP server {name}.")),
        (false, Ok(true)) => anyhow::bail!("the MCP server {name} is in {advice}"),
        (false, remains) => remains.and_then(|_| anyhow::bail!(unknown(name))),
    }
}

fn unknown(name: &str) -> String {
    format!("there is no MCP server named {name:?}. `windlass mcp list` shows those that there are")
}

fn configured(sources: &Sources) -> Result<Vec<McpServer>> {
    let cwd = std::env::current_dir().context("cannot find the current folder")?;
    let config = config::load(sources, &cwd, &Choices::default())?;
    config.warnings.iter().try_for_each(|warning| writeln!(io::stderr(), "warning: {}", text::printable(warning)))?;
    Ok(skills::Catalog::read(&config.extensions).servers(&config.mcp_servers))
}

fn table(servers: &[McpServer]) -> String {
    let width = servers.iter().map(|server| server.name.chars().count()).max();
    let Some(width) = width else { return "There are no MCP servers. Add one with `windlass mcp add`.".into() };
    let row = |server: &McpServer| {
        let place = match &server.transport {
            Some(McpTransport::Stdio(it)) => {
                shlex::try_join([&it.command].into_iter().chain(&it.args).map(String::as_str)).unwrap_or_default()
            }
            Some(McpTransport::Http(it)) => bare_url(&it.url),
            None => "(no command or url)".into(),
        };
        let state = if server.enabled { "enabled " } else { "disabled" };
        format!("{:width$}  {state}  {place}", server.name).replace('\n', "\\n")
    };
    servers.iter().map(row).collect::<Vec<_>>().join("\n")
}

/// Its login and its query can hold a key.
fn bare_url(url: &str) -> String {
    let (address, query) = url.split_once('?').map_or((url, String::new()), |(it, _)| (it, format!("?{HIDDEN}")));
    let login = address.split('/').nth(2).and_then(|authority| Some(authority.rsplit_once('@')?.0));
    login.map_or_else(|| address.into(), |login| address.replacen(&format!("{login}@"), &format!("{HIDDEN}@"), 1))
        + &query
}

/// Under the names that Codex prints.
fn settings(server: &McpServer) -> Value {
    let hidden = |values: &BTreeMap<String, String>| Value::from_iter(values.keys().map(|name| (name, HIDDEN)));
    let transport = server.transport.as_ref().map(|transport| match transport {
        McpTransport::Stdio(it) => json!({
            "type": "stdio",
            "command": it.command,
            "args": it.args,
            "env": hidden(&it.env),
            "env_vars": it.env_vars,
            "cwd": it.cwd.as_ref().map(|cwd| cwd.to_string_lossy()),
        }),
        McpTransport::Http(it) => json!({
            "type": "streamable_http",
            "url": bare_url(&it.url),
            "bearer_token_env_var": it.bearer_token_env_var,
            "http_headers": hidden(&it.http_headers),
            "env_http_headers": it.env_http_headers,
        }),
    });
    json!({
        "name": server.name,
        "enabled": server.enabled,
        "required": server.required,
        "transport": transport,
        "enabled_tools": server.enabled_tools,
        "disabled_tools": server.disabled_tools,
        "startup_timeout_sec": server.startup_timeout.as_secs_f64(),
        "tool_timeout_sec": server.tool_timeout.as_secs_f64(),
        "default_tools_approval_mode": server.approval,
        "tool_approval_modes": server.tool_approvals,
    })
}

fn lines(settings: &Value) -> Vec<String> {
    let line = |(key, value): (&String, &Value)| match value {
        _ if key == "transport" => lines(value),
        Value::String(text) => vec![format!("{key}: {text}")],
        // An empty list of enabled tools says something.
        _ if [json!(null), json!({})].contains(value) || (*value == json!([]) && key != "enabled_tools") => Vec::new(),
        other => vec![format!("{key}: {other}")],
    };
    settings.as_object().into_iter().flatten().flat_map(line).collect()
}
