//! The tools. Their names and arguments are Codex's, because models are trained on those.

mod arguments;
mod command;
mod dynamic;
mod image;
mod mcp;
mod patch;
mod plan;
mod question;

use model::{Call, Tool};
use protocol::{ServerRequest, Source};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub(crate) use self::dynamic::check_dynamic;
pub(crate) use self::mcp::Mcp;
pub(crate) use self::patch::PatchDone;
use crate::thread::Thread;

const BUILT_IN: [&str; 6] =
    ["exec_command", "write_stdin", "apply_patch", "view_image", "update_plan", "request_user_input"];

/// The text for the model, which is an error if the call did not do its job. `return_image` adds images to it.
pub(crate) type Outcome = Result<String, String>;

fn tool(name: &str, description: &str, properties: Value, required: &[&str]) -> Tool {
    let parameters = json!({"type": "object", "properties": properties, "required": required});
    Tool { name: name.into(), description: description.into(), parameters, grammar: None }
}

impl Thread {
    pub(crate) fn tools(&self) -> Vec<Tool> {
        let mut tools = vec![command::exec_command(), command::write_stdin(), patch::apply_patch()];
        tools.extend(self.setup.config.image_tool.then(image::view_image));
        tools.extend(self.setup.config.plan_tool.then(plan::update_plan));
        tools.extend((self.source != Source::Exec).then(question::request_user_input));
        tools.extend(dynamic::offered(&self.setup.settings.dynamic_tools));
        tools
    }

    pub(crate) async fn run_tool(&mut self, call: &Call) -> Outcome {
        if !call.freeform
            && let Err(why) = text::check_json(call.input.as_bytes())
        {
            return Err(format!("{} failed: its arguments are refused: {why}", call.name));
        }
        if matches!(call.name.as_str(), "exec_command" | "write_stdin" | "apply_patch")
            && let Err(stop) = self.prepare_to_act().await
        {
            self.stop(stop);
            return Err("Not run: the turn was stopped first.".into());
        }
        let outcome = match call.name.as_str() {
            name if !self.may_call(name) => Err("a review only reads".into()),
            "exec_command" => self.exec_command(call).await,
            "write_stdin" => self.write_stdin(call).await,
            "apply_patch" => self.apply_patch(call).await,
            "view_image" if self.offered().any(|name| name == call.name) => self.view_image(call).await,
            "update_plan" if self.offered().any(|name| name == call.name) => self.update_plan(call),
            "request_user_input" => self.request_user_input(call).await,
            _ => match self.call_dynamic(call).await {
                Some(outcome) => outcome,
                None => Box::pin(self.call_mcp(call)).await.unwrap_or_else(|| {
                    Err(format!("there is no such tool. Use one of {}", self.offered().collect::<Vec<_>>().join(", ")))
                }),
            },
        };
        outcome.map_err(|why| format!("{} failed: {why}", call.name))
    }

    fn offered(&self) -> impl Iterator<Item = &str> {
        self.log.memory().prompt.iter().flat_map(|prompt| &prompt.tools).map(|tool| tool.name.as_str())
    }

    /// None if the turn stops, or if the client gives anything but an answer.
    async fn ask_client<T: DeserializeOwned>(&mut self, request: ServerRequest) -> Option<T> {
        self.check().ok()?;
        let answer = self.log.listener.ask(request);
        serde_json::from_value(self.attend(answer).await.ok()??).ok()
    }
}
