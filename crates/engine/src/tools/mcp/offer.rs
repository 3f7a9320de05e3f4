//! Which tools are listed in every request, and what the model is told about their servers.

use mcp::Server;
use model::Tool;
use text::Excerpt;

use super::{resources, search};
use crate::journal::Record;
use crate::thread::Thread;

/// About 4,000 tokens. A server whose tools do not all fit is reached by searching.
const LISTED_BYTES: usize = 16 << 10;
/// Some providers take no more than 128 tools of all kinds.
const LISTED_TOOLS: usize = 64;
const INSTRUCTIONS_LIMIT: usize = 2 << 10;

pub(super) struct Function {
    pub server: String,
    /// As its server spells it.
    pub tool: String,
    pub definition: Tool,
    is_listable: bool,
}

fn size(tool: &Tool) -> usize {
    tool.name.len() + tool.description.len() + tool.parameters.to_string().len()
}

impl Thread {
    pub(super) fn name_mcp_tools(&mut self) {
        let servers = self.mcp.servers.iter();
        let tools: Vec<_> =
            servers.flat_map(|it| it.catalog().tools.iter().map(|tool| (&it.spec().name, tool))).collect();
        if tools.is_empty() {
            return self.mcp.functions.clear();
        }
        let pairs: Vec<_> = tools.iter().map(|(server, tool)| (server.as_str(), tool.name.as_str())).collect();
        let names = mcp::function_names(&pairs, self.tools().into_iter().map(|tool| tool.name).collect());
        let function = |((server, tool), name): ((&String, &mcp::Tool), _)| Function {
            server: server.clone(),
            tool: tool.name.clone(),
            is_listable: tool.is_listable(),
            definition: Tool {
                name,
                description: tool.description().into(),
                parameters: tool.parameters(),
                grammar: None,
            },
        };
        self.mcp.functions = tools.into_iter().zip(names).map(function).collect();
    }

    /// Brings `listed` up to date. Nothing leaves it, since the history may hold calls of any tool in it.
    pub(crate) fn offer_mcp_tools(&self, listed: &mut Vec<Tool>) {
        let (mut batches, mut fixed) = (Vec::new(), Vec::new());
        for functions in self.mcp.functions.chunk_by(|one, other| one.server == other.server) {
            let mut new = Vec::new();
            for Function { definition, is_listable, .. } in functions {
                match listed.iter_mut().find(|tool| tool.name == definition.name) {
                    _ if !is_listable || self.mcp.is_listing_refused => fixed = search::tools(),
                    Some(tool) => tool.clone_from(definition),
                    None => new.push(definition),
                }
            }
            batches.push((new.iter().map(|tool| size(tool)).sum::<usize>(), new));
        }
        batches.sort_by_key(|(bytes, _)| *bytes);
        for (bytes, new) in batches.into_iter().filter(|(_, new)| !new.is_empty()) {
            let used: Vec<_> = listed.iter().filter(|tool| tool.name.starts_with("mcp__")).map(size).collect();
            if used.len() + new.len() <= LISTED_TOOLS && used.iter().sum::<usize>() + bytes <= LISTED_BYTES {
                listed.extend(new.into_iter().cloned());
            } else {
                fixed = search::tools();
            }
        }
        if self.mcp.servers.iter().any(|server| server.catalog().has_resources) {
            fixed.extend(resources::tools());
        }
        fixed.retain(|new| listed.iter().all(|old| old.name != new.name));
        listed.extend(fixed);
    }

    /// The provider has rejected some tool, so all of MCP's are left to a search. False if none was listed.
    pub(crate) fn unlist_mcp_tools(&mut self, error: &model::Error) -> bool {
        let Some(mut prompt) = self.log.memory().prompt.clone() else { return false };
        if prompt.tools.extract_if(.., |tool| tool.name.starts_with("mcp__")).count() == 0 {
            return false;
        }
        self.mcp.is_listing_refused = true;
        self.log.warn(format!("The model will have to search for its MCP tools: {error}"));
        self.log.record(Record::Prompt(prompt));
        self.brief_model();
        true
    }

    /// The tools that the model can only find by searching.
    pub(super) fn unlisted_mcp_tools(&self) -> impl Iterator<Item = &Function> {
        self.mcp.functions.iter().filter(|function| self.offered().all(|name| name != function.definition.name))
    }

    pub(crate) fn mcp_briefing(&self) -> String {
        let describe = |server: &Server| {
            let (name, catalog) = (&server.spec().name, server.catalog());
            let mut lines = Vec::new();
            if let count @ 1.. = self.unlisted_mcp_tools().filter(|function| function.server == *name).count() {
                lines.push(format!("{name} has {count} tools that are not in your list. Use {}.", search::SEARCH));
            }
            if !catalog.instructions.trim().is_empty() {
                let instructions = Excerpt::from(catalog.instructions.trim().to_owned()).within(INSTRUCTIONS_LIMIT);
                lines.push(format!("{name} says of itself:\n{instructions}"));
            }
            lines
        };
        self.mcp.servers.iter().flat_map(describe).collect::<Vec<_>>().join("\n\n")
    }

    /// Text that puts one server's tools before the model, listed or not. Call it after `brief_model`.
    pub(crate) fn show_mcp_tools(&self, server: &str) -> String {
        let unlisted: Vec<_> = self.unlisted_mcp_tools().filter(|function| function.server == server).collect();
        if !unlisted.is_empty() {
            return search::describe(&unlisted, unlisted.len(), LISTED_BYTES);
        }
        let functions = self.mcp.functions.iter().filter(|function| function.server == server);
        match functions.map(|function| function.definition.name.as_str()).collect::<Vec<_>>().join(", ") {
            names if names.is_empty() => format!("The MCP server {server} has no tools now."),
            names => format!("The tools of the MCP server {server} are {names}."),
        }
    }
}
