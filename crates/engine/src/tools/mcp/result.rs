//! A server's result, as the model gets it and as its item keeps it.

use picture::Source;
use protocol::{ElicitationAnswer, McpResult};
use serde_json::{Value, json};

use crate::thread::Thread;

pub(super) const PRIVATE: &str = "The result repeats an answer of the user's, so it was not kept.";
const ITEM_LIMIT: usize = 1 << 20;
const MOST_IMAGES: usize = 8;

/// Also whether the tool says that it failed. What a resource method returns takes the form of a tool's result.
pub(super) fn read(method: &str, mut result: Value) -> (McpResult, bool) {
    let mut take = |key: &str| result.get_mut(key).map(Value::take).filter(|value| !value.is_null());
    let list = |value: Option<Value>| if let Some(Value::Array(items)) = value { items } else { Vec::new() };
    match method {
        "tools/call" => {
            let result = McpResult { content: list(take("content")), structured_content: take("structuredContent") };
            (result, take("isError") == Some(true.into()))
        }
        "resources/read" => {
            let content = list(take("contents")).into_iter().map(|it| json!({"type": "resource", "resource": it}));
            (McpResult { content: content.collect(), structured_content: None }, false)
        }
        _ => (text_alone(&result.to_string()), false),
    }
}

fn text_alone(text: &str) -> McpResult {
    McpResult { content: vec![json!({"type": "text", "text": text})], structured_content: None }
}

/// `text` is what the model got.
pub(super) fn for_item(result: McpResult, text: &str, is_private: bool) -> McpResult {
    if is_private {
        text_alone(PRIVATE)
    } else if serde_json::to_vec(&result).is_ok_and(|json| json.len() <= ITEM_LIMIT) {
        result
    } else {
        text_alone(text)
    }
}

/// What a person types into a form may be a password, and must stay out of the journal.
pub(super) fn repeats_an_answer(result: &Result<Value, String>, answers: &[(String, ElicitationAnswer)]) -> bool {
    let fields = answers.iter().filter_map(|(_, answer)| answer.content.as_ref()?.as_object()).flatten();
    let values = fields.flat_map(|(_, value)| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice));
    // Without escapes, however often the server has quoted it.
    let letters = |text: &str| text.to_lowercase().replace(['\\', '"'], "");
    let typed = values.filter(|it| it.is_string() || it.is_number()).map(|it| letters(&it.to_string()));
    let typed: Vec<_> = typed.filter(|it| !it.trim().is_empty()).collect();
    !typed.is_empty() && {
        let said = letters(&result.as_ref().map_or_else(|why| json!(why).to_string(), Value::to_string));
        typed.iter().any(|it| said.contains(it.trim()))
    }
}

impl Thread {
    /// The text for the model. Images are added to the call's result.
    pub(super) async fn tell_result(&mut self, result: &McpResult) -> String {
        let (mut said, mut images) = (Vec::new(), 0);
        for block in &result.content {
            let body = block.get("resource").unwrap_or(block);
            let (kind, data) = (body["mimeType"].as_str().unwrap_or("unknown"), body.get("data").or(body.get("blob")));
            said.extend(block["resource"]["uri"].as_str().map(|uri| format!("Resource {uri}:")));
            said.push(match (body["text"].as_str(), data.and_then(Value::as_str)) {
                (Some(text), _) => text.into(),
                (None, Some(data)) if kind.starts_with("image/") && images < MOST_IMAGES => {
                    images += 1;
                    self.return_image(Source::DataUrl(format!("data:;base64,{data}"))).await
                }
                (None, Some(data)) => format!("[{} bytes of type {kind}, which are left out]", data.len() / 4 * 3),
                (None, None) => block.to_string(),
            });
        }
        // Most servers say the same twice, and some wrap plain text as `result`.
        let is_repeated = |data: &Value| {
            let is_wrapper = data.as_object().is_some_and(|it| it.len() == 1 && it.contains_key("result"));
            said.iter().any(|text| is_wrapper || serde_json::from_str::<Value>(text).is_ok_and(|it| it == *data))
        };
        let data = result.structured_content.as_ref().filter(|data| !is_repeated(data)).map(Value::to_string);
        said.extend(data);
        if said.is_empty() { "(no output)".into() } else { said.join("\n") }
    }
}
