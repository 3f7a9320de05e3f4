//! Tools that the client declares, and that it runs itself.

use model::{Call, Tool};
use protocol::{
    ContentItem, Detail, DynamicTool, DynamicToolCall, ItemStatus, ServerRequest, ToolCall, ToolCallResult,
};
use serde_json::{Value, json};
use text::Excerpt;

use super::{BUILT_IN, Outcome, arguments};
use crate::thread::Thread;

/// One function, out of its namespace if it has one.
struct Function<'a> {
    namespace: Option<&'a str>,
    tool: &'a DynamicTool,
}

impl Function<'_> {
    fn name(&self) -> String {
        self.namespace.map_or_else(|| self.tool.name.clone(), |namespace| format!("{namespace}__{}", self.tool.name))
    }
}

fn functions(declared: &[DynamicTool]) -> impl Iterator<Item = Function<'_>> {
    declared.iter().flat_map(|outer| {
        let namespace = outer.tools.as_ref().map(|_| outer.name.as_str());
        outer
            .tools
            .as_deref()
            .unwrap_or(std::slice::from_ref(outer))
            .iter()
            .map(move |tool| Function { namespace, tool })
    })
}

/// A name that a provider rejects would fail every request of the thread.
pub(crate) fn check_dynamic(declared: &[DynamicTool]) -> Result<(), String> {
    let mut taken: std::collections::HashSet<_> = BUILT_IN.map(String::from).into();
    for name in functions(declared).map(|function| function.name()) {
        if !(1..=64).contains(&name.len()) || !name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c)) {
            return Err(format!("dynamicTools: {name:?} must be 1 to 64 letters, digits, `_` or `-`"));
        }
        if !taken.insert(name.clone()) {
            return Err(format!("dynamicTools: the name `{name}` is taken"));
        }
    }
    Ok(())
}

pub(super) fn offered(declared: &[DynamicTool]) -> impl Iterator<Item = Tool> {
    functions(declared).map(|function| Tool {
        name: function.name(),
        description: function.tool.description.clone(),
        parameters: function.tool.input_schema.clone().unwrap_or_else(|| json!({"type": "object", "properties": {}})),
        grammar: None,
    })
}

impl Thread {
    /// None if the client has declared no such tool.
    pub(super) async fn call_dynamic(&mut self, call: &Call) -> Option<Outcome> {
        let function = functions(&self.setup.settings.dynamic_tools).find(|function| function.name() == call.name)?;
        let (namespace, tool) = (function.namespace.map(String::from), function.tool.name.clone());
        Some(match arguments::parse(call) {
            Ok(arguments) => self.call_client(&call.id, namespace, tool, arguments).await,
            Err(why) => Err(why),
        })
    }

    async fn call_client(
        &mut self,
        call_id: &str,
        namespace: Option<String>,
        tool: String,
        arguments: Value,
    ) -> Outcome {
        let id = self.log.memory().item_id(call_id);
        let request = ToolCall { scope: self.scope.clone(), call_id: id.clone(), namespace, tool, arguments };
        let ToolCall { namespace, tool, arguments, .. } = request.clone();
        let item = DynamicToolCall {
            namespace,
            tool,
            arguments,
            status: ItemStatus::InProgress,
            content_items: None,
            success: None,
        };
        self.log.start_item(&self.scope, &id, Detail::DynamicToolCall(item));

        let unanswered =
            || ToolCallResult { error_message: Some("the client gave no answer".into()), ..ToolCallResult::default() };
        let result: ToolCallResult = self.ask_client(ServerRequest::ToolCall(request)).await.unwrap_or_else(unanswered);
        let texts = result.structured_content.map(|value| value.to_string()).into_iter().chain(result.error_message);
        let mut content = result.content_items.unwrap_or_default();
        content.extend(texts.map(|text| ContentItem::InputText { text }));
        let mut said = Vec::new();
        for item in &mut content {
            said.push(match item {
                ContentItem::InputText { text } => {
                    *text = self.secrets.mask(std::mem::take(text));
                    text.clone()
                }
                ContentItem::InputImage { image_url } => {
                    let source = picture::Source::DataUrl(image_url.clone());
                    crate::turn::images::drop_data(image_url);
                    self.return_image(source).await
                }
            });
        }
        let text = Excerpt::from(said.join("\n")).within(self.output_bytes()).to_string();
        self.log.complete_item(&id, |detail| {
            let Detail::DynamicToolCall(it) = detail else { return };
            it.status = if result.success { ItemStatus::Completed } else { ItemStatus::Failed };
            (it.content_items, it.success) = (Some(content), Some(result.success));
        });
        if result.success { Ok(text) } else { Err(text) }
    }
}
