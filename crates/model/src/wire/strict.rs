//! Which schemas a provider can enforce. It answers 400 to the others.

use serde_json::{Map, Value};

const UNKNOWN_TO_BOTH: &str = "oneOf not if then else patternProperties propertyNames dependentRequired \
    dependentSchemas dependencies unevaluatedProperties unevaluatedItems minProperties maxProperties contains \
    uniqueItems prefixItems";
const UNKNOWN_TO_MESSAGES: &str =
    "minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength maxItems";

pub(super) fn is_for_object(schema: &Value) -> bool {
    schema["type"] == "object"
}

pub(super) fn suits_openai(schema: &Value) -> bool {
    let requires_all = |node: &Map<String, Value>| {
        let required = node.get("required").and_then(Value::as_array);
        let mut names = node.get("properties").and_then(Value::as_object).into_iter().flat_map(Map::keys);
        names.all(|name| required.is_some_and(|required| required.iter().any(|it| it == name)))
    };
    is_for_object(schema)
        && schema["anyOf"].is_null()
        && holds_throughout(schema, &|node| lacks(node, "allOf") && requires_all(node))
}

pub(super) fn suits_anthropic(schema: &Value) -> bool {
    holds_throughout(schema, &|node| {
        lacks(node, UNKNOWN_TO_MESSAGES) && node.get("minItems").and_then(Value::as_u64).is_none_or(|count| count < 2)
    })
}

fn lacks(node: &Map<String, Value>, keywords: &str) -> bool {
    keywords.split(' ').all(|keyword| !node.contains_key(keyword))
}

fn holds_throughout(schema: &Value, rule: &dyn Fn(&Map<String, Value>) -> bool) -> bool {
    let Some(node) = schema.as_object() else { return false };
    let kind = &schema["type"];
    let is_object = kind == "object" || kind.as_array().is_some_and(|kinds| kinds.iter().any(|it| it == "object"));
    let named = ["properties", "$defs", "definitions"].into_iter().filter_map(|key| schema[key].as_object());
    let listed = ["anyOf", "allOf"].into_iter().filter_map(|key| schema[key].as_array());
    let mut children = named.flat_map(Map::values).chain(listed.flatten()).chain(node.get("items"));
    !lacks(node, "type anyOf allOf $ref enum const")
        && (!is_object || schema["additionalProperties"] == false)
        && lacks(node, UNKNOWN_TO_BOTH)
        && rule(node)
        && children.all(|child| holds_throughout(child, rule))
}

#[test]
fn each_provider_has_a_subset_of_its_own() {
    use serde_json::json;
    let holding = |inner: Value, required: &[&str]| json!({"type": "object", "properties": {"not": inner}, "required": required, "additionalProperties": false});
    for (schema, expected) in [
        (holding(json!({"type": "string"}), &["not"]), (true, true)),
        (holding(json!({"type": "string"}), &[]), (false, true)),
        (holding(json!({"type": "integer", "minimum": 1}), &["not"]), (true, false)),
        (holding(json!({"type": "array", "items": {"type": ["object", "null"]}}), &["not"]), (false, false)),
        (holding(json!({}), &["not"]), (false, false)),
        (json!({"type": "array", "items": {"type": "string"}}), (false, true)),
    ] {
        assert_eq!((suits_openai(&schema), suits_anthropic(&schema)), expected, "{schema}");
    }
}
