//! Mends the schemas that providers reject, because one such tool would fail every request of its thread.
//!
//! Only keywords that all of them take are kept. The server still checks what is lost here.

use serde_json::{Map, Value, json};

type Node = Map<String, Value>;

const TYPES: [&str; 7] = ["array", "boolean", "integer", "null", "number", "object", "string"];
/// The model reads these in the description. As keywords, llama.cpp would have to make a grammar of them.
const DESCRIBED: &str = "format pattern minLength maxLength minItems maxItems uniqueItems exclusiveMinimum \
    exclusiveMaximum multipleOf patternProperties propertyNames examples";
const LONGEST_NAME: usize = 64;

pub(crate) fn portable(written: &Value) -> Value {
    let mut top = written.as_object().cloned().unwrap_or_default();
    // The top must be a plain object.
    let choices = ["allOf", "anyOf", "oneOf"].into_iter().filter_map(|key| written[key].as_array()).flatten();
    let mut properties = Node::new();
    for branch in [written].into_iter().chain(choices) {
        for source in [branch].into_iter().chain(target(&branch["$ref"], written)) {
            for (name, property) in source["properties"].as_object().into_iter().flatten() {
                properties.entry(name).or_insert_with(|| property.clone());
            }
        }
    }
    if let Some(required) = target(&written["$ref"], written).and_then(|it| it.get("required")) {
        top.entry("required").or_insert_with(|| required.clone());
    }
    top.retain(|key, _| !["$ref", "allOf", "anyOf", "oneOf", "const", "enum"].contains(&key.as_str()));
    top.extend([("type".into(), "object".into()), ("properties".into(), properties.into())]);
    // The first pass may take away what a reference leads to.
    let mended = mend(&top.into(), written);
    mend(&mended, &mended)
}

/// Anthropic takes no other names. They cannot be mended, because the server wants them as they are.
pub(crate) fn has_plain_names(schema: &Value) -> bool {
    let is_plain = |name: &String| {
        (1..=LONGEST_NAME).contains(&name.len())
            && name.bytes().all(|c| c.is_ascii_alphanumeric() || b"_.-".contains(&c))
    };
    schema["properties"].as_object().into_iter().flat_map(Node::keys).all(is_plain)
}

fn target<'a>(reference: &Value, root: &'a Value) -> Option<&'a Value> {
    root.pointer(reference.as_str()?.strip_prefix('#')?).filter(|it| it.is_object())
}

fn mend(written: &Value, root: &Value) -> Value {
    let (mut node, mut notes) = (Node::new(), Node::new());
    let each = |list: &[Value]| list.iter().map(|it| mend(it, root)).collect::<Value>();
    let is_type = |kind: &Value| TYPES.iter().any(|known| kind == known);
    for (key, value) in written.as_object().into_iter().flatten() {
        let kept = match (key.as_str(), value) {
            ("properties" | "$defs" | "definitions", Value::Object(named)) => {
                named.iter().map(|(name, it)| (name.clone(), mend(it, root))).collect::<Node>().into()
            }
            ("allOf" | "anyOf" | "oneOf", Value::Array(branches)) if !branches.is_empty() => each(branches),
            ("items" | "additionalProperties", Value::Object(_)) => mend(value, root),
            // A tuple, as drafts before 2020 wrote it.
            ("items", Value::Array(places)) if !places.is_empty() => json!({"anyOf": each(places)}),
            ("required", Value::Array(names)) => {
                let properties = written["properties"].as_object().into_iter().flat_map(Node::keys);
                properties.filter(|name| names.iter().any(|it| it == *name)).cloned().collect()
            }
            ("type", Value::Array(kinds)) if !kinds.is_empty() && kinds.iter().all(is_type) => value.clone(),
            ("type", kind) if is_type(kind) => value.clone(),
            ("$ref", _) if target(value, root).is_some() => value.clone(),
            ("enum", Value::Array(choices)) if !choices.is_empty() => value.clone(),
            ("description" | "title", Value::String(_))
            | ("minimum" | "maximum", Value::Number(_))
            | ("additionalProperties", Value::Bool(_))
            | ("const" | "default", _) => value.clone(),
            _ => {
                if key == "prefixItems" || DESCRIBED.split(' ').any(|it| it == key) {
                    notes.insert(key.clone(), value.clone());
                }
                continue;
            }
        };
        node.insert(key.clone(), kept);
    }
    if !notes.is_empty() {
        let said = written["description"].as_str().unwrap_or_default();
        node.insert("description".into(), format!("{said} {}", Value::from(notes)).trim().into());
    }
    let is_array = |kind: &Value| kind == "array" || kind.as_array().is_some_and(|it| it.contains(&"array".into()));
    if node.get("type").is_some_and(is_array) {
        node.entry("items").or_insert_with(|| json!({}));
    }
    node.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_schema_becomes_a_plain_object() {
        let empty = json!({"type": "object", "properties": {}});
        for written in [
            json!(null),
            json!(true),
            json!({"$id": "a b"}),
            json!({"type": "string", "properties": 1, "required": null}),
        ] {
            assert_eq!(portable(&written), empty, "{written}");
        }
        let choice = json!({"anyOf": [{"properties": {"a": {"type": "array"}}}, {"properties": {"not": true}}, 3]});
        assert_eq!(portable(&choice)["properties"], json!({"a": {"type": "array", "items": {}}, "not": {}}));

        let arguments = json!({"properties": {"a": {"type": "string"}}, "required": ["a"]});
        let referred = portable(&json!({"$ref": "#/$defs/it", "$defs": {"it": arguments}}));
        assert_eq!((&referred["properties"], &referred["required"]), (&arguments["properties"], &json!(["a"])));
    }

    #[test]
    fn what_a_provider_would_reject_is_mended_or_moved_to_the_description() {
        for (written, expected) in [
            (
                json!({"type": "string", "description": "A link.", "format": "uri", "pattern": "x"}),
                json!({"type": "string", "description": r#"A link. {"format":"uri","pattern":"x"}"#}),
            ),
            (json!({"type": "int", "required": true, "enum": [], "description": null}), json!({})),
            (json!({"items": [{"type": "string"}]}), json!({"items": {"anyOf": [{"type": "string"}]}})),
            (
                json!({"properties": {"a": {}}, "required": ["a", "a", "b"]}),
                json!({"properties": {"a": {}}, "required": ["a"]}),
            ),
            (json!({"$ref": "#"}), json!({"$ref": "#"})),
            (json!({"$ref": "#/components/absent"}), json!({})),
            (json!({"$ref": "#/properties/it/not", "not": {}}), json!({})),
            (json!({"$ref": "https://example.com/schema"}), json!({})),
        ] {
            assert_eq!(portable(&json!({"properties": {"it": written}}))["properties"]["it"], expected, "{written}");
        }
    }
}
