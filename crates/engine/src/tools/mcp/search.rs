//! Two fixed tools that stand for any number of others.

use std::cmp::Reverse;

use model::{Call, Tool};
use serde::Deserialize;
use serde_json::{Value, json};

use super::offer::Function;
use crate::thread::Thread;
use crate::tools::{Outcome, arguments, tool};

pub(super) const SEARCH: &str = "search_mcp_tools";
pub(super) const CALL: &str = "call_mcp_tool";
const MATCHES_DESCRIBED: usize = 8;
const OTHERS_NAMED: usize = 200;

#[derive(Deserialize)]
struct Search {
    #[serde(default)]
    query: String,
}

#[derive(Deserialize)]
struct Invocation {
    name: String,
    #[serde(default)]
    arguments: Value,
}

pub(super) fn tools() -> Vec<Tool> {
    let search = "Finds MCP tools by words of their name, server or description, and gives their parameters.";
    let invocation = json!({"name": {"type": "string"}, "arguments": {"type": "object", "additionalProperties": true}});
    vec![
        tool(SEARCH, search, json!({"query": {"type": "string"}}), &["query"]),
        tool(CALL, "Calls an MCP tool that a search has found.", invocation, &["name", "arguments"]),
    ]
}

/// The first `most` in full, as far as `budget` bytes go, and the next by name.
pub(super) fn describe(functions: &[&Function], most: usize, budget: usize) -> String {
    let (mut text, mut described) = (format!("Call these with {CALL}:"), 0);
    for Tool { name, description, parameters, .. } in functions.iter().take(most).map(|function| &function.definition) {
        let line = format!("\n{}", json!({"name": name, "description": description, "parameters": parameters}));
        if described > 0 && text.len() + line.len() > budget {
            break;
        }
        text += &line;
        described += 1;
    }
    let text = text::Excerpt::from(text).within(budget).to_string();
    match functions.get(described..).unwrap_or_default() {
        [] => text,
        others => format!("{text}\nSearch for any of these by name: {}", names(others, 3 * MATCHES_DESCRIBED)),
    }
}

fn names(functions: &[&Function], most: usize) -> String {
    text::list_some(functions.iter().map(|function| &function.definition.name), most)
}

fn words(text: &str) -> Vec<String> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

/// A word counts for more the fewer tools have it, and for more in a name than in a description.
fn rank<'a>(functions: &'a [Function], query: &str) -> Vec<&'a Function> {
    let texts = |it: &Function| [words(&format!("{} {}", it.server, it.tool)), words(&it.definition.description)];
    let texts: Vec<_> = functions.iter().map(texts).collect();
    let mut scores = vec![0; functions.len()];
    for word in words(query) {
        let stem = word.strip_suffix('s').filter(|stem| stem.len() > 2).unwrap_or(&word);
        let weight = |text: &[String]| match text.iter().any(|it| it.contains(stem)) {
            true => 1 + usize::from(text.contains(&word)),
            false => 0,
        };
        let weights: Vec<_> = texts.iter().map(|[name, description]| 3 * weight(name) + weight(description)).collect();
        let holders = weights.iter().filter(|weight| **weight > 0).count().max(1);
        let rarity = 1 + (functions.len() / holders).max(1).ilog2() as usize;
        scores.iter_mut().zip(weights).for_each(|(score, weight)| *score += weight * rarity);
    }
    let mut ranked: Vec<_> = scores.into_iter().zip(functions).filter(|(score, _)| *score > 0).collect();
    ranked.sort_by_key(|(score, _)| Reverse(*score));
    ranked.into_iter().map(|(_, function)| function).collect()
}

impl Thread {
    pub(super) fn search_mcp_tools(&self, call: &Call) -> Outcome {
        let Search { query } = arguments::parse(call)?;
        let all: Vec<_> = self.mcp.functions.iter().collect();
        match all.iter().find(|function| function.definition.name == query.trim()) {
            _ if all.is_empty() => Err("no MCP server has any tools now".into()),
            Some(named) => Ok(describe(&[named], 1, self.output_bytes())),
            None => Ok(match &rank(&self.mcp.functions, &query)[..] {
                [] => format!("None matches. Search for any of these by name: {}", names(&all, OTHERS_NAMED)),
                found => describe(found, MATCHES_DESCRIBED, self.output_bytes()),
            }),
        }
    }

    pub(super) async fn call_found_tool(&mut self, call: &Call) -> Outcome {
        let Invocation { name, arguments } = arguments::parse(call)?;
        let arguments = match arguments {
            Value::Null => Ok(Default::default()),
            // Small models quote the object.
            Value::String(quoted) => serde_json::from_str(&quoted),
            other => serde_json::from_value(other),
        };
        self.call_mcp_tool(&call.id, name.trim(), arguments.map_err(|_| "`arguments` must be an object")?).await
    }
}
