//! Mends the schemas that providers reject, because one such tool would fail every request of its thread.

use serde_json::{Map, Value, json};

pub(crate) fn portable(written: &Value) -> Value {
    let mut schema = written.as_object().cloned().unwrap_or_default();
    let mut properties = schema.get("properties").and_then(Value::as_object).cloned().unwrap_or_default();
    // The top must be a plain object. The server still checks what is lost here.
    for branches in ["allOf", "anyOf", "oneOf"].map(|key| schema.shift_remove(key)).iter().flatten() {
        let branches = branches.as_array().into_iter().flatten();
        for (name, property) in branches.filter_map(|branch| branch["properties"].as_object()).flatten() {
            properties.entry(name).or_insert_with(|| property.clone());
        }
    }
    schema.retain(|key, value| !["$schema", "const", "enum", "not"].contains(&key.as_str()) && !value.is_null());
    schema.extend([("type".into(), "object".into()), ("properties".into(), properties.into())]);
    give_arrays_items(&mut schema);
    schema.into()
}

fn give_arrays_items(schema: &mut Map<String, Value>) {
    let is_array = |kind: &Value| kind == "array" || kind.as_array().is_some_and(|it| it.contains(&"array".into()));
    if schema.get("type").is_some_and(is_array) {
        schema.entry("items").or_insert_with(|| json!({}));
    }
    for (key, value) in schema {
        let inner: Vec<_> = match (key.as_str(), value) {
            ("properties" | "$defs" | "definitions", Value::Object(named)) => named.values_mut().collect(),
            ("allOf" | "anyOf" | "oneOf" | "prefixItems", Value::Array(branches)) => branches.iter_mut().collect(),
            ("items" | "additionalProperties", single) => vec![single],
            _ => continue,
        };
        inner.into_iter().filter_map(Value::as_object_mut).for_each(give_arrays_items);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_schema_becomes_a_plain_object() {
        let empty = json!({"type": "object", "properties": {}});
        for written in
            [json!(null), json!(true), json!({}), json!({"type": "string", "properties": 1, "required": null})]
        {
            assert_eq!(portable(&written), empty, "{written}");
        }
        let choice = json!({"anyOf": [{"properties": {"a": {"type": "array"}}}, {"properties": {"not": true}}, 3]});
        assert_eq!(portable(&choice)["properties"], json!({"a": {"type": "array", "items": {}}, "not": true}));
    }
}
