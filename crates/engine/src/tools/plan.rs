//! `update_plan`.

use model::{Call, Tool};
use protocol::{Notification, PlanStep};
use serde::Deserialize;
use serde_json::json;

use super::{Outcome, arguments, tool};
use crate::thread::Thread;

#[derive(Deserialize)]
struct Arguments {
    plan: Vec<PlanStep>,
    explanation: Option<String>,
}

pub(super) fn update_plan() -> Tool {
    let status = json!({"type": "string", "enum": ["pending", "in_progress", "completed"]});
    let step = json!({"type": "object", "properties": {"step": {"type": "string"}, "status": status}, "required": ["step", "status"]});
    let properties = json!({"plan": {"type": "array", "items": step}, "explanation": {"type": "string"}});
    tool(
        "update_plan",
        "Shows the user your plan. Only for tasks of several steps; send all steps each time.",
        properties,
        &["plan"],
    )
}

impl Thread {
    pub(super) fn update_plan(&mut self, call: &Call) -> Outcome {
        let Arguments { plan, explanation } = arguments::parse(call)?;
        self.log.tell(Notification::PlanUpdated { scope: self.scope.clone(), explanation, plan });
        Ok("Plan updated".into())
    }
}
