//! What a server may ask of us, or tell us.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use protocol::{ElicitationAction, ElicitationAnswer, ElicitationMode, McpQuestion};
use rmcp::model::{
    ClientConfig, ElicitRequestParams, ElicitResult, ElicitationCapability, FormElicitationCapability, Implementation,
    ProtocolVersion, UrlElicitationCapability,
};
use rmcp::service::{NotificationContext, RequestContext};
use rmcp::{ClientHandler, ErrorData, RoleClient};
use serde_json::{Value, json};
use text::Secrets;
use tokio::sync::{mpsc, oneshot, watch};

/// The server has withdrawn its question once the answer's channel is closed.
pub(crate) type Asked = (McpQuestion, oneshot::Sender<ElicitationAnswer>);

#[derive(Clone)]
pub(crate) struct Handler {
    /// Leads to the request that is under way. A question at any other time is declined.
    pub questions: watch::Sender<Option<mpsc::Sender<Asked>>>,
    pub have_tools_changed: Arc<AtomicBool>,
    pub secrets: Secrets,
}

impl Handler {
    async fn ask(&self, question: McpQuestion) -> Option<ElicitationAnswer> {
        let questions = self.questions.borrow().clone()?;
        let (sender, answer) = oneshot::channel();
        questions.send((question, sender)).await.ok()?;
        answer.await.ok()
    }
}

impl ClientHandler for Handler {
    fn get_info(&self) -> ClientConfig {
        let mut info = ClientConfig::default();
        info.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
        info.client_info = Implementation::new("windlass", env!("CARGO_PKG_VERSION"));
        let mut elicitation = ElicitationCapability::default();
        elicitation.form = Some(FormElicitationCapability::default());
        elicitation.url = Some(UrlElicitationCapability::default());
        info.capabilities.elicitation = Some(elicitation);
        info
    }

    async fn create_elicitation(
        &self,
        request: ElicitRequestParams,
        context: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let invalid = |error: serde_json::Error| ErrorData::invalid_params(error.to_string(), None);
        let mut request = serde_json::to_value(request).map_err(invalid)?;
        mask(&mut request, &self.secrets);
        let mut question: McpQuestion = serde_json::from_value(request).map_err(invalid)?;
        if let ElicitationMode::Form { requested_schema: Value::Object(form) } = &mut question.mode {
            // Codex's clients take no other keys.
            form.retain(|key, _| ["type", "properties", "required"].contains(&key.as_str()));
        }
        let answer = context.ct.run_until_cancelled(self.ask(question)).await.flatten().unwrap_or_default();
        let content = answer.content.filter(|_| answer.action == ElicitationAction::Accept);
        serde_json::from_value(json!({"action": answer.action, "content": content})).map_err(invalid)
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.have_tools_changed.store(true, Ordering::Relaxed);
    }
}

pub(crate) fn mask(value: &mut Value, secrets: &Secrets) {
    match value {
        Value::String(text) => *text = secrets.mask(std::mem::take(text)),
        Value::Array(items) => items.iter_mut().for_each(|item| mask(item, secrets)),
        Value::Object(fields) => {
            fields.values_mut().for_each(|field| mask(field, secrets));
            *fields = std::mem::take(fields).into_iter().map(|(key, field)| (secrets.mask(key), field)).collect();
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}
