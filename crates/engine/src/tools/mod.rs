//! The tools. Their names and arguments are Codex's, because models are trained on those.

mod arguments;
mod command;
mod patch;
mod plan;

use model::{Call, Tool};
use serde_json::{Value, json};

pub(crate) use self::patch::PatchDone;
use crate::setup::Setup;
use crate::thread::Thread;

/// The text for the model, which is an error if the call did not do its job.
pub(crate) type Outcome = Result<String, String>;

pub(crate) fn offered(setup: &Setup) -> Vec<Tool> {
    let mut tools = vec![command::exec_command(), command::write_stdin(), patch::apply_patch()];
    tools.extend(setup.config.plan_tool.then(plan::update_plan));
    tools
}

fn tool(name: &str, description: &str, properties: Value, required: &[&str]) -> Tool {
    let parameters = json!({"type": "object", "properties": properties, "required": required});
    Tool { name: name.into(), description: description.into(), parameters, grammar: None }
}

impl Thread {
    pub(crate) async fn run_tool(&mut self, call: &Call) -> Outcome {
        let offered =
            || self.log.memory().prompt.iter().flat_map(|prompt| &prompt.tools).map(|tool| tool.name.as_str());
        let outcome = match offered().find(|name| *name == call.name) {
            Some("exec_command") => self.exec_command(call).await,
            Some("write_stdin") => self.write_stdin(call).await,
            Some("apply_patch") => self.apply_patch(call).await,
            Some("update_plan") => self.update_plan(call),
            _ => Err(format!("there is no such tool. Use one of {}", offered().collect::<Vec<_>>().join(", "))),
        };
        outcome.map_err(|why| format!("{} failed: {why}", call.name))
    }
}
