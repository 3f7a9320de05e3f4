//! A plugin's MCP server.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use protocol::{McpEndpoint, McpProgram, McpServer, McpTransport};
use serde::Deserialize;
use serde_json::Value;

use crate::files::{Error, inside};

#[derive(Default, Deserialize)]
#[serde(default, expecting = "an object")]
struct Written {
    command: Option<String>,
    args: Vec<String>,
    env: BTreeMap<String, String>,
    env_vars: Vec<String>,
    cwd: Option<String>,
    url: Option<String>,
    bearer_token_env_var: Option<String>,
    #[serde(alias = "headers")]
    http_headers: BTreeMap<String, String>,
    env_http_headers: BTreeMap<String, String>,
    enabled: Option<bool>,
    startup_timeout_sec: Option<f32>,
    tool_timeout_sec: Option<f32>,
    enabled_tools: Option<Vec<String>>,
    disabled_tools: Vec<String>,
}

/// Only the Agent Plugins layout has a `data` folder, and variables.
pub(crate) fn read(name: &str, server: Value, root: &Path, data: Option<&Path>) -> Result<McpServer, Error> {
    let fault = |why: &str| Error::Refused(format!("its MCP server {name:?} {why}"));
    // Serde would quote the value, which may be a key.
    let it: Written = serde_json::from_value(server).map_err(|_| fault("has a setting of the wrong type"))?;
    let transport = match (it.command, it.url) {
        (Some(command), None) => {
            let program = McpProgram { command, args: it.args, env: it.env, env_vars: it.env_vars, cwd: None };
            McpTransport::Stdio(place(program, it.cwd, root, data)?)
        }
        (None, Some(url)) => McpTransport::Http(McpEndpoint {
            url,
            bearer_token_env_var: it.bearer_token_env_var,
            http_headers: it.http_headers,
            env_http_headers: it.env_http_headers,
        }),
        _ => return Err(fault("needs either `command` or `url`")),
    };
    let usual = McpServer::new(name.into(), Some(transport));
    let timeout = |seconds: Option<f32>| seconds.filter(|it| *it > 0.0 && *it < 1e9).map(Duration::from_secs_f32);
    let trimmed = |names: Vec<String>| names.iter().map(|name| name.trim().into()).collect();
    Ok(McpServer {
        enabled: it.enabled.unwrap_or(true),
        startup_timeout: timeout(it.startup_timeout_sec).unwrap_or(usual.startup_timeout),
        tool_timeout: timeout(it.tool_timeout_sec).unwrap_or(usual.tool_timeout),
        enabled_tools: it.enabled_tools.map(trimmed),
        disabled_tools: trimmed(it.disabled_tools),
        ..usual
    })
}

fn place(
    mut program: McpProgram,
    mut cwd: Option<String>,
    root: &Path,
    data: Option<&Path>,
) -> Result<McpProgram, Error> {
    if let Some(data) = data {
        for (name, path) in [("PLUGIN_ROOT", root.to_string_lossy()), ("PLUGIN_DATA", data.to_string_lossy())] {
            let texts = program.args.iter_mut().chain(program.env.values_mut()).chain(&mut cwd);
            texts.for_each(|text| *text = text.replace(&format!("${{{name}}}"), &path));
            program.env.insert(name.into(), path.into());
        }
        cwd.get_or_insert(".".into());
    }
    let Some(cwd) = cwd else { return Ok(program) };
    let cwd = if data == Some(Path::new(&cwd)) { cwd.into() } else { inside(root, cwd)? };
    if program.command.contains('/') && !program.command.starts_with('/') {
        let start = cwd.strip_prefix(root).ok().filter(|_| data.is_none()).unwrap_or(Path::new(""));
        program.command = inside(root, start.join(&program.command))?.to_string_lossy().into();
    }
    Ok(McpProgram { cwd: Some(cwd), ..program })
}

/// A plugin's server under the user's settings, which can take tools away and give none back.
pub(crate) fn adjusted(server: &McpServer, policy: &McpServer) -> McpServer {
    let mut enabled_tools = policy.enabled_tools.clone().or(server.enabled_tools.clone());
    if let Some((tools, allowed)) = enabled_tools.as_mut().zip(server.enabled_tools.as_ref()) {
        tools.retain(|tool| allowed.contains(tool));
    }
    let usual = McpServer::new(String::new(), None);
    let chosen = [policy, server];
    McpServer {
        name: server.name.clone(),
        transport: server.transport.clone(),
        enabled: policy.enabled && server.enabled,
        required: policy.required || server.required,
        startup_timeout: first_unusual(chosen.map(|it| it.startup_timeout), usual.startup_timeout),
        tool_timeout: first_unusual(chosen.map(|it| it.tool_timeout), usual.tool_timeout),
        enabled_tools,
        disabled_tools: chosen.iter().flat_map(|it| it.disabled_tools.clone()).collect(),
        approval: first_unusual(chosen.map(|it| it.approval), usual.approval),
        tool_approvals: chosen.iter().rev().flat_map(|it| it.tool_approvals.clone()).collect(),
    }
}

fn first_unusual<T: PartialEq>(values: [T; 2], usual: T) -> T {
    values.into_iter().find(|value| *value != usual).unwrap_or(usual)
}
