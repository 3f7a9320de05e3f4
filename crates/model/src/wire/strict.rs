//! Which schemas a provider can enforce. It answers 400 to the others.

use serde_json::{Map, Value};

type Node = Map<String, Value>;

const UNKNOWN_TO_BOTH: &str = "oneOf not if then else patternProperties propertyNames dependentRequired \
    dependentSchemas dependencies unevaluatedProperties unevaluatedItems minProperties maxProperties contains \
    uniqueItems prefixItems";
const UNKNOWN_TO_ANTHROPIC: &str =
    "minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength maxItems";
const FORMATS_OF_BOTH: &str = "date-time time date duration email hostname ipv4 ipv6 uuid";
/// Of a schema with its references written out. One that refers to itself has no end, and so passes any limit.
const MOST_NODES: usize = 5000;

pub(super) fn is_for_object(schema: &Value) -> bool {
    schema["type"] == "object"
}

pub(super) fn suits_openai(schema: &Value) -> bool {
    let rule = |node: &Value| {
        let required = list(&node["required"]);
        let names = node["properties"].as_object();
        let is_whole = names.is_some_and(|names| {
            names.len() == required.len() && names.keys().all(|name| required.iter().any(|it| it == name))
        });
        lacks(node, "allOf")
            && !lacks(node, "type anyOf $ref")
            && (is_whole || !has_type(node, "object"))
            && (!lacks(node, "items") || !has_type(node, "array"))
            && (lacks(node, "$ref") || node.as_object().is_some_and(|node| node.len() == 1))
            && node["format"] != "uri"
    };
    is_for_object(schema) && schema["anyOf"].is_null() && holds_throughout(schema, &rule)
}

pub(super) fn suits_anthropic(schema: &Value) -> bool {
    let rule = |node: &Value| {
        let mut literals = list(&node["enum"]).iter().chain(node.get("const"));
        let parts = list(&node["allOf"]);
        lacks(node, UNKNOWN_TO_ANTHROPIC)
            && node["minItems"].as_u64().is_none_or(|count| count < 2)
            && (lacks(node, "anyOf") || lacks(node, "type properties items"))
            && (parts.len() < 2 || parts.iter().all(|part| lacks(part, "$ref anyOf allOf")))
            && literals.all(|it| !it.is_object() && !it.is_array())
            && node["pattern"].as_str().is_none_or(|it| !it.contains("\\b") && !it.contains("\\B"))
    };
    holds_throughout(schema, &rule) && is_finite(schema)
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn lacks(node: &Value, keywords: &str) -> bool {
    keywords.split(' ').all(|keyword| node.get(keyword).is_none())
}

fn has_type(node: &Value, kind: &str) -> bool {
    node["type"] == kind || list(&node["type"]).iter().any(|it| it == kind)
}

fn children(node: &Value) -> impl Iterator<Item = &Value> {
    let named = node["properties"].as_object().into_iter().flat_map(Node::values);
    named.chain(list(&node["anyOf"])).chain(list(&node["allOf"])).chain(node.get("items"))
}

fn holds_throughout(node: &Value, rule: &dyn Fn(&Value) -> bool) -> bool {
    let defined = ["$defs", "definitions"].into_iter().filter_map(|key| node[key].as_object()).flat_map(Node::values);
    !lacks(node, "type anyOf allOf $ref enum const")
        && (!has_type(node, "object") || node["additionalProperties"] == false)
        && lacks(node, UNKNOWN_TO_BOTH)
        && node["format"].as_str().is_none_or(|it| it == "uri" || FORMATS_OF_BOTH.split(' ').any(|known| known == it))
        && rule(node)
        && children(node).chain(defined).all(|child| holds_throughout(child, rule))
}

fn is_finite(schema: &Value) -> bool {
    let mut pending = vec![schema];
    for _ in 0..MOST_NODES {
        let Some(node) = pending.pop() else { return true };
        pending.extend(children(node));
        pending.extend(node["$ref"].as_str().and_then(|path| schema.pointer(path.strip_prefix('#')?)));
        if pending.len() > MOST_NODES {
            break;
        }
    }
    false
}

#[test]
fn each_provider_has_a_subset_of_its_own() {
    use serde_json::json;
    let holding = |inner: Value, required: &[&str]| {
        json!({
            "type": "object",
            "properties": {"not": inner},
            "required": required,
            "additionalProperties": false,
            "$defs": {"word": {"type": "string"}},
        })
    };
    let word = json!({"$ref": "#/$defs/word"});
    for (inner, expected) in [
        (json!({"type": "string", "format": "uuid"}), (true, true)),
        (word.clone(), (true, true)),
        (json!({"$ref": "#/$defs/word", "description": "d"}), (false, true)),
        (json!({"type": "string", "format": "uri"}), (false, true)),
        (json!({"enum": ["a"]}), (false, true)),
        (json!({"type": "array"}), (false, true)),
        (json!({"type": "object", "additionalProperties": false}), (false, true)),
        (json!({"type": "integer", "minimum": 1}), (true, false)),
        (json!({"type": "array", "items": {"$ref": "#"}}), (true, false)),
        (json!({"type": "string", "anyOf": [word]}), (true, false)),
        (json!({"type": "string", "pattern": "\\bx"}), (true, false)),
        (json!({"enum": [[1]]}), (false, false)),
        (json!({"allOf": [word, word]}), (false, false)),
        (json!({"type": "integer", "format": "int32"}), (false, false)),
        (json!({"type": "array", "items": {"type": ["object", "null"]}}), (false, false)),
        (json!({}), (false, false)),
    ] {
        let schema = holding(inner, &["not"]);
        assert_eq!((suits_openai(&schema), suits_anthropic(&schema)), expected, "{schema}");
    }
    for schema in [holding(word, &[]), json!({"type": "array", "items": {"type": "string"}})] {
        assert!(!suits_openai(&schema) && suits_anthropic(&schema), "{schema}");
    }
}
