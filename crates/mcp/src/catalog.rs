//! What a server offers.

use std::sync::atomic::Ordering;

use protocol::McpServer;
use serde_json::{Value, json};

use crate::connection::Connection;
use crate::schema;

const MOST_TOOLS: usize = 10_000;

#[derive(Default)]
pub struct Catalog {
    /// Those that the configuration allows, by name.
    pub tools: Vec<Tool>,
    /// The names in its settings that none of its tools has.
    pub misnamed: Vec<String>,
    pub has_resources: bool,
    pub instructions: String,
}

pub struct Tool {
    pub name: String,
    /// As the server gave it.
    pub definition: Value,
}

impl Catalog {
    /// It has no deadline.
    pub(crate) async fn fetch(connection: &Connection, spec: &McpServer) -> Result<Self, String> {
        let Some(info) = connection.peer.peer_info() else { return Ok(Self::default()) };
        connection.handler.have_tools_changed.store(false, Ordering::Relaxed);
        let mut tools = if info.capabilities.tools.is_some() { list(connection).await? } else { Vec::new() };
        let named = spec.enabled_tools.iter().flatten().chain(&spec.disabled_tools).chain(spec.tool_approvals.keys());
        let misnamed = named.filter(|name| tools.iter().all(|tool| tool.name != **name)).cloned().collect();
        tools.retain(|tool| {
            spec.enabled_tools.as_ref().is_none_or(|names| names.contains(&tool.name))
                && !spec.disabled_tools.contains(&tool.name)
        });
        // The same order on every run keeps the provider's cache.
        tools.sort_by(|one, other| one.name.cmp(&other.name));
        tools.dedup_by(|one, other| one.name == other.name);
        let instructions = connection.handler.secrets.mask(info.instructions.clone().unwrap_or_default());
        Ok(Self { tools, misnamed, has_resources: info.capabilities.resources.is_some(), instructions })
    }
}

async fn list(connection: &Connection) -> Result<Vec<Tool>, String> {
    let (mut tools, mut params) = (Vec::new(), json!({}));
    loop {
        let mut page = connection.request("tools/list", params).await?;
        let listed = page.get_mut("tools").and_then(Value::as_array_mut).ok_or("its list of tools is malformed")?;
        let named = |definition: Value| Some(Tool { name: definition["name"].as_str()?.into(), definition });
        tools.extend(listed.drain(..).filter_map(named));
        if tools.len() > MOST_TOOLS {
            return Err(format!("it lists more than {MOST_TOOLS} tools"));
        }
        match page["nextCursor"].as_str().filter(|cursor| !cursor.is_empty()) {
            Some(cursor) => params = json!({"cursor": cursor}),
            None => return Ok(tools),
        }
    }
}

impl Tool {
    pub fn description(&self) -> &str {
        ["description", "title"].iter().find_map(|key| self.definition[key].as_str()).unwrap_or_default().trim()
    }

    /// In a form that every provider takes.
    pub fn parameters(&self) -> Value {
        schema::portable(&self.definition["inputSchema"])
    }

    /// Whether every provider would take it among a request's tools.
    pub fn is_listable(&self) -> bool {
        schema::has_plain_names(&self.parameters())
    }

    pub fn is_read_only(&self) -> bool {
        self.hint("readOnlyHint") == Some(true) && self.hint("destructiveHint") != Some(true)
    }

    /// It reads, or only adds to a closed world. That is its server's word, like the last.
    pub fn is_harmless(&self) -> bool {
        self.is_read_only() || (self.hint("destructiveHint"), self.hint("openWorldHint")) == (Some(false), Some(false))
    }

    fn hint(&self, name: &str) -> Option<bool> {
        self.definition["annotations"][name].as_bool()
    }
}
